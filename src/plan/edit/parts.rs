//! One goal's block, cut into parts that can be changed without reading it again.

use std::collections::HashSet;

use crate::id::GoalId;
use crate::plan::block::{self, NESTED, Role, Shape};
use crate::plan::canonical::wording;
use crate::plan::escape::escape;
use crate::plan::key::Key;
use crate::plan::lines::Line;
use crate::plan::syntax::{self, checkbox, list_item, margin, split_lines, width};
use crate::plan::write::{NO_EVIDENCE, Style, code_span, flat};
use crate::plan::{Goal, Kind, Mark, NewGoal, globs};

pub struct Parts {
    pub id: GoalId,
    pub mark: Mark,
    kind: Kind,
    /// The title comes first.
    parts: Vec<Part>,
    ending: &'static str,
    /// For a goal that has no field yet to go by.
    plan_style: Style,
}

struct Part {
    /// The blank lines and comments above it.
    gap: String,
    source: String,
    role: Role,
    shape: Shape,
    text: String,
}

impl Parts {
    /// `lines` are the goal's block in `text`.
    pub fn new(text: &str, lines: &[Line], goal: &Goal, plan_style: &Style, ending: &'static str) -> Self {
        let mut end = goal.span.start;
        let parts = block::entries(lines, goal.kind).into_iter().map(|entry| {
            let gap = text[std::mem::replace(&mut end, entry.span.end)..entry.span.start].to_owned();
            Part {
                gap,
                source: text[entry.span].to_owned(),
                role: entry.role,
                shape: entry.shape,
                text: entry.text,
            }
        });
        let (id, parts) = (goal.id.clone(), parts.collect());
        Self { id, mark: goal.mark, kind: goal.kind, parts, ending, plan_style: plan_style.clone() }
    }

    pub fn source(&self) -> String {
        self.parts.iter().flat_map(|part| [&part.gap[..], &part.source[..]]).collect()
    }

    pub fn first_line(&self) -> &str {
        &self.parts[0].source
    }

    /// How this goal indents its fields, if it has any.
    pub fn own_style(&self) -> Option<Style> {
        let listed = |part: &&Part| part.shape == Shape::Bullet || matches!(part.role, Role::Field(_));
        // The outermost, so that a new field is nested in no other.
        let outer = self.parts[1..].iter().filter(listed).min_by_key(|part| part.indent())?.margin();
        let own = outer.strip_prefix(self.parts[0].margin()).unwrap_or(outer);
        let step = match own {
            _ if outer.ends_with('\t') => "\t",
            "  " | "   " => "  ",
            _ => "    ",
        };
        Some(Style { margin: outer.to_owned(), step: step.to_owned() })
    }

    pub fn set_mark(&mut self, mark: Mark) {
        if mark != self.mark {
            self.mark = mark;
            self.parts[0].set_mark(mark);
        }
    }

    pub fn tick_tasks(&mut self, numbers: &[usize]) {
        let tasks = self.parts.iter_mut().filter(|part| matches!(part.role, Role::Task { .. }));
        for (task, number) in tasks.zip(1..) {
            if task.role == (Role::Task { done: false }) && numbers.contains(&number) {
                task.role = Role::Task { done: true };
                task.set_mark(Mark::Done);
            }
        }
    }

    pub fn set_todo(&mut self, items: &[String]) {
        let items: Vec<String> =
            items.iter().map(|item| escape(item)).filter(|item| !item.is_empty()).collect();
        let write = |style: &Style| {
            style.field("todo", "")
                + &items.iter().map(|item| style.nested(&format!("- {item}"))).collect::<String>()
        };
        self.set_written(Key::Todo, (!items.is_empty()).then_some(write));
    }

    pub fn set_blocked(&mut self, reason: Option<&str>) {
        self.set_written(
            Key::Blocked,
            reason.map(|text| move |style: &Style| style.field("blocked", &escape(text))),
        );
    }

    pub fn set_readings(&mut self, text: Option<&str>) {
        self.set_written(
            Key::Readings,
            text.map(|text| move |style: &Style| style.field("readings", &escape(text))),
        );
    }

    /// What a person has nested under the field stays, unless the evidence is withdrawn.
    pub fn set_evidence(&mut self, link: Option<&str>) {
        let write = |style: &Style| style.field("evidence", link.unwrap_or(NO_EVIDENCE));
        match (self.find(Role::Field(Key::Evidence)), link) {
            (None, None) => {}
            (Some(at), Some(_)) => self.rewrite(at, &write(&self.style_at(at))),
            _ => self.set_written(Key::Evidence, Some(write)),
        }
    }

