//! AsciiDoc and reStructuredText, as the Markdown that says the same. Each line keeps its number.

use std::sync::LazyLock;

use regex::Regex;

/// A heading's signs, or an item's, whose number is its depth.
static ASCIIDOC_LEAD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(={1,6}|\*{1,5}|\.{1,5}) +(.*)").expect("a valid pattern"));

pub fn from_asciidoc(text: &str) -> String {
    let line = |line: &str| {
        if line.starts_with("//") {
            return String::new();
        }
        if line.trim_end() == "----" || line.trim_end() == "...." {
            return "```".to_owned();
        }
        let Some((_, [signs, rest])) = ASCIIDOC_LEAD.captures(line).map(|found| found.extract()) else {
            return line.to_owned();
        };
        if signs.starts_with('=') {
            return format!("{} {rest}", "#".repeat(signs.len()));
        }
        let rest = rest.strip_prefix("[*]").map_or(rest.to_owned(), |words| format!("[x]{words}"));
        format!("{}- {rest}", "  ".repeat(signs.len() - 1))
    };
    text.lines().map(|source| line(source) + "\n").collect()
}

/// Any sign may underline a heading there, and the order in which they first appear gives the levels.
pub fn from_restructured_text(text: &str) -> String {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let mut styles = Vec::new();
    for at in 1..lines.len() {
        let Some(sign) = rule(&lines[at]) else { continue };
        let title = lines[at - 1].trim().to_owned();
        if title.is_empty() {
            continue;
        }
        let has_overline = at > 1 && rule(&lines[at - 2]) == Some(sign);
        let style = (sign, has_overline);
        if !styles.contains(&style) {
            styles.push(style);
        }
        let level = 1 + styles.iter().take_while(|earlier| **earlier != style).count();
        lines[at - 1] = format!("{} {title}", "#".repeat(level.min(6)));
        lines[at].clear();
        if has_overline {
            lines[at - 2].clear();
        }
    }
    lines.join("\n") + "\n"
}

/// The sign that a line consists of.
fn rule(line: &str) -> Option<char> {
    let line = line.trim_end();
    let sign = line.chars().next().filter(char::is_ascii_punctuation)?;
    (line.len() > 2 && line.chars().all(|letter| letter == sign)).then_some(sign)
}
