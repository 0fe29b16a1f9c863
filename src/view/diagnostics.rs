//! The plan's problems, each with its place, its line and its mend.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::plan::{Problem, Severity};
use crate::text;

const SHOWN: usize = 50;

pub fn render(name: &str, source: &str, problems: &[Problem]) -> String {
    let mut shown: Vec<String> =
        problems.iter().take(SHOWN).map(|problem| one(name, source, problem)).collect();
    if problems.len() > SHOWN {
        shown.push(format!("and {}", text::count(problems.len() - SHOWN, "more problem")));
    }
    shown.join("\n\n")
}

fn one(name: &str, source: &str, problem: &Problem) -> String {
    let line = source.lines().nth(problem.line.saturating_sub(1)).unwrap_or_default();
    let line = text::head(&text::printable(line.trim_start_matches('\u{feff}')), 500);
    let start =
        line.char_indices().nth(problem.column.saturating_sub(1)).map_or(line.len(), |(offset, _)| offset);
    let end = if problem.span.is_empty() {
        line.len()
    } else {
        line.floor_char_boundary(start + problem.span.len())
    };
    let level = if problem.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let snippet = Snippet::source(&line)
        .line_start(problem.line)
        .path(name)
        .annotation(AnnotationKind::Primary.span(start..end));
    let mend = problem.mend.iter().map(|mend| Level::HELP.message(mend));
    Renderer::styled().render(&[level.primary_title(&problem.message).element(snippet).elements(mend)])
}
