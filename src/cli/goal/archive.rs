//! `glla goal archive`.

use serde_json::{Value, json};

use crate::api::GoalRecord;
use crate::cli::{Context, output};
use crate::error::Result;
use crate::event::{Outcome, Recap, SCHEMA};
use crate::history::Standing;
use crate::text;
use crate::view::progress;
use crate::view::style::{self, FAINT, GOOD, NOTABLE, paint};

pub fn run(context: &Context) -> Result<()> {
    let all = context.records(&context.overview()?)?;
    let closed = GoalRecord::archive(&all);
    if context.json {
        output::json(
            &json!({"schema": SCHEMA, "goals": closed.into_iter().map(as_json).collect::<Vec<_>>()}),
        );
    } else if closed.is_empty() {
        output::result("no goal is closed yet");
    } else {
        output::result(&closed.into_iter().map(lines).collect::<Vec<_>>().join("\n\n"));
    }
    Ok(())
}

/// An ending that left no evidence still has its six labels.
fn recap(record: &GoalRecord) -> Recap {
    let outcome = if record.outcome == Some(Outcome::Accepted) {
        format!("accepted: {}", Standing::Accepted.meaning())
    } else {
        record.state().to_owned()
    };
    record.recap.clone().unwrap_or(Recap { outcome, ..Recap::from_labels(|_| None) })
}

fn as_json(record: &GoalRecord) -> Value {
    json!({
        "id": record.id, "title": record.title, "outcome": record.outcome, "at": record.at,
        "commit": record.commit, "recap": recap(record), "effort": record.effort,
    })
}

fn lines(record: &GoalRecord) -> String {
    let style = if record.outcome == Some(Outcome::Done) { GOOD } else { NOTABLE };
    let facts =
        [Some(record.id.to_string()), record.at.map(style::date), record.effort.as_ref().map(progress::took)];
    format!(
        "{} {}\n{}",
        paint(style.bold(), format!("{}: {}", record.state(), text::one_line(&record.title, 200))),
        paint(FAINT, format!("({})", facts.into_iter().flatten().collect::<Vec<_>>().join(", "))),
        progress::recap_lines(&recap(record))
    )
}
