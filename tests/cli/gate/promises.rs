//! What earlier goals and the confirmed plan still demand: protection, recheck, `after` and changed words.

use super::{GIVES_UP, assert_holds, confirm, noted, planned};
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};
use crate::support::table::check_rows;

/// A goal whose check notes each of its runs.
fn noting(id: &str) -> String {
    format!("- [ ] goal: {id}\n  - verify: `test -f {id}.txt; echo {id} >> $SANDBOX/ran`\n")
}

/// `one` is done, checks `one.txt` and protects `app.txt`. The worker will do `work` beside goal `two`.
fn after_one(work: &str) -> Sandbox {
    let sandbox = planned(&format!("---\n---\n{}  - protect: app.txt\n", goal("one")));
    sandbox.settings("limits: { rounds: 1 }\nreview: off").glla("goals ready").ok();
    sandbox.edit("plan.md", "- [x]", &format!("{}- [x]", goal("two")));
    sandbox.on("work", &format!("{work}; {HONEST_WORK}"));
    sandbox
}

#[test]
fn may_change_lifts_a_done_goals_protection_for_one_goal() {
    let sandbox = after_one("echo $GLLA_GOAL >> app.txt");
    sandbox.glla("goals ready").exits(1).says("step 4").says("app.txt");
    sandbox.edit("plan.md", "- id: two", "- id: two\n  - may change: app.txt").glla("goals ready").ok();
    sandbox.edit("plan.md", "- [x]", &format!("{}- [x]", goal("three")));
    sandbox.glla("goals ready").exits(1).says("app.txt");
    assert_eq!(sandbox.sign_offs(), ["one", "two"]);
}

#[test]
fn may_change_lets_a_goal_commit_a_link_that_leads_out() {
    let sandbox = planned(&goal("one"));
    sandbox.settings("limits: { rounds: 1 }").on("work", &format!("ln -sf /dev/null sink; {HONEST_WORK}"));
    sandbox.glla("goals ready").exits(1).says("sink").says("may change");
    sandbox.edit("plan.md", "- id: one", "- id: one\n  - may change: sink").glla("goals ready").ok();
}

#[test]
fn retire_lifts_a_done_goals_checks_and_protection() {
    let sandbox = after_one("rm -f one.txt app.txt");
    sandbox.glla("goals ready").exits(1);
    sandbox.edit("plan.md", "---\n", "---\nretire: [one]\n");
    assert!(!confirm(&sandbox).stderr.contains("matches no committed file"));
    sandbox.glla("goal resume").ok();
    assert_eq!(sandbox.states(), ["done", "done"]);
    assert!(!sandbox.evidence("two").contains("recheck"));
}

#[test]
fn a_goal_that_breaks_an_earlier_one_is_told_which_and_can_mend_it() {
    let sandbox = after_one("if [ $TURN = 2 ]; then rm one.txt; else touch one.txt; fi");
    sandbox.settings("review: off").glla("goals ready").ok();
    assert_holds(&sandbox.prompt("work", 3), &["breaks the done goal `one`", "test -f one.txt"]);
    assert_holds(&sandbox.evidence("two"), &["recheck of one", "Round 1, step 5"]);
}

#[test]
fn a_protect_that_matches_nothing_is_warned_of() {
    let sandbox = planned(&format!("{}  - protect: tets/**\n", goal("one")));
    confirm(&sandbox).says("`protect: tets/**` matches no committed file");
}

#[test]
fn recheck_covers_the_newest_goals_and_all_of_them_at_the_end() {
    let rows = [
        ("all", "a b a c b a d c b a"),
        ("1", "a b a c b d c b a"),
        ("end", "a b c d c b a"),
        ("off", "a b c d"),
    ];
    check_rows(
        &rows,
        |row| row.0,
        |(setting, order)| {
            let sandbox = planned(&["a", "b", "c", "d"].map(noting).concat());
            sandbox.settings(&format!("recheck: {setting}\nreview: off")).glla("goals ready").ok();
            assert_eq!(noted(&sandbox, "ran").join(" "), *order);
        },
    );
}

