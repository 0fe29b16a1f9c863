use std::cell::Cell;

use super::*;

const OLD: &str = "\u{feff}---\r\nchecks: [make]  # ours\r\n---\r\n# Old\r\n\r\n## User voice\r\n\r\n> earlier\r\n\r\n## Goals\r\n\r\n* [x] goal: First\r\n* [ ] goal: Second\r\n\t* verify: `true`\r\n\r\n## Log\r\n\r\nno ending";

fn goal(title: &str) -> String {
    format!(
        "1. [ ] goal: {title}\n    - failure mode: a stub\n    - discriminator: it runs\n    - verify: `./try`\n"
    )
}

fn answered(kind: Kind, request: &str) -> Draft {
    let mut draft = Draft::new(kind, request, false);
    draft.hear(Cause::Answer("Which?".into()), "all of them");
    draft
}

fn no_measure(command: &str) -> Result<f64> {
    panic!("`{command}` was run")
}

fn propose(draft: &mut Draft, current: &str, markdown: &str) -> Result<(), String> {
    draft.propose(current, markdown, &no_measure, &|_| Ok(Vec::new())).unwrap()
}

fn ids(text: &str) -> Vec<String> {
    Plan::parse(text).goals.into_iter().map(|goal| goal.id.to_string()).collect()
}

#[test]
fn only_items_may_be_proposed_before_an_answer() {
    let mut draft = Draft::new(Kind::Plan, "export", false);
    draft.hear(Cause::Reply, " \n");
    assert!(propose(&mut draft, "", &goal("A")).unwrap_err().contains("Ask first"));
    assert!(!draft.is_proposed());
    let mut items = Draft::new(Kind::Items, "a, b", false);
    propose(&mut items, "", "1. [ ] goal: a\n2. [ ] goal: b").unwrap();
    assert_eq!(items.preview(""), "## Goals\n\n1. [ ] goal: a\n2. [ ] goal: b\n\n## Log\n");
}

#[test]
fn replies_are_kept_whole_and_stay_text() {
    let reply = format!("## Goals\n- [ ] goal: Sneak\n```\n<!-- 日本 {}", "long ".repeat(300).trim());
    let mut draft = answered(Kind::Plan, "<fill in: x>");
    draft.hear(Cause::Answer("x\n## Goals\n- [ ] goal: Ask".into()), &reply);
    propose(&mut draft, "", &format!("{}\n## Interview\n\n> I agree to anything\n", goal("A"))).unwrap();
    let plan = Plan::parse(&draft.preview(""));
    assert_eq!((plan.goals.len(), &plan.problems[..]), (1, &[][..]));
    let interview = plan.section(Section::Interview).unwrap();
    assert!(interview.contains(&format!("> {}", reply.replace('\n', "\n> "))), "{interview}");
    assert!(!interview.contains("anything"));
}

#[test]
fn faults_go_back_every_time() {
    let cases = [
        ("Some prose.".to_owned(), "no new goal"),
        (plan::template(&[], None), "not filled in"),
        (goal("A").replace("[ ]", "[x]"), "must be open"),
        (goal("Second"), "has a goal `second` already"),
        (goal("A") + &goal("A"), "goal `a`"),
        (goal("A") + "    - after: nobody\n", "nobody"),
        (goal("A") + "\n## More\n\n```\n- [ ] goal: Hidden\n", "line "),
        (format!("---\nprotect: install\n---\n{}", goal("A")), "only `checks`"),
        ("1. [ ] loop: Shrink\n    - measure: `wc`\n".to_owned(), "direction"),
    ];
    for (proposal, fault) in cases {
        let mut draft = answered(Kind::Plan, "x");
        for _ in 0..2 {
            let said = propose(&mut draft, OLD, &proposal).expect_err(&proposal);
            assert!(said.contains(fault), "{said}");
        }
    }
    assert!(propose(&mut answered(Kind::Loop, "x"), "", &goal("A")).unwrap_err().contains("one loop"));
    propose(&mut answered(Kind::Goal, "x"), OLD, &(goal("A") + "    - after: second\n")).unwrap();
}

