-- The session in a few words, for the statusline and the window bars.
local text = require("midcourse.text")
local views = require("midcourse.view")

local M = {}

local function tokens(number)
  if number >= 1e6 then
    return ("%.1fM"):format(number / 1e6)
  end
  return number >= 1000 and ("%.0fk"):format(number / 1000) or tostring(number)
end

local function cost(view)
  return (view.usage.cost or 0) > 0 and (" · $%.2f"):format(view.usage.cost) or ""
end

---@param view midcourse.View
---@return string
function M.brief(view)
  local parts = { view.status == "waiting" and "needs approval" or view.status }
  local agents, flags =
    #views.having(view.agents, "status", "running"), #views.having(view.findings, "state", "flagged")
  parts[#parts + 1] = #view.queue > 0 and #view.queue .. (view.queuePaused and " queued (paused)" or " queued") or nil
  parts[#parts + 1] = agents > 0 and text.count(agents, "agent") or nil
  parts[#parts + 1] = #view.jobs > 0 and text.count(#view.jobs, "job") or nil
  parts[#parts + 1] = flags > 0 and text.count(flags, "flag") or nil
  return table.concat(parts, " · ") .. cost(view)
end

---@param view midcourse.View
---@return string
function M.settings(view)
  local parts = { view.model .. (view.effort and " (" .. view.effort .. ")" or ""), view.permissions }
  if view.usage.contextTokens > 0 then
    parts[3] = ("%s/%s"):format(tokens(view.usage.contextTokens), tokens(view.usage.contextWindow))
  end
  return table.concat(parts, " · ") .. cost(view)
end

---@param view midcourse.View
---@return string
function M.usage(view)
  local usage = view.usage
  return ("%s tokens in, %s out, %s read from cache, %s written to it. Context: %s of %s. %s"):format(
    tokens(usage.inputTokens),
    tokens(usage.outputTokens),
    tokens(usage.cacheReadTokens),
    tokens(usage.cacheWriteTokens),
    tokens(usage.contextTokens),
    tokens(usage.contextWindow),
    usage.cost and ("Cost: $%.2f."):format(usage.cost) or "No cost is known."
  )
end

return M
