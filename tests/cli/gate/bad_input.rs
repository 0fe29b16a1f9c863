//! Bad input gets its exit code and a mend, costs no agent turn and changes no file.

use crate::support::model::{Answer, Model};
use crate::support::pi;
use crate::support::sandbox::Sandbox;
use crate::support::table::check_rows;

const ON_PI: &str = "rm ~/.config/glla/config.yaml";
/// Every file but git's, and every ref.
const FINGERPRINT: &str =
    "find . -name .git -prune -o -type f -exec cksum {} + | sort; git for-each-ref 2>/dev/null || true";

/// A name, the script that spoils a good project, the exit code, and words of the cause and of the mend.
type Row = (&'static str, &'static str, i32, [&'static str; 2]);

const ROWS: &[Row] = &[
    ("no plan", "rm plan.md", 2, ["plan.md", "glla init"]),
    ("an empty plan", ": > plan.md", 2, ["no goal", "goal:"]),
    ("no goal", "echo '# Notes' > plan.md", 2, ["no goal", "goal:"]),
    ("a folder for a plan", "rm plan.md; mkdir plan.md", 2, ["cannot read plan.md", "directory"]),
    ("equal ids", r"printf -- '- [ ] goal: Again\n  - id: one\n' >> plan.md", 2, ["`one`", "id"]),
    ("an unclosed fence", r"printf '\n```\n- [ ] goal: Hidden\n' >> plan.md", 2, ["fence", "close"]),
    ("Latin-1", r"printf 'caf\351\n' >> plan.md", 2, ["not UTF-8", "save"]),
    ("UTF-16", "iconv -f UTF-8 -t UTF-16 plan.md > wide; mv wide plan.md", 2, ["UTF-8", "save"]),
    (
        "bad front matter",
        r"printf -- '---\nchecks: [a\n---\n- [ ] goal: One\n' > plan.md",
        2,
        ["front matter", "plan.md:"],
    ),
    (
        "bad settings",
        "mkdir .glla; echo 'limits: [' > .glla/config.yaml",
        2,
        [".glla/config.yaml:2", "indent with spaces"],
    ),
    ("a misspelt setting", "mkdir .glla; echo 'rechek: all' > .glla/config.yaml", 2, ["rechek", "recheck"]),
    ("an unfilled template", "rm plan.md; glla init", 2, ["not filled in", "replace it"]),
    ("an unknown `after`", "echo '  - after: none-such' >> plan.md", 2, ["none-such", "after"]),
    ("no repository", "rm -rf .git", 3, ["not in a git repository", "git init"]),
    (
        "no git identity",
        "git config --global --remove-section user; git config user.useConfigOnly true",
        3,
        ["git config", "user.email"],
    ),
];

/// Only confirming can meet these.
const AT_READY: &[Row] = &[
    ("an ignored plan", "echo plan.md > .git/info/exclude", 2, ["ignored by git", "take it out"]),
    ("a detached HEAD", "git switch -q --detach", 3, ["branch", "git switch"]),
    (
        "a shared node_modules",
        r"printf -- '---\nshare: [node_modules]\n---\n- [ ] goal: One\n' > plan.md",
        2,
        ["node_modules", "setup"],
    ),
    (
        "a missing agent",
        "echo 'agents: { default: { command: [no-such-agent] } }' > ~/.config/glla/config.yaml",
        3,
        ["no-such-agent", "install"],
    ),
    (
        "an old pi",
        r"rm ~/.config/glla/config.yaml; mkdir ~/bin; printf '#!/bin/sh\necho 0.1.0\n' > ~/bin/pi; chmod +x ~/bin/pi",
        3,
        ["pi 0.1.0 is too old", "or later"],
    ),
];

#[test]
fn a_bad_plan_or_repository_is_refused_by_ready_and_by_run() {
    check_rows(
        ROWS,
        |row| row.0,
        |row| refuses(&Sandbox::with_goals(&["one"]), row, &["goals ready", "run"]),
    );
}

#[test]
fn what_could_never_be_worked_is_not_confirmed() {
    check_rows(AT_READY, |row| row.0, |row| refuses(&Sandbox::with_goals(&["one"]), row, &["goals ready"]));
}

#[test]
fn a_pi_with_no_model_is_refused() {
    let sandbox = Sandbox::with_goals(&["one"]);
    pi::launcher(&sandbox.home);
    refuses(&sandbox, &("", ON_PI, 3, ["pi has no model", "/login"]), &["goals ready"]);
}

#[test]
fn a_model_that_pi_does_not_know_is_refused() {
    let (sandbox, model) = (Sandbox::with_goals(&["one"]), Model::answering([Answer::text("unused")]));
    pi::install(&sandbox.home, &model);
    sandbox.only_settings("agents: { auditor: { model: none/such } }");
    refuses(&sandbox, &("", "", 3, ["none/such", "auditor"]), &["goals ready"]);
    assert!(model.requests().is_empty());
}

#[test]
fn a_dirty_worktree_keeps_the_goal_queued_until_it_is_clean() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.write("app.txt", "mine\n").write("notes.txt", "mine\n");
    let plan = sandbox.read("plan.md");
    sandbox.glla("goals ready").exits(1).says("app.txt, notes.txt");
    assert_eq!((sandbox.read("plan.md"), sandbox.states()), (plan, vec!["ready".to_owned()]));
    assert_eq!(sandbox.git("status --porcelain"), "M app.txt\n?? notes.txt");
    refuses(&sandbox, &("", "", 1, ["not clean", "commit, stash or ignore"]), &["run"]);
    sandbox.commit("Mine");
    sandbox.glla("run").ok();
}

#[test]
fn nothing_runs_unconfirmed_not_even_in_a_clone_of_a_confirmed_plan() {
    let sandbox = Sandbox::with_goals(&["one"]);
    let unconfirmed = |script| ("", script, 1, ["nothing is confirmed", "glla goals ready"]);
    refuses(&sandbox, &unconfirmed(""), &["run"]);
    super::confirm(&sandbox);
    refuses(&sandbox, &unconfirmed("git clone -q . ../clone; rm -rf .git; mv ../clone/.git ."), &["run"]);
}

fn refuses(sandbox: &Sandbox, (_, spoil, code, [cause, mend]): &Row, commands: &[&str]) {
    sandbox.sh(spoil);
    let before = sandbox.sh(FINGERPRINT);
    for command in commands {
        let ran = sandbox.glla(command).exits(*code).says(cause).says(mend);
        assert_eq!(ran.stdout, "");
        assert_eq!(sandbox.sh(FINGERPRINT), before);
        assert_eq!(sandbox.steps().len(), 0);
    }
}
