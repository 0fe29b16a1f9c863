//! Carrying a change over to a plan that was saved meanwhile.

use similar::{MergeResolution, TextMerge};

/// `saved` with the change from `base` to `changed`. Where the two clash, no line of the save is lost.
pub fn rebase(base: &str, changed: &str, saved: &str) -> String {
    let merge = TextMerge::from_lines(base, changed, saved);
    let mut lines: Vec<&str> = Vec::new();
    for region in merge.regions() {
        let ours = region.ours_range().filter_map(|line| merge.ours_line(line));
        let theirs = region.theirs_range().filter_map(|line| merge.theirs_line(line));
        if region.is_conflict() {
            let old = region.base_range().filter_map(|line| merge.base_line(line));
            let known: Vec<&str> = old.chain(theirs.clone()).filter(|line| !line.trim().is_empty()).collect();
            lines.extend(theirs.chain(ours.filter(|line| !known.contains(line))));
        } else if region.resolution() == MergeResolution::Theirs {
            lines.extend(theirs);
        } else {
            lines.extend(ours);
        }
    }
    lines.into_iter().fold(String::new(), |text, line| {
        let is_unended = !text.is_empty() && !text.ends_with(['\r', '\n']);
        text + if is_unended { "\n" } else { "" } + line
    })
}