    pub fn add_tasks(&mut self, tasks: &[String]) {
        let is_task = |part: &&Part| matches!(part.role, Role::Task { .. });
        let mut known: HashSet<String> =
            self.parts.iter().filter(is_task).map(|part| wording(&part.text)).collect();
        let is_new = |(task, escaped): &(&String, String)| {
            !escaped.is_empty() && !known.contains(&wording(&flat(task))) && known.insert(wording(escaped))
        };
        let tasks: Vec<_> = tasks.iter().map(|task| (task, escape(task))).filter(is_new).collect();
        if tasks.is_empty() {
            return;
        }
        let last =
            self.parts.iter().rposition(|part| part.role.key() == Some(Key::Tasks)).unwrap_or_else(|| {
                let (at, style) = self.place_for_field();
                self.insert(at, Role::Field(Key::Tasks), "", &style.field("tasks", ""));
                at
            });
        // New tasks follow the last outermost one of the last run of tasks.
        let run = self.parts[..=last].iter().rev().take_while(|part| part.role.key() == Some(Key::Tasks));
        let (margin, mut marker) = match run.clone().filter(is_task).min_by_key(|part| part.indent()) {
            Some(task) => (task.margin().to_owned(), next_marker(task.marker())),
            None => {
                let label = run.min_by_key(|part| part.indent()).unwrap_or(&self.parts[last]);
                (format!("{}{}", label.margin(), self.style().step), "1.".to_owned())
            }
        };
        // Prose that is indented further would become part of the new task.
        let prose = self
            .parts
            .get(last + 1)
            .filter(|next| next.role == Role::Prose && next.indent() > width(&margin));
        let margin = prose.map_or(margin, |prose| prose.margin().to_owned());
        for (at, (_, task)) in (last + 1..).zip(tasks) {
            self.insert(at, Role::Task { done: false }, &task, &format!("{margin}{marker} [ ] {task}\n"));
            marker = next_marker(&marker);
        }
    }

    pub fn add_may_change(&mut self, paths: &[String]) {
        let fields = self.parts.iter().filter(|part| part.role.key() == Some(Key::MayChange));
        let mut known: HashSet<String> = fields.flat_map(|part| globs::split(&part.text)).collect();
        let new = paths.iter().map(|path| path.trim()).filter(|path| !path.is_empty());
        let new: Vec<String> = new.filter(|path| known.insert((*path).to_owned())).map(code_span).collect();
        if !new.is_empty() {
            let (at, value) = (self.place_for_contract(Key::MayChange), new.join(", "));
            self.insert(at, Role::Field(Key::MayChange), &value, &self.style().field("may change", &value));
        }
    }

    pub fn reword(&mut self, new: &NewGoal) {
        let style = self.style();
        let title = flat(&new.title);
        if !title.is_empty() && title != self.parts[0].text {
            let lead = format!("{}{}", self.parts[0].margin(), self.parts[0].marker());
            self.rewrite(0, &format!("{lead} [{}] {}: {title}\n", self.mark.symbol(), self.kind.label()));
            self.parts[0].text = title;
        }
        if self.find(Role::Field(Key::Id)).is_none() {
            self.insert_contract(Key::Id, &style.field("id", &self.id));
        }
        if !(new.done_when.is_empty() && new.verify.is_empty()) {
            let replaced = [Key::Discriminator, Key::DoneWhen, Key::Verify, Key::VerifyOnce];
            self.remove(|part| part.role.key().is_some_and(|key| replaced.contains(&key)));
            self.insert_contract(Key::DoneWhen, &style.done_when(&new.done_when));
            new.verify.iter().for_each(|command| self.insert_contract(Key::Verify, &style.verify(command)));
        }
        let mut is_replaced = false;
        self.remove(|part| {
            if !matches!(part.role, Role::Under(_)) {
                let name = part.label().filter(|name| part.role.is_contract() && name != "id");
                is_replaced = new.fields.iter().any(|(label, _)| name == Some(label.replace('-', " ")));
            }
            is_replaced
        });
        for (label, value) in new.fields.iter().filter(|(label, value)| label != "id" && !value.is_empty()) {
            self.insert_contract(
                Key::of(&label.replace('-', " "), self.kind).unwrap_or(Key::FailureMode),
                &style.field(label, value),
            );
        }
    }

    /// Writes the field where it stands, or adds it, or with `None` removes it.
    fn set_written(&mut self, key: Key, write: Option<impl Fn(&Style) -> String>) {
        let Some(write) = write else { return self.remove(|part| part.role.key() == Some(key)) };
        match self.find(Role::Field(key)) {
            Some(at) => {
                self.rewrite(at, &write(&self.style_at(at)));
                let mut is_first = true;
                self.remove(|part| part.role.key() == Some(key) && !std::mem::take(&mut is_first));
            }
            None => {
                let (at, style) = self.place_for_field();
                self.insert(at, Role::Field(key), "", &write(&style));
            }
        }
    }

