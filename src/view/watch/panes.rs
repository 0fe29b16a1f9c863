//! What each part of the screen says, as rows of a given width.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use ratatui::text::{Line, Span};

use super::Screen;
use super::cells::{self, BAD, FAINT, GOOD, LIVE, NOTABLE, PLAIN, STRONG, fit, wrap};
use crate::api::{GoalStatus, RunStatus};
use crate::event::{Activity, Live, Role, Usage};
use crate::gate::{self, Judge};
use crate::plan::{Kind, Severity};
use crate::project::State;
use crate::{text, units};

const BARS: [&str; 8] = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

pub type Rows = Vec<Line<'static>>;

impl Screen {
    /// The plan's title and progress, then what is happening.
    pub(super) fn header(&self, width: usize, now: Timestamp) -> Rows {
        let Some(status) = &self.status else { return vec![Line::styled("glla", STRONG)] };
        let done = status.goals.iter().filter(|goal| goal.state == State::Done).count();
        let mut facts = vec![format!("{done} of {} done", status.goals.len())];
        facts.extend(self.run().and_then(|run| Some(span(now, run.started?))));
        facts.extend(spent(self.spent));
        let facts = fit(&facts.join(" · "), width * 3 / 4);
        let room = width.saturating_sub(Span::raw(&facts).width());
        let title =
            Span::styled(fit(status.title.as_ref().unwrap_or(&status.plan), room.saturating_sub(2)), STRONG);
        let gap = Span::raw(" ".repeat(room.saturating_sub(title.width())));
        let (activity, detail) = match &status.run {
            Some(run) => match self.asking() {
                // The question has a pane of its own.
                Some(goal) if run.activity == Activity::Blocked => {
                    (run.activity, format!("{} waits for you", goal.id))
                }
                _ => (run.activity, doing(run, now)),
            },
            None => {
                let state = if status.interrupted { "the last run was interrupted" } else { "no run" };
                let next =
                    status.next.as_ref().map(|command| format!("; next: {command}")).unwrap_or_default();
                (if status.paused { Activity::Paused } else { Activity::Idle }, format!("{state}{next}"))
            }
        };
        let is_pausing = status.paused && activity != Activity::Paused;
        let label = format!("● {}{} ", activity.name(), if is_pausing { ", then pausing" } else { "" });
        let label = Span::styled(label, cells::of_activity(activity).bold());
        let reads_on = detail.is_empty() || (activity == Activity::Waiting && !is_pausing);
        let detail = if reads_on { detail } else { format!("· {detail}") };
        let detail = Span::raw(fit(&detail, width.saturating_sub(label.width())));
        vec![Line::from(vec![title, gap, Span::raw(facts)]), Line::from(vec![label, detail])]
    }

    pub(super) fn plan(&self, shown: Range<usize>, width: usize) -> Rows {
        let (goals, selection) = (self.goals(), self.selection());
        if let Some(fault) = &self.fault {
            return wrap(&fault.to_string(), BAD, width);
        } else if goals.is_empty() {
            return wrap(
                "No goal yet. Write one in the plan as `- [ ] goal: what should be true`.",
                FAINT,
                width,
            );
        }
        let digits = goals.len().to_string().len();
        let row = |(index, goal): (usize, &GoalStatus)| {
            let (pointer, style) = if index == selection { ('›', STRONG) } else { (' ', PLAIN) };
            let mut row = Line::from(vec![
                Span::styled(format!("{pointer} {:>digits$} ", goal.position), style),
                Span::styled(format!("{:11}", goal.state.name()), cells::of_state(goal.state)),
                Span::styled(if goal.kind == Kind::Loop { "loop: " } else { "" }, FAINT),
            ]);
            row.push_span(Span::styled(fit(&goal.title, width.saturating_sub(row.width())), style));
            row
        };
        goals.iter().enumerate().skip(shown.start).take(shown.len()).map(row).collect()
    }

