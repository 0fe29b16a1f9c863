//! Seeded properties, over plans in every layout.

use fastrand::Rng;

use super::*;

const CASES: u64 = 300;

/// A goal's title, then each entry's depth, label and text.
type Sketch = (String, Vec<(usize, &'static str, String)>);

fn choose<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())]
}

fn sentence(rng: &mut Rng) -> String {
    const WORDS: [&str; 10] =
        ["the", "row", "Vec<T>", "`a b`", "*very*", "café", "snake_case", "a,", "2 * 3", "[l](u)"];
    let words: Vec<&str> = (0..rng.usize(1..9)).map(|_| choose(rng, &WORDS)).collect();
    format!("WORD {}", words.join(" "))
}

fn sketch(rng: &mut Rng, number: usize) -> Sketch {
    let mut entries = Vec::new();
    for _ in 0..rng.usize(..6) {
        match rng.usize(..8) {
            0 => entries.extend([
                (0, "done when", String::new()),
                (1, "", sentence(rng)),
                (1, "", sentence(rng)),
            ]),
            1 => entries.extend([(0, "verify", String::new()), (1, "```", "if WORD:\n\n  # b\n- c".into())]),
            2 => entries.push((0, "verify", "`WORD -x`".into())),
            3 => entries.extend([(0, "tasks", String::new()), (1, "", "[ ] a task".into())]),
            4 => entries.push((0, "protect", "`WORD/**`".into())),
            _ => entries.push((
                0,
                choose(rng, &["discriminator", "subtle failure mode", "done when", "note"]),
                sentence(rng),
            )),
        }
    }
    entries.extend(rng.bool().then(|| (0, "evidence", "(empty until sign-off)".into())));
    (format!("n{number} {}", sentence(rng)), entries)
}

fn sketches(rng: &mut Rng) -> Vec<Sketch> {
    (0..rng.usize(1..4)).map(|number| sketch(rng, number)).collect()
}

fn lay_out(rng: &mut Rng, sketches: &[Sketch]) -> String {
    let (margin, step) = (choose(rng, &["", "  ", "   ", "    ", "\t"]), choose(rng, &["  ", "    ", "\t"]));
    let wraps = rng.bool();
    let wrap = |rng: &mut Rng, text: &str, margin: &str| -> String {
        let breaks =
            |rng: &mut Rng, word: &str| wraps && word.starts_with(char::is_alphabetic) && rng.usize(..3) == 0;
        let gap =
            |rng: &mut Rng, word: &str| if breaks(rng, word) { format!("\n{margin}  ") } else { " ".into() };
        let mut words = text.split(' ');
        let first = words.next().unwrap_or_default().to_owned();
        words.fold(first, |text, word| text + &gap(rng, word) + word)
    };
    let label = |rng: &mut Rng, name: &str| match rng.usize(..4) {
        0 => format!("**{name}:**"),
        1 => format!("_{name}_:"),
        2 => format!("{}:", name.to_uppercase()),
        _ => format!("{name}:"),
    };
    let mut text = format!("{}## Goals\n\n", choose(rng, &["", "\u{feff}"]));
    for (title, entries) in sketches {
        let (marker, mark) =
            (choose(rng, &["-", "*", "+", "1.", "7)", "100."]), choose(rng, &[' ', '/', 'x']));
        text += &format!("{marker} [{mark}] {} {}\n", label(rng, "goal"), wrap(rng, title, ""));
        for (depth, name, value) in entries {
            let margin = format!("{margin}{}", step.repeat(*depth));
            text += choose(rng, &["", "", "", "\n", "  \n"]);
            let bullet = choose(rng, &["-", "*", "+"]);
            text += &match *name {
                "```" => {
                    format!("```\n{value}\n```").lines().map(|line| format!("{margin}{line}\n")).collect()
                }
                "" if value.starts_with('[') => format!("{margin}2. {value}\n"),
                "" => format!("{margin}{bullet} {}\n", wrap(rng, value, &margin)),
                name => format!("{margin}{bullet} {} {}\n", label(rng, name), wrap(rng, value, &margin)),
            };
        }
        text += choose(rng, &["", "\n"]);
    }
    text += choose(rng, &["", "## Log\n\n- earlier\n"]);
    if rng.bool() { text.replace('\n', "\r\n") } else { text }
}

