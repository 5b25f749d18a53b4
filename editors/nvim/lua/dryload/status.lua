--- Keeps what each server last said about its projects.
local M = {}

---@class dryload.Status
---@field root string
---@field state string
---@field message string
---@field errors integer
---@field warnings integer

--- The most urgent first.
local STATES = {
  { 'failed', 'could not check' },
  { 'notTrusted', 'not trusted' },
  { 'reading', 'reading the project' },
  { 'building', 'building' },
  { 'notCompiled', 'not compiled' },
  { 'checking', 'checking' },
  { 'stale', 'needs a build' },
  { 'ready', 'no problems' },
  { 'noProject', 'no project' },
}

--- By client, then by root.
---@type table<integer, table<string, dryload.Status>>
local known = vim.defaulttable(function()
  return {}
end)

---@param client integer
---@param status dryload.Status
function M.receive(client, status)
  known[client][status.root] = status.state ~= 'closed' and status or nil
  vim.api.nvim_exec_autocmds('User', { pattern = 'DryloadStatus', data = status, modeline = false })
  vim.cmd.redrawstatus({ bang = true })
end

---@param client vim.lsp.Client
---@return dryload.Status[]
function M.of(client)
  return vim.tbl_values(known[client.id])
end

---@param statuses dryload.Status[]
---@return string?
local function counts(statuses)
  local parts = {}
  for _, noun in ipairs({ 'error', 'warning' }) do
    local count = vim.iter(statuses):fold(0, function(sum, status)
      return sum + status[noun .. 's']
    end)
    if count > 0 then
      table.insert(parts, ('%d %s%s'):format(count, noun, count == 1 and '' or 's'))
    end
  end
  return #parts > 0 and table.concat(parts, ', ') or nil
end

--- A few words for the status line.
---@param client vim.lsp.Client
---@return string
function M.summary(client)
  local statuses = M.of(client)
  for _, pair in ipairs(STATES) do
    local state, words = unpack(pair)
    for _, status in ipairs(statuses) do
      if status.state == state then
        return state == 'ready' and counts(statuses) or words
      end
    end
  end
  return 'starting'
end

return M
