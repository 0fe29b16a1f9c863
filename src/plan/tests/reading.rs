//! Goals, fields and sections as people write them.

use std::time::Duration;

use super::*;

#[test]
fn the_example_is_read_whole() {
    let plan = Plan::parse(EXAMPLE);
    assert_eq!(plan.problems, []);
    assert_eq!(plan.title.as_deref(), Some("CSV export"));
    assert_eq!(
        (&plan.terms.checks, &plan.terms.protect),
        (&strings(["cargo test"]), &strings(["tests/golden/**"]))
    );
    assert_eq!(
        plan.context(),
        "## CSV export\n\nWhy it is wanted.\n\n### User-visible result\n\nA file that opens."
    );
    assert_eq!(plan.section(Section::Result), Some("A file that opens."));
    assert_eq!((plan.section(Section::Log), plan.section(Section::Interview)), (Some(""), None));

    let goal = plan.goal("csv-export").unwrap();
    assert_eq!((goal.position, goal.line, goal.evidence.as_ref()), (1, 16, None));
    assert_eq!(
        goal.criteria,
        ["a title with a comma and a quote survives a round trip", "the file has a header row"]
    );
    assert_eq!(goal.tasks, [Task { text: "write the serializer".into(), done: false }]);
    assert!(EXAMPLE[goal.span.clone()].ends_with("sign-off)\n"));
    assert!(goal.contract.text.starts_with("goal: Export the report as CSV\n- id: csv-export\n"));
    assert!(
        goal.contract.text.contains("\n- done when:\n  - the file has a header row\n- verify: `cargo run")
    );
    assert_eq!(plan.goal("document-it").unwrap().criteria, ["Document it"]);
}

#[test]
fn every_form_of_a_goal_line_is_read() {
    for line in [
        "- [ ] goal: Use Vec<T>",
        "\u{feff}* [ ] GOAL:Use Vec<T>  \r\n",
        "+\t[ ]\t**Goal:** Use Vec<T>",
        "12) [ ] **goal**: Use Vec<T>",
        "1. [ ] **goal: Use Vec<T>**",
        "- [ ] _goal A_: Use\n  Vec<T>",
        "- \\[ \\] goal 2 : Use Vec<T>",
        "A paragraph\n2. [ ] goal: Use Vec<T>",
        "# Log rotation\r\r- [ ] goal: Use Vec<T>\r\r# Log\r\r- [x] goal: old\r",
        "# Interview\n\n## Goals\n\n### Part one\n\n- [ ] goal: Use Vec<T>",
    ] {
        assert_eq!(goal(line).title, "Use Vec<T>");
    }
    let marks = "- [/] goal: a\n- [!] goal: b\n- [X] goal: c\n- [-] goal: d\n";
    let marks: Vec<Mark> = Plan::parse(marks).goals.iter().map(|goal| goal.mark).collect();
    assert_eq!(marks, [Mark::Active, Mark::Blocked, Mark::Done, Mark::Cancelled]);
}

#[test]
fn only_a_sections_own_name_shelves_goals() {
    let count =
        |heading: &str| Plan::parse(&format!("# Plan\n## {heading}\n### Sub\n- [x] goal: a\n")).goals.len();
    for shelf in [
        "Log",
        "📝 **LOG**",
        "Future work / out of scope",
        "Appendix A",
        "Appendix (context)",
        "Papercuts - x",
    ] {
        assert_eq!(count(shelf), 0, "{shelf}");
    }
    for ordinary in ["Login", "Log rotation", "Log-in page", "Interview scheduler", "Appendix generator"] {
        assert_eq!(count(ordinary), 1, "{ordinary}");
    }
}

#[test]
fn samples_are_not_goals() {
    let text = "```\n- [ ] goal: a\n```\n<!--\n- [ ] goal: b\n-->\n> - [ ] goal: c\n\nSee `- [ ] goal: d`.\n";
    let plan = Plan::parse(text);
    assert_eq!((plan.goals, plan.problems), (vec![], vec![]));
}

#[test]
fn only_an_opening_span_or_a_fence_is_run() {
    let goal = goal(
        "- [ ] goal: a
  - verify: `make  test` prints
    ```
    rm -rf expected-output
    ```
  - verify: ask someone to run `reboot`
  - verify once: `` echo `date` ``.
  - verify:
    ```sh
    if true; then
      # comment

      echo ok
    fi
    ```
  - verify:
    - `one`
    - `two`
  - evidence: done
    - verify: `quoted`
",
    );
    assert_eq!(
        commands(&goal),
        ["make  test", "echo `date`", "if true; then\n  # comment\n\n  echo ok\nfi", "one", "two"]
    );
    assert!(goal.verify[1].once && !goal.verify[0].once);
    assert_eq!(
        goal.criteria,
        ["`make  test` prints\n```\nrm -rf expected-output\n```", "ask someone to run `reboot`"]
    );
}

#[test]
fn criteria_come_in_a_fixed_order() {
    let goal = goal(
        "- [ ] goal: a\n- verify: it looks right\n- done when: x, y\n- done when:\n  - [ ] z\n    - nested\n  - todo: lists show\n- deliverable: d\n- [ ] a task\n",
    );
    assert_eq!(goal.criteria, ["d", "x, y", "z\n- nested", "todo: lists show", "it looks right"]);
    assert_eq!((goal.tasks.len(), goal.todo.len()), (1, 0));
}

