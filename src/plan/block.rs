//! Splits a goal's block into entries, and decides which of them are its contract.
//!
//! Whatever is not plainly a task or a field that glla writes is contract, so doubt never hides
//! text from the hash.

use std::borrow::Cow;
use std::ops::Range;

use super::Kind;
use super::key::{Key, key};
use super::lines::{Form, Line};
use super::syntax::{self, checkbox, join_line, list_item};

/// How much deeper than a bullet a line must be to be nested in it.
pub const NESTED: usize = 2;

/// A bullet, a paragraph or a piece of code, with its wrapped lines joined.
pub struct Entry<'a> {
    /// The first line.
    pub line: Line<'a>,
    pub span: Range<usize>,
    pub shape: Shape,
    pub role: Role,
    /// Without its marker, box or known label.
    pub text: String,
    /// A field's label, in lower case.
    pub label: String,
    /// Later lines that would be fields if they had a bullet.
    pub unbulleted: Vec<Line<'a>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Bullet,
    Paragraph,
    /// A quote or a table, whose lines are kept apart.
    Verbatim,
    Code,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Title,
    Field(Key),
    /// Part of the field above it.
    Under(Key),
    /// Contract text that belongs to no field.
    Prose,
    Task {
        done: bool,
    },
}

/// The entries of a block, whose first line is the goal's.
pub fn entries<'a>(lines: &[Line<'a>], kind: Kind) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut nesting = Nesting::default();
    let mut rest = lines;
    while let Some(line) = rest.first() {
        if matches!(line.form, Form::Comment { .. } | Form::Aside) {
            rest = &rest[1..];
            continue;
        }
        let mut entry = Entry::open(line, rest.get(1));
        rest = entry.take_wrapped(&rest[1..], line.indent() + 1, kind);
        let role = if entries.is_empty() { Role::Title } else { nesting.place(&entry, kind) };
        // A line that has lost its indent may continue the contract, but not leave it.
        if role.is_contract() {
            rest = entry.take_wrapped(rest, 0, kind);
        }
        entry.take_role(role);
        if !(entry.text.is_empty() && matches!(role, Role::Prose | Role::Under(_))) {
            entries.push(entry);
        }
    }
    entries
}

impl Role {
    pub fn key(self) -> Option<Key> {
        match self {
            Self::Field(key) | Self::Under(key) => Some(key),
            Self::Task { .. } => Some(Key::Tasks),
            Self::Title | Self::Prose => None,
        }
    }

    pub fn is_contract(self) -> bool {
        self.key().is_none_or(Key::is_contract)
    }
}

impl<'a> Entry<'a> {
    /// Whether its text is one line of inline Markdown.
    pub fn is_sentence(&self) -> bool {
        matches!(self.shape, Shape::Bullet | Shape::Paragraph)
    }

    pub fn is_fence(&self) -> bool {
        matches!(self.line.form, Form::Fence { .. })
    }

    fn open(line: &Line<'a>, next: Option<&Line>) -> Self {
        let body = line.body();
        let (shape, text) = match list_item(body) {
            _ if !line.is_text() => (Shape::Code, line.code().1),
            Some((_, text)) => (Shape::Bullet, text.to_owned()),
            None if body.starts_with('>') || starts_table(line, next) => (Shape::Verbatim, body.to_owned()),
            None => (Shape::Paragraph, body.to_owned()),
        };
        let span = line.start..line.end();
        Self {
            line: *line,
            span,
            shape,
            role: Role::Prose,
            text,
            label: String::new(),
            unbulleted: Vec::new(),
        }
    }

