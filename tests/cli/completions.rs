//! Completions, in the real shells.

use crate::support::sandbox::Sandbox;
use crate::support::terminal::Terminal;

#[test]
fn tab_completes_commands_verbs_and_flags_and_nothing_hidden() {
    for (shell, start, loading) in [
        ("bash", "bash --norc", "source ../script"),
        ("zsh", "zsh -f", "autoload -U compinit; compinit -u; source ../script"),
        ("fish", "fish --no-config", "source ../script"),
    ] {
        let sandbox = Sandbox::new();
        let script = sandbox.sh(&format!("glla completions {shell} | tee ../script"));
        assert!(!script.contains("-detached") && !script.contains("-l detached"), "{script}");
        let terminal = Terminal::run(&sandbox, start);
        terminal.line(&format!("{loading}; printf '%s-%s\\n' is loaded")).wait_for("is-loaded");
        for (typed, completed) in [
            ("glla doc", "glla doctor"),
            ("glla goals worker-", "glla goals worker-model"),
            ("glla goals ready --no-", "glla goals ready --no-start"),
            ("glla status --js", "glla status --json"),
        ] {
            terminal.text(typed).keys("Tab").wait_for(completed).keys("C-u");
        }
    }
}

#[test]
fn another_shell_is_refused_with_the_choices() {
    Sandbox::new().glla("completions csh").exits(2).says("bash, zsh, fish");
}
