//! The whole plan, cut once into goals, sections' ends and the text between them.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::Place;
use super::notes::Notes;
use super::output::{Output, Seam};
use super::parts::{Parts, fitted, next_marker};
use crate::id::{ContractHash, GoalId};
use crate::plan::problem::Problems;
use crate::plan::read::{Heading, Layout, lay_out, read};
use crate::plan::section::Topic;
use crate::plan::syntax::{dedent, list_item, margin, split_lines, width, without_ending};
use crate::plan::write::Style;
use crate::plan::{Goal, NewGoal, Plan, Section};

pub struct Document<'a> {
    text: &'a str,
    ending: &'static str,
    plan: Cow<'a, Plan>,
    layout: Layout<'a>,
    /// The first ones stand for the plan's goals, in order.
    slots: Vec<Slot>,
    /// The slots in the order of the text.
    order: Vec<usize>,
    by_id: HashMap<GoalId, usize>,
    notes: BTreeMap<Section, Notes>,
    /// The indent of fields, relative to their goal.
    style: Style,
}

struct Slot {
    /// Where in the original text it stands, and how much of that it takes.
    start: usize,
    end: usize,
    content: Content,
}

enum Content {
    Untouched,
    Changed(Parts),
    /// New here, so blank lines may be needed around it.
    Added(Parts),
    Removed,
}

impl<'a> Document<'a> {
    /// `known` is the text as it was already read. `None` for a text past the limits.
    pub fn read(text: &'a str, known: Option<&'a Plan>, ending: &'static str) -> Option<Self> {
        // A plan with goals was within the limits.
        let (plan, layout) = match known.filter(|plan| !plan.goals.is_empty()) {
            Some(plan) => (Cow::Borrowed(plan), lay_out(text, &mut Problems::default()).0),
            None => {
                let (plan, layout) = read(text);
                (Cow::Owned(plan), layout)
            }
        };
        let slot =
            |goal: &Goal| Slot { start: goal.span.start, end: goal.span.end, content: Content::Untouched };
        let slots: Vec<Slot> = plan.goals.iter().map(slot).collect();
        let (order, by_id) = ((0..slots.len()).collect(), plan.index.clone());
        let mut document = Self {
            text,
            ending,
            plan,
            layout,
            slots,
            order,
            by_id,
            notes: BTreeMap::new(),
            style: Style::default(),
        };
        document.style = document.plan_style().unwrap_or_default();
        (!document.layout.is_refused).then_some(document)
    }

    pub fn change(&mut self, id: &str, change: impl FnOnce(&mut Parts)) {
        if let Some(parts) = self.by_id.get(id).copied().and_then(|slot| self.open(slot)) {
            change(parts);
        }
    }

    pub fn add(&mut self, goal: &NewGoal, place: Place) {
        let (at, margin, marker) = self.place(place);
        let source = fitted(&self.style, &margin, &marker).block(&format!("{margin}{marker}"), goal);
        if let Some((parts, _)) = self.parse_block(&source) {
            self.insert(at, parts);
        }
    }

    pub fn add_block(&mut self, source: &str, place: Place) {
        let (at, _, marker) = self.place(place);
        if let Some(parts) = self.refit(source, &marker) {
            self.insert(at, parts);
        }
    }

    pub fn replace(&mut self, id: &str, source: &str) {
        let Some(&slot) = self.by_id.get(id) else { return };
        let Some(parts) = self.refit(source, &self.lead(slot).1) else { return };
        self.by_id.remove(id);
        self.by_id.entry(parts.id.clone()).or_insert(slot);
        self.slots[slot].content = Content::Added(parts);
    }

    /// Returns the block that was removed.
    pub fn remove(&mut self, id: &str) -> Option<String> {
        let slot = self.by_id.remove(id)?;
        let source = self.open(slot)?.source();
        self.slots[slot].content = Content::Removed;
        Some(source)
    }

    pub fn relocate(&mut self, id: &str, place: Place) {
        let Some(&slot) = self.by_id.get(id) else { return };
        let holder = match place {
            Place::First => self.order.iter().find(|other| **other == slot || self.is_waiting(**other)),
            Place::Last => self.order.iter().rfind(|other| !self.is_removed(**other)),
        };
        if holder != Some(&slot)
            && let Some(source) = self.remove(id)
        {
            self.add_block(&source, place);
        }
    }

    pub fn notes(&mut self, section: Section) -> &mut Notes {
        self.notes.entry(section).or_insert_with(|| {
            let range = self.layout.sections().find(|(found, _)| *found == section).map(|(_, lines)| lines);
            Notes::after(&self.layout.lines[range.unwrap_or_default()])
        })
    }

