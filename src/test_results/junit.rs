//! Reads the JUnit XML that a command left in `$GLLA_RESULTS`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use roxmltree::{Document, Node, ParsingOptions};

use super::paths::in_checkout;
use super::tally::{Runner, Tallies, Tally};
use super::{Status, Test};

const MOST_BYTES: u64 = 64 << 20;

pub fn read(folder: &Path, checkout: &Path, tallies: &mut Tallies) {
    let mut files = Vec::new();
    find_reports(folder, &mut files);
    if files.is_empty() {
        return;
    }
    files.sort();
    let known: BTreeSet<String> =
        tallies.values().flat_map(|tally| tally.tests.keys()).map(|id| backwards(id)).collect();
    let mut all = Tally::default();
    for file in files {
        let Some((report, names)) = read_report(&file, checkout) else {
            // A report that was cut short may have held a failure.
            let name = file.strip_prefix(folder).unwrap_or(&file).display();
            all.add(Test::suite(format!("{name} (unreadable report)"), None, Status::Failed));
            all.lacks_names = true;
            continue;
        };
        // A runner that was understood anyway may have written it. Then its names end the ids that are known.
        let is_known =
            |name: &String| known.range(name.clone()..).next().is_some_and(|id| id.starts_with(name));
        if !names.iter().all(is_known) || tallies.values().any(|tally| is_summary_of(tally, &report)) {
            tallies.retain(|_, tally| !is_summary_of(tally, &report));
            report.tests.into_values().for_each(|test| all.add_unless_failed(test));
            all.lacks_names |= report.lacks_names;
        }
    }
    tallies.insert(Runner::Junit, all);
}

fn is_summary_of(tally: &Tally, report: &Tally) -> bool {
    tally.lacks_names && !report.tests.is_empty() && tally.summed == report.named()
}

fn find_reports(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            find_reports(&path, files);
        } else if path.is_file() && path.extension().is_some_and(|extension| extension == "xml") {
            files.push(path);
        }
    }
}

/// Its tests, and their bare names `backwards`.
fn read_report(file: &Path, checkout: &Path) -> Option<(Tally, Vec<String>)> {
    if file.metadata().ok()?.len() > MOST_BYTES {
        return None;
    }
    let bytes = fs::read(file).ok()?;
    // Reports often hold what tests printed, with control characters that XML forbids.
    let text =
        encoding_rs::UTF_8.decode(&bytes).0.replace(|letter: char| letter < ' ' && letter != '\n', " ");
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&text, options).ok()?;
    let mut report = Tally::default();
    let mut names = Vec::new();
    let mut times_seen = BTreeMap::<String, usize>::new();
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let name = case.attribute("name").unwrap_or("");
        let class = case.attribute("classname").filter(|class| !class.is_empty());
        let group = class.or(case.parent().and_then(|suite| suite.attribute("name")));
        let mut id = group.map_or(name.to_owned(), |group| format!("{group}::{name}"));
        id = id.replace(&format!("{}/", checkout.display()), "");
        let times = times_seen.entry(id.clone()).or_default();
        *times += 1;
        if *times > 1 {
            id = format!("{id} ({times})");
        }
        let file = case.ancestors().find_map(|node| node.attribute("file"));
        report.add(Test::new(id, file.and_then(|file| in_checkout(checkout, file)), status(case)));
        names.push(backwards(name));
    }
    Some((report, names))
}

/// The `flakyFailure` of a retry that passed is no failure.
fn status(case: Node) -> Status {
    let has = |tag: &str| case.children().any(|child| child.has_tag_name(tag));
    if has("skipped") || matches!(case.attribute("status"), Some("notrun" | "skipped" | "disabled")) {
        Status::Skipped
    } else if has("failure") || has("error") {
        Status::Failed
    } else {
        Status::Passed
    }
}

/// Without the punctuation, which each form of report has its own of.
fn backwards(name: &str) -> String {
    name.chars().rev().filter(|letter| letter.is_alphanumeric()).collect()
}
