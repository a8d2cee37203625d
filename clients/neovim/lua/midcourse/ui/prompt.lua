-- The floating window in which a message is written.
local context = require("midcourse.editor.context")
local messages = require("midcourse.messages")
local notify = require("midcourse.notify")
local session = require("midcourse.session")
local thread = require("midcourse.ui.thread")
local window = require("midcourse.ui.window")

local api = vim.api

local M = {}

local TITLES = { start = "New task", send = "New task", steer = "Steer", queue = "Queue a task" }

local HEIGHT, NARROWEST = 5, 44

---Where there is room, the prompt goes at the foot of the window that the user was in.
local function keep_thread_in_view(target, origin)
  local width, height = api.nvim_win_get_width(origin), api.nvim_win_get_height(origin)
  if vim.bo[api.nvim_win_get_buf(origin)].buftype == "" and width >= NARROWEST and height > HEIGHT + 2 then
    local top, left = unpack(api.nvim_win_get_position(origin))
    local place = { relative = "editor", row = top + height - HEIGHT - 2, col = left, width = math.min(width - 2, 96) }
    api.nvim_win_set_config(target, place)
  end
end

local function contents(buffer)
  return table.concat(api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

---@param title string
---@param footer string
---@param words string
---@param keys table<string, fun(words: string)> Each closes the window and takes its text.
---@param dismissed? fun(words: string)
local function edit(title, footer, words, keys, dismissed)
  local buffer = window.scratch("prompt", vim.split(words, "\n"))
  vim.bo[buffer].modifiable, vim.bo[buffer].bufhidden = true, "wipe"
  vim.bo[buffer].undolevels = vim.go.undolevels
  local origin = api.nvim_get_current_win()
  local target = window.float(buffer, title, footer, HEIGHT)
  keep_thread_in_view(target, origin)
  local leaving = api.nvim_create_autocmd("BufUnload", {
    buffer = buffer,
    callback = function()
      if dismissed then
        dismissed(contents(buffer))
      end
    end,
  })
  for key, take in pairs(keys) do
    window.map(buffer, key, "Send", function()
      local written = contents(buffer)
      api.nvim_del_autocmd(leaving)
      if api.nvim_get_mode().mode:find("^[iR]") then
        -- Insert mode must end here, or it would move the cursor in the user's own window.
        api.nvim_create_autocmd("InsertLeave", {
          buffer = buffer,
          once = true,
          callback = function()
            api.nvim_feedkeys(vim.keycode("<Cmd>close<CR>"), "in", false)
          end,
        })
        api.nvim_feedkeys(vim.keycode("<Esc>"), "in", false)
      else
        window.close(target)
      end
      if written:find("%S") then
        take(written)
      end
    end, { "n", "i" })
  end
  vim.bo[buffer].filetype = "midcourse-prompt"
  api.nvim_win_set_cursor(target, { api.nvim_buf_line_count(buffer), 0 })
  vim.cmd("startinsert!")
end

---@param message midcourse.Message
function M.send(message)
  local view = session.view
  local starts_run = not view or view.status == "idle"
  messages.send(message)
  if starts_run or thread.is_visible() then
    thread.reveal()
  end
end

---Write a message. Closing the window keeps it as the draft.
---@param verb? "start"|"send"|"steer"|"queue" By default a steer during a run, and otherwise a task.
---@param more? { urgency?: "now"|"step", agentId?: string }
---@param selection? midcourse.Attachment Attached for this message, and dropped if nothing is written.
function M.open(verb, more, selection)
  session.ensure_open()
  local is_running = (session.view and session.view.status ~= "idle") or #messages.outbox > 0
  verb = verb or is_running and "steer" or "send"
  local message = vim.tbl_extend("force", { verb = verb, cursor = context.cursor() }, more or {})
  local title = vim.list_extend(
    { TITLES[verb] .. (message.agentId and " agent " .. message.agentId or "") },
    vim.tbl_map(context.label, messages.attachments)
  )
  local draft = messages.draft
  messages.draft = ""
  edit(table.concat(title, " + "), "<CR> send  <C-j> new line  <C-q> queue", draft, {
    ["<CR>"] = function(words)
      M.send(vim.tbl_extend("force", message, { text = words }))
    end,
    ["<C-q>"] = function(words)
      M.send({ verb = "queue", text = words, cursor = message.cursor })
    end,
  }, function(words)
    if words:find("%S") then
      messages.take_back(words, {})
    elseif selection then
      messages.detach(selection)
    end
  end)
end

---Ask for words that are not a message of their own. They become the draft if the server refuses them.
---@param title string
---@param words string
---@param name string The request.
---@param params fun(words: string): table
function M.ask(title, words, name, params)
  edit(title, "<CR> send  <C-j> new line", words, {
    ["<CR>"] = function(written)
      session.request(name, params(written), nil, function(problem)
        messages.take_back(written, {})
        notify.refuse(problem .. " Your words are kept: :Midcourse prompt")
      end)
    end,
  })
end

---Take the newest item out of the queue, and back into the prompt.
function M.pop()
  session.request("queue/pop", {}, function(popped)
    messages.take_back(popped.text, popped.attachments)
    M.open("queue")
  end)
end

---The server keeps a popped item until something is sent, so it outlasts Neovim.
function M.recover_draft()
  if session.view.draft and messages.draft == "" then
    messages.take_back(session.view.draft, {})
  end
end

return M
