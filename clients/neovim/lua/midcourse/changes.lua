-- What the agent changed: in the quickfix list, and side by side in Neovim's own diff mode.
local notify = require("midcourse.notify")
local session = require("midcourse.session")
local text = require("midcourse.text")
local window = require("midcourse.ui.window")

local api = vim.api

local M = {}

local MOST_OUTPUT_BYTES = 16 * 1024 * 1024

local function first_changed_line(diff)
  local line, hunk = diff:match("@@ %-[%d,]+ %+(%d+)[^\n]*\n()")
  local number = tonumber(line) or 1
  while hunk and diff:sub(hunk, hunk) == " " do
    number, hunk = number + 1, diff:match("\n()", hunk)
  end
  return math.max(number, 1)
end

---@param target string?
---@param found fun(files: midcourse.FileDiff[])
local function list(target, found)
  session.request("diff", { target = target }, function(result)
    if #result.files == 0 then
      return notify.news(("%s changed no file."):format(target or "This session"))
    end
    local title = "Midcourse: changes of " .. (target or "the session")
    local is_ours = vim.startswith(vim.fn.getqflist({ title = true }).title, "Midcourse: ")
    vim.fn.setqflist({}, is_ours and "r" or " ", {
      title = title,
      items = vim.tbl_map(function(file)
        return { filename = session.path(file.path), lnum = first_changed_line(file.diff), text = file.change }
      end, result.files),
    })
    found(result.files)
  end)
end

---@param target string? A node or a step; by default the whole session.
function M.quickfix(target)
  list(target, function()
    vim.cmd("botright copen")
  end)
end

local function side(name, path, contents, is_missing)
  local lines = text.lines(contents or is_missing and "" or "(Binary, or too large to show.)")
  local buffer = window.scratch(name .. "/" .. path, lines)
  vim.bo[buffer].bufhidden = "wipe"
  vim.bo[buffer].filetype = vim.filetype.match({ filename = path, buf = buffer }) or ""
  return buffer
end

local tab

local function close_tab()
  if tab and api.nvim_tabpage_is_valid(tab) and #api.nvim_list_tabpages() > 1 then
    vim.cmd.tabclose(api.nvim_tabpage_get_number(tab))
  end
end

---@param files midcourse.FileDiff[]
local function compare(target, files, at)
  session.request("diff", { target = target, path = files[at].path, contents = true }, function(result)
    local file = result.files[1]
    if not file then
      return notify.news(files[at].path .. " no longer differs.")
    end
    close_tab()
    local origin = api.nvim_get_current_win()
    local before = side("before", file.path, file.before, file.change == "added")
    local after = side("after", file.path, file.after, file.change == "deleted")
    vim.cmd("tab sbuffer " .. before)
    tab = api.nvim_get_current_tabpage()
    local function dress(buffer, name)
      vim.cmd.diffthis()
      local keys = (#files > 1 and "]f [f other files  " or "") .. "q close"
      window.set(0, { winbar = window.bar(("%s (%d/%d) %s"):format(file.path, at, #files, name), keys) })
      local function leave()
        close_tab()
        pcall(api.nvim_set_current_win, origin)
      end
      window.map(buffer, "q", "Close", leave)
      for key, step in pairs({ ["]f"] = 1, ["[f"] = -1 }) do
        window.map(buffer, key, "Another changed file", function()
          compare(target, files, (at - 1 + step) % #files + 1)
        end)
      end
    end
    dress(before, "before")
    api.nvim_open_win(after, true, { split = "right" })
    dress(after, "after")
    api.nvim_win_set_cursor(0, { math.min(first_changed_line(file.diff), api.nvim_buf_line_count(after)), 0 })
  end)
end

---It opens on the current file, if that is one of them.
---@param target string?
function M.diff(target)
  local current = vim.fs.relpath(session.root(), vim.fn.resolve(api.nvim_buf_get_name(0)))
  list(target, function(files)
    local at = vim.iter(ipairs(files)):find(function(_, file)
      return file.path == current
    end)
    compare(target, files, at or 1)
  end)
end

---A command's output, as far as a buffer can hold it without stalling the editor.
---@param step string
function M.output(step)
  local pages = {}
  local function fetch(offset)
    session.request("output", { stepId = step, offset = offset }, function(page)
      table.insert(pages, page.text)
      if page.next and page.next < MOST_OUTPUT_BYTES then
        return fetch(page.next)
      elseif page.next then
        table.insert(pages, ("\n[Cut here. In `midcourse attach`, /output %s %d shows more.]"):format(step, page.next))
      end
      local buffer = window.scratch("output/" .. step, text.lines(table.concat(pages)))
      vim.bo[buffer].bufhidden = "wipe"
      window.close_on_q(buffer)
      api.nvim_set_current_win(window.split(buffer, "below", 0.4))
    end)
  end
  fetch(0)
end

return M
