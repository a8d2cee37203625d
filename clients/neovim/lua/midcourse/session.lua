-- The one session that this Neovim follows: opening it, keeping its view, and getting it back after a crash.
local Connection = require("midcourse.connection")
local config = require("midcourse.config")
local diagnostics = require("midcourse.editor.diagnostics")
local documents = require("midcourse.editor.documents")
local notify = require("midcourse.notify")
local views = require("midcourse.view")

local M = {}

---@type midcourse.View?
M.view = nil
---Why the session could not be opened.
---@type string?
M.problem = nil

local MOST_CRASHES, CRASH_WINDOW_MS = 3, 60 * 1000

---@type midcourse.Connection?
local own -- to the server that this Neovim started
---@type midcourse.Connection?
local link -- to the server that holds the session
local opening = false
---@type midcourse.Update[]?
local early -- updates that came while the whole view was on its way
local backlog, listeners, crashes = {}, {}, {}

---`changes` is nil when anything may have changed.
---@param listener fun(changes: midcourse.Change[]?)
function M.listen(listener)
  table.insert(listeners, listener)
end

---@param changes midcourse.Change[]?
function M.publish(changes)
  for _, listener in ipairs(listeners) do
    listener(changes)
  end
end

---@return "closed"|"opening"|"own"|"attached"
function M.state()
  return opening and "opening" or not link and "closed" or link == own and "own" or "attached"
end

local take

---@param connection midcourse.Connection
---@param answer fun(failure: midcourse.Failure?)
local function fetch(connection, id, answer)
  early = early or {}
  connection:request("state", { sessionId = id }, function(failure, view)
    local updates = early or {}
    early = nil
    if not failure then
      M.view, link = view, connection
    end
    answer(failure)
    for _, update in ipairs(updates) do
      take(update)
    end
  end)
end

---@param update midcourse.Update
function take(update)
  if early then
    table.insert(early, update)
  elseif link and M.view and update.sessionId == M.view.sessionId then
    local outcome = views.apply(M.view, update)
    if outcome == "applied" then
      M.publish(update.changes)
    elseif outcome == "gap" and not opening then
      fetch(link, update.sessionId, function()
        M.publish()
      end)
    end
  end
end

local function fail_backlog(message)
  local failed = backlog
  backlog = {}
  for _, request in ipairs(failed) do
    request.fail(message)
  end
  return #failed > 0
end

local function may_restart()
  local now = vim.uv.now()
  crashes = vim.tbl_filter(function(at)
    return now - at < CRASH_WINDOW_MS
  end, crashes)
  table.insert(crashes, now)
  return #crashes <= MOST_CRASHES
end

local function on_exit(connection, on_purpose)
  local was_own = connection == own
  if was_own then
    own = nil
    documents.follow(nil)
  end
  if connection ~= link then
    return
  end
  link = nil
  if opening then
    return
  elseif was_own and not on_purpose and may_restart() then
    notify.news("The server stopped. Resuming the session…", vim.log.levels.WARN)
    return M.open(M.view.sessionId)
  end
  M.problem = not was_own and "The session's server has gone. Your next command resumes the session here."
    or on_purpose and "The server was stopped. Your next command resumes the session."
    or "The server keeps stopping. See :Midcourse log; your next command tries again."
  fail_backlog(M.problem)
  notify.news(M.problem, vim.log.levels.WARN)
  M.publish()
end

---The server for a workspace, started if need be.
---@param root string
---@return midcourse.Connection?, string?
local function own_server(root)
  if own and own.root == root then
    return own
  end
  local options = config.get()
  if vim.fn.executable(options.cmd[1]) == 0 then
    return nil, ("Cannot run %q. Install Midcourse, or set cmd: see :help midcourse-install."):format(options.cmd[1])
  end
  if own then
    link = link ~= own and link or nil
    own:stop()
  end
  own = Connection.start({
    cmd = options.cmd,
    folders = vim.list_extend({ root }, vim.tbl_map(vim.fs.abspath, options.folders)),
    init_options = options.settings,
    handlers = {
      ["midcourse/update"] = take,
      ["workspace/applyEdit"] = documents.apply_edit,
      ["midcourse/save"] = documents.save,
    },
    on_exit = on_exit,
  })
  return own
