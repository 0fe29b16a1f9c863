//! How much of each part a prompt may hold. What is cut says so, and is in the plan or in git.

use super::Brief;
use crate::text;

// All of these are in characters.
const CONTRACT: usize = 40_000;
const PROSE: usize = 12_000;
const WORDS: usize = 20_000;
const EVIDENCE: usize = 60_000;
const CRITERION: usize = 2000;
const LIST: usize = 8000;
const NOTES: usize = 4000;
const CHECK_OUTPUT: usize = 24_000;
const COMMAND: usize = 4000;
const CHECKS: usize = 50;

/// The diff and the plan are cut where they are read.
pub(super) fn apply(brief: &mut Brief) {
    cut(&mut brief.contract, CONTRACT);
    cut(&mut brief.context, PROSE);
    cut(&mut brief.background.purpose, PROSE);
    cut(&mut brief.evidence, EVIDENCE);
    let words = [
        &mut brief.instruction,
        &mut brief.feedback,
        &mut brief.no_verdict,
        &mut brief.claim,
        &mut brief.interface,
    ];
    for words in words.into_iter().flatten() {
        cut(words, WORDS);
    }
    // Each needs a receipt, so none may go.
    for criterion in &mut brief.criteria {
        cut(criterion, CRITERION);
    }
    let lists = [
        &mut brief.commands,
        &mut brief.plan_checks,
        &mut brief.protected,
        &mut brief.other_protected,
        &mut brief.already_passing,
        &mut brief.broken_at_base,
        &mut brief.changed_tests,
        &mut brief.changed_while_queued,
        &mut brief.test_notes,
        &mut brief.background.next_goals,
        &mut brief.background.future_work,
    ];
    for list in lists {
        keep_first(list, LIST);
    }
    keep_last(&mut brief.guidance, 2 * WORDS);
    keep_last(&mut brief.todo, WORDS);
    keep_last(&mut brief.earlier_objections, WORDS);
    keep_last(&mut brief.background.interview, PROSE);
    keep_last(&mut brief.background.learnings, LIST);
    keep_last(&mut brief.background.recaps, NOTES);
    bound_tasks(&mut brief.tasks);
    brief.checks.truncate(CHECKS);
    let share = CHECK_OUTPUT / brief.checks.len().max(1);
    for check in &mut brief.checks {
        cut(&mut check.command, COMMAND);
        cut(&mut check.output, share);
    }
    if let Some(draft) = &mut brief.draft {
        cut(&mut draft.request, 5 * WORDS);
        keep_last(&mut draft.interview, 5 * WORDS);
    }
}

/// Keeps both ends: an error often comes first, and a summary last.
fn cut(words: &mut String, limit: usize) {
    let length = words.chars().count();
    if length > limit {
        let (head, tail) = (text::head(words, limit / 2), text::tail(words, limit / 2));
        *words = format!("{head}\n[{} characters are left out here]\n{tail}", length - limit);
    }
}

fn keep_first(list: &mut Vec<String>, limit: usize) {
    let dropped = fit(list, limit);
    if dropped > 0 {
        list.push(format!("[and {dropped} more]"));
    }
}

fn keep_last(list: &mut Vec<String>, limit: usize) {
    list.reverse();
    if fit(list, limit) > 0 {
        list.push("[Earlier ones are left out.]".to_owned());
    }
    list.reverse();
}

/// Keeps the entries that fit, and always the first. Returns how many went.
fn fit(list: &mut Vec<String>, limit: usize) -> usize {
    let (all, mut used) = (list.len(), 0);
    let fitting = list.iter().take_while(|entry| {
        used += entry.chars().count() + 1;
        used <= limit
    });
    let kept = fitting.count().max(1);
    list.truncate(kept);
    if let Some(first) = list.first_mut() {
        cut(first, limit);
    }
    all - list.len()
}

fn bound_tasks(tasks: &mut Vec<(String, bool)>) {
    let mut texts: Vec<String> = tasks.iter().map(|(text, _)| text.clone()).collect();
    fit(&mut texts, WORDS);
    *tasks = texts.into_iter().zip(tasks.iter().map(|(_, done)| *done)).collect();
}
