-- Sessions that other servers hold: see "Attaching" in protocol.md.
local M = {}

---@class midcourse.LiveSession
---@field session_id string
---@field workspace string
---@field socket string
---@field tokens table<string, string>

---@return string
function M.state_folder()
  local function variable(name)
    return vim.env[name] ~= "" and vim.env[name] or nil
  end
  local default = vim.fn.has("mac") == 1 and "~/Library/Application Support" or "~/.local/state"
  local folder = variable("MIDCOURSE_HOME") or vim.fs.joinpath(variable("XDG_STATE_HOME") or default, "midcourse")
  return vim.fs.normalize(folder, { expand_env = false })
end

local function answers(socket)
  local connected, channel = pcall(vim.fn.sockconnect, "pipe", socket, vim.empty_dict())
  return connected and channel > 0 and vim.fn.chanclose(channel) == 1
end

---Those that answer, and whose workspace holds `folder`.
---@param folder string
---@return midcourse.LiveSession[]
function M.sessions(folder)
  local found, records = {}, vim.fs.joinpath(M.state_folder(), "live")
  for name in vim.fs.dir(records) do
    local readable, record = pcall(function()
      return name:match("%.json$") and vim.json.decode(table.concat(vim.fn.readfile(vim.fs.joinpath(records, name))))
    end)
    if readable and record and vim.fs.relpath(record.workspace, folder) and answers(record.socket) then
      table.insert(found, record)
    end
  end
  return found
end

return M
