-- Tells the server of the errors that the user's other tools show, when they change.
local documents = require("midcourse.editor.documents")

local M = {}

local MOST_ERRORS = 200
-- Linters often clear a file's errors and set them again in two steps.
local SETTLE_MS = 30

---@type midcourse.Connection?
local server
local sent, changed = {}, {}
local timer = assert(vim.uv.new_timer())

local function errors_in(buffer)
  local found = documents.is_file(buffer) and vim.diagnostic.get(buffer, { severity = vim.diagnostic.severity.ERROR })
    or {}
  table.sort(found, function(one, other)
    return one.lnum < other.lnum or (one.lnum == other.lnum and one.message < other.message)
  end)
  return vim.tbl_map(function(each)
    return { line = each.lnum + 1, message = each.message, source = each.source }
  end, vim.list_slice(found, 1, MOST_ERRORS))
end

local function send()
  for buffer, uri in pairs(changed) do
    local errors = errors_in(buffer)
    if server and not vim.deep_equal(errors, sent[uri] or {}) then
      sent[uri] = errors
      server:notify("midcourse/diagnostics", { uri = uri, errors = errors })
    end
  end
  changed = {}
end

local function note(buffer)
  if documents.is_file(buffer) then
    changed[buffer] = vim.uri_from_bufnr(buffer)
  end
end

---Call it for each session that opens, which knows of no errors yet.
---@param connection midcourse.Connection?
function M.follow(connection)
  server, sent = connection, {}
  vim.api.nvim_create_autocmd({ "DiagnosticChanged", "BufUnload" }, {
    group = vim.api.nvim_create_augroup("midcourse.diagnostics", {}),
    callback = function(event)
      note(event.buf)
      if not timer:is_active() then
        timer:start(SETTLE_MS, 0, vim.schedule_wrap(send))
      end
    end,
  })
  vim.iter(vim.api.nvim_list_bufs()):each(note)
  send()
end

return M
