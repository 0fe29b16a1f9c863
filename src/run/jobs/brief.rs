//! Gathering what an agent is told.

use super::diff::add_diff;
use super::{Context, background};
use crate::agent::{Brief, CheckBrief, Guard, Iteration};
use crate::checks::{CheckResult, Source};
use crate::error::Result;
use crate::event::Step;
use crate::evidence::ExamState;

use crate::plan::{Direction, Goal, Mark, Plan, Section};
use crate::project::ExamStore;
use crate::run::memory::Attempt;

use crate::text;

const WHOLE_PLAN_BYTES: usize = 24_000;
const NEARBY_GOALS: usize = 20;

/// A loop is told to change its approach after this many iterations with no gain.
const STUCK_AFTER: u32 = 2;

pub fn for_turn(context: &Context, attempt: &Attempt, step: Step) -> Result<(Brief, Guard)> {
    let (stores, findings) = (&context.stores, &attempt.findings);
    let (requirements, plan, settings) =
        (stores.requirements(&attempt.id)?, stores.plan.plan(), stores.ledger.settings());
    let (goal, protection) = (&requirements.goal, requirements.protection());
    let own_checks =
        requirements.checks().into_iter().filter(|check| !matches!(check.source, Source::Recheck(_)));
    let commands: Vec<String> = own_checks.map(|check| check.command).collect();
    let tasks = &plan.goal(&goal.id).unwrap_or(goal).tasks;
    let failure = |result: &CheckResult| format!("{}\n{}", result.failure(), result.output);
    // What a claim is judged against must be the person's, whatever was written in the plan since.
    let judges = matches!(step, Step::Review | Step::Audit | Step::ExamReview);
    let mut prose = if judges || step == Step::Exam {
        requirements.plan.context_for(&goal.id)
    } else {
        plan.context_for(&goal.id)
    };
    if step == Step::Review && prose == plan.context() {
        prose = "";
    }
    let mut brief = Brief {
        plan_path: stores.project.plan_path.clone(),
        plan: working_part(&plan, &stores.plan.text(), &goal.id),
        context: prose.to_owned(),
        background: background::of(&plan, &goal.id, &findings.guidance),
        vision_assist: settings.vision_assist,
        tasks: tasks.iter().map(|task| (task.text.clone(), task.done)).collect(),
        todo: attempt.todo.clone(),
        commands: commands.clone(),
        plan_checks: requirements.plan.terms.checks.clone(),
        protected: [protection.own.as_slice(), &protection.inherited].concat(),
        base: attempt.base.to_string(),
        already_passing: findings.already_passing(),
        changed_while_queued: findings.changed_while_queued.clone(),
        broken_at_base: findings.broken_at_base().map(failure).collect(),
        instruction: attempt.instruction.clone(),
        guidance: findings.guidance.clone(),
        feedback: attempt.feedback.clone(),
        no_verdict: attempt.no_verdicts.last().cloned(),
        history: history(attempt, step),
        claim: attempt.claim.clone(),
        interface: findings.exam_state.as_ref().and_then(ExamState::interface),
        earlier_objections: attempt.objections.clone(),
        last_goal: requirements.closes_plan,
        iteration: iteration(goal, attempt),
        round: attempt.counters.refused + 1,
        rounds: if attempt.is_loop { None } else { settings.limits.rounds },
        ..about(goal)
    };
    brief.protected.retain(|glob| protection.own.contains(glob) || !protection.may_change.contains(glob));
    brief.plan_checks.retain(|command| !goal.verifies(command));
    brief.other_protected =
        brief.protected.iter().filter(|glob| !goal.protect.contains(glob)).cloned().collect();
    if matches!(step, Step::Direct | Step::Work) && !goal.stands_alone() {
        brief.background.recaps = background::recaps(stores)?;
    }
    if let (Step::Work | Step::LookIn, Some(instruction)) = (step, &attempt.instruction) {
        // A supervisor's rejection is both an objection and the direction.
        let instruction = text::squeeze(instruction);
        brief.todo.retain(|objection| !instruction.starts_with(objection.trim_end_matches('…')));
    }
    if step == Step::LookIn {
        brief.activity = context.reporter.recent_work();
    }
    if matches!(step, Step::Audit | Step::ExamReview) {
        let stored = ExamStore::of(&stores.project, goal, &attempt.base)?.load();
        brief.amendments =
            stored.and_then(|stored| stored.exam.ok()).map(|exam| exam.amendments).unwrap_or_default();
    }
    if judges {
        brief.test_notes = findings.tests.warnings();
        add_diff(&stores.project, &mut brief, &attempt.base, attempt.claimed())?;
        let results = findings.checks.iter().filter(|result| !result.is_routine());
        brief.rechecks = findings
            .checks
            .iter()
            .filter(|result| result.passed() && matches!(result.source, Source::Recheck(_)))
            .count();
        let shown = |result: &CheckResult| CheckBrief {
            command: result.command.clone(),
            exit: result.ending(),
            output: result.output.clone(),
        };
        brief.checks = results.map(shown).collect();
    }
    let plan_and_terms = [globset::escape(&stores.project.plan_path), ".glla".to_owned()];
    let lifted = protection
        .may_change
        .iter()
        .filter(|path| !stores.project.is_plan_or_term(path) && !path.starts_with(".glla"))
        .cloned()
        .collect();
    let protected = protection.own.into_iter().chain(plan_and_terms).collect();
    Ok((
        brief,
        Guard {
            protected,
            lifted,
            inherited: protection.inherited,
            may_change: protection.may_change,
            commands,
            undoes_changes: false,
        },
    ))
}

/// The earlier rounds, without the words that this prompt has in full further down.
fn history(attempt: &Attempt, step: Step) -> Vec<String> {
    let words = if matches!(step, Step::Work | Step::LookIn) { &attempt.instruction } else { &attempt.claim };
    let shown = words.iter().chain(&attempt.feedback).chain(&attempt.todo).chain(&attempt.findings.guidance);
    let shown: Vec<String> = shown.map(|words| text::squeeze(words)).collect();
    let mut lines: Vec<String> = Vec::new();
    for line in attempt.history.iter().rev() {
        let (what, words) = line.split_once(": ").unwrap_or(("", line));
        if !shown.iter().any(|shown| shown.contains(words.trim_end_matches('…'))) {
            lines.push(line.clone());
        } else if !lines.is_empty() && !what.is_empty() {
            lines.push(format!("{what}: the same as now"));
        }
    }
    lines.reverse();
    lines
}

pub fn about(goal: &Goal) -> Brief {
    Brief {
        id: goal.id.clone(),
        title: goal.title.clone(),
        contract: goal.contract.text.clone(),
        criteria: goal.criteria.clone(),
        ..Brief::default()
    }
}

/// The whole plan or, of a long one, its context, this goal, the next open ones and the latest notes.
pub fn working_part(plan: &Plan, text: &str, id: &str) -> String {
    let block = plan.goal(id).and_then(|goal| text.get(goal.span.clone())).unwrap_or_default();
    if plan.goal(id).is_some_and(Goal::stands_alone) {
        return block.to_owned();
    }
    if text.len() <= WHOLE_PLAN_BYTES {
        return text.to_owned();
    }
    let block = text::head(block, WHOLE_PLAN_BYTES);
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
        number: attempt.findings.iterations() + 1,
        measure: rules.measure.clone(),
        direction: rules
            .direction
            .map(|direction| if direction == Direction::Min { "min" } else { "max" }.to_owned()),
        best: attempt.findings.best(),
        stuck: attempt.counters.stalled >= STUCK_AFTER.min(rules.window.saturating_sub(1)).max(1),
    })
}
