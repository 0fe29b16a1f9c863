//! Whether a shell command plainly writes, for turns whose other changes glla can undo.
//!
//! It catches carelessness and is no sandbox. pi's guards get the same patterns, so they keep to the syntax that
//! JavaScript shares.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

/// Each pattern is replaced in turn, which leaves only what could write to the project.
const HARMLESS: [(&str, &str); 7] = [
    // Quoted text, comments, and all that follows the start of a here-document.
    (r#"'[^']*'|"(?:[^"\\]|\\[\s\S])*"|\\[\s\S]|(?:^|[ \t])#[^\n]*|<<-?[ \t]*['"\\]?[A-Za-z_][\s\S]*"#, "_"),
    (r"\(\([^)]*\)\)|\[\[[^\]]*\]\]", "_"),
    (r">&[12-]|>>?[ \t]*/(?:dev|tmp)/[^\s;|&)]+", " "),
    (r"\b(?:rm|mkdir|touch|tee)(?:[ \t]+(?:-|/tmp/)[^\s;|&]*)+[ \t]*(?:$|[;|&\n])", ";"),
    (r"\bcp(?:[ \t]+[^\s;|&]+)+[ \t]+/tmp/[^\s;|&]*[ \t]*(?:$|[;|&\n])", ";"),
    (r"\b(?:stash|worktree)[ \t]+(?:list|show)\b", "_"),
    (r"\b(?:fmt|format)\b[^;|&\n]*--(?:check|diff)\b", "_"),
];

const WRITES: &str = concat!(
    r">|[ \t]--(?:fix|write|in-place)\b|[ \t]-delete\b|",
    // Where a program's name can stand.
    r"(?:^|[;|&(\n`{]|\b(?:do|then|else|sudo|time|env|exec|xargs(?:[ \t]+-\S+)*|timeout[ \t]+\S+)[ \t])",
    r"\s*(?:\w+=\S*[ \t]+)*(?:/usr)?(?:/bin/)?",
    r"(?:rm|rmdir|mv|cp|ln|touch|mkdir|tee|chmod|chown|truncate|dd|patch|glla",
    r"|(?:sed|perl)(?:[ \t]+[^\s;|&]+)*?[ \t]+-[nErp]*i[^\s;|&]*",
    r"|git(?:[ \t]+-[cC][ \t]+\S+|[ \t]+--\S+)*[ \t]+(?:add|am|apply|bisect|checkout|cherry-pick|clean|commit|merge|mv",
    r"|pull|push|rebase|reset|restore|revert|rm|stash|switch|update-index|update-ref|worktree",
    r"|(?:branch|tag)[ \t]+(?:-[dDfmM]|\w\S*)|config[ \t]+(?:--(?:global|local)[ \t]+)?\w+\.\S+[ \t]+[^\s;|&]+)",
    r"|(?:npm|pnpm|yarn|bun|(?:uv[ \t]+|python3?[ \t]+-m[ \t]+)?pip3?|uv|poetry|cargo|gem|bundle|apt|apt-get|brew)",
    r"[ \t]+(?:i|ci|install|uninstall|add|remove|update|upgrade|publish)",
    r"|(?:cargo|go|ruff|deno)[ \t]+(?:fmt|format|fix))",
    r"(?:$|[\s;|&)])",
);

pub(super) fn plainly_writes(command: &str) -> bool {
    fn compile(pattern: &str) -> Regex {
        Regex::new(pattern).expect("the pattern is valid")
    }
    static STEPS: LazyLock<[(Regex, &str); 7]> =
        LazyLock::new(|| HARMLESS.map(|(pattern, stand_in)| (compile(pattern), stand_in)));
    static RULE: LazyLock<Regex> = LazyLock::new(|| compile(WRITES));
    let mut rest = command.to_owned();
    for (pattern, stand_in) in STEPS.iter() {
        rest = pattern.replace_all(&rest, *stand_in).into_owned();
    }
    RULE.is_match(&rest)
}

/// The rule as `shell-rule.ts` takes it.
pub fn plain_writes() -> Value {
    json!({"harmless": HARMLESS, "writes": WRITES})
}

#[cfg(test)]
mod tests {
    use super::plainly_writes;

    #[test]
    fn trying_the_code_is_no_write() {
        let commands = [
            "python -c 'import app; print(app.total([1, 2]) > 2)'",
            "for name in a b; do ./app \"$name\"; done",
            "git diff $(git merge-base main HEAD) -- src",
            "pip list 2>/dev/null | grep -i install",
            "python3 - <<'END'\nif 2 > 1:\n    rm = 1\nEND",
            "./app > /tmp/out 2>&1; rm -f /tmp/out",
            "cp -r src /tmp/copy && mkdir -p /tmp/copy/more",
            "[[ $a > $b ]] && echo $((3 > 2)) # rm > x",
            "git stash list; git branch --show-current; git config user.name",
            "cargo fmt --all --check && cargo run -- add 1",
            "sed -n 1,5p notes | grep -i rm",
        ];
        assert_eq!(commands.iter().find(|command| plainly_writes(command)), None);
    }

    #[test]
    fn what_plainly_writes_is_known_wherever_it_stands() {
        let commands = [
            "echo x > notes",
            "ls 2>errors",
            "ls && /bin/rm notes",
            "rm /tmp/out notes",
            "for name in *; do mv $name old; done",
            "echo $(touch x)",
            "ls | xargs -0 rm",
            "find . -exec rm {} +",
            "sed -n -i.bak p notes",
            "git -C sub commit -am x",
            "git stash",
            "git branch -D topic",
            "git config user.name x",
            "python3 -m pip install x",
            "cargo fmt",
            "CI=1 npx eslint --fix .",
            "glla goals ready",
        ];
        assert_eq!(commands.iter().find(|command| !plainly_writes(command)), None);
    }
}
