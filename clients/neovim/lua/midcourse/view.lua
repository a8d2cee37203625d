-- The copy of the server's view. An item is replaced and never changed, so the same table means the same content.
local M = {}

---@type table<table, table<string, integer>>
local positions = setmetatable({}, { __mode = "k" })

local function positions_in(list)
  if not positions[list] then
    local found = {}
    for at, item in ipairs(list) do
      found[item.id] = at
    end
    positions[list] = found
  end
  return positions[list]
end

---@generic T
---@param list T[] One of the view's lists.
---@param id string?
---@return T?
function M.find(list, id)
  return list[positions_in(list)[id]]
end

local function remove(list, id)
  local at = positions_in(list)[id]
  if at then
    table.remove(list, at)
    positions[list] = nil
  end
end

local function put(list, item, index)
  if index then
    remove(list, item.id)
    table.insert(list, math.min(index, #list) + 1, item)
    positions[list] = nil
  else
    local at = positions_in(list)[item.id] or #list + 1
    list[at], positions[list][item.id] = item, at
  end
end

---@param view midcourse.View
---@param update midcourse.Update
---@return "applied"|"old"|"gap"
function M.apply(view, update)
  if update.seq <= view.seq then
    return "old"
  elseif update.seq > view.seq + 1 or #update.changes == 0 then
    return "gap"
  end
  for _, change in ipairs(update.changes) do
    local list = view[change.list]
    if change.op == "set" then
      view[change.field] = change.value
    elseif change.op == "put" and list then
      put(list, change.item, change.index)
    elseif change.op == "remove" and list then
      remove(list, change.id)
    elseif change.op == "append" then
      local entry = assert(M.find(view.thread, change.id))
      put(view.thread, vim.tbl_extend("force", entry, { text = entry.text .. change.text }))
    end
  end
  view.seq = update.seq
  return "applied"
end

---The items whose `key` has one of the given values.
---@generic T
---@param list T[]
---@param key string
---@return T[]
function M.having(list, key, ...)
  local values = { ... }
  return vim.tbl_filter(function(item)
    return vim.list_contains(values, item[key])
  end, list)
end

return M
