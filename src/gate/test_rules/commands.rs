//! What a command is, as far as its words tell, when no test runner was recognised in it.

use std::sync::LazyLock;

use regex::Regex;

/// Programs that read files without running them: searches, linters, formatters, type checkers and compilers.
static READS_ONLY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let launcher = r"(?:(?:uv|poetry|pdm|pipenv) run |npx |bunx |pnpm exec |bundle exec |python3? -m |git )*";
    let program = r"[ef]?grep|rg|test|\[|wc|find|ls|cd|true|ruff|flake8|pylint|mypy|pyright|black|isort|eslint|biome|prettier|tsc|gofmt|golangci-lint|shellcheck|shfmt|rubocop|codespell|typos|rustfmt";
    let task = r"cargo (?:clippy|fmt|check|build|doc)|go (?:vet|build)|(?:make|just|(?:npm|pnpm|yarn|bun)(?: run)?) (?:lint|fmt|format|typecheck|type-check)[\w:-]*";
    Regex::new(&format!(r"^[\s!(]*{launcher}(?:{program}|{task})(?:[\s)]|$)")).ok()
});
/// A quotation without a command in it.
static PLAIN_QUOTATION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"'[^']*'|"[^"$`]*""#).ok());

/// Whether it only looks at files. To such a command the tests are part of the work, and not its judge.
pub fn only_reads(command: &str) -> bool {
    let (Some(reads_only), Some(quotation)) = (&*READS_ONLY, &*PLAIN_QUOTATION) else { return false };
    let command =
        quotation.replace_all(command, "x").replace("2>&1", "").replace("$(", ";").replace('`', ";");
    // With `-f`, grep takes what it expects from a file.
    let takes_patterns = |part: &str| {
        part.contains("grep")
            && part
                .split_whitespace()
                .any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('f'))
    };
    let mut parts = command.split(['\n', ';', '&', '|']).filter(|part| !part.trim().is_empty());
    parts.all(|part| reads_only.is_match(part) && !takes_patterns(part))
}

/// Whether a runner that passes may go unseen in it, as in `go test >log || cat log`.
pub fn may_hide_tests(command: &str) -> bool {
    let command = command.replace("2>&1", "");
    [">", "$(", "`", "--collect-only"].iter().any(|sign| command.contains(sign))
}

/// Whether it seems to start a test runner.
pub fn names_tests(command: &str) -> bool {
    let command = command.replace("test -", "").to_lowercase();
    ["test", "spec", "tox", "bats", "make check"].iter().any(|word| command.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_runs_nothing_of_the_project_only_reads() {
        let reading = [
            "! grep -r TODO tests/",
            "test -f tests/a.py && grep -q 'a|b; c' tests/a.py",
            "uv run mypy . && ruff check 2>&1",
            "cargo clippy --all-targets -- -D warnings",
            "npm run lint:fix",
            "test $(git grep -c x | wc -l) -gt 3",
        ];
        for command in reading {
            assert!(only_reads(command), "{command}");
        }
        let running = [
            "sh tests/run.sh",
            "./app | grep -q ok",
            "grep -qxf tests/expected out.txt",
            "test \"$(./app)\" = \"$(cat tests/expected)\"",
            "diff out.txt tests/expected",
            "ruff check && make test",
            "testbed",
        ];
        for command in running {
            assert!(!only_reads(command), "{command}");
        }
    }
}
