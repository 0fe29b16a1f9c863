//! Kills the coordinator at random while it works a plan. `tests/soak` runs this at full size.

use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rustix::process::Signal;

use super::scene::Scene;
use crate::support::sandbox::{HONEST_WORK, Running, goal};

const PATIENCE: Duration = Duration::from_secs(120);

#[test]
fn random_kills_lose_no_goal_and_repeat_no_sign_off() {
    let number = |name, default| env::var(name).map_or(default, |value| value.parse().expect(name));
    let (goals, kills, seed) = (number("SOAK_GOALS", 5), number("SOAK_KILLS", 25), number("SOAK_SEED", 1));
    let ids: Vec<String> = (1..=goals).map(|number| format!("goal-{number}")).collect();
    let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
    let scene = Scene::with_goals(&ids);
    // Each loop keeps its first iteration and rolls back its second. Each goal that gives up is rolled back.
    let ending_in =
        |digit: char| Vec::from_iter(ids[..goals - 1].iter().copied().filter(|id| id.ends_with(digit)));
    let (loops, given_up) = (ending_in('3'), ending_in('4'));
    for id in &loops {
        let rules = format!("  - measure: `ls | grep -c {id}.txt`\n  - direction: max\n  - max: 2\n");
        scene.edit("plan.md", &goal(id), &format!("- [ ] loop: Write {id}\n  - id: {id}\n{rules}"));
    }
    scene.settings("on_blocked: next");
    scene.on(
        "work",
        &format!(
            r#"case $GLLA_GOAL in *2) setsid sleep 600 >/dev/null 2>&1 & ;; esac
            case $GLLA_GOAL in
              goal-{goals}) await all-killed ;;
              *3) echo $TURN >> turns.log ;;
              *4) touch $GLLA_GOAL.txt; commit; echo $TURN > loose.txt; decide blocked '"reason":"It gives up."'; exit ;;
            esac
            {HONEST_WORK}"#
        ),
    );
    scene.glla("goals ready --no-start").ok();

    let mut random = fastrand::Rng::with_seed(seed as u64);
    let (start, mut reach) = (Instant::now(), 8);
    for kill in 0..kills {
        // Each life is as long as it takes to spread the kills over all the goals.
        let done = scene.events("ended").len();
        let is_behind = done * kills < kill * (goals - 1);
        reach = if is_behind { reach + 2 } else { (reach * 3 / 4).max(3) };
        let mut run = scene.spawn("run");
        follow(&scene, &mut run, random.usize(..=reach), ids[goals - 1]);
        thread::sleep(Duration::from_micros(random.u64(..120_000)));
        assert_eq!(run.child.try_wait().unwrap(), None, "seed {seed}, kill {kill}:\n{}", run.output());
        run.signal(Signal::KILL);
        run.finish();
        if kill % 50 == 49 {
            println!("{} kills, {done} goals done, {:.0?}", kill + 1, start.elapsed());
        }
    }
    scene.release("all-killed");
    scene.glla("run").exits(i32::from(!given_up.is_empty()));

    let done = Vec::from_iter(ids.iter().copied().filter(|id| !given_up.contains(id)));
    assert_eq!(scene.sign_offs(), done);
    assert_eq!(scene.states().iter().filter(|state| *state == "done").count(), done.len());
    for id in &ids {
        assert_eq!(scene.repo.join(format!("{id}.txt")).exists(), done.contains(id), "{id}");
    }
    for id in loops.iter().chain(&given_up) {
        assert_ne!(scene.git(&format!("for-each-ref refs/glla/attempts/{id}")), "", "{id} lost its work");
    }
    for blocked in scene.events("blocked") {
        assert_eq!(blocked["reason"], "It gives up.");
    }
    assert_eq!(scene.events("turn_failed").len(), 0);
    scene.assert_clean();
    scene.assert_nothing_runs();
    scene.git("fsck --no-dangling");
    println!(
        "{kills} kills, {} sign-offs, a clean worktree and no process left, in {:.0?}",
        done.len(),
        start.elapsed()
    );
}

/// Waits until the journal has grown this many times, the run has ended, or only the last goal's work is left.
fn follow(scene: &Scene, run: &mut Running, mut steps: usize, last: &str) {
    let length = || fs::metadata(scene.repo.join(".git/glla/journal.jsonl")).map_or(0, |file| file.len());
    let (mut seen, mut since) = (length(), Instant::now());
    while steps > 0 && run.child.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(2));
        if length() != seen {
            (seen, since, steps) = (length(), Instant::now(), steps - 1);
        } else if since.elapsed().as_millis() > 200
            && scene.noted("turns").ends_with(&format!("work {last}\n"))
        {
            return;
        }
        assert!(since.elapsed() < PATIENCE, "the run hangs:\n{}", run.output());
    }
}
