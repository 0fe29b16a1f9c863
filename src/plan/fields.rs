//! Gives a block's entries their meaning: a goal's fields, its criteria and its contract.

use std::collections::HashSet;

use super::block::{Entry, NESTED, Role, Shape};
use super::canonical::Hasher;
use super::escape::unescape;
use super::key::Key;
use super::problem::{Fault, Problems};
use super::syntax::{self, Label, code_span};
use super::{Contract, Goal, Kind, Mark, Task, Verify, commands, globs, ids, loops, near_miss, terms, write};
use crate::text::one_line;
use crate::units;

/// The goal that a block holds. The first entry is its title.
pub fn goal(entries: &[Entry], kind: Kind, mark: Mark, problems: &mut Problems) -> Goal {
    let title = &entries[0];
    let goal = Goal {
        kind,
        mark,
        title: title.text.clone(),
        line: title.line.number,
        span: title.span.start..entries[entries.len() - 1].span.end,
        ..Goal::default()
    };
    let mut reader = Reader {
        goal,
        problems,
        hasher: Hasher::default(),
        criteria: Default::default(),
        rules: loops::Builder::default(),
        seen: HashSet::new(),
    };
    if title.text.is_empty() {
        let label = kind.label();
        reader.problems.error(
            &title.line,
            format!("this {label} has no title"),
            format!("write one after `{label}:`"),
        );
    }
    reader.hasher.exact("kind", kind.label());
    reader.hasher.inline("title", &title.text);
    entries.iter().for_each(|entry| near_miss::in_block(entry, kind, reader.problems));

    let (contract, free): (Vec<&Entry>, Vec<&Entry>) =
        entries[1..].iter().partition(|entry| entry.role.is_contract());
    for group in contract.chunk_by(|_, next| matches!(next.role, Role::Under(_))) {
        match group[0].role {
            Role::Field(key) => reader.field(key, group),
            Role::Title | Role::Under(_) | Role::Prose | Role::Task { .. } => reader.prose(group),
        }
    }
    free.into_iter().for_each(|entry| reader.note(entry));
    reader.finish(title, &contract)
}

struct Reader<'p> {
    goal: Goal,
    problems: &'p mut Problems,
    hasher: Hasher,
    /// From the discriminator, from `done when` and from `verify`.
    criteria: [Vec<String>; 3],
    rules: loops::Builder,
    /// The labels that may stand only once.
    seen: HashSet<String>,
}

