//! `glla draft-step`, called as the pi extension calls it.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::Value;

use crate::draft_terminal::drafted;
use crate::support::sandbox::{GLLA, Ran, Sandbox, goal, wait_until};

fn step(sandbox: &Sandbox, verb: &str, input: &str) -> Ran {
    let path = sandbox.dir.join("input");
    fs::write(&path, input).unwrap();
    Ran::of(
        sandbox.command(GLLA).arg("draft-step").args(verb.split(' ')).stdin(fs::File::open(path).unwrap()),
    )
}

#[track_caller]
fn done(sandbox: &Sandbox, verb: &str, input: &str) -> Value {
    step(sandbox, verb, input).ok().json()
}

#[track_caller]
fn refused(sandbox: &Sandbox, verb: &str, input: &str) -> String {
    let ran = step(sandbox, verb, input);
    assert_ne!(ran.code, 0);
    ran.json()["error"]["message"].as_str().unwrap().to_owned()
}

fn open(sandbox: &Sandbox, kind: &str) {
    done(sandbox, &format!("begin {kind} -"), "write it");
    done(sandbox, "reply -", "as \"plain\" $text");
}

#[test]
fn a_step_that_is_under_way_cannot_bring_a_cancelled_draft_back() {
    let mut sandbox = Sandbox::new();
    open(&sandbox, "goal");
    let mut reply = sandbox.command(GLLA);
    let mut reply =
        reply.args(["draft-step", "reply", "-"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    // More than a pipe holds, so the step has loaded the draft once this is written.
    reply.stdin.as_mut().unwrap().write_all(&vec![b' '; 2 << 20]).unwrap();
    sandbox.env.push(("GLLA_LOG".to_owned(), "debug".to_owned()));
    let cancel = sandbox.spawn("draft-step cancel");
    wait_until("the cancel waits or ends", || {
        ["waiting for another", "\"open\""].iter().any(|sign| cancel.output().contains(sign))
    });
    assert!(reply.wait().unwrap().success());
    cancel.finish().ok();
    assert_eq!(done(&sandbox, "show", "")["open"], false);
}

#[test]
fn a_draft_goes_from_request_to_confirmation() {
    let sandbox = Sandbox::new();
    assert_eq!(done(&sandbox, "show", "")["open"], false);
    let draft = done(&sandbox, "begin plan --research -", "write it");
    let instructions = draft["instructions"].as_str().unwrap();
    assert!(
        instructions.contains("ProposeDraft")
            && instructions.contains("thorough")
            && !instructions.contains("JSON"),
        "{instructions}"
    );
    assert!(refused(&sandbox, "begin goal -", "other").contains("open already"));
    assert!(refused(&sandbox, "propose -", &drafted("one")).contains("Ask first"));
    done(&sandbox, "reply -", "as \"plain\" $text");
    assert!(refused(&sandbox, "ready --no-start", "").contains("nothing has been proposed"));
    let shown = done(&sandbox, "propose -", &drafted("one"))["plan"].as_str().unwrap().to_owned();
    assert!(refused(&sandbox, "edit", "nothing").contains("no goal"));
    let edited = shown.replace("Write one", "Write my one");
    assert_eq!(done(&sandbox, "edit", &edited)["plan"], edited);
    sandbox.assert_clean();
    assert_eq!(done(&sandbox, "ready --no-start", "")["message"], "confirmed plan.md, with 1 goal open");
    assert_eq!(sandbox.read("plan.md"), edited);
    assert!(edited.contains("> as \"plain\" $text"));
    assert_eq!(sandbox.states(), ["ready"]);
    assert_eq!(done(&sandbox, "show", "")["open"], false);
}

#[test]
fn what_the_agent_writes_leaves_the_file_and_a_persons_save_stays() {
    let sandbox = Sandbox::with_goals(&["old"]);
    open(&sandbox, "plan");
    done(&sandbox, "writing", "");
    sandbox.plan(&(goal("old") + &drafted("one")));
    done(&sandbox, "written", "");
    sandbox.plan(&format!("# Mine\n\n{}", sandbox.read("plan.md")));
    assert_eq!(done(&sandbox, "show", "")["edited"], true);
    let saved = format!("# Mine\n\n{}", goal("old"));
    assert_eq!(sandbox.read("plan.md"), saved);
    let draft = done(&sandbox, "propose", "");
    assert_eq!(draft["notes"][0], "Ready also confirms these goals, which were not confirmed yet: old");

    // Its next edit finds its own text there, and overwriting the file harms nothing.
    done(&sandbox, "writing", "");
    assert!(sandbox.read("plan.md").contains("Write one"));
    sandbox.plan(&drafted("two"));
    let plan = done(&sandbox, "propose", "")["plan"].as_str().unwrap().to_owned();
    assert!(plan.starts_with(&saved) && plan.contains("Write two") && !plan.contains("Write one"), "{plan}");
    done(&sandbox, "cancel", "");
    assert_eq!(sandbox.read("plan.md"), saved);
}

#[test]
fn a_turn_that_was_cut_short_confirms_nothing_and_leaves_no_file() {
    let sandbox = Sandbox::new();
    open(&sandbox, "plan");
    done(&sandbox, "writing", "");
    sandbox.plan(&drafted("one"));
    sandbox.glla("goals ready --no-start").exits(2).says("there is no plan");
    assert_eq!(done(&sandbox, "propose", "")["proposed"], true);
    done(&sandbox, "cancel", "");
    sandbox.assert_clean();
}

#[test]
fn the_plan_comes_back_once_the_agents_pi_is_dead_and_no_sooner() {
    let sandbox = Sandbox::with_goals(&["old"]);
    open(&sandbox, "plan");
    done(&sandbox, "writing", "");
    sandbox.plan(&drafted("one")).glla("status").ok();
    assert_eq!(sandbox.read("plan.md"), drafted("one"));
    // This shell stands in for a pi that dies.
    sandbox.sh("glla draft-step writing; true");
    sandbox.plan(&drafted("two")).glla("status").ok();
    assert_eq!(sandbox.read("plan.md"), goal("old"));
    assert_eq!(done(&sandbox, "show", "")["edited"], true);
}

#[test]
fn a_run_with_auto_confirm_gets_a_draft_only_at_ready() {
    let sandbox = Sandbox::with_goals(&["old"]);
    sandbox.settings("auto_confirm: true\nreview: off");
    let _run = sandbox.spawn("run --watch");
    open(&sandbox, "goal");
    assert!(refused(&sandbox, "writing", "").contains("auto_confirm"));
    done(&sandbox, "propose -", &drafted("one"));
    wait_until("the old goal is done", || sandbox.states() == ["done"]);
    assert!(!sandbox.read("plan.md").contains("Write one"));
    done(&sandbox, "ready --no-start", "");
    wait_until("both are done", || sandbox.sign_offs() == ["old", "one"]);
    sandbox.glla("stop").ok();
}

#[test]
fn a_drafted_goal_confirms_only_itself_and_goes_first() {
    let sandbox = Sandbox::with_goals(&["old"]);
    open(&sandbox, "goal");
    done(&sandbox, "propose -", &drafted("one"));
    done(&sandbox, "ready --no-start", "");
    assert_eq!(sandbox.states(), ["ready", "draft"]);
    assert!(sandbox.read("plan.md").contains("> write it"));
}

#[test]
fn a_measure_is_tried_before_it_is_shown() {
    let sandbox = Sandbox::new();
    open(&sandbox, "loop");
    let proposal =
        |command| format!("1. [ ] loop: Shrink\n    - measure: `{command}`\n    - direction: min\n");
    assert!(refused(&sandbox, "propose -", &proposal("echo none")).contains("number"));
    let draft = done(&sandbox, "propose -", &proposal("wc -c < app.txt"));
    assert_eq!(draft["notes"][0], "the measure `wc -c < app.txt` reads 4 now");
}

#[test]
fn no_agent_can_answer_or_confirm() {
    let sandbox = Sandbox::new();
    open(&sandbox, "plan");
    done(&sandbox, "propose -", &drafted("one"));
    for marks in ["GLLA_ROLE=drafter GLLA_WORKTREE=$PWD", "GLLA_PI=1 PI_SESSION_ID=1"] {
        for verb in ["reply -", "propose -", "edit", "ready --no-start", "cancel"] {
            let script = format!("echo yes | {marks} glla draft-step {verb}");
            Ran::of(sandbox.command("bash").args(["-c", &script])).exits(1).says("may not");
        }
    }
    sandbox.assert_clean();
    assert_eq!(done(&sandbox, "show", "")["proposed"], true);
}

#[test]
fn setup_and_checks_are_tried_and_what_fails_goes_back_once() {
    let sandbox = Sandbox::new();
    sandbox.plan(&format!("---\nchecks: [ls]\n---\n{}", goal("old")));
    open(&sandbox, "plan");
    let block = "1. [ ] goal: New\n    - failure mode: a stub\n    - discriminator: it runs\n";
    let lacking = format!("---\nchecks: [cat built]\n---\n{block}");
    assert!(refused(&sandbox, "propose -", &lacking).contains("built: No such file"));
    assert!(done(&sandbox, "propose -", &lacking)["notes"].to_string().contains("`cat built` failed"));
    let shown =
        done(&sandbox, "propose -", &format!("---\nchecks: [cat built]\nsetup: touch built\n---\n{block}"));
    assert!(
        shown["plan"].as_str().unwrap().contains("setup: [")
            && !shown["notes"].to_string().contains("failed")
    );
    assert!(!sandbox.repo.join("built").exists());
}

#[test]
fn only_what_changed_while_the_drafters_command_ran_is_undone() {
    let sandbox = Sandbox::new();
    sandbox.write("gone.txt", "kept\n").commit("More");
    open(&sandbox, "goal");
    sandbox.write("mine.txt", "mine\n").write("app.txt", "my edit\n");
    done(&sandbox, "trying", "");
    sandbox.sh("echo its >> app.txt; rm gone.txt; mkdir out; touch out/new");
    assert!(
        done(&sandbox, "tried", "")["undone"]
            .as_str()
            .unwrap()
            .starts_with("app.txt, gone.txt, out/new changed")
    );
    assert_eq!(sandbox.sh("cat app.txt gone.txt mine.txt; ls out"), "my edit\nkept\nmine");
    sandbox.write("later.txt", "mine\n");
    assert_eq!(done(&sandbox, "tried", "")["undone"], Value::Null);
}
