//! Follows `docs/tutorial.md`: saves its `file=` blocks, runs its `console` blocks, and compares what they print.

use regex::Regex;

use crate::support::sandbox::{Ran, Sandbox};

const PAGE: &str = include_str!("../../docs/tutorial.md");

/// Merges in the bare remote, as GitHub would.
const GH: &str = r#"#!/bin/bash -e
case "$1 $2" in
  "pr list") echo '[]' ;;
  "pr create") cat > /dev/null; echo https://github.com/you/shop/pull/1 ;;
  "pr merge")
    git clone -q "$SANDBOX/remote" "$SANDBOX/merging"
    cd "$SANDBOX/merging"
    git merge -q --no-ff -m 'Merge the pull request' "origin/$3"
    git push -q ;;
  *) exit 1 ;;
esac
"#;

fn without_hashes_and_durations(text: &str) -> String {
    let unstable = Regex::new(r"\b[0-9a-f]{7,64}\b|\b(\d+m )?\d+(\.\d+)?m?s\b").unwrap();
    text.lines().map(|line| format!("{}\n", unstable.replace_all(line.trim_end(), "X"))).collect()
}

/// A line `...` on the page stands for any number of lines.
fn is_shown(printed: &str, shown: &str) -> bool {
    let pattern: String = without_hashes_and_durations(shown)
        .lines()
        .map(|line| match line {
            "..." => r"(?:.*\n)*".to_owned(),
            _ => regex::escape(line) + r"\n",
        })
        .collect();
    Regex::new(&format!("^{pattern}$")).unwrap().is_match(&without_hashes_and_durations(printed))
}

#[test]
fn its_commands_print_what_it_shows() {
    let sandbox = Sandbox::empty("shop");
    sandbox.write("../home/bin/gh", GH);
    sandbox.sh("chmod +x ~/bin/gh; rm ~/.config/glla/config.yaml");
    sandbox.sh("git init -q --bare ../remote; git remote add origin ../remote");

    for block in PAGE.split("```").skip(1).step_by(2) {
        let (kind, body) = block.split_once('\n').unwrap();
        if let Some((_, path)) = kind.split_once(" file=") {
            sandbox.write(path, body);
        } else if kind == "console" {
            for step in format!("\n{body}").split("\n$ ").skip(1) {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                let script = format!("exec 2>&1; {command}");
                let printed = Ran::of(sandbox.command("bash").arg("-ec").arg(script)).ok().stdout;
                assert!(is_shown(&printed, shown), "$ {command}\n{printed}\nThe tutorial shows:\n{shown}");
            }
        }
    }

    assert_eq!(sandbox.git("log -1 --format=%s"), "Merge the pull request");
    assert_eq!(sandbox.sign_offs(), ["discount"]);
    sandbox.assert_clean();
}