impl Reader<'_> {
    /// `group` is the field and what is nested in it.
    fn field(&mut self, key: Key, group: &[&Entry]) {
        let field = group[0];
        if key != Key::Exam {
            self.hasher.exact("field", &field.label);
        }
        let outcome = match key {
            Key::FailureMode => {
                group.iter().for_each(|entry| self.hash("value", entry));
                Ok(())
            }
            Key::Discriminator | Key::DoneWhen => {
                self.criteria(usize::from(key == Key::DoneWhen), group);
                Ok(())
            }
            Key::Verify | Key::VerifyOnce => {
                self.verify(key == Key::VerifyOnce, group);
                Ok(())
            }
            Key::Protect => self.globs(group, |goal| &mut goal.protect),
            Key::MayChange => self.globs(group, |goal| &mut goal.may_change),
            Key::After => {
                let ids = self.list(group);
                self.goal.after.extend(ids.into_iter().map(Into::into));
                Ok(())
            }
            Key::Exam => self.exam(group),
            Key::Id => self.single(key, group).and_then(|id| self.id(id)),
            Key::Timeout => self.single(key, group).and_then(|value| self.timeout(&value)),
            Key::Checkout => {
                let in_worktree = self.single(key, group).and_then(|value| terms::in_worktree(&value));
                in_worktree.map(|in_worktree| self.goal.in_worktree = in_worktree)
            }
            Key::Measure | Key::LoopRule => {
                self.single(key, group).and_then(|value| self.rules.set(&field.label, &value))
            }
            // These are no part of the contract.
            Key::Tasks | Key::Todo | Key::Blocked | Key::Evidence | Key::Readings => Ok(()),
        };
        if let Err((message, mend)) = outcome {
            self.problems.error(&field.line, message, mend);
        }
    }

    fn prose(&mut self, entries: &[&Entry]) {
        for entry in entries {
            match own_label(entry) {
                Some(label) => {
                    self.hasher.exact("label", &label.name);
                    self.hasher.inline("text", &label.value);
                    if label.name == "source" {
                        self.goal.source = Some(unescape(label.value.trim_matches(['<', '>', '`'])));
                    }
                }
                None => self.hash("text", entry),
            }
        }
    }

    fn hash(&mut self, tag: &str, entry: &Entry) {
        match entry.shape {
            Shape::Bullet | Shape::Paragraph => self.hasher.inline(tag, &entry.text),
            Shape::Verbatim => self.hasher.blocks(tag, &entry.text),
            Shape::Code => self.hasher.exact("code", &entry.text),
        }
    }

    /// Each bullet of the outermost list is a criterion, and takes in what is nested in it.
    fn criteria(&mut self, rank: usize, group: &[&Entry]) {
        let mut outer: Option<usize> = None;
        let mut criteria: Vec<String> = Vec::new();
        for (at, entry) in group.iter().enumerate().filter(|(_, entry)| !entry.text.is_empty()) {
            self.hash("value", entry);
            let indent = entry.line.indent();
            let is_outer = entry.shape == Shape::Bullet && outer.is_none_or(|outer| indent < outer + NESTED);
            if is_outer && at > 0 {
                outer = Some(indent);
            }
            let text =
                if entry.shape == Shape::Code { write::fenced("", &entry.text) } else { entry.text.clone() };
            match criteria.last_mut() {
                Some(last) if !is_outer => {
                    last.push_str(if entry.shape == Shape::Bullet { "\n- " } else { "\n" });
                    last.push_str(&text);
                }
                // "All of these:" only introduces the list under it.
                Some(last) if at == 1 && last.ends_with(':') => *last = text,
                _ => criteria.push(text),
            }
        }
        self.criteria[rank].append(&mut criteria);
    }

    fn verify(&mut self, once: bool, group: &[&Entry]) {
        let field = group[0];
        let (before, earlier_criteria) = (self.goal.verify.len(), self.criteria[2].len());
        let mut after_script = false;
        for (at, entry) in group.iter().enumerate().filter(|(_, entry)| !entry.text.is_empty()) {
            // Code that follows a command or a remark about it is its expected output, not a script.
            let is_script = entry.is_fence() && (after_script || self.goal.verify.len() == before);
            let opens_value = at == 0 || (field.text.is_empty() && entry.shape != Shape::Code);
            let command = match code_span(&entry.text) {
                _ if is_script => Some((&entry.text[..], "")),
                span => span.filter(|(command, _)| opens_value && !command.is_empty()),
            };
            after_script = is_script;
            let prose = command.map_or(&entry.text[..], |(_, rest)| rest);
            match command {
                Some((command, rest)) => {
                    if let Err((message, mend)) = commands::check(command) {
                        self.problems.error(&entry.line, message, mend);
                    }
                    self.hasher.exact("run", command);
                    self.hasher.inline("value", rest.trim());
                    self.goal.verify.push(Verify { command: command.to_owned(), once });
                }
                None => self.hash("value", entry),
            }
            if entry.shape == Shape::Code && !is_script {
                let code = write::fenced("", &entry.text);
                match self.criteria[2][earlier_criteria..].last_mut() {
                    Some(remark) => remark.extend(["\n", &code]),
                    None => self.criteria[2].push(code),
                }
            } else if prose.contains(char::is_alphanumeric) {
                self.criteria[2].push(entry.text.clone());
            }
        }
        if self.goal.verify.len() == before {
            let mend = "open the value with the command in backticks, or put a fenced block under it";
            self.problems.warn(
                &field.line,
                format!("this `{}` has no command, so nothing is run", field.label),
                mend,
            );
        }
    }

    fn list(&mut self, group: &[&Entry]) -> Vec<String> {
        let items: Vec<String> = group.iter().flat_map(|entry| globs::split(&entry.text)).collect();
        items.iter().for_each(|item| self.hasher.exact("item", item));
        items
    }

    fn globs(&mut self, group: &[&Entry], list: fn(&mut Goal) -> &mut Vec<String>) -> Result<(), Fault> {
        let patterns = self.list(group);
        list(&mut self.goal).extend_from_slice(&patterns);
        patterns.iter().try_for_each(|pattern| globs::check(pattern))
    }

    /// Only `no` is a promise, since `yes` is what a goal without the field says.
    fn exam(&mut self, group: &[&Entry]) -> Result<(), Fault> {
        if syntax::yes_or_no(&group[0].text) == Some(false) {
            self.goal.waives_exam = true;
            // The records that release 0.1 hashed for `exam: no`.
            self.hasher.exact("label", "exam");
            self.hasher.inline("text", "no");
        }
        self.prose(&group[1..]);
        self.only_once(&group[0].label)
    }

    /// A field with one value, which may be in a code span or on the line below.
    fn single(&mut self, key: Key, group: &[&Entry]) -> Result<String, Fault> {
        let label = &group[0].label;
        let at = usize::from(group[0].text.is_empty() && group.len() > 1);
        let (value, remark) = match code_span(&group[at].text) {
            Some((code, rest)) if group[at].shape != Shape::Code => (code.to_owned(), rest.trim()),
            _ if key == Key::Measure => (group[at].text.clone(), ""),
            _ => (unescape(&group[at].text), ""),
        };
        self.hasher.exact("item", &value);
        self.hasher.inline("value", remark);
        self.prose(&group[at + 1..]);
        self.only_once(label)?;
        Ok(value)
    }

    fn only_once(&mut self, label: &str) -> Result<(), Fault> {
        if !self.seen.insert(label.to_owned()) {
            return Err((format!("`{label}` is given twice"), "keep one"));
        }
        Ok(())
    }

    fn id(&mut self, id: String) -> Result<(), Fault> {
        ids::check(&id).map_err(|message| (message, ids::MEND))?;
        self.goal.id = id.into();
        Ok(())
    }

    fn timeout(&mut self, value: &str) -> Result<(), Fault> {
        const MEND: &str = "write a number above 0 and its unit";
        let timeout = units::duration(value).map_err(|message| (format!("timeout: {message}"), MEND))?;
        if timeout.is_zero() {
            return Err(("timeout: no command can finish in no time".into(), MEND));
        }
        self.goal.timeout = Some(timeout);
        Ok(())
    }

    /// A task, or a field that glla writes.
    fn note(&mut self, entry: &Entry) {
        let goal = &mut self.goal;
        let append = |field: &mut Option<String>, text: String| {
            syntax::join_line(field.get_or_insert_default(), &text);
        };
        match (entry.role, entry.role.key()) {
            (Role::Task { done }, _) => goal.tasks.push(Task { text: unescape(&entry.text), done }),
            _ if entry.text.is_empty() => {}
            (_, Some(Key::Todo)) => goal.todo.push(unescape(&entry.text)),
            (_, Some(Key::Blocked)) => append(&mut goal.blocked, unescape(&entry.text)),
            (_, Some(Key::Readings)) => append(&mut goal.readings, unescape(&entry.text)),
            (_, Some(Key::Evidence)) if !is_placeholder(&entry.text) => {
                append(&mut goal.evidence, entry.text.clone())
            }
            _ => {}
        }
    }

    fn finish(self, title: &Entry, contract: &[&Entry]) -> Goal {
        let mut goal = self.goal;
        if goal.id.is_empty() {
            goal.id = ids::slug(&goal.title);
        }
        goal.criteria = self.criteria.into_iter().flatten().collect();
        if goal.criteria.is_empty() {
            goal.criteria.push(goal.title.clone());
        }
        if goal.kind == Kind::Loop {
            if let Err((message, mend)) = self.rules.check() {
                self.problems.error(
                    &title.line,
                    format!("loop `{}`: {message}", one_line(&goal.title, 60)),
                    mend,
                );
            }
            goal.loop_rules = Some(self.rules.finish());
        }
        goal.contract = Contract { text: tidy(&goal, contract), hash: self.hasher.finish().into() };
        goal
    }
}

