//! One thing with named fields as an item, be it from JSON, YAML, a table's row or a `<task>` element.

use super::dependencies::{self, Links};
use super::detail::{self, Holder};
use super::limits::check_limits;
use super::status::{Status, is_among};
use super::{Import, row};
use crate::error::Result;
use crate::plan::syntax::yes_or_no;
use crate::plan::{NewGoal, Task};
use crate::text::one_line;
use crate::yaml::Node;

/// Keys are in lower case, with only their letters and digits. Of the titles, an earlier one is preferred.
const TITLES: &str = "title name subject summary task story feature item content text outcome milestone deliverable \
    goal description";
const IDS: &str = "id key number identifier uuid taskid storyid";
const STATUSES: &str = "status state";
/// Their value is yes, no, or a date.
const FLAGS: &str =
    "passes passed done isdone complete completed iscompleted finished checked closed duecomplete";
const DATES: &str = "completedat closedat doneat completeddate";
const CRITERIA: &str = "acceptancecriteria acceptance criteria successcriteria donewhen steps";
const TASKS: &str = "subtasks tasks children checklist";
const DEPENDENCIES: &str = "dependencies depends dependson deps blockedby after needs requires prerequisites";

pub struct Record<'a> {
    fields: Vec<Field<'a>>,
    /// Its key in a map, or all of it if it is only a text.
    name: Option<&'a str>,
}

struct Field<'a> {
    key: String,
    written: &'a str,
    value: &'a Node,
}

impl<'a> Record<'a> {
    /// `name` is its key, if it stands in a map. There, a text is its status.
    pub fn new(name: Option<&'a str>, node: &'a Node) -> Self {
        match (node, name) {
            (Node::Map(entries), _) => Self { fields: fields(entries), name },
            (Node::Text(_), Some(_)) => Self {
                fields: vec![Field { key: "status".to_owned(), written: "status", value: node }],
                name,
            },
            (Node::Text(text), None) => Self { fields: Vec::new(), name: Some(text) },
            (Node::List(_) | Node::Null, _) => Self { fields: Vec::new(), name: None },
        }
    }

    pub fn title(&self) -> Option<String> {
        match self.title_field() {
            Some(field) => Some(words(field.value)),
            None if self.fields.is_empty() => self.name.map(str::to_owned),
            None => self.name.map(spelled_out),
        }
    }

    pub fn has_title_field(&self) -> bool {
        self.title_field().is_some()
    }

    pub fn id(&self) -> Option<String> {
        self.among(IDS).map(|field| words(field.value)).find(|id| !id.is_empty())
    }

    /// The id of the board's column that it stands in.
    pub fn column(&self) -> Option<String> {
        self.among("idlist listid columnid sectionid").next().map(|field| words(field.value))
    }

    /// Where its fields disagree, one that says it is over decides.
    pub fn status(&self) -> Option<Status> {
        let said = self.among(STATUSES).filter_map(|field| Status::of(&status_text(field.value)));
        let flags = self.among(FLAGS).filter_map(|field| flag(field.value));
        let all: Vec<Status> = said.chain(flags).collect();
        let over = all.iter().find(|status| **status != Status::Open);
        let is_dated = || self.among(DATES).any(|field| flag(field.value) == Some(Status::Done));
        over.or(all.first()).copied().or_else(|| is_dated().then_some(Status::Done))
    }

    /// What it is called in its source, and what it waits for.
    pub fn links(&self) -> Links {
        let ids = self.among(IDS).chain(self.among(TITLES)).map(|field| words(field.value));
        let ids =
            ids.filter(|id| dependencies::is_id(id)).chain(self.id()).chain(self.name.map(str::to_owned));
        let needs = self.among(DEPENDENCIES).flat_map(|field| needs(field.value));
        Links { names: ids.collect(), needs: needs.collect(), ..Links::default() }
    }

    /// A lower number is worked first.
    pub fn priority(&self) -> f64 {
        self.among("priority").find_map(|field| words(field.value).parse().ok()).unwrap_or(f64::INFINITY)
    }

    /// `filed` is what the list that it stands in says of it.
    pub fn add_to(&self, import: &mut Import, filed: Option<Status>, line: usize) -> Result<()> {
        let (title, marked) = row::title(&self.title().unwrap_or_default());
        let mut goal = NewGoal { title, ..NewGoal::default() };
        // An issue's title is a stranger's, and is kept as it is.
        let is_issue = self.among("number body").next().is_some() && self.among("title").next().is_some();
        if is_issue {
            goal.title = self.title().unwrap_or_default();
            self.read_issue(&mut goal)?;
        } else {
            self.read_story(&mut goal);
        }
        let has_done_tasks = !goal.tasks.is_empty() && goal.tasks.iter().all(|task| task.done);
        let mut status = self.status();
        if filed == Some(Status::Dropped) {
            status = filed;
        }
        if !is_issue {
            status = status.or(marked).or(filed).or(has_done_tasks.then_some(Status::Done));
        }
        let unknown =
            self.among(STATUSES).map(|field| status_text(field.value)).find(|text| !text.is_empty());
        if let (None, Some(unknown)) = (status, unknown) {
            import.warn_of_status(line, &goal.title, &unknown);
        }
        import.file(goal, status, self.links(), line);
        Ok(())
    }

    fn read_issue(&self, goal: &mut NewGoal) -> Result<()> {
        let text = |key| self.among(key).next().map(|field| words(field.value)).unwrap_or_default();
        let (url, body) = (text("url"), text("body"));
        goal.fields.extend((!url.is_empty()).then(|| ("source".to_owned(), url)));
        check_limits(&format!("the issue `{}`", one_line(&goal.title, 60)), &body)?;
        detail::add(goal, &row::rows(&body, 0), Holder::Issue);
        Ok(())
    }

