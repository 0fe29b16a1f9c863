//! What reviewers and people are given to read: what matters first, and nothing twice.

use super::{assert_holds, planned};
use crate::support::sandbox::{HONEST_WORK, goal};

#[test]
fn a_diff_has_source_first_and_only_the_names_of_lock_files_and_generated_files() {
    let sandbox = planned(&goal("one"));
    let files = "seq -f data-%g 30000 > a.csv; echo LOCKED > Cargo.lock; (echo '// @generated'; seq -f made-%g 900) > b.rs
                 mkdir tests; echo THE-TEST > tests/c.rs; echo THE-CODE > z.rs";
    sandbox.on("work", &format!("{files}; {HONEST_WORK}")).glla("goals ready").ok();
    let prompt = sandbox.prompt("audit", 1);
    let places = ["Cargo.lock, b.rs", "+THE-CODE", "+THE-TEST", "+data-1\n", "change is cut", "+one"];
    let places = places.map(|words| prompt.find(words).expect(words));
    assert!(places.is_sorted() && !prompt.contains("LOCKED") && !prompt.contains("made-1"), "{places:?}");
}

#[test]
fn marking_an_old_file_as_generated_does_not_hide_its_change() {
    let sandbox = planned(&goal("one"));
    let hiding = "(echo '# DO NOT EDIT'; seq -f hidden-%g 900) > app.txt";
    sandbox.on("work", &format!("{hiding}; {HONEST_WORK}")).glla("goals ready").ok();
    assert_holds(&sandbox.prompt("audit", 1), &["+hidden-900"]);
}

#[test]
fn passing_rechecks_are_one_line_and_one_row() {
    let sandbox = planned(&["a", "b", "c", "d", "e"].map(goal).concat());
    sandbox.glla("goals ready").ok();
    for (text, line) in
        [(sandbox.prompt("audit", 5), "reran 4 commands"), (sandbox.evidence("e"), "| 4 commands")]
    {
        assert!(text.contains(line) && !text.contains("a.txt"), "{text}");
    }
}

#[test]
fn a_clean_ending_has_no_dots_no_repeated_command_and_no_repeated_message() {
    let output = r"printf 'tests/test_a.py ....s [ 50%%]\n..... [100%%]\n...\n9 fine\n'; test -f one.txt";
    let sandbox = planned(&format!(
        "- [ ] goal: One\n  - id: one\n  - done when:\n    - a\n    - b\n  - verify: `{output}`\n"
    ));
    sandbox.on(
        "audit",
        r#"if [ $TURN = 1 ]; then decide reject '"objections":["Too short."]'; else approve; fi"#,
    );
    let printed =
        sandbox.on("review", r#"decide approve '"reason":"Well made."'"#).glla("goals ready").ok().stderr;
    assert_eq!(
        (printed.matches("Too short.").count(), printed.matches("Well made.").count()),
        (1, 2),
        "{printed}"
    );
    let evidence = sandbox.evidence("one");
    assert_holds(
        &evidence,
        &["```text\n9 fine\n```", "Criterion 2: b", "- Unresolved: none\n- Next: none\n"],
    );
    assert_eq!(evidence.matches("$ git cat-file").count(), 1);
}

#[test]
fn a_run_that_ends_on_a_block_gives_its_reason_once() {
    let sandbox = planned(&goal("one"));
    let ran =
        sandbox.on("work", r#"decide blocked '"reason":"The key is missing."'"#).glla("goals ready").exits(1);
    assert_eq!(ran.stderr.matches("The key is missing.").count(), 1, "{}", ran.stderr);
    ran.says("glla goal resume one");
    sandbox.glla("run").exits(1).says("The key is missing.");
}
