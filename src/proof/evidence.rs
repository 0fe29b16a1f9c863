//! The evidence file and its recap.

use super::{Casefile, CheckResult, Checkpoint, Source, runs_in_worktree};
use crate::event::{Outcome, Recap, Role};
use crate::plan::{self, Goal, Kind, Terms, escape};
use crate::store::evidence_path;
use crate::{text, units};

// The headings that readers of the file look for.
pub const RECAP: &str = "Recap";
pub const CAVEATS: &str = "Read this first";
pub const CONTRACT: &str = "Contract";
pub const READINGS: &str = "Readings";
pub const REFUSED: &str = "Refused claims";
pub const RECORD: &str = "Record";

const OUTPUT_CHARACTERS: usize = 2000;

/// All that is known of a goal when work on it ends.
pub struct Ending<'a> {
    pub goal: &'a Goal,
    pub terms: &'a Terms,
    pub outcome: Outcome,
    /// Why it ended, if not by passing the gate.
    pub reason: Option<&'a str>,
    pub casefile: &'a Casefile,
    pub base: Option<&'a str>,
    pub checkpoint: Option<&'a Checkpoint>,
    /// The files that the work changed, as git has them.
    pub changed: Vec<String>,
    /// The ref that holds the work, if it was rolled back.
    pub attempt: Option<String>,
    pub persons: &'a [String],
    /// The protected files that those commits changed.
    pub lifted: Vec<String>,
}

impl<'a> Ending<'a> {
    /// An ending with no reason, commits or files.
    pub fn new(goal: &'a Goal, terms: &'a Terms, outcome: Outcome, casefile: &'a Casefile) -> Self {
        Self {
            goal,
            terms,
            outcome,
            casefile,
            reason: None,
            base: None,
            checkpoint: None,
            changed: Vec::new(),
            attempt: None,
            persons: &[],
            lifted: Vec::new(),
        }
    }

    pub fn recap(&self) -> Recap {
        let known = |value: String| {
            if value.is_empty() { Recap::NOT_RECORDED.to_owned() } else { text::one_line(&value, 600) }
        };
        let files = format!("{}: {}", text::count(self.changed.len(), "file"), text::some_of(&self.changed));
        let unresolved = [self.casefile.unresolved.as_slice(), &self.casefile.deferred].concat();
        Recap {
            outcome: known(
                [Some(self.outcome.name()), self.reason].into_iter().flatten().collect::<Vec<_>>().join(": "),
            ),
            changed: known(match (&self.attempt, self.changed.is_empty()) {
                (_, true) => "nothing".to_owned(),
                (Some(_), false) => format!("rolled back {files}"),
                (None, false) => files,
            }),
            evidence: match &self.attempt {
                Some(attempt) => {
                    format!("{}; the attempt is kept in {attempt}", evidence_path(&self.goal.id))
                }
                None => evidence_path(&self.goal.id),
            },
            tests: known(self.tests()),
            unresolved: known(unresolved.join("; ")),
            next: known(self.casefile.next.clone().unwrap_or_default()),
        }
    }

    pub fn render(&self) -> String {
        let recap = self.recap();
        let recap = recap.labelled().map(|(label, value)| format!("{label}: {}", escape(value)));
        let sections = [
            (RECAP, bullets(recap)),
            (CAVEATS, bullets(self.caveats())),
            (CONTRACT, fenced(self.goal.contract.text.trim_end())),
            ("Checks", self.checks()),
            (READINGS, self.readings()),
            ("Verdicts", self.verdicts()),
            ("Receipts", self.receipts()),
            (REFUSED, bullets(self.casefile.refusals.iter().map(|line| escape(line)))),
            ("Judgments", bullets(self.casefile.judgments.iter().map(|line| escape(line)))),
            ("Deferred work", bullets(self.casefile.deferred.iter().map(|line| escape(line)))),
            (RECORD, bullets(self.record())),
        ];
        let filled = sections.into_iter().filter(|(_, body)| !body.is_empty());
        let body: String = filled.map(|(heading, body)| format!("\n## {heading}\n\n{body}\n")).collect();
        format!("# {}\n{body}", escape(&self.goal.title))
    }

    fn commands(&self) -> impl Iterator<Item = &CheckResult> {
        self.casefile.checks.iter().filter(|result| result.source != Source::Setup)
    }

    fn tests(&self) -> String {
        let names: Vec<String> =
            self.commands().map(|result| format!("{} ({})", result.command, result.exit)).collect();
        let passed = self.commands().filter(|result| result.passed()).count();
        let has_commands = !self.goal.verify.is_empty() || !self.terms.checks.is_empty();
        match names.len() {
            0 if self.outcome == Outcome::Done && !has_commands => "no command checks this goal".to_owned(),
            0 => String::new(),
            all => format!("{passed} of {all} passed: {}", text::some_of(&names)),
        }
    }

