-- What the editor adds to a message: where the user is, and what they selected.
local documents = require("midcourse.editor.documents")

local api = vim.api

local M = {}

---The file that the user is in or, from one of the plugin's windows, was in last.
---@return midcourse.Attachment?
function M.cursor()
  for _, window in ipairs({ api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }) do
    local buffer = window ~= 0 and api.nvim_win_get_buf(window)
    if buffer and documents.is_file(buffer) then
      return { kind = "cursor", path = api.nvim_buf_get_name(buffer), startLine = api.nvim_win_get_cursor(window)[1] }
    end
  end
end

---Whole lines of the current buffer, as they are now.
---@param first integer
---@param last integer
---@return midcourse.Attachment
function M.selection(first, last)
  local text = table.concat(api.nvim_buf_get_lines(0, first - 1, last, false), "\n")
  local name = api.nvim_buf_get_name(0)
  if not documents.is_file(api.nvim_get_current_buf()) then
    return { kind = "file", name = name ~= "" and name or "[No Name]", text = text }
  end
  return { kind = "selection", path = name, text = text, startLine = first, endLine = last }
end

---@param attachment midcourse.Attachment
---@return string
function M.label(attachment)
  local name = attachment.name or vim.fn.fnamemodify(attachment.path, ":~:.")
  return attachment.endLine and ("%s:%d-%d"):format(name, attachment.startLine, attachment.endLine) or name
end

return M
