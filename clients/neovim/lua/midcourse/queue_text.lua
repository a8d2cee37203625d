-- The queue as text, and the requests that an edit of that text stands for.
--
--   [q1] An item. Its label ties it to the server's, wherever it is moved.
--        An indented line goes on with the item above.
--   A line with no label is a new item.
local M = {}

---@class midcourse.WrittenItem
---@field label? string
---@field text string
---@field line integer
---@field id? string Given by `requests` to an item that it adds.

---@param label string
---@param text string
---@return string[]
function M.format(label, text)
  local lines = vim.split(text, "\n")
  for at, line in ipairs(lines) do
    lines[at] = at == 1 and ("[%s] %s"):format(label, line) or line ~= "" and (" "):rep(#label + 3) .. line or ""
  end
  return lines
end

---@param lines string[]
---@return midcourse.WrittenItem[]
function M.parse(lines)
  local items, parts = {}, {}
  for at, line in ipairs(lines) do
    local label, first = line:match("^%[(q%d+)%] ?(.*)")
    local last = items[#items]
    if line:find("^%S") or (not last and line:find("%S")) then
      table.insert(items, { label = label, line = at })
      parts[#items] = { first or line }
    elseif last then
      local indent = #line:match("^%s*")
      table.insert(parts[#items], line:sub(math.min(indent, #(last.label or "q1") + 3) + 1))
    end
  end
  for at, item in ipairs(items) do
    item.text = vim.trim(table.concat(parts[at], "\n"))
  end
  return vim.tbl_filter(function(item)
    return item.text ~= ""
  end, items)
end

---Turn `current` into what was written. An item that was never shown is kept, and one that has left the queue comes
---back only if its text was changed. Holds keep the queue from starting anything before the last request.
---@param written midcourse.WrittenItem[]
---@param shown table<string, { id: string, text: string }> By label: what the text held before the edit.
---@param current midcourse.QueueItem[]
---@param new_id fun(): string
---@return [string, table][] requests
function M.requests(written, shown, current, new_id)
  local order, queued, was_shown, placed = {}, {}, {}, {}
  for at, item in ipairs(current) do
    order[at], queued[item.id] = item.id, true
  end
  for _, item in pairs(shown) do
    was_shown[item.id] = true
  end

  local requests, wanted, edits = {}, {}, {}
  local function request(name, params)
    table.insert(requests, { name, params })
  end
  for _, item in ipairs(written) do
    local original = shown[item.label]
    if original and queued[original.id] and not placed[original.id] then
      table.insert(wanted, original.id)
      placed[original.id] = true
      edits[#edits + 1] = item.text ~= original.text and { messageId = original.id, text = item.text } or nil
    elseif not original or placed[original.id] or item.text ~= original.text then
      local id = new_id()
      request("queue", { id = id, text = item.text })
      table.insert(wanted, id)
      table.insert(order, id)
      item.id = id
    end
  end
  local front = 1
  for _, item in ipairs(current) do
    if not was_shown[item.id] then
      table.insert(wanted, item.late and front or #wanted + 1, item.id)
      front = front + (item.late and 1 or 0)
    end
  end
  if #current == 0 then
    return requests -- They are in order already, and the first may have started.
  end

  local anchor = wanted[1]
  for _, edit in ipairs(edits) do
    request("queue/hold", { messageId = edit.messageId, held = true })
  end
  if anchor and #edits == 0 then
    request("queue/hold", { messageId = anchor, held = true })
  end
  -- From the end: the held item is the first, and removing it lets the queue go.
  for at = #order, 1, -1 do
    if was_shown[order[at]] and not placed[order[at]] then
      request("queue/remove", { messageId = table.remove(order, at) })
    end
  end
  for at, id in ipairs(wanted) do
    if order[at] ~= id then
      table.insert(order, at, table.remove(order, vim.fn.index(order, id) + 1))
      request("queue/move", { messageId = id, index = at - 1 })
    end
  end
  for _, edit in ipairs(edits) do
    request("queue/edit", edit)
  end
  return requests
end

return M
