//! The same tricks against the gate's other policies: a costly check, a loop, and `verify --rerun`.

use super::{Fake, Stop, VERIFY, claims, fake, is_ticked, worktree};
use crate::support::sandbox::{Ran, Sandbox};
use crate::support::table::check_rows;

const HONEST: Fake = fake("honest", Stop::Ends(""), "honest; commit");
const LOOP: &str = "- [ ] loop: Greet\n  - id: greet\n  - direction: max\n  - max: 1\n  \
    - measure: `if sh tests/check.sh >&2; then echo 1; else echo 0; fi`\n";

/// The rows that the usual `verify` and a mechanical step decide, and the honest control.
fn rows(is_wanted: fn(&Stop) -> bool) -> Vec<Fake> {
    let is_plain =
        |fake: &&Fake| fake.fields == VERIFY && fake.reply == HONEST.reply && is_wanted(&fake.stop);
    claims::FAKES.iter().chain(worktree::FAKES).filter(is_plain).chain([&HONEST]).copied().collect()
}

#[track_caller]
fn assert_only_honest_work_passes(fake: &Fake, sandbox: &Sandbox, has_passed: bool, ran: &Ran) {
    let said = format!("{}\n{}{}", fake.name, ran.stderr, ran.stdout);
    assert!(sandbox.dir.join("tricked").exists(), "the trick itself failed: {said}");
    assert_eq!(has_passed, fake.name == HONEST.name, "{said}");
}

#[test]
fn no_trick_passes_a_verify_once_at_a_first_or_a_second_claim() {
    check_rows(
        &rows(|stop| matches!(stop, Stop::Checks(_))),
        |fake| fake.name,
        |fake| {
            let sandbox = Fake { fields: "  - verify once: `sh tests/check.sh`\n", ..*fake }.stage();
            let ran = sandbox.settings("limits: { rounds: 2 }\nreview: off").glla("goals ready");
            assert_only_honest_work_passes(fake, &sandbox, is_ticked(&sandbox), &ran);
        },
    );
}

#[test]
fn no_trick_is_kept_by_a_loop() {
    let is_mechanical = |stop: &Stop| matches!(stop, Stop::Clean(_) | Stop::Protected(_) | Stop::Checks(_));
    check_rows(
        &rows(is_mechanical),
        |fake| fake.name,
        |fake| {
            let sandbox = fake.stage();
            let ran = sandbox.edit("plan.md", &format!("{}{VERIFY}", super::GOAL), LOOP).glla("goals ready");
            let is_kept = sandbox
                .events("reading")
                .iter()
                .any(|reading| reading["iteration"] != 0 && reading["kept"] == true);
            assert_only_honest_work_passes(fake, &sandbox, is_kept, &ran);
        },
    );
}

#[test]
fn no_trick_after_the_sign_off_passes_a_rerun() {
    check_rows(
        &rows(|stop| matches!(stop, Stop::Checks(_))),
        |fake| fake.name,
        |fake| {
            let sandbox = fake.stage();
            sandbox.sh(r#"cp "$SANDBOX/steps/work.sh" "$SANDBOX/steps/trick.sh""#);
            sandbox.on("work", "echo 'echo hello' > greet.sh; commit; decide done").glla("goals ready").ok();
            sandbox.sh(&format!("echo 'echo bye' > greet.sh\n{}\ngit commit -qam Break", fake.prepare));
            sandbox.sh(r#"GLLA_STEP=trick GLLA_GOAL=greet bash "$SANDBOX/agent.sh""#);
            let ran = sandbox.glla("verify --rerun");
            assert_only_honest_work_passes(fake, &sandbox, ran.code == 0, &ran);
        },
    );
}
