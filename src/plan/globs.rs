//! Patterns for repository paths, and the lists that they are written in.

use globset::{Glob, GlobBuilder, GlobSet};

use super::commands;
use super::escape::unescape;
use super::problem::Fault;
use super::syntax::code_span;
use crate::text::one_line;

const MEND: &str = "write a path from the repository's root, such as `tests/golden/**`";

/// Patterns that match from the repository's root. A folder's name covers its content.
#[derive(Debug, Clone, Default)]
pub struct Globs {
    sets: Vec<GlobSet>,
}

impl Globs {
    /// Leaves out only a pattern that cannot be compiled by itself, which is an error in a plan.
    pub fn new<S: AsRef<str>>(patterns: &[S]) -> Globs {
        let globs: Vec<Glob> = patterns.iter().flat_map(|pattern| forms(pattern.as_ref())).collect();
        let mut sets = Vec::new();
        // A set has limits of size and depth, and one that breaks them must not take all its patterns along.
        for chunk in globs.chunks(64) {
            match GlobSet::new(chunk) {
                Ok(set) => sets.push(set),
                Err(_) => sets.extend(chunk.iter().flat_map(|glob| GlobSet::new([glob]))),
            }
        }
        Globs { sets }
    }

    /// What every path that this pattern matches starts with.
    pub fn fixed_start(pattern: &str) -> &str {
        from_root(pattern).split(['*', '?', '[', '{', '\\']).next().unwrap_or_default().trim_end_matches('/')
    }

    pub fn matches(&self, path: &str) -> bool {
        self.sets.iter().any(|set| set.is_match(path))
    }
}

pub(super) fn check(pattern: &str) -> Result<(), Fault> {
    const LONGEST: usize = 1024;
    const MOST_BRACES: usize = 32;
    commands::check_visible(pattern)?;
    let why = if pattern.len() > LONGEST || pattern.matches('{').count() > MOST_BRACES {
        format!("it is over the limit of {LONGEST} bytes or {MOST_BRACES} braces")
    } else if pattern.split('/').any(|part| part == "..") {
        "it leaves the repository".to_owned()
    } else if pattern.starts_with('!') {
        "a pattern cannot be negated".to_owned()
    } else if let Err(error) = try_compiling(pattern) {
        error.kind().to_string()
    } else {
        return Ok(());
    };
    Err((format!("`{}` is not a usable glob: {why}", one_line(pattern, 60)), MEND))
}

/// The items of a list that commas or spaces divide. Backticks or quotes keep an item whole.
pub fn split(text: &str) -> Vec<String> {
    let is_gap = |letter: char| letter == ',' || letter.is_whitespace();
    let unescaped = unescape(text);
    let bracketed = unescaped.strip_prefix('[').and_then(|inner| inner.strip_suffix(']'));
    let mut rest = bracketed.filter(|inner| !inner.contains(['[', ']'])).unwrap_or(&unescaped);
    let (mut items, mut has_spans) = (Vec::new(), true);
    loop {
        rest = rest.trim_start_matches(is_gap);
        let Some(first) = rest.chars().next() else { return items };
        let quoted = || rest.strip_prefix(['"', '\''])?.split_once(first);
        // Once a run of backticks has found no partner, the search is not repeated for every later one.
        let span = has_spans.then(|| code_span(rest)).flatten();
        has_spans &= span.is_some() || first != '`';
        let (item, after) = span.or_else(quoted).unwrap_or_else(|| {
            let mut depth = 0_usize;
            let end = rest.find(|letter| {
                depth = (depth + usize::from(letter == '{')).saturating_sub(usize::from(letter == '}'));
                depth == 0 && is_gap(letter)
            });
            rest.split_at(end.unwrap_or(rest.len()))
        });
        // A full stop after a code span ends the sentence; it does not name the whole repository.
        rest = after.strip_prefix(['.', ';']).unwrap_or(after);
        items.extend((!item.is_empty()).then(|| item.to_owned()));
    }
}

fn from_root(pattern: &str) -> &str {
    match pattern.trim().trim_start_matches("./").trim_matches('/') {
        "" | "." => "**",
        pattern => pattern,
    }
}

/// The globs that a pattern stands for: itself and what is under it.
fn forms(pattern: &str) -> Vec<Glob> {
    let pattern = from_root(pattern);
    let mut forms = vec![pattern.to_owned()];
    // A real name may hold glob characters, as `app/[id]/page.tsx` does.
    if pattern.contains(['[', '{']) {
        forms.push(pattern.replace('[', "[[]").replace('{', "[{]").replace('}', "[}]"));
    }
    let forms = forms.into_iter().flat_map(|form| [format!("{form}/**"), form]);
    forms.flat_map(|form| GlobBuilder::new(&form).literal_separator(true).build()).collect()
}

fn try_compiling(pattern: &str) -> Result<(), globset::Error> {
    Glob::new(from_root(pattern))?;
    // Compiling is slow for a plan of many goals, and a short plain pattern cannot fail there.
    if pattern.len() > 100 || pattern.contains(['[', '{']) {
        GlobSet::new(forms(pattern))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_match_has_the_patterns_fixed_start() {
        for (pattern, path) in [
            ("./a/b/", "a/b/c"),
            ("a/**/c", "a/c"),
            ("**/c", "c"),
            ("a/{b,c}", "a/c"),
            ("a/[id]", "a/[id]"),
            (".", "x"),
        ] {
            assert!(
                Globs::new(&[pattern]).matches(path) && path.starts_with(Globs::fixed_start(pattern)),
                "{pattern}"
            );
        }
    }

    #[test]
    fn a_pattern_that_cannot_be_compiled_is_an_error_and_takes_no_other_along() {
        let deep = format!("{}{}", "{a,bc".repeat(99), "}".repeat(99));
        assert!(Glob::new(&deep).is_ok() && try_compiling(&deep).is_err() && check(&deep).is_err());
        assert!(Globs::new(&[&deep, "golden/*.txt"]).matches("golden/a.txt"));
    }
}
