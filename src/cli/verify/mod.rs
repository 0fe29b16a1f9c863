//! `glla verify`: proves the plan's ticks from history alone.

mod rerun;

use serde::Serialize;
use serde_json::json;

use self::rerun::Rerun;
use super::{Context, output};
use crate::error::{Error, Result};
use crate::event::SCHEMA;
use crate::plan::{Globs, Goal, Plan};
use crate::proof::history::{self, Proof};
use crate::proof::{Check, Source};
use crate::store::{Project, evidence_path};
use crate::text;
use crate::view::style::{self, BAD, FAINT, GOOD, NOTABLE, paint};
use crate::view::{Standing, Survey};

const MARGIN: &str = "     ";

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  glla verify\n  glla verify --rerun --strict")]
pub struct Args {
    /// Also run the done goals' commands and the plan's checks at HEAD; this settles a detached proof
    #[arg(long)]
    rerun: bool,
    /// Fail goals that a person ticked with no proof, too
    #[arg(long)]
    strict: bool,
}

#[derive(Serialize)]
struct Finding<'a> {
    id: &'a str,
    title: &'a str,
    proof: Standing,
    ok: bool,
    commit: Option<&'a str>,
    notes: Vec<String>,
    #[serde(skip)]
    checks: Vec<Check>,
    #[serde(skip)]
    mend: Option<String>,
}

pub fn run(context: &Context, args: &Args) -> Result<()> {
    let project = context.project()?;
    // The ledger is left out: a clone has none, and must give the same answer.
    let survey = Survey::of_text(&project.plan_path, project.read_plan()?);
    context.require_sound(&survey)?;
    let plan = &survey.plan;
    let proofs = history::prove_ticks(project, plan)?;
    let ticked = plan.goals.iter().filter_map(|goal| Some((goal, proofs.get(&goal.id)?)));
    let lifted = Globs::new(&Vec::from_iter(plan.goals.iter().flat_map(|goal| &goal.may_change)));
    let mut findings = ticked
        .map(|(goal, proof)| Finding::new(project, plan, &lifted, goal, proof, args))
        .collect::<Result<Vec<_>>>()?;
    let rerun = if args.rerun { rerun_all(project, plan, &mut findings)? } else { Rerun::default() };
    let verdict = verdict(&findings, &rerun);
    if context.json {
        let (ok, head) = (verdict.is_ok(), project.repo.head()?);
        output::json(&json!({
            "schema": SCHEMA, "plan": survey.name, "head": head, "ok": ok, "goals": findings, "checks": rerun.json(),
        }));
    } else {
        let parts = findings.iter().map(Finding::lines).chain(rerun.failures().map(|failed| {
            format!("\n{}\n{}", paint(BAD, failed.failure()), style::indented(&failed.output, MARGIN))
        }));
        parts.for_each(|part| output::result(part.trim_end()));
        if let Ok(summary) = &verdict {
            output::result(summary);
        }
    }
    verdict.map(drop)
}

fn rerun_all(project: &Project, plan: &Plan, findings: &mut [Finding]) -> Result<Rerun> {
    let limit = project.settings()?.limits.check;
    let is_done = |finding: &Finding| matches!(finding.proof, Standing::Signed | Standing::Detached);
    if !findings.iter().any(is_done) {
        return Ok(Rerun::default());
    }
    for finding in findings.iter_mut().filter(|finding| is_done(finding)) {
        if let Some(goal) = plan.goal(finding.id) {
            finding.choose_checks(goal, plan, limit);
        }
    }
    let plans = Check::for_gate(&Goal::default(), &plan.terms, &[], limit);
    let checks: Vec<&Check> = findings.iter().flat_map(|finding| &finding.checks).chain(&plans).collect();
    let rerun = Rerun::of(project, &plan.terms, &checks, limit)?;
    findings.iter_mut().filter(|finding| is_done(finding)).for_each(|finding| finding.settle(&rerun));
    Ok(rerun)
}

