//! What a coordinator holds and uses while it waits, and how soon it wakes.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::measure::{cost, footprint, median};
use crate::sandbox::{GLLA, wait_until};
use crate::scene;

const IDLE: Duration = Duration::from_secs(30);

pub fn idle_and_save() {
    let sandbox = scene::with_goals(20, "");
    sandbox.glla("goals ready --no-start").ok();
    let run = sandbox.spawn("run --watch");
    wait_until("it is idle", || {
        sandbox.sign_offs().len() == 20 && sandbox.status()["run"]["activity"] == "idle"
    });
    let (_, before) = footprint(run.child.id());
    sleep(IDLE);
    let (memory, after) = footprint(run.child.id());
    println!("  idle after 20 goals: {memory:.1} MiB, {} ms of CPU in {} s", after - before, IDLE.as_secs());

    let reactions = (0..21).map(|_| {
        sleep(Duration::from_millis(50));
        let start = Instant::now();
        sandbox.edit("plan.md", "[x]", "[ ]");
        while sandbox.read("plan.md").contains("[ ]") {
            sleep(Duration::from_micros(200));
        }
        start.elapsed().as_secs_f64() * 1e3
    });
    println!("  from a stale save to the tick being back: {:.0} ms", median(reactions));
}

pub fn flood() {
    let sandbox = scene::with_goals(1, "");
    sandbox.edit("plan.md", "test -f g1.txt", "test -f g1.txt; head -c 1000000000 < <(yes a line of output)");
    let cost = cost(sandbox.command(GLLA).args(["goals", "ready"]));
    println!("  1 GB of check output: at most {:.1} MiB, in {:.1} s", cost.peak_mib, cost.seconds);
}