#[test]
fn equal_commands_run_once_a_pass_and_not_again_at_the_next_base() {
    let command = "echo x >> $SANDBOX/ran";
    let goals = format!("{}  - verify: `{command}`\n{}", goal("one"), goal("two"));
    let sandbox = planned(&format!("---\nchecks: ['{command}']\n---\n{goals}"));
    sandbox.glla("goals ready").ok();
    assert_eq!(noted(&sandbox, "ran").len(), 3, "one base and two heads");
}

#[test]
fn after_outranks_the_order_of_the_file() {
    let sandbox = planned(&format!("{}  - after: two\n{}", goal("one"), goal("two")));
    confirm(&sandbox);
    sandbox.glla("goal verify one").exits(1).says("comes after `two`");
    sandbox.glla("run").ok();
    assert_eq!(sandbox.sign_offs(), ["two", "one"]);
}

#[test]
fn a_goal_after_a_cancelled_one_is_not_worked() {
    let sandbox = planned(&format!("{}{}  - after: one\n", goal("one"), goal("two")));
    confirm(&sandbox);
    sandbox.glla("goal cancel one").ok();
    sandbox.glla("run").exits(1).says("comes after `one`, which is cancelled");
    assert_eq!(sandbox.steps().len(), 0);
}

#[test]
fn a_changed_promise_holds_the_run_until_it_is_restored() {
    let plan = format!("---\nchecks: ['true']\n---\n{}{}", goal("one"), goal("two"));
    let rows = [
        ("reworded", plan.replace("Write one", "Write less")),
        ("cancelled", plan.replacen("[ ]", "[-]", 1)),
        ("deleted", plan.replace(&goal("one"), "")),
        ("front matter", plan.replace("'true'", "")),
    ];
    check_rows(
        &rows,
        |row| row.0,
        |(words, changed)| {
            let sandbox = planned(&plan);
            confirm(&sandbox);
            sandbox.plan(changed).glla("run").exits(1).says(words).says("glla goals ready");
            assert_eq!((sandbox.steps().len(), sandbox.states().len()), (0, 2));
            assert_eq!(sandbox.read("plan.md"), *changed);
            sandbox.plan(&plan).glla("run").ok();
        },
    );
}

#[test]
fn a_goal_reworded_during_its_audit_is_judged_again_by_the_new_words() {
    let sandbox = planned(&goal("one"));
    sandbox.on("audit", "reached audit; await confirmed; approve");
    sandbox.on("work", &format!("[ $TURN = 1 ] || touch more.txt; {HONEST_WORK}"));
    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("audit");
    sandbox
        .edit("plan.md", "-f one.txt", "-f more.txt")
        .glla("goals ready")
        .ok()
        .says("+ - verify: `test -f more.txt`");
    sandbox.release("confirmed");
    run.finish().ok();
    assert_eq!(sandbox.turns("work"), 2);
    assert_holds(&sandbox.evidence("one"), &["| `test -f more.txt` | verify | exit 1 | exit 0 |"]);
}

#[test]
fn ready_will_not_drop_a_goal_that_has_unsigned_work() {
    let sandbox = planned("- [ ] goal: One\n");
    sandbox.on("work", GIVES_UP).glla("goals ready").exits(1);
    sandbox.edit("plan.md", "One", "Other");
    sandbox.glla("goals ready").exits(1).says("glla goal cancel one").says("- id: one");
    sandbox.edit("plan.md", "Other", "Other\n  - id: one").on("work", HONEST_WORK).glla("goals ready").ok();
    assert_holds(&sandbox.evidence("one"), &["app.txt, draft.txt, one.txt"]);
}

