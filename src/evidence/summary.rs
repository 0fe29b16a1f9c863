//! Making the evidence of an ending, with its recap and its caveats.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::sections::code;
use super::{Evidence, Exam, ExamState, Findings, SCHEMA};
use crate::checks::{CheckResult, Source, runs_in_worktree};
use crate::event::{Outcome, Recap, Role, Verdict};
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
    /// Only a sign-off may show it.
    pub exam: Option<Exam>,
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
            exam: None,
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
            if result.passed() {
                result.output = without_progress_rows(&result.output);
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
            rests_on: (self.outcome == Some(Outcome::Done)).then(|| self.rests_on()),
            exam: self.exam.clone(),
            contract: self.goal.contract.clone(),
            criteria: self.goal.criteria.clone(),
            base: self.base.cloned(),
            head: self.approved.map(|(head, _)| head.clone()),
            review: self.approved.map(|(_, review)| review.to_owned()),
            findings,
            damage: None,
            sections_of_0_1: None,
        }
    }

    fn recap(&self, outcome: Outcome) -> Recap {
        let known = |value: &str| {
            if value.is_empty() { Recap::NOT_RECORDED.to_owned() } else { text::one_line(value, 600) }
        };
        // Work that was cut short may have left things open that nobody reported.
        let reported = |value: &str| {
            if value.is_empty() && outcome == Outcome::Done { Recap::NONE.to_owned() } else { known(value) }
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
            unresolved: reported(
                &[&self.findings.unresolved[..], &self.findings.deferred].concat().join("; "),
            ),
            next: reported(self.findings.next.as_deref().unwrap_or_default()),
        }
    }

    fn tests(&self, outcome: Outcome) -> String {
        let is_test = |result: &&CheckResult| !matches!(result.source, Source::Setup | Source::Measure);
        let results: Vec<&CheckResult> = self.findings.checks.iter().filter(is_test).collect();
        let named = results.iter().filter(|result| !result.is_routine());
        let mut names: Vec<String> =
            named.map(|result| format!("{} ({})", result.command, result.exit)).collect();
        let rechecks = results.len() - names.len();
        names.extend((rechecks > 0).then(|| text::count(rechecks, "recheck")));
        let passed = results.iter().filter(|result| result.passed()).count();
        let has_commands = !self.goal.verify.is_empty() || !self.terms.checks.is_empty();
        match results.len() {
            0 if outcome == Outcome::Done && !has_commands => "no command checks this goal".to_owned(),
            0 => String::new(),
            all => format!("{passed} of {all} passed: {}", text::some_of(&names)),
        }
    }

    fn rests_on(&self) -> String {
        let (findings, tests) = (self.findings, &self.findings.tests);
        let mut parts = Vec::from_iter(
            self.objection().map(|objection| format!("The auditor objects: {}", text::head(objection, 600))),
        );
        if self.goal.kind == Kind::Loop {
            parts.push(findings.progress());
        }
        let counted = [
            (tests.mended.count, "test", "went from failing to passing", "went from failing to passing"),
            (
                tests.mended_commands.count,
                "command",
                "went from failing to passing",
                "went from failing to passing",
            ),
            (
                tests.new_failing_before.count,
                "new test",
                "fails without the change",
                "fail without the change",
            ),
            (
                tests.removed.count + tests.outdated.count,
                "old test",
                "was removed or changed",
                "were removed or changed",
            ),
        ];
        // An exam counts only if it failed at the base.
        let has_proof = counted[..3].iter().any(|(count, ..)| *count > 0)
            || matches!(findings.exam_state, Some(ExamState::Passed { .. }));
        if !has_proof && self.goal.kind == Kind::Goal {
            parts.push("no check is known to fail without the change".to_owned());
        }
        for (count, noun, one, many) in counted.into_iter().filter(|(count, ..)| *count > 0) {
            parts.push(format!("{} {}", text::count(count, noun), if count == 1 { one } else { many }));
        }
        match &findings.exam_state {
            Some(ExamState::Passed { tests: Some(count), .. }) => {
                parts.push(format!("exam of {} passed", text::count(*count, "test")))
            }
            Some(ExamState::Passed { tests: None, .. }) => parts.push("exam passed".to_owned()),
            _ if self.goal.kind == Kind::Loop => {}
            Some(ExamState::Written { .. } | ExamState::Absent(_)) | None => parts.push("no exam".to_owned()),
        }
        if self.objection().is_none() {
            parts
                .push(if self.was_reviewed_by(Role::Auditor) { "audited" } else { "not audited" }.to_owned());
        }
        parts.join("; ")
    }

    /// Only a loop is signed off over one.
    fn objection(&self) -> Option<&str> {
        let against = self.findings.rulings.iter().find(|ruling| ruling.verdict != Verdict::Approved);
        against.map(|ruling| ruling.detail.as_str())
    }

    fn was_reviewed_by(&self, role: Role) -> bool {
        self.findings.rulings.iter().any(|ruling| ruling.role == role)
    }

    fn caveats(&self) -> Vec<String> {
        let mut caveats =
            Vec::from_iter(self.objection().map(|objection| format!("The auditor objects: {objection}")));
        caveats.extend(self.findings.tests.warnings());
        caveats.extend(self.missing_judges());
        if let Some(exam) = self.exam.as_ref().filter(|exam| !exam.amendments.is_empty()) {
            caveats.push(format!(
                "The exam was changed after it had failed ({}).",
                text::count(exam.amendments.len(), "amendment")
            ));
        }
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
            let audit = match &self.findings.unaudited {
                _ if self.was_reviewed_by(Role::Auditor) => {
                    "Its kept changes were audited once, at its end".to_owned()
                }
                Some(why) => format!("No reviewer saw it, since {why}"),
                None => "No reviewer saw it".to_owned(),
            };
            return vec![format!(
                "This is a loop. {audit}: the sign-off records its readings and claims no more."
            )];
        }
        let mut caveats = Vec::new();
        if self.goal.verify.is_empty() {
            caveats.push("No command checks this goal itself: it has no `verify`.".to_owned());
        }
        if let Some(ExamState::Absent(why)) = &self.findings.exam_state {
            caveats.push(format!("It had no exam: {why}"));
        }
        for role in [Role::Supervisor, Role::Auditor] {
            if !self.was_reviewed_by(role) {
                caveats.push(format!("No {role} reviewed it (`{role}: none`)."));
            }
        }
        caveats
    }
}

/// Test runners print a mark for each test, alone on a line or after a file's name, and count them afterwards.
fn without_progress_rows(output: &str) -> String {
    static ROW: LazyLock<Regex> = LazyLock::new(|| {
        let counter = r"(?:\[ *[0-9]+%\]|[0-9]+ */ *[0-9]+(?: \( *[0-9]+%\))?)";
        Regex::new(&format!(r"^ *(?:[sxXiS*]*[.·][.·sxXiS*]* *{counter}?|[^ ]+ [.sxX]+ +\[ *[0-9]+%\]) *$"))
            .expect("the pattern is valid")
    });
    let rest: Vec<&str> = output.lines().filter(|line| !ROW.is_match(line)).collect();
    rest.join("\n").trim_matches('\n').to_owned()
}
