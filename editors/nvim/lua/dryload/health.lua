--- `:checkhealth dryload`
local M = {}

---@type table<string, string>
local ADVICE = {
  failed = 'Fix the cause, then run :Dryload check',
  notTrusted = 'Run :Dryload trust',
  notCompiled = 'Compile the project, or run :Dryload build',
  stale = 'Compile the project, or run :Dryload build',
  noProject = 'Add a dryload.toml, or open a Maven or Gradle project',
}

---@param command string
local function check_executable(command)
  if vim.fn.executable(command) == 0 then
    vim.health.error(('`%s` is not executable'):format(command), 'Run `cargo install --locked --path .` in a checkout')
    return
  end
  local version = vim.system({ command, '--version' }, { text = true }):wait()
  if version.code == 0 then
    vim.health.ok(('%s (%s)'):format(vim.trim(version.stdout), vim.fn.exepath(command)))
  else
    vim.health.error(('`%s --version` failed: %s'):format(command, version.stderr))
  end
end

---@param status dryload.Status
local function check_project(status)
  local line = ('%s: %s'):format(vim.uri_to_fname(status.root), status.message)
  if status.state == 'failed' then
    vim.health.error(line, ADVICE.failed)
  elseif ADVICE[status.state] then
    vim.health.warn(line, ADVICE[status.state])
  else
    vim.health.ok(line)
  end
end

function M.check()
  vim.health.start('dryload')
  if vim.fn.has('nvim-0.11') == 0 then
    vim.health.error('dryload needs Neovim 0.11 or later')
    return
  end
  local command = vim.lsp.config.dryload.cmd
  if type(command) == 'table' then
    check_executable(command[1])
  end

  vim.health.start('Projects')
  local clients = vim.lsp.get_clients({ name = 'dryload' })
  if #clients == 0 then
    vim.health.warn('no server is running', {
      "Call vim.lsp.enable('dryload')",
      'Open a source file below a pom.xml, a Gradle build or a dryload.toml',
    })
  end
  for _, client in ipairs(clients) do
    vim.iter(require('dryload.status').of(client)):each(check_project)
  end
end

return M
