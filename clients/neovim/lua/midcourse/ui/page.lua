-- A read-only buffer that follows the view. It is a list of blocks, and only those whose item has changed are written
-- again, so a redraw costs little however long the session is. Highlights are laid on as lines come on screen.
local session = require("midcourse.session")
local window = require("midcourse.ui.window")

local api = vim.api

local FRAME_MS = 16
local SLICE_NS = 4e6 -- A large change is spread over frames, so that keys are heard in between.

---@class midcourse.PageOptions
---@field name string
---@field filetype string
---@field items fun(): { id: string }[] What to show, in order. The same table must mean the same content.
---@field draw fun(item: table): midcourse.Block
---@field bar fun(): string, string The left and right of the window bar.
---@field window table<string, any> Window options.
---@field subject? fun(): string, table? The kind and item that keys act on wherever the cursor is.
---@field follows? boolean A cursor on the last line stays there.

---@class midcourse.Page
---@field buffer integer
---@field options midcourse.PageOptions
---@field package shown { item: table, block: midcourse.Block, row: integer }[] `row` counts from 0.
---@field package waiting boolean
local Page = {}
Page.__index = Page

local WINDOW = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  statuscolumn = "",
  colorcolumn = "",
  spell = false,
  list = false,
  foldenable = true,
  foldcolumn = "1",
  foldtext = "",
  foldminlines = 1,
  fillchars = "fold: ,eob: ,foldopen:▾,foldclose:▸,foldsep: ",
  winhighlight = "Folded:MidcourseFolded",
}

---@type table<integer, midcourse.Page>
local pages = {}
local namespace = api.nvim_create_namespace("midcourse.page")

