//! `glla status`, as a person and a script read it.

use serde_json::json;

use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};
use crate::verify::cloned;

#[test]
fn status_follows_a_plan_from_draft_to_proof_and_names_the_next_command() {
    let sandbox = Sandbox::new();
    sandbox.plan(&format!("# Files\n\n{}  - tasks:\n    - [ ] find a pen\n{}", goal("one"), goal("two")));
    let status = sandbox.status();
    let expected = json!({
        "position": 1, "id": "one", "kind": "goal", "title": "Write one", "state": "draft", "line": 3,
        "verify": ["test -f one.txt"], "tasks": [{"text": "find a pen", "done": false}], "reason": null,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(status["goals"][0].get(key), Some(value), "{key}");
    }
    assert_eq!(
        json!([status["schema"], status["plan"], status["title"], status["run"]]),
        json!([1, "plan.md", "Files", null])
    );
    sandbox.glla("").ok().says("Next: glla goals ready");

    sandbox.on("work", &format!("reached working; await go; {HONEST_WORK}"));
    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("working");
    assert_eq!(sandbox.status()["run"]["pid"], run.child.id());
    sandbox.glla("status").ok().says("[ ] find a pen").says("Up next: Write two").says("Next: glla watch");
    sandbox.release("go");
    run.finish().ok().says("worker claims it is done");

    let sandbox = cloned(sandbox, "");
    sandbox.glla("status").ok().says("2 of 2 done").says("Next: glla verify");
    sandbox.edit("plan.md", "Write two", "Write more");
    sandbox.glla("status").ok().says("1 of 2 done").says("ticked with no sign-off");
}

#[test]
fn the_next_command_follows_a_review_and_a_dependency() {
    let sandbox = Sandbox::new();
    sandbox.plan(&format!("{}  - after: two\n{}{}", goal("one"), goal("two"), goal("three")));
    sandbox.glla("goals ready --no-start").ok();
    sandbox.glla("status").ok().says("plan.md (0 of 3 done)").says("Up next: Write two");
    sandbox.write("three.txt", "").commit("Write three");
    sandbox.glla("goals review three").ok();
    assert_eq!(sandbox.status()["next"], "glla goals complete three");
    sandbox.commit("Go on");
    assert_eq!(sandbox.status()["next"], "glla run");
    sandbox.glla("goal verify three").ok();
    sandbox.glla("goals complete three").exits(1).says("already done");
    sandbox.glla("goal cancel two").ok();
    let status = sandbox.status();
    assert_eq!(json!([status["up_next"], status["next"]]), json!([null, "glla goals reopen two"]));
    sandbox.glla("log -n 0").exits(2);
}
