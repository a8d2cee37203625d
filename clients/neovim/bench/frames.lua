-- Times each render of a page together with the redraw of the screen that follows it.
local Page = require("midcourse.ui.page")

local function cpu_ms()
  local used = assert(vim.uv.getrusage())
  return (used.utime.sec + used.stime.sec) * 1e3 + (used.utime.usec + used.stime.usec) / 1e3
end

local render = Page.render
local frames = {}

function Page.render(page)
  local started, cpu = vim.uv.hrtime(), cpu_ms()
  local finished = render(page)
  vim.cmd.redraw()
  table.insert(frames, { (vim.uv.hrtime() - started) / 1e6, cpu_ms() - cpu })
  vim.g.is_drawn = finished
  return finished
end

package.loaded.frames = {
  take = function()
    local taken = frames
    frames = {}
    return taken
  end,
}
