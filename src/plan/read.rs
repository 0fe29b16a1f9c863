//! Walks the plan's lines once, finding its goals and sections.

use std::collections::BTreeMap;
use std::ops::Range;

use super::block::{self, Role};
use super::key::Key;
use super::lines::{self, Form, Line};
use super::problem::Problems;
use super::section::Topic;
use super::syntax::{goal_line, list_item, split_lines, without_ending};
use super::{Kind, MAX_GOALS, Mark, Plan, Section, fields, ids, limits, near_miss, template, terms};

/// Where things stand in the text. Ranges are of `lines`.
#[derive(Default)]
pub struct Layout<'a> {
    pub lines: Vec<Line<'a>>,
    /// One for each goal.
    pub blocks: Vec<Range<usize>>,
    pub headings: Vec<Heading>,
    /// Where a fence or comment that is never closed takes the rest of the text.
    pub swallowed_from: Option<usize>,
    /// The text is past a limit, and was not read.
    pub is_refused: bool,
}

pub struct Heading {
    pub topic: Topic,
    pub level: usize,
    /// Its own line and its body.
    pub lines: Range<usize>,
}

pub fn read(text: &str) -> (Plan, Layout<'_>) {
    let refused =
        |problems| (Plan { problems, ..Plan::default() }, Layout { is_refused: true, ..Layout::default() });
    if let Some(problem) = limits::broken(text) {
        return refused(vec![problem]);
    }
    let mut problems = Problems::default();
    let (layout, found) = lay_out(text, &mut problems);
    if let Some(block) = layout.blocks.get(MAX_GOALS) {
        let mut problems = Problems::default();
        let message = format!("the plan has more than the limit of {MAX_GOALS} goals");
        problems.error(&layout.lines[block.start], message, "move closed goals to another file");
        return refused(problems.in_file_order());
    }

    near_miss::conflict(text, &mut problems);
    if let Some(line) = lines::unclosed_html(text, &layout.lines) {
        problems.error(
            &line,
            "this HTML is not closed, and swallows all that follows",
            "close it, or put it in backticks",
        );
    }

    let mut plan = Plan::default();
    let mut places = Vec::with_capacity(found.len());
    for (block, (kind, mark)) in layout.blocks.iter().zip(found) {
        let entries = block::entries(&layout.lines[block.clone()], kind);
        let after = entries.iter().find(|entry| entry.role == Role::Field(Key::After)).unwrap_or(&entries[0]);
        places.push((entries[0].line, after.line));
        let goal = fields::goal(&entries, kind, mark, &mut problems);
        plan.goals.push(super::Goal { position: plan.goals.len() + 1, ..goal });
    }
    plan.index = ids::index(&plan.goals, &places, &mut problems);
    if let Some(front_matter) = terms::front_matter(text) {
        plan.terms = front_matter.read(text, &mut problems);
    }
    plan.problems = problems.in_file_order();
    plan.title = layout.title().map(str::to_owned);
    plan.context = layout.context();
    plan.sections =
        layout.sections().map(|(section, lines)| (section, layout.body(text, lines).to_owned())).collect();
    (plan, layout)
}

/// Where things stand in a text that is within the limits, and what each goal's line says.
pub fn lay_out<'a>(text: &'a str, problems: &mut Problems) -> (Layout<'a>, Vec<(Kind, Mark)>) {
    let body = terms::front_matter(text).map(|front| front.end);
    let mut layout = Layout { lines: lines::scan(text, body.unwrap_or(0)), ..Layout::default() };
    let found = walk(&mut layout, body.is_some(), problems);
    (layout, found)
}

