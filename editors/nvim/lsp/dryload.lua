--- What `vim.lsp.enable('dryload')` starts.
---@type vim.lsp.Config
return {
  cmd = { 'dryload', '--stdio' },
  filetypes = { 'java', 'kotlin', 'scala', 'groovy', 'xml', 'toml' },
  root_dir = function(buffer, on_dir)
    local root = require('dryload.root').of_file(vim.api.nvim_buf_get_name(buffer))
    if root then
      on_dir(root)
    end
  end,
  capabilities = { experimental = { dryloadSave = true } },
  commands = {
    -- A build tool reads only what is saved.
    ['dryload.save'] = function(command)
      vim.api.nvim_buf_call(vim.uri_to_bufnr(command.arguments[1] --[[@as string]]), function()
        vim.cmd('silent update')
      end)
    end,
  },
  -- Neovim clears only the buffers that were attached, and findings lie in unopened files too.
  on_exit = function(_, _, client)
    vim.schedule(function()
      vim.diagnostic.reset(vim.lsp.diagnostic.get_namespace(client))
    end)
  end,
  handlers = {
    ['dryload/status'] = function(_, status, context)
      require('dryload.status').receive(context.client_id, status)
    end,
  },
}
