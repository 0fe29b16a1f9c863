//! The review checkout and the baseline: what checks see, and what they cannot reach.

use super::{assert_holds, confirm, noted, planned};
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};

const REJECTS_ONCE: &str =
    r#"if [ $TURN = 1 ]; then decide reject '"objections":["look again"]'; else approve; fi"#;

fn with_ignored_data(plan: &str) -> Sandbox {
    let sandbox = planned(plan);
    sandbox.write(".gitignore", "data\nbuild\n*.log\n").write("data/rows", "42\n").commit("Ignore");
    sandbox.settings("limits: { rounds: 1 }\nreview: off");
    sandbox
}

#[test]
fn each_commit_is_cleaned_but_for_what_the_plan_keeps_and_then_set_up() {
    let verify = "echo $(ls -d *.log build/*) >> $SANDBOX/seen; touch left.log build/warm; test -f one.txt";
    let plan = format!(
        "---\nkeep: [build]\nsetup: mkdir -p build; touch setup.log build/made\n---\n- [ ] goal: One\n  - verify: `{verify}`\n"
    );
    let sandbox = with_ignored_data(&plan);
    sandbox.glla("goals ready").ok().says("mkdir -p build");
    assert_eq!(noted(&sandbox, "seen"), ["build/made setup.log", "build/made build/warm setup.log"]);
    assert_eq!(sandbox.git("status --porcelain --ignored"), "!! data/");
    assert_holds(
        &sandbox.evidence("one"),
        &["Read this first", "kept from earlier commits' checks (`keep`): `build`"],
    );
    sandbox.glla("verify --rerun").ok();
    assert_eq!(noted(&sandbox, "seen")[2], "build/made setup.log", "a rerun is cold");
}

#[test]
fn a_check_that_needs_an_ignored_path_is_told_the_three_ways_out() {
    let plan = "---\n---\n- [ ] goal: One\n  - verify: `cat one.txt data/rows`\n";
    for (from, to, caveat) in [
        ("---\n", "---\nshare: [data]\n", "shared with the checks: `data`"),
        ("---\n", "---\ncheckout: worktree\n", "ran in the worktree"),
        ("One\n", "One\n  - checkout: worktree\n", "ran in the worktree"),
    ] {
        let sandbox = with_ignored_data(plan);
        let refused = sandbox.glla("goals ready").exits(1);
        assert_holds(&refused.stderr, &["ignored paths: data", "`setup`, `share` or `checkout: worktree`"]);
        confirm(sandbox.edit("plan.md", from, to));
        sandbox.glla("goal resume").ok();
        assert_holds(&sandbox.evidence("one"), &[caveat, "42"]);
        assert_eq!(sandbox.read("data/rows"), "42\n");
    }
}

#[test]
fn checks_and_the_auditor_lose_the_paths_that_lead_into_the_worktree() {
    let note =
        r#"echo "$PWD|${VIRTUAL_ENV-none}|${PYTHONPATH-none}|${NODE_PATH-none}|$PATH" >> $SANDBOX/seen"#;
    let mut sandbox = planned(&format!("- [ ] goal: One\n  - verify once: `{note}`\n"));
    let repo = sandbox.repo.display().to_string();
    let path = format!("{repo}/.venv/bin:{}", sandbox.sh("echo $PATH"));
    let variables = [
        ("PATH", path),
        ("VIRTUAL_ENV", format!("{repo}/.venv")),
        ("PYTHONPATH", format!("{repo}/src:/opt/python")),
        ("NODE_PATH", format!("{repo}/node_modules")),
    ];
    sandbox.env.extend(variables.map(|(name, value)| (name.to_owned(), value)));
    sandbox.on("audit", &format!("{note}; approve")).glla("goals ready").ok();
    let seen = noted(&sandbox, "seen");
    assert_eq!((seen.len(), &seen[0]), (2, &seen[1]));
    let (checkout, rest) = seen[0].split_once('|').unwrap();
    assert!(checkout.starts_with(&format!("{}/", sandbox.home.display())), "{checkout}");
    assert!(rest.starts_with(&format!("none|/opt/python|none|{checkout}/.venv/bin:")), "{rest}");
    assert!(!rest.contains(&repo), "{rest}");
}

