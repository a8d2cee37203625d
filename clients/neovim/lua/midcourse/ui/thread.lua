-- The thread panel, and the same for one sub-agent.
local Block = require("midcourse.ui.block")
local Page = require("midcourse.ui.page")
local config = require("midcourse.config")
local draw = require("midcourse.ui.draw")
local footer = require("midcourse.ui.footer")
local markdown = require("midcourse.ui.markdown")
local session = require("midcourse.session")
local summary = require("midcourse.summary")
local views = require("midcourse.view")
local window = require("midcourse.ui.window")

local M = {}

local WINDOW =
  { wrap = true, linebreak = true, breakindent = true, smoothscroll = true, scrolloff = 0, foldmethod = "manual" }
-- A sub-agent's own work is in its own window, or eight of them would bury the thread.
local OWN_WORK = { reply = true, thinking = true, step = true }

---@type midcourse.Page?
local panel

local function entries(items, view, agent)
  for _, entry in ipairs(view.thread) do
    if entry.agentId == agent or (agent == "main" and not OWN_WORK[entry.kind]) then
      local list = entry.kind == "step" and view.steps or entry.kind == "finding" and view.findings
      items[#items + 1] = list and views.find(list, entry.id) or entry
    end
  end
  return items
end

local function draw_item(item)
  return item.block or item.tool and draw.step(item) or item.severity and draw.finding(item) or draw.entry(item)
end

local function thread_items()
  local view, items = session.view, {}
  if view then
    items[1] = view.uncovered and { id = "uncovered", block = Block.new():text("· ", view.uncovered, "Muted") }
    entries(items, view, "main")
  end
  footer.extend(items)
  return items
end

local function bar()
  local view = session.view
  return view and summary.settings(view) or "Midcourse", session.state() == "attached" and "attached" or "g? keys"
end

---@return boolean
function M.is_visible()
  return window.showing(panel and panel.buffer) ~= nil
end

---Show the end of the thread. The focus stays where it is.
---@return integer? window
function M.show()
  if vim.fn.getcmdwintype() ~= "" then
    return nil -- No window can open from there.
  end
  if not (panel and panel:is_alive()) then
    panel = Page.new({
      name = "thread",
      filetype = "midcourse",
      items = thread_items,
      draw = draw_item,
      bar = bar,
      window = WINDOW,
      follows = true,
    })
    vim.defer_fn(markdown.prepare, 50)
  end
  local options = config.get()
  local target = panel:show(options.position, options.size)
  vim.api.nvim_win_set_cursor(target, { vim.api.nvim_buf_line_count(panel.buffer), 0 })
  return target
end

---For something that the user will want to see: their task, a report or a question.
function M.reveal()
  if config.get().auto_open or M.is_visible() then
    M.show()
  end
end

function M.toggle()
  local target = window.showing(panel and panel.buffer)
  if target then
    return window.close(target)
  end
  session.ensure_open()
  M.show()
end

---Go to the thread, or back from it.
function M.focus()
  if panel and vim.api.nvim_get_current_buf() == panel.buffer then
    return vim.cmd.wincmd("p")
  end
  session.ensure_open()
  vim.api.nvim_set_current_win(window.showing(panel and panel.buffer) or M.show() or 0)
end

---@param id string A sub-agent's.
function M.watch(id)
  local function agent()
    return views.find(session.view.agents, id)
  end
  local page = Page.new({
    name = "agent/" .. id,
    filetype = "midcourse",
    items = function()
      local task = agent() and Block.new("agent", agent()):text("❯ ", agent().task, "Task")
      return entries({ task and { id = "task", block = task } }, session.view, id)
    end,
    draw = draw_item,
    bar = function()
      return ("Agent %s: %s"):format(id, agent() and agent().status or "gone"), "i steer  P pause or resume  X stop"
    end,
    subject = function()
      return "agent", agent()
    end,
    window = WINDOW,
    follows = true,
  })
  vim.bo[page.buffer].bufhidden = "wipe"
  vim.api.nvim_set_current_win(page:show("below", 0.35))
end

return M
