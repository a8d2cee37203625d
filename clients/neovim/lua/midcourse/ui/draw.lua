-- How each item of the view looks.
local Block = require("midcourse.ui.block")
local text = require("midcourse.text")

local M = {}

local MAIN = "main"
local MARKS = {
  pending = { "○ ", "Muted" },
  active = { "● ", "Active" },
  running = { "● ", "Active" },
  frozen = { "‖ ", "Attention" },
  paused = { "‖ ", "Attention" },
  done = { "✓ ", "Done" },
  failed = { "✗ ", "Error" },
  stopped = { "■ ", "Attention" },
  interrupted = { "■ ", "Attention" },
  retracted = { "■ ", "Muted" },
}
local STEER_STATES = {
  accepted = { "accepted", "Attention" },
  delivered = { "delivered", "Active" },
  understood = { "understood", "Done" },
  queued = { "queued", "Attention" },
}
local FINDING_STATES = { sent = "sent to the agent", flagged = "waits for you" }

---@param state string
---@return [string, string]
function M.mark(state)
  return MARKS[state] or { "? ", "Attention" }
end

local function tag(words, group)
  return words and { " [" .. words .. "]", group or "Attention" }
end

local function of_agent(item, words)
  return item.agentId ~= MAIN and { (" %s agent %s"):format(words, item.agentId), "Muted" }
end

---A line such as "A allow  D deny".
---@param block midcourse.Block
---@param hints string[] Keys and their meanings, in turn.
---@return midcourse.Block
function M.keys(block, hints)
  local parts = {}
  for at = 1, #hints, 2 do
    vim.list_extend(parts, { { "  " .. hints[at], "Key" }, { " " .. hints[at + 1], "Muted" } })
  end
  return block:line(unpack(parts))
end

---@param step midcourse.Step
---@param indent string
---@return midcourse.Block
function M.step_title(step, indent)
  return Block.new("step", step):line(
    { indent },
    M.mark(step.state),
    { step.id .. " ", "Id" },
    { text.line(step.title), step.undone and "Undone" or nil },
    tag(step.state ~= "done" and step.state ~= "running" and step.state),
    tag(step.undone and "undone", "Muted"),
    tag(step.stale and "stale"),
    tag(step.affected and "affected by a steer"),
    tag(step.beyondUndo and "beyond undo")
  )
end

---What a terminal would leave on screen: no colour codes, and only the last state of a progress line.
local function as_printed(output)
  return (
    output:gsub("\27%[[%d;?]*%a", ""):gsub("\r+\n", "\n"):gsub("\r+$", ""):gsub("[^\n]+", function(line)
      return line:match("^.*\r(.*)")
    end)
  )
end

---@param step midcourse.Step
---@return midcourse.Block
function M.step(step)
  local block = M.step_title(step, "")
  local is_unfinished = step.state == "running" or step.state == "frozen"
  local diff = step.diff:gsub("^%-%-%- [^\n]*\n%+%+%+ [^\n]*\n", "")
  local output = text.lines(as_printed(step.output))
  block:text("    ", (step.title:find("\n") or #step.title > 200) and step.title or nil)
  block:text("    ", diff, "Diff")
  block:text("    ", table.concat(output, "\n", is_unfinished and math.max(1, #output - 7) or 1), "Muted")
  block:text(
    "    Changed: ",
    diff == "" and table.concat(step.files, ", ", 1, math.min(#step.files, 20)) or nil,
    "Hunk"
  )
  block:text("    ", diff == "" and #step.files > 20 and ("and %d more"):format(#step.files - 20) or nil, "Hunk")
  block:text("    Beyond undo: ", step.beyondUndo, "Attention")
  if step.state == "frozen" then
    M.keys(block, { "  C", "continue", "X", "stop" })
  end
  block.fold = is_unfinished and "open" or "closed"
  return block
end

---@param finding midcourse.Finding
---@return midcourse.Block
function M.finding(finding)
  local block = Block.new("finding", finding):line():line(
    { ("◆ Supervisor (%s, %s)"):format(finding.severity, finding.kind), "Supervisor" },
    of_agent(finding, "on"),
    tag(FINDING_STATES[finding.state] or finding.state, finding.state == "flagged" and "Attention" or "Muted")
  )
  block:text("  ", finding.text):text("  Steps: ", table.concat(finding.steps, ", "), "Muted")
  return finding.state == "flagged" and M.keys(block, { "A", "accept", "E", "edit", "D", "dismiss" }) or block
end

local function remarks(block, entry)
  return block:text("  + ", table.concat(entry.attachments, "\n"), "Muted"):text("  ", entry.note, "Attention")
end

---@type table<string, fun(entry: midcourse.Entry): midcourse.Block>
local ENTRIES = {}

function ENTRIES.task(entry)
  return remarks(Block.new():line():text("❯ ", entry.text, "Task"), entry)
end

function ENTRIES.steer(entry)
  local state = STEER_STATES[entry.state] or {}
  local block =
    Block.new("steer", entry):line():line({ "↪ Steer", "Steer" }, of_agent(entry, "to"), tag(unpack(state)))
  return remarks(block:text("  ", entry.text, "Steer"), entry):text("  ↳ ", entry.readBack, "Done")
end

function ENTRIES.reply(entry)
  return Block.new():line():markdown(entry.note and ("%s\n\n*%s*"):format(entry.text, entry.note) or entry.text)
end

function ENTRIES.thinking(entry)
  local block = Block.new():line({ "… Thinking", "Muted" }):text("    ", entry.text, "Muted")
  block.fold = "closed"
  return block
end

for kind, look in pairs({
  notice = { "· ", "Muted" },
  error = { "✗ ", "Error" },
  report = { "≡ " },
  undo = { "↶ ", "Attention" },
}) do
  ENTRIES[kind] = function(entry)
    local words = entry.agentId ~= MAIN and ("Agent %s: %s"):format(entry.agentId, entry.text) or entry.text
    return Block.new():line():text(look[1], words, look[2])
  end
end

---@param entry midcourse.Entry
---@return midcourse.Block
function M.entry(entry)
  return ENTRIES[entry.kind] and ENTRIES[entry.kind](entry) or Block.new()
end

---@param approval midcourse.Approval
---@return midcourse.Block
function M.approval(approval)
  local block = Block.new("approval", approval):line()
  block:line({ "? " .. approval.title, "Attention" }, of_agent(approval, "for"))
  block:text("  ", approval.detail, approval.detail:find("\n@@ ") and "Diff" or nil)
  for _, item in ipairs(approval.items) do
    block:text("  - ", item)
  end
  M.keys(block, { "A", "allow", "D", "deny", "E", "deny and say why" })
  return approval.prefix and M.keys(block, { "gA", ("always allow `%s` in this folder"):format(approval.prefix) })
    or block
end

return M
