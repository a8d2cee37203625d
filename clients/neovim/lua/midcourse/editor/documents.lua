-- The user's file buffers. The server is told of the unsaved ones and edits those in place; the others it changes on
-- disk, and they are reloaded.
local api = vim.api

local M = {}

-- The whole text is sent each time, so a large buffer waits longer. The version check makes that safe.
local DEBOUNCE_MS, BYTES_PER_MS = 50, 4000
local LARGEST_BYTES = 8 * 1024 * 1024
local LINE_ENDS = { unix = "\n", dos = "\r\n", mac = "\r" }

---@type midcourse.Connection?
local server
---@type table<integer, { uri: string, version: integer }>
local sent = {}
---@type table<integer, { stamp?: string }>
local watched = {}
local timer = assert(vim.uv.new_timer())

---@param buffer integer
---@return boolean
function M.is_file(buffer)
  return api.nvim_buf_is_loaded(buffer)
    and vim.bo[buffer].buftype == ""
    and vim.startswith(api.nvim_buf_get_name(buffer), "/")
end

---As `:write` would save it.
local function contents(buffer)
  local options = vim.bo[buffer]
  local line_end = LINE_ENDS[options.fileformat]
  local has_last_end = options.endofline or (options.fixendofline and not options.binary)
  return table.concat(api.nvim_buf_get_lines(buffer, 0, -1, true), line_end) .. (has_last_end and line_end or "")
end

local function size_of(buffer)
  return api.nvim_buf_is_loaded(buffer) and api.nvim_buf_get_offset(buffer, api.nvim_buf_line_count(buffer)) or 0
end

local function sync(buffer)
  if not server then
    return
  end
  local is_unsaved = M.is_file(buffer) and vim.bo[buffer].modified and size_of(buffer) <= LARGEST_BYTES
  local uri = is_unsaved and vim.uri_from_bufnr(buffer)
  if sent[buffer] and sent[buffer].uri ~= uri then
    server:notify("textDocument/didClose", { textDocument = { uri = sent[buffer].uri } })
    sent[buffer] = nil
  end
  local known = sent[buffer]
  local version = uri and api.nvim_buf_get_changedtick(buffer)
  if not uri or not version or (known and known.version == version) then
    return
  end
  sent[buffer] = { uri = uri, version = version }
  if known then
    local changes = { { text = contents(buffer) } }
    server:notify("textDocument/didChange", { textDocument = sent[buffer], contentChanges = changes })
  else
    local document = { uri = uri, version = version, languageId = vim.bo[buffer].filetype, text = contents(buffer) }
    server:notify("textDocument/didOpen", { textDocument = document })
  end
end

---Send the changes that are still waiting.
function M.flush()
  timer:stop()
  for buffer in pairs(vim.tbl_extend("force", watched, sent)) do
    sync(buffer)
  end
end

local function flush_soon(buffer)
  -- The first change goes at once: until it has, the server would write the file underneath the buffer.
  if not sent[buffer] or not timer:is_active() then
    local delay = sent[buffer] and DEBOUNCE_MS + math.floor(size_of(buffer) / BYTES_PER_MS) or 0
    timer:start(delay, 0, vim.schedule_wrap(M.flush))
  end
end

---What tells one state of the buffer's file from another; nil if there is no file.
local function stamp_of(buffer)
  local stat = vim.uv.fs_stat(api.nvim_buf_get_name(buffer))
  return stat and ("%d.%d %d"):format(stat.mtime.sec, stat.mtime.nsec, stat.size)
end

local function watch(buffer)
  if not M.is_file(buffer) then
    return
  end
  local function changed()
    flush_soon(buffer)
  end
  if not watched[buffer] then
    api.nvim_buf_attach(buffer, false, {
      on_lines = changed,
      on_reload = changed,
      on_detach = function()
        watched[buffer] = nil
        changed()
      end,
    })
  end
  watched[buffer] = { stamp = stamp_of(buffer) }
  changed()
end

