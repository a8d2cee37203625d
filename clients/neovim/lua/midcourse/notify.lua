local text = require("midcourse.text")

local M = {}

local function show(message, level)
  -- A message on top of one that is still showing would bring up the hit-enter prompt.
  vim.cmd.redraw()
  vim.notify(message, level, { title = "Midcourse" })
end

---News may come in mid-typing, so it is cut to one line: a longer message would take the next key.
---@param message string
---@param level? integer
function M.news(message, level)
  local has_screen = #vim.api.nvim_list_uis() > 0
  show(text.line("Midcourse: " .. message, has_screen and vim.v.echospace - 1 or 1000), level or vim.log.levels.INFO)
end

---The whole answer to something that the user asked for, unless they have gone on typing.
---@param message string
---@param level? integer
function M.answer(message, level)
  if vim.api.nvim_get_mode().mode:find("^[iRt]") then
    return M.news(message, level)
  end
  show("Midcourse: " .. message:gsub("[^%C\n]", " "), level or vim.log.levels.INFO)
end

---A warning rather than an error, which would abort the user's mapping or script with a stack trace.
---@param message string
function M.refuse(message)
  M.answer(message, vim.log.levels.WARN)
end

return M