impl<'a> Finding<'a> {
    fn new(
        project: &Project,
        plan: &Plan,
        lifted: &Globs,
        goal: &'a Goal,
        proof: &'a Proof,
        args: &Args,
    ) -> Result<Self> {
        let (repo, id) = (&project.repo, goal.id.as_str());
        let standing = Standing::of(proof, repo.is_shallow());
        let mut notes = Vec::from_iter((standing != Standing::Signed).then(|| standing.meaning().to_owned()));
        if let Some(sign_off) = proof.sign_off() {
            let path = evidence_path(id);
            if repo.blob_id("HEAD", &path)? != repo.blob_id(&sign_off.commit.id, &path)? {
                notes.push(format!("{path} is not as it was signed; `glla show {id}` has the signed one"));
            }
            if !goal.protect.is_empty() && !plan.terms.retire.contains(&goal.id) {
                let protected = Globs::new(&goal.protect);
                let paths = repo.changes(&sign_off.commit.id, "HEAD")?.into_iter().map(|change| change.path);
                let paths: Vec<String> =
                    paths.filter(|path| protected.matches(path) && !lifted.matches(path)).collect();
                if !paths.is_empty() {
                    notes.push(format!(
                        "files that it protects have changed since: {}",
                        text::some_of(&paths)
                    ));
                }
            }
        }
        let mend = match standing {
            Standing::Signed => None,
            Standing::Accepted if !args.strict => None,
            Standing::Accepted => Some(format!("to prove it, run `glla goals reopen {id}`")),
            Standing::Detached => Some("`glla verify --rerun` can settle a detached proof".to_owned()),
            Standing::Reworded => {
                Some("restore its words, or run `glla goals ready` to take it through the gate".to_owned())
            }
            Standing::Missing => {
                Some("take the tick out, or accept it on your word with `glla goals ready`".to_owned())
            }
            Standing::Shallow => {
                Some("run `git fetch --unshallow`, or in CI check out with `fetch-depth: 0`".to_owned())
            }
        };
        let commit = proof.commit().map(|commit| commit.id.as_str());
        Ok(Self {
            id,
            title: &goal.title,
            proof: standing,
            ok: mend.is_none(),
            commit,
            notes,
            checks: Vec::new(),
            mend,
        })
    }

    fn choose_checks(&mut self, goal: &Goal, plan: &Plan, limit: Option<std::time::Duration>) {
        if plan.terms.retire.contains(&goal.id) {
            return self.notes.push("not rerun: the plan retires it".to_owned());
        }
        self.checks = Check::for_gate(goal, &plan.terms, &[], limit);
        self.checks.retain(|check| check.source != Source::Plan);
        if self.checks.is_empty() {
            self.notes.push("not rerun: it has no command of its own".to_owned());
        }
        // A costly command is worth running again only where nothing else stands for it.
        if self.proof == Standing::Signed {
            let costly = self.checks.extract_if(.., |check| check.source == Source::VerifyOnce);
            self.notes
                .extend(costly.map(|check| format!("not rerun: `{}` is a `verify once`", check.command)));
        }
    }

    fn settle(&mut self, rerun: &Rerun) {
        let faults: Vec<String> = self.checks.iter().filter_map(|check| rerun.fault(check)).collect();
        if !faults.is_empty() {
            self.mend = Some(format!("mend the code, or run `glla goals reopen {}`", self.id));
            self.notes.extend(faults);
        } else if self.proof == Standing::Detached && self.checks.is_empty() {
            self.mend = Some(format!("no command can settle it; run `glla goals reopen {}`", self.id));
        } else if self.proof == Standing::Detached {
            self.mend = None;
            self.notes.push("settled: its commands pass at HEAD".to_owned());
        }
        self.ok = self.mend.is_none();
    }

    fn lines(&self) -> String {
        let (style, mark) = match (self.ok, self.proof) {
            (false, _) => (BAD, "FAIL"),
            (true, Standing::Signed) => (GOOD, "ok"),
            (true, _) => (NOTABLE, "ok"),
        };
        let place = self.commit.map(|commit| format!(", {}", text::short(commit))).unwrap_or_default();
        format!(
            "{} {} {}\n{}",
            paint(style, format!("{mark:4} {:8}", self.proof.name())),
            text::one_line(self.title, 200),
            paint(FAINT, format!("({}{place})", self.id)),
            style::indented(&self.notes.join("\n"), MARGIN)
        )
    }
}

fn verdict(findings: &[Finding], rerun: &Rerun) -> Result<String> {
    let failed: Vec<&Finding> = findings.iter().filter(|finding| !finding.ok).collect();
    let ticks = text::count(findings.len(), "tick");
    if let Some(setup) = rerun.failures().find(|result| result.source == Source::Setup) {
        return Err(Error::refused(setup.failure()).hint("mend it, or give the plan a `setup` that works"));
    }
    if let Some(first) = failed.first() {
        let ids: Vec<&str> = failed.iter().map(|finding| finding.id).collect();
        let message = format!("{} of {ticks} did not hold: {}", failed.len(), text::some_of(&ids));
        return Err(Error { hint: first.mend.clone(), ..Error::refused(message) });
    }
    if let Some(check) = rerun.failures().next() {
        return Err(Error::refused(format!("at HEAD, {}", check.failure())));
    }
    if findings.is_empty() {
        return Ok("no goal is ticked, so there is nothing to prove".to_owned());
    }
    let kinds = [
        (Standing::Signed, "signed off"),
        (Standing::Detached, "settled by the rerun"),
        (Standing::Accepted, "accepted with no proof"),
    ];
    let counts = kinds.iter().filter_map(|(standing, words)| {
        let count = findings.iter().filter(|finding| finding.proof == *standing).count();
        (count > 0).then(|| format!("{count} {words}"))
    });
    let reran = (rerun.len() > 0).then(|| format!("{} passed at HEAD", text::count(rerun.len(), "command")));
    Ok(format!("{ticks}: {}", counts.chain(reran).collect::<Vec<_>>().join(", ")))
}
