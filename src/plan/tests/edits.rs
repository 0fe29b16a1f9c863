//! Each edit, byte for byte.

use super::*;

fn id() -> crate::id::GoalId {
    "csv-export".into()
}

fn titled(title: &str) -> NewGoal {
    NewGoal { title: title.into(), ..NewGoal::default() }
}

#[track_caller]
fn check(edits: &[Edit], replacements: &[(&str, &str)]) {
    let expected =
        replacements.iter().fold(EXAMPLE.to_owned(), |text, (old, new)| text.replacen(old, new, 1));
    assert_eq!(apply(EXAMPLE, edits), expected);
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(apply(&windows(EXAMPLE), edits), windows(&expected));
}

#[test]
fn a_sign_off_ticks_links_and_logs() {
    check(
        &[
            Edit::Mark { id: id(), mark: Mark::Done },
            Edit::Evidence { id: id(), link: Some("[proof](e.md)".into()) },
            Edit::Note { section: Section::Log, text: "signed off".into() },
            Edit::Note { section: Section::Log, text: "signed  off".into() },
            Edit::Mark { id: "gone".into(), mark: Mark::Done },
        ],
        &[
            ("1. [ ] goal", "1. [x] goal"),
            ("(empty until sign-off)", "[proof](e.md)"),
            ("### Log\n", "### Log\n\n- signed off\n"),
        ],
    );
}

#[test]
fn may_change_gains_only_the_paths_that_are_new() {
    let add = |paths| Edit::MayChange { id: id(), paths };
    let edits = [add(strings(["my dir/a_b_.txt", "b", "b"])), add(strings(["b", ""]))];
    check(&edits, &[("    - tasks:", "    - may change: `my dir/a_b_.txt`, `b`\n    - tasks:")]);
    let edited = apply(EXAMPLE, &edits);
    assert_eq!(Plan::parse(&edited).goals[0].may_change, ["my dir/a_b_.txt", "b"]);
    assert_eq!(apply(&edited, &edits), edited);
}

#[test]
fn written_fields_come_and_go() {
    let set = [
        Edit::Todo { id: id(), items: strings(["old"]) },
        Edit::Todo { id: id(), items: strings(["use Vec<T>", "verify: `x`"]) },
        Edit::Blocked { id: "document-it".into(), reason: Some("a *star*\nor two".into()) },
    ];
    check(
        &set,
        &[
            (
                "    - evidence",
                "    - todo:\n        - use Vec\\<T>\n        - “verify: `x`”\n    - evidence",
            ),
            ("Document it\n", "Document it\n    - blocked: a \\*star\\* or two\n"),
        ],
    );
    let text = apply(EXAMPLE, &set);
    let plan = Plan::parse(&text);
    assert_eq!(plan.goals[0].todo, ["use Vec<T>", "verify: `x`"]);
    assert_eq!(plan.goals[1].blocked.as_deref(), Some("a *star* or two"));
    let unset =
        [Edit::Todo { id: id(), items: vec![] }, Edit::Blocked { id: "document-it".into(), reason: None }];
    assert_eq!(apply(&text, &unset), EXAMPLE);
}

#[test]
fn tasks_are_ticked_and_added() {
    check(
        &[
            Edit::AddTasks { id: id(), tasks: strings(["write the serializer", "test it", "test it"]) },
            Edit::TickTasks { id: id(), numbers: vec![0, 2, 9] },
            Edit::AddTasks { id: "document-it".into(), tasks: strings(["goal: not one"]) },
        ],
        &[
            ("serializer\n", "serializer\n        2. [x] test it\n"),
            ("Document it\n", "Document it\n    - tasks:\n        1. [ ] “goal: not one”\n"),
        ],
    );
}

#[test]
fn goals_are_added_moved_and_removed() {
    let add = |title, place| Edit::Add { goal: titled(title), place };
    check(&[add("Last", Place::Last)], &[("Document it\n", "Document it\n3. [ ] goal: Last\n")]);
    check(
        &[
            Edit::Mark { id: id(), mark: Mark::Done },
            add("Next", Place::First),
            Edit::Mark { id: "next".into(), mark: Mark::Active },
        ],
        &[("1. [ ] goal", "1. [x] goal"), ("2. [ ] goal", "2. [/] goal: Next\n2. [ ] goal")],
    );
    check(&[Edit::Remove { id: "document-it".into() }], &[("2. [ ] goal: Document it\n", "")]);
    check(
        &[Edit::Move { id: "document-it".into(), place: Place::First }],
        &[("2. [ ] goal: Document it\n", ""), ("1. [ ] goal", "1. [ ] goal: Document it\n1. [ ] goal")],
    );
    check(&[Edit::Move { id: id(), place: Place::First }], &[]);
    check(
        &[Edit::Replace {
            id: "document-it".into(),
            source: "* [ ] goal: Document it\r\n  * verify: `x`".into(),
        }],
        &[("Document it\n", "Document it\n   * verify: `x`\n")],
    );
}

