local M = {}

---Optional: the same as setting `vim.g.midcourse`.
---@param options? midcourse.Options
function M.setup(options)
  vim.g.midcourse = options
end

---The open session's view, as protocol.md describes it. Do not change it.
---@return midcourse.View?
function M.view()
  local session = package.loaded["midcourse.session"]
  return session and session.view
end

---A few words for a statusline, or "" while no session is open. It holds no `%` and no text of the model's.
---@return string
function M.statusline()
  local view = M.view()
  return view and "Midcourse: " .. require("midcourse.summary").brief(view) or ""
end

return M
