//! Whatever earlier commits and checks left behind, the gate answers as a fresh clone does.

use fastrand::Rng;

use super::{confirm, planned};
use crate::support::sandbox::Ran;
use crate::support::table::check_rows;

const CHECKS: [&str; 2] = ["sh build.sh", "sh answer.sh | grep -qx hello"];
/// Ignored folders that tools keep their work in, one that is not ignored, and a tracked one.
const FOLDERS: [&str; 8] =
    ["build", "target", "target/debug/deps", "node_modules", ".venv/lib", "vendor", "loose", "src"];
const COMMITS: usize = 14;

#[test]
fn over_random_commits_the_gate_passes_exactly_what_a_fresh_clone_passes() {
    check_rows(
        &["1", "2", "3", "4"],
        |seed| seed,
        |seed| {
            let mut random = Rng::with_seed(seed.parse().unwrap());
            let sandbox = planned(&format!(
                "- [ ] goal: Greet\n  - verify: `{}`\n  - verify: `{}`\n",
                CHECKS[0], CHECKS[1]
            ));
            sandbox.settings("  supervisor: none\n  auditor: none");
            sandbox
                .write(".gitignore", "build\ntarget\nnode_modules\n.venv\nvendor\n")
                .write("Cargo.toml", "");
            sandbox.write("src/answer", "bye\n").commit("Start");
            confirm(&sandbox);

            // With few folders, a commit often reads what an earlier one built.
            let folders = random.choose_multiple(FOLDERS, 2);
            let mut answers = Vec::new();
            for _ in 0..COMMITS {
                let folder = random.choice(&folders).unwrap();
                let word = random.choice(["hello", "hello", "bye"]).unwrap();
                let write = format!("mkdir -p {folder}; echo {word} > {folder}/answer");
                let builds = [
                    write.clone(),
                    write.clone(),
                    format!("[ -e {folder}/answer ] || {{ {write}; }}"),
                    "true".to_owned(),
                ];
                sandbox.write("build.sh", random.choice(builds).unwrap());
                let read = if random.u8(..4) == 0 { random.choice(&folders).unwrap() } else { folder };
                sandbox.write("answer.sh", format!("cat {read}/answer"));
                sandbox.write("src/answer", random.choice(["hello\n", "bye\n"]).unwrap()).commit("Change");

                let gate = sandbox.glla("goals review greet");
                let [build, answer] = CHECKS;
                let script = format!(
                    "rm -rf ../clone; git clone -q . ../clone; cd ../clone; {build}; git checkout -q .; {answer}"
                );
                let clone = Ran::of(sandbox.command("bash").args(["-ec", &script]));
                assert_eq!(gate.code, clone.code, "{}\n{}", gate.stderr, sandbox.git("log -p -3"));
                answers.push(gate.code);
            }
            assert!(answers.contains(&0) && answers.contains(&1), "this seed proves nothing: {answers:?}");
        },
    );
}
