//! The gate in a repository of many files.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::measure::{cost, median};
use crate::scene;

const FILES: usize = 50_000;

/// From the end of the worker's turn to the goal's ending, by the journal. The instant reviewers and checks are in it.
pub fn gate() {
    let sandbox = scene::with_goals(12, "recheck: off");
    // Git reads a file again for as long as it is no older than the index, and a fresh checkout is like that for a second.
    sandbox.edit("plan.md", "test -f g1.txt", "sleep 1; test -f g1.txt");
    for number in 0..FILES {
        sandbox.write(&format!("src/{}/{}/{number}.txt", number / 2000, number / 50), format!("{number}\n"));
    }
    std::thread::sleep(Duration::from_secs(1));
    sandbox.commit("Many files");
    sandbox.git("repack -adq");
    sandbox.glla("goals ready").ok();
    let at = |event: &Value| event["at"].as_str().unwrap().parse::<Timestamp>().unwrap();
    let claims = sandbox.events("turn_ended").into_iter().filter(|event| event["step"] == "work");
    let gates = claims.zip(sandbox.events("ended")).skip(1);
    let gate = median(gates.map(|(claim, end)| at(&end).duration_since(at(&claim)).as_secs_f64()));
    let git = median((0..11).map(|_| cost(sandbox.command("git").arg("status")).seconds));
    println!(
        "  {FILES} files: a gate is {:.1} times git status ({:.0} ms, {:.0} ms)",
        gate / git,
        gate * 1e3,
        git * 1e3
    );
}
