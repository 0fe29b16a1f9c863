//! The HTML report: one page that loads nothing and runs nothing.

mod changes;
mod chart;
mod markdown;
mod summary;

use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde::Serialize;

use self::changes::{Budget, Changes};
use self::chart::Chart;
pub use self::summary::summary;
use super::stats::Stats;
use super::style;
use crate::api::{GoalRecord, Status, Survey};
use crate::error::{Context, Result};
use crate::event::{Effort, Recap};
use crate::evidence::{CAVEATS, CONTRACT, Evidence, READINGS, RECAP, RECORD};
use crate::history::Standing;
use crate::id::GoalId;
use crate::plan::{self, Direction, Kind, Task};
use crate::project::{Project, secrets_of};
use crate::secrets::Secrets;
use crate::text;

const PAGE: &str = include_str!("../../../templates/report/page.html");
const STYLE: &str = include_str!("../../../templates/report/style.css");
const DIFF_BYTES: usize = 16 << 20;

/// The template escapes every field but those named `html`.
#[derive(Serialize)]
struct Page {
    style: &'static str,
    version: &'static str,
    title: String,
    plan: String,
    head: Option<String>,
    branch: Option<String>,
    made: String,
    context_html: String,
    done: usize,
    counts: Vec<Count>,
    totals: Vec<(&'static str, String)>,
    changed_terms: Vec<String>,
    problems: Vec<String>,
    goals: Vec<Card>,
}

#[derive(Serialize)]
struct Count {
    state: &'static str,
    goals: usize,
}

#[derive(Serialize)]
struct Card {
    number: usize,
    id: GoalId,
    title_html: String,
    is_loop: bool,
    state: &'static str,
    facts: Vec<String>,
    commit: Option<String>,
    rounds: Option<u32>,
    time: Option<String>,
    rests_on: Option<String>,
    /// What a reviewer must know before trusting the rest.
    warnings_html: Vec<String>,
    recap: Vec<(&'static str, String)>,
    contract_html: String,
    tasks: Vec<Task>,
    chart: Option<Chart>,
    sections: Vec<Part>,
    changes: Option<Changes>,
    lacks_commits: bool,
}

#[derive(Serialize)]
struct Part {
    heading: String,
    html: String,
    is_folded: bool,
}

pub fn render(project: &Project, survey: &Survey, status: &Status, records: &[GoalRecord]) -> Result<String> {
    let (mut budget, secrets) = (Budget::default(), secrets_of(project));
    let cards = records
        .iter()
        .zip(1..)
        .map(|(record, number)| Card::new(project, status, record, number, &mut budget, &secrets));
    let goals = cards.collect::<Result<Vec<Card>>>()?;
    let mut counts: Vec<Count> = Vec::new();
    for card in &goals {
        match counts.iter_mut().find(|count| count.state == card.state) {
            Some(count) => count.goals += 1,
            None => counts.push(Count { state: card.state, goals: 1 }),
        }
    }
    counts.sort_by_key(|count| count.state != "done");
    let problems =
        survey.plan.errors().take(20).map(|problem| format!("line {}: {}", problem.line, problem.message));
    let page = Page {
        style: STYLE,
        version: env!("CARGO_PKG_VERSION"),
        title: text::one_line(&plan::visible(survey.plan.title.as_ref().unwrap_or(&survey.name)), 200),
        plan: survey.name.clone(),
        head: project.repo.head()?.map(|head| text::short(&head).to_owned()),
        branch: project.branch().ok(),
        made: date(Timestamp::now()),
        context_html: markdown::blocks(
            &secrets.mask(without_title(survey.plan.context(), survey.plan.title.as_deref())),
        ),
        done: goals.iter().filter(|card| card.state == "done").count(),
        counts,
        totals: totals(&Stats::new(records, std::iter::empty())),
        changed_terms: status.changed_terms.clone(),
        problems: problems.collect(),
        goals,
    };
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.render_str(PAGE, Serde(&page)).cannot("make the report")
}

impl Card {
    fn new(
        project: &Project,
        status: &Status,
        record: &GoalRecord,
        number: usize,
        budget: &mut Budget,
        secrets: &Secrets,
    ) -> Result<Self> {
        let (goal, now) = (
            record.entry.as_ref().map(|entry| &entry.goal),
            if record.plan == status.plan { status.goal(&record.id) } else { None },
        );
        let evidence = record.evidence.clone().unwrap_or_default();
        let doubt = record.standing.filter(|standing| *standing != Standing::Signed);
        let mut warnings: Vec<String> = doubt.into_iter().map(warning).collect();
        warnings.extend(goal.is_none().then(|| "This goal is no longer in the plan.".to_owned()));
        if let Some(now) = now {
            warnings
                .extend(now.reason.iter().map(|reason| format!("Why it is {}: {reason}", now.state.name())));
            warnings.extend(now.todo.iter().map(|item| format!("Open objection: {item}")));
            let passing = now.already_passing.iter();
            warnings.extend(passing.map(|command| {
                format!("`{command}` already passed at the base, so it proves nothing alone.")
            }));
        }
        warnings.extend(evidence.caveats.clone());
        let sections = record.evidence.iter().flat_map(Evidence::sections).filter(|section| {
            ![RECAP, CAVEATS].contains(&section.heading.as_str())
                && (section.heading != CONTRACT || goal.is_none())
        });
        let sections = sections.map(|section| Part {
            heading: section.heading.clone(),
            html: markdown::blocks(&secrets.mask(&section.markdown())),
            is_folded: [READINGS, RECORD].contains(&section.heading.as_str()),
        });
        // The heading, the checks and the diff say the other labels better.
        let recap = record.recap.iter().flat_map(Recap::labelled).filter(|(label, value)| match *label {
            "Outcome" => *value != record.state(),
            "Changed" | "Evidence" => record.head.is_none(),
            "Tests" => false,
            _ => ![Recap::NOT_RECORDED, Recap::NONE].contains(value),
        });
        let direction = goal.and_then(|goal| goal.loop_rules.as_ref()?.direction);
        let diff = record.diff(project, DIFF_BYTES)?;
        let effort = record.effort.filter(|effort| *effort != Effort::default());
        let spent = effort
            .iter()
            .flat_map(spending)
            .map(|(label, value)| if label == "tokens" { format!("{value} tokens") } else { value });
        Ok(Self {
            number,
            id: record.id.clone(),
            title_html: markdown::words(&plan::visible(&record.title)),
            is_loop: goal.is_some_and(|goal| goal.kind == Kind::Loop),
            state: match (record.state(), now) {
                ("done", _) if doubt == Some(Standing::Detached) => "detached",
                ("done", _) if doubt.is_some() => "unverified",
                (_, Some(now)) if record.outcome.is_none() => now.state.name(),
                (state, _) => state,
            },
            facts: record
                .at
                .map(date)
                .into_iter()
                .chain(spent)
                .chain((record.plan != status.plan).then(|| record.plan.clone()))
                .collect(),
            commit: record.commit.as_deref().map(|commit| text::short(commit).to_owned()),
            rounds: effort.map(|effort| effort.rounds),
            time: effort.as_ref().map(style::time),
            rests_on: evidence.rests_on.as_deref().map(text::printable),
            warnings_html: warnings.iter().map(|warning| markdown::words(&secrets.mask(warning))).collect(),
            recap: recap.map(|(label, value)| (label, text::printable(&secrets.mask(value)))).collect(),
            contract_html: goal
                .map(|goal| markdown::contract(&secrets.mask(&goal.contract.text)))
                .unwrap_or_default(),
            tasks: goal
                .iter()
                .filter(|_| record.outcome.is_none())
                .flat_map(|goal| goal.tasks.clone())
                .collect(),
            chart: Chart::new(
                &evidence.findings.readings,
                direction.map(|direction| direction == Direction::Min),
            ),
            sections: sections.collect(),
            lacks_commits: diff.is_none() && record.base.is_some() && record.head.is_some(),
            changes: diff.map(|diff| Changes::new(&secrets.mask(&diff), budget)),
        })
    }
}

/// What a reader must know of a tick that is not simply signed.
fn warning(standing: Standing) -> String {
    if standing == Standing::Detached {
        format!("Signed off, but {}. `glla verify --rerun` settles it.", standing.meaning())
    } else {
        format!("Not proven: {}.", standing.meaning())
    }
}

fn totals(stats: &Stats) -> Vec<(&'static str, String)> {
    if stats.goals.is_empty() {
        return Vec::new();
    }
    let refused: usize = stats.refused.values().sum();
    let mut totals = vec![
        ("rounds", stats.total.rounds.to_string()),
        ("claims refused", refused.to_string()),
        ("working time", style::time(&stats.total)),
    ];
    totals.extend(spending(&stats.total));
    totals
}

fn spending(effort: &Effort) -> Vec<(&'static str, String)> {
    let tokens = effort.usage.tokens.map(|tokens| ("tokens", tokens.to_string()));
    tokens.into_iter().chain(effort.usage.cost.map(|cost| ("cost", format!("${cost:.4}")))).collect()
}

/// The page is read in other places than it is made, so its times are in UTC.
fn date(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

fn without_title<'a>(context: &'a str, title: Option<&str>) -> &'a str {
    let context = context.trim_start();
    let (first, rest) = context.split_once('\n').unwrap_or((context, ""));
    if first.starts_with('#') && title.is_some_and(|title| first.contains(title)) { rest } else { context }
}
