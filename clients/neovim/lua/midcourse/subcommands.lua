-- What each word after `:Midcourse` does.
local actions = require("midcourse.actions")
local changes = require("midcourse.changes")
local context = require("midcourse.editor.context")
local messages = require("midcourse.messages")
local notify = require("midcourse.notify")
local prompt = require("midcourse.ui.prompt")
local session = require("midcourse.session")
local sessions = require("midcourse.sessions")
local summary = require("midcourse.summary")
local text = require("midcourse.text")
local thread = require("midcourse.ui.thread")
local timeline = require("midcourse.ui.timeline")
local undo = require("midcourse.undo")
local views = require("midcourse.view")
local window = require("midcourse.ui.window")

---@class midcourse.Call
---@field text? string What follows the subcommand and its flags.
---@field flags table<string, string|true> Such as `++since` and `++agent=2`.
---@field bang boolean
---@field selection? midcourse.Attachment The range, which is attached already.

---@class midcourse.Subcommand
---@field run fun(call: midcourse.Call, view: midcourse.View)
---@field needs? "session"|"view" A session must be open or opening; for "view", open.
---@field flags? string[]
---@field takes_range? boolean
---@field takes_text? boolean Implied by `complete`.
---@field complete? fun(view: midcourse.View?, lead: string): string[]

---@type table<string, midcourse.Subcommand>
local M = {}

local function ids(...)
  local names = { ... }
  return function(view)
    local found = {}
    for _, name in ipairs(view and names or {}) do
      for _, item in ipairs(view[name]) do
        table.insert(found, item.id)
      end
    end
    return found
  end
end

local function plain(run, needs)
  return {
    needs = needs,
    run = function()
      run()
    end,
  }
end

-- Speaking

local function speaking(verb, flags)
  local function run(call)
    local more = { urgency = call.flags.step and "step" or nil, agentId = call.flags.agent }
    if call.text and verb then
      prompt.send(vim.tbl_extend("force", more, { verb = verb, text = call.text, cursor = context.cursor() }))
    elseif verb == "queue" and not call.selection then
      require("midcourse.ui.queue").open()
    else
      prompt.open(verb, more, call.selection)
    end
  end
  return { run = run, flags = flags, takes_range = true, takes_text = verb ~= nil }
end

M.prompt = speaking()
M.start = speaking("start")
M.send = speaking("send")
M.steer = speaking("steer", { "step", "agent=" })
M.queue = speaking("queue")
M.pop = plain(prompt.pop, "session")
M.detach = plain(messages.detach)

M.attach = {
  takes_range = true,
  complete = function(_, lead)
    return vim.fn.getcompletion(lead, "file")
  end,
  run = function(call)
    if call.text then
      local literal = vim.fs.abspath(call.text)
      local path = vim.uv.fs_stat(literal) and literal
        or vim.fs.abspath(call.text == "%" and vim.fn.expand("%") or (call.text:gsub("\\(.)", "%1")))
      if (vim.uv.fs_stat(path) or {}).type ~= "file" then
        return notify.refuse(("%s is not a file. Check the path."):format(call.text))
      end
      messages.attach({ kind = "file", path = path })
    elseif not call.selection then
      return sessions.join(call.bang)
    end
    notify.news("The next message has " .. table.concat(vim.tbl_map(context.label, messages.attachments), ", "))
  end,
}

-- The run

local function halting(name, done)
  local function run(call, view)
    local is_queue_left = name == "resume" and not call.text and view and view.status ~= "paused" and view.queuePaused
    if name ~= "interrupt" and (call.text == "queue" or is_queue_left) then
      return session.request("queue/" .. name)
    end
    local force = name == "interrupt" and call.bang or nil
    session.request(name, { agentId = call.text, force = force }, done)
  end
  local function complete(view)
    return vim.list_extend({ name ~= "interrupt" and "queue" or nil }, ids("agents")(view))
  end
  return { run = run, needs = "session", complete = complete }
end

M.pause = halting("pause", thread.reveal)
M.resume = halting("resume")
M.interrupt = halting("interrupt", function(result)
  notify.news(
    result.waiting and "An irreversible step finishes first. :Midcourse! interrupt kills it." or "Interrupted."
  )
end)

M.status = plain(function()
  session.request("report", {}, function(report)
    local view = assert(session.view)
    local parts = { report.text, "", summary.settings(view), summary.usage(view), view.uncovered }
    window.popup(("Session %s: %s"):format(view.sessionId, summary.brief(view)), text.lines(table.concat(parts, "\n")))
  end)
end, "session")

M.compact = plain(function()
  session.request("compact")
end, "session")

-- Items that wait for an answer, or that can be stopped