    fn read_story(&self, goal: &mut NewGoal) {
        let title = self.title_field().map(|field| field.written);
        goal.context.extend(self.id());
        for field in self.fields.iter().filter(|field| Some(field.written) != title) {
            let is = |keys| is_among(&field.key, keys);
            if is(CRITERIA) {
                goal.done_when.extend(parts(field.value).iter().map(words).filter(|text| !text.is_empty()));
            } else if is(TASKS) && matches!(field.value, Node::List(_)) {
                parts(field.value).iter().for_each(|task| add_task(goal, &Record::new(None, task)));
            } else if is("description notes") {
                goal.context.push(words(field.value));
            } else if ![IDS, STATUSES, FLAGS, DEPENDENCIES, "priority"].into_iter().any(is) {
                let value = words(field.value);
                goal.context.extend((!value.is_empty()).then(|| format!("{}: {value}", field.written)));
            }
        }
        goal.context.retain(|text| !text.is_empty());
    }

    /// A column named Task may hold only `T1`, beside one that says what that is.
    fn title_field(&self) -> Option<&Field<'a>> {
        let candidates = || {
            let fields = TITLES.split(' ').flat_map(|key| self.among(key));
            fields.filter(|field| matches!(field.value, Node::Text(text) if !text.trim().is_empty()))
        };
        candidates().find(|field| !dependencies::is_id(&words(field.value))).or_else(|| candidates().next())
    }

    fn among(&self, keys: &'static str) -> impl Iterator<Item = &Field<'a>> {
        self.fields.iter().filter(move |field| is_among(&field.key, keys))
    }
}

/// A key in the form in which keys are compared.
pub fn key(written: &str) -> String {
    written.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether a column of this name says how far each row is.
pub fn names_status(written: &str) -> bool {
    [STATUSES, FLAGS].into_iter().any(|keys| is_among(&key(written), keys))
}

fn fields(entries: &[(String, Node)]) -> Vec<Field<'_>> {
    let mut all = Vec::new();
    for (written, value) in entries {
        // Jira keeps all but the id there.
        if let (Node::Map(inner), "fields") = (value, written.as_str()) {
            all.extend(fields(inner));
        } else {
            all.push(Field { key: key(written), written, value });
        }
    }
    all
}

fn add_task(goal: &mut NewGoal, task: &Record) {
    let Some(text) = task.title() else { return };
    if task.status() == Some(Status::Dropped) {
        return;
    }
    let mut details = NewGoal::default();
    task.read_story(&mut details);
    let (id, name) = (task.id(), one_line(&text, 60));
    let details =
        details.context.into_iter().chain(details.done_when).filter(|line| Some(line) != id.as_ref());
    goal.context.extend(details.map(|line| format!("{name}: {line}")));
    goal.tasks.push(Task { text, done: task.status() == Some(Status::Done) });
}

/// A status may be an object with a name. A team chooses that, but the tracker gives it a category.
fn status_text(value: &Node) -> String {
    match value {
        Node::Map(_) => {
            let status = Record::new(None, value);
            let name = status.title().unwrap_or_default();
            let categories =
                status.among("type category statuscategory").map(|field| status_text(field.value));
            let mut texts = std::iter::once(name.clone()).chain(categories);
            texts.find(|text| Status::of(text).is_some()).unwrap_or(name)
        }
        Node::Text(_) | Node::List(_) | Node::Null => words(value),
    }
}

fn flag(value: &Node) -> Option<Status> {
    let Node::Text(text) = value else { return None };
    let is_date = text.starts_with(char::is_numeric) && text.matches(['-', '/']).count() >= 2;
    match yes_or_no(text) {
        Some(true) => Some(Status::Done),
        Some(false) => Some(Status::Open),
        None if is_date || text.eq_ignore_ascii_case("x") => Some(Status::Done),
        None if text.is_empty() => Some(Status::Open),
        None => Status::of(text),
    }
}

fn needs(value: &Node) -> Vec<String> {
    match value {
        Node::Text(text) => dependencies::split(text),
        Node::List(values) => values.iter().flat_map(needs).collect(),
        Node::Map(_) => {
            let link = Record::new(None, value);
            // A link of another type, such as `related`, orders nothing.
            let is_order = link.among("type").all(|field| words(field.value).starts_with("block"));
            let target = link.among("dependsonid").next().map(|field| words(field.value)).or(link.id());
            if is_order { Vec::from_iter(target) } else { Vec::new() }
        }
        Node::Null => Vec::new(),
    }
}

fn parts(value: &Node) -> &[Node] {
    if let Node::List(values) = value { values } else { std::slice::from_ref(value) }
}

/// A scalar as text, or the scalars within a list or a map.
fn words(value: &Node) -> String {
    let parts: Vec<String> = match value {
        Node::Text(text) => return text.trim().to_owned(),
        Node::Null => Vec::new(),
        Node::List(values) => values.iter().map(words).collect(),
        Node::Map(entries) => entries
            .iter()
            .map(|(_, value)| words(value))
            .filter(|text| text != "true" && text != "false")
            .collect(),
    };
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
}

/// `1-2-store-readings` as `store readings`.
fn spelled_out(name: &str) -> String {
    if name.contains(' ') || dependencies::is_id(name) {
        return name.to_owned();
    }
    let words = name.split(['-', '_']).skip_while(|word| word.chars().all(char::is_numeric));
    words.collect::<Vec<_>>().join(" ")
}
