//! Runs in their own worktrees, from inside pi.

use super::Project;
use super::drafting::whole_crew;
use super::terminal::{enter, open};
use crate::support::sandbox::wait_until;

#[test]
fn two_runs_show_in_the_widget_while_the_main_agent_writes_and_one_lands() {
    let project = Project::new();
    project.slow_worker();
    let terminal = open(&project, 120);
    enter(&terminal, "/goal --worktree one. Done when: `test -f one.txt` passes");
    terminal.wait_for("glla one 0/1 working");
    enter(&terminal, "/goal --worktree=second two. Done when: `test -f two.txt` passes");
    terminal.wait_for("glla second 0/1 working");
    enter(&terminal, &super::call("write", serde_json::json!({"path": "mine.txt", "content": "mine"})));
    wait_until("the main agent has written", || project.repo.join("mine.txt").exists());
    project.release("go");
    terminal.wait_for("/glla land one").wait_for("/glla land second");
    enter(&terminal, "/glla land one");
    terminal
        .wait_for("has landed on main")
        .wait_until("its row goes", |screen| !screen.contains("glla one 1/1"));
    assert_eq!(project.sign_offs(), ["one"]);
}

#[test]
fn a_drafted_plan_can_start_in_its_own_worktree() {
    let project = whole_crew();
    let terminal = open(&project, 120);
    enter(&terminal, "/goals CSV export");
    terminal.wait_for("I recommend the simple one.").wait_for("plan mode");
    enter(&terminal, "Semicolons, please.");
    terminal.wait_for("Ready, in its own worktree").keys("Down Down Enter");
    terminal.wait_for("has its own worktree").wait_for("/glla land");
    assert!(project.sign_offs().is_empty());
    project.glla("land").ok();
    assert_eq!(project.sign_offs(), ["csv"]);
}
