-- One link to a server, on Neovim's LSP client. It is attached to no buffer: that would fire the user's LspAttach
-- set-up, and put a server with no language features among their own.
local text = require("midcourse.text")

---@class midcourse.Failure
---@field message string
---@field lost? boolean The connection ended before the answer came.

---@alias midcourse.Answer fun(failure: midcourse.Failure?, result: any)

---@class midcourse.ConnectionOptions
---@field cmd? string[] The server to start,
---@field socket? string or where one listens.
---@field folders string[] The first is the workspace.
---@field init_options table
---@field handlers table<string, fun(params: any): any>
---@field on_exit fun(connection: midcourse.Connection, on_purpose: boolean)

---@class midcourse.Connection
---@field root string
---@field package client? vim.lsp.Client Set once it is initialized.
---@field package id integer
---@field package ended? string
---@field package pending { method: string, params: table, answer: midcourse.Answer }[]
local Connection = {}
Connection.__index = Connection

---Neovim 0.11 drops JSON's nulls and 0.12 keeps them.
local function without_nulls(value)
  if type(value) == "table" then
    for key, each in pairs(value) do
      value[key] = without_nulls(each)
    end
  elseif value == vim.NIL then
    return nil
  end
  return value
end

---@param value any
---@return any
local function sendable(value)
  if type(value) == "table" and next(value) then
    return vim.tbl_map(sendable, value)
  end
  return type(value) == "string" and text.sendable(value) or value
end

---@param options midcourse.ConnectionOptions
---@return midcourse.Connection
function Connection.start(options)
  local self = setmetatable({ root = options.folders[1], pending = {} }, Connection)
  local handlers = {}
  for method, handle in pairs(options.handlers) do
    handlers[method] = function(_, params)
      return handle(without_nulls(params))
    end
  end
  self.id = assert(vim.lsp.start({
    name = "midcourse",
    cmd = function(dispatchers)
      local own = vim.tbl_extend("force", dispatchers, {
        on_exit = function(code, signal)
          -- Told of a crash, Neovim would print a message long enough to hold up the restart at a hit-enter prompt.
          dispatchers.on_exit(0, 0)
          vim.schedule(function()
            self:finish(code, signal, options.on_exit)
          end)
        end,
      })
      return options.socket and vim.lsp.rpc.connect(options.socket)(own) or vim.lsp.rpc.start(options.cmd, own)
    end,
    root_dir = self.root,
    workspace_folders = vim.tbl_map(function(folder)
      return { uri = vim.uri_from_fname(folder), name = folder }
    end, options.folders),
    init_options = next(options.init_options) and options.init_options or nil,
    capabilities = {
      general = { positionEncodings = { "utf-16" } },
      workspace = { workspaceEdit = { documentChanges = true } },
      experimental = { midcourseSave = true },
    },
    handlers = handlers,
    on_init = function(client)
      self.client = client
      for _, request in ipairs(self.pending) do
        self:transmit(request)
      end
    end,
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  }))
  return self
end

---@package
function Connection:finish(code, signal, on_exit)
  if vim.v.exiting ~= vim.NIL then
    return
  end
  local on_purpose = code == 0 and signal == 0
  local cause = signal ~= 0 and "signal " .. signal or "exit code " .. code
  self.ended = on_purpose and "The connection to the server has ended."
    or ("The server ended with %s. :Midcourse log has its last words."):format(cause)
  local unanswered = self.pending
  self.client, self.pending = nil, {}
  for _, request in ipairs(unanswered) do
    request.answer({ message = self.ended, lost = true })
  end
  on_exit(self, on_purpose)
end

---@package
function Connection:transmit(request)
  -- A request that cannot be written stays pending, and fails when the exit is seen.
  self.client:request(request.method, request.params, function(failure, result)
    for at, each in ipairs(self.pending) do
      if each == request then
        table.remove(self.pending, at)
        return request.answer(failure, without_nulls(result))
      end
    end
  end)
end

---`answer` is called exactly once.
---@param name string
---@param params table
---@param answer midcourse.Answer
function Connection:request(name, params, answer)
  if self.ended then
    return answer({ message = self.ended, lost = true })
  end
  params = next(params) and sendable(params) or vim.empty_dict()
  local request = { method = "midcourse/" .. name, params = params, answer = answer }
  table.insert(self.pending, request)
  if self.client then
    self:transmit(request)
  end
end

---@param method string
---@param params table
function Connection:notify(method, params)
  if self.client then
    self.client:notify(method, sendable(params))
  end
end

function Connection:stop()
  local client = vim.lsp.get_client_by_id(self.id)
  if client then
    client:stop()
  end
end

return Connection
