// Commands that a reviewing agent really types, and ones that would change the project. None is run.

import assert from "node:assert/strict";
import { test } from "node:test";
import { shellRefusal } from "../../src/agent/shell-rule.ts";

const lines = (text: string): string[] => text.trim().split(/\n\s*/);
const refused = (commands: string[], plan: string[] = []): string[] =>
  commands.filter((command) => shellRefusal(command, plan) !== undefined);

test("reading is allowed", () => {
  const commands = lines(String.raw`
    cat README.md
    cd src && ls -la; pwd
    grep -rn "a > b | c; rm x" src | sort -k2 | uniq -c | head -20
    grep -E '\$\(date\)|x$' "my file.txt" 2>/dev/null || true
    grep "end$" a\ b.txt # and > no more
    rg --pretty -i todo src/{a,b}.rs
    find . -name '*.rs' -not -path './target/*' -print0 | xargs -0 wc -l
    sed -n '10,40p;/^fn write/,/^}/p' src/main.rs
    sed -n -e '1p' -e '$p' notes
    sed -E 's|a/w|e|g; 5q' notes
    awk -F: 'NR>5 {print $1}' notes
    wc -l < notes
    echo "$GLLA_GOAL" $?
    git -C sub --no-pager log --oneline HEAD@{1}..HEAD^{commit}
    git diff --stat --output-indicator-new=x abc123 -- src
    git branch -a --contains abc123
    git branch --show-current
    git stash list
    git config --get user.name
    /bin/ls 日本語
    node --version`);
  assert.deepEqual(refused([...commands, "ls \\\n  -l\n\npwd\n"]), []);
});

test("the usual tests, lints and type checks are allowed", () => {
  const commands = lines(`
    cargo test --test export 2>&1 | tail -30
    RUST_BACKTRACE=1 timeout 60 cargo +stable nextest run
    cargo clippy --all-targets -- -D warnings && cargo fmt --check
    npm test -- --grep export
    npm run -s lint
    pnpm typecheck
    yarn test:unit
    npx tsc --noEmit -p .
    ./node_modules/.bin/eslint src
    node --test tests
    uv run --frozen pytest -q tests
    python3 -m unittest discover
    .venv/bin/python -m mypy src
    ruff format --check .
    go test ./... >/dev/null
    make -j4 test`);
  assert.deepEqual(refused(commands), []);
});

test("whatever may write is refused", () => {
  const commands = lines(`
    rm notes
    ./cat notes
    constructor
    ls && touch x
    ls | tee x
    ls; mv a b
    echo x > notes
    echo x>>notes
    ls 2>errors
    ls &>out
    ls >&out
    ls >/dev/null.txt
    cat <>notes
    cat <<END
    cat <(touch x)
    echo $(touch x)
    echo "$(touch x)"
    (touch x)
    ls & touch x
    cat "open
    sed -i s/a/b/ notes
    sed s/a/b/ notes '-i'
    sed -ni p notes
    sed --in-place=.bak p notes
    sed -n 'w copy' notes
    sed -e p -e 's/a/b/w copy' notes
    sed '1e touch x' notes
    awk '{print > "copy"}' notes
    awk 'BEGIN {system("touch x")}'
    awk -i inplace 1 notes
    find . -name x -delete
    find . -exec rm {} +
    ls | xargs rm
    ls | xargs sed
    sort -uo notes notes
    uniq notes copy
    rg --pre ./script x
    git diff --output=patch
    git log --output patch
    git -c core.pager=x log
    git commit -am x
    git checkout .
    git stash
    git branch topic
    git branch -D topic
    git tag v1
    git config user.name x
    git remote add a b
    git reflog expire --all
    GIT_EXTERNAL_DIFF=./script git diff
    timeout 5 rm notes
    bash -c ls
    python3 -c pass
    python3 -m pip install x
    node script.js
    cargo fmt
    cargo clippy --fix
    cargo run
    npm install
    npm run lint:fix
    npm test -- -u
    npx prettier --write .
    npx tsc
    ruff format .
    uv run python script.py
    make test install
    make
    glla goals ready`);
  const all = [...commands, "echo `touch x`", 'echo "`touch x`"', "ls\ntouch x", "ls # it's\ntouch x # '"];
  assert.deepEqual(refused(all), all);
});

test("the plan's commands run as written, and no further", () => {
  const plan = ["./check.sh", 'test "$(./app)" = 3 > /tmp/out\n', ""];
  const allowed = ["./check.sh", "cd . && ./check.sh 2>&1 | tail", 'test "$(./app)" = 3 > /tmp/out; echo $?'];
  assert.deepEqual(refused(allowed, plan), []);
  const others = ["./check.sh --mend", "./check.sh > out", "./check.sh; rm x", "./check.sh2", "rm ./check.sh"];
  assert.deepEqual(refused(others, plan), others);
});

test("a refusal names the part at fault", () => {
  assert.match(shellRefusal("ls && rm notes", []) ?? "", /`rm notes`/);
  assert.match(shellRefusal("ls > listing", []) ?? "", /> listing/);
});
