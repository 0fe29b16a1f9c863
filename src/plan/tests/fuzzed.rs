//! What the fuzzer found, each in its smallest form.

use super::*;

#[test]
fn a_check_may_hold_what_yaml_must_escape() {
    let checks = strings(["a\u{7f}b", "a\u{85}b", "a\u{2028}b", "a\u{ffff}b"]);
    let plan = Plan::parse(&apply(BLANK, &[Edit::Terms { checks: checks.clone() }]));
    assert_eq!((plan.terms.checks, plan.problems), (checks, vec![]));
}

#[test]
fn a_lone_cr_ends_a_line_among_other_endings_too() {
    assert_eq!(goal("Title\n\n<details>\r\r- [ ] goal: One\r").title, "One");
}