/// A short label of the person's own, such as `Note:`.
fn own_label<'e>(entry: &'e Entry) -> Option<Label<'e>> {
    syntax::label(&entry.text).filter(|label| entry.is_sentence() && label.name.split(' ').count() <= 3)
}

fn is_placeholder(evidence: &str) -> bool {
    evidence.trim_start_matches(['*', '_']).get(..6).is_some_and(|start| start.eq_ignore_ascii_case("(empty"))
}

/// The contract in one fixed layout.
fn tidy(goal: &Goal, contract: &[&Entry]) -> String {
    let mut text = format!("{}: {}", goal.kind.label(), goal.title);
    // The indents of the bullets that are open in the source.
    let mut open: Vec<usize> = Vec::new();
    for entry in contract {
        let indent = entry.line.indent();
        let least = usize::from(matches!(entry.role, Role::Under(_)));
        match entry.role {
            Role::Field(_) => open.clear(),
            _ if entry.shape == Shape::Code => {}
            Role::Title | Role::Under(_) | Role::Prose | Role::Task { .. } => {
                open.truncate(open.partition_point(|parent| indent >= parent + NESTED).max(least))
            }
        }
        let margin = "  ".repeat(open.len());
        let shown = match (entry.role, entry.shape) {
            (Role::Field(_), _) => format!("- {}: {}", entry.label, entry.text).trim_end().to_owned(),
            (_, Shape::Bullet | Shape::Paragraph) => format!("- {}", entry.text),
            (_, Shape::Verbatim) => entry.text.clone(),
            (_, Shape::Code) => write::fenced(entry.line.code().0, &entry.text),
        };
        for line in shown.split('\n') {
            text.extend(["\n", if line.is_empty() { "" } else { &margin }, line]);
        }
        if entry.is_sentence() {
            open.push(indent);
        }
    }
    text
}