    /// Where a new field takes in nothing that follows it, and parts nothing from its own field.
    fn place_for_field(&self) -> (usize, Style) {
        if let Some(at) = self.find(Role::Field(Key::Evidence)) {
            return (at, self.style_at(at));
        }
        let style = self.style();
        let is_closing_prose = |part: &Part| {
            part.role == Role::Prose
                && part.shape == Shape::Paragraph
                && !part.gap.is_empty()
                && part.indent() < width(&style.margin) + NESTED
        };
        let last_bullet = self.parts.iter().rposition(|part| part.shape == Shape::Bullet).unwrap_or(0);
        let prose = (last_bullet + 1..self.parts.len()).find(|at| is_closing_prose(&self.parts[*at]));
        (prose.unwrap_or(self.parts.len()), style)
    }

    /// The id goes first, and other fields after the contract's opening run.
    fn place_for_contract(&self, key: Key) -> usize {
        let ends_run = |part: &Part| {
            if key == Key::Id {
                return part.shape == Shape::Bullet;
            }
            !part.role.is_contract() || (part.role == Role::Prose && part.shape == Shape::Paragraph)
        };
        self.parts[1..].iter().position(ends_run).map_or(self.parts.len(), |at| at + 1)
    }

    fn insert_contract(&mut self, key: Key, text: &str) {
        if !text.is_empty() {
            self.insert(self.place_for_contract(key), Role::Field(key), "", text);
        }
    }

    fn insert(&mut self, at: usize, role: Role, text: &str, source: &str) {
        let source = source.replace('\n', self.ending);
        self.parts.insert(
            at,
            Part { gap: String::new(), source, role, shape: Shape::Bullet, text: text.to_owned() },
        );
    }

    fn rewrite(&mut self, at: usize, source: &str) {
        self.parts[at].source = source.replace('\n', self.ending);
    }

    fn remove(&mut self, mut is_removed: impl FnMut(&Part) -> bool) {
        let mut comments = String::new();
        let mut follows_removed = false;
        self.parts.retain_mut(|part| {
            if is_removed(part) {
                comments += if part.gap.trim().is_empty() { "" } else { &part.gap };
                follows_removed = true;
                return false;
            }
            // Without a blank line, this text would run on from the part that is now above it.
            let runs_on = matches!(part.shape, Shape::Paragraph | Shape::Verbatim) && part.gap.is_empty();
            if std::mem::take(&mut follows_removed) && runs_on {
                part.gap = self.ending.to_owned();
            }
            part.gap.insert_str(0, &std::mem::take(&mut comments));
            true
        });
        if let Some(last) = self.parts.last_mut() {
            last.source += &comments;
        }
    }

    fn find(&self, role: Role) -> Option<usize> {
        self.parts.iter().position(|part| part.role == role)
    }

    fn style(&self) -> Style {
        self.own_style()
            .unwrap_or_else(|| fitted(&self.plan_style, self.parts[0].margin(), self.parts[0].marker()))
    }

    fn style_at(&self, at: usize) -> Style {
        Style { margin: self.parts[at].margin().to_owned(), ..self.style() }
    }
}

impl Part {
    fn margin(&self) -> &str {
        margin(&self.source)
    }

    fn indent(&self) -> usize {
        width(self.margin())
    }

    fn marker(&self) -> &str {
        list_item(self.source.trim_start()).map_or("-", |(marker, _)| marker)
    }

    fn label(&self) -> Option<String> {
        let first = split_lines(&self.source).next()?.trim();
        Some(syntax::label(list_item(first).map_or(first, |(_, rest)| rest))?.name)
    }

    fn set_mark(&mut self, mark: Mark) {
        let Some(open) = self.source.find('[') else { return };
        if let Some((old, _)) = checkbox(&self.source[open..]) {
            let range = open + 1..open + 1 + old.len();
            self.source.replace_range(range, &mark.symbol().to_string());
        }
    }
}

/// The plan's style for the fields of a goal with this margin and marker.
pub fn fitted(style: &Style, margin: &str, marker: &str) -> Style {
    // Markdown nests an indented field only if it clears the marker, which grows with the number.
    let is_short = !style.margin.is_empty() && width(&style.margin) <= marker.len();
    let own = if is_short { " ".repeat(marker.len() + 1) } else { style.margin.clone() };
    Style { margin: format!("{margin}{own}"), step: style.step.clone() }
}

/// The marker of the next item in the same list.
pub fn next_marker(marker: &str) -> String {
    let (number, delimiter) = marker.split_at(marker.len().saturating_sub(1));
    match number.parse::<u32>() {
        Ok(number) if number < 999_999_999 => format!("{}{delimiter}", number + 1),
        _ => marker.to_owned(),
    }
}
