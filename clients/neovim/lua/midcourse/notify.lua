-- Messages never bring up the hit-enter prompt: it would take the user's next key, and stall every update until then.
local text = require("midcourse.text")

local api = vim.api

local M = {}

local LINGER_MS = 20 * 1000
local close_note = function() end

---A window that takes no focus, and goes when the user moves on.
local function note(message)
  close_note()
  local buffer = api.nvim_create_buf(false, true)
  api.nvim_buf_set_lines(buffer, 0, -1, true, text.lines(message))
  vim.bo[buffer].bufhidden = "wipe"
  local window = api.nvim_open_win(buffer, false, {
    relative = "editor",
    anchor = "SW",
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = 0,
    width = math.max(1, math.min(vim.o.columns - 2, 100)),
    height = 1,
    style = "minimal",
    border = "rounded",
    title = " Midcourse ",
    focusable = false,
    noautocmd = true,
    zindex = 60,
  })
  vim.wo[window].wrap, vim.wo[window].linebreak = true, true
  api.nvim_win_set_height(window, api.nvim_win_text_height(window, {}).all)
  local function close()
    pcall(api.nvim_win_close, window, true)
  end
  close_note = close
  vim.defer_fn(close, LINGER_MS)
  vim.schedule(function()
    local events = { "CursorMoved", "CursorMovedI", "CmdlineEnter" }
    api.nvim_create_autocmd(events, { group = api.nvim_create_augroup("midcourse.note", {}), callback = close })
  end)
end

---@return boolean whole
local function say(message, level)
  local whole = text.line("Midcourse: " .. message, 10000)
  local line = #api.nvim_list_uis() > 0 and text.line(whole, math.max(vim.v.echospace - 1, 10)) or whole
  if vim.fn.getcmdtype() ~= "" then
    -- It would land on top of the command that is being typed.
    api.nvim_create_autocmd("CmdlineLeave", {
      once = true,
      callback = vim.schedule_wrap(function()
        say(message, level)
      end),
    })
    return false
  end
  close_note()
  vim.cmd.redraw() -- A message on top of one that is still showing would bring up the prompt too.
  vim.notify(line, level or vim.log.levels.INFO, { title = "Midcourse" })
  return line == whole
end

---Cut to one line, where there is a screen.
---@param message string
---@param level? integer
function M.news(message, level)
  say(message, level)
end

---The answer to something that the user asked for, shown whole.
---@param message string
---@param level? integer
function M.answer(message, level)
  if not say(message, level) then
    note(message)
  end
end

---A warning rather than an error, which would abort the user's mapping or script with a stack trace.
---@param message string
function M.refuse(message)
  M.answer(message, vim.log.levels.WARN)
end

return M