#[test]
fn a_first_goal_finds_its_place() {
    let add = [Edit::Add { goal: titled("a"), place: Place::Last }];
    assert_eq!(apply(BLANK, &add), "## Goals\n\n1. [ ] goal: a\n\n## Log\n");
    assert_eq!(apply("", &add), "## Goals\n\n1. [ ] goal: a\n");
    assert_eq!(apply("# T\ntext", &add), "# T\ntext\n\n## Goals\n\n1. [ ] goal: a");
    assert_eq!(apply("# T\n### Log\n", &add), "# T\n\n### Goals\n\n1. [ ] goal: a\n\n### Log\n");
}

#[test]
fn new_lines_take_the_plans_style() {
    let goal = NewGoal { done_when: strings(["x", "y"]), ..titled("b") };
    let add = [Edit::Add { goal, place: Place::Last }];
    let added = |text: &str| apply(text, &add)[text.len()..].to_owned();
    assert_eq!(added("* [ ] goal: a\n\t* id: a\n"), "* [ ] goal: b\n\t- done when:\n\t\t- x\n\t\t- y\n");
    assert_eq!(
        added("9) [ ] goal: a\n   - id: a\n"),
        "10) [ ] goal: b\n    - done when:\n      - x\n      - y\n"
    );
    assert_eq!(added("1. [ ] goal: a\n- id: a\n"), "2. [ ] goal: b\n- done when:\n    - x\n    - y\n");
}

#[test]
fn rewording_pins_the_id_and_keeps_the_rest() {
    check(
        &[Edit::Reword { id: "document-it".into(), goal: titled("Write the manual") }],
        &[("Document it\n", "Write the manual\n    - id: document-it\n")],
    );
    let goal = NewGoal { verify: strings(["make"]), ..titled("Export TSV") };
    let start = EXAMPLE.find("    - discriminator").unwrap();
    let criteria = &EXAMPLE[start..EXAMPLE.find("    - tasks").unwrap()];
    check(
        &[Edit::Reword { id: id(), goal }],
        &[("Export the report as CSV", "Export TSV"), (criteria, "    - verify: `make`\n")],
    );
}

#[test]
fn a_quote_makes_its_section() {
    let quote = Edit::Quote {
        section: Section::Interview,
        heading: "Today".into(),
        text: "# a\r\n\r\n- [ ] goal: b".into(),
    };
    check(
        &[quote],
        &[("### Learnings\n", "### Learnings\n\n### Interview\n\nToday\n\n> # a\n>\n> - [ ] goal: b\n")],
    );
}

#[test]
fn nothing_is_written_into_an_open_fence() {
    let note = [Edit::Note { section: Section::Log, text: "n".into() }];
    assert_eq!(apply("## Log\n```\n- [ ] goal: a\n", &note), "## Log\n\n- n\n\n```\n- [ ] goal: a\n");
}

#[test]
fn checks_are_added_in_the_style_they_have() {
    let add = [Edit::Terms { checks: strings(["a b", "c: d"]) }];
    for (old, new) in [
        ("checks: [a b] # [why]\n", "checks: [a b, \"c: d\"] # [why]\n"),
        ("checks: []\n", "checks: [a b, \"c: d\"]\n"),
        ("checks:\n  - a b # why\nsetup: s\n", "checks:\n  - a b # why\n  - \"c: d\"\nsetup: s\n"),
        ("checks: a b  # why\n", "checks: [a b, \"c: d\"]  # why\n"),
        ("# checks: [x]\n", "# checks: [x]\nchecks: [a b, \"c: d\"]\n"),
    ] {
        assert_eq!(apply(&format!("---\n{old}---\n"), &add), format!("---\n{new}---\n"));
    }
    assert_eq!(apply("\u{feff}# T\r\n", &add), "\u{feff}---\r\nchecks: [a b, \"c: d\"]\r\n---\r\n# T\r\n");
}

#[test]
fn a_new_goal_reads_back_as_it_was_given() {
    let new = NewGoal {
        done_when: strings(["verify: `no`", "[ ] goal: no"]),
        verify: strings(["echo `a`  'b  c'", "cat <<E\n```\n\tx\nE"]),
        context: strings(["# h", "```", "- verify: `no`"]),
        ..titled("One\n- [ ] goal: `title")
    };
    let read = goal(&block(&new));
    assert_eq!((&read.title[..], &read.id), ("One - [ ] goal: `title", &new.id()));
    assert_eq!(read.criteria, new.done_when);
    assert_eq!(commands(&read), new.verify);
}

#[test]
fn a_field_after_indented_code_is_no_part_of_it() {
    let text = "100. [ ] goal: a\n\n    code\n";
    let blocked = goal(&apply(text, &[Edit::Blocked { id: "a".into(), reason: Some("why".into()) }]));
    assert_eq!((blocked.blocked.as_deref(), blocked.contract), (Some("why"), goal(text).contract));
}

#[test]
fn a_new_task_takes_in_no_prose() {
    let text = "- [ ] goal: a\n- [ ] outer\n    - [ ] inner\n prose\n";
    let edited = goal(&apply(text, &[Edit::AddTasks { id: "a".into(), tasks: strings(["new"]) }]));
    assert_eq!((&edited.tasks[2].text[..], edited.contract), ("new", goal(text).contract));
}
