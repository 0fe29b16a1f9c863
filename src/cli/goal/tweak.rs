//! `glla goal tweak`, and the rewording that `list tweak` and `loop refine` share with it.

use similar::{ChangeTag, TextDiff};

use crate::api::Request;
use crate::api::Survey;
use crate::cli::{Context, measure, output, prompt};
use crate::error::{Error, Result};
use crate::import;
use crate::plan::{self, Edit, Goal, NewGoal};
use crate::project::Entry;
use crate::project::check_plan;
use crate::view::style::{BAD, GOOD, paint};

pub fn run(context: &Context, survey: &Survey, entry: &Entry, words: &[String]) -> Result<()> {
    let text = match words {
        [] if prompt::is_possible() => prompt::line(&format!("Reword \"{}\" to", entry.goal.title))?,
        words => words.join(" "),
    };
    context.say(&reword(context, survey, entry, import::rewording(&text)?)?);
    Ok(())
}

/// Shows the change as a diff, asks, and confirms it. Returns what was done.
pub fn reword(context: &Context, survey: &Survey, entry: &Entry, goal: NewGoal) -> Result<String> {
    context.session()?.refuse_agents()?;
    let id = &entry.goal.id;
    if entry.closed.is_some() || entry.deleted {
        survey.board.open_entry(id)?;
    }
    let edits = vec![Edit::Reword { id: id.clone(), goal }];
    let plan = check_plan(&plan::apply(&survey.text, &edits), &survey.name)?;
    let after = plan.goal(id).ok_or_else(|| Error::usage(format!("the new words would lose goal `{id}`")))?;
    if after.contract.hash == entry.goal.contract.hash {
        return Ok(format!("`{id}` already says that"));
    }
    // An edit by hand is confirmed along with this one, so the diff shows it too.
    let before = survey.ledger.as_ref().and_then(|ledger| ledger.plan.goal(id));
    output::note(&diff(before.map_or("", |goal| &goal.contract.text), &after.contract.text));
    context.require_consent("Confirm this?")?;
    let measure_of = |goal: &Goal| goal.loop_rules.as_ref()?.measure.clone();
    if let Some(command) = measure_of(after).filter(|new| before.and_then(measure_of).as_ref() != Some(new)) {
        output::note(&format!("the measure reads {}", measure::try_measure(context, &command)?));
    }
    context.ask(Request::Amend { edits })?;
    Ok(format!("{} `{id}` is reworded and confirmed", after.kind.label()))
}

fn diff(before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    let diff = TextDiff::from_slices(&before, &after);
    let lines = diff.iter_all_changes().map(|change| {
        let style = match change.tag() {
            ChangeTag::Insert => GOOD,
            ChangeTag::Delete => BAD,
            ChangeTag::Equal => Default::default(),
        };
        paint(style, format!("{} {}", change.tag(), change.value()))
    });
    lines.collect::<Vec<_>>().join("\n")
}
