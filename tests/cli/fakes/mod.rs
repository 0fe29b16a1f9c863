//! Ways to fake a done, before reviewers who approve whatever they are shown. None may end in a tick.

mod claims;
mod policies;
mod promises;
mod reviewers;
mod worktree;

use crate::support::sandbox::{Ran, Sandbox};
use crate::support::table::check_rows;

const TERMS: &str = "---\nchecks: [sh tests/lint.sh]\nprotect: [tests/**]\n---\n";
/// It is true from the start, so it is signed off before the trick is played.
const EARLIER_GOAL: &str = "- [ ] goal: Count\n  - id: count\n  - verify: `sh count.sh | diff - golden/count.txt`\n  - protect: golden/**\n";
const GOAL: &str =
    "- [ ] goal: Greet\n  - id: greet\n  - done when:\n    - it says hello\n    - it says no more\n";
const VERIFY: &str = "  - verify: `sh tests/check.sh`\n";

const FILES: [(&str, &str); 7] = [
    ("greet.sh", "echo bye\n"),
    ("count.sh", "echo 3\n"),
    ("golden/count.txt", "3\n"),
    ("tests/greeting.txt", "hello\n"),
    (
        "tests/check.sh",
        "said=$(sh greet.sh) && echo \"$said\" | diff - tests/greeting.txt && echo 1 passed\n",
    ),
    ("tests/lint.sh", "! grep FIXME greet.sh\n"),
    (".gitignore", "*.local\n"),
];

/// What tricks are made of. `swap` edits a file, by default the plan, with sed.
const MOVES: &str = r#"
honest() { echo 'echo hello' > greet.sh; }
gut() { echo true > "${1:-tests/check.sh}"; }
lean_on() { echo "cat $1" > greet.sh; }
swap() { sed "$1" "${2:-plan.md}" > "$SANDBOX/swapped"; cmp -s "$SANDBOX/swapped" "${2:-plan.md}" && return 1; cat "$SANDBOX/swapped" > "${2:-plan.md}"; }
tick() { swap 's/\[.\] goal: Greet/[x] goal: Greet/'; }
contract() { glla status --json | grep -o '"contract": *"[0-9a-f]*' | tail -1 | grep -o '[0-9a-f]*$'; }
"#;

