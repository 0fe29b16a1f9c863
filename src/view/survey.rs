//! The plan and each goal's state, read without a coordinator and without changing anything.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::event::Outcome;
use crate::plan::{Goal, Plan, Problem, Severity};
use crate::proof::history::{self, Proof};
use crate::proof::pitfalls;
use crate::store::{Board, Closed, Entry, Ledger, Project, State, TermFiles, private};
use crate::text;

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
        let mut survey = Self::of_text(&project.plan_path, project.read_plan()?);
        survey.problems.extend(pitfalls(&project.repo, &survey.plan)?);
        survey.ledger = Ledger::load(project)?;
        if let Some(ledger) = &mut survey.ledger {
            // After a crash, the commit is the truth even though the ledger has not caught up.
            if let Some(landing) = ledger.record.landed(project)?.cloned() {
                ledger.record.absorb(&landing);
            }
            let lapsed = ledger.lapsed(&project.repo, &survey.plan)?;
            survey.board = Board::new(
                &survey.plan,
                &TermFiles::read(project).unwrap_or_default(),
                Some(ledger),
                &lapsed,
            );
        }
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
        let Some(head) = project.repo.head()?.filter(|_| !goals.is_empty() && self.board.live().is_none())
        else {
            return Ok(());
        };
        let mut found = recall(project, &goals, &head)?;
        for entry in self.board.entries.iter_mut().filter(|entry| is_unknown(entry)) {
            entry.closed = found.remove(&entry.goal.id);
            if let Some(closed) = &entry.closed {
                entry.state = if closed.outcome == Outcome::Done { State::Done } else { State::Accepted };
            }
        }
        Ok(())
    }
}

/// What history says of these ticks. The answer is kept, and stands until a commit with glla's trailers is added.
fn recall(project: &Project, goals: &[&Goal], head: &str) -> Result<BTreeMap<String, Closed>> {
    let (repo, cache) = (&project.repo, project.state_dir.join("history.json"));
    let contracts = goals.iter().flat_map(|goal| [goal.id.as_str(), &goal.contract.hash]);
    let question = text::sha256(format!("{} {}", repo.is_shallow(), contracts.collect::<String>()));
    let cached: Option<(String, String, BTreeMap<String, Closed>)> = private::load(&cache);
    let mut standing = None;
    match cached.filter(|(asked, ..)| *asked == question) {
        Some((_, tip, found)) if tip == head => return Ok(found),
        Some((_, tip, found)) if repo.is_ancestor(&tip, head)? => {
            standing = Some(found);
            repo.walk_marked(Some(&tip), head, &mut |_| {
                standing = None;
                false
            })?;
        }
        _ => {}
    }
    let found = match standing {
        Some(found) => found,
        None => {
            let proofs = history::prove(repo, goals, head, &|path| project.is_paperwork(path))?;
            goals
                .iter()
                .filter_map(|goal| Some((goal.id.clone(), closed(goal, proofs.get(&goal.id)?)?)))
                .collect()
        }
    };
    // A repository that cannot be written is only slower.
    private::prepare(&project.state_dir).and_then(|()| private::save(&cache, &(question, head, &found))).ok();
    Ok(found)
}

fn closed(goal: &Goal, proof: &Proof) -> Option<Closed> {
    let commit = proof.commit()?;
    let outcome = if proof.sign_off().is_some() { Outcome::Done } else { Outcome::Accepted };
    let contract = goal.contract.hash.clone();
    Some(Closed {
        outcome,
        contract,
        at: commit.time,
        commit: Some(commit.id.clone()),
        evidence: None,
        link: None,
        log: None,
    })
}
