//! The plan reader and the edits. The input is a plan, then edits, with a NUL before each.
#![no_main]

use glla::id::GoalId;
use glla::plan::{Edit, Mark, NewGoal, Place, Plan, Section, Task, apply};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = String::from_utf8_lossy(input);
    let mut pieces = input.split('\0');
    let text = pieces.next().unwrap_or_default();
    let plan = read(text);
    assert_eq!(apply(text, &[]), text, "no edit changed the text");
    if !text.contains(['\r', '\u{feff}']) {
        let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(contracts(&read(&saved_on_windows)), contracts(&plan), "line ends changed a contract");
    }
    for piece in pieces.take(3) {
        let mut letters = piece.chars();
        let (Some(kind), Some(which)) = (letters.next(), letters.next()) else { continue };
        let goal = plan.goals.get(which as usize % plan.goals.len().max(1));
        let id = goal.map_or("none".into(), |goal| goal.id.clone());
        check(text, &plan, edit(kind as usize, id, letters.as_str().to_owned()));
    }
});

fn read(text: &str) -> Plan {
    let plan = Plan::parse(text);
    let mut end = 0;
    for (goal, position) in plan.goals.iter().zip(1..) {
        assert!(goal.span.start >= end && text.get(goal.span.clone()).is_some(), "a goal's span is wrong");
        assert!(goal.position == position && !goal.criteria.is_empty(), "a goal is not whole");
        end = goal.span.end;
    }
    for problem in &plan.problems {
        assert!(text.get(problem.span.clone()).is_some(), "a problem's span is wrong");
        assert!(problem.line > 0 && problem.column > 0, "a problem has no place");
    }
    plan
}

fn contracts(plan: &Plan) -> Vec<(&str, &str)> {
    plan.goals.iter().map(|goal| (&goal.id[..], &goal.contract.hash[..])).collect()
}

fn edit(kind: usize, id: GoalId, words: String) -> Edit {
    let list: Vec<String> = words.split('|').map(str::to_owned).collect();
    let place = if words.len().is_multiple_of(2) { Place::First } else { Place::Last };
    let new = NewGoal {
        title: format!("A {}", list[0]),
        id: Some("added-by-the-fuzzer".into()),
        done_when: list.clone(),
        context: list.clone(),
        tasks: vec![Task { text: words.clone(), done: false }],
        ..NewGoal::default()
    };
    match kind % 16 {
        0 => Edit::Mark { id, mark: Mark::Done },
        1 => Edit::Todo { id, items: list },
        2 => Edit::Todo { id, items: Vec::new() },
        3 => Edit::Blocked { id, reason: (!words.is_empty()).then_some(words) },
        4 => Edit::Evidence { id, link: (!words.is_empty()).then(|| "[proof](p.md)".into()) },
        5 => Edit::Readings { id, text: Some(words) },
        6 => Edit::TickTasks { id, numbers: vec![0, 1, 2] },
        7 => Edit::AddTasks { id, tasks: list },
        8 => Edit::Note { section: Section::Log, text: words },
        9 => Edit::Quote { section: Section::Voice, heading: list[0].clone(), text: words },
        10 => Edit::Add { goal: new, place },
        11 => Edit::Remove { id },
        12 => Edit::Move { id, place },
        13 => Edit::Reword { id, goal: NewGoal { id: None, ..new } },
        14 => Edit::Replace { id, source: words },
        _ => Edit::Terms { checks: list },
    }
}

/// In a plan that could be confirmed, an edit does what it says and touches no other promise.
fn check(text: &str, before: &Plan, edit: Edit) {
    let edited = apply(text, std::slice::from_ref(&edit));
    let after = read(&edited);
    if before.errors().next().is_some() {
        return;
    }
    let shown = || format!("\n{text:?}\n{edit:?}\n{edited:?}");
    let (mut old, mut new) = (contracts(before), contracts(&after));
    match &edit {
        Edit::Replace { .. } => return,
        Edit::Add { .. } => {
            new.retain(|(id, _)| *id != "added-by-the-fuzzer");
            assert_eq!(new.len() + 1, after.goals.len(), "the goal was not added{}", shown());
        }
        Edit::Remove { id } => old.retain(|(other, _)| id != other),
        Edit::Reword { id, .. } => {
            [&mut old, &mut new].into_iter().for_each(|all| all.retain(|goal| *id != goal.0))
        }
        Edit::Move { .. } => [&mut old, &mut new].into_iter().for_each(|all| all.sort_unstable()),
        Edit::Mark { id, mark } => {
            assert!(after.goal(id).is_none_or(|goal| goal.mark == *mark), "the mark was not set{}", shown());
        }
        // A command is written as it is given, and the reader refuses one that could mislead.
        Edit::Terms { .. } => {}
        _ => assert_eq!(after.errors().next(), None, "the edit made an error{}", shown()),
    }
    assert_eq!(old, new, "a contract changed{}", shown());
    if !matches!(edit, Edit::Terms { .. }) {
        assert_eq!(before.terms, after.terms, "the terms changed{}", shown());
    }
}
