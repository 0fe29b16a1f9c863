//! What stands at one place in a plan's text, which may be half typed.

use std::ops::Range;

use super::block::{self, Role};
use super::key::Key;
use super::lines::{self, Form};
use super::syntax::{label, list_item};
use super::{Goal, Plan, terms};

pub struct Cursor<'a> {
    /// The goal whose block it is in.
    pub goal: Option<&'a Goal>,
    pub part: Part,
    /// The label, or the one word of a value, that it touches.
    pub word: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    FrontMatterKey,
    /// Where a field's label is, or could be typed.
    Label,
    /// The goal's own line, or its id.
    Title,
    Evidence,
    GoalId,
    Path,
    Other,
}

impl<'a> Cursor<'a> {
    /// `plan` is what `text` reads as, and `offset` lies between two of its characters.
    pub fn at(text: &str, plan: &'a Plan, offset: usize) -> Self {
        let start = text[..offset].rfind(['\n', '\r']).map_or(0, |at| at + 1);
        let line = start..text[offset..].find(['\n', '\r']).map_or(text.len(), |at| offset + at);
        let word = word_at(text, offset);
        if let Some(front) = terms::front_matter(text).filter(|front| front.yaml.contains(&offset)) {
            let is_key = |line: &str| !line.starts_with([' ', '-', '#']);
            if is_key(&text[line.clone()])
                && let Some(label) = label_at(text, line, offset)
            {
                return Self { goal: None, part: Part::FrontMatterKey, word: label };
            }
            let key = front.lines.iter().rfind(|above| above.start <= offset && is_key(above.source));
            let part = match key.and_then(terms::key_of).as_deref() {
                Some("protect" | "share" | "keep") => Part::Path,
                Some("retire") => Part::GoalId,
                Some(_) | None => Part::Other,
            };
            return Self { goal: None, part, word };
        }
        let Some((goal, role)) = role_at(text, plan, line.end) else {
            return Self { goal: None, part: Part::Other, word };
        };
        let item =
            list_item(text[line.clone()].trim_start()).map(|(_, rest)| line.end - rest.len()..line.end);
        if matches!(role, Role::Field(_) | Role::Prose)
            && let Some(label) = item.and_then(|item| label_at(text, item, offset))
        {
            return Self { goal: Some(goal), part: Part::Label, word: label };
        }
        let part = match role.key() {
            Some(Key::Id) => Part::Title,
            Some(Key::Evidence) => Part::Evidence,
            Some(Key::After) => Part::GoalId,
            Some(Key::Protect | Key::MayChange) => Part::Path,
            None if role == Role::Title => Part::Title,
            Some(_) | None => Part::Other,
        };
        Self { goal: Some(goal), part, word }
    }

    /// Its word as the name of a field or a key.
    pub fn label(&self, text: &str) -> String {
        label(&format!("{}:", &text[self.word.clone()])).map(|label| label.name).unwrap_or_default()
    }
}

/// The goal, and the role of its last entry before `end`.
fn role_at<'a>(text: &str, plan: &'a Plan, end: usize) -> Option<(&'a Goal, Role)> {
    let goal = plan.goals[..plan.goals.partition_point(|goal| goal.span.start <= end)].last()?;
    // An empty bullet is no entry, so it is read as it will be after the next keystroke.
    let block = format!("{}x", &text[goal.span.start..end]);
    let lines = lines::scan(&block, 0);
    if lines.iter().any(|line| matches!(line.form, Form::Heading(_))) || !lines.last()?.is_text() {
        return None;
    }
    Some((goal, block::entries(&lines, goal.kind).last()?.role))
}

/// The part of `item` before its colon, if the offset is there.
fn label_at(text: &str, item: Range<usize>, offset: usize) -> Option<Range<usize>> {
    let end = text[item.clone()].find([':', '：']).map_or(item.end, |at| item.start + at);
    (item.start..=end).contains(&offset).then_some(item.start..end)
}

fn word_at(text: &str, offset: usize) -> Range<usize> {
    let is_word = |letter: char| !letter.is_whitespace() && !",:`\"'[]".contains(letter);
    text[..offset].trim_end_matches(is_word).len()
        ..text.len() - text[offset..].trim_start_matches(is_word).len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::fixes;

    #[test]
    fn every_place_in_any_half_typed_text_has_a_cursor_and_fixes_that_fit_it() {
        let pieces = "\n,\n,\r\n,\r,  ,- ,[ ] ,- [ ] goal: ,loop:,after: ,protect,verfy,:,：,---\n,```,`,## ,😀,é,\u{a0},\u{feff},<!--,=";
        let pieces: Vec<&str> = pieces.split(',').collect();
        for seed in 0..1000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let text: String = (0..rng.usize(..20)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
            let plan = Plan::parse(&text);
            for offset in (0..=text.len()).filter(|offset| text.is_char_boundary(*offset)) {
                let word = Cursor::at(&text, &plan, offset).word;
                assert!(word.start <= offset && offset <= word.end && text.get(word).is_some(), "{text:?}");
            }
            for fix in plan.problems.iter().flat_map(|problem| fixes(&text, &plan, problem)) {
                assert!(text.get(fix.span).is_some_and(|old| old != fix.text), "{text:?}");
            }
        }
    }
}