    /// What a reader must know before trusting the tick.
    fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if self.outcome != Outcome::Done {
            return caveats;
        }
        if self.goal.kind == Kind::Loop {
            caveats.push(
                "This is a loop. No reviewer saw it: the sign-off records its readings and claims no more."
                    .to_owned(),
            );
        } else {
            if self.goal.verify.is_empty() {
                caveats.push("No command checks this goal itself: it has no `verify`.".to_owned());
            }
            for role in [Role::Supervisor, Role::Auditor] {
                if self.casefile.rulings.iter().all(|ruling| ruling.role != role) {
                    caveats.push(format!("No {role} reviewed it (`{role}: none`)."));
                }
            }
        }
        let passing = self.casefile.already_passing();
        caveats.extend(passing.iter().map(|command| {
            format!("{} already passed at the base, so it proves nothing alone.", code(command))
        }));
        if runs_in_worktree(self.goal, self.terms) {
            caveats.push(
                "The checks ran in the worktree (`checkout: worktree`), where ignored files can affect them."
                    .to_owned(),
            );
        } else if !self.terms.share.is_empty() {
            let shared: Vec<String> = self.terms.share.iter().map(|path| code(path)).collect();
            caveats.push(format!("These ignored paths were shared with the checks: {}.", shared.join(", ")));
        }
        if !self.persons.is_empty() {
            let commits: Vec<&str> = self.persons.iter().map(|commit| text::short(commit)).collect();
            caveats.push(format!(
                "A person made these commits, which `protect` does not bind: {}.",
                text::some_of(&commits)
            ));
        }
        let files = [
            (&self.lifted, "Those commits changed these protected files"),
            (&self.casefile.changed_while_queued, "These protected files changed while the goal was queued"),
        ];
        for (paths, what) in files.into_iter().filter(|(paths, _)| !paths.is_empty()) {
            let paths: Vec<String> = paths.iter().map(|path| code(path)).collect();
            caveats.push(format!("{what}: {}.", text::some_of(&paths)));
        }
        caveats
    }

    fn checks(&self) -> String {
        let checks = &self.casefile.checks;
        let rows = checks.iter().map(|result| {
            let before =
                self.casefile.baseline.iter().flatten().find(|before| before.command == result.command);
            let before = before.map_or_else(|| "not run".to_owned(), |before| before.exit.to_string());
            let command = code(&result.command).replace('|', "\\|");
            format!("| {command} | {} | {before} | {} |", escape(&result.source.label()), result.exit)
        });
        let is_telling = |result: &&CheckResult| {
            !result.output.is_empty()
                && (!result.passed() || !matches!(result.source, Source::Setup | Source::Recheck(_)))
        };
        let outputs = checks.iter().filter(is_telling).map(|result| {
            format!(
                "\n\nOutput of {}:\n\n{}",
                code(&result.command),
                fenced(&text::tail(&result.output, OUTPUT_CHARACTERS))
            )
        });
        table("| Command | Kind | At the base | At the head |", rows) + &outputs.collect::<String>()
    }

    fn readings(&self) -> String {
        let rows = self.casefile.readings.iter().map(|reading| {
            let value = reading.value.map_or_else(|| "none".to_owned(), |value| value.to_string());
            let fate = match (reading.iteration, reading.kept) {
                (0, _) => "baseline",
                (_, true) => "kept",
                (_, false) => "rolled back",
            };
            format!(
                "| {} | {value} | {fate} | {} |",
                reading.iteration,
                escape(reading.note.as_deref().unwrap_or_default())
            )
        });
        table("| Iteration | Reading | Result | Note |", rows)
    }

    fn verdicts(&self) -> String {
        bullets(self.casefile.rulings.iter().map(|ruling| {
            let detail = if ruling.detail.is_empty() {
                String::new()
            } else {
                format!(": {}", escape(&ruling.detail))
            };
            format!("The {} ({}) {}{detail}", ruling.role, code(&ruling.model), ruling.verdict.name())
        }))
    }

    fn receipts(&self) -> String {
        let receipts = self.casefile.receipts.iter().map(|receipt| {
            let criterion = self.goal.criteria.get(receipt.item.wrapping_sub(1)).map_or("", String::as_str);
            let shown = format!(
                "$ {}\n{}",
                text::head(&receipt.command, 1000),
                text::head(&receipt.quote, OUTPUT_CHARACTERS)
            );
            format!("Criterion {}: {}\n\n{}", receipt.item, escape(criterion), fenced(&shown))
        });
        receipts.collect::<Vec<_>>().join("\n\n")
    }

    fn record(&self) -> Vec<String> {
        let effort = &self.casefile.effort;
        let facts = [
            ("Goal", Some(code(&self.goal.id))),
            ("Contract", Some(code(&self.goal.contract.hash))),
            ("Base", self.base.map(code)),
            ("Head", self.checkpoint.map(|checkpoint| code(&checkpoint.head))),
            ("Review", self.checkpoint.map(|checkpoint| code(&checkpoint.review))),
            ("Worker", self.casefile.worker_model.as_deref().map(code)),
            ("Rounds", Some(effort.rounds.to_string())),
            ("Worker turns", Some(effort.turns.to_string())),
            ("Time", std::time::Duration::try_from_secs_f64(effort.seconds).ok().map(units::span)),
            ("Tokens", effort.usage.tokens.map(|tokens| tokens.to_string())),
            ("Cost", effort.usage.cost.map(|cost| format!("${cost:.4}"))),
        ];
        facts
            .map(|(label, value)| format!("{label}: {}", value.as_deref().unwrap_or(Recap::NOT_RECORDED)))
            .to_vec()
    }
}

/// Whether an evidence file records this very contract as done.
pub fn says_done(file: &str, goal: &Goal) -> bool {
    let outcome = file.lines().find_map(|line| line.strip_prefix("- Outcome: "));
    let contract = file.lines().rev().find_map(|line| line.strip_prefix("- Contract: "));
    outcome.is_some_and(|outcome| outcome.starts_with(Outcome::Done.name()))
        && contract == Some(&code(&goal.contract.hash))
}

fn bullets(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}

fn table(header: &str, rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.map(|row| format!("\n{row}")).collect();
    let rule = "|---".repeat(header.matches('|').count() - 1);
    if rows.is_empty() { rows } else { format!("{header}\n{rule}|{rows}") }
}

fn fenced(text: &str) -> String {
    plan::fenced("text", &text::printable(text))
}

fn code(text: &str) -> String {
    plan::code_span(&text::one_line(text, 500))
}