    pub(super) fn runs(&self, width: usize) -> Rows {
        let runs = self.status.iter().flat_map(|status| &status.runs);
        let row = |run: &RunStatus| {
            let activity =
                Span::styled(format!("{:9}", run.activity.name()), cells::of_activity(run.activity));
            let next = run.next.as_ref().map(|command| format!(" · {command}")).unwrap_or_default();
            let words = format!("{} {}/{} · {}{next}", run.name, run.done, run.total, run.detail);
            Line::from(vec![activity, Span::raw(fit(&words, width.saturating_sub(9)))])
        };
        runs.map(row).collect()
    }

    /// The tree of agents, and what the live goal has taken.
    pub(super) fn agents(&self, width: usize, now: Timestamp) -> Rows {
        let Some(run) = self.run() else { return vec![Line::styled("None is running.", FAINT)] };
        let has = |role| run.agents.iter().any(|agent| agent.role == role);
        let mut rows = Rows::new();
        for agent in &run.agents {
            let has_judge_after = has(Role::Examiner) || (agent.role != Role::Auditor && has(Role::Auditor));
            let branch = match (agent.role, has(Role::Supervisor), has_judge_after) {
                (Role::Worker, true, true) => "│ └ ",
                (Role::Worker, true, false) => "  └ ",
                (Role::Supervisor | Role::Worker | Role::Auditor, _, true) => "├ ",
                _ => "└ ",
            };
            let mut row = Line::from(vec![
                Span::styled(branch, FAINT),
                Span::raw(format!("{:1$}", agent.role, 13 - branch.chars().count())),
                Span::styled(format!("{:8}", agent.activity.name()), cells::of_activity(agent.activity)),
            ]);
            let last =
                agent.last_activity.map(|last| format!(", {} ago", span(now, last))).unwrap_or_default();
            let room = width.saturating_sub(row.width());
            let last = if agent.model.len() + last.len() <= room { last.as_str() } else { "" };
            row.extend([Span::raw(fit(&agent.model, room)), Span::styled(last.to_owned(), FAINT)]);
            rows.push(row);
        }
        if run.goal.is_some() {
            let effort = run.effort;
            let time = units::span(Duration::from_secs(effort.seconds as u64));
            let (rounds, turns) = (effort.rounds as usize, effort.turns as usize);
            let counts =
                format!("Goal: {time}, {}, {}", text::count(rounds, "round"), text::count(turns, "turn"));
            rows.extend(
                [counts, effort.usage.to_string()].map(|words| Line::styled(fit(&words, width), FAINT)),
            );
        }
        rows
    }

    /// The selected goal's way through the gate. With too little room, only the step that matters keeps its name.
    pub(super) fn gate(&self, width: usize) -> Rows {
        let Some(goal) = self.selected() else { return Rows::new() };
        let known = self.progress.get(&goal.id).map(|progress| progress.gate.clone()).unwrap_or_default();
        let run = self.run().filter(|run| run.goal.as_ref() == Some(&goal.id));
        let running = run.and_then(|run| run.gate.as_ref()).map(gate::number);
        let reached = running.or(known.keys().next_back().copied());
        let mark = |step: &gate::Step, number: usize| match known.get(&number) {
            _ if running == Some(number) => ('●', LIVE.bold()),
            _ if reached.is_none_or(|reached| number > reached) => ('·', FAINT),
            Some(false) if running.is_none() => ('✗', BAD.bold()),
            // A role that is `none` has no step.
            None if matches!(step.judge, Judge::Review(_)) => ('–', FAINT),
            Some(_) | None => ('✓', GOOD),
        };
        let row = |names_all: bool| {
            Line::from_iter(gate::STEPS.iter().zip(1..).map(|(step, number)| {
                let (mark, style) = mark(step, number);
                match names_all || reached == Some(number) {
                    true => Span::styled(format!("{mark} {} ", step.name.name()), style),
                    false => Span::styled(format!("{mark} "), style),
                }
            }))
        };
        vec![if row(true).width() <= width + 1 { row(true) } else { row(false) }]
    }

