--- Finds the root of the whole build, as a module is checked on the class paths of those that use it.
local M = {}

local BUILD_FILES = { 'dryload.toml', 'pom.xml', 'build.gradle', 'build.gradle.kts' }

---@param folder string
---@param ... string
---@return boolean
local function has(folder, ...)
  return vim.iter({ ... }):any(function(name)
    return vim.uv.fs_stat(vim.fs.joinpath(folder, name)) ~= nil
  end)
end

--- Whether the pom in `folder` lists `module` among its modules.
---@param folder string
---@param module string
---@return boolean
local function aggregates(folder, module)
  local readable, lines = pcall(vim.fn.readfile, vim.fs.joinpath(folder, 'pom.xml'))
  for listed in table.concat(readable and lines or {}):gmatch('<module>%s*(.-)%s*</module>') do
    if vim.fs.normalize(vim.fs.joinpath(folder, (listed:gsub('[^/]*%.xml$', '')))) == module then
      return true
    end
  end
  return false
end

--- The root of the build that `file` belongs to, if it is a source or a build file.
---@param file string
---@return string?
function M.of_file(file)
  local name = vim.fs.basename(file)
  local is_other_data = (name:match('%.xml$') or name:match('%.toml$'))
    and not (vim.list_contains(BUILD_FILES, name) or name:match('%.versions%.toml$'))
  if file == '' or is_other_data then
    return nil
  end

  local root ---@type string?
  for folder in vim.fs.parents(vim.fs.normalize(file)) do
    local gradle_above = not root or has(root, 'build.gradle', 'build.gradle.kts')
    if gradle_above and has(folder, 'settings.gradle', 'settings.gradle.kts') then
      return folder
    elseif root and aggregates(folder, root) or not root and has(folder, unpack(BUILD_FILES)) then
      root = folder
    end
  end
  return root
end

return M
