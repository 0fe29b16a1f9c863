-- Starts `glla lsp` in a headless Neovim, runs the script that $SCRIPT names, and prints what it has shown as JSON.
-- It keeps to calls that both Neovim 0.7 and 0.12 have.

local shown, published = {}, {}
local PATIENCE = 120000

local config = {
  name = "glla",
  cmd = { "glla", "lsp" },
  root_dir = vim.fn.getcwd(),
  flags = { debounce_text_changes = 0 },
  handlers = {
    ["textDocument/publishDiagnostics"] = function(error, result, ...)
      published[vim.uri_to_fname(result.uri)] = true
      return vim.lsp.handlers["textDocument/publishDiagnostics"](error, result, ...)
    end,
  },
}
local client = vim.lsp.start and vim.lsp.start(config, { attach = false }) or vim.lsp.start_client(config)

local function wait(what, is_true)
  assert(vim.wait(PATIENCE, is_true, 10), "gave up waiting until " .. what)
end

function show(value)
  table.insert(shown, value == nil and vim.NIL or value)
end

function open(path)
  wait("the server has started", function()
    local started = vim.lsp.get_client_by_id(client)
    return started and started.initialized
  end)
  vim.cmd("hide edit " .. vim.fn.fnameescape(path))
  vim.lsp.buf_attach_client(0, client)
end

-- Puts the cursor after the first place that has this text.
function after(text)
  for row, line in ipairs(vim.api.nvim_buf_get_lines(0, 0, -1, true)) do
    local _, last = line:find(text, 1, true)
    if last then
      vim.o.virtualedit = "onemore"
      return vim.api.nvim_win_set_cursor(0, { row, last })
    end
  end
  error("the buffer lacks " .. text)
end

function type_text(text)
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local lines = vim.split(text, "\n")
  vim.api.nvim_buf_set_text(0, row - 1, column, row - 1, column, lines)
  vim.api.nvim_win_set_cursor(0, { row + #lines - 1, (#lines == 1 and column or 0) + #lines[#lines] })
end

function ask(method)
  local params = vim.lsp.util.make_position_params(0, "utf-16")
  params.range = { start = params.position, ["end"] = params.position }
  params.context = { diagnostics = {}, triggerKind = 1 }
  local answer = assert(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, PATIENCE))[client]
  assert(not (answer and (answer.error or answer.err)), vim.inspect(answer))
  return answer and answer.result
end

-- Waits for this many, and gives the text that each underlines, with its message.
function diagnostics(count)
  wait(count .. " diagnostics are shown", function()
    return published[vim.api.nvim_buf_get_name(0)] and #vim.diagnostic.get(0) == count
  end)
  local all = vim.diagnostic.get(0)
  table.sort(all, function(one, other)
    return one.lnum < other.lnum
  end)
  return vim.tbl_map(function(found)
    return { vim.fn.getline(found.lnum + 1):sub(found.col + 1, found.end_col), found.message }
  end, all)
end

function was_published(path)
  return published[vim.fn.fnamemodify(path, ":p")] or false
end

function quick_fix()
  local action = ask("codeAction")[1]
  vim.lsp.util.apply_workspace_edit(action.edit, "utf-16")
  return action.title
end

-- Takes the completion with this label, and gives the line that results.
function complete(label)
  local items = ask("completion")
  for _, item in ipairs(items) do
    if item.label == label then
      vim.lsp.util.apply_text_edits({ item.textEdit }, vim.api.nvim_get_current_buf(), "utf-16")
      return vim.api.nvim_get_current_line()
    end
  end
  error(label .. " is not among " .. vim.inspect(items))
end

-- Gives the file and the line that the jump ends on.
function go_to_definition()
  local place = ask("definition")
  if vim.lsp.util.show_document then
    vim.lsp.util.show_document(place, "utf-16")
  else
    vim.lsp.util.jump_to_location(place, "utf-16")
  end
  return { vim.fn.expand("%:."), vim.api.nvim_get_current_line() }
end

local ok, failure = pcall(dofile, vim.env.SCRIPT)
io.stdout:write(vim.json.encode(shown))
io.stderr:write(ok and "" or tostring(failure))
vim.cmd(ok and "qall!" or "cquit!")
