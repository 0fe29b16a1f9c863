//! `glla status`, against `git status` and as its input grows.

use crate::measure::{Cost, cost, in_turn, median};
use crate::sandbox::{GLLA, Sandbox};
use crate::scene;

pub fn against_git() {
    let sandbox = scene::with_goals(100, "recheck: off");
    sandbox.glla("goals ready").ok();
    let git = || cost(sandbox.command("git").arg("status")).seconds;
    let (glla, git) = in_turn(101, || status(&sandbox).seconds, git);
    println!(
        "  100 done goals: {:.2} times git status ({:.1} ms, {:.1} ms)",
        glla / git,
        glla * 1e3,
        git * 1e3
    );
    grow("confirmed goals", [1_000, 10_000], |goals| {
        let sandbox = scene::with_goals(goals, "");
        sandbox.glla("goals ready --no-start").ok();
        typical(|| status(&sandbox))
    });
}

/// Nothing is confirmed, as in a fresh clone, so only history can say what the ticks are worth.
pub fn with_long_history() {
    grow("commits", [10_000, 100_000], |commits| {
        let sandbox = scene::with_goals(3, "");
        sandbox.glla("goals ready").ok();
        sandbox.glla("goals clear --yes").ok();
        sandbox.sh(&format!(
            r#"{{ echo "reset refs/heads/main"; echo "from $(git rev-parse HEAD)"; seq {commits} |
            awk -v now=$(date +%s) '{{ print "commit refs/heads/main\ncommitter Test <test@example.com> " now " +0000\ndata 2\nx" }}'
            }} | git fast-import --quiet"#
        ));
        typical(|| status(&sandbox))
    });
}

fn grow(what: &str, sizes: [usize; 2], measure: impl Fn(usize) -> Cost) {
    let [small, large] = sizes.map(|size| {
        let cost = measure(size);
        println!("  {size} {what}: {:.1} ms, {:.1} MiB", cost.seconds * 1e3, cost.peak_mib);
        cost
    });
    let (time, memory) = (large.seconds / small.seconds, large.peak_mib / small.peak_mib);
    println!(
        "  {} times the input takes {time:.1} times the time and {memory:.1} times the memory",
        sizes[1] / sizes[0]
    );
}

fn typical(run: impl Fn() -> Cost) -> Cost {
    let costs: Vec<Cost> = (0..9).map(|_| run()).collect();
    Cost {
        seconds: median(costs.iter().map(|cost| cost.seconds)),
        peak_mib: median(costs.iter().map(|cost| cost.peak_mib)),
    }
}

fn status(sandbox: &Sandbox) -> Cost {
    cost(sandbox.command(GLLA).arg("status"))
}