#[test]
fn lists_and_single_values_are_read() {
    let goal = goal(
        "- [ ] goal: a\n- protect: `my dir/**`, src/*.{c,h} b/\\*\\*\n- may change: [x, y]\n- timeout: 90s\n- checkout: Worktree\n",
    );
    assert_eq!(goal.protect, ["my dir/**", "src/*.{c,h}", "b/**"]);
    assert_eq!(goal.may_change, ["x", "y"]);
    assert_eq!((goal.timeout, goal.in_worktree), (Some(Duration::from_secs(90)), true));
}

#[test]
fn a_loop_gets_its_defaults() {
    let rules = |fields: &str| goal(&format!("- [/] loop: a\n{fields}")).loop_rules.unwrap();
    assert_eq!(rules("- measure: none\n"), LoopRules::default());
    let measured = rules(
        "- measure: ls *.rs | wc -l\n- direction: MIN\n- time: .5\n- tokens: 500k\n- cadence: 90\n- branch: yes\n",
    );
    let expected = LoopRules {
        measure: Some("ls *.rs | wc -l".into()),
        direction: Some(Direction::Min),
        samples: None,
        min_gain: None,
        window: 5,
        max: Some(50),
        max_is_given: false,
        time: Some(Duration::from_secs(1800)),
        tokens: Some(500_000),
        cadence: Some(Duration::from_secs(90)),
        branch: true,
    };
    assert_eq!(measured, expected);
    let unbounded = rules("- measure: `x`\n- direction: max\n- max: 0\n");
    assert_eq!((unbounded.max, unbounded.max_is_given), (None, true));
}

#[test]
fn front_matter_is_read_as_it_was_typed() {
    let text = r#"---
# 語
checks:
  - True
  - cargo test --features a,b  # why
  - "grep 'a #b' f"
  - |
    a
    b
setup: [make a, "b,c",d,]
protect: [1.10,0x1F]
keep: .cache/*/objects # costly
---
"#;
    let expected = Terms {
        checks: strings(["True", "cargo test --features a,b", "grep 'a #b' f", "a\nb"]),
        setup: strings(["make a", "b,c", "d"]),
        protect: strings(["1.10", "0x1F"]),
        keep: strings([".cache/*/objects"]),
        ..Terms::default()
    };
    for ending in ["\n", "\r\n", "\r"] {
        let plan = Plan::parse(&text.replace('\n', ending));
        assert_eq!((&plan.terms, &plan.problems[..]), (&expected, &[][..]));
    }
}

#[test]
fn globs_match_from_the_root() {
    let globs = Globs::new(&["./tests/golden/", "*.lock", "app/[id]/page.tsx", "src/**/*.snap", "{broken"]);
    for path in ["tests/golden/a/b", "Cargo.lock", "app/[id]/page.tsx", "src/a/b.snap"] {
        assert!(globs.matches(path), "{path}");
    }
    for path in ["tests/golden2", "sub/Cargo.lock", "x/tests/golden/a"] {
        assert!(!globs.matches(path), "{path}");
    }
}

#[test]
fn slugs_are_safe_and_keep_other_scripts() {
    assert_eq!(slug("Export **the** `report`, as ../CSV.lock!"), "export-the-report-as-csv-lock");
    assert_eq!(slug("Cafe\u{301} 导出 हिन्दी ⚠️"), "café-导出-हिन्दी");
    assert_ne!(slug("🎉"), slug("🚀"));
    let long = |end: &str| slug(&format!("{} {end}", "长".repeat(40)));
    assert!(long("a") != long("b") && long("a").len() <= 69);
}

#[test]
fn a_goal_is_picked_by_id_position_title_or_part() {
    let plan =
        Plan::parse("- [ ] goal: Add login\n- [ ] goal: Add login 2FA\n- [ ] goal: Port 8080\n  - id: net\n");
    let position = |query| pick(&plan.goals, query).map(|goal| goal.position).map_err(|error| error.message);
    assert_eq!(["net", "2", "add LOGIN", "2fa"].map(position), [Ok(3), Ok(2), Ok(1), Ok(2)]);
    assert_eq!(position("login"), Err("`login` fits several goals: add-login (1), add-login-2fa (2)".into()));
    assert_eq!(position("8"), Err("no goal fits `8`".into()));
}

#[test]
fn the_template_is_refused_until_it_is_filled() {
    let text = template(&strings(["npm run a: b", "cargo test"]), Some("npm ci"));
    let plan = Plan::parse(&text);
    assert_eq!(plan.errors().count(), text.matches("<fill in:").count());
    assert_eq!(
        (plan.terms.checks, plan.terms.setup),
        (strings(["npm run a: b", "cargo test"]), strings(["npm ci"]))
    );

    let placeholder = regex::Regex::new("<fill in:.*?>").unwrap();
    for text in [text, template(&[], None)] {
        let plan = Plan::parse(&placeholder.replace_all(&text, "use Vec<T> for <name>"));
        assert_eq!((plan.goals.len(), &plan.problems[..], plan.sections.len()), (1, &[][..], 7));
    }
}

#[test]
fn a_fence_in_a_comment_hides_no_heading() {
    let plan = Plan::parse("- [ ] goal: a\n  <!--\n~~~\n  -->\n## Log\n- note\n");
    assert_eq!((&plan.goals[0].contract.text[..], plan.section(Section::Log)), ("goal: a", Some("- note")));
}
