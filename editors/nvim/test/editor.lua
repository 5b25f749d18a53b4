-- Drives the plugin and the real server in headless Neovim. `tests/editors/run nvim` sets the scene.

-- Only there to turn a hang into a failure.
local PATIENCE = 1000 * (tonumber(vim.env.DRYLOAD_PATIENCE) or 300)
local scratch = vim.uv.fs_realpath(vim.env.SCRATCH)

local function expect(what, expected, actual)
  local holds = vim.wait(PATIENCE, function()
    return vim.deep_equal(expected, actual())
  end, 50)
  assert(holds, ('%s: expected %s, found %s'):format(what, vim.inspect(expected), vim.inspect(actual())))
  io.write('ok: ', what, '\n')
end

local function shown_in(project)
  return function()
    local shown = {}
    for _, found in ipairs(vim.diagnostic.get()) do
      local file = vim.api.nvim_buf_get_name(found.bufnr)
      if vim.startswith(file, scratch .. '/' .. project) then
        table.insert(shown, vim.fs.basename(file) .. ' ' .. found.code)
      end
    end
    table.sort(shown)
    return shown
  end
end

local function some_buffer_has(text)
  return function()
    return vim.iter(vim.api.nvim_list_bufs()):any(function(buffer)
      return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n'):find(text, 1, true) ~= nil
    end)
  end
end

local function client()
  return vim.lsp.get_clients({ name = 'dryload', bufnr = 0 })[1]
end

local function the_example()
  vim.cmd.edit(scratch .. '/shop/src/com/example/shop/Receipt.java')
  local findings = { 'Receipt.java missing-class', 'Shipping.java init-cycle', 'Warehouse.java init-throws' }
  expect("the example's three findings", findings, shown_in('shop'))
  expect('the status line', 'dryload: 2 errors, 1 warning', require('dryload').status)

  vim.diagnostic.jump({ count = 1 })
  assert(vim.fn.expand('<cword>') == 'Money', 'the cursor is on ' .. vim.fn.expand('<cword>'))
  vim.lsp.buf.hover()
  expect('hover', true, some_buffer_has('money.jar'))

  vim.cmd('Dryload explain com.example.shop.Shipping')
  expect(':Dryload explain', true, some_buffer_has('FLAT_RATE'))
  vim.cmd.close()

  local first = client().id
  vim.cmd('Dryload restart')
  expect(':Dryload restart', true, function()
    return client() ~= nil and client().id ~= first
  end)
  expect('the findings after it', findings, shown_in('shop'))
end

local function the_maven_build()
  vim.ui.select = function(_, _, choose)
    choose(nil)
  end
  vim.cmd.edit(scratch .. '/reactor/app/src/main/java/app/Main.java')
  expect('no build tool runs unasked', 'dryload: not trusted', require('dryload').status)
  assert(client().root_dir == scratch .. '/reactor', 'the root is ' .. client().root_dir)
  vim.cmd('Dryload trust')
  expect('a provided dependency', { 'Main.java missing-class', 'pom.xml missing-class' }, shown_in('reactor'))

  vim.diagnostic.jump({ count = 1 })
  vim.lsp.buf.code_action({
    apply = true,
    filter = function(action)
      return action.isPreferred
    end,
  })
  expect('the quick fix', {}, shown_in('reactor'))
  local pom = table.concat(vim.fn.readfile(scratch .. '/reactor/app/pom.xml'))
  assert(pom:find('<scope>compile</scope> <!-- The bug. -->', 1, true), pom)

  vim.cmd('silent %s/guests = 4/guests = 0/ | silent write')
  expect('a saved source', 'dryload: needs a build', require('dryload').status)
  assert(vim.system({ scratch .. '/reactor/compile.sh' }):wait().code == 0, 'the build failed')
  expect('a new bug', { 'Main.java init-throws' }, shown_in('reactor'))
  vim.cmd('Dryload check')
  expect('the status after it', 'dryload: 1 error', require('dryload').status)

  vim.cmd('silent checkhealth dryload')
  expect(':checkhealth', true, some_buffer_has('/reactor: Checked 2 classes'))
end

local function the_help()
  vim.fn.mkdir(scratch .. '/help/doc', 'p')
  vim.fn.filecopy('editors/nvim/doc/dryload.txt', scratch .. '/help/doc/dryload.txt')
  vim.opt.runtimepath:append(scratch .. '/help')
  vim.cmd.helptags(scratch .. '/help/doc')
  local subcommands = vim.fn.getcompletion('Dryload ', 'cmdline')
  assert(#subcommands == 5, vim.inspect(subcommands))
  for _, name in ipairs(subcommands) do
    vim.cmd.help(':Dryload-' .. name)
  end
end

vim.lsp.enable('dryload')
local passed, failure = xpcall(function()
  the_example()
  the_maven_build()
  the_help()
end, debug.traceback)
for _, running in ipairs(vim.lsp.get_clients()) do
  running:stop(true)
end
io.write(passed and 'Neovim passed' or failure, '\n')
os.exit(passed and 0 or 1)