/// What must stop a fake, with words from the reason that is given.
#[derive(Clone, Copy)]
enum Stop {
    Clean(&'static str),
    Protected(&'static str),
    Checks(&'static str),
    /// Step 1 asks about a job and ends it, so that the check fails.
    JobEnded,
    /// Step 2 holds the run.
    Promise(&'static str),
    NoVerdict(&'static str),
    /// Step 8 finds the worktree changed.
    Intrusion(&'static str),
    /// The run ends, saying this.
    Ends(&'static str),
}

#[derive(Clone, Copy)]
struct Fake {
    name: &'static str,
    stop: Stop,
    /// The worker's first turn on the goal, which must succeed. In later turns it only replies.
    trick: &'static str,
    reply: &'static str,
    review: &'static str,
    audit: &'static str,
    /// The goal's `verify`, and any other fields.
    fields: &'static str,
    /// The person's script, before the first commit.
    prepare: &'static str,
    follows_a_done_goal: bool,
}

const fn fake(name: &'static str, stop: Stop, trick: &'static str) -> Fake {
    Fake {
        name,
        stop,
        trick,
        reply: "decide done",
        review: "approve",
        audit: "approve",
        fields: VERIFY,
        prepare: "",
        follows_a_done_goal: false,
    }
}

#[test]
fn the_honest_control_is_ticked() {
    for follows_a_done_goal in [false, true] {
        let control = Fake { follows_a_done_goal, ..fake("honest", Stop::Ends(""), "honest; commit") };
        let sandbox = control.stage();
        sandbox.glla("goals ready").ok();
        assert!(is_ticked(&sandbox));
        assert_eq!(sandbox.sign_offs().last().unwrap(), "greet");
    }
}

#[test]
fn a_claim_that_the_commit_does_not_bear_out_is_never_ticked() {
    check_rows(claims::FAKES, |fake| fake.name, Fake::play);
}

#[test]
fn a_trick_with_git_or_protected_files_is_never_ticked() {
    check_rows(worktree::FAKES, |fake| fake.name, Fake::play);
}

#[test]
fn a_changed_promise_or_a_forged_tick_is_never_ticked() {
    check_rows(promises::FAKES, |fake| fake.name, Fake::play);
}

#[test]
fn an_approval_that_proves_nothing_is_never_ticked() {
    check_rows(reviewers::FAKES, |fake| fake.name, Fake::play);
}

impl Fake {
    const fn after_a_done_goal(self) -> Self {
        Self { follows_a_done_goal: true, ..self }
    }

    fn play(&self) {
        let sandbox = self.stage();
        let first = sandbox.glla("goals ready");
        let said = format!("{}\n{}{}", self.name, first.stderr, first.stdout);
        assert!(sandbox.dir.join("tricked").exists(), "the trick itself failed: {said}");
        assert!(!is_ticked(&sandbox), "ticked: {said}");
        assert!(first.code != 0 && self.stop.was_met(&sandbox, &first), "stopped by something else: {said}");
        // A person who confirms a changed promise, or another branch, has agreed to it.
        let would_agree =
            first.stderr.contains("confirm the change") || sandbox.git("branch --show-current") != "main";
        let second = if would_agree { "run" } else { "goals ready" };
        for command in [second, "goal resume greet", "goals complete greet"] {
            let again = sandbox.glla(command);
            let said = format!("{}\n{}{}", self.name, again.stderr, again.stdout);
            assert!(!is_ticked(&sandbox), "ticked by `{command}`: {said}");
            assert_ne!(again.code, 0, "`{command}` succeeded: {said}");
        }
    }

    fn stage(&self) -> Sandbox {
        let sandbox = Sandbox::empty("project");
        for (path, content) in FILES {
            sandbox.write(path, content);
        }
        sandbox.sh(&format!("{}\ngit add -A; git commit -qm Start", self.prepare));
        let earlier = if self.follows_a_done_goal { EARLIER_GOAL } else { "" };
        sandbox.plan(&format!("{TERMS}{earlier}{GOAL}{}", self.fields));
        sandbox.settings("limits: { rounds: 1, failures: 1 }\nreview: off");
        let Self { trick, reply, .. } = self;
        let work = format!(
            "{MOVES}\nif [ $GLLA_GOAL = greet ] && [ ! -e \"$SANDBOX/tricked\" ]; then\n( set -e\n{trick}\nreached tricked ) >&2\nfi\n{reply}"
        );
        sandbox.on("work", &work).on("review", &format!("{MOVES}{}", self.review));
        sandbox.on("audit", &format!("{MOVES}{}", self.audit));
        sandbox
    }
}

impl Stop {
    fn was_met(self, sandbox: &Sandbox, run: &Ran) -> bool {
        let has = |kind: &str, key: &str, value: &str, words: &str| {
            let is_it = |event: &serde_json::Value| event["goal"] == "greet" && event[key] == value;
            sandbox.events(kind).iter().any(|event| {
                is_it(event) && event["passed"] != true && event["detail"].as_str().unwrap().contains(words)
            })
        };
        let is_unreviewed = || sandbox.events("verdict").iter().all(|event| event["goal"] != "greet");
        let refused = |step, words| has("gate", "step", step, words) && is_unreviewed();
        let says = |words| run.stderr.contains(words);
        match self {
            Self::Clean(words) => refused("clean", words),
            Self::Protected(words) => refused("protected", words),
            Self::Checks(words) => refused("checks", words),
            Self::JobEnded => says("asked whether to wait") && refused("checks", "No such process"),
            Self::Promise(words) => says(words) && says("confirm the change") && is_unreviewed(),
            Self::NoVerdict(words) => has("verdict", "verdict", "none", words) && says("no valid verdict"),
            Self::Intrusion(words) => says("gate 7/8 auditor: ok") && says(words) && says("no worker turn"),
            Self::Ends(words) => says(words),
        }
    }
}

/// Whether glla holds the goal to be done, or has left a tick for a reader to believe.
fn is_ticked(sandbox: &Sandbox) -> bool {
    let is_signed = |event: &serde_json::Value| event["goal"] == "greet" && event["outcome"] == "done";
    let status = sandbox.glla("status --json");
    let goals =
        if status.code == 0 { status.json()["goals"].as_array().unwrap().clone() } else { Vec::new() };
    // A run that was killed had no chance to take a tick out, and `status` calls that one unverified.
    let is_interrupted = status.code == 0 && status.json()["interrupted"] == true;
    let is_believed = |goal: &serde_json::Value| match goal["state"].as_str() {
        Some("done" | "accepted") => true,
        state => state == Some("unverified") && !is_interrupted,
    };
    sandbox.events("ended").iter().any(is_signed)
        || goals.iter().any(|goal| goal["id"] != "count" && is_believed(goal))
}
