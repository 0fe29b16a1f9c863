//! Finds the list of work in JSON, JSON Lines, YAML or front matter, however deeply it is nested.

use std::collections::HashMap;

use super::Import;
use super::filing::{names_aside, names_work};
use super::found::check_count;
use super::record::{self, Record};
use super::status::{Status, is_among};
use crate::error::{Error, Result};
use crate::text::one_line;
use crate::yaml::Node;

pub const EXPECTED: &str = "give a list of things with a title and a status, such as a `prd.json` or the output of \
    `gh issue list --json number,title,body,url`";
const GROUPS: &str = "epic phase milestone sprint";

struct List<'a> {
    name: &'a str,
    /// Each with its key, if they stand in a map.
    members: Vec<(Option<&'a str>, &'a Node)>,
    filed: Option<Status>,
    likeness: Likeness,
}

/// How much a list looks like work. Only the lists that do so most are imported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    NamedTexts,
    NamedRecords,
    Statuses,
    NamedStatuses,
}

/// Reads a source that can be nothing else.
pub fn read(name: &str, root: &Node) -> Result<Import> {
    let lists = find("", root, None);
    let (mut import, whole) = (Import::default(), Record::new(None, root));
    if !lists.is_empty() {
        add(name, &lists, &mut import)?;
    } else if whole.has_title_field() && (whole.status().is_some() || whole.id().is_some()) {
        whole.add_to(&mut import, None, 0)?;
    } else if *root != Node::List(Vec::new()) {
        return Err(Error::usage(format!("{name} holds no list of work")).hint(EXPECTED));
    }
    Ok(import)
}

/// Reads what may as well be ordinary text or metadata. `None` unless it lists things with a status.
pub fn read_if_work(name: &str, root: &Node) -> Result<Option<Import>> {
    let (lists, mut import) = (find("", root, None), Import::default());
    if !lists.iter().any(|list| list.likeness >= Likeness::Statuses) {
        return Ok(None);
    }
    add(name, &lists, &mut import)?;
    Ok(Some(import))
}

fn add(name: &str, lists: &[List], import: &mut Import) -> Result<()> {
    let best = lists.iter().map(|list| list.likeness).max();
    let (taken, others): (Vec<&List>, Vec<&List>) =
        lists.iter().partition(|list| Some(list.likeness) == best);
    check_count(name, taken.iter().map(|list| list.members.len()).sum())?;
    // A board's export may keep its columns in one list, and its cards in another.
    let columns = others.iter().flat_map(|list| &list.members).map(|(key, node)| Record::new(*key, node));
    let columns: HashMap<String, Status> =
        columns.filter_map(|column| Some((column.id()?, Status::of_group(&column.title()?)?))).collect();
    for list in others {
        import.skip(0, format!("the list `{}`", one_line(list.name, 60)));
    }
    for (number, list) in taken.into_iter().enumerate() {
        let has_others = list.members.iter().any(|(key, _)| !key.is_some_and(names_group));
        let mut records = Vec::new();
        for (key, node) in &list.members {
            match key {
                Some(key) if has_others && names_group(key) => {
                    import.skip(0, format!("`{}`, which only groups other items", one_line(key, 60)));
                }
                Some(_) | None => records.push(Record::new(*key, node)),
            }
        }
        records.sort_by(|one, other| one.priority().total_cmp(&other.priority()));
        let first = import.items.len();
        for record in &records {
            let (column, at) = (record.column().and_then(|id| columns.get(&id).copied()), import.items.len());
            record.add_to(import, column.filter(|status| *status != Status::Open).or(list.filed), 0)?;
            // There `closed: false` says only that a card is not archived.
            import.items[at..].iter_mut().for_each(|item| item.done |= column == Some(Status::Done));
        }
        import.items[first..].iter_mut().for_each(|item| item.links.list = number);
    }
    Ok(())
}

/// The lists in a node, or the node itself. `filed` is what the things around it say of it.
fn find<'a>(name: &'a str, node: &'a Node, filed: Option<Status>) -> Vec<List<'a>> {
    let members: Vec<(Option<&str>, &Node)> = match node {
        Node::List(values) => values.iter().map(|value| (None, value)).collect(),
        Node::Map(entries) => entries.iter().map(|(key, value)| (Some(key.as_str()), value)).collect(),
        Node::Text(_) | Node::Null => return Vec::new(),
    };
    if names_aside(&record::key(name)) {
        return Vec::new();
    }
    // It may be an epic that is done, or a board's column named Done.
    let holder = Record::new(None, node);
    let said = holder.status().or_else(|| Status::of_group(&holder.title()?)).or(Status::of_group(name));
    let filed = said.filter(|status| *status != Status::Open).or(filed);
    let inner = members.iter().flat_map(|(key, value)| find(key.unwrap_or("item of a list"), value, filed));
    let mut inner: Vec<List> = inner.collect();
    let Some(likeness) = likeness(name, &members) else { return inner };
    // Epics give way to their stories, but stories do not give way to their labels or subtasks.
    inner.retain(|list| list.likeness > likeness && names_work(&record::key(list.name)));
    if inner.is_empty() { vec![List { name, members, filed, likeness }] } else { inner }
}

fn likeness(name: &str, members: &[(Option<&str>, &Node)]) -> Option<Likeness> {
    let most = |is_so: &dyn Fn(&Record, &Node) -> bool| {
        let matching = members.iter().filter(|(key, node)| is_so(&Record::new(*key, node), node));
        2 * matching.count() > members.len()
    };
    let is_keyed = members.first()?.0.is_some();
    let names_status = Status::of_group(name).is_some();
    let is_named = names_status || names_work(&record::key(name)) || (name.is_empty() && !is_keyed);
    if most(&|record, _| record.title().is_some() && record.status().is_some()) {
        // A lone `status: done` is a field, and no list of one.
        let is_field = is_keyed && members.len() == 1 && !is_named;
        (!is_field).then_some(if is_named { Likeness::NamedStatuses } else { Likeness::Statuses })
    } else if is_keyed || !is_named {
        None
    } else if most(&|record, _| record.has_title_field()) {
        Some(if names_status { Likeness::NamedStatuses } else { Likeness::NamedRecords })
    } else {
        most(&|_, node| matches!(node, Node::Text(_))).then_some(Likeness::NamedTexts)
    }
}

/// Whether a key is like `epic-1`.
fn names_group(key: &str) -> bool {
    let mut words = key.split(['-', '_', ' ']);
    words.next().is_some_and(|word| is_among(&word.to_lowercase(), GROUPS))
        && words.next().is_some_and(|word| word.starts_with(char::is_numeric))
}
