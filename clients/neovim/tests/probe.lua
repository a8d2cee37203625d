-- What the tests look at from inside Neovim.
-- selene: allow(unscoped_variables)
Probe = { notices = {}, events = {}, pages = {} }

local api = vim.api

local notify = vim.notify
vim.notify = function(message, ...)
  table.insert(Probe.notices, message)
  notify(message, ...)
end

vim.ui.select = function(items, options, chosen)
  Probe.offered = vim.tbl_map(options.format_item, items)
  Probe.choose = function(words)
    for at, label in ipairs(Probe.offered) do
      if label:find(words, 1, true) then
        Probe.offered = nil
        return chosen(items[at])
      end
    end
    error(words .. " is not among " .. vim.inspect(Probe.offered))
  end
end

api.nvim_create_autocmd("User", {
  pattern = "Midcourse*",
  callback = function(event)
    Probe.events[event.match] = event.data
  end,
})

local function buffer_named(name)
  return vim.iter(api.nvim_list_bufs()):find(function(buffer)
    return api.nvim_buf_get_name(buffer) == "midcourse://" .. name
  end)
end

function Probe.lines(name)
  local buffer = not name and 0 or buffer_named(name)
  return buffer and api.nvim_buf_get_lines(buffer, 0, -1, true) or {}
end

function Probe.window(name)
  return vim.fn.bufwinid(buffer_named(name) or -1)
end

---The first line with these words, once the pages have caught up: a large change is drawn over several frames.
function Probe.find(name, words)
  for _, page in ipairs(Probe.pages) do
    if page.waiting then
      return nil
    end
  end
  for at, line in ipairs(Probe.lines(name)) do
    if line:find(words, 1, true) then
      return at
    end
  end
end

function Probe.go_to(name, words)
  local line = Probe.find(name, words)
  if line then
    api.nvim_set_current_win(Probe.window(name))
    api.nvim_win_set_cursor(0, { line, 0 })
  end
  return line
end

function Probe.is_folded(name, words)
  return api.nvim_win_call(Probe.window(name), function()
    return vim.fn.foldclosed(vim.fn.match(Probe.lines(name), "\\V" .. words) + 1) ~= -1
  end)
end

local function rows()
  vim.cmd.redraw()
  local found = {}
  for row = 1, vim.o.lines do
    local cells = {}
    for column = 1, vim.o.columns do
      cells[column] = vim.fn.screenstring(row, column)
    end
    found[row] = table.concat(cells)
  end
  return found
end

function Probe.screen()
  return table.concat(rows(), "\n")
end

---The attribute with which the first character of `words` is drawn.
function Probe.look(words)
  for row, line in ipairs(rows()) do
    local at = line:find(words, 1, true)
    if at then
      return vim.fn.screenattr(row, vim.fn.strchars(line:sub(1, at - 1)) + 1)
    end
  end
  error(words .. " is not on screen")
end

function Probe.awaits_answers()
  return require("midcourse.session").state() == "opening"
    or vim.iter(vim.lsp.get_clients({ name = "midcourse" })):any(function(client)
      return next(client.requests) ~= nil
    end)
end

function Probe.watch_pages()
  local Page = require("midcourse.ui.page")
  local new = Page.new
  ---@diagnostic disable-next-line: duplicate-set-field
  Page.new = function(options)
    table.insert(Probe.pages, new(options))
    return Probe.pages[#Probe.pages]
  end
end

function Probe.round_trip()
  Probe.answered = false
  require("midcourse.session").request("state", {}, function(state)
    Probe.answered, Probe.state = true, state
  end)
end

function Probe.reset()
  vim.cmd("silent! tabonly! | silent! %bwipeout! | silent! only! | messages clear")
  pcall(api.nvim_del_augroup_by_name, "test")
  vim.diagnostic.reset()
  vim.fn.setqflist({}, "f")
  Probe.notices, Probe.events, Probe.offered, vim.v.errmsg, vim.g.midcourse = {}, {}, nil, "", nil
  local messages = require("midcourse.messages")
  messages.draft, messages.attachments = "", {}
end
