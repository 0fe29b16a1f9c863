//! The importers. The input is one file; with a NUL in it, a `.pi-glla/` folder's files.
#![no_main]

use glla::import::{self, Import};
use glla::plan::{BLANK, Edit, Place, Plan, apply};

const FOLDER: [&str; 5] =
    ["active.jsonl", "settings.json", "goals/a.md", "goals/b.queue.json", "archive/c.md"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = String::from_utf8_lossy(input).into_owned();
    if text.contains('\0') {
        let files =
            FOLDER.iter().zip(text.split('\0')).map(|(path, text)| (path.to_string(), text.to_owned()));
        import::folder(&files.collect::<Vec<_>>()).iter().for_each(check);
        return;
    }
    let clean = import::text("tasks.md", &text);
    if !text.contains(['\r', '\u{feff}']) {
        let saved_on_windows = import::text("tasks.md", &format!("\u{feff}{}", text.replace('\n', "\r\n")));
        assert_eq!(saved_on_windows.as_ref().ok(), clean.as_ref().ok(), "line ends changed the import");
    }
    clean.iter().for_each(check);
    if text.len() < 200 {
        import::items(&[text]).iter().for_each(check);
    }
});

/// Each open item becomes exactly one goal, with no command but its own, and only once.
fn check(import: &Import) {
    let goals = import.new_goals(&Plan::parse(BLANK));
    assert_eq!(goals.len(), import.items.iter().filter(|item| !item.done).count(), "an item was lost");
    let edits: Vec<Edit> =
        goals.iter().map(|goal| Edit::Add { goal: goal.clone(), place: Place::Last }).collect();
    let text = apply(BLANK, &edits);
    let plan = Plan::parse(&text);
    assert_eq!(plan.goals.len(), goals.len(), "text became structure\n{text:?}");
    assert_eq!(plan.terms, Plan::parse(BLANK).terms, "text became terms\n{text:?}");
    // A source may be at fault, as with an unfilled template. Such a plan is refused.
    if plan.errors().next().is_some() {
        return;
    }
    for (read, written) in plan.goals.iter().zip(&goals) {
        assert_eq!(read.id, written.id(), "an id changed\n{text:?}");
        let has_command =
            !written.verify.is_empty() || written.fields.iter().any(|field| field.0.starts_with("verify"));
        assert!(has_command || read.verify.is_empty(), "text became a command\n{text:?}");
    }
    assert_eq!(import.new_goals(&plan), [], "a second import adds more\n{text:?}");
}
