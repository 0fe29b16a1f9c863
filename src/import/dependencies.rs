//! What a source says its items wait for, as places among those items.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::names::title_key;
use super::{Import, Item};
use crate::text::one_line;

/// How an item refers to others, and they to it, in its source's own terms.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Links {
    /// Such as `T012` or `3`. Its title always is one.
    pub names: Vec<String>,
    /// From a field that holds nothing else, so one that names no item is worth a warning.
    pub needs: Vec<String>,
    /// Each list of a source may number its items anew.
    pub list: usize,
}

const ORDINALS: &str = r"(?:task|step|phase|story|milestone|issue)s? ?";
const ID: &str = r"(?:[a-z]{1,6}-?|#)?[0-9]+(?:\.[0-9]+)*";

static WHOLE_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?i-u)^(?:{ORDINALS})?({ID})$")).unwrap());
static LEADING_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"(?i-u)^[*\[]*(?:{ORDINALS})?({ID})(?:[\s.:)\]*]|$)")).unwrap());
/// It opens a line or a bracket, so that "no longer depends on" is none.
static CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
    let label = "depends(?: on)?|dependency|dependencies|blocked by|prerequisites?";
    Regex::new(&format!(r"(?im)(?:^[-*_ \t]*|[\[(])(?:{label})[*_: ]+([^\[\]()\n]*)")).unwrap()
});

impl Links {
    /// For an item whose line starts with this text, after a list marker such as `3.`
    pub fn of_line(marker: Option<&str>, text: &str) -> Self {
        let id = |text: &str| LEADING_ID.captures(text).map(|found| found[1].to_owned());
        Self { names: Vec::from_iter(id(text).or_else(|| id(marker?))), ..Self::default() }
    }

    /// Every name of an item with this title, in the form in which names are compared.
    pub fn keys(&self, title: &str) -> impl Iterator<Item = String> {
        self.names.iter().map(|name| key(name)).chain([key(title)])
    }
}

/// Whether the text is no more than `T12`, `1.2` or `Phase 3`.
pub fn is_id(text: &str) -> bool {
    WHOLE_ID.is_match(text)
}

/// Whether the line only says what its item waits for.
pub fn opens_clause(text: &str) -> bool {
    CLAUSE.find(text).is_some_and(|clause| clause.start() == 0)
}

/// The names in `T1, T2 and T3`.
pub fn split(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    for part in text.split([',', ';', '&']).flat_map(|part| part.split(" and ")) {
        let part = part.trim_matches([' ', '\t', '.', '*', '_', '`']);
        if part.split(' ').all(is_id) {
            names.extend(part.split(' ').map(str::to_owned));
        } else if part.contains(char::is_alphanumeric) && !["none", "nothing", "n/a"].contains(&&*key(part)) {
            names.push(part.to_owned());
        }
    }
    names
}

/// Sets each item's `after`. A name that fits several items fits none.
pub fn resolve(import: &mut Import) {
    let wanted: Vec<Vec<(String, bool)>> = import.items.iter().map(wanted).collect();
    if wanted.iter().all(Vec::is_empty) {
        return;
    }
    let mut places: HashMap<(Option<usize>, String), Option<usize>> = HashMap::new();
    for (at, item) in import.items.iter().enumerate() {
        for key in item.links.keys(&item.goal.title) {
            for list in [Some(item.links.list), None] {
                let place = places.entry((list, key.clone())).or_insert(Some(at));
                place.take_if(|place| *place != at);
            }
        }
    }
    for (at, names) in wanted.into_iter().enumerate() {
        let list = import.items[at].links.list;
        let find = |key: &str| {
            [Some(list), None].into_iter().find_map(|list| *places.get(&(list, key.to_owned()))?)
        };
        for (name, is_field) in names {
            // `1.2` is a task of the item `1`.
            let key = key(&name);
            let parent = || find(key.split_once('.').filter(|(number, _)| is_id(number))?.0);
            match find(&key).or_else(parent) {
                Some(place) if place == at => {}
                Some(place) => import.items[at].after.push(place),
                None if is_field => warn(import, at, &name, "is none of the items"),
                None => {}
            }
        }
        import.items[at].after.sort_unstable();
        import.items[at].after.dedup();
    }
    break_circles(import);
}

/// The names that an open item waits for, and whether each is from a field.
fn wanted(item: &Item) -> Vec<(String, bool)> {
    if item.done {
        return Vec::new();
    }
    let texts = [&item.goal.title].into_iter().chain(&item.goal.context);
    let clauses = texts.flat_map(|text| CLAUSE.captures_iter(text)).flat_map(|found| split(&found[1]));
    item.links
        .needs
        .iter()
        .map(|name| (name.clone(), true))
        .chain(clauses.map(|name| (name, false)))
        .collect()
}

/// A plan in which `after` goes in a circle could not be confirmed.
fn break_circles(import: &mut Import) {
    let mut is_seen = vec![false; import.items.len()];
    let mut is_on_path = is_seen.clone();
    for start in 0..import.items.len() {
        let mut path = vec![(start, 0)];
        while let Some((at, edge)) = path.pop() {
            is_seen[at] = true;
            let next = import.items[at].after.get(edge).copied();
            is_on_path[at] = next.is_some();
            let Some(next) = next else { continue };
            if is_on_path[next] {
                import.items[at].after.remove(edge);
                let title = import.items[next].goal.title.clone();
                warn(import, at, &title, "in turn waits for it");
                path.push((at, edge));
            } else {
                path.push((at, edge + 1));
                path.extend((!is_seen[next]).then_some((next, 0)));
            }
        }
    }
}

fn warn(import: &mut Import, at: usize, name: &str, why: &str) {
    let item = &import.items[at];
    let (title, name) = (one_line(&item.goal.title, 60), one_line(name, 60));
    import.warn(item.line, format!("`{title}` will not wait for `{name}`, which {why}"));
}

fn key(name: &str) -> String {
    match WHOLE_ID.captures(name) {
        Some(found) => found[1].trim_start_matches(['#', '0']).to_lowercase(),
        None => title_key(name),
    }
}
