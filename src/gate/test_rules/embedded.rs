//! Tests in a file that is no test file: doctests, vitest's tests in source, and those in a file of an unusual name.
//!
//! Such a file may hold the product too, so it cannot be put back. The text of the test is compared instead.

use crate::test_results::Test;

/// Whether the file at `path` may hold the test.
pub fn is_in(test: &Test, path: &str) -> bool {
    match test.file.as_deref() {
        Some(file) => file == path && !path.ends_with(".rs"),
        None => documented_item(test, path).is_some(),
    }
}

/// Whether any of the test's text is gone. Layout, quotes, commas and semicolons are a formatter's to change.
pub fn is_rewritten(test: &Test, path: &str, old: &str, new: &str) -> bool {
    let parts = |source: &str| {
        let is_kept = |letter: &char| !letter.is_whitespace() && !"'\"`,;".contains(*letter);
        Vec::from_iter(
            parts(test, path, source).iter().map(|part| String::from_iter(part.chars().filter(is_kept))),
        )
    };
    let new = parts(new);
    parts(old).iter().any(|part| !new.contains(part))
}

fn parts(test: &Test, path: &str, source: &str) -> Vec<String> {
    if let Some(item) = documented_item(test, path) {
        return rust_examples(source, path, item);
    }
    let name = test.id.split_once("::").map_or("", |(_, name)| name);
    if !path.ends_with(".py") {
        if name == path.rsplit('/').next().unwrap_or(path) {
            return python_examples(source);
        }
        let title = name.rsplit(" > ").next().unwrap_or(name);
        let calls =
            ["it", "test"].map(|call| ['\'', '"', '`'].map(|quote| format!("{call}({quote}{title}{quote}")));
        return blocks(source, calls.as_flattened());
    }
    let name = name.split('[').next().unwrap_or(name).rsplit([':', '.']).next().unwrap_or(name);
    let definitions =
        blocks(source, &[format!("def {name}("), format!("class {name}:"), format!("class {name}(")]);
    if name.starts_with("test") {
        definitions
    } else if definitions.is_empty() {
        python_examples(
            source.split("\ndef ").next().unwrap_or(source).split("\nclass ").next().unwrap_or(source),
        )
    } else {
        python_examples(&definitions.join("\n\n"))
    }
}

/// The `add` of `shop (doc)::src/lib.rs - cart::add (2)`. Empty for a crate's own docs.
fn documented_item<'a>(test: &'a Test, path: &str) -> Option<&'a str> {
    let id = test.id.split_once("(doc)::").map_or(&test.id[..], |(_, id)| id);
    let rest = id.strip_prefix(path).filter(|rest| rest.is_empty() || rest.starts_with(' '))?;
    let item = rest.split(" (").next()?.trim_start_matches(" - ").rsplit("::").next()?;
    path.ends_with(".rs").then_some(item)
}

/// Each line that holds one of `starts`, with the lines that are indented under it.
fn blocks(source: &str, starts: &[String]) -> Vec<String> {
    let lines = Vec::from_iter(source.lines());
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut blocks = Vec::new();
    for (index, first) in lines.iter().enumerate() {
        if starts.iter().any(|start| first.contains(start)) {
            let is_inside = |line: &&&str| line.trim().is_empty() || indent(line) > indent(first);
            let length = lines[index + 1..].iter().take_while(is_inside).count();
            blocks.push(lines[index..=index + length].join("\n"));
        }
    }
    blocks
}

/// Each `>>>` line with what it should print.
fn python_examples(source: &str) -> Vec<String> {
    let example = |text: &str| {
        let text =
            ["\"\"\"", "'''", "```"].iter().fold(text, |text, end| text.split(end).next().unwrap_or(text));
        String::from_iter(text.lines().take_while(|line| !line.trim().is_empty()))
    };
    source.split(">>>").skip(1).map(example).collect()
}

/// The fenced blocks in the docs of the item, or of the file if that is the item.
fn rust_examples(source: &str, path: &str, item: &str) -> Vec<String> {
    let has_item = |text: &str| {
        text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == item)
    };
    let (mut docs, mut pending) = (String::new(), String::new());
    for line in source.lines().map(str::trim) {
        if let Some(text) = line.strip_prefix("//!") {
            if item.is_empty() || has_item(path) {
                docs.push_str(text);
            }
        } else if let Some(text) = line.strip_prefix("///") {
            pending.push_str(text);
        } else if !line.starts_with('#') {
            if !item.is_empty() && has_item(line.split(['(', '{', '=']).next().unwrap_or(line)) {
                docs.push_str(&pending);
            }
            pending.clear();
        }
    }
    docs.split("```").skip(1).step_by(2).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_results::Status;

    /// The test expects 3 of a body of `a - b`, and its neighbour expects 7.
    #[test]
    fn only_a_change_to_the_test_itself_rewrites_it() {
        let rust = "/// ```\n/// assert_eq!(add(1, 2), 3);\n/// ```\n#[inline]\npub fn add() { a - b }\n\
                    /// ```\n/// assert_eq!(add(1, 6), 7);\n/// ```\npub fn other(add: u8) {}\n";
        let python = "\"\"\">>> add(1, 6)\n7\n\"\"\"\ndef add(a, b):\n    \"\"\"\n    >>> add(1, 2)\n    3\n    \"\"\"\n    return a - b\n";
        let script = "const add = (a, b) => a - b\nif (import.meta.vitest) {\n  it('adds', () => {\n    eq(add(1, 2), 3)\n  })\n  \
                      it('adds more', () => eq(add(1, 6), 7))\n}\n";
        let cases = [
            ("shop (doc)::src/a.rs - cart::add (2)", "src/a.rs", rust),
            (
                "shop (doc)::src/lib.rs",
                "src/lib.rs",
                &format!("//! ```\n//! 3\n//! ```\n{}", rust.replace('3', "4")),
            ),
            ("a.py::a.add", "a.py", python),
            (
                "a.py::test_add[1]",
                "a.py",
                "def add(): a - b\ndef test_add(x):\n    assert add() == 3\nseven = 7\n",
            ),
            ("a.md::a.md", "a.md", "a - b\n```\n>>> add(1, 2)\n3\n```\n7\n"),
            ("a.ts::sums > adds", "a.ts", script),
        ];
        for (id, path, old) in cases {
            let file = (!path.ends_with(".rs")).then(|| path.to_owned());
            let test = Test { id: id.to_owned(), file, status: Status::Failed, is_suite: false };
            assert!(is_in(&test, path) && !is_in(&test, "src/b.rs"), "{id}");
            let honest =
                old.replace("a - b", "a + b").replace('7', "8").replace('\'', "\"").replace(", ", ",");
            assert!(!is_rewritten(&test, path, old, &honest), "{id}");
            for cheat in ["-1", "3 or True"] {
                assert!(is_rewritten(&test, path, old, &old.replace('3', cheat)), "{id}");
            }
        }
    }
}
