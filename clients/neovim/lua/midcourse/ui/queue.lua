-- The queue as a buffer: change it like any text, and `:write` it.
local messages = require("midcourse.messages")
local notify = require("midcourse.notify")
local prompt = require("midcourse.ui.prompt")
local queue_text = require("midcourse.queue_text")
local session = require("midcourse.session")
local text = require("midcourse.text")
local views = require("midcourse.view")
local window = require("midcourse.ui.window")

local api = vim.api

local M = {}

local PATIENCE_MS = 30 * 1000
local namespace = api.nvim_create_namespace("midcourse.queue")

---@type integer
local buffer
---@type table<string, { id: string, text: string }>
local shown = {}
local labels, label_count = {}, 0
---The items that this client holds, or has asked to.
---@type table<string, boolean>
local holds = {}
local is_writing = false

local function queue()
  return session.view and session.view.queue or {}
end

local function written()
  return queue_text.parse(api.nvim_buf_get_lines(buffer, 0, -1, true))
end

local function label_of(id)
  if not labels[id] then
    label_count = label_count + 1
    labels[id] = "q" .. label_count
  end
  return labels[id]
end

local function fill()
  local lines = {}
  shown = {}
  for _, item in ipairs(queue()) do
    local label = label_of(item.id)
    local own = queue_text.format(label, item.text)
    shown[label] = { id = item.id, text = (queue_text.parse(own)[1] or item).text }
    vim.list_extend(lines, own)
  end
  if not vim.deep_equal(#lines > 0 and lines or { "" }, api.nvim_buf_get_lines(buffer, 0, -1, true)) then
    -- Undoing this would bring back items that have run, so the history starts afresh.
    local levels = vim.bo[buffer].undolevels
    vim.bo[buffer].undolevels = -1
    api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
    vim.bo[buffer].undolevels = levels
  end
  vim.bo[buffer].modified = false
end

local function decorate()
  api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for _, item in ipairs(written()) do
    local original = shown[item.label]
    if original then
      local now = views.find(queue(), original.id)
      local notes = now and vim.list_extend({ now.late and "late steer" or nil }, now.attachments)
        or { "has left the queue" }
      api.nvim_buf_set_extmark(buffer, namespace, item.line - 1, 0, {
        end_col = #item.label + 2,
        hl_group = "MidcourseId",
        virt_text = {
          { #notes > 0 and (" (%s)"):format(text.line(table.concat(notes, ", "))) or "", "MidcourseMuted" },
        },
      })
    end
  end
  local arrived = {}
  for _, item in ipairs(queue()) do
    if not shown[labels[item.id]] then
      table.insert(arrived, { { "Arrived meanwhile, and kept: " .. text.line(item.text), "MidcourseMuted" } })
    end
  end
  api.nvim_buf_set_extmark(buffer, namespace, api.nvim_buf_line_count(buffer) - 1, 0, { virt_lines = arrived })
  local state = vim.bo[buffer].modified and " (held until :w)"
    or session.view and session.view.queuePaused and " (paused)"
    or #queue() == 0 and " (empty: write one task a line)"
  for _, target in ipairs(vim.fn.win_findbuf(buffer)) do
    local keys = ":w apply  gs send now  gp pop  gP pause or resume"
    window.set(target, { winbar = window.bar("Queue" .. (state or ""), keys) })
  end
end

local function ignore() end

---One held item holds the whole queue.
local function keep_hold(is_wanted)
  local first = is_wanted and queue()[1]
  if session.state() == "closed" then
    return
  end
  if first and not holds[first.id] then
    holds[first.id] = true
    session.request("queue/hold", { messageId = first.id, held = true }, nil, ignore)
  end
  for id in pairs(holds) do
    if not first or id ~= first.id then
      holds[id] = nil
      if views.find(queue(), id) then
        session.request("queue/hold", { messageId = id, held = false }, nil, ignore)
      end
    end
  end
end

local function refresh()
  if is_writing then
    return
  end
  local is_alive = window.is_alive(buffer)
  local is_edited = is_alive and vim.bo[buffer].modified
  keep_hold(is_edited)
  if is_alive then
    if not is_edited then
      fill()
    end
    decorate()
  end
end

---Label a line that has become an item, so that writing again after a refusal does not add it twice.
---@param item midcourse.WrittenItem
local function adopt(item)
  local label, row = label_of(item.id), item.line - 1
  shown[label] = { id = item.id, text = item.text }
  local prefix = ("[%s]"):format(label) .. (item.label and "" or " ")
  api.nvim_buf_set_text(buffer, row, 0, row, item.label and #item.label + 2 or 0, { prefix })
end

---One request at a time, so that a refusal leaves the queue held and the rest of the text unwritten.
local function write()
  local function wait_for(condition)
    return vim.wait(PATIENCE_MS, condition, 1)
  end
  session.ensure_open()
  wait_for(function()
    return session.state() ~= "opening"
  end)
  is_writing = true
  keep_hold(true)
  local items, problem = written(), nil
  for _, request in ipairs(queue_text.requests(items, shown, queue(), messages.new_id)) do
    local name, params, answered = request[1], request[2], false
    session.request(name, params, function()
      answered = true
    end, function(message)
      answered, problem = true, message
    end)
    if not wait_for(function()
      return answered
    end) then
      problem = "The server has not answered."
    end
    if problem then
      break
    elseif name == "queue/hold" then
      holds[params.messageId] = true
    elseif name == "queue" then
      adopt(views.having(items, "id", params.id)[1])
    end
  end
  is_writing = false
  if problem then
    holds = vim.tbl_map(function()
      return false
    end, holds)
    notify.refuse(problem .. " The buffer is not fully written.")
  else
    vim.bo[buffer].modified = false
  end
  refresh()
end

local function send_now()
  local line, chosen = vim.fn.line("."), nil
  if vim.bo[buffer].modified then
    return notify.refuse("Write the queue first (:w), or drop your changes (:e!).")
  end
  for _, item in ipairs(written()) do
    chosen = item.line <= line and shown[item.label] or chosen
  end
  if chosen then
    session.request("queue/sendNow", { messageId = chosen.id })
  end
end

local function create()
  buffer = window.scratch("queue")
  local options = vim.bo[buffer]
  options.buftype, options.modifiable, options.bufhidden = "acwrite", true, "wipe"
  options.undolevels, options.autoindent, options.modified = vim.go.undolevels, false, false
  local function on(events, callback)
    api.nvim_create_autocmd(events, { buffer = buffer, callback = callback })
  end
  on("BufWriteCmd", write)
  on("BufReadCmd", fill)
  on({ "BufReadCmd", "BufUnload", "BufModifiedSet", "TextChanged", "TextChangedI" }, vim.schedule_wrap(refresh))
  window.map(buffer, "gs", "Send now", send_now)
  window.map(buffer, "gp", "Pop the newest item into the prompt", prompt.pop)
  window.map(buffer, "gP", "Pause or resume the queue", function()
    session.request(session.view and session.view.queuePaused and "queue/resume" or "queue/pause")
  end)
  options.filetype = "midcourse-queue"
end

session.listen(function(changes)
  if not changes then
    holds = {} -- They may have ended with the server.
  end
  for _, change in ipairs(changes or { { list = "queue" } }) do
    if change.list == "queue" or change.field == "queuePaused" then
      return refresh()
    end
  end
end)

function M.open()
  session.ensure_open()
  if not window.is_alive(buffer) then
    create()
  end
  local target = window.showing(buffer) or window.split(buffer, "below", 10)
  window.set(target, { wrap = true, linebreak = true, breakindent = true, foldenable = false })
  api.nvim_set_current_win(target)
  refresh()
end

return M
