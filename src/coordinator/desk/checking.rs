//! Running the plan's commands: the baseline, gate step 5, and a loop's measure.

use std::path::PathBuf;
use std::rc::Rc;

use tokio_util::sync::CancellationToken;

use super::Desk;
use crate::config::{self, Recheck};
use crate::coordinator::job::{Baseline, Done};
use crate::coordinator::memory::Attempt;
use crate::error::{ErrorKind, Result};
use crate::event::{Event, GateStep};
use crate::plan::Goal;
use crate::proof::receipts::Witness;
use crate::proof::{
    Bench, Check, CheckResult, CheckSignal, Observer, Ran, Source, reading, runs_in_worktree,
};
use crate::store::{EVIDENCE_FOLDER, Ledger, private};
use crate::text;

/// Of a passing recheck or setup, the memory keeps only the end.
const QUIET_OUTPUT: usize = 300;

#[derive(Default)]
pub struct BenchState {
    /// The commit that the review checkout is known to hold.
    pub holds: Option<String>,
    /// The output of step 5, for receipts.
    pub witnesses: Rc<Vec<Witness>>,
    /// The last commit and terms that passed step 5, with the results.
    passed: Option<(String, String, Vec<CheckResult>)>,
}

impl Desk {
    pub(super) async fn baseline(&self, attempt: &Attempt, stop: &CancellationToken) -> Result<Done> {
        let (ledger, id, base) = (self.ledger()?, &attempt.id, &attempt.base);
        let (goal, bench) = (ledger.goal(id)?, self.bench(&ledger)?);
        let signal = |signal: CheckSignal| self.show_check(id, true, signal);
        let observer = Observer { stop, signal: &signal };
        let mut checks = Check::for_gate(goal, &ledger.plan.terms, &[], self.settings().limits.check);
        checks.extend(self.measure_of(&ledger, goal));
        let is_at_base =
            attempt.sight.as_ref().is_some_and(|sight| sight.head == *base && sight.dirty.is_empty());
        checks.retain(|check| check.source != Source::VerifyOnce && (is_at_base || !check.in_worktree));
        let just_passed = self.just_passed(&ledger, base)?;
        let mut baseline = Baseline::default();
        checks.retain(|check| {
            let passed = just_passed
                .iter()
                .flatten()
                .find(|result| check.source == Source::Plan && result.command == check.command);
            baseline
                .results
                .extend(passed.map(|result| CheckResult { source: Source::Plan, ..result.clone() }));
            passed.is_none()
        });
        let needs_checkout = checks.iter().any(|check| !check.in_worktree);
        if needs_checkout || (just_passed.is_none() && !runs_in_worktree(goal, &ledger.plan.terms)) {
            baseline.results.extend(self.prepare(&bench, &ledger, base, true, &observer).await?);
        }
        let is_set_up = baseline.results.iter().all(CheckResult::passed);
        for check in checks.iter().filter(|check| is_set_up || check.source == Source::Measure) {
            let ran = bench.run(check, &observer).await?;
            if stop.is_cancelled() {
                break;
            } else if check.source != Source::Measure {
                baseline.results.push(ran.result);
            } else {
                match read(&ran) {
                    Ok(value) => baseline.reading = Some(value),
                    Err(why) => baseline.refusal = Some(format!("broken measure: {why}")),
                }
            }
        }
        self.end_jobs().await;
        if checks.iter().any(|check| check.in_worktree) {
            baseline.sight = Some(self.sight(&self.excuse_litter()?, base)?);
        }
        let is_own = |result: &CheckResult| goal.verify.iter().any(|verify| verify.command == result.command);
        baseline.changed_while_queued = self.changed_while_queued(&ledger, goal, base)?;
        let mut own = baseline.results.iter().filter(|result| result.source == Source::Verify).peekable();
        if !baseline.changed_while_queued.is_empty() && own.peek().is_some() && own.all(CheckResult::passed) {
            baseline.refusal = Some(format!(
                "its `verify` passes before any work, and files that it protects changed while it was queued: {}. \
                 Look at them, and resume if they still test the goal.",
                text::some_of(&baseline.changed_while_queued)
            ));
        }
        let broken = baseline.results.iter().find(|result| !result.passed() && !is_own(result));
        if let Some(broken) = broken.filter(|_| !self.is_empty_project(base)) {
            let output = text::one_line(&text::tail(&broken.output, 400), 400);
            baseline.refusal = Some(format!(
                "before any work, {}: {output} {} Resuming makes mending it part of the work.",
                broken.failure(),
                self.hint(broken, needs_checkout)?
            ));
        }
        Ok(if stop.is_cancelled() { Done::Nothing } else { Done::Baseline(baseline) })
    }

