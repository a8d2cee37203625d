-- The keys of the thread, the timeline and the directives.
local actions = require("midcourse.actions")
local notify = require("midcourse.notify")
local session = require("midcourse.session")
local window = require("midcourse.ui.window")

local M = {}

local ANYWHERE = {
  { "i", "prompt", "Write a task or, during a run, a steer" },
  { "P", "pause", "Pause or resume the run" },
  { "<C-c>", "interrupt", "Interrupt the run" },
  { "<C-r>", "redo", "Redo" },
  { "Q", "queue", "Edit the queue" },
  { "T", "timeline", "Open the timeline" },
}
local HEADINGS = {
  { "step", "a step (and from u on, a goal, phase or subtask)" },
  { "steer", "a steer" },
  { "approval", "an approval" },
  { "finding", "a supervisor's finding" },
  { "agent", "a sub-agent" },
  { "job", "a job" },
  { "queued", "a queued task" },
}

---What the cursor is on comes first, then what the page is about, then an approval that is on screen.
---@param page midcourse.Page
---@return { action: midcourse.Action, item: table }[]
local function choices(page)
  local found = {}
  local function add(kind, item)
    for _, action in ipairs(actions.available(kind, item)) do
      table.insert(found, { action = action, item = item })
    end
  end
  local block = page:block_at(vim.fn.line("."))
  if block then
    add(block.kind, block.item)
  end
  if page.options.subject and not (block and block.kind == "agent") then
    add(page.options.subject())
  end
  if #found == 0 then
    local questions = {}
    for line = vim.fn.line("w0"), vim.fn.line("w$") do
      local each = page:block_at(line)
      if each and (each.kind == "approval" or (each.kind == "finding" and each.item.state == "flagged")) then
        questions[each] = true
      end
    end
    local only = vim.tbl_count(questions) == 1 and next(questions)
    add(only and only.kind, only and only.item or nil)
  end
  return found
end

local function help()
  local lines = {}
  local function add(key, label)
    table.insert(lines, ("  %-7s %s"):format(key, label))
  end
  add("<CR>", "List what can be done to the item under the cursor")
  add("<Tab>", "Open or close a fold")
  for _, each in ipairs(ANYWHERE) do
    add(each[1], each[3])
  end
  add("q", "Close the window")
  for _, heading in ipairs(HEADINGS) do
    vim.list_extend(lines, { "", "On " .. heading[2] })
    for _, action in ipairs(actions.by_kind[heading[1]]) do
      add(action.key or "<CR>", action.label)
    end
  end
  window.popup("Keys", lines)
end

---@param page midcourse.Page
function M.install(page)
  local subcommands = {}
  for _, list in pairs(actions.by_kind) do
    for _, action in ipairs(list) do
      subcommands[action.key or "i"] = false
    end
  end
  for _, each in ipairs(ANYWHERE) do
    subcommands[each[1]] = each[2]
  end
  for key, subcommand in pairs(subcommands) do
    window.map(page.buffer, key, "Midcourse: see g?", function()
      for _, choice in ipairs(choices(page)) do
        if choice.action.key == key then
          return choice.action.run(choice.item)
        end
      end
      if not subcommand or (page.options.subject and key ~= "Q" and key ~= "T") then
        return notify.news(key .. " does nothing here. g? lists the keys.")
      end
      local is_paused = session.view and session.view.status == "paused"
      vim.cmd.Midcourse(subcommand == "pause" and is_paused and "resume" or subcommand)
    end)
  end
  window.map(page.buffer, "<CR>", "List the actions", function()
    local found = choices(page)
    if #found > 0 then
      window.pick("Midcourse", found, function(choice)
        return choice.action.label .. (choice.action.key and " (" .. choice.action.key .. ")" or "")
      end, function(choice)
        choice.action.run(choice.item)
      end)
    end
  end)
  window.map(page.buffer, "<Tab>", "Open or close a fold", function()
    vim.cmd("silent! normal! za")
  end)
  window.map(page.buffer, "g?", "List the keys", help)
end

return M
