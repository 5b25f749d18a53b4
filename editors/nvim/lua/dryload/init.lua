--- The plugin's public functions. See `:help dryload`.
local M = {}

--- The current buffer's server, or else any that runs.
---@return vim.lsp.Client?
local function client()
  local found = vim.lsp.get_clients({ name = 'dryload', bufnr = 0 })[1] or vim.lsp.get_clients({ name = 'dryload' })[1]
  if not found then
    vim.notify('dryload is not running here; see :checkhealth dryload', vim.log.levels.WARN)
  end
  return found
end

---@param command string
---@return fun()
local function execute(command)
  return function()
    local server = client()
    if server then
      server:exec_cmd({ title = command, command = command })
    end
  end
end

--- Reads the project again and checks it.
M.check = execute('dryload.check')

--- Compiles the project and checks it.
M.build = execute('dryload.build')

--- Lets dryload run this project's build tool, now and in later sessions.
M.trust = execute('dryload.trust')

---@param text string
local function show(text)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(text, '\n', { trimempty = true }))
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].filetype = 'dryload'
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer })
  vim.api.nvim_open_win(buffer, true, { split = 'below' })
end

--- Shows a class's life in a new window.
---@param class? string A binary name. Without one, the class under the cursor.
function M.explain(class)
  local server = client()
  if not server then
    return
  end
  local query = class and { class = class } or vim.lsp.util.make_position_params(0, server.offset_encoding)
  ---@diagnostic disable-next-line: param-type-mismatch -- Neovim's types list only the standard methods.
  server:request('dryload/explain', query, function(failure, explanation)
    if explanation then
      show(explanation.text)
    else
      vim.notify('dryload: ' .. (failure and failure.message or 'no class is known here'), vim.log.levels.WARN)
    end
  end)
end

--- Stops every dryload server, and starts them again for the buffers that are loaded.
function M.restart()
  for _, server in ipairs(vim.lsp.get_clients({ name = 'dryload' })) do
    server:stop()
  end
  local function stopped()
    return #vim.lsp.get_clients({ name = 'dryload' }) == 0
  end
  vim.wait(3000, stopped)
  vim.lsp.enable('dryload')
  -- Before 0.11.2, enabling takes effect only at a buffer's next FileType event.
  vim.cmd.doautoall('nvim.lsp.enable FileType')
end

--- A few words for the status line, or nothing where dryload is not attached.
---@return string
function M.status()
  local server = vim.lsp.get_clients({ name = 'dryload', bufnr = 0 })[1]
  return server and 'dryload: ' .. require('dryload.status').summary(server) or ''
end

return M
