//! Adds to a list in the front matter, such as `checks`, keeping its comments and its style.

use crate::plan::Severity;
use crate::plan::lines::Line;
use crate::plan::problem::Problems;
use crate::plan::terms::{Terms, flow_list, front_matter, key_of, quoted};

/// Leaves front matter that cannot be read as it is.
pub fn add(
    text: String,
    name: &str,
    list: fn(&mut Terms) -> &mut Vec<String>,
    checks: &[String],
    ending: &str,
) -> String {
    if checks.is_empty() {
        return text;
    }
    let Some(mut wanted) = terms(&text) else { return text };
    let mut all = list(&mut wanted).clone();
    let old = all.len();
    for check in checks.iter().map(|check| check.trim()).filter(|check| !check.is_empty()) {
        if !all.iter().any(|known| known == check) {
            all.push(check.to_owned());
        }
    }
    list(&mut wanted).clone_from(&all);
    let new = &all[old..];
    if new.is_empty() {
        return text;
    }
    let whole = format!("{name}: {}{ending}", flow_list(&all));
    let splice = |from: usize, to: usize, insert: &str| [&text[..from], insert, &text[to..]].concat();
    let Some(front) = front_matter(&text) else {
        let top = text.len() - text.trim_start_matches('\u{feff}').len();
        return splice(top, top, &format!("---{ending}{whole}---{ending}"));
    };

    // YAML has many ways to write a list. The gentlest splice that reads back right is taken.
    let mut splices = Vec::new();
    let is_code = |line: &&Line| !line.body().starts_with('#');
    let lines: Vec<_> = front.lines.iter().filter(is_code).collect();
    let margin = lines.first().map_or("", |line| line.margin());
    match lines.iter().position(|line| line.margin() == margin && key_of(line).as_deref() == Some(name)) {
        None => splices.push((front.yaml.end, front.yaml.end, format!("{margin}{whole}"))),
        Some(at) => {
            let key = lines[at];
            let value = lines[at + 1..]
                .iter()
                .take_while(|line| line.indent() > key.indent() || line.body().starts_with(['-', ']']));
            let end = value.clone().last().unwrap_or(&key).end();
            if let Some(first) = value.clone().next() {
                let item = |check: &String| format!("{}- {}{ending}", first.margin(), quoted(check));
                splices.push((end, end, new.iter().map(item).collect()));
            }
            let items = new.iter().map(|check| quoted(check)).collect::<Vec<_>>().join(", ");
            for (bracket, _) in text[key.start..end].rmatch_indices(']').take(4) {
                let after = key.start + text[key.start..key.start + bracket].trim_end().len();
                splices.extend(
                    [", ", " ", ""].map(|gap| (after, after, format!("{gap}{items}"))).into_iter().rev(),
                );
            }
            if let Some(comment) = key.source.rfind(" #") {
                let value_end = key.start + key.source[..comment].trim_end().len();
                splices.push((key.start, value_end, format!("{margin}{}", whole.trim_end())));
            }
            splices.push((key.start, end, format!("{margin}{whole}")));
        }
    }
    let mut results = splices.iter().map(|(from, to, insert)| splice(*from, *to, insert));
    results.find(|result| terms(result).as_ref() == Some(&wanted)).unwrap_or_else(|| text.clone())
}

fn terms(text: &str) -> Option<Terms> {
    let mut problems = Problems::default();
    let terms = front_matter(text).map(|front| front.read(text, &mut problems)).unwrap_or_default();
    problems.in_file_order().iter().all(|problem| problem.severity != Severity::Error).then_some(terms)
}