#[test]
fn verify_once_has_no_baseline_and_no_recheck_and_its_pass_is_kept_for_the_tree() {
    let once = "- [ ] goal: One\n  - verify once: `echo x >> $SANDBOX/ran`\n";
    for (second_turn, runs) in [("true", 1), ("touch more.txt", 2)] {
        let sandbox = planned(&format!("{once}{}", goal("two")));
        let work = format!("[ $TURN = 2 ] && {second_turn}; {HONEST_WORK}");
        sandbox.on("work", &work).on("audit", REJECTS_ONCE).glla("goals ready").ok();
        assert_eq!(noted(&sandbox, "ran").len(), runs);
    }
}

#[test]
fn a_goals_timeout_outranks_the_limit_and_ends_the_whole_check() {
    let verify = "if [ -f hang ]; then sleep 600 & echo $! > $SANDBOX/pid; wait; fi";
    let sandbox = planned(&format!("- [ ] goal: One\n  - verify: `{verify}`\n  - timeout: 3s\n"));
    sandbox.on("work", "if [ $TURN = 1 ]; then touch hang; else rm hang; touch ok; fi; commit");
    sandbox.glla("goals ready").ok();
    assert_holds(&sandbox.prompt("work", 2), &["timed out"]);
    assert_eq!(sandbox.sh("ps -o stat= -p $(cat $SANDBOX/pid) | grep -v Z || true"), "");
}

#[test]
fn a_project_that_is_broken_at_the_base_costs_no_turn_until_a_person_says_so() {
    for terms in ["checks: [cat one.txt]", "setup: cat one.txt"] {
        let sandbox = planned(&format!("---\n{terms}\n---\n{}", goal("one")));
        sandbox.glla("goals ready").exits(1).says("before any work").says("one.txt: No such file");
        assert_eq!((sandbox.states(), sandbox.steps().len()), (vec!["blocked".to_owned()], 0));
        sandbox.glla("goal resume").ok();
        assert_holds(&sandbox.prompt("work", 1), &["cat one.txt"]);
    }
}

#[test]
fn a_plan_check_that_is_the_goals_own_verify_may_fail_at_the_base() {
    planned(&format!("---\nchecks: [test -f one.txt]\n---\n{}", goal("one"))).glla("goals ready").ok();
}

#[test]
fn a_check_that_proves_nothing_is_said_to_by_the_status_the_reviewers_and_the_evidence() {
    let sandbox = planned("- [ ] goal: One\n  - verify: `cat app.txt`\n- [ ] goal: Two\n");
    sandbox.on("review", "glla status >> $SANDBOX/status; approve");
    sandbox.glla("goals ready").ok().says("no command checks");
    let status = noted(&sandbox, "status").join("\n");
    for text in [status, sandbox.prompt("review", 1), sandbox.prompt("audit", 1), sandbox.evidence("one")] {
        assert_holds(&text, &["nothing alone"]);
    }
    assert_holds(&sandbox.evidence("two"), &["No command checks this goal"]);
}

#[test]
fn a_checkout_that_was_deleted_or_wrecked_is_made_again() {
    for wreck in [
        "rm -rf ~/.cache/glla",
        "rm -rf ~/.cache/glla/checkouts/*/git/*",
        "rm -rf ~/.cache/glla/checkouts/*/files",
    ] {
        let sandbox = planned(&goal("one"));
        sandbox.on("work", &format!("{wreck}; {HONEST_WORK}")).on("review", &format!("{wreck}; approve"));
        sandbox.glla("goals ready").ok();
        assert_holds(&sandbox.evidence("one"), &["Rounds: 1"]);
    }
}

#[test]
fn a_check_cannot_confirm_or_cancel() {
    let sandbox = planned("- [ ] goal: One\n  - verify once: `cd $GLLA_WORKTREE; ! glla goal cancel one`\n");
    sandbox.glla("goals ready").ok();
    assert_holds(&sandbox.evidence("one"), &["Outcome: done", "person"]);
}
