local M = {}

---@param text string
---@return string[]
function M.lines(text)
  return vim.split((text:gsub("\r\n", "\n"):gsub("\n$", "")), "\n", { plain = true })
end

---One line with no control characters, at most `width` cells wide.
---@param text string
---@param width? integer
---@return string
function M.line(text, width)
  width = width or 200
  local line = vim.trim((text:sub(1, width * 8):gsub("[%c%s]+", " ")))
  if vim.api.nvim_strwidth(line) <= width then
    return line
  end
  local characters = width - 1
  while characters > 0 and vim.api.nvim_strwidth(vim.fn.strcharpart(line, 0, characters)) >= width do
    characters = characters - 1
  end
  return vim.fn.strcharpart(line, 0, characters) .. "…"
end

local function is_utf8(text)
  return vim.iconv(vim.iconv(text, "utf-8", "utf-16le") or "", "utf-16le", "utf-8") == text
end

---A buffer may hold bytes that are not UTF-8, and JSON may not.
---@param text string
---@return string
function M.sendable(text)
  if not text:find("[\128-\255]") or is_utf8(text) then
    return text
  end
  return (text:gsub("[\128-\255]+", function(run)
    return is_utf8(run) and run or "�"
  end))
end

---@param number integer
---@param noun string
---@return string
function M.count(number, noun)
  return ("%d %s%s"):format(number, noun, number == 1 and "" or "s")
end

return M
