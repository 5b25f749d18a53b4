local SUBCOMMANDS = { 'build', 'check', 'explain', 'restart', 'trust' }

vim.api.nvim_create_user_command('Dryload', function(command)
  local name, argument = unpack(command.fargs)
  if vim.list_contains(SUBCOMMANDS, name) then
    require('dryload')[name](argument)
  else
    vim.notify('Usage: :Dryload ' .. table.concat(SUBCOMMANDS, '|'), vim.log.levels.ERROR)
  end
end, {
  nargs = '*',
  desc = 'A dry run of JVM class loading',
  complete = function(lead, line)
    return vim.tbl_filter(function(name)
      return vim.startswith(name, lead) and not line:match('Dryload%s+%S+%s')
    end, SUBCOMMANDS)
  end,
})
