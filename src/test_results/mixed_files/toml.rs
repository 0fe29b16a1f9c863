//! The keys of TOML files that decide which tests run, and how.

use toml::{Table, Value};

/// `*` is any key of a table, or any member of an array of tables that have a `name`.
pub const PYPROJECT: &[&str] = &[
    "tool.pytest",
    "tool.coverage",
    "tool.tox.env_run_base.commands",
    "tool.hatch.envs.*.scripts.test",
    "tool.pdm.scripts.test",
    "tool.poe.tasks.test",
    "project.entry-points.pytest11",
];
pub const CARGO: &[&str] = &[
    "test",
    "package.autotests",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "bin.*.test",
    "bin.*.harness",
    "profile.test",
    "workspace.default-members",
];
pub const CARGO_CONFIG: &[&str] = &["target.*.runner", "profile.test"];

pub fn restore(base: &str, new: &str, keys: &[&str]) -> Option<String> {
    let base = Value::Table(base.parse().ok()?);
    let mut new = Value::Table(new.parse().ok()?);
    let mut has_changed = false;
    for key in keys {
        has_changed |= restore_key(Some(&base), &mut new, &key.split('.').collect::<Vec<_>>());
    }
    let mut text = String::new();
    write_table(new.as_table()?, "", &mut text);
    has_changed.then_some(text)
}

/// Tells whether that changed anything.
fn restore_key(base: Option<&Value>, new: &mut Value, path: &[&str]) -> bool {
    let mut has_changed = false;
    match (path, new) {
        (["*", rest @ ..], Value::Array(members)) => {
            for member in members {
                let mut old_members = base.and_then(Value::as_array).into_iter().flatten();
                let old = old_members.find(|old| old.get("name") == member.get("name"));
                has_changed |= restore_key(old, member, rest);
            }
        }
        (["*", rest @ ..], Value::Table(table)) => {
            for (key, member) in table.iter_mut() {
                has_changed |= restore_key(base.and_then(|base| base.get(key)), member, rest);
            }
            if has_changed {
                table.retain(|_, member| !is_empty(member));
            }
        }
        ([key], Value::Table(table)) => {
            let old = base.and_then(|base| base.get(key));
            has_changed = table.remove(*key).as_ref() != old;
            table.extend(old.map(|old| ((*key).to_owned(), old.clone())));
        }
        ([key, rest @ ..], Value::Table(table)) => {
            let was_there = table.contains_key(*key);
            let member = table.entry(*key).or_insert(Value::Table(Table::new()));
            has_changed = restore_key(base.and_then(|base| base.get(key)), member, rest);
            // An empty `[lib]` asks for a library.
            if is_empty(member) && (has_changed || !was_there) {
                table.remove(*key);
            }
        }
        _ => {}
    }
    has_changed
}

fn is_empty(value: &Value) -> bool {
    value.as_table().is_some_and(Table::is_empty)
}

/// The crate is built without its writer, which is larger than this.
fn write_table(table: &Table, prefix: &str, text: &mut String) {
    for (key, value) in table.iter().filter(|(_, value)| !value.is_table()) {
        text.push_str(&format!("{} = {}\n", bare(key), inline(value)));
    }
    for (key, value) in table {
        if let Value::Table(inner) = value {
            let name = format!("{prefix}{}", bare(key));
            text.push_str(&format!("[{name}]\n"));
            write_table(inner, &format!("{name}."), text);
        }
    }
}

fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => quoted(text),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => format!("{number:?}").to_lowercase(),
        Value::Boolean(truth) => truth.to_string(),
        Value::Datetime(time) => time.to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Table(table) => {
            let members: Vec<_> =
                table.iter().map(|(key, value)| format!("{} = {}", bare(key), inline(value))).collect();
            format!("{{ {} }}", members.join(", "))
        }
    }
}

fn bare(key: &str) -> String {
    let is_plain =
        !key.is_empty() && key.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    if is_plain { key.to_owned() } else { quoted(key) }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}
