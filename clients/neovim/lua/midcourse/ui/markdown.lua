-- Highlights Markdown with Neovim's parsers, a paragraph at a time and only where it is on screen. A parser for the whole
-- buffer would slow down as the thread grows, and let one reply's open fence swallow the rest.
local M = {}

local MOST_LINES, MOST_BYTES = 40, 8000

---@alias midcourse.Span [integer, integer, string] The first byte, the byte after the last, and the highlight group.

---@type table<string, table<integer, midcourse.Span[]>>
local parsed, remembered = {}, 0

local function parse(source)
  local spans = vim.defaulttable()
  local parser = vim.treesitter.get_string_parser(source, "markdown")
  parser:parse(true)
  parser:for_each_tree(function(tree, language_tree)
    local language = language_tree:lang()
    local query = vim.treesitter.query.get(language, "highlights")
    if not query then
      return
    end
    for id, node in query:iter_captures(tree:root(), source) do
      local name = query.captures[id]
      if not (name:find("^_") or name:find("spell$") or name == "conceal") then
        local first_row, first_column, last_row, last_column = node:range()
        for row = first_row, last_row do
          local from, to = row == first_row and first_column or 0, row == last_row and last_column or math.huge
          table.insert(spans[row + 1], { from, to, ("@%s.%s"):format(name, language) })
        end
      end
    end
  end)
  return spans
end

---For each line, the piece that holds it. A piece of a long code block is parsed under a copy of its fence.
local function pieces_of(lines)
  local pieces, piece, fence, opening = {}, nil, nil, nil
  for at, line in ipairs(lines) do
    if not piece or at - piece.first >= MOST_LINES then
      piece = { first = at, opening = opening }
    end
    pieces[at], piece.last = piece, at
    local marks, rest = line:match("^%s*([`~][`~][`~]+)(.*)")
    if marks and not fence and not rest:find("`", 1, true) then
      fence, opening = marks, line
    elseif marks and fence and vim.startswith(marks, fence) and not rest:find("%S") then
      fence, opening, piece = nil, nil, nil
    elseif line == "" and not fence then
      piece = nil
    end
  end
  return pieces
end

---@param lines string[]
---@return fun(line: integer): midcourse.Span[]
function M.highlighter(lines)
  local pieces
  return function(at)
    pieces = pieces or pieces_of(lines)
    local piece = pieces[at]
    if not piece.spans then
      local source = (piece.opening and piece.opening .. "\n" or "")
        .. table.concat(lines, "\n", piece.first, piece.last)
        .. "\n"
      if not parsed[source] then
        if remembered > 200 then
          parsed, remembered = {}, 0
        end
        -- A missing or mismatched parser costs the colours and nothing else.
        local worked, spans = pcall(parse, #source <= MOST_BYTES and source or "")
        parsed[source], remembered = worked and spans or {}, remembered + 1
      end
      piece.spans = parsed[source]
    end
    return piece.spans[at - piece.first + (piece.opening and 2 or 1)] or {}
  end
end

---Loading the parsers and queries takes longer than a frame, so it is done while the server starts.
function M.prepare()
  M.highlighter({ "*a*" })(1)
end

return M
