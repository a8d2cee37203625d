-- The tree of goals, phases, subtasks and steps, and the list of directives.
local Block = require("midcourse.ui.block")
local Page = require("midcourse.ui.page")
local draw = require("midcourse.ui.draw")
local session = require("midcourse.session")
local text = require("midcourse.text")
local views = require("midcourse.view")

local api = vim.api

local M = {}

local function by_parent(list)
  local children = vim.defaulttable(function()
    return {}
  end)
  for _, item in ipairs(list) do
    table.insert(children[item.parentId or ""], item)
  end
  return children
end

---Nodes keep the plan's order, and a node's own steps go among them by when they ran.
---@param view midcourse.View
local function tree(view)
  local nodes, steps = by_parent(view.plan), by_parent(view.steps)
  local ran_at, items = {}, {}
  for at, step in ipairs(view.steps) do
    ran_at[step.id] = at
    local node = views.find(view.plan, step.parentId)
    while node and not ran_at[node.id] do
      ran_at[node.id] = at
      node = views.find(view.plan, node.parentId)
    end
  end
  local function walk(id)
    local own, next_step = steps[id], 1
    local function steps_before(limit)
      while own[next_step] and ran_at[own[next_step].id] < limit do
        table.insert(items, own[next_step])
        next_step = next_step + 1
        walk(own[next_step - 1].id)
      end
    end
    for _, node in ipairs(nodes[id]) do
      steps_before(ran_at[node.id] or node.state == "pending" and math.huge or 0)
      table.insert(items, node)
      walk(node.id)
    end
    steps_before(math.huge)
  end
  walk("")
  return items
end

local function indent_of(item)
  local parent = views.find(session.view.plan, item.parentId) or views.find(session.view.steps, item.parentId)
  return parent and indent_of(parent) .. "  " or ""
end

local function draw_row(item)
  if item.tool then
    return draw.step_title(item, indent_of(item))
  end
  return Block.new("node", item):line(
    { indent_of(item) },
    draw.mark(item.state),
    { item.id .. " ", "Id" },
    { text.line(item.title), item.undone and "Undone" or item.kind == "goal" and "Task" or "Key" },
    item.undone and { " [undone]", "Muted" }
  )
end

local function unless_empty(items, words)
  return #items > 0 and items or { { id = "empty", block = Block.new():text("", words, "Muted") } }
end

---@type table<string, midcourse.Page>
local pages = {}

---@param options midcourse.PageOptions
local function open(options)
  session.ensure_open()
  if not (pages[options.name] and pages[options.name]:is_alive()) then
    pages[options.name] = Page.new(options)
  end
  api.nvim_set_current_win(pages[options.name]:show("below", 0.35))
end

-- A line opens a fold if the next one is further in.
local FOLDS = "indent(v:lnum + 1) > indent(v:lnum) ? '>' .. (indent(v:lnum) / 2 + 1) : indent(v:lnum) / 2"

function M.open()
  open({
    name = "timeline",
    filetype = "midcourse-timeline",
    items = function()
      return unless_empty(session.view and tree(session.view) or {}, "Nothing has run yet.")
    end,
    draw = function(item)
      return item.block or draw_row(item)
    end,
    bar = function()
      return "Timeline", "u undo this  U undo since  <C-r> redo  d diff  <CR> more"
    end,
    window = {
      wrap = false,
      cursorline = true,
      foldcolumn = "0",
      fillchars = "fold:·,eob: ",
      foldmethod = "expr",
      foldexpr = FOLDS,
      foldlevel = 99,
    },
  })
  local buffer = api.nvim_get_current_buf()
  -- Neovim skips fold updates during Insert mode, in whichever window that is.
  api.nvim_create_autocmd("InsertLeave", {
    group = api.nvim_create_augroup("midcourse.timeline", {}),
    callback = vim.schedule_wrap(function()
      for _, target in ipairs(vim.fn.win_findbuf(buffer)) do
        vim.wo[target][0].foldmethod = "expr"
      end
    end),
  })
end

function M.directives()
  open({
    name = "directives",
    filetype = "midcourse-directives",
    items = function()
      return unless_empty(session.view and session.view.directives or {}, "No steer has been given yet.")
    end,
    draw = function(item)
      local group = item.state == "retracted" and "Undone" or item.state == "done" and "Muted" or nil
      return item.block
        or Block.new("steer", item):text(("%s%-10s"):format(draw.mark(item.state)[1], item.state), item.text, group)
    end,
    bar = function()
      return "Directives", "X retract  ! it was ignored"
    end,
    window = { wrap = true, linebreak = true, cursorline = true, foldmethod = "manual" },
  })
end

return M
