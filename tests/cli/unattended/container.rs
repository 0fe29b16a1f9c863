//! Runs in a PID namespace, where the session that glla inherits has the id 0.

use serde_json::json;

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