    pub fn write(self) -> String {
        let mut output =
            Output { text: String::with_capacity(self.text.len()), ending: self.ending, seam: Seam::Whole };
        let level = "#".repeat(self.section_level());
        // Each insertion, by its place in the original text. Notes come before a goal at the same place.
        let written = self.notes.iter().filter(|(_, notes)| !notes.text.is_empty());
        let mut notes: Vec<(usize, &str)> =
            written.clone().filter_map(|(_, notes)| Some((notes.at?, &notes.text[..]))).collect();
        notes.sort_by_key(|(at, _)| *at);
        let mut notes = notes.into_iter().peekable();
        let mut copied = 0;
        let mut copy_to = |output: &mut Output, start: usize, end: usize| {
            while let Some((at, text)) = notes.next_if(|(at, _)| *at <= start) {
                output.original(&self.text[std::mem::replace(&mut copied, at)..at]);
                output.new_lines(text);
            }
            output.original(&self.text[std::mem::replace(&mut copied, end)..start]);
        };

        let is_loose = self
            .layout
            .blocks
            .get(1..)
            .and_then(<[_]>::last)
            .is_some_and(|last| self.layout.lines[last.start].after_blank);
        let mut needs_heading = self.plan.goals.is_empty() && self.goals_heading().is_none();
        let mut goal_end = None;
        for slot in self.order.iter().map(|slot| &self.slots[*slot]) {
            copy_to(&mut output, slot.start, slot.end);
            let source = match &slot.content {
                Content::Untouched => self.text[slot.start..slot.end].to_owned(),
                Content::Changed(parts) | Content::Added(parts) => parts.source(),
                Content::Removed => {
                    output.seam = Seam::Cut;
                    continue;
                }
            };
            if std::mem::take(&mut needs_heading) {
                output.blank_line();
                output.new_lines(&format!("{level} Goals\n"));
            }
            let is_added = matches!(slot.content, Content::Added(_));
            let is_new_here = is_added && slot.start == slot.end;
            let joins_list = goal_end == Some(output.text.len()) && !is_loose && output.ends_in_list();
            if (is_new_here || output.seam != Seam::Whole) && !joins_list {
                output.blank_line();
            }
            output.text += &source;
            output.seam =
                if is_new_here || (is_added && !output.ends_in_list()) { Seam::Added } else { Seam::Whole };
            goal_end = Some(output.text.len());
        }

        let end = self.end();
        copy_to(&mut output, end, end);
        for (section, notes) in written.filter(|(_, notes)| notes.at.is_none()) {
            output.blank_line();
            output.new_lines(&format!("{level} {}\n{}", section.heading(), notes.text));
        }
        output.original(&self.text[end..]);
        output.text
    }

    fn open(&mut self, slot: usize) -> Option<&mut Parts> {
        if matches!(self.slots[slot].content, Content::Untouched) {
            self.slots[slot].content = Content::Changed(self.original(slot));
        }
        match &mut self.slots[slot].content {
            Content::Changed(parts) | Content::Added(parts) => Some(parts),
            Content::Untouched | Content::Removed => None,
        }
    }

    fn original(&self, slot: usize) -> Parts {
        let lines = &self.layout.lines[self.layout.blocks[slot].clone()];
        Parts::new(self.text, lines, &self.plan.goals[slot], &self.style, self.ending)
    }

    fn plan_style(&self) -> Option<Style> {
        let slot = self.layout.blocks.iter().position(|block| block.len() > 1)?;
        let style = self.original(slot).own_style()?;
        let goal_margin = self.layout.lines[self.layout.blocks[slot].start].margin();
        Some(Style { margin: style.margin.strip_prefix(goal_margin)?.to_owned(), ..style })
    }

    /// The place in `order` for a new goal, and the margin and marker that it takes there.
    fn place(&self, place: Place) -> (usize, String, String) {
        let first =
            (place == Place::First).then(|| self.order.iter().position(|slot| self.is_waiting(*slot)));
        if let Some(at) = first.flatten() {
            let (margin, marker) = self.lead(self.order[at]);
            return (at, margin, marker);
        }
        match self.order.iter().rposition(|slot| !self.is_removed(*slot)) {
            Some(last) => {
                let (margin, marker) = self.lead(self.order[last]);
                (last + 1, margin, next_marker(&marker))
            }
            None => (self.order.len(), String::new(), "1.".into()),
        }
    }