    /// Takes the lines that continue this entry at `indent` or deeper, and returns the others.
    fn take_wrapped<'b>(&mut self, mut lines: &'b [Line<'a>], indent: usize, kind: Kind) -> &'b [Line<'a>] {
        while let Some(line) = lines.first().filter(|line| line.indent() >= indent)
            && self.is_continued_by(line, lines.get(1), kind)
        {
            if self.shape == Shape::Verbatim {
                self.text.push('\n');
                self.text.push_str(line.body());
            } else {
                // Formatters swap a hard break's two spaces for a backslash.
                if self.text.ends_with('\\') && !self.text.ends_with("\\\\") && !has_open_code(&self.text) {
                    self.text.pop();
                }
                join_line(&mut self.text, line.body());
                if key(line.body(), kind).is_some() {
                    self.unbulleted.push(*line);
                }
            }
            self.span.end = line.end();
            lines = &lines[1..];
        }
        lines
    }

    fn is_continued_by(&self, line: &Line, next: Option<&Line>, kind: Kind) -> bool {
        if self.shape == Shape::Code || !line.is_text() || line.after_blank {
            return false;
        }
        match list_item(line.body()) {
            // As in Markdown, only a list that starts at 1 can break into a sentence.
            Some((marker, text)) => {
                marker.len() > 1
                    && !matches!(marker, "1." | "1)")
                    && line.indent() >= self.line.indent() + NESTED
                    && list_item(self.line.body()).is_some_and(|(own, _)| own.len() == 1)
                    && !self.text.trim_end_matches(['*', '_']).ends_with(':')
                    && checkbox(text).is_none()
                    && key(text, kind).is_none()
            }
            None => {
                self.shape == Shape::Verbatim || !(line.body().starts_with('>') || starts_table(line, next))
            }
        }
    }

    fn take_role(&mut self, role: Role) {
        self.role = role;
        let unboxed = task_box(self).map_or(&self.text[..], |(_, text)| text);
        self.text = match role {
            Role::Title => {
                syntax::goal_label(unboxed).map_or(Cow::Borrowed(unboxed), |(_, title)| title).into()
            }
            Role::Field(_) => {
                let Some(label) = syntax::label(&self.text) else { return };
                self.label = label.name;
                label.value.into()
            }
            Role::Under(_) | Role::Prose | Role::Task { .. } => unboxed.to_owned(),
        };
    }
}

/// What the entries so far have left open, with the indent of each.
#[derive(Default)]
struct Nesting {
    field: Option<OpenField>,
    /// The `tasks` label or the outermost task.
    tasks: Option<usize>,
    written: Option<(Key, usize)>,
}

struct OpenField {
    key: Key,
    indent: usize,
    /// It has no value on its own line, so a list is expected.
    expects_list: bool,
    children: Children,
}

#[derive(Clone, Copy, PartialEq)]
enum Children {
    NoneYet,
    Nested,
    /// At the field's own indent, as in a plan that indents nothing.
    Level {
        boxed: bool,
    },
}

impl Nesting {
    fn place(&mut self, entry: &Entry, kind: Kind) -> Role {
        let indent = entry.line.indent();
        let is_in = |parent: usize| indent >= parent + NESTED;
        if let Some((key, _)) = self.written.filter(|(_, parent)| is_in(*parent)) {
            return Role::Under(key);
        }
        self.written = None;
        let in_tasks = self.tasks.is_some_and(is_in);
        let in_list = self.field.as_ref().is_some_and(|field| field.holds_list() && is_in(field.indent));
        let labelled = entry.is_sentence().then(|| key(&entry.text, kind));
        match labelled.flatten() {
            Some((key, expects_list)) if key.is_contract() => {
                let field = OpenField { key, indent, expects_list, children: Children::NoneYet };
                *self = Self { field: Some(field), ..Self::default() };
                return Role::Field(key);
            }
            // A criterion or a task's note may well start with "evidence:" or "todo:".
            Some((key, _)) if entry.shape == Shape::Bullet && !in_list && !in_tasks => {
                // The fields that come and go leave all else open, so that their going changes nothing.
                match key {
                    Key::Tasks => *self = Self { tasks: Some(indent), ..Self::default() },
                    Key::Evidence => *self = Self { written: Some((key, indent)), ..Self::default() },
                    Key::Id
                    | Key::FailureMode
                    | Key::Discriminator
                    | Key::DoneWhen
                    | Key::Verify
                    | Key::VerifyOnce
                    | Key::Timeout
                    | Key::Protect
                    | Key::MayChange
                    | Key::Checkout
                    | Key::Exam
                    | Key::After
                    | Key::Measure
                    | Key::LoopRule
                    | Key::Todo
                    | Key::Blocked
                    | Key::Readings => self.written = Some((key, indent)),
                }
                return Role::Field(key);
            }
            _ => {}
        }
        let mark = task_box(entry).map(|(mark, _)| mark);
        if let Some(field) = &mut self.field
            && field.takes(entry, mark.is_some())
        {
            return Role::Under(field.key);
        }
        self.field = None;
        self.tasks = if in_tasks { self.tasks } else { mark.map(|_| indent) };
        match mark {
            Some(mark) => Role::Task { done: matches!(mark, "x" | "X" | "✓") },
            None if in_tasks => Role::Under(Key::Tasks),
            None => Role::Prose,
        }
    }
}

impl OpenField {
    fn holds_list(&self) -> bool {
        self.expects_list || self.key == Key::DoneWhen
    }

    fn takes(&mut self, entry: &Entry, boxed: bool) -> bool {
        let indent = entry.line.indent();
        let (takes, children) = match (entry.shape, self.children) {
            (_, Children::Level { .. }) if indent >= self.indent + NESTED => (true, self.children),
            _ if indent >= self.indent + NESTED => (!boxed || self.holds_list(), Children::Nested),
            // A tab after three spaces is only one column deeper.
            _ if indent > self.indent && self.expects_list => (true, Children::Nested),
            (Shape::Code, Children::NoneYet) => (true, Children::Nested),
            (Shape::Bullet, Children::NoneYet) => {
                let is_listed = self.expects_list && (!boxed || self.key == Key::DoneWhen);
                (is_listed && indent >= self.indent, Children::Level { boxed })
            }
            (Shape::Bullet, Children::Level { boxed: first }) => {
                (indent >= self.indent && (first || !boxed), self.children)
            }
            _ => (false, self.children),
        };
        self.children = children;
        takes
    }
}

/// Tags such as `[P]` and references such as `[1]` are not boxes.
fn task_box<'e>(entry: &'e Entry) -> Option<(&'e str, &'e str)> {
    let is_mark = |mark: &str| super::Mark::from_symbol(mark).is_some() || matches!(mark, "~" | "✓");
    checkbox(&entry.text).filter(|(mark, _)| entry.shape == Shape::Bullet && is_mark(mark))
}

fn starts_table(line: &Line, next: Option<&Line>) -> bool {
    let is_divider = |row: &str| row.contains('|') && row.chars().all(|letter| "|-: \t".contains(letter));
    line.body().contains('|') && next.is_some_and(|next| !next.after_blank && is_divider(next.body()))
}

/// Whether the end of the text may lie inside a code span. Only the near past is searched.
fn has_open_code(text: &str) -> bool {
    let mut rest = &text[text.ceil_char_boundary(text.len().saturating_sub(2000))..];
    while let Some(at) = rest.find('`') {
        match syntax::code_span(&rest[at..]) {
            Some((_, after)) => rest = after,
            None => return true,
        }
    }
    false
}
