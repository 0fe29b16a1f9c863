//! `glla goal archive`.

use serde_json::{Value, json};

use crate::cli::{Context, dossiers, output};
use crate::error::Result;
use crate::event::{Outcome, Recap, SCHEMA};
use crate::text;
use crate::view::style::{self, FAINT, GOOD, NOTABLE, paint};
use crate::view::{Dossier, Standing, progress};

pub fn run(context: &Context) -> Result<()> {
    let all = dossiers::gather(context, &context.survey()?)?;
    let closed = Dossier::archive(&all);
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
fn recap(dossier: &Dossier) -> Recap {
    let outcome = if dossier.outcome == Some(Outcome::Accepted) {
        format!("accepted: {}", Standing::Accepted.meaning())
    } else {
        dossier.state().to_owned()
    };
    dossier.recap.clone().unwrap_or(Recap { outcome, ..Recap::from_labels(|_| None) })
}

fn as_json(dossier: &Dossier) -> Value {
    json!({
        "id": dossier.id, "title": dossier.title, "outcome": dossier.outcome, "at": dossier.at,
        "commit": dossier.commit, "recap": recap(dossier), "effort": dossier.effort,
    })
}

fn lines(dossier: &Dossier) -> String {
    let style = if dossier.outcome == Some(Outcome::Done) { GOOD } else { NOTABLE };
    let facts =
        [Some(dossier.id.clone()), dossier.at.map(style::date), dossier.effort.as_ref().map(progress::took)];
    format!(
        "{} {}\n{}",
        paint(style.bold(), format!("{}: {}", dossier.state(), text::one_line(&dossier.title, 200))),
        paint(FAINT, format!("({})", facts.into_iter().flatten().collect::<Vec<_>>().join(", "))),
        progress::recap_lines(&recap(dossier))
    )
}
