-- Reads and completes `:[range]Midcourse[!] SUBCOMMAND [++flag ...] [TEXT]`.
local config = require("midcourse.config")
local context = require("midcourse.editor.context")
local messages = require("midcourse.messages")
local notify = require("midcourse.notify")
local session = require("midcourse.session")
local subcommands = require("midcourse.subcommands")

require("midcourse.announce").start()

local M = {}

local function names()
  return vim.fn.sort(vim.tbl_keys(subcommands))
end

---Text that only looks like a flag, such as "++i is wrong", stays text.
local function split_flags(subcommand, rest)
  local flags = {}
  while true do
    local name, equals, value, after = rest:match("^%+%+(%a+)(=?)(%S*)%s*(.*)")
    if not name or not vim.list_contains(subcommand.flags or {}, name .. equals) or (equals == "") ~= (value == "") then
      return flags, rest:find("%S") and rest or nil
    end
    flags[name], rest = value == "" or value, after
  end
end

local function objection(name, subcommand, text, has_range)
  if subcommand.needs and not session.view and (subcommand.needs == "view" or session.state() == "closed") then
    return "No session is open. Begin with :Midcourse start, or resume one with :Midcourse sessions."
  elseif has_range and not subcommand.takes_range then
    return (":Midcourse %s takes no range."):format(name)
  elseif text and not (subcommand.takes_text or subcommand.complete) then
    return (":Midcourse %s takes no argument."):format(name)
  end
  return config.problem()
end

---@param call vim.api.keyset.create_user_command.command_args
function M.run(call)
  local name, bang, rest = call.args:match("^%s*([^%s!]*)(!?)%s*(.*)")
  name = name == "" and "prompt" or name
  local subcommand = subcommands[name]
  if not subcommand then
    local nearest = vim.fn.matchfuzzy(names(), name)[1]
    local advice = nearest and ("Did you mean %s?"):format(nearest) or "To give a task: :Midcourse start TEXT"
    return notify.refuse(("There is no subcommand %q. %s"):format(name, advice))
  end
  local flags, text = split_flags(subcommand, rest)
  local problem = objection(name, subcommand, text, call.range > 0)
  if problem then
    return notify.refuse(problem)
  end
  local selection = call.range > 0 and context.selection(call.line1, call.line2) or nil
  if selection then
    messages.attach(selection)
  end
  text = text and (subcommand.takes_range and name ~= "attach" and text or vim.trim(text))
  subcommand.run({ text = text, flags = flags, bang = call.bang or bang == "!", selection = selection }, session.view)
end

---@param lead string
---@param line string Up to the cursor.
---@return string[]
function M.complete(lead, line)
  local name = line:match("Mid%a*!?%s+([^%s!]+)!?%s")
  local subcommand, candidates = subcommands[name], name and {} or names()
  if subcommand and subcommand.complete then
    candidates = vim.list_slice(subcommand.complete(session.view, lead))
  end
  if name == "attach" then
    return candidates
  end
  for _, flag in ipairs(subcommand and subcommand.flags or {}) do
    for _, agent in ipairs(flag ~= "agent=" and { { id = "" } } or session.view and session.view.agents or {}) do
      table.insert(candidates, "++" .. flag .. agent.id)
    end
  end
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, candidates)
end

return M