#[test]
fn terms_confirmed_during_a_goal_ride_with_its_sign_off_or_the_workers_commit() {
    for work in [HONEST_WORK, "touch one.txt; git add *.txt; git commit -qm Work"] {
        let sandbox = planned(&goal("one"));
        sandbox.on("work", GIVES_UP).glla("goals ready").exits(1);
        confirm(sandbox.write(".glla/config.yaml", "recheck: all\r\n"));
        sandbox.on("work", work).glla("goal resume").ok();
        assert_holds(&sandbox.evidence("one"), &["Rounds: 1"]);
        sandbox.assert_clean();
    }
}

#[test]
fn sign_offs_outlive_the_private_state_the_refs_and_a_rebase() {
    let sandbox = planned(&goal("one"));
    sandbox.glla("goals ready").ok();
    for loss in [
        "rm -r .git/glla ~/.cache",
        "GIT_COMMITTER_NAME=Other git rebase -q --force-rebase --root",
        "git for-each-ref --format='delete %(refname)' refs/glla | git update-ref --stdin",
    ] {
        sandbox.sh(loss);
        sandbox.glla("goals ready").ok();
        assert_eq!((sandbox.states(), sandbox.turns("work")), (vec!["done".to_owned()], 1), "{loss}");
    }
}

#[test]
fn a_check_that_holds_less_than_it_seems_to_is_warned_of() {
    let sandbox = planned("");
    let inside = format!("`cd {} && test -f a`", sandbox.repo.display());
    let rows = [
        ("`test -f a` and `test -f b`", Some("`test -f b` is not run")),
        ("`test -f a`, `test -f b`", Some("`test -f b` is not run")),
        ("`$ test -f a`", Some("starts with a shell's prompt")),
        ("`cat a` prints `b`", None),
        (
            "\n    ```\n    ! grep -q TODO a\n    test -f b\n    ```",
            Some("although `! grep -q TODO a` fails"),
        ),
        (&inside, Some("out of the review checkout")),
        (&format!("{inside}\n  - checkout: worktree"), None),
    ];
    for (verify, words) in rows {
        let ran =
            sandbox.plan(&format!("- [ ] goal: Write a\n  - verify: {verify}\n")).glla("goals check").ok();
        assert_eq!(ran.stdout.contains("warning:"), words.is_some(), "{verify}: {}", ran.stdout);
        ran.says(words.unwrap_or_default());
    }
}

#[test]
fn a_worker_that_amended_its_base_is_told_a_way_back_that_works() {
    let sandbox = planned(&goal("one"));
    sandbox.on(
        "work",
        r#"if [ "$TURN" = 1 ]; then touch one.txt; git add one.txt; git commit -q --amend --no-edit
           else $(grep -o 'git reset --soft [0-9a-f]*' "$PROMPT" | tail -1); commit; fi; decide done"#,
    );
    sandbox.glla("goals ready").ok().says("history was rewritten");
    assert_eq!(sandbox.sign_offs(), ["one"]);
}

#[test]
fn a_rollback_names_what_it_leaves_in_place() {
    let sandbox = planned(&goal("one"));
    sandbox
        .on("work", &format!("git init -q nested; touch nested/file; {}", GIVES_UP.replace("commit;", "")));
    sandbox.glla("goals ready").exits(1);
    sandbox.glla("goal cancel").ok().says("for you to keep or remove: nested");
    assert!(sandbox.repo.join("nested/file").exists());
}

#[test]
fn a_check_that_the_clock_ended_says_so_and_an_endless_pipe_is_no_failure() {
    let sandbox = planned(
        "- [ ] goal: Slow\n  - verify: `sleep 60`\n  - timeout: 100ms\n- [ ] goal: Pipe\n  - verify: `yes | grep -q y`\n",
    );
    confirm(&sandbox);
    sandbox.glla("goals review slow").exits(1).says("a longer `timeout`");
    sandbox.glla("goals review pipe").ok();
}