api.nvim_set_decoration_provider(namespace, {
  on_win = function(_, _, buffer)
    return pages[buffer] ~= nil
  end,
  on_line = function(_, _, buffer, row)
    local block, at = pages[buffer]:block_at(row + 1)
    local line = block and block.lines[at]
    for _, span in ipairs(block and line and block:spans_of(at) or {}) do
      local last = math.min(span[2], #line)
      if span[1] < last then
        api.nvim_buf_set_extmark(
          buffer,
          namespace,
          row,
          span[1],
          { end_col = last, hl_group = span[3], ephemeral = true }
        )
      end
    end
  end,
})

session.listen(function()
  for _, page in pairs(pages) do
    page:refresh()
  end
end)

---@param options midcourse.PageOptions
---@return midcourse.Page
function Page.new(options)
  local buffer = window.scratch(options.name)
  local self = setmetatable({ buffer = buffer, options = options, shown = {}, waiting = false }, Page)
  pages[buffer] = self
  local function on(event, callback)
    api.nvim_create_autocmd(event, { buffer = buffer, callback = callback })
  end
  on("BufWinEnter", function()
    self:dress(api.nvim_get_current_win())
  end)
  on("BufUnload", function()
    pages[buffer] = nil
    vim.schedule(function()
      pcall(api.nvim_buf_delete, buffer, { force = true })
    end)
  end)
  window.close_on_q(buffer)
  require("midcourse.ui.keys").install(self)
  vim.bo[buffer].filetype = options.filetype
  return self
end

---@return boolean
function Page:is_alive()
  return pages[self.buffer] == self
end

---@param line integer From 1.
---@return midcourse.Block?, integer at The block's own line.
function Page:block_at(line)
  local low, high = 1, #self.shown
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if self.shown[middle].row < line then
      low = middle
    else
      high = middle - 1
    end
  end
  local shown = self.shown[low]
  return shown and shown.block, shown and line - shown.row or 0
end

---Folds are manual, because Neovim does not update computed ones while any window is in Insert mode.
local function fold(row, block, state)
  if block.fold and #block.lines > 1 then
    vim.cmd(
      ("%d,%dfold"):format(row + 1, row + #block.lines) .. (state == "open" and ("|%dfoldopen"):format(row + 1) or "")
    )
  end
end

---@package
function Page:dress(target)
  window.set(target, vim.tbl_extend("force", WINDOW, self.options.window))
  if self.options.window.foldmethod == "manual" then
    api.nvim_win_call(target, function()
      vim.cmd("normal! zE")
      for _, shown in ipairs(self.shown) do
        fold(shown.row, shown.block, shown.block.fold)
      end
    end)
  end
  if self.options.follows then
    api.nvim_win_set_cursor(target, { api.nvim_buf_line_count(self.buffer), 0 })
  end
  self:refresh()
end

---Put one block in the place of another. Either may be missing.
---@package
---@param old midcourse.Block?
---@param new midcourse.Block?
function Page:write(windows, row, old, new)
  local before, after = old and old.lines or {}, new and new.lines or {}
  local was_fold, is_fold = old and old.fold and #before > 1, new and new.fold
  local same, states = 0, {}
  while not was_fold and same < #before and before[same + 1] == after[same + 1] do
    same = same + 1
  end
  if same == #before and same == #after then
    return
  end
  for _, target in ipairs(was_fold and windows or {}) do
    api.nvim_win_call(target, function()
      local state = vim.fn.foldclosed(row + 1) == -1 and "open" or "closed"
      states[target] = state ~= assert(old).fold and state or nil -- The user's choice outlasts the change.
    end)
  end
  local cursors = vim.tbl_map(api.nvim_win_get_cursor, windows)
  if was_fold then
    api.nvim_buf_set_lines(self.buffer, row, row + #before, true, {}) -- Which deletes the fold.
    api.nvim_buf_set_lines(self.buffer, row, row, true, after)
  else
    api.nvim_buf_set_lines(self.buffer, row + same, row + #before, true, vim.list_slice(after, same + 1))
  end
  for at, target in ipairs(windows) do
    local line, column = unpack(cursors[at])
    if line > row and line <= row + #before and #after > 0 then
      api.nvim_win_set_cursor(target, { math.min(line, row + #after), column })
    end
    if new and is_fold then
      api.nvim_win_call(target, function()
        fold(row, new, states[target] or new.fold)
      end)
    end
  end
end

---The buffer keeps one empty line after the last block.
---@package
---@return boolean finished
function Page:reconcile(windows)
  local items, old, shown = self.options.items(), self.shown, {}
  local deadline = vim.uv.hrtime() + SLICE_NS
  local next_item, next_old, row, wanted = 1, 1, 0, nil
  local function keep(entry)
    entry.row, row = row, row + #entry.block.lines
    shown[#shown + 1] = entry
  end
  local function is_still_to_come(id)
    if not wanted then
      wanted = {}
      for at = next_item, #items do
        wanted[items[at].id] = at
      end
    end
    return (wanted[id] or 0) >= next_item
  end
  local has_written = false
  while items[next_item] or old[next_old] do
    local item, entry = items[next_item], old[next_old]
    if entry and entry.item == item then
      keep(entry)
      next_item, next_old = next_item + 1, next_old + 1
    elseif has_written and vim.uv.hrtime() > deadline then
      break
    elseif entry and not (item and (item.id == entry.item.id or is_still_to_come(entry.item.id))) then
      self:write(windows, row, entry.block, nil)
      next_old, has_written = next_old + 1, true
    else
      local block, replaces = self.options.draw(item), entry and entry.item.id == item.id
      self:write(windows, row, replaces and entry.block or nil, block)
      keep({ item = item, block = block })
      next_item, next_old, has_written = next_item + 1, next_old + (replaces and 1 or 0), true
    end
  end
  for at = next_old, #old do
    keep(old[at])
  end
  self.shown = shown
  return not items[next_item] and not old[next_old]
end

---Bring the buffer up to date, or a slice nearer to it. One that is in no window waits until it is.
---@return boolean finished
function Page:render()
  local windows = self:is_alive() and vim.fn.win_findbuf(self.buffer) or {}
  if #windows == 0 then
    return true
  end
  local is_first, last = #self.shown == 0, api.nvim_buf_line_count(self.buffer)
  local at_end = vim.tbl_filter(function(target)
    return api.nvim_win_get_cursor(target)[1] == last
  end, windows)
  vim.bo[self.buffer].modifiable = true
  local finished = self:reconcile(windows)
  vim.bo[self.buffer].modifiable = false
  for _, target in ipairs(at_end) do
    if self.options.follows or is_first then
      api.nvim_win_set_cursor(target, { self.options.follows and api.nvim_buf_line_count(self.buffer) or 1, 0 })
    end
  end
  local bar = window.bar(self.options.bar())
  for _, target in ipairs(windows) do
    if vim.wo[target].winbar ~= bar and api.nvim_win_get_height(target) > 1 then
      window.set(target, { winbar = bar })
    end
  end
  return finished
end

---Render soon, and at most once a frame.
---@param delay? integer
function Page:refresh(delay)
  if not self.waiting then
    self.waiting = true
    vim.defer_fn(function()
      self.waiting = false
      if not self:render() then
        self:refresh(1)
      end
    end, delay or FRAME_MS)
  end
end

---The page's window in this tab page, opened if need be. The focus stays where it is.
---@param side "right"|"left"|"above"|"below"
---@param size number
---@return integer
function Page:show(side, size)
  local target = window.showing(self.buffer) or window.split(self.buffer, side, size)
  self:render()
  return target
end

return Page