    pub(super) async fn check(&self, attempt: &Attempt, stop: &CancellationToken) -> Result<Done> {
        let (ledger, id) = (self.ledger()?, &attempt.id);
        let checkpoint = attempt.checkpoint.clone().unwrap_or_default();
        let (goal, bench, protection) =
            (ledger.goal(id)?, self.bench(&ledger)?, self.protection(&ledger, id)?);
        let signal = |signal: CheckSignal| self.show_check(id, false, signal);
        let observer = Observer { stop, signal: &signal };
        let checks = self.gate_checks(&ledger, goal);
        let in_checkout =
            !runs_in_worktree(goal, &ledger.plan.terms) || checks.iter().any(|check| !check.in_worktree);
        let mut results = match self.prepare(&bench, &ledger, &checkpoint.head, in_checkout, &observer).await
        {
            Err(error) if error.kind == ErrorKind::Refused => {
                return Ok(Done::Refused { step: GateStep::Checks, reason: error.to_string() });
            }
            results => results?,
        };
        let mut refusal = results
            .last()
            .filter(|result| !result.passed())
            .map(|result| self.failure(result, true))
            .transpose()?;
        let mut witnesses = Vec::new();
        for check in &checks {
            if refusal.is_some() || stop.is_cancelled() {
                break;
            }
            let ran = self.run_or_recall(&bench, check, &checkpoint.tree, &observer).await?;
            // Code under test must not pass by rewriting the file that it is compared with.
            let mut rewritten = if protection.has_globs() && !check.in_worktree {
                bench.checkout.tampered(&checkpoint.head)?
            } else {
                Vec::new()
            };
            rewritten.retain(|path| protection.covers(path));
            if !ran.result.passed() {
                refusal = Some(self.failure(&ran.result, !check.in_worktree)?);
            } else if !rewritten.is_empty() {
                refusal = Some(format!(
                    "protected files changed while `{}` ran: {}",
                    check.command,
                    text::some_of(&rewritten)
                ));
            }
            witnesses.push(Witness::new(&check.command, &ran.output));
            results.push(ran.result);
        }
        self.end_jobs().await;
        let mut sight = None;
        if checks.iter().any(|check| check.in_worktree) {
            let snapshot = self.excuse_litter()?;
            let changed: Vec<&str> = snapshot.dirty.iter().map(|file| file.path.as_str()).collect();
            if !changed.is_empty() {
                refusal.get_or_insert(format!(
                    "the checks changed tracked files in the worktree: {}",
                    text::some_of(&changed)
                ));
            }
            // A commit meanwhile is not the checks' doing, and step 8 must still see it.
            sight = Some(self.sight(&snapshot, &attempt.base)?).filter(|sight| sight.head == checkpoint.head);
        }
        if stop.is_cancelled() {
            return Ok(Done::Nothing);
        }
        for result in results
            .iter_mut()
            .filter(|result| result.passed() && matches!(result.source, Source::Setup | Source::Recheck(_)))
        {
            result.output = text::tail(&result.output, QUIET_OUTPUT);
        }
        let state = &mut *self.bench.borrow_mut();
        state.witnesses = Rc::new(witnesses);
        state.passed =
            (refusal.is_none() && in_checkout).then(|| (checkpoint.head, checkpoint.terms, results.clone()));
        Ok(Done::Checked { results, refusal, sight })
    }

    /// With no measure, the reading is the number of files that changed.
    pub(super) async fn measure(&self, attempt: &Attempt, stop: &CancellationToken) -> Result<Done> {
        let ledger = self.ledger()?;
        let Some(check) = self.measure_of(&ledger, ledger.goal(&attempt.id)?) else {
            let head = attempt.checkpoint.as_ref().map_or(&attempt.base, |checkpoint| &checkpoint.head);
            return Ok(Done::Measured(Ok(self.changed_paths(&attempt.base, head)?.len() as f64)));
        };
        let signal = |signal: CheckSignal| self.show_check(&attempt.id, false, signal);
        let ran = self.bench(&ledger)?.run(&check, &Observer { stop, signal: &signal }).await?;
        self.end_jobs().await;
        if check.in_worktree {
            self.excuse_litter()?;
        }
        Ok(if stop.is_cancelled() { Done::Nothing } else { Done::Measured(read(&ran)) })
    }

    pub(super) fn gate_checks(&self, ledger: &Ledger, goal: &Goal) -> Vec<Check> {
        let settings = self.settings();
        let mut done = self.done_goals(ledger);
        done.truncate(match settings.recheck {
            Recheck::Off => 0,
            _ if self.is_last_open(ledger, &goal.id) => usize::MAX,
            Recheck::All => usize::MAX,
            Recheck::Latest(count) => count,
            Recheck::End => 0,
        });
        Check::for_gate(goal, &ledger.plan.terms, &done, settings.limits.check)
    }

    pub(super) fn bench(&self, ledger: &Ledger) -> Result<Bench> {
        Bench::open(&self.project.repo, &config::cache_dir()?, &ledger.plan.terms, self.owner.env())
    }

