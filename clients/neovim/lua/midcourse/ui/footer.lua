-- The end of the thread: what is going on now, and what waits for the user.
local Block = require("midcourse.ui.block")
local context = require("midcourse.editor.context")
local draw = require("midcourse.ui.draw")
local messages = require("midcourse.messages")
local session = require("midcourse.session")
local text = require("midcourse.text")
local views = require("midcourse.view")

local M = {}

local MOST_QUEUED = 5
local OUTCOMES = { done = "Done.", interrupted = "Interrupted.", failed = "The run failed." }

---The user's own key for a correction, if they have mapped one.
local function steer_keys()
  for _, name in ipairs({ "steer", "prompt" }) do
    for _, map in ipairs(vim.api.nvim_get_keymap("n")) do
      if map.rhs == ("<Plug>(midcourse-%s)"):format(name) then
        return (map.lhs:gsub(" ", "<Space>"))
      end
    end
  end
  return ":Midcourse steer"
end

local hint = { goal = nil, text = nil }

---@param view midcourse.View
local function steering_hint(view)
  local goal = view.lastRun and view.lastRun.id or view.sessionId
  if hint.goal ~= goal then
    hint = { goal = goal, text = "Correct it: " .. steer_keys() }
  end
  return hint.text
end

---The report that follows a steer can push it off the screen, so its state is repeated here until the next step.
---@param view midcourse.View
local function fresh_steer(view)
  for at = #view.thread, 1, -1 do
    local entry = view.thread[at]
    if entry.kind == "step" or entry.kind == "task" then
      return nil
    elseif entry.kind == "steer" and entry.state then
      return at < #view.thread and text.line(entry.state .. ": " .. (entry.readBack or entry.text), 120) or nil
    end
  end
end

---@param view midcourse.View?
local function status(view)
  local block, state = Block.new():line(), session.state()
  if state == "opening" then
    return block:text("● ", "Starting…", "Active")
  elseif state == "closed" or not view then
    return block:text("✗ ", session.problem or "No session is open.", "Error")
  elseif view.status == "running" then
    block:text("↪ ", fresh_steer(view), "Steer")
    block:text("● ", text.line(view.activity ~= "" and view.activity or "Working"), "Active")
    return block:text("  ", steering_hint(view), "Muted")
  elseif view.status == "paused" then
    return block:text("‖ ", "Paused. :Midcourse resume goes on; so does a steer.", "Attention")
  elseif view.status == "waiting" then
    return block:text("‖ ", "Waiting for :Midcourse allow, or deny", "Attention")
  elseif view.lastRun then
    return block:line(draw.mark(view.lastRun.outcome), { OUTCOMES[view.lastRun.outcome] or "", "Muted" })
  end
  return block:text("", "Give it a task: :Midcourse start, or i in this window. g? lists the keys.", "Muted")
end

local function add_queue(add, view)
  local state = view.queuePaused and "paused" or #views.having(view.queue, "held", true) > 0 and "held for an edit"
  local heading = Block.new():line():line({ "Queue", "Key" }, state and { " [" .. state .. "]", "Attention" })
  add(
    "queue",
    heading:text("  ", view.queuePaused and (view.queuePauseReason or "") .. "\n:Midcourse resume" or nil, "Muted")
  )
  for at, item in ipairs(vim.list_slice(view.queue, 1, MOST_QUEUED)) do
    local block = Block.new("queued", item)
    add(
      "queued " .. item.id,
      block:line(
        { ("  %d. "):format(at), "Id" },
        { text.line(item.text, 100) },
        item.late and { " [late steer]", "Attention" }
      )
    )
  end
  if #view.queue > MOST_QUEUED then
    add("queue end", Block.new():text("  ", ("and %d more"):format(#view.queue - MOST_QUEUED), "Muted"))
  end
end

---@param view midcourse.View
local function add_session(add, view)
  if #view.untrusted > 0 then
    local block = Block.new("trust", view):line():text("? ", "This folder is not trusted. It asks to:", "Attention")
    add("trust", block:text("  ", table.concat(view.untrusted, "\n")):text("  ", ":Midcourse trust agrees.", "Muted"))
  end
  for _, agent in ipairs(view.agents) do
    local is_kept = agent.worktree and agent.status ~= "running" and agent.status ~= "paused"
    if agent.status == "running" or agent.status == "paused" or is_kept then
      local block = Block.new("agent", agent)
      block:line(draw.mark(agent.status), { ("Agent %s "):format(agent.id), "Id" }, { text.line(agent.task, 100) })
      add("agent " .. agent.id, block:text("  Its work is kept in ", is_kept and agent.worktree or nil, "Muted"))
    end
  end
  for _, job in ipairs(view.jobs) do
    local block = Block.new("job", job)
    add(
      "job " .. job.id,
      block:line(draw.mark("running"), { ("Job %s "):format(job.id), "Id" }, { text.line(job.command) })
    )
  end
  if #view.queue > 0 then
    add_queue(add, view)
  end
  for _, approval in ipairs(view.approvals) do
    add("approval " .. approval.id, draw.approval(approval))
  end
end

---Adds items that carry their own `block`.
---@param items table[]
function M.extend(items)
  local function add(id, block)
    items[#items + 1] = { id = "footer " .. id, block = block }
  end
  if session.view then
    add_session(add, session.view)
  end
  for at, message in ipairs(messages.outbox) do
    add("outbox " .. at, Block.new():line():text("❯ ", text.line(message.text) .. " [sending]", "Muted"))
  end
  local block = status(session.view)
  block:text("  Next message has: ", table.concat(vim.tbl_map(context.label, messages.attachments), "\n"), "Muted")
  add("status", block)
end

return M
