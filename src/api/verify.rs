//! Proving the plan's ticks from history alone. The ledger is left out: a clone has none, and must give the same answer.

use std::rc::Rc;

use serde::Serialize;

use super::commands;
use crate::checks::{Check, CheckSignal, Source};
use crate::error::{Error, Result};
use crate::evidence::Evidence;
use crate::gate::Protection;
use crate::gate::rerun::Rerun;
use crate::history::{Holds, Proof, Standing};
use crate::id::{CommitId, GoalId};
use crate::plan::{Globs, Goal, Mark, Plan};
use crate::project::{Project, archive};
use crate::store::{evidence_data_path, evidence_path};
use crate::text;

#[derive(Debug, Clone, Copy)]
pub struct VerifyOptions {
    /// Also run the done goals' commands and the plan's checks at HEAD.
    pub rerun: bool,
    /// Fail the goals that a person ticked with no proof.
    pub strict: bool,
}

pub struct Verification {
    pub ticks: Vec<TickReport>,
    /// One for each plan.
    pub reruns: Vec<Rerun>,
}

#[derive(Serialize)]
pub struct TickReport {
    pub plan: String,
    pub id: GoalId,
    pub title: String,
    pub proof: Standing,
    pub ok: bool,
    pub commit: Option<CommitId>,
    pub notes: Vec<String>,
    #[serde(skip)]
    mend: Option<String>,
}

/// Each plan comes with its own project.
pub fn verify(
    plans: &[(Rc<Project>, Plan)],
    options: VerifyOptions,
    on_check: &dyn Fn(CheckSignal),
) -> Result<Verification> {
    let mut all = Verification { ticks: Vec::new(), reruns: Vec::new() };
    for (project, plan) in plans {
        let mut plan = plan.clone();
        plan.terms = project.term_files()?.complete(&plan.terms);
        let (ticks, rerun) = verify_plan(project, &plan, options, on_check)?;
        all.ticks.extend(ticks);
        all.reruns.push(rerun);
    }
    Ok(all)
}

fn verify_plan(
    project: &Project,
    plan: &Plan,
    options: VerifyOptions,
    on_check: &dyn Fn(CheckSignal),
) -> Result<(Vec<TickReport>, Rerun)> {
    let is_closed = archive::is_closed(&project.plan_path, plan);
    let ticked: Vec<&Goal> = plan.goals.iter().filter(|goal| goal.mark == Mark::Done).collect();
    let proofs = project.prove(&ticked)?;
    let may_change: Vec<String> = plan.goals.iter().flat_map(|goal| goal.may_change.clone()).collect();
    let lifted = Globs::new(&may_change);
    let mut ticks = Vec::new();
    for (goal, proof) in ticked.iter().filter_map(|goal| Some((goal, proofs.get(&goal.id)?))) {
        let mut tick = TickReport::new(project, goal, proof, options);
        if !is_closed {
            tick.notes.extend(changes_since(project, plan, &lifted, goal, proof)?);
        } else if options.rerun && tick.proof == Standing::Signed {
            tick.notes.push("not rerun: its plan is closed".to_owned());
        }
        ticks.push(tick);
    }
    let is_done = |tick: &TickReport| match tick.proof.trust().holds {
        Holds::Always => !is_closed,
        Holds::AfterRerun => true,
        Holds::UnlessStrict | Holds::Never => false,
    };
    if !options.rerun || !ticks.iter().any(is_done) {
        return Ok((ticks, Rerun::default()));
    }
    let (mut commit, mut place) = (commands::head(project)?, "at HEAD");
    // Later work owes a closed plan nothing, so its proofs are settled on the code that it was closed with.
    if is_closed
        && let Some((closing, _)) = project.repo.changes_to(&commit, &project.plan_path)?.into_iter().next()
    {
        commit = closing;
        place = "where its plan was closed";
    }
    let limit = project.settings()?.limits.check;
    let mut done = Vec::new();
    for (tick, goal) in ticks.iter_mut().zip(&ticked).filter(|(tick, _)| is_done(tick)) {
        let checks = tick.choose_checks(goal, plan, Check::for_gate(goal, &plan.terms, &[], limit));
        done.push((tick, *goal, checks));
    }
    let nobody = Goal { may_change, ..Goal::default() };
    let own = done.iter().flat_map(|(.., checks)| checks.clone());
    let checks: Vec<Check> = own.chain(Check::for_gate(&nobody, &plan.terms, &[], limit)).collect();
    let binding = done.iter().map(|(_, goal, _)| *goal).filter(|goal| !plan.terms.retires(&goal.id));
    let protection = Protection::new(&nobody, &plan.terms, &Vec::from_iter(binding.cloned()));
    let rerun = commands::rerun(project, &commit, plan, &checks, &protection, on_check)?;
    for (tick, _, checks) in done {
        tick.settle(&checks, &rerun, place);
    }
    Ok((ticks, rerun))
}