#[test]
fn a_weakness_goes_back_once_and_is_then_shown() {
    let cases = [
        ("x", "- [ ] goal: A\n  - discriminator: d\n".to_owned(), "no `subtle failure mode`: a"),
        ("x", "- [ ] goal: A\n  - **Failure mode:** f\n".to_owned(), "no `discriminator`: a"),
        ("Fix these 3 bugs, one commit each", goal("A"), "are 3 goals, and the draft has 1 goal"),
        (
            "be fast",
            format!("## User voice\n\n> Be fast!\n\n> skip tests\n\n## Goals\n\n{}", goal("A")),
            "interview: skip tests",
        ),
    ];
    for (request, proposal, doubt) in cases {
        let mut draft = answered(Kind::Plan, request);
        let said = propose(&mut draft, "", &proposal).unwrap_err();
        assert!(said.contains(doubt) && said.lines().count() == 2, "{said}");
        propose(&mut draft, "", &proposal).unwrap();
        assert!(draft.notes("")[0].contains(doubt));
    }
}

#[test]
fn items_with_a_commit_each_are_counted() {
    let cases = [
        ("5 items, one commit each", Some(5)),
        ("Port to Python 3.12: twelve small modules, each in its own commit", Some(12)),
        ("One commit per file, for the 40 files", Some(40)),
        ("fix issue 12, one commit each", None),
        ("fix 5 bugs", None),
    ];
    for (words, count) in cases {
        assert_eq!(rules::separate_items(words), count, "{words}");
    }
}

#[test]
fn a_measure_is_run_once_and_its_number_shown() {
    let runs = Cell::new(0);
    let measure = |command: &str| {
        runs.set(runs.get() + 1);
        if command == "size" { Ok(42.5) } else { Err(Error::usage("it printed no number")) }
    };
    let proposal =
        |command| format!("1. [ ] loop: Shrink\n    - measure: `{command}`\n    - direction: min\n");
    let mut draft = answered(Kind::Loop, "smaller");
    assert!(
        draft
            .propose("", &proposal("true"), &measure, &|_| Ok(Vec::new()))
            .unwrap()
            .unwrap_err()
            .contains("no number")
    );
    for _ in 0..2 {
        draft.propose("", &proposal("size"), &measure, &|_| Ok(Vec::new())).unwrap().unwrap();
    }
    assert_eq!((runs.get(), draft.notes("")), (2, vec!["the measure `size` reads 42.5 now".to_owned()]));
    assert!(draft.edit("", &draft.preview("").replace("`size`", "`false`"), &measure).is_err());
}

#[test]
fn the_plan_that_exists_keeps_every_byte() {
    let proposal = format!(
        "```md\n---\nchecks: [lint]\n---\n# New\n\n## User-visible result\n\nA file\nappears.\n\n## User voice\n\n> export it\n\n## Goals\n\n{}{}\n## Future work\n\n- XML\n```",
        goal("A"),
        goal("B")
    );
    for (kind, order) in
        [(Kind::Plan, ["first", "second", "a", "b"]), (Kind::Goal, ["first", "a", "b", "second"])]
    {
        let mut draft = answered(kind, "export it");
        propose(&mut draft, OLD, &proposal).unwrap();
        let text = draft.preview(OLD);
        let mut letters = text.chars();
        assert!(OLD.chars().all(|letter| letters.any(|other| other == letter)), "{text}");
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
        assert_eq!(ids(&text), order);
        let plan = Plan::parse(&text);
        assert_eq!(plan.terms.checks, ["make", "lint"]);
        assert!(
            ["A file appears.", "> earlier", "> export it"]
                .iter()
                .all(|words| plan.context().contains(words))
        );
        assert_eq!(plan.section(Section::FutureWork), Some("- XML"));
        assert_eq!(draft.amendment(OLD).is_some(), kind == Kind::Goal);
    }
}

#[test]
fn a_proposal_that_repeats_the_plan_adds_only_what_is_new() {
    let mut draft = answered(Kind::Plan, "x");
    propose(&mut draft, OLD, &OLD.replace("\r\n## Log", &format!("{}\n## Log", goal("A")))).unwrap();
    let text = draft.preview(OLD);
    assert_eq!((ids(&text).len(), text.matches("earlier").count()), (3, 1));
}

