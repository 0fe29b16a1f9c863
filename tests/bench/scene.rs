//! A repository whose agents answer at once.

use std::fs;

use crate::sandbox::{Sandbox, goal};

/// It starts no process but the worker's two calls of git.
const AGENT: &str = r#"
case $GLLA_STEP in
direct) echo '{"decision":"direct","instruction":"Do it."}' ;;
work) echo "$GLLA_GOAL" > "$GLLA_GOAL.txt"; git add "$GLLA_GOAL.txt"; git commit -q -m "$GLLA_GOAL"; echo '{"decision":"done"}' ;;
review) echo '{"decision":"approve","reason":"Fine."}' ;;
audit) echo '{"decision":"approve","evidence":[{"item":1,"command":"cat '"$GLLA_GOAL"'.txt","quote":"'"$GLLA_GOAL"'"}]}' ;;
follow-up) echo '{"decision":"findings","findings":[]}' ;;
esac
"#;

/// Goals `g1` to `gN`, each with a check of its own, under these settings.
pub fn with_goals(count: usize, settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let agent = sandbox.dir.join("instant.sh");
    fs::write(&agent, AGENT).unwrap();
    sandbox.only_settings(&format!("agents:\n  default: {{ command: [sh, {agent:?}] }}\n{settings}\n"));
    // Git's housekeeping would run in the background of whichever measurement came next.
    sandbox.git("config gc.auto 0");
    sandbox.plan(&(1..=count).map(|number| goal(&format!("g{number}"))).collect::<String>());
    sandbox
}
