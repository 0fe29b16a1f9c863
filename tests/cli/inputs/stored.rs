//! Repositories that earlier releases left in the middle of a goal, as `tests/stored/make` stores them.

use crate::support::sandbox::Sandbox;

fn open(release: &str) -> Sandbox {
    let sandbox = Sandbox::empty("project");
    sandbox.only_settings("").sh(&format!(
        r#"stored={:?}/tests/stored/{release}
        git fast-import --quiet < "$stored/history"; git reset -q --hard
        cp "$stored/plan.md" .; cp -R "$stored/state" .git/glla"#,
        env!("CARGO_MANIFEST_DIR")
    ));
    sandbox
}

#[test]
fn release_0_1_is_read_proved_and_finished() {
    read_prove_and_finish("0.1");
}

#[test]
fn release_0_2_is_read_proved_and_finished() {
    read_prove_and_finish("0.2");
}

fn read_prove_and_finish(release: &str) {
    let sandbox = open(release);
    assert_eq!(sandbox.states(), ["accepted", "done", "cancelled", "active", "ready"]);
    let base = sandbox.git("rev-parse HEAD~");
    assert_eq!(sandbox.status()["goals"][3]["base"], base);
    sandbox.glla("log").ok().says("It cannot be done.");
    sandbox.glla("show done").ok().says("done.txt");
    sandbox.glla("verify --rerun").ok();
    assert_eq!(sandbox.git("show refs/glla/attempts/cancelled/1:cancelled.txt"), "cancelled");

    sandbox.glla("run").ok();
    assert_eq!(sandbox.states(), ["accepted", "done", "cancelled", "done", "done"]);
    assert_eq!(sandbox.sign_offs(), ["done", "live", "queued"]);
    let trailer = "log -1 --grep='Glla-Goal: live' --format='%(trailers:key=Glla-Base,valueonly)'";
    assert_eq!(sandbox.git(trailer), base);
    sandbox.glla("verify --rerun").ok();
    sandbox.assert_clean();
}