    fn insert(&mut self, at: usize, parts: Parts) {
        let displaced = self.order.get(at).filter(|slot| !self.is_removed(**slot));
        let start = match (displaced, at.checked_sub(1)) {
            (Some(next), _) => self.slots[*next].start,
            (None, Some(previous)) => self.slots[self.order[previous]].end,
            (None, None) => self.place_for_first_goal(),
        };
        self.by_id.entry(parts.id.clone()).or_insert(self.slots.len());
        self.order.insert(at, self.slots.len());
        self.slots.push(Slot { start, end: start, content: Content::Added(parts) });
    }

    fn place_for_first_goal(&self) -> usize {
        let lines = &self.layout.lines;
        if let Some(heading) = self.goals_heading() {
            return lines[heading.lines.end - 1].end();
        }
        let shelf = self.layout.headings.iter().find(|heading| heading.topic.is_shelf());
        shelf.map_or(self.end(), |heading| lines[heading.lines.start].start)
    }

    fn goals_heading(&self) -> Option<&Heading> {
        self.layout.headings.iter().rfind(|heading| heading.topic == Topic::Goals)
    }

    /// The level of the last heading that glla knows, so that a new one is nested in none.
    fn section_level(&self) -> usize {
        let known = self.layout.headings.iter().rfind(|heading| heading.topic != Topic::Other);
        known.map_or(2, |heading| heading.level)
    }

    /// Past this, whatever is written would be swallowed.
    fn end(&self) -> usize {
        self.layout.swallowed_from.unwrap_or(self.text.len())
    }

    /// A goal's margin and marker. A margin that would make code of a goal on its own is left out.
    fn lead(&self, slot: usize) -> (String, String) {
        let Slot { start, end, content } = &self.slots[slot];
        let source = match content {
            Content::Changed(parts) | Content::Added(parts) => parts.first_line(),
            Content::Untouched | Content::Removed => &self.text[*start..*end],
        };
        let margin = Some(margin(source)).filter(|margin| width(margin) < 4).unwrap_or_default();
        (margin.to_owned(), list_item(source.trim_start()).map_or("-", |(marker, _)| marker).to_owned())
    }

    fn is_removed(&self, slot: usize) -> bool {
        matches!(self.slots[slot].content, Content::Removed)
    }

    fn is_waiting(&self, slot: usize) -> bool {
        match &self.slots[slot].content {
            Content::Untouched => !self.plan.goals[slot].mark.is_closed(),
            Content::Changed(parts) | Content::Added(parts) => !parts.mark.is_closed(),
            Content::Removed => false,
        }
    }

    /// The first goal of a text, with this plan's line endings, and its hash.
    fn parse_block(&self, source: &str) -> Option<(Parts, ContractHash)> {
        let source: String =
            split_lines(source).flat_map(|line| [without_ending(line), self.ending]).collect();
        let (plan, layout) = read(&source);
        let (goal, block) = (plan.goals.first()?, layout.blocks.first()?.clone());
        let parts = Parts::new(&source, &layout.lines[block], goal, &self.style, self.ending);
        Some((parts, goal.contract.hash.clone()))
    }

    /// A block from elsewhere, under this marker unless that would change how it reads.
    fn refit(&self, source: &str, marker: &str) -> Option<Parts> {
        let source = source.trim_start_matches(['\u{feff}', '\r', '\n']);
        let excess = Some(width(margin(source))).filter(|indent| *indent >= 4).unwrap_or(0);
        let source: String = split_lines(source).map(|line| dedent(line, excess)).collect();
        let (as_it_is, hash) = self.parse_block(&source)?;
        let Some((old, _)) = list_item(source.trim_start()) else { return Some(as_it_is) };

        // Fields that were nested under the old marker stay nested under a wider one.
        let content = |marker: &str| width(margin(&source)) + marker.len() + 1;
        let filled = split_lines(&source).skip(1).filter(|line| !line.trim().is_empty());
        let outermost = filled.map(|line| width(margin(line))).min().filter(|indent| *indent >= content(old));
        let shift = " ".repeat(outermost.map_or(0, |indent| content(marker).saturating_sub(indent)));
        let renumbered = source.replacen(old, marker, 1);
        let shifted = split_lines(&renumbered)
            .enumerate()
            .flat_map(|(at, line)| [if at == 0 || line.trim().is_empty() { "" } else { &shift[..] }, line]);
        let refitted =
            self.parse_block(&shifted.collect::<String>()).filter(|(_, new_hash)| *new_hash == hash);
        Some(refitted.map_or(as_it_is, |(parts, _)| parts))
    }
}
