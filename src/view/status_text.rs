//! `status` for a person.

use std::path::Path;

use jiff::Timestamp;

use super::style::{self, FAINT, NOTABLE, STRONG, paint};
use crate::api::{GoalStatus, Status};
use crate::event::{Activity, Live};
use crate::history::Standing;
use crate::plan::{Kind, Severity};
use crate::project::{Entry, State};
use crate::text;

const MARGIN: &str = "       ";
const OPEN_TASKS: usize = 8;
const PROBLEMS: usize = 10;

impl Status {
    pub fn text(&self) -> String {
        let count = |state| self.goals.iter().filter(|goal| goal.state == state).count();
        let others = [State::Accepted, State::Cancelled].into_iter().filter(|state| count(*state) > 0);
        let others: String = others.map(|state| format!(", {} {}", count(state), state.name())).collect();
        let done = count(State::Done);
        let tally = format!("{done} of {} done{others}", self.goals.len());
        let (title, aside) = match &self.title {
            Some(title) => (title, format!("({}; {tally})", self.plan)),
            None => (&self.plan, format!("({tally})")),
        };
        let heading = format!("{} {}", paint(STRONG, text::one_line(title, 200)), paint(FAINT, aside));
        let problems = self.problems.iter().take(PROBLEMS).map(|problem| {
            let (style, level) = if problem.severity == Severity::Error {
                (style::BAD, "error")
            } else {
                (NOTABLE, "warning")
            };
            format!(
                "{}: {}:{}: {}",
                paint(style, level),
                self.plan,
                problem.line,
                text::printable(&problem.message)
            )
        });
        let goals = self.goals.iter().flat_map(GoalStatus::lines);
        // With no plan of its own, a checkout has only its runs to show.
        let heading = if self.goals.is_empty() && !self.runs.is_empty() { Vec::new() } else { vec![heading] };
        let parts = [heading, goals.collect(), problems.collect(), self.run_lines(), self.footer()];
        parts
            .into_iter()
            .filter(|lines| !lines.is_empty())
            .map(|lines| lines.join("\n"))
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// One goal, with its contract.
    pub fn goal_text(&self, entry: &Entry) -> String {
        let row = self.goal(&entry.goal.id).map(GoalStatus::lines).unwrap_or_default().join("\n");
        format!(
            "{row}\n\n{}\n\n{}",
            style::indented(&entry.goal.contract.text, MARGIN),
            self.footer().join("\n")
        )
    }

    fn run_lines(&self) -> Vec<String> {
        if self.runs.is_empty() {
            return Vec::new();
        }
        let width = self.runs.iter().map(|run| run.name.chars().count()).max().unwrap_or(0);
        let rows = self.runs.iter().map(|run| {
            let next = run
                .next
                .as_ref()
                .map(|command| paint(FAINT, format!(" (next: {command})")))
                .unwrap_or_default();
            let (activity, detail) = (run.activity.name(), text::one_line(&run.detail, 200));
            format!("  {:width$}  {activity:8}  {}/{}  {detail}{next}", run.name, run.done, run.total)
        });
        [paint(STRONG, "Runs in their own worktrees")].into_iter().chain(rows).collect()
    }

    fn footer(&self) -> Vec<String> {
        let mut facts = match &self.run {
            Some(run) => run_facts(run),
            None if self.paused => vec![("Now", "paused".to_owned())],
            None if self.interrupted => vec![("Now", "idle (the last run was interrupted)".to_owned())],
            None => vec![("Now", "idle (no run)".to_owned())],
        };
        if let Some((name, path)) = self.worktree.as_ref().zip(self.live_copy.as_ref()) {
            facts.insert(0, ("Plan", format!("the live copy is that of run `{name}`: {}", path.display())));
        }
        facts.extend(self.edited_copy.as_deref().map(|path| ("Edited", edited_copy(path))));
        facts.extend(self.fault.clone().map(|fault| ("Stopped", fault)));
        if self.leftovers > 0 {
            let words = format!(
                "{} of its processes; `glla stop` ends them, and so does the next run",
                self.leftovers
            );
            facts.push(("Running", words));
        }
        if self.paused && self.run.as_ref().is_some_and(|run| run.activity != Activity::Paused) {
            facts.insert(1, ("Then", "a pause".to_owned()));
        }
        if !self.changed_terms.is_empty() {
            facts.push((
                "Changed",
                format!("{}, since the plan was confirmed", self.changed_terms.join(", ")),
            ));
        }
        facts.extend(
            self.up_next.as_ref().and_then(|id| self.goal(id)).map(|goal| ("Up next", goal.title.clone())),
        );
        facts.extend(self.next.clone().map(|command| ("Next", command)));
        facts
            .into_iter()
            .map(|(label, fact)| {
                format!(
                    "{} {}",
                    paint(FAINT, format!("{:>9}", format!("{label}:"))),
                    text::one_line(&fact, 600)
                )
            })
            .collect()
    }
}

impl GoalStatus {
    /// Its row, and under it whatever is open.
    pub fn lines(&self) -> Vec<String> {
        let state = paint(style::of_state(self.state), format!("{:10}", self.state.name()));
        let kind = if self.kind == Kind::Loop { "loop: " } else { "" };
        let row = format!(
            "{:>4}. {state} {kind}{} {}",
            self.position,
            text::one_line(&self.title, 200),
            paint(FAINT, format!("({})", self.id))
        );
        let mut details: Vec<String> = self.reason.iter().chain(&self.readings).cloned().collect();
        details.extend(match self.state {
            State::Unverified => Some("ticked with no sign-off, so it is only a claim".to_owned()),
            State::Accepted => Some(Standing::Accepted.meaning().to_owned()),
            State::Draft
            | State::Ready
            | State::Active
            | State::Auditing
            | State::Blocked
            | State::Changed
            | State::Done
            | State::Cancelled => None,
        });
        if let Some(question) = &self.question {
            details.extend(
                question
                    .options
                    .iter()
                    .zip(1..)
                    .map(|(option, number): (_, u32)| format!("  {number}) {option}")),
            );
            details.extend(question.recommended.iter().map(|choice| format!("  recommended: {choice}")));
        }
        if self.base.is_some() {
            details.extend(self.already_passing.iter().map(|command| {
                format!("`{command}` already passed at the base, so it proves nothing alone")
            }));
            details.extend(self.todo.iter().map(|item| format!("todo: {item}")));
            details.extend(
                self.tasks
                    .iter()
                    .filter(|task| !task.done)
                    .take(OPEN_TASKS)
                    .map(|task| format!("[ ] {}", task.text)),
            );
        }
        [row].into_iter().chain(details.iter().map(|detail| style::indented(detail, MARGIN))).collect()
    }
}

/// Points out an edit to the copy of the plan that no run reads.
pub fn edited_copy(path: &Path) -> String {
    format!("{} has changed, but it is not the live copy; `glla goals edit` opens that", path.display())
}

fn run_facts(run: &Live) -> Vec<(&'static str, String)> {
    let now = Timestamp::now();
    let activity = match (run.activity, run.until) {
        (Activity::Waiting, Some(until)) => format!("waiting until {} for {}", style::at(until), run.detail),
        (Activity::Waiting, None) => format!("waiting for {}", run.detail),
        (activity, _) if run.detail.is_empty() => activity.name().to_owned(),
        (activity, _) => format!("{}: {}", activity.name(), run.detail),
    };
    let mut facts = vec![("Now", activity)];
    if let Some(goal) = &run.goal {
        let time = style::time(&run.effort);
        let (rounds, turns) = (
            text::count(run.effort.rounds as usize, "round"),
            text::count(run.effort.turns as usize, "worker turn"),
        );
        facts.push(("Goal", format!("{goal}: {time}, {rounds}, {turns}, {}", run.effort.usage)));
    }
    if let Some(last) = run.last_output {
        let tool = run.last_tool.as_ref().map(|tool| format!("; last tool: {tool}")).unwrap_or_default();
        facts.push(("Output", format!("{} ago{tool}", style::between(now, last))));
    }
    let elapsed = run.started.map(|started| style::between(now, started)).unwrap_or_default();
    facts.push(("Run", format!("pid {}, {elapsed}, {}", run.pid, run.usage)));
    facts
}
