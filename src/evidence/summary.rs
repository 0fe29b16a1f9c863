//! Making the evidence of an ending, with its recap and its caveats.

use std::collections::BTreeSet;

use super::sections::code;
use super::{Evidence, Findings, SCHEMA};
use crate::checks::{CheckResult, Source, runs_in_worktree};
use crate::event::{Outcome, Recap, Role};
use crate::id::CommitId;
use crate::plan::{Goal, Kind, Terms};
use crate::store::evidence_path;
use crate::text;

const OUTPUT_CHARACTERS: usize = 2000;

/// All that is known of a goal when work on it ends.
pub struct Ending<'a> {
    pub goal: &'a Goal,
    pub terms: &'a Terms,
    /// `None` for a goal that is still live.
    pub outcome: Option<Outcome>,
    /// Why it ended, if not by passing the gate.
    pub reason: Option<&'a str>,
    pub findings: &'a Findings,
    pub base: Option<&'a CommitId>,
    /// The commit that was approved, and the id of that review.
    pub approved: Option<(&'a CommitId, &'a str)>,
    /// The files that the work changed, as git has them.
    pub changed: Vec<String>,
    /// The ref that holds the work, if it was rolled back.
    pub attempt: Option<String>,
    pub user_commits: &'a [CommitId],
    /// The protected files that those commits changed.
    pub lifted: Vec<String>,
}

impl<'a> Ending<'a> {
    /// An ending with no reason, commits or files.
    pub fn new(goal: &'a Goal, terms: &'a Terms, outcome: Option<Outcome>, findings: &'a Findings) -> Self {
        Self {
            goal,
            terms,
            outcome,
            findings,
            reason: None,
            base: None,
            approved: None,
            changed: Vec::new(),
            attempt: None,
            user_commits: &[],
            lifted: Vec::new(),
        }
    }

    pub fn evidence(&self) -> Evidence {
        let mut findings = self.findings.clone();
        for result in findings.baseline.iter_mut().flatten() {
            result.output.clear();
        }
        for result in &mut findings.checks {
            if result.is_routine() {
                result.output.clear();
            }
            result.output = text::tail(&result.output, OUTPUT_CHARACTERS);
        }
        Evidence {
            schema: SCHEMA,
            goal: self.goal.id.clone(),
            title: self.goal.title.clone(),
            outcome: self.outcome,
            recap: self.outcome.map(|outcome| self.recap(outcome)),
            caveats: if self.outcome == Some(Outcome::Done) { self.caveats() } else { Vec::new() },
            contract: self.goal.contract.clone(),
            criteria: self.goal.criteria.clone(),
            base: self.base.cloned(),
            head: self.approved.map(|(head, _)| head.clone()),
            review: self.approved.map(|(_, review)| review.to_owned()),
            findings,
            sections_of_0_1: None,
        }
    }

    fn recap(&self, outcome: Outcome) -> Recap {
        let known = |value: &str| {
            if value.is_empty() { Recap::NOT_RECORDED.to_owned() } else { text::one_line(value, 600) }
        };
        let files = format!("{}: {}", text::count(self.changed.len(), "file"), text::some_of(&self.changed));
        let path = evidence_path(&self.goal.id);
        Recap {
            outcome: match self.reason {
                Some(reason) => known(&format!("{}: {reason}", outcome.name())),
                None => outcome.name().to_owned(),
            },
            changed: match &self.attempt {
                _ if self.changed.is_empty() => "nothing".to_owned(),
                Some(_) => known(&format!("rolled back {files}")),
                None => known(&files),
            },
            evidence: match &self.attempt {
                Some(attempt) => format!("{path}; the attempt is kept in {attempt}"),
                None => path,
            },
            tests: known(&self.tests(outcome)),
            unresolved: known(&[&self.findings.unresolved[..], &self.findings.deferred].concat().join("; ")),
            next: known(self.findings.next.as_deref().unwrap_or_default()),
        }
    }

    fn tests(&self, outcome: Outcome) -> String {
        let is_test = |result: &&CheckResult| !matches!(result.source, Source::Setup | Source::Measure);
        let results: Vec<&CheckResult> = self.findings.checks.iter().filter(is_test).collect();
        let names: Vec<String> =
            results.iter().map(|result| format!("{} ({})", result.command, result.exit)).collect();
        let passed = results.iter().filter(|result| result.passed()).count();
        let has_commands = !self.goal.verify.is_empty() || !self.terms.checks.is_empty();
        match names.len() {
            0 if outcome == Outcome::Done && !has_commands => "no command checks this goal".to_owned(),
            0 => String::new(),
            all => format!("{passed} of {all} passed: {}", text::some_of(&names)),
        }
    }

    fn caveats(&self) -> Vec<String> {
        let mut caveats = self.missing_judges();
        for command in self.findings.already_passing() {
            caveats
                .push(format!("{} already passed at the base, so it proves nothing alone.", code(&command)));
        }
        let (mut shared, mut kept) = (&self.terms.share[..], &self.terms.keep[..]);
        if runs_in_worktree(self.goal, self.terms) {
            (shared, kept) = (&[], &[]);
            caveats.push(
                "The checks ran in the worktree (`checkout: worktree`), where ignored files can affect them."
                    .into(),
            );
        }
        if !self.user_commits.is_empty() {
            let commits: Vec<&str> = self.user_commits.iter().map(|commit| text::short(commit)).collect();
            caveats.push(format!(
                "A person made these commits, which `protect` does not bind: {}.",
                text::some_of(&commits)
            ));
        }
        let rewritten = self.findings.checks.iter().flat_map(|result| result.changed.clone());
        let rewritten = Vec::from_iter(rewritten.filter(|path| path != "HEAD").collect::<BTreeSet<_>>());
        let files = [
            (&self.lifted[..], "Those commits changed these protected files"),
            (&self.findings.changed_while_queued, "These protected files changed while the goal was queued"),
            (shared, "These ignored paths were shared with the checks"),
            (kept, "These paths were kept from earlier commits' checks (`keep`)"),
            (&rewritten, "A command rewrote these files as it ran, so it did not see them as committed"),
        ];
        for (paths, what) in files.into_iter().filter(|(paths, _)| !paths.is_empty()) {
            let paths: Vec<String> = paths.iter().map(|path| code(path)).collect();
            caveats.push(format!("{what}: {}.", text::some_of(&paths)));
        }
        caveats
    }

    fn missing_judges(&self) -> Vec<String> {
        if self.goal.kind == Kind::Loop {
            return vec![
                "This is a loop. No reviewer saw it: the sign-off records its readings and claims no more."
                    .into(),
            ];
        }
        let mut caveats = Vec::new();
        if self.goal.verify.is_empty() {
            caveats.push("No command checks this goal itself: it has no `verify`.".to_owned());
        }
        for role in [Role::Supervisor, Role::Auditor] {
            if self.findings.rulings.iter().all(|ruling| ruling.role != role) {
                caveats.push(format!("No {role} reviewed it (`{role}: none`)."));
            }
        }
        caveats
    }
}
