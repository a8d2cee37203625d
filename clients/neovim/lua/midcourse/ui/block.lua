-- The lines that show one item, with their highlights.
local markdown = require("midcourse.ui.markdown")
local text = require("midcourse.text")

---@class midcourse.Block
---@field lines string[]
---@field spans table<integer, midcourse.Span[]|string> By line. A string is the group of the whole line.
---@field kind? string With `item`, it decides which actions apply.
---@field item? table
---@field fold? "open"|"closed" The block is a fold, which starts like this.
---@field markdown_from? integer
---@field highlighter? fun(line: integer): midcourse.Span[]
local Block = {}
Block.__index = Block

local DIFF_GROUPS = { ["+"] = "Added", ["-"] = "Removed", ["@"] = "Hunk" }

---@param kind? string
---@param item? table
---@return midcourse.Block
function Block.new(kind, item)
  return setmetatable({ lines = {}, spans = {}, kind = kind, item = item }, Block)
end

---One line, from parts such as `{ "s1 ", "Id" }`. A part that is false is left out.
---@return midcourse.Block
function Block:line(...)
  local line, spans = "", {}
  for at = 1, select("#", ...) do
    local part = select(at, ...)
    if part then
      local words = part[1]:gsub("\n", " ")
      spans[#spans + 1] = part[2] and { #line, #line + #words, "Midcourse" .. part[2] } or nil
      line = line .. words
    end
  end
  table.insert(self.lines, line)
  self.spans[#self.lines] = spans
  return self
end

---Text of any number of lines, or none. The lines after the first are indented as far as its `prefix` reaches.
---@param prefix string
---@param words string?
---@param group? string "Diff" colours each line by its first character.
---@return midcourse.Block
function Block:text(prefix, words, group)
  if words and words ~= "" then
    local indent = (" "):rep(vim.api.nvim_strwidth(prefix))
    for at, line in ipairs(text.lines(words)) do
      local name = group == "Diff" and (DIFF_GROUPS[line:sub(1, 1)] or "Muted") or group
      table.insert(self.lines, (at == 1 and prefix or indent) .. line)
      self.spans[#self.lines] = name and "Midcourse" .. name
    end
  end
  return self
end

---It must be the block's last part.
---@param words string
---@return midcourse.Block
function Block:markdown(words)
  local lines = text.lines(words)
  self.markdown_from, self.highlighter = #self.lines + 1, markdown.highlighter(lines)
  vim.list_extend(self.lines, lines)
  return self
end

---@param at integer
---@return midcourse.Span[]
function Block:spans_of(at)
  if self.highlighter and at >= self.markdown_from then
    return self.highlighter(at - self.markdown_from + 1)
  end
  local spans = self.spans[at]
  return type(spans) == "string" and { { 0, math.huge, spans } } or spans --[[@as midcourse.Span[] ]] or {}
end

return Block
