-- Undo and redo, with the preview.
local notify = require("midcourse.notify")
local session = require("midcourse.session")
local text = require("midcourse.text")
local window = require("midcourse.ui.window")

local M = {}

---@class midcourse.UndoScope
---@field target? string By default the last step that changed a file.
---@field mode? "only"|"since"
---@field dimensions? ("files"|"conversation")[]
---@field path? string
---@field also? string[]

local function with(scope, more)
  return vim.tbl_extend("force", scope, more)
end

---The steps that would have to go too, if that settles every conflict.
---@param preview midcourse.UndoPreview
local function later_steps(preview)
  local steps = {}
  for _, conflict in ipairs(preview.conflicts) do
    if #conflict.later == 0 then
      return {}
    end
    vim.list_extend(steps, conflict.later)
  end
  return steps
end

---A run may go on while the preview is read, and `since` would take its new steps unseen.
local function undo_as_shown(scope, shown)
  session.request("rollback", with(scope, { dryRun = true }), function(now)
    if vim.deep_equal(now.reverted, shown.reverted) then
      return M.undo(scope)
    end
    notify.refuse("The session went on while you looked, so nothing was changed. Ask again for a new preview.")
  end)
end

---@param scope midcourse.UndoScope? Nil for a redo.
---@param preview midcourse.UndoPreview
local function show(scope, preview)
  local lines, paths = text.lines(preview.summary), {}
  for _, file in ipairs(preview.files) do
    for _, line in ipairs(text.lines("\n" .. file.diff)) do
      table.insert(lines, line)
      paths[#lines] = file.path
    end
  end
  local keys, hints, later = {}, {}, later_steps(preview)
  local function offer(key, hint, action)
    keys[key] = action
    table.insert(hints, key .. " " .. hint)
  end
  if scope then
    local has_conversation = vim.list_contains(scope.dimensions or {}, "conversation")
    if #preview.conflicts == 0 then
      offer("<CR>", "undo", function()
        undo_as_shown(scope, preview)
      end)
    elseif #later > 0 then
      offer("a", "add the later steps", function()
        M.preview(with(scope, { also = vim.list_extend(later, scope.also or {}) }))
      end)
    end
    offer("c", has_conversation and "keep the conversation" or "conversation too", function()
      M.preview(with(scope, { dimensions = { "files", not has_conversation and "conversation" or nil } }))
    end)
    if #preview.files > 1 or (#preview.files > 0 and #preview.conflicts > 0) then
      offer("f", "only this file", function(line)
        M.preview(with(scope, { path = paths[line] or preview.files[1].path }))
      end)
    end
  end
  table.insert(hints, "q cancel")
  local title = #preview.conflicts > 0 and "Conflict: nothing was changed" or "Undo preview"
  local buffer, target = window.popup(title, lines, table.concat(hints, "  "))
  vim.bo[buffer].syntax = "diff"
  for key, action in pairs(keys) do
    window.map(buffer, key, "Undo preview", function()
      local line = vim.fn.line(".")
      window.close(target)
      action(line)
    end)
  end
end

local function settle(scope, preview)
  if #preview.conflicts > 0 and vim.api.nvim_get_mode().mode == "n" then
    show(scope, preview)
  elseif #preview.conflicts + #preview.beyondUndo + #preview.uncertain > 0 then
    notify.answer(preview.summary, vim.log.levels.WARN)
  else
    notify.news(preview.summary)
  end
end

---@param scope midcourse.UndoScope
function M.undo(scope)
  session.request("rollback", scope, function(preview)
    settle(scope, preview)
  end)
end

---@param scope midcourse.UndoScope
function M.preview(scope)
  session.request("rollback", with(scope, { dryRun = true }), function(preview)
    -- The agent may make another change while this is read, and "the last one" must still mean the one shown.
    show(with(scope, { target = scope.target or preview.reverted[1] }), preview)
  end)
end

function M.redo()
  session.request("redo", {}, function(preview)
    settle(nil, preview)
  end)
end

local function tell(result)
  notify.answer(result.text)
end

---@param target string
function M.stash(target)
  session.request("checkpoint/stash", { target = target }, tell)
end

---@param target string
---@param path? string Asked for if it is not given.
function M.worktree(target, path)
  local function open(chosen)
    if chosen and chosen ~= "" then
      session.request("checkpoint/worktree", { target = target, path = vim.fs.abspath(chosen) }, tell)
    end
  end
  if path and path ~= "" then
    return open(path)
  end
  vim.ui.input({ prompt = "Worktree folder: ", default = session.root() .. "-" .. target, completion = "dir" }, open)
end

return M
