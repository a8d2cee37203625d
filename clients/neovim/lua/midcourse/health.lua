local M = {}

local health = vim.health

local function check_server(cmd)
  if vim.fn.executable(cmd[1]) == 0 then
    return health.error(
      ("%q cannot be run."):format(cmd[1]),
      "Install Midcourse, or set cmd: see :help midcourse-install."
    )
  end
  health.ok("The server is " .. vim.fn.exepath(cmd[1]))
  local serve = vim.fn.index(cmd, "serve")
  if serve == -1 then
    return health.info("cmd does not hold `serve`, so run `midcourse doctor` yourself.")
  end
  local doctor = vim.system(vim.list_extend(vim.list_slice(cmd, 1, serve), { "doctor" }), { text = true }):wait(60000)
  local report = "midcourse doctor, which does not see the settings in vim.g.midcourse:\n"
    .. vim.trim(doctor.stdout .. doctor.stderr)
  if doctor.code == 0 then
    health.ok(report)
  else
    health.warn(report)
  end
end

function M.check()
  health.start("Midcourse")
  if vim.fn.has("nvim-0.11") == 0 then
    return health.error("Neovim 0.11 or later is needed.")
  end
  local config = require("midcourse.config")
  local problem = config.problem()
  if problem then
    health.error(problem)
  else
    health.ok("The options are valid.")
  end
  if not vim.treesitter.language.add("markdown") then
    health.warn("Neovim's Markdown parser is missing, so replies are not highlighted.")
  end
  check_server(config.get().cmd)
  local view = require("midcourse").view()
  health.info(
    view and ("Session %s in %s is %s."):format(view.sessionId, view.workspace, view.status) or "No session is open."
  )
  health.info("The server's log is in " .. vim.lsp.log.get_filename())
end

return M