    /// The selected loop's readings: the newest that fit as a sparkline, kept ones in green, then its progress.
    pub(super) fn readings(&self, width: usize) -> Rows {
        let Some(goal) = self.selected().filter(|goal| goal.kind == Kind::Loop) else { return Rows::new() };
        let readings = self.progress.get(&goal.id).map_or(&[][..], |progress| &progress.readings);
        let shown = &readings[readings.len().saturating_sub(width)..];
        let values = || shown.iter().filter_map(|(value, _)| *value);
        let mut rows = Rows::new();
        if let Some((low, high)) = values().reduce(f64::min).zip(values().reduce(f64::max)) {
            let bar = |value: f64| BARS[(((value - low) / (high - low) * 7.0).round() as usize).min(7)];
            let bars = shown
                .iter()
                .map(|(value, kept)| Span::styled(value.map_or("·", bar), if *kept { GOOD } else { FAINT }));
            rows.push(bars.collect());
        }
        rows.extend(goal.readings.iter().map(|words| Line::raw(fit(words, width))));
        rows
    }

    /// What waits for a person: a goal's question, or a fault of the plan.
    pub(super) fn attention(&self, width: usize) -> Option<(String, Rows)> {
        let status = self.status.as_ref()?;
        if let Some(problem) = status.problems.iter().find(|problem| problem.severity == Severity::Error) {
            let words = format!("{}:{}: {}", status.plan, problem.line, problem.message);
            return Some(("The plan has an error".to_owned(), wrap(&words, BAD, width)));
        }
        if !status.changed_terms.is_empty() {
            let title = "Changed since the plan was confirmed: press c".to_owned();
            return Some((title, wrap(&status.changed_terms.join(", "), NOTABLE, width)));
        }
        let goal = self.asking()?;
        Some((format!("{} is blocked: press d to answer", goal.id), wrap(&question(goal), NOTABLE, width)))
    }
}

/// All that is known of a goal, with what is open first.
pub fn details(goal: &GoalStatus) -> String {
    let tasks =
        goal.tasks.iter().map(|task| format!("  [{}] {}", if task.done { 'x' } else { ' ' }, task.text));
    let verify = goal.verify.iter().map(|command| {
        let is_weak = goal.already_passing.contains(command);
        format!("  $ {command}{}", if is_weak { " (it already passed at the base)" } else { "" })
    });
    let listed = |items: &[String]| items.iter().map(|item| format!("  - {item}")).collect();
    let parts: [(&str, Vec<String>); 4] = [
        ("To do", listed(&goal.todo)),
        ("Tasks", tasks.collect()),
        ("Done when", listed(&goal.criteria)),
        ("Verify", verify.collect()),
    ];
    let mut lines = vec![goal.title.clone()];
    lines.extend(goal.reason.iter().map(|_| format!("{}: {}", goal.state.name(), question(goal))));
    lines.extend(goal.commit.iter().map(|commit| format!("Closed in {}", text::short(commit))));
    for (label, items) in parts.into_iter().filter(|(_, items)| !items.is_empty()) {
        lines.push(format!("\n{label}\n{}", items.join("\n")));
    }
    lines.join("\n")
}

fn question(goal: &GoalStatus) -> String {
    let options = goal.question.iter().flat_map(|question| &question.options).zip(1..);
    let options = options.map(|(option, number): (_, u32)| format!("\n  {number}) {option}"));
    goal.reason.iter().cloned().chain(options).collect()
}

fn doing(run: &Live, now: Timestamp) -> String {
    match (run.activity, run.until, &run.last_tool) {
        (Activity::Waiting, Some(until), _) => format!("{} more for {}", span(until, now), run.detail),
        (Activity::Waiting, None, _) => format!("for {}", run.detail),
        (Activity::Working | Activity::Busy, _, Some(tool)) => format!("{} · last: {tool}", run.detail),
        _ => run.detail.clone(),
    }
}

/// In whole seconds, and never below zero.
fn span(later: Timestamp, earlier: Timestamp) -> String {
    units::span(Duration::from_secs(later.duration_since(earlier).as_secs().try_into().unwrap_or(0)))
}

fn spent(usage: Usage) -> Option<String> {
    (usage != Usage::default()).then(|| usage.to_string())
}
