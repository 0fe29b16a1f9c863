//! The plan and each goal's state, read without a coordinator and without changing anything.

use crate::error::Result;
use crate::event::Outcome;
use crate::gate::pitfalls;
use crate::plan::{Goal, Plan, Problem, Severity};
use crate::project::{Board, Closed, Entry, Ledger, Project, State};
use crate::store::TermFiles;

pub struct Survey {
    /// The plan's path, as messages name it.
    pub name: String,
    pub text: String,
    pub plan: Plan,
    pub board: Board,
    pub ledger: Option<Ledger>,
    pub problems: Vec<Problem>,
}

impl Survey {
    pub fn of(project: &Project) -> Result<Self> {
        Self::with_text(project, project.read_plan()?)
    }

    /// As if the plan held this text.
    pub fn with_text(project: &Project, text: String) -> Result<Self> {
        let mut survey = Self::of_text(&project.plan_path, text);
        let terms = project.term_files().unwrap_or_default();
        survey.ledger = Ledger::load(project)?;
        if let Some(ledger) = &mut survey.ledger {
            // After a crash, the commit is the truth even though the ledger has not caught up.
            if let Some(landed) = ledger.record.landed(project)?.cloned() {
                ledger.record.absorb(&landed);
            }
            let lapsed = ledger.lapsed(&project.repo, &survey.plan)?;
            survey.board = Board::new(&survey.plan, &terms, Some(ledger), &lapsed);
        }
        survey.plan.terms = terms.complete(&survey.plan.terms);
        survey.problems.extend(pitfalls(&project.repo, &survey.plan)?);
        survey.recall_history(project)?;
        Ok(survey)
    }

    /// For a plan that is in no repository.
    pub fn of_text(name: &str, text: String) -> Self {
        let plan = Plan::parse(&text);
        let board = Board::new(&plan, &TermFiles::default(), None, &Default::default());
        Self { name: name.to_owned(), text, problems: plan.problems.clone(), plan, board, ledger: None }
    }

    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(|problem| problem.severity == Severity::Error)
    }

    /// Shows ticks that are not confirmed here, as in a fresh clone, by what history says of them.
    fn recall_history(&mut self, project: &Project) -> Result<()> {
        let is_unknown = |entry: &Entry| entry.state == State::Unverified && !entry.confirmed;
        let goals: Vec<&Goal> =
            self.board.entries.iter().filter(|entry| is_unknown(entry)).map(|entry| &entry.goal).collect();
        if self.board.live().is_some() {
            return Ok(());
        }
        let proofs = project.prove(&goals)?;
        for entry in &mut self.board.entries {
            if let Some((outcome, commit)) = proofs.get(&entry.goal.id).and_then(|proof| proof.closes_as()) {
                entry.closed = Some(Closed::by_history(project, &entry.goal, outcome, commit)?);
                entry.state = if outcome == Outcome::Done { State::Done } else { State::Accepted };
            }
        }
        Ok(())
    }
}
