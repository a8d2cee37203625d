-- What follows from updates outside the plugin's own windows: reloads, notices and `User` autocommands.
local documents = require("midcourse.editor.documents")
local notify = require("midcourse.notify")
local session = require("midcourse.session")
local text = require("midcourse.text")
local thread = require("midcourse.ui.thread")

local WARN = vim.log.levels.WARN

local M = {}

local session_id, status, brief
local announced = {}

local function fire(name, data)
  vim.api.nvim_exec_autocmds("User", { pattern = "Midcourse" .. name, data = data, modeline = false })
end

local function is_new(key)
  local new = not announced[key]
  announced[key] = true
  return new
end

---@param view midcourse.View
local function questions(view)
  for _, approval in ipairs(view.approvals) do
    if is_new("approval " .. approval.id) then
      thread.reveal()
      notify.news(
        ("Allow? %s (:Midcourse allow, or deny) %s"):format(text.line(approval.detail, 40), approval.title),
        WARN
      )
      fire("Approval", approval)
    end
  end
  for _, finding in ipairs(view.findings) do
    if finding.state == "flagged" and is_new("finding " .. finding.id) then
      notify.news("The supervisor asks (:Midcourse accept or dismiss): " .. finding.text, WARN)
      fire("Finding", finding)
    end
  end
end

---@param step midcourse.Step
local function files_changed(step)
  local paths = vim.tbl_map(session.path, step.files)
  -- A file tool edits an unsaved buffer in place, but only in the Neovim whose server runs it.
  local unsaved = (step.tool == "bash" or session.state() == "attached") and documents.unsaved_among(paths)[1]
  if unsaved then
    notify.news(("%s changed on disk under your unsaved edits."):format(vim.fn.fnamemodify(unsaved, ":.")), WARN)
  end
  fire("FilesChanged", { step = step.id, paths = paths })
end

local function run_ended(run)
  if run.outcome == "failed" then
    notify.news("The run failed: " .. (run.reason or "see the thread."), WARN)
  elseif run.outcome == "done" and not thread.is_visible() then
    notify.news("Done. :Midcourse toggle shows the thread, and :Midcourse diff the changes.")
  end
  fire("RunEnd", run)
end

---@param changes midcourse.Change[]?
local function follow_files(changes)
  local steps, may_have_changed = {}, changes == nil
  for _, change in ipairs(changes or {}) do
    local item = change.item or {}
    if change.list == "steps" and item.files and #item.files > 0 then
      local key = ("files %s %s %d %s"):format(item.id, item.state, #item.files, item.undone and "undone" or "")
      if announced[item.id] ~= key then
        announced[item.id] = key
        table.insert(steps, item)
      end
    end
    -- A command may also have changed files that snapshots do not cover.
    may_have_changed = may_have_changed or item.kind == "undo" or (item.tool ~= nil and item.state ~= "running")
  end
  if may_have_changed or #steps > 0 then
    documents.reload()
  end
  for _, step in ipairs(steps) do
    files_changed(step)
  end
end

---@param changes midcourse.Change[]?
local function announce(changes)
  local view = session.view
  if not view then
    return
  end
  if view.sessionId ~= session_id then
    session_id, status, announced = view.sessionId, "idle", {}
    fire("Session", { sessionId = session_id, workspace = view.workspace })
  end
  if #view.untrusted > 0 and is_new("untrusted") then
    notify.news(text.count(#view.untrusted, "setting") .. " of this folder not in use: :Midcourse trust", WARN)
  end
  follow_files(changes)
  for _, change in ipairs(changes or {}) do
    if change.field == "lastRun" and change.value then
      run_ended(change.value)
    end
  end
  if view.status ~= status then
    status = view.status
    if status == "paused" then
      notify.news("Paused. :Midcourse resume goes on; so does a steer.")
    end
    fire("Status", { status = status })
  end
  questions(view)
  local now = require("midcourse").statusline()
  if now ~= brief then
    brief = now
    vim.cmd("redrawstatus!")
  end
  if not changes or #changes > 0 then
    fire("Update", { seq = view.seq })
  end
end

function M.start()
  session.listen(announce)
end

return M
