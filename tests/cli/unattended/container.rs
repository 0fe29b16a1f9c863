//! Runs in a PID namespace, where the session that glla inherits has the id 0.

use std::process::Stdio;

use serde_json::json;

use super::scene::Scene;
use crate::support::acp::scripted;
use crate::support::sandbox::{GLLA, Ran, Sandbox};

const UNSHARE: [&str; 5] = ["--map-current-user", "--pid", "--kill-child", "--mount-proc", "sh"];

#[test]
fn orphans_are_reaped_and_goals_signed_off_as_the_first_process_and_below_it() {
    for start in [r#"exec "$0" goals ready"#, r#""$0" goals ready; exit"#] {
        let sandbox = Sandbox::new();
        let reaped = r#"job=$(cat "$SANDBOX/daemon"); while kill -0 $job; do sleep 0.01; done"#;
        sandbox.plan(&format!("- [ ] goal: One\n  - id: one\n  - verify: `{reaped}`\n  - timeout: 1m\n"));
        sandbox.on(
            "direct",
            r#"setsid -f sh -c 'echo $$ > "$SANDBOX/daemon"; exec sleep 600' >/dev/null 2>&1
            await daemon; decide direct '"instruction":"Do it."'"#,
        );
        let steps = json!([{"say": r#"{"decision":"done"}"#}, {"result": {"stopReason": "end_turn"}}]);
        let worker = json!({"backend": "acp", "command": scripted(json!({"session/prompt": steps})).command});
        sandbox.settings(&format!("  worker: {worker}\nlimits: {{ rounds: 1 }}"));

        let in_session_0 = format!(r#"test "$(cut -d' ' -f6 /proc/self/stat)" = 0 || exit 99; {start}"#);
        Ran::of(sandbox.command("unshare").args(UNSHARE).args(["-c", &in_session_0, GLLA])).ok();
        assert_eq!(sandbox.sign_offs(), ["one"]);
    }
}

#[test]
fn the_process_id_of_a_run_in_another_namespace_is_never_taken_for_one_of_ours() {
    let scene = Scene::with_goals(&["one"]);
    scene.hold_worker("").glla("goals ready --no-start").ok();
    let mut inside = scene.command("unshare");
    let run =
        inside.args(UNSHARE).args(["-c", r#""$0" run; exit"#, GLLA]).stderr(Stdio::null()).spawn().unwrap();
    scene.wait_for("working");
    let project = glla::project::Project::open_at(&scene.repo, None).unwrap();
    assert!(glla::project::Lock::is_held(&project));
    assert_eq!(glla::project::Lock::holder(&project), None);
    scene.glla("stop").ok();
    assert_eq!(run.wait_with_output().unwrap().status.code(), Some(1));
    scene.assert_nothing_runs();
}
