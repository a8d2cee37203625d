-- What can be done to each kind of item. Keys, the <CR> menu and subcommands all come here.
local changes = require("midcourse.changes")
local notify = require("midcourse.notify")
local prompt = require("midcourse.ui.prompt")
local session = require("midcourse.session")
local undo = require("midcourse.undo")

local M = {}

---@class midcourse.Action
---@field name string
---@field key? string
---@field label string
---@field when? fun(item: table): any
---@field run fun(item: table, words?: string)

local function saying(words)
  return function()
    notify.news(words)
  end
end

---An action that is one request, with the item's id under `id_key`.
local function request(name, id_key, params, said)
  return function(item)
    session.request(name, vim.tbl_extend("force", { [id_key] = item.id }, params or {}), said and saying(said))
  end
end

local function is(key, ...)
  local values = { ... }
  return function(item)
    return vim.list_contains(values, item[key])
  end
end

local function by_id(action)
  return function(item, words)
    action(item.id, words)
  end
end

local function previewing(mode)
  return function(item)
    undo.preview({ target = item.id, mode = mode })
  end
end

local function deny(approval, reason)
  session.request("answer", { approvalId = approval.id, allow = false, reason = reason }, saying("Denied."))
end

local function deny_and_explain(approval)
  prompt.ask("Deny, and say why", "", "answer", function(reason)
    return { approvalId = approval.id, allow = false, reason = reason }
  end)
end

local function accept(finding, words)
  session.request("finding/answer", { findingId = finding.id, accept = true, text = words }, saying("Accepted."))
end

local function edit_and_accept(finding)
  prompt.ask("Accept the supervisor's finding in these words", finding.text, "finding/answer", function(words)
    return { findingId = finding.id, accept = true, text = words }
  end)
end

local function steer_agent(agent)
  prompt.open("steer", { agentId = agent.id })
end

local function watch(agent)
  require("midcourse.ui.thread").watch(agent.id)
end

local function has_prefix(approval)
  return approval.prefix
end

local function trust()
  require("midcourse.sessions").trust()
end

local function edit_queue()
  require("midcourse.ui.queue").open()
end

local function open_file(step)
  vim.cmd.wincmd("p")
  vim.cmd.edit({ session.path(step.files[1]), magic = { file = false } })
end

local function has_files(step)
  return #step.files > 0
end

local function action(name, key, label, run, when)
  return { name = name, key = key, label = label, run = run, when = when }
end

local is_flagged, is_alive = is("state", "flagged"), is("status", "running", "paused")
local stop_command = request("command/stop", "stepId")

---@type table<string, midcourse.Action[]>
M.by_kind = {
  node = {
    action("undo", "u", "Undo this, and keep later work", previewing("only")),
    action("since", "U", "Undo this and all since", previewing("since")),
    action("diff", "d", "Show its changes side by side", by_id(changes.diff)),
    action("changes", "c", "List its files in the quickfix list", by_id(changes.quickfix)),
    action("stash", nil, "Export the files after it as a git stash entry", by_id(undo.stash)),
    action("worktree", nil, "Open the files after it as a git worktree", by_id(undo.worktree)),
  },
  step = {
    action(
      "continue",
      "C",
      "Let the frozen command go on",
      request("command/continue", "stepId"),
      is("state", "frozen")
    ),
    action("stop", "X", "Stop the command", stop_command, is("state", "running", "frozen")),
    action("output", "o", "Show its whole output", by_id(changes.output), is("tool", "bash")),
    action("open", "gf", "Open the file that it changed", open_file, has_files),
  },
  job = {
    action("output", "o", "Show its output", by_id(changes.output)),
    action("stop", "X", "Stop the job", stop_command),
  },
  steer = {
    action(
      "ignored",
      "!",
      "It was ignored: say it again",
      request("directive/ignored", "messageId", nil, "Marked as ignored, and repeated.")
    ),
    action("retract", "X", "Take it back", request("directive/retract", "messageId", nil, "Retracted.")),
  },
  approval = {
    action("allow", "A", "Allow", request("answer", "approvalId", { allow = true }, "Allowed.")),
    action(
      "always",
      "gA",
      "Always allow its prefix in this folder",
      request("answer", "approvalId", { allow = true, always = true }, "Allowed, from now on too."),
      has_prefix
    ),
    action("deny", "D", "Deny", deny),
    action("explain", "E", "Deny, and say why", deny_and_explain),
  },
  finding = {
    action("accept", "A", "Accept: the agent is told", accept, is_flagged),
    action("edit", "E", "Edit, then accept", edit_and_accept, is_flagged),
    action(
      "dismiss",
      "D",
      "Dismiss",
      request("finding/answer", "findingId", { accept = false }, "Dismissed."),
      is_flagged
    ),
  },
  agent = {
    action("watch", "o", "Watch it", watch),
    action("steer", "i", "Steer it", steer_agent, is_alive),
    action("pause", "P", "Pause it", request("pause", "agentId"), is("status", "running")),
    action("resume", "P", "Resume it", request("resume", "agentId"), is("status", "paused")),
    action("stop", "X", "Stop it", request("interrupt", "agentId"), is_alive),
  },
  queued = {
    action("send", "gs", "Send it now", request("queue/sendNow", "messageId")),
    action("edit", "E", "Edit the queue", edit_queue),
    action("remove", "X", "Withdraw it", request("queue/remove", "messageId")),
  },
  trust = { action("trust", "A", "Trust this folder", trust) },
}
vim.list_extend(M.by_kind.step, M.by_kind.node)

---@param kind string?
---@param item table?
---@return midcourse.Action[]
function M.available(kind, item)
  return vim.tbl_filter(function(each)
    return not each.when or each.when(item)
  end, item and M.by_kind[kind] or {})
end

---@param kind string
---@param name string
---@return midcourse.Action
function M.named(kind, name)
  return vim.iter(M.by_kind[kind]):find(function(each)
    return each.name == name
  end)
end

return M