end

---@return string
function M.current_folder()
  return vim.uv.fs_realpath(vim.fn.getcwd()) or vim.fn.getcwd()
end

---@return string
function M.root()
  return M.view and M.view.workspace or M.current_folder()
end

---@param path string As the server names it: relative, unless it is outside the workspace.
---@return string
function M.path(path)
  return vim.startswith(path, "/") and path or vim.fs.joinpath(M.root(), path)
end

local function dispatch(request)
  documents.flush()
  local params = vim.tbl_extend("keep", request.params, { sessionId = M.view.sessionId })
  assert(link):request(request.name, params, function(failure, result)
    if failure and failure.lost and request.params.id then
      table.insert(backlog, request) -- Its id makes it safe to send again.
    elseif failure then
      request.fail(failure.message)
    elseif request.done then
      request.done(result)
    end
  end)
end

local function settle(problem, done)
  opening, M.problem = false, not link and problem or nil
  if problem and not fail_backlog(problem) then
    notify.refuse(problem)
  elseif not problem then
    local waiting = backlog
    backlog = {}
    documents.follow(link == own and own or nil)
    diagnostics.follow(link == own and own or nil)
    vim.iter(waiting):each(dispatch)
  end
  M.publish()
  if done and not problem then
    done()
  end
end

---The session that was open is let go only once the other has opened.
---@param connection midcourse.Connection
local function enter(connection, id, done)
  local previous, previous_id = link, M.view and M.view.sessionId
  opening, M.problem = true, nil
  M.publish({})
  connection:request("open", { sessionId = id }, function(refusal, opened)
    if refusal then
      if connection == own and not link then
        own = nil -- The next try starts a server with the settings as they are then.
      end
      if connection ~= own then
        connection:stop()
      end
      return settle(refusal.message)
    end
    fetch(connection, opened.sessionId, function(failure)
      if not failure and previous and previous ~= own then
        previous:stop()
      elseif not failure and previous and previous_id ~= opened.sessionId then
        previous:request("close", { sessionId = previous_id }, function() end)
      end
      settle(failure and failure.message, done)
    end)
  end)
end

---Resume a session or, with no id, open a new one in the current folder.
---@param id? string
---@param done? fun()
function M.open(id, done)
  local connection, problem = own_server(id and M.root() or M.current_folder())
  if connection then
    enter(connection, id, done)
  else
    settle(problem)
  end
end

---@param record midcourse.LiveSession
---@param done? fun()
function M.attach(record, done)
  local connection = Connection.start({
    socket = record.socket,
    folders = { record.workspace },
    init_options = { token = record.tokens.owner },
    handlers = { ["midcourse/update"] = take },
    on_exit = on_exit,
  })
  enter(connection, record.session_id, done)
end

---Close the session and open it again, so that its settings are read again.
---@param done fun()
function M.reopen(done)
  local id = M.view.sessionId
  M.request("close", {}, function()
    M.open(id, done)
  end, function(message)
    settle(message)
  end)
  opening = true
end

function M.ensure_open()
  if M.state() == "closed" then
    M.open(M.view and M.view.sessionId)
  end
end

---Requests reach the server in order, also those made before it has started.
---@param name string
---@param params? table
---@param done? fun(result: any)
---@param fail? fun(message: string) By default the message is shown.
function M.request(name, params, done, fail)
  local request = { name = name, params = params or {}, done = done, fail = fail or notify.refuse }
  if link and not opening then
    return dispatch(request)
  end
  table.insert(backlog, request)
  M.ensure_open()
end

---A request about the workspace's stored sessions, which opens none.
---@param name string
---@param params table
---@param done fun(result: any)
function M.request_stored(name, params, done)
  local connection, problem = own_server(M.root())
  if not connection then
    return notify.refuse(assert(problem))
  end
  connection:request(name, params, function(failure, result)
    if failure then
      return notify.refuse(failure.message)
    end
    done(result)
  end)
end

return M