---A subcommand for an item's action. Its text is the item's id or, with `takes_words`, words for the action.
local function acting(kind, name, noun, candidates, takes_words)
  local action = actions.named(kind, name)
  local function fitting(view)
    return vim.tbl_filter(function(item)
      return item.command or not action.when or action.when(item)
    end, view and candidates(view) or {})
  end
  local function run(call, view)
    local id, words = not takes_words and call.text or nil, takes_words and call.text or nil
    local items = id and views.having(fitting(view), "id", id) or fitting(view)
    window.pick_one(id and noun .. " " .. id or noun, items, function(item)
      return ("%s  %s %s"):format(item.id, item.title or item.command or item.task or item.text, item.detail or "")
    end, function(item)
      action.run(item, words)
    end)
  end
  local function complete(view)
    return ids("items")({ items = takes_words and {} or fitting(view) })
  end
  return { run = run, needs = "view", complete = complete }
end

local function all(name)
  return function(view)
    return view[name]
  end
end

local function commands_and_jobs(view)
  local steps = vim.tbl_filter(function(step)
    return step.tool == "bash" and not views.find(view.jobs, step.id)
  end, view.steps)
  return vim.list_extend(steps, view.jobs)
end

M.allow = acting("approval", "allow", "open question", all("approvals"))
M.always = acting("approval", "always", "open question with a prefix to allow", all("approvals"))
M.deny = acting("approval", "deny", "open question", all("approvals"), true)
M.accept = acting("finding", "accept", "flagged finding", all("findings"), true)
M.reword = acting("finding", "edit", "flagged finding", all("findings"))
M.dismiss = acting("finding", "dismiss", "flagged finding", all("findings"))
M.continue = acting("step", "continue", "frozen command", all("steps"))
M.stop = acting("step", "stop", "running command or job", commands_and_jobs)
M.output = acting("step", "output", "command", all("steps"))
M.watch = acting("agent", "watch", "sub-agent", all("agents"))
M.retract = acting("steer", "retract", "active directive", function(view)
  return views.having(view.directives, "state", "active")
end)
M.ignored = acting("steer", "ignored", "steer to mark", function(view)
  local standing = views.having(view.directives, "state", "active", "done")
  return { standing[#standing] }
end)

-- Undo

local function undoing(act)
  local function run(call)
    local dimensions = { "files", call.flags.conversation and "conversation" or nil }
    act({
      target = call.text,
      mode = call.flags.since and "since" or "only",
      dimensions = call.flags.keepfiles and { "conversation" } or dimensions,
    })
  end
  return {
    run = run,
    needs = "session",
    flags = { "since", "conversation", "keepfiles" },
    complete = ids("plan", "steps"),
  }
end

local function of_node(act, usage)
  local function run(call)
    if usage and not call.text then
      return notify.refuse(("Name a step or a node: :Midcourse %s. :Midcourse timeline shows them."):format(usage))
    end
    act((call.text or ""):match("^(%S+)%s*(.*)"))
  end
  return { run = run, needs = "session", complete = ids("plan", "steps") }
end

M.undo = undoing(undo.undo)
M.preview = undoing(undo.preview)
M.redo = plain(undo.redo, "session")
M.diff = of_node(changes.diff)
M.changes = of_node(changes.quickfix)
M.stash = of_node(undo.stash, "stash ID")
M.worktree = of_node(undo.worktree, "worktree ID PATH")

-- Windows

M.toggle = plain(thread.toggle)
M.focus = plain(thread.focus)
M.timeline = plain(timeline.open)
M.directives = plain(timeline.directives)
M.log = plain(function()
  vim.cmd.tabedit({ vim.lsp.log.get_filename(), magic = { file = false } })
  vim.cmd("normal! G")
end)

-- Sessions and their settings

local function on_session(act)
  local function run(call)
    act(call.text, call.bang)
  end
  return { run = run, takes_text = true }
end

M.export = on_session(sessions.export)
M.delete = on_session(sessions.delete)
M.sessions = on_session(function(id, force)
  if id then
    return sessions.switch(id, force)
  end
  sessions.pick(force)
end)
for name, act in pairs({ new = sessions.new, trust = sessions.trust }) do
  M[name] = {
    needs = name == "trust" and "view" or nil,
    run = function(call)
      act(call.bang)
    end,
  }
end

local function setting(key, values)
  local function set(value)
    if value and value ~= "" then
      session.request("configure", { [key] = value }, function()
        notify.news(summary.settings(assert(session.view)))
      end)
    end
  end
  local function run(call, view)
    if call.text then
      set(call.text)
    elseif values then
      window.pick(("%s (now %s)"):format(key, view and view[key] or "the default"), values, tostring, set)
    else
      vim.ui.input({ prompt = key .. ": ", default = view and view[key] }, set)
    end
  end
  local function complete(view)
    return values or { view and view[key] }
  end
  return { run = run, complete = complete }
end

M.model = setting("model")
M.effort = setting("effort", { "low", "medium", "high", "max" })
M.permissions = setting("permissions", { "ask", "reversible", "auto" })

return M
