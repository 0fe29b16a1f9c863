//! The runners' settings and the test scripts in a `package.json`.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

const RUNNERS: [&str; 7] = ["jest", "vitest", "mocha", "ava", "tap", "c8", "nyc"];
/// In the script that `npm init` writes.
const NO_TESTS_YET: &str = "no test specified";

/// Values stay as they were written, since the order of the keys under `exports` has a meaning.
type Object = BTreeMap<String, Box<RawValue>>;

pub fn restore(base: &str, new: &str) -> Option<String> {
    let base = object(base)?;
    let mut new = object(new)?;
    let mut has_changed = restore_keys(&base, &mut new, |key| RUNNERS.contains(&key));
    let scripts = |package: &Object| object(package.get("scripts").map_or("", |scripts| scripts.get()));
    let mut new_scripts = scripts(&new)?;
    let mut old_scripts = scripts(&base)?;
    old_scripts.retain(|_, script| !script.get().contains(NO_TESTS_YET));
    // A new script takes nothing from the base's, unless npm runs it along with one of those.
    let is_bound = |name: &str| {
        let hooked = name.strip_prefix("pre").or(name.strip_prefix("post")).unwrap_or(name);
        is_test_script(name) && (old_scripts.contains_key(name) || old_scripts.contains_key(hooked))
    };
    if restore_keys(&old_scripts, &mut new_scripts, is_bound) {
        new.insert("scripts".to_owned(), to_raw_value(&new_scripts).ok()?);
        has_changed = true;
    }
    if has_changed { serde_json::to_string(&new).ok() } else { None }
}

fn object(text: &str) -> Option<Object> {
    if text.trim().is_empty() { Some(Object::new()) } else { serde_json::from_str(text).ok() }
}

fn is_test_script(name: &str) -> bool {
    name.split([':', '-', '_']).any(|word| matches!(word, "test" | "tests" | "pretest" | "posttest"))
}

/// Tells whether that changed anything.
fn restore_keys(base: &Object, new: &mut Object, is_for_tests: impl Fn(&str) -> bool) -> bool {
    let meaning = |object: &Object| -> Vec<(String, Option<Value>)> {
        let members = object.iter().filter(|(key, _)| is_for_tests(key));
        members.map(|(key, value)| (key.clone(), serde_json::from_str(value.get()).ok())).collect()
    };
    let has_changed = meaning(base) != meaning(new);
    new.retain(|key, _| !is_for_tests(key));
    new.extend(base.clone().into_iter().filter(|(key, _)| is_for_tests(key)));
    has_changed
}
