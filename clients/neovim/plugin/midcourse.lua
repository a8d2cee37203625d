-- Nothing else is loaded until a command or a mapping is used.
if vim.g.loaded_midcourse then
  return
end
vim.g.loaded_midcourse = true

vim.api.nvim_create_user_command("Midcourse", function(call)
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.notify("Midcourse needs Neovim 0.11 or later.", vim.log.levels.ERROR)
  end
  require("midcourse.command").run(call)
end, {
  nargs = "*",
  range = true,
  bang = true,
  desc = "Start, steer, queue and undo a coding agent",
  complete = function(lead, line, position)
    return require("midcourse.command").complete(lead, line:sub(1, position))
  end,
})

local function plug(mode, name, keys)
  vim.api.nvim_set_keymap(mode, "<Plug>(midcourse-" .. name .. ")", keys, { noremap = true, silent = true })
end

local with_selection = "prompt start send steer queue attach"
local others = [[
  accept allow always changes compact continue delete deny detach diff directives dismiss effort export focus ignored
  interrupt log model new output pause permissions pop preview redo resume retract reword sessions stash status stop
  timeline toggle trust undo watch worktree
]]
for name in (with_selection .. " " .. others):gmatch("%S+") do
  plug("n", name, "<Cmd>Midcourse " .. name .. "<CR>")
end
for name in with_selection:gmatch("%S+") do
  plug("x", name, ":Midcourse " .. name .. "<CR>")
end
