-- What the user says. A message is kept here until the server has it, and becomes the draft again if it is refused.
local notify = require("midcourse.notify")
local session = require("midcourse.session")

local M = {}

---@class midcourse.Message
---@field verb "start"|"send"|"steer"|"queue"
---@field text string
---@field cursor? midcourse.Attachment
---@field urgency? "now"|"step"
---@field agentId? string

---What goes with the next message.
---@type midcourse.Attachment[]
M.attachments = {}
---Words that are not sent: the prompt shows them.
M.draft = ""
---Messages on their way.
---@type midcourse.Message[]
M.outbox = {}

---@return string
function M.new_id()
  return "m" .. vim.text.hexencode(assert(vim.uv.random(6))):lower()
end

---@param attachment midcourse.Attachment
function M.attach(attachment)
  for _, each in ipairs(M.attachments) do
    if vim.deep_equal(each, attachment) then
      return
    end
  end
  table.insert(M.attachments, attachment)
  session.publish({})
end

---@param attachment? midcourse.Attachment By default, all of them.
function M.detach(attachment)
  M.attachments = vim.tbl_filter(function(each)
    return attachment ~= nil and each ~= attachment
  end, M.attachments)
  session.publish({})
end

---Add to the draft, without losing what it holds.
---@param text string
---@param attachments midcourse.Attachment[]
function M.take_back(text, attachments)
  M.draft = M.draft == "" and text or M.draft .. "\n" .. text
  for _, attachment in ipairs(attachments) do
    if attachment.kind ~= "cursor" then
      M.attach(attachment)
    end
  end
  session.publish({})
end

local function report(message, delivery)
  if delivery == "steered" then
    notify.news(message.agentId and "Steer sent to agent " .. message.agentId .. "." or "Steer sent.")
  elseif delivery == "queued" and session.view.queuePaused then
    notify.news("Queued, but the queue is paused: :Midcourse resume", vim.log.levels.WARN)
  elseif delivery == "queued" then
    notify.news(message.verb == "steer" and "No run was left to steer, so it went to the queue's front." or "Queued.")
  elseif message.verb == "steer" then
    notify.news("No run was left to steer, so it started one.")
  end
end

---@param message midcourse.Message
function M.send(message)
  local attachments = vim.list_extend(M.attachments, { message.cursor })
  M.attachments = {}
  table.insert(M.outbox, message)
  local function landed()
    M.outbox = vim.tbl_filter(function(each)
      return each ~= message
    end, M.outbox)
    session.publish({})
  end
  session.request(message.verb, {
    id = M.new_id(),
    text = message.text,
    attachments = attachments,
    urgency = message.urgency,
    agentId = message.agentId,
  }, function(accepted)
    landed()
    report(message, accepted.delivery)
  end, function(problem)
    M.take_back(message.text, attachments)
    landed()
    notify.refuse(problem .. " Your message is kept: :Midcourse prompt")
  end)
  session.publish({})
end

return M
