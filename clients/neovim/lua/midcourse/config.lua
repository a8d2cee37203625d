local M = {}

---@class midcourse.Options
---@field cmd? string[] The server's command line.
---@field settings? table<string, any> Sent to the server, where they outrank the environment and config files.
---@field folders? string[] Further folders that the agent may read and edit.
---@field position? "right"|"left"|"above"|"below" Where the thread opens.
---@field size? number The thread's share of the screen, or above 1, its columns or lines.
---@field auto_open? boolean Show the thread when a task is sent, the run is paused or a question comes.

local DEFAULTS = {
  cmd = { "midcourse", "serve" },
  settings = {},
  folders = {},
  position = "right",
  size = 0.4,
  auto_open = true,
}

local function is_strings(value)
  return vim.islist(value) and vim.iter(value):all(function(each)
    return type(each) == "string"
  end)
end

local RULES = {
  cmd = function(value)
    return is_strings(value) and #value > 0, 'a list such as { "midcourse", "serve" }'
  end,
  settings = function(value)
    return type(value) == "table" and value[1] == nil, 'a table such as { permissions = "ask" }'
  end,
  folders = function(value)
    return is_strings(value), "a list of paths"
  end,
  position = function(value)
    return vim.list_contains({ "right", "left", "above", "below" }, value), '"right", "left", "above" or "below"'
  end,
  size = function(value)
    return type(value) == "number" and value > 0, "a number above 0"
  end,
  auto_open = function(value)
    return type(value) == "boolean" or value == 0 or value == 1, "true or false"
  end,
}

---What is wrong with `vim.g.midcourse`, if anything.
---@return string?
function M.problem()
  local given = vim.g.midcourse
  if given ~= nil and type(given) ~= "table" then
    return "vim.g.midcourse should be a table. See :help midcourse-options."
  end
  for key, value in vim.spairs(given or {}) do
    if not RULES[key] then
      local keys = table.concat(vim.fn.sort(vim.tbl_keys(RULES)), ", ")
      return ("vim.g.midcourse has no option %q. It has %s; the server's go in settings."):format(key, keys)
    end
    local fits, wanted = RULES[key](value)
    if not fits then
      return ("vim.g.midcourse.%s should be %s."):format(key, wanted)
    end
  end
end

---@return midcourse.Options
function M.get()
  local options = vim.tbl_extend("force", DEFAULTS, not M.problem() and vim.g.midcourse or {})
  options.auto_open = options.auto_open and options.auto_open ~= 0 -- Vimscript's false
  return options
end

return M
