//! Rollback that loses nothing, and the evidence that every ending leaves.

use super::{GIVES_UP, assert_holds, confirm, planned};
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};
use crate::support::table::check_rows;

const LABELS: [&str; 6] =
    ["- Outcome: ", "- Changed: ", "- Evidence: ", "- Tests: ", "- Unresolved: ", "- Next: "];
const IMPOSSIBLE: &str = r#"decide impossible '"scope":"full","reason":"No such device."'"#;

/// Goal `one` is blocked, with a commit and an uncommitted file.
fn given_up() -> Sandbox {
    let sandbox = planned(&goal("one"));
    sandbox.on("work", GIVES_UP).glla("goals ready").exits(1);
    sandbox
}

#[test]
fn cancel_saves_everything_restores_the_base_and_says_how_to_get_it_back() {
    let sandbox = planned(&goal("one"));
    sandbox.write(".gitignore", ".env\n").write(".env", "mine\n").write("old.txt", "old\n").commit("More");
    sandbox.on("work", &format!("rm old.txt; echo made.log > .gitignore; touch made.log; echo .env >> .git/info/exclude; {GIVES_UP}"));
    sandbox.glla("goals ready").exits(1);
    let base = sandbox.git("rev-parse HEAD~");
    sandbox.sh(r"printf '\n## Log\n\n- my note\n' >> plan.md");
    let way_back = "git switch -c rescue refs/glla/attempts/one/1";
    sandbox.glla("goal cancel").ok().says(way_back);

    assert_eq!(sandbox.git("rev-parse HEAD~"), base);
    assert_eq!(sandbox.sh("ls; cat app.txt .env"), "app.txt\nmade.log\nold.txt\nplan.md\napp\nmine");
    assert_holds(&sandbox.git("show"), &[way_back, "+- [-] goal", "+- my note"]);
    sandbox.assert_clean();
    sandbox.glla("run").ok().says("1 cancelled");
    assert_eq!(
        sandbox.sh(&format!("{way_back} -q; cat app.txt draft.txt made.log .env")),
        "half\ndraft\nmine"
    );
}

#[test]
fn cancel_asks_before_it_undoes_a_persons_work() {
    let rows = [
        ("a commit", "echo mine > mine.txt; git add mine.txt; git commit -qm Mine"),
        ("an edit", "echo mine > mine.txt"),
        (
            "a recorded commit",
            "echo mine > mine.txt; git add mine.txt; git commit -qm Mine; glla goal resume --no-start",
        ),
    ];
    check_rows(
        &rows,
        |row| row.0,
        |(_, work)| {
            let sandbox = given_up();
            sandbox.sh(work);
            sandbox.glla("goal cancel").exits(1).says("--yes");
            assert_eq!(sandbox.sh("cat mine.txt app.txt"), "mine\nhalf");
            sandbox.glla("goal cancel --yes").ok();
            assert_eq!(sandbox.git("show refs/glla/attempts/one/1:mine.txt"), "mine");
            sandbox.assert_clean();
        },
    );
}

#[test]
fn cancel_stops_a_worker_in_its_turn_and_the_run_goes_on() {
    let sandbox = planned(&[goal("one"), goal("two")].concat());
    sandbox.on(
        "work",
        &format!("[ $TURN = 1 ] && {{ echo x > begun.txt; reached work; await never; }}; {HONEST_WORK}"),
    );
    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("work");
    sandbox.glla("goal cancel one").ok();
    run.finish().ok();
    assert_eq!(sandbox.states(), ["cancelled", "done"]);
    assert_eq!(sandbox.git("show refs/glla/attempts/one/1:begun.txt"), "x");
    assert!(!sandbox.repo.join("begun.txt").exists());
}

