//! Every problem has its line, its cause and a mend.

use super::*;

fn check(severity: Severity, cases: &[(&str, usize, &str)]) {
    for (text, line, cause) in cases {
        let problems = Plan::parse(text).problems;
        let [problem] = &problems[..] else { panic!("{text:.200}: {problems:?}") };
        assert_eq!((problem.severity, problem.line), (severity, *line), "{problem:?}");
        assert!(problem.message.contains(cause) && problem.mend.is_some(), "{problem:?}");
        assert!(text.get(problem.span.clone()).is_some());
    }
}

#[test]
fn near_misses_are_warnings() {
    check(
        Severity::Warning,
        &[
            ("# Plan\n1. goal: a\n", 2, "no box"),
            ("- [?] goal: a\n", 1, "`[?]` is not a mark"),
            ("- [] goal: a\n", 1, "`[]` is not a mark"),
            ("[ ] goal: a\n", 1, "bullet"),
            ("-[ ] goal: a\n", 1, "bullet"),
            ("## Log\n- [ ] goal: a\n- [x] goal: b\n", 2, "under `Log`"),
            ("\x1b[32m1. [ ] goal: a\x1b[0m\n", 1, "colour codes"),
            ("<details>\n- [ ] goal: a\n", 2, "HTML"),
            ("## Goals\n\n    - [ ] goal: a\n", 3, "code block"),
            ("<!--\n- [ ] goal: a\n", 1, "swallows the goal on line 2"),
            ("## Goal: [ ] a\n", 1, "heading"),
            ("## Goals\n- [ ] goal a\n", 2, "no `goal:`"),
            ("1. [ ] goal: a\n2. [ ] b\n", 2, "no `goal:`"),
            ("- [ ] goal: a\n  - verify: run the tests\n", 2, "no command"),
            ("- [ ] goal: a\n  - verfy: `x`\n", 2, "`verfy` is not a field"),
            ("- [ ] goal: a\n  - verify `x`\n", 2, "no colon"),
            ("- [ ] goal: a\n  verify: `x`\n", 2, "continues the one above"),
            ("- [ ] goal: a\n- evidence: b\n  - verify: `x`\n", 3, "not part of the contract"),
            ("---\n\nchekcs: [a]\n---\n", 3, "`chekcs` is ignored"),
            ("- [ ] goal: a\n  - exam: nope\n", 2, "neither yes nor no"),
        ],
    );
}

#[test]
fn what_cannot_be_run_as_meant_is_an_error() {
    check(
        Severity::Error,
        &[
            ("```\n\n- [ ] goal: a\n", 1, "swallows the goal on line 3"),
            ("```sh\nx\n- [ ] goal: a\n```sh\ny\n```\n", 1, "swallows the goal on line 3"),
            ("- [ ] goal: a\n  ```\n  x\n- [ ] goal: b\n", 2, "not closed"),
            ("- [ ] goal: A b\n- [ ] goal: a, B\n", 2, "line 1"),
            ("- [ ] goal:\n", 1, "no title"),
            ("- [ ] goal: a\n- id: ../x\n", 2, "cannot name a file"),
            ("- [ ] goal: a\n- id: x\n- id: y\n", 3, "twice"),
            ("- [ ] goal: a\n- timeout: soon\n", 2, "not a duration"),
            ("- [ ] goal: a\n- protect: src/{a\n", 2, "glob"),
            ("- [ ] goal: a\n- checkout: here\n", 2, "not a checkout"),
            ("- [ ] goal: a\n- after: b\n", 2, "no goal's id"),
            ("- [ ] goal: a\n- after: b\n- [ ] goal: b\n- after: a\n", 4, "circle"),
            ("- [ ] loop: a\n- measure: `x`\n", 1, "needs a direction"),
            ("- [ ] loop: a\n- direction: min\n", 1, "needs a measure"),
            ("- [ ] loop: a\n- windwo: 3\n", 2, "`windwo`"),
            ("- [ ] loop: a\n- max=3\n", 2, "`=`"),
            ("- [ ] loop: a\n- window: 0\n", 2, "window"),
            ("---\nsetup: a\nchecks: a: b\n---\n", 3, "not valid YAML"),
            ("---\nchecks:\n  - echo a: b\n---\n", 2, "one value or a list"),
            ("---\nshare: [web/node_modules]\n---\n", 2, "cannot be shared"),
            ("---\nchecks: [a]\n- [ ] goal: a\n", 1, "not closed"),
            ("# Title\n\n---\nchecks: [a]\n---\n- [ ] goal: a\n", 3, "front matter is not read"),
        ],
    );
}

#[test]
fn what_would_not_run_as_it_is_shown_is_an_error() {
    check(
        Severity::Error,
        &[
            ("- [ ] goal: a\n- verify: `true \x1b]; touch x #\x07`\n", 2, "U+001B"),
            ("- [ ] goal: a\n- verify once:\n  ```\n  a \u{202e}b\n  ```\n", 3, "U+202E"),
            ("- [ ] goal: a\n- verify: `true \u{200b}#; touch x`\n", 2, "U+200B"),
            (
                "- [ ] goal: a\n- verify: `! grep\u{a0}x f`\n- verify: `grep 'a\u{a0}:' f`\n",
                2,
                "no-break space",
            ),
            ("- [ ] loop: a\n- measure: wc \x08x\n- direction: min\n", 2, "U+0008"),
            ("- [ ] goal: a\n- protect: te\u{2066}sts\n", 2, "U+2066"),
            ("---\nchecks: [\"grep '\\bword' f\"]\n---\n", 2, "U+0008"),
            ("---\nsetup: \"a\\rb\"\n---\n", 2, "U+000D"),
            (
                "---\nchecks: [make, cargo test --features a,b]\n---\n",
                2,
                "`cargo test --features a` at its comma",
            ),
            ("---\n# é\nchecks: [grep 'a, b' f]\n---\n", 3, "at its comma"),
            ("---\nsetup: grep 'a #b' f\n---\n", 2, "at its ` #`"),
            ("---\nchecks:\n  make a\n  make b\n---\n", 2, "joins several lines"),
            ("---\nchecks: [ -f x ]\n---\n", 2, "brackets make a list"),
            ("---\nchecks:\n  - ! grep -q x f\n---\n", 3, "YAML tag"),
            ("---\nprotect:\n  - notes/issue #12.md\n---\n", 3, "at its ` #`"),
            ("---\nkeep: [../cache]\n---\n", 2, "outside the repository"),
            (
                "<<<<<<< Updated upstream\n- [ ] goal: a\n=======\n- [ ] goal: b\n>>>>>>> Stashed changes\n",
                1,
                "conflict",
            ),
            ("- [ ] goal: a\n\n>>>>>>> theirs\r\n", 3, "conflict"),
        ],
    );
}

#[test]
fn limits_are_named() {
    let goals: String = (0..=MAX_GOALS).map(|number| format!("- [ ] goal: {number}\n")).collect();
    let stairs: String = (0..65).map(|depth| format!("{}- a\n", "  ".repeat(depth))).collect();
    check(
        Severity::Error,
        &[
            (&"x".repeat(MAX_BYTES + 1), 1, "16 MiB"),
            (&goals, MAX_GOALS + 1, "50000 goals"),
            (&stairs, 65, "limit of 64"),
            (&"> ".repeat(100_000), 1, "limit of 64"),
        ],
    );
}

#[test]
fn a_near_miss_lends_its_fields_to_no_other_goal() {
    let goal = goal("1. [ ] goal: a\n2. [?] goal: b\n   - verify: `x`\n");
    assert_eq!(goal.verify, []);
}