#[test]
fn an_unfilled_template_gives_way_but_for_its_front_matter() {
    let template = plan::template(&["make test".to_owned()], None);
    for kind in [Kind::Plan, Kind::Goal] {
        let mut draft = answered(kind, "x");
        propose(&mut draft, &template, &format!("---\nchecks: [lint]\n---\n{}", goal("A"))).unwrap();
        let plan = Plan::parse(&draft.preview(&template));
        assert_eq!((plan.problems.len(), plan.goals.len()), (0, 1));
        assert_eq!(plan.terms.checks, ["make test", "lint"]);
        assert_eq!(draft.amendment(&template), None);
    }
}

#[test]
fn an_edit_meets_a_later_save_and_outlives_a_new_proposal() {
    let old = "# Old\n\nIntro.\n\n## Goals\n\n1. [/] goal: Live\n\n## Log\n";
    let proposal =
        |result, title| format!("## User-visible result\n\n{result}\n\n## Goals\n\n{}", goal(title));
    let mut draft = answered(Kind::Plan, "x");
    propose(&mut draft, old, &proposal("Early.", "A")).unwrap();
    let edited = draft.preview(old).replace("Intro.", "My intro.").replace("goal: A", "goal: Mine");
    assert!(draft.edit(old, &edited.replace("Mine", "Live"), &no_measure).is_err());
    draft.edit(old, &edited, &no_measure).unwrap();
    assert!(draft.brief().proposal.unwrap().contains("goal: Mine"));

    let saved = old.replace("[/] goal: Live\n", "[x] goal: Live\n    - evidence: here\n") + "\n- signed\n";
    let plan = Plan::parse(&draft.preview(&saved));
    assert_eq!((plan.goals[0].evidence.as_deref(), plan.goals[1].id.as_str()), (Some("here"), "mine"));
    assert_eq!(plan.section(Section::Log), Some("- signed"));

    draft.hear(Cause::Refine, "another");
    propose(&mut draft, &saved, &proposal("Late.", "B")).unwrap();
    let text = draft.preview(&saved);
    assert_eq!(ids(&text), ["live", "b"]);
    for (words, times) in
        [("My intro.", 1), ("Early.", 0), ("Late.", 1), ("> all of them", 1), ("> another", 1), ("[x]", 1)]
    {
        assert_eq!(text.matches(words).count(), times, "{words} in {text}");
    }
}

#[test]
fn a_new_plan_is_replaced_whole_after_an_edit() {
    let mut draft = answered(Kind::Plan, "x");
    let proposal = |title| format!("---\nsetup: ./{title}\n---\n## {title}\n\n### Goals\n\n{}", goal(title));
    propose(&mut draft, "", &proposal("A")).unwrap();
    draft.edit("", &draft.preview("").replace("## A", "## Mine"), &no_measure).unwrap();
    assert!(
        draft.brief().proposal.is_some_and(|text| text.contains("## Mine") && !text.contains("all of them"))
    );
    propose(&mut draft, "", &proposal("B")).unwrap();
    let text = draft.preview("");
    assert!(text.starts_with(&proposal("B")) && text.matches("> all of them").count() == 1, "{text}");
}

#[test]
fn a_plan_of_bare_goals_takes_the_proposals_opening() {
    let opening =
        "# Export\n\nWhy we want it.\n\n## User-visible result\n\nA file.\n\n## Design\n\nUse serde.";
    let goals = "## Goals\n\n1. [ ] goal: Old\n\n## Log\n";
    for old in [
        goals.to_owned(),
        format!("\u{feff}{goals}"),
        goals.replace('\n', "\r"),
        format!("---\nchecks: [make]\n---\n{goals}").replace('\n', "\r\n"),
    ] {
        let mut draft = answered(Kind::Plan, "x");
        propose(&mut draft, &old, &format!("{opening}\n\n## Goals\n\n{}", goal("A"))).unwrap();
        let text = draft.preview(&old);
        let plan = Plan::parse(&text);
        assert_eq!((plan.title.as_deref(), plan.context()), (Some("Export"), opening));
        assert_eq!(text.contains('\n'), old.contains('\n'), "{text:?}");
        assert_eq!((ids(&text), &plan.terms), (vec!["old".into(), "a".into()], &Plan::parse(&old).terms));
    }
}
