//! Gathering what an agent is told.

use std::sync::LazyLock;

use regex::Regex;

use super::Desk;
use crate::agent::{Brief, CheckBrief, Guard, Iteration};
use crate::coordinator::memory::Attempt;
use crate::error::Result;
use crate::event::Step;
use crate::plan::{Direction, Goal, Mark, Plan, Section};
use crate::proof::{CheckResult, Source};
use crate::store::Ledger;
use crate::text;

const WHOLE_PLAN_BYTES: usize = 24_000;
const NEARBY_GOALS: usize = 20;
const DIFF_BYTES: usize = 120_000;
/// A loop is told to change its approach after this many iterations with no gain.
const STUCK_AFTER: u32 = 2;

static TEST_FILE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(^|[/_.-])((?i-u:tests?|specs?|conftest|fixtures?|golden|snapshots?))([/_.-]|$)|[a-z]Tests?\.",
    )
    .ok()
});

impl Desk {
    pub(super) fn brief(&self, ledger: &Ledger, attempt: &Attempt, step: Step) -> Result<(Brief, Guard)> {
        let (goal, (plan, plan_text)) = (ledger.goal(&attempt.id)?, self.plan());
        let protection = self.protection(ledger, &goal.id)?;
        let gate = self
            .gate_checks(ledger, goal)
            .into_iter()
            .filter(|check| !matches!(check.source, Source::Recheck(_)));
        let commands: Vec<String> = gate.map(|check| check.command).collect();
        let tasks = &plan.goal(&goal.id).unwrap_or(goal).tasks;
        let failure = |result: &CheckResult| format!("{}\n{}", result.failure(), result.output);
        // What a claim is judged against must be the person's, whatever was written in the plan since.
        let context = match step {
            Step::Review if ledger.plan.context() == plan.context() => "",
            Step::Review | Step::Audit => ledger.plan.context(),
            _ => plan.context(),
        };
        let mut brief = Brief {
            plan_path: self.project.plan_path.clone(),
            plan: working_part(&plan, &plan_text, &goal.id),
            context: context.to_owned(),
            vision_assist: self.settings().vision_assist,
            tasks: tasks.iter().map(|task| (task.text.clone(), task.done)).collect(),
            todo: attempt.todo.clone(),
            commands: commands.clone(),
            protected: [protection.own.as_slice(), &protection.inherited].concat(),
            base: attempt.base.clone(),
            already_passing: attempt.casefile.already_passing(),
            changed_while_queued: attempt.casefile.changed_while_queued.clone(),
            broken_at_base: attempt.casefile.broken_at_base().map(failure).collect(),
            instruction: attempt.instruction.clone(),
            guidance: attempt.guidance.clone(),
            feedback: attempt.feedback.clone(),
            no_verdict: attempt.no_verdicts.last().cloned(),
            history: attempt.history.clone(),
            claim: attempt.claim.clone(),
            last_goal: self.is_last_open(ledger, &goal.id),
            iteration: iteration(goal, attempt),
            round: attempt.counters.refused + 1,
            rounds: self.settings().limits.rounds.filter(|_| !attempt.is_loop),
            ..about(goal)
        };
        brief.protected.retain(|glob| protection.own.contains(glob) || !protection.may_change.contains(glob));
        if step == Step::LookIn {
            brief.activity = self.reporter.recent_work();
        }
        if let (Step::Review | Step::Audit, Some(checkpoint)) = (step, &attempt.checkpoint) {
            self.add_diff(&mut brief, &attempt.base, &checkpoint.head)?;
            let results = attempt.casefile.checks.iter().filter(|result| result.source != Source::Setup);
            let shown = |result: &CheckResult| CheckBrief {
                command: result.command.clone(),
                exit: result.exit.to_string(),
                output: result.output.clone(),
            };
            brief.checks = results.map(shown).collect();
        }
        let paperwork = [globset::escape(&self.project.plan_path), ".glla".to_owned()];
        let protected = protection.own.into_iter().chain(paperwork).collect();
        Ok((
            brief,
            Guard { protected, inherited: protection.inherited, may_change: protection.may_change, commands },
        ))
    }

    pub(super) fn add_diff(&self, brief: &mut Brief, base: &str, head: &str) -> Result<()> {
        let repo = &self.project.repo;
        let paths = repo.changes(base, head)?.into_iter().map(|change| change.path);
        // The plan holds the other agents' words, which a fresh reviewer must not see.
        let (paperwork, mut work): (Vec<String>, Vec<String>) =
            paths.partition(|path| self.project.is_paperwork(path));
        brief.diff =
            if work.is_empty() { String::new() } else { repo.diff(base, head, &paperwork, DIFF_BYTES)? };
        work.retain(|path| TEST_FILE.as_ref().is_some_and(|pattern| pattern.is_match(path)));
        (brief.base, brief.head, brief.changed_tests) = (base.to_owned(), head.to_owned(), work);
        Ok(())
    }
}

pub fn about(goal: &Goal) -> Brief {
    let (id, title, contract, criteria) =
        (goal.id.clone(), goal.title.clone(), goal.contract.text.clone(), goal.criteria.clone());
    Brief { id, title, contract, criteria, ..Brief::default() }
}

/// The whole plan or, of a long one, its context, this goal, the next open ones and the latest notes.
pub fn working_part(plan: &Plan, text: &str, id: &str) -> String {
    if text.len() <= WHOLE_PLAN_BYTES {
        return text.to_owned();
    }
    let block = plan.goal(id).and_then(|goal| text.get(goal.span.clone())).unwrap_or_default();
    let open =
        plan.goals.iter().filter(|goal| goal.id != id && !matches!(goal.mark, Mark::Done | Mark::Cancelled));
    let next: String =
        open.take(NEARBY_GOALS).map(|goal| format!("- {}\n", text::one_line(&goal.title, 200))).collect();
    let notes =
        [("Interview", Section::Interview), ("Learnings", Section::Learnings)].map(|(name, section)| {
            plan.section(section)
                .map(|body| format!("\nThe end of {name}:\n{}\n", text::tail(body.trim(), 3000)))
                .unwrap_or_default()
        });
    format!(
        "{}\n\nThe plan has {}; this is its working part.\n\n{block}\n\nThe next open goals:\n{next}{}",
        text::head(plan.context(), WHOLE_PLAN_BYTES / 2),
        text::count(plan.goals.len(), "goal"),
        notes.concat()
    )
}

fn iteration(goal: &Goal, attempt: &Attempt) -> Option<Iteration> {
    let rules = goal.loop_rules.as_ref()?;
    Some(Iteration {
        number: attempt.casefile.iterations() + 1,
        measure: rules.measure.clone(),
        direction: rules
            .direction
            .map(|direction| if direction == Direction::Min { "min" } else { "max" }.to_owned()),
        best: attempt.casefile.best(),
        stuck: attempt.counters.stalled >= STUCK_AFTER.min(rules.window.saturating_sub(1)).max(1),
    })
}
