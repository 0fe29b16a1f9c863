//! A whole run, against a shell loop that starts only what any proof must.

use std::time::{Duration, Instant};

use crate::measure::{cost, footprint, in_turn};
use crate::sandbox::GLLA;
use crate::scene;

const FLOOR: &str = r#"
check() { (cd "$SANDBOX/checkout" && exec bash -e -o pipefail -c "$1"); }
turn() { GLLA_STEP=$1 sh "$SANDBOX/instant.sh"; }
for ((number = 1; number <= $1; number++)); do
  export GLLA_GOAL=g$number
  check "test -f $GLLA_GOAL.txt" && exit 1
  turn direct
  turn work
  git status --porcelain
  git -C "$SANDBOX/checkout" checkout -q --detach main
  check "test -f $GLLA_GOAL.txt"
  turn review
  turn audit
  check "cat $GLLA_GOAL.txt"
  git status --porcelain
  echo "$GLLA_GOAL done" >> plan.md
  git commit -q -m "Sign off $GLLA_GOAL" plan.md
done
"#;

pub fn against_floor() {
    compare(20, "recheck: 25", 7);
    let (few, many) = (compare(20, "recheck: end", 7), compare(200, "recheck: end", 3));
    println!("  the ratio grows {:.2} times from 20 to 200 goals", many / few);
}

/// One run of 2,000 goals, with the coordinator's memory as it goes.
pub fn long_run() {
    const GOALS: usize = 2000;
    let sandbox = scene::with_goals(GOALS, "recheck: end");
    let start = Instant::now();
    let mut run = sandbox.spawn("goals ready");
    let mut samples = Vec::new();
    for tenth in [1, 5, 9] {
        let evidence = sandbox.repo.join(format!(".glla/evidence/g{}.md", GOALS * tenth / 10));
        while !evidence.exists() {
            assert!(run.child.try_wait().unwrap().is_none(), "{}", run.output());
            std::thread::sleep(Duration::from_millis(100));
        }
        samples.push(format!("{:.1} MiB after {}", footprint(run.child.id()).0, GOALS * tenth / 10));
    }
    assert!(run.child.wait().unwrap().success());
    report(GOALS, "recheck: end", start.elapsed().as_secs_f64(), floor(GOALS));
    println!("  the coordinator holds {} goals", samples.join(", "));
}

fn compare(goals: usize, settings: &str, rounds: usize) -> f64 {
    let run = || {
        let sandbox = scene::with_goals(goals, settings);
        let seconds = cost(sandbox.command(GLLA).args(["goals", "ready"])).seconds;
        assert_eq!(sandbox.sign_offs().len(), goals);
        seconds
    };
    let (glla, floor) = in_turn(rounds, run, || floor(goals));
    report(goals, settings, glla, floor)
}

fn floor(goals: usize) -> f64 {
    let sandbox = scene::with_goals(goals, "");
    sandbox.commit("Plan");
    sandbox.git(r#"worktree add -q --detach "$SANDBOX/checkout""#);
    cost(sandbox.command("bash").args(["-ec", FLOOR, "floor", &goals.to_string()])).seconds
}

fn report(goals: usize, settings: &str, glla: f64, floor: f64) -> f64 {
    println!("  {goals} goals, {settings}: {:.2} times the floor ({glla:.2} s, {floor:.2} s)", glla / floor);
    glla / floor
}