---@param connection midcourse.Connection? The server to keep informed, if any.
function M.follow(connection)
  if connection ~= server then
    server, sent = connection, {}
  end
  local group = api.nvim_create_augroup("midcourse.documents", {})
  api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost", "BufEnter", "BufWritePost" }, {
    group = group,
    callback = function(event)
      if event.event ~= "BufEnter" or not watched[event.buf] then
        watch(event.buf)
      end
      if event.event == "BufWritePost" and server then
        server:notify("textDocument/didSave", { textDocument = { uri = vim.uri_from_fname(event.match) } })
        sent[event.buf] = sent[event.buf] and { uri = sent[event.buf].uri, version = -1 }
        sync(event.buf)
      end
    end,
  })
  for _, buffer in ipairs(api.nvim_list_bufs()) do
    if not watched[buffer] then
      watch(buffer)
    end
  end
  M.flush()
end

local function buffer_of(uri)
  for buffer, known in pairs(sent) do
    if known.uri == uri and api.nvim_buf_is_loaded(buffer) then
      return buffer
    end
  end
end

local function end_undo_block(buffer)
  api.nvim_buf_call(buffer, function()
    vim.cmd("noautocmd let &l:undolevels = &l:undolevels")
  end)
end

---Neovim's own handler answers "applied" to a stale edit that it skipped, and does not check version 0 at all.
---@param params lsp.ApplyWorkspaceEditParams
---@return lsp.ApplyWorkspaceEditResult
function M.apply_edit(params)
  M.flush()
  local changes = params.edit.documentChanges or {}
  for _, change in ipairs(changes) do
    local buffer = buffer_of(change.textDocument.uri)
    if not buffer or sent[buffer].version ~= change.textDocument.version or not vim.bo[buffer].modifiable then
      return { applied = false, failureReason = "The buffer has changed since that version." }
    end
  end
  for _, change in ipairs(changes) do
    local buffer = assert(buffer_of(change.textDocument.uri))
    for _, edit in ipairs(change.edits) do
      if edit.range.start.line >= api.nvim_buf_line_count(buffer) then
        edit.newText = edit.newText:gsub("\r?\n$", "") -- Past the last line, Neovim would add an empty one too.
      end
    end
    end_undo_block(buffer)
    vim.lsp.util.apply_text_edits(change.edits, buffer, "utf-16")
    end_undo_block(buffer)
  end
  M.flush()
  return { applied = #changes > 0 }
end

---No autocommand runs, so nothing formats the text. The user's language servers still hear of the save.
---@param params { uri: string }
---@return { saved: boolean }
function M.save(params)
  local buffer = buffer_of(params.uri)
  local saved = buffer ~= nil
    and pcall(api.nvim_buf_call, buffer, function()
      vim.cmd("silent noautocmd lockmarks write! ++p")
    end)
  if saved and buffer then
    watch(buffer)
    for _, client in ipairs(vim.lsp.get_clients({ bufnr = buffer, method = "textDocument/didSave" })) do
      local options = vim.tbl_get(client.server_capabilities or {}, "textDocumentSync", "save")
      local text = type(options) == "table" and options.includeText and contents(buffer) or nil
      client:notify("textDocument/didSave", { textDocument = { uri = params.uri }, text = text })
    end
  end
  return { saved = saved }
end

---Reload the saved buffers whose files have changed. Any other case is left alone, as Neovim would ask a question.
function M.reload()
  for buffer, known in pairs(vim.deepcopy(watched)) do
    local stamp = M.is_file(buffer) and not vim.bo[buffer].modified and stamp_of(buffer)
    if stamp and stamp ~= known.stamp then
      watched[buffer] = { stamp = stamp }
      api.nvim_buf_call(buffer, function()
        local choice = api.nvim_get_option_value("autoread", { scope = "local" })
        local restore = choice == nil and "set autoread<" or choice and "setlocal autoread" or "setlocal noautoread"
        vim.cmd("noautocmd setlocal autoread")
        vim.cmd(known.stamp and "silent! checktime " .. buffer or "silent! edit")
        vim.cmd("noautocmd " .. restore)
      end)
    end
  end
end

---@param paths string[] Absolute.
---@return string[] paths Those that have unsaved changes here.
function M.unsaved_among(paths)
  local unsaved = {}
  for buffer in pairs(watched) do
    if M.is_file(buffer) and vim.bo[buffer].modified then
      unsaved[vim.fn.resolve(api.nvim_buf_get_name(buffer))] = true
    end
  end
  return vim.tbl_filter(function(path)
    return unsaved[path]
  end, paths)
end

return M