fn hostile(rng: &mut Rng) -> String {
    const PIECES: [&str; 36] = [
        "\n",
        "\r",
        "\r\n\r\n",
        " ",
        "    ",
        "\t",
        "- ",
        "1. ",
        "[ ] ",
        "[x]",
        "\\[ \\] ",
        "goal: ",
        "**loop:** ",
        "verify: ",
        "`rm`",
        "`",
        "```",
        "~~~",
        "## ",
        "Log",
        "---",
        "===",
        "<!--",
        "-->",
        "<div>",
        "<fill in: x>",
        "> ",
        "\\",
        "id: a",
        "done when:",
        "[a]: b",
        "|-|",
        "\x1b[31m",
        "\u{2028}",
        "é",
        "\u{feff}",
    ];
    (0..rng.usize(..9)).map(|_| choose(rng, &PIECES)).collect()
}

/// An edit of the kinds that a run makes, with an agent's words in it.
fn agent_edit(rng: &mut Rng, id: crate::id::GoalId) -> Edit {
    let texts = vec![hostile(rng), hostile(rng)];
    let maybe = rng.bool().then(|| hostile(rng));
    let section = choose(rng, &[Section::Log, Section::Voice, Section::FutureWork]);
    match rng.usize(..9) {
        0 => Edit::Mark { id, mark: choose(rng, &[Mark::Open, Mark::Blocked, Mark::Done]) },
        1 => Edit::Todo { id, items: if rng.bool() { texts } else { vec![] } },
        2 => Edit::Blocked { id, reason: maybe },
        3 => Edit::Readings { id, text: maybe },
        4 => Edit::Evidence { id, link: maybe.map(|_| "[proof](p.md)".into()) },
        5 => Edit::TickTasks { id, numbers: vec![1, 2] },
        6 => Edit::AddTasks { id, tasks: texts },
        7 => Edit::Note { section, text: hostile(rng) },
        _ => Edit::Quote { section, heading: hostile(rng), text: hostile(rng) },
    }
}

#[test]
fn layout_never_changes_a_hash() {
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let sketches = sketches(rng);
        let (one, other) = (lay_out(rng, &sketches), lay_out(rng, &sketches));
        let meaning = |text: &str| {
            let plan = Plan::parse(text);
            assert_eq!((plan.goals.len(), &plan.problems[..]), (sketches.len(), &[][..]), "{text}");
            plan.goals
                .into_iter()
                .map(|goal| (goal.id, goal.contract.hash, goal.criteria, goal.verify, goal.tasks))
                .collect::<Vec<_>>()
        };
        assert_eq!(meaning(&one), meaning(&other), "{one}\n{other}");
    }
}

#[test]
fn wording_always_changes_a_hash() {
    for seed in 0..CASES / 3 {
        let rng = &mut Rng::with_seed(seed);
        let sketches = sketches(rng);
        let text = lay_out(rng, &sketches);
        for (at, _) in text.match_indices("WORD") {
            let reworded = format!("{}Word{}", &text[..at], &text[at + 4..]);
            let changed = hashes(&text).into_iter().zip(hashes(&reworded)).filter(|(old, new)| old != new);
            assert_eq!(changed.count(), 1, "{reworded}");
        }
    }
}

#[test]
fn agent_text_never_becomes_structure() {
    for seed in 0..CASES * 3 {
        let rng = &mut Rng::with_seed(seed);
        let sketches = sketches(rng);
        let text = lay_out(rng, &sketches);
        let before = Plan::parse(&text);
        let edit = |rng: &mut Rng| {
            let goal = &before.goals[rng.usize(..before.goals.len())];
            agent_edit(rng, goal.id.clone())
        };
        let edits: Vec<Edit> = (0..8).map(|_| edit(rng)).collect();
        let one_by_one =
            edits.iter().fold(text.clone(), |text, edit| apply(&text, std::slice::from_ref(edit)));
        let notes =
            |goal: Goal| (goal.mark, goal.tasks, goal.todo, goal.blocked, goal.evidence, goal.readings);
        let results = [apply(&text, &edits), one_by_one].map(|edited| {
            let after = Plan::parse(&edited);
            assert_eq!((hashes(&edited), &after.problems[..]), (hashes(&text), &[][..]), "{edited}");
            after.goals.into_iter().map(notes).collect::<Vec<_>>()
        });
        assert_eq!(results[0], results[1], "{text}\n{edits:?}");
    }
}

