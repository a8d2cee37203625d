-- Buffers, windows and pickers, made the same way everywhere.
local notify = require("midcourse.notify")
local text = require("midcourse.text")

local api = vim.api

local M = {}

for name, link in pairs({
  Task = "Title",
  Steer = "Special",
  Muted = "Comment",
  Id = "Number",
  Key = "Identifier",
  Done = "DiagnosticOk",
  Active = "DiagnosticInfo",
  Attention = "DiagnosticWarn",
  Error = "DiagnosticError",
  Undone = "DiagnosticDeprecated",
  Supervisor = "DiagnosticHint",
  Added = "Added",
  Removed = "Removed",
  Hunk = "Changed",
  Folded = "NONE",
}) do
  api.nvim_set_hl(0, "Midcourse" .. name, { link = link, default = true })
end

---A read-only buffer that is in no list and no file. One of the same name is replaced.
---@param name string
---@param lines? string[]
---@return integer
function M.scratch(name, lines)
  name = "midcourse://" .. name
  for _, other in ipairs(api.nvim_list_bufs()) do
    if api.nvim_buf_get_name(other) == name then
      api.nvim_buf_delete(other, { force = true })
    end
  end
  local buffer = api.nvim_create_buf(false, true)
  api.nvim_buf_set_name(buffer, name)
  vim.bo[buffer].undolevels = -1
  api.nvim_buf_set_lines(buffer, 0, -1, false, lines or {})
  vim.bo[buffer].modifiable = false
  return buffer
end

---@param buffer integer?
---@return boolean
function M.is_alive(buffer)
  return buffer ~= nil and api.nvim_buf_is_loaded(buffer)
end

---The buffer's window in this tab page.
---@param buffer integer?
---@return integer?
function M.showing(buffer)
  local window = buffer and M.is_alive(buffer) and vim.fn.bufwinid(buffer) or -1
  return window ~= -1 and window or nil
end

---As `:setlocal`, so that the next buffer in the window gets the user's own options.
---@param window integer
---@param options table<string, any>
function M.set(window, options)
  for name, value in pairs(options) do
    api.nvim_set_option_value(name, value, { win = window, scope = "local" })
  end
end

---Text for 'winbar', in which "%" is special.
---@param left string
---@param right string
---@return string
function M.bar(left, right)
  local function plain(part)
    return (part:sub(1, 300):gsub("%c", " "):gsub("%%", "%%%%"))
  end
  return (" %s  %%=%%#MidcourseMuted#%s%%< "):format(plain(left), plain(right))
end

---@param buffer integer
---@param side "right"|"left"|"above"|"below"
---@param size number A share of the screen or, above 1, columns or lines.
---@return integer
function M.split(buffer, side, size)
  local is_beside = side == "right" or side == "left"
  local cells = math.max(1, math.floor(size > 1 and size or size * (is_beside and vim.o.columns or vim.o.lines)))
  local window =
    api.nvim_open_win(buffer, false, { split = side, win = -1, [is_beside and "width" or "height"] = cells })
  M.set(window, { [is_beside and "winfixwidth" or "winfixheight"] = true, diff = false })
  M.set(window, { scrollbind = false, cursorbind = false })
  return window
end

---@param window integer
function M.close(window)
  if not pcall(api.nvim_win_close, window, true) then
    api.nvim_win_set_buf(window, api.nvim_create_buf(true, false)) -- It is the last one.
  end
end

---@param buffer integer
---@param key string
---@param description string
---@param action fun()
---@param mode? string|string[]
function M.map(buffer, key, description, action, mode)
  vim.keymap.set(mode or "n", key, action, { buffer = buffer, nowait = true, desc = description })
end

---@param buffer integer
function M.close_on_q(buffer)
  M.map(buffer, "q", "Close", function()
    M.close(api.nvim_get_current_win())
  end)
end

---A centred window that takes the focus. It closes when it loses it.
---@param buffer integer
---@param title string
---@param footer string
---@param height integer
---@return integer
function M.float(buffer, title, footer, height)
  local width = math.max(1, math.min(vim.o.columns - 4, 96))
  height = math.max(1, math.min(height, vim.o.lines - 6))
  local window = api.nvim_open_win(buffer, true, {
    relative = "editor",
    width = width,
    height = height,
    row = math.floor((vim.o.lines - height) / 2) - 1,
    col = math.floor((vim.o.columns - width) / 2) - 1,
    style = "minimal",
    border = vim.o.winborder == "" and "rounded" or nil,
    title = " " .. text.line(title, width - 2) .. " ",
    footer = { { " " .. footer .. " ", "MidcourseMuted" } },
  })
  M.set(window, { wrap = true, linebreak = true, foldenable = false, winbar = "" })
  api.nvim_create_autocmd("WinLeave", {
    buffer = buffer,
    once = true,
    callback = vim.schedule_wrap(function()
      pcall(api.nvim_win_close, window, true)
    end),
  })
  M.close_on_q(buffer)
  M.map(buffer, "<Esc>", "Close", function()
    M.close(window)
  end)
  return window
end

---Text to read and dismiss.
---@param title string
---@param lines string[]
---@param footer? string
---@return integer buffer, integer window
function M.popup(title, lines, footer)
  local buffer = M.scratch("popup", lines)
  vim.bo[buffer].bufhidden = "wipe"
  local window = M.float(buffer, title, footer or "q close", 1)
  local height = math.min(api.nvim_win_text_height(window, {}).all, vim.o.lines - 6)
  local column = api.nvim_win_get_config(window).col
  local row = math.floor((vim.o.lines - height) / 2) - 1
  api.nvim_win_set_config(window, { relative = "editor", height = math.max(1, height), row = row, col = column })
  return buffer, window
end

---@generic T
---@param title string
---@param items T[]
---@param describe fun(item: T): string
---@param chosen fun(item: T)
function M.pick(title, items, describe, chosen)
  local function format(item)
    return text.line(describe(item), math.max(20, vim.o.columns - 8))
  end
  vim.ui.select(items, { prompt = title, format_item = format, kind = "midcourse" }, function(item)
    if item then
      chosen(item)
    end
  end)
end

---Like `pick`, but a single item needs no question.
---@generic T
---@param noun string
---@param items T[]
---@param describe fun(item: T): string
---@param chosen fun(item: T)
function M.pick_one(noun, items, describe, chosen)
  if #items == 0 then
    notify.refuse(("There is no %s."):format(noun))
  elseif #items == 1 then
    chosen(items[1])
  else
    M.pick(("Which %s?"):format(noun), items, describe, chosen)
  end
end

return M