/// Fills in the layout's blocks and headings, and returns what each goal's line says.
fn walk(layout: &mut Layout, has_front_matter: bool, problems: &mut Problems) -> Vec<(Kind, Mark)> {
    let Layout { lines, blocks, headings, swallowed_from, .. } = layout;
    let mut found = Vec::new();
    let mut in_goal = false;
    let mut is_shelved = false;
    // Whether a goal line that is not one has been reported since the last heading or goal.
    let mut after_miss = false;
    for (at, line) in lines.iter().enumerate() {
        near_miss::unclosed(line, in_goal, problems);
        let is_unclosed =
            matches!(line.form, Form::Fence { closed: false } | Form::Comment { closed: false });
        if is_unclosed && at + 1 == lines.len() {
            *swallowed_from = Some(line.start);
            break;
        }
        if let Form::Heading(level) = line.form {
            in_goal = false;
            after_miss = false;
            let topic = Topic::of(line.name());
            // A plan may be titled "Interview" or "Log: rotation", and its Goals heading still counts.
            let leaves_title = topic == Topic::Goals && headings.len() == 1;
            let is_subheading = headings.last().is_some_and(|open| is_shelved && level > open.level);
            if !is_subheading
                || leaves_title
                || (topic.is_shelf() && topic != Topic::Appendix && headings.len() == 1)
            {
                is_shelved = topic.is_shelf();
                headings.push(Heading { topic, level, lines: at..at });
                near_miss::heading(line, problems);
            }
        }

        let goal = line.is_text().then(|| goal_line(line.body())).flatten();
        let head = if in_goal { blocks.last().map(|block| &lines[block.start]) } else { None };
        match (goal, headings.last()) {
            (Some(goal), Some(shelf)) if is_shelved => {
                near_miss::shelved(line, &goal, &lines[shelf.lines.start], problems)
            }
            _ if is_shelved => {}
            // With no box, a nested `goal:` is a remark, and must not cut off the fields below it.
            (Some(goal), _)
                if goal.mark.is_some() || head.is_none_or(|head| line.indent() <= head.indent()) =>
            {
                let mark = near_miss::mark(line, &goal, problems);
                in_goal = mark.is_some();
                after_miss = mark.is_none();
                if let Some(mark) = mark {
                    blocks.push(at..at);
                    found.push((goal.kind, mark));
                }
            }
            (_, heading) => {
                let stands_as_goal = match head {
                    Some(head) => is_next_number(head, line),
                    None => !after_miss && heading.is_some_and(|heading| heading.topic == Topic::Goals),
                };
                near_miss::coloured(line, problems);
                if stands_as_goal && near_miss::is_open_box(line) {
                    near_miss::unlabelled(line, problems);
                }
                // Notes and quotes may mention a placeholder, but never start with one.
                let text = if matches!(line.form, Form::Heading(_)) { line.name() } else { line.body() };
                if head.is_none() && text.starts_with(template::PLACEHOLDER) {
                    template::unfilled(line, text, problems);
                }
                if blocks.is_empty()
                    && let Some(next) = lines.get(at + 1)
                {
                    terms::misplaced(line, next, at == 0 && !has_front_matter, problems);
                }
            }
        }
        if in_goal && let Some(block) = blocks.last_mut() {
            block.end = at + 1;
        } else if let Some(heading) = headings.last_mut().filter(|heading| heading.lines.end == at) {
            heading.lines.end = at + 1;
        }
    }
    found
}

/// Whether the line carries on the goals' own numbering, at their indent.
fn is_next_number(goal: &Line, line: &Line) -> bool {
    let number = |line: &Line| list_item(line.body())?.0.trim_end_matches(['.', ')']).parse::<u64>().ok();
    let continues = || number(goal).is_some_and(|own| number(line) == Some(own + 1));
    line.indent() == goal.indent() && continues()
}

impl<'a> Layout<'a> {
    /// Each section's heading and body. Of two with one name, the first counts.
    pub fn sections(&self) -> impl Iterator<Item = (Section, Range<usize>)> {
        let sections = self.headings.iter().rev().filter_map(|heading| {
            let Topic::Section(section) = heading.topic else { return None };
            Some((section, heading.lines.clone()))
        });
        sections.collect::<BTreeMap<_, _>>().into_iter()
    }

    fn body(&self, text: &'a str, section: Range<usize>) -> &'a str {
        match &self.lines[section.start + 1..section.end] {
            [] => "",
            body => text[body[0].start..body[body.len() - 1].end()].trim_end(),
        }
    }

    fn title(&self) -> Option<&'a str> {
        let first =
            self.headings.first().filter(|heading| heading.topic == Topic::Other || heading.level == 1)?;
        let is_above_goals = self.blocks.first().is_none_or(|block| first.lines.start < block.start);
        (is_above_goals && first.topic != Topic::Goals).then(|| self.lines[first.lines.start].name())
    }

    fn context(&self) -> String {
        let first_goal = self.blocks.first().map_or(self.lines.len(), |block| block.start);
        let first_heading = self.headings.first().map_or(first_goal, |heading| heading.lines.start);
        let kept = self.headings.iter().filter(|heading| match heading.topic {
            Topic::Section(Section::Result | Section::Voice) => true,
            topic @ (Topic::Goals | Topic::Section(_) | Topic::Appendix | Topic::Other) => {
                !topic.is_shelf() && heading.lines.start < first_goal
            }
        });
        let mut context = String::new();
        let is_shown = |line: &&Line| !matches!(line.form, Form::Comment { .. });
        let parts = kept.map(|heading| (heading.topic, heading.lines.clone()));
        for (topic, range) in [(Topic::Other, 0..first_heading.min(first_goal))].into_iter().chain(parts) {
            let shown: Vec<&Line> = self.lines[range].iter().filter(is_shown).collect();
            // A heading of glla's own says nothing without a body.
            if topic != Topic::Other && shown.len() == 1 {
                continue;
            }
            for line in shown {
                if !context.is_empty() && (line.after_blank || matches!(line.form, Form::Heading(_))) {
                    context.push('\n');
                }
                context.extend(split_lines(line.source).flat_map(|part| [without_ending(part), "\n"]));
            }
        }
        context.trim_end().to_owned()
    }
}