#[test]
fn an_edit_changes_only_its_own_bytes() {
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let sketches = sketches(rng);
        let text = lay_out(rng, &sketches);
        let goal = Plan::parse(&text).goals.swap_remove(rng.usize(..sketches.len()));
        let edit = agent_edit(rng, goal.id.clone());
        let edited = apply(&text, std::slice::from_ref(&edit));
        let same = |pair: &(u8, u8)| pair.0 == pair.1;
        let before = text.bytes().zip(edited.bytes()).take_while(same).count();
        let after = text.bytes().rev().zip(edited.bytes().rev()).take_while(same).count();
        match edit {
            Edit::Mark { .. } => assert!(edited.len() == text.len() && before + after + 1 >= text.len()),
            Edit::Evidence { .. } | Edit::TickTasks { .. } => {
                assert!(before >= goal.span.start && after >= text.len() - goal.span.end, "{edited}");
            }
            // All the others only insert, in one place.
            _ => assert!(before + after >= text.len(), "{edited}"),
        }
    }
}

#[test]
fn a_moved_or_copied_block_keeps_its_hash() {
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let sketches = sketches(rng);
        let (text, other) = (lay_out(rng, &sketches), lay_out(rng, &sketches));
        let goal = Plan::parse(&other).goals.swap_remove(rng.usize(..sketches.len()));
        let (id, source, place) =
            (goal.id, other[goal.span].to_owned(), choose(rng, &[Place::First, Place::Last]));
        for edits in [
            vec![Edit::Move { id: id.clone(), place }],
            vec![Edit::Replace { id: id.clone(), source: source.clone() }],
            vec![Edit::Remove { id: id.clone() }, Edit::AddBlock { source: source.clone(), place }],
        ] {
            let edited = apply(&text, &edits);
            let [mut old, mut new] = [hashes(&text), hashes(&edited)];
            old.sort();
            new.sort();
            assert_eq!(old, new, "{text}\n{edited}");
        }
    }
}

#[test]
fn a_new_goal_of_any_text_is_one_goal() {
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let mut honest = || hostile(rng).replace("<fill in:", "<");
        let new = NewGoal {
            title: format!("t {}", honest()),
            done_when: vec![honest(), honest()],
            context: vec![honest(), honest()],
            tasks: vec![Task { text: honest(), done: false }],
            ..NewGoal::default()
        };
        let edited = apply(EXAMPLE, &[Edit::Add { goal: new.clone(), place: Place::First }]);
        let plan = Plan::parse(&edited);
        assert_eq!((&hashes(&edited)[1..], &plan.problems[..]), (&hashes(EXAMPLE)[..], &[][..]), "{edited}");
        assert_eq!((&plan.goals[0].id, &plan.goals[0].verify[..]), (&new.id(), &[][..]), "{edited}");
    }
}

#[test]
fn mangled_text_is_read_and_edited() {
    for seed in 0..CASES * 3 {
        let rng = &mut Rng::with_seed(seed);
        let sketches = sketches(rng);
        let mut text = if rng.bool() { EXAMPLE.to_owned() } else { lay_out(rng, &sketches) };
        for _ in 0..6 {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            text.replace_range(start..text.floor_char_boundary(start + rng.usize(..9)), &hostile(rng));
        }
        let plan = Plan::parse(&text);
        let spans =
            plan.problems.iter().map(|problem| &problem.span).chain(plan.goals.iter().map(|goal| &goal.span));
        assert!(spans.into_iter().all(|span| text.get(span.clone()).is_some()));
        for goal in &plan.goals {
            let edits = [agent_edit(rng, goal.id.clone()), agent_edit(rng, goal.id.clone())];
            let edited = apply(&text, &edits);
            if plan.errors().next().is_none() {
                assert_eq!(hashes(&edited), hashes(&text), "{text:?}\n{edited:?}");
            }
            let (id, place) = (goal.id.clone(), Place::Last);
            let reword =
                Edit::Reword { id: id.clone(), goal: NewGoal { title: hostile(rng), ..NewGoal::default() } };
            apply(&text, &[reword, Edit::Move { id, place }, Edit::Terms { checks: vec![hostile(rng)] }]);
        }
    }
}