#[test]
fn cancel_ends_a_merge_that_the_worker_left_in_conflict() {
    let sandbox = planned(&goal("one"));
    let conflict = "git switch -qc side; echo side > app.txt; commit; git switch -q main; echo main > app.txt; commit; git merge side";
    sandbox
        .on("work", &format!(r#"{conflict}; decide blocked '"reason":"a conflict"'"#))
        .glla("goals ready")
        .exits(1);
    sandbox.glla("goal cancel").ok();
    assert_eq!(sandbox.sh("cat app.txt; test ! -e .git/MERGE_HEAD"), "app");
    assert_holds(&sandbox.git("show refs/glla/attempts/one/1:app.txt"), &["<<<<<<<"]);
    sandbox.assert_clean();
}

#[test]
fn on_blocked_next_rolls_back_and_works_what_does_not_depend_on_it() {
    let sandbox = planned(&format!("{}{}  - after: one\n{}", goal("one"), goal("two"), goal("three")));
    sandbox.settings("on_blocked: next\nreview: off");
    sandbox.on("work", &format!("if [ $TURN = 1 ]; then {GIVES_UP}; else {HONEST_WORK}; fi"));
    sandbox.glla("goals ready").exits(1).says("needs a person");
    assert_eq!(sandbox.states(), ["blocked", "ready", "done"]);
    assert_eq!(sandbox.sh("cat app.txt; git show refs/glla/attempts/one/1:draft.txt"), "app\ndraft");
    sandbox.assert_clean();
    sandbox.glla("goal resume one").ok();
    assert_eq!(sandbox.sign_offs(), ["three", "one", "two"]);
    assert_holds(&sandbox.evidence("one"), &["Changed: 1 file: one.txt"]);
}

#[test]
fn an_impossible_goal_is_rolled_back_and_fails_every_run_until_a_person_agrees() {
    let sandbox = planned(&[goal("one"), goal("two")].concat());
    sandbox.on("audit", &format!("if [ $TURN = 1 ]; then {IMPOSSIBLE}; else approve; fi"));
    sandbox.glla("goals ready").exits(1).says("ruled impossible");
    assert_eq!(sandbox.states(), ["cancelled", "done"]);
    assert!(!sandbox.repo.join("one.txt").exists());
    sandbox.glla("run").exits(1);
    sandbox.glla("goals ready").ok();
}

#[test]
fn a_second_attempt_is_kept_beside_the_first() {
    let sandbox = given_up();
    sandbox.glla("goal cancel").ok();
    sandbox.glla("goals reopen one").ok();
    sandbox.glla("run").exits(1);
    sandbox.glla("goal cancel").ok().says("refs/glla/attempts/one/2");
    assert_eq!(sandbox.git("for-each-ref refs/glla/attempts").lines().count(), 2);
}

#[test]
fn every_ending_has_the_six_label_recap() {
    let rows = [
        ("done", HONEST_WORK, "approve", "", "status", "Tests: 1 of 1 passed"),
        ("impossible: No such device.", HONEST_WORK, IMPOSSIBLE, "", "status", "rolled back 1 file: one.txt"),
        ("cancelled", GIVES_UP, "", "", "goal cancel", "Tests: not recorded"),
        ("wiped", GIVES_UP, "", "", "wipe --yes", "rolled back 2 files"),
        ("skipped", GIVES_UP, "", "on_blocked: next", "status", "refs/glla/attempts/one/1"),
    ];
    check_rows(
        &rows,
        |row| row.0,
        |(outcome, work, audit, settings, command, words)| {
            let sandbox = planned(&goal("one"));
            sandbox.on("work", work).on("audit", audit).settings(settings).glla("goals ready");
            sandbox.glla(command).ok();
            let evidence = sandbox.git("show HEAD:.glla/evidence/one.md");
            assert_holds(&evidence, &LABELS);
            assert_holds(&evidence, &[&format!("Outcome: {outcome}"), words]);
            assert_eq!(sandbox.events("ended").len(), 1);
        },
    );
}

#[test]
fn changed_and_tests_come_from_git_and_the_checks_whatever_the_worker_says() {
    let sandbox = planned(&goal("one"));
    let boasts =
        r#""changed":"everything","tests":"900 passed","next":"x\n- Tests: 900 passed\n## Checks <script>""#;
    sandbox.on("work", &format!("touch one.txt; commit; decide done '{boasts}'")).glla("goals ready").ok();
    let evidence = sandbox.evidence("one");
    assert_holds(&evidence, &["\n- Changed: 1 file: one.txt\n", "Tokens: not recorded", "Unresolved: none"]);
    assert_eq!((evidence.matches("\n- Tests: ").count(), evidence.matches("\n## Checks").count()), (1, 1));
    assert!(!evidence.contains(" <script>"), "{evidence}");
}

#[test]
fn no_secret_is_committed_wherever_it_turns_up() {
    let secrets = ["sk_live_*abc*_123", "from-the-env-file", "url-password"];
    let verify = "env | grep ACME; cat .env; test -f one.txt";
    for last_word in [
        "approve 'printenv ACME_API_KEY' \"$ACME_API_KEY\"",
        r#"decide impossible "\"scope\":\"full\",\"reason\":\"$ACME_API_KEY\"""#,
    ] {
        let mut sandbox =
            planned(&format!("---\nshare: [.env]\n---\n- [ ] goal: One\n  - verify: `{verify}`\n"));
        sandbox.sh("echo .env > .gitignore; echo 'export DB_PASSWORD=\"from-the-env-file\" # local' > .env");
        sandbox.commit("Ignore");
        sandbox.env.push(("ACME_API_KEY".into(), secrets[0].into()));
        sandbox.env.push(("ACME_URL".into(), "postgres://app:url-password@db/app".into()));
        let key = r#"\"it is $ACME_API_KEY\""#;
        let report =
            format!(r#"\"learnings\":[{key}],\"unresolved\":[{key}],\"tasks_new\":[{key}],\"next\":{key}"#);
        sandbox.on("work", &format!("echo $TURN > one.txt; commit; decide done \"{report}\""));
        let rejects = format!(r#"decide reject "\"objections\":[{key}]""#);
        sandbox.on("audit", &format!("if [ $TURN = 1 ]; then {rejects}; else {last_word}; fi"));
        confirm(&sandbox);
        sandbox.glla("run");
        assert_holds(&sandbox.evidence("one"), &["ACME_API_KEY=[masked]", "app:[masked]@db"]);
        let history = sandbox.git("log -p --all").replace('\\', "");
        for secret in secrets {
            assert!(!history.contains(secret), "{secret} is in:\n{history}");
        }
    }
}

#[test]
fn a_wipe_of_many_goals_leaves_each_its_evidence_and_a_clean_worktree() {
    let sandbox = planned(&(1..=70).map(|number| goal(&format!("g{number}"))).collect::<String>());
    confirm(&sandbox);
    sandbox.glla("wipe --yes").ok();
    sandbox.assert_clean();
    assert_eq!(sandbox.states(), ["cancelled"; 70]);
    assert_holds(&sandbox.evidence("g37"), &["# Write g37", "wiped"]);
}
