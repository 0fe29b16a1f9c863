//! Commands whose time must grow no faster than the plan.

use crate::measure::cost;
use crate::sandbox::GLLA;
use crate::scene;

pub fn check_and_wipe() {
    let [few, many] = [1000, 10_000].map(|goals| {
        let sandbox = scene::with_goals(goals, "");
        let protecting = |line: &str| match line.strip_prefix("  - id: ") {
            Some(id) => format!("{line}\n  - protect: checks/{id}.sh\n"),
            None => format!("{line}\n"),
        };
        sandbox.plan(&sandbox.read("plan.md").lines().map(protecting).collect::<String>());
        for number in 1..=goals {
            sandbox.write(&format!("checks/g{number}.sh"), "true\n");
        }
        sandbox.commit("Checks");
        sandbox.glla("goals ready --no-start").ok();
        [["goals", "check"], ["wipe", "--yes"]]
            .map(|command| cost(sandbox.command(GLLA).args(command)).seconds)
    });
    for (name, (few, many)) in ["goals check", "wipe"].into_iter().zip(few.into_iter().zip(many)) {
        println!("  {name}: {few:.2} s for 1,000 goals, and {:.1} times that for 10,000", many / few);
    }
}
