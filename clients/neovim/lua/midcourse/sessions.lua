-- Going from one session to another, and what is done with stored ones.
local live = require("midcourse.live")
local notify = require("midcourse.notify")
local prompt = require("midcourse.ui.prompt")
local session = require("midcourse.session")
local text = require("midcourse.text")
local thread = require("midcourse.ui.thread")
local views = require("midcourse.view")
local window = require("midcourse.ui.window")

local M = {}

local function current_id()
  return session.state() ~= "closed" and session.view and session.view.sessionId or nil
end

---Closing a session ends its run and its jobs.
local function may_close(force)
  local view = session.view
  if session.state() == "opening" then
    notify.refuse("A session is just opening. Try again in a moment.")
  elseif not force and view and session.state() == "own" and (view.status ~= "idle" or #view.jobs > 0) then
    notify.refuse("That would end this session's run or jobs. Stop them first, or use :Midcourse! with a bang.")
  else
    return true
  end
  return false
end

local function entered()
  prompt.recover_draft()
  thread.reveal()
end

---@param force? boolean
function M.new(force)
  if may_close(force) then
    session.open(nil, entered)
  end
end

---Join the session if another server holds it, and otherwise resume it here.
---@param id string
---@param force? boolean
function M.switch(id, force)
  if id == current_id() then
    return thread.reveal()
  elseif may_close(force) then
    local record = views.having(live.sessions(session.current_folder()), "session_id", id)[1]
    if record then
      session.attach(record, entered)
    else
      session.open(id, entered)
    end
  end
end

---@param force? boolean
function M.join(force)
  local others = vim.tbl_filter(function(record)
    return record.session_id ~= current_id()
  end, live.sessions(session.current_folder()))
  window.pick_one("other live session in this folder", others, function(record)
    return record.session_id .. "  " .. record.workspace
  end, function(record)
    M.switch(record.session_id, force)
  end)
end

local function describe(summary)
  local mark = summary.sessionId == current_id() and "[this one] " or summary.live and "[live] " or ""
  local title = summary.title ~= "" and summary.title or "(no task)"
  return ("%s  %s  %s%s"):format(summary.sessionId, os.date("%Y-%m-%d %H:%M", math.floor(summary.updated)), mark, title)
end

local function pick_stored(title, chosen)
  session.request_stored("sessions", {}, function(result)
    if #result.sessions == 0 then
      return notify.news("This folder has no sessions yet. :Midcourse start begins one.")
    end
    window.pick(title, result.sessions, describe, function(summary)
      chosen(summary.sessionId)
    end)
  end)
end

---@param force? boolean
function M.pick(force)
  pick_stored("Open a session", function(id)
    M.switch(id, force)
  end)
end

---Into a new buffer, which the user can `:write` where they like.
---@param id? string
function M.export(id)
  id = id or session.view and session.view.sessionId
  if not id then
    return pick_stored("Export a session", M.export)
  end
  session.request_stored("session/export", { sessionId = id }, function(result)
    vim.cmd.tabnew()
    vim.bo.modeline = false
    vim.api.nvim_buf_set_lines(0, 0, -1, true, text.lines(result.text))
    vim.bo.filetype, vim.bo.modified = "markdown", false
  end)
end

local function confirm(title, lines, verb, confirmed)
  local buffer, target = window.popup(title, lines, ("Y %s  q cancel"):format(verb))
  window.map(buffer, "Y", verb, function()
    window.close(target)
    confirmed()
  end)
end

---@param id? string
---@param force? boolean Do not ask.
function M.delete(id, force)
  if not id then
    return pick_stored("Delete a session", function(chosen)
      M.delete(chosen, force)
    end)
  elseif not force then
    local warning = "Its thread and its checkpoints go for good. Your files stay as they are."
    return confirm(("Delete session %s?"):format(id), { warning }, "delete", function()
      M.delete(id, true)
    end)
  end
  session.request_stored("session/delete", { sessionId = id }, function()
    notify.news(("Session %s is deleted."):format(id))
  end)
end

---@param force? boolean
function M.trust(force)
  local view = session.view
  if not view or #view.untrusted == 0 then
    return notify.news("This folder asks for nothing that needs trust.")
  elseif session.state() == "attached" then
    return notify.refuse("Trust the folder where this session was started: it has to be opened again there.")
  elseif not may_close(force) then
    return
  end
  local lines = { view.workspace:gsub("\n", " ") .. " asks to:", "" }
  for _, wish in ipairs(view.untrusted) do
    vim.list_extend(lines, text.lines("- " .. wish))
  end
  confirm("Trust this folder?", lines, "trust", function()
    if may_close(force) then
      session.request("trust", { sessionId = view.sessionId }, function()
        session.reopen(function()
          notify.news("This folder's settings are in use.")
        end)
      end)
    end
  end)
end

return M