/// What has become of a goal's evidence and protected files since its sign-off.
fn changes_since(
    project: &Project,
    plan: &Plan,
    lifted: &Globs,
    goal: &Goal,
    proof: &Proof,
) -> Result<Vec<String>> {
    let (repo, id, mut notes) = (&project.repo, &goal.id, Vec::new());
    let (Some(signed), false) = (proof.closing_commit(), proof.standing == Standing::Accepted) else {
        return Ok(notes);
    };
    for path in [evidence_path(id), evidence_data_path(id)] {
        if repo.blob_id("HEAD", &path)? != repo.blob_id(&signed.id, &path)? {
            notes.push(format!("{path} is not as it was signed; `glla show {id}` has the signed one"));
        }
    }
    notes.extend(Evidence::at(repo, &signed.id, id)?.and_then(|evidence| evidence.damage));
    if !goal.protect.is_empty() && !plan.terms.retires(id) {
        let protected = Globs::new(&goal.protect);
        let paths = repo.changes(&signed.id, "HEAD")?.into_iter().map(|change| change.path);
        let paths: Vec<String> =
            paths.filter(|path| protected.matches(path) && !lifted.matches(path)).collect();
        if !paths.is_empty() {
            notes.push(format!("files that it protects have changed since: {}", text::some_of(&paths)));
        }
    }
    Ok(notes)
}

impl TickReport {
    fn new(project: &Project, goal: &Goal, proof: &Proof, options: VerifyOptions) -> Self {
        let trust = proof.standing.trust();
        let ok = match trust.holds {
            Holds::Always => true,
            Holds::UnlessStrict => !options.strict,
            Holds::AfterRerun | Holds::Never => false,
        };
        Self {
            plan: project.plan_path.clone(),
            id: goal.id.clone(),
            title: goal.title.clone(),
            proof: proof.standing,
            ok,
            commit: proof.closing_commit().map(|commit| commit.id.clone()),
            notes: Vec::from_iter((trust.holds != Holds::Always).then(|| trust.meaning.to_owned())),
            mend: Some(trust.mend.replace("{id}", &goal.id)),
        }
    }

    fn choose_checks(&mut self, goal: &Goal, plan: &Plan, mut checks: Vec<Check>) -> Vec<Check> {
        if plan.terms.retires(&goal.id) {
            self.notes.push("not rerun: the plan retires it".to_owned());
            return Vec::new();
        }
        checks.retain(|check| check.source != Source::Plan);
        if checks.is_empty() {
            self.notes.push("not rerun: it has no command of its own".to_owned());
        }
        // A costly command is worth running again only where nothing else stands for it.
        if self.ok {
            let costly = checks.extract_if(.., |check| check.source == Source::VerifyOnce);
            self.notes
                .extend(costly.map(|check| format!("not rerun: `{}` is a `verify once`", check.command)));
        }
        checks
    }

    fn settle(&mut self, checks: &[Check], rerun: &Rerun, place: &str) {
        let faults: Vec<String> = checks.iter().filter_map(|check| rerun.fault(check)).collect();
        if !faults.is_empty() {
            self.ok = false;
            self.mend = Some(format!("mend the code, or run `glla goals reopen {}`", self.id));
            self.notes.extend(faults);
        } else if !self.ok && checks.is_empty() {
            self.mend = Some(format!("no command can settle it; run `glla goals reopen {}`", self.id));
        } else if !self.ok {
            self.ok = true;
            self.notes.push(format!("settled: its commands pass {place}"));
        }
    }
}

impl Verification {
    /// A summary, or why the ticks do not hold.
    pub fn verdict(&self) -> Result<String> {
        let failed: Vec<&TickReport> = self.ticks.iter().filter(|tick| !tick.ok).collect();
        let ticks = text::count(self.ticks.len(), "tick");
        if let Some(failure) = self.reruns.iter().find_map(Rerun::failed_setup) {
            return Err(Error::refused(failure).hint("mend it, or give the plan a `setup` that works"));
        }
        if let Some(first) = failed.first() {
            let ids: Vec<&GoalId> = failed.iter().map(|tick| &tick.id).collect();
            let message = format!("{} of {ticks} did not hold: {}", failed.len(), text::some_of(&ids));
            return Err(Error { hint: first.mend.clone(), ..Error::refused(message) });
        }
        if let Some((_, failure)) = self.reruns.iter().flat_map(Rerun::failures).next() {
            return Err(Error::refused(format!("at HEAD, {failure}")));
        }
        if self.ticks.is_empty() {
            return Ok("no goal is ticked, so there is nothing to prove".to_owned());
        }
        let kinds = [
            (Standing::Signed, "signed off"),
            (Standing::Detached, "settled by the rerun"),
            (Standing::Accepted, "accepted with no proof"),
        ];
        let mut counts = Vec::new();
        for (standing, words) in kinds {
            let count = self.ticks.iter().filter(|tick| tick.proof == standing).count();
            counts.extend((count > 0).then(|| format!("{count} {words}")));
        }
        let commands: usize = self.reruns.iter().map(Rerun::count).sum();
        if commands > 0 {
            counts.push(format!("{} passed at HEAD", text::count(commands, "command")));
        }
        Ok(format!("{ticks}: {}", counts.join(", ")))
    }
}