    /// Puts a commit in the review checkout and, with `set_up`, runs `setup` there.
    pub(super) async fn prepare(
        &self,
        bench: &Bench,
        ledger: &Ledger,
        commit: &str,
        set_up: bool,
        observer: &Observer<'_>,
    ) -> Result<Vec<CheckResult>> {
        let (repo, terms) = (&self.project.repo, &ledger.plan.terms);
        self.bench.borrow_mut().holds = None;
        bench.checkout.update(repo, commit, &terms.share)?;
        let results = if set_up {
            bench.set_up(repo, commit, terms, self.settings().limits.check, observer).await?
        } else {
            Vec::new()
        };
        self.bench.borrow_mut().holds = Some(commit.to_owned()).filter(|_| !observer.stop.is_cancelled());
        Ok(results)
    }

    pub(super) fn show_check(&self, id: &str, at_base: bool, signal: CheckSignal) {
        match signal {
            CheckSignal::Started(check) => self.reporter.tool(None, &check.command),
            CheckSignal::Output(text) => self.reporter.output(None, text),
            CheckSignal::Finished(result, took) => {
                let (command, exit, passed) =
                    (result.command.clone(), result.exit.to_string(), result.passed());
                self.reporter.emit(
                    Some(id),
                    Event::CheckRan { command, exit, passed, at_base, seconds: took.as_secs_f64() },
                );
            }
        }
    }

    fn measure_of(&self, ledger: &Ledger, goal: &Goal) -> Option<Check> {
        let command = goal.loop_rules.as_ref()?.measure.as_ref()?;
        Some(Check::of(goal, &ledger.plan.terms, command, Source::Measure, self.settings().limits.check))
    }

    /// A pass of `verify once` is kept for its tree and command.
    async fn run_or_recall(
        &self,
        bench: &Bench,
        check: &Check,
        tree: &str,
        observer: &Observer<'_>,
    ) -> Result<Ran> {
        if check.source != Source::VerifyOnce {
            return bench.run(check, observer).await;
        }
        let path: PathBuf =
            self.project.state_dir.join("passes").join(text::sha256(format!("{tree}\0{}", check.command)));
        if let Some((result, output)) = private::load(&path) {
            return Ok(Ran { result, output, stdout: String::new() });
        }
        let ran = bench.run(check, observer).await?;
        if ran.result.passed() {
            private::save(&path, &(&ran.result, &ran.output))?;
        }
        Ok(ran)
    }

    /// The results of the last step 5, if it passed on the same code and terms as this commit has.
    fn just_passed(&self, ledger: &Ledger, commit: &str) -> Result<Option<Vec<CheckResult>>> {
        let Some((passed, terms, results)) = self.bench.borrow().passed.clone() else { return Ok(None) };
        let is_same_code =
            self.changed_paths(&passed, commit)?.iter().all(|path| path.starts_with(EVIDENCE_FOLDER));
        Ok((is_same_code && terms == ledger.terms_digest()).then_some(results))
    }

    /// Whether there is no code yet that a check could pass on.
    fn is_empty_project(&self, commit: &str) -> bool {
        let is_boilerplate = |path: &str| {
            let name = path.to_lowercase();
            name.starts_with(".git")
                || name.starts_with(".glla/")
                || name.starts_with("readme")
                || name.starts_with("licen")
        };
        let files = self.project.repo.files(commit, "");
        files.is_ok_and(|files| {
            files.iter().all(|(path, _)| self.project.is_paperwork(path) || is_boilerplate(path))
        })
    }

    fn failure(&self, result: &CheckResult, in_checkout: bool) -> Result<String> {
        let broken = match &result.source {
            Source::Recheck(id) => format!("This work breaks the done goal `{id}`.\n"),
            _ => String::new(),
        };
        let output = if result.output.is_empty() { "It printed nothing." } else { &result.output };
        Ok(format!("{}\n{broken}{output}\n{}", result.failure(), self.hint(result, in_checkout)?)
            .trim_end()
            .to_owned())
    }

    fn hint(&self, failed: &CheckResult, in_checkout: bool) -> Result<String> {
        if let Some(mend) = failed.mend() {
            return Ok(format!("({mend})"));
        }
        if !in_checkout {
            return Ok(String::new());
        }
        let ignored = self.project.repo.ignored_top_level()?;
        let lacking = if ignored.is_empty() {
            String::new()
        } else {
            format!(" It lacks these ignored paths: {}.", text::some_of(&ignored))
        };
        Ok(format!(
            "(Checks run in a checkout of the commit alone.{lacking} If they need more, a person can add `setup`, `share` or `checkout: worktree` to the plan.)"
        ))
    }
}

fn read(ran: &Ran) -> Result<f64, String> {
    reading::read(ran.result.exit, &ran.stdout, &ran.output)
}
