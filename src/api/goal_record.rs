//! All that is known of each goal's work. Git is asked first, so a fresh clone knows as much as it can.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;

use super::Survey;
use crate::error::Result;
use crate::event::{Effort, Event, Outcome, Recap};
use crate::evidence::{self, Ending, Evidence};
use crate::history::{Proof, Standing};
use crate::id::{CommitId, GoalId};
use crate::plan::{self, Goal, Mark, Plan, Section};
use crate::project::{Entry, Project, State};
use crate::run::Memory;
use crate::store::{EVIDENCE_FOLDER, PLANS_FOLDER, journal};

#[derive(Debug, Clone, Default)]
pub struct GoalRecord {
    pub id: GoalId,
    /// The path of its plan.
    pub plan: String,
    pub title: String,
    /// `None` for a goal that has been taken out of the plan.
    pub entry: Option<Entry>,
    /// `None` while it is open.
    pub outcome: Option<Outcome>,
    pub at: Option<Timestamp>,
    /// Of a ticked goal.
    pub standing: Option<Standing>,
    /// The commit that closed it.
    pub commit: Option<CommitId>,
    /// Its work lies between these two commits.
    pub base: Option<CommitId>,
    pub head: Option<CommitId>,
    /// For the live goal, what has been gathered so far.
    pub evidence: Option<Evidence>,
    /// Its file for people, as it was committed.
    pub markdown: Option<String>,
    pub recap: Option<Recap>,
    pub effort: Option<Effort>,
}

/// The latest ending of a goal that the plan's Log or the journal tells of.
#[derive(Clone)]
struct Told {
    outcome: Outcome,
    at: Timestamp,
    details: Option<(String, Recap, Effort)>,
}

impl GoalRecord {
    /// The plan's goals in order, then the closed ones that were taken out of it.
    pub fn all(project: &Project, survey: &Survey) -> Result<Vec<Self>> {
        let ticked: Vec<&Goal> = survey.plan.goals.iter().filter(|goal| goal.mark == Mark::Done).collect();
        let (mut proofs, attempt) = (project.prove(&ticked)?, Memory::load(project).attempt);
        let (mut told, head) = (endings_told(project, &survey.plan), project.repo.head()?);
        let mut records = Vec::new();
        for entry in &survey.board.entries {
            let (proof, told) = (proofs.remove(&entry.goal.id), told.remove(&entry.goal.id));
            let mut record = Self::of(entry, proof.as_ref(), told.as_ref());
            if let Some(base) = &entry.base {
                let origin = survey
                    .ledger
                    .as_ref()
                    .and_then(|ledger| ledger.record.live.get(&record.id)?.origin.clone());
                record.base = origin.or(Some(base.clone()));
                record.head = head.clone();
                if let Some(attempt) = attempt.as_ref().filter(|attempt| attempt.id == record.id) {
                    let so_far = Ending::new(&entry.goal, &survey.plan.terms, None, &attempt.findings);
                    record.evidence = Some(Ending { base: Some(base), ..so_far }.evidence());
                    record.effort = Some(attempt.findings.effort);
                }
            } else if entry.state == State::Blocked
                && told.as_ref().is_some_and(|told| told.outcome == Outcome::Skipped)
            {
                record.read_ending(project, head.as_ref(), told)?;
            } else if record.outcome.is_some() {
                let signed = proof.as_ref().and_then(|proof| Some(&proof.commit.as_ref()?.id));
                let told = told.filter(|told| Some(told.outcome) == record.outcome);
                // An evidence file beside an accepted goal, or one cancelled by hand, is from an earlier ending.
                let has_file = record.outcome != Some(Outcome::Accepted)
                    && entry.closed.as_ref().is_none_or(|closed| closed.commit.is_some());
                record.read_ending(project, if has_file { signed.or(head.as_ref()) } else { None }, told)?;
            }
            records.push(record);
        }
        for (id, told) in told.into_iter().filter(|(_, told)| told.outcome != Outcome::Skipped) {
            let mut record = Self {
                title: id.to_string(),
                id,
                outcome: Some(told.outcome),
                at: Some(told.at),
                ..Self::default()
            };
            record.read_ending(project, head.as_ref(), Some(told))?;
            records.push(record);
        }
        order_as_logged(&mut records, &survey.plan);
        records.iter_mut().for_each(|record| record.plan.clone_from(&project.plan_path));
        Ok(records)
    }

    /// The goal that a person means. One that is no longer in the plan answers to its id.
    pub fn pick<'a>(records: &'a [Self], survey: &Survey, query: &str) -> Result<&'a Self> {
        match records.iter().find(|record| record.id == query) {
            Some(record) => Ok(record),
            None => match survey.board.pick(query) {
                Ok(entry) => Ok(&records[entry.goal.position - 1]),
                Err(error) => Self::pick_in_other_plans(records, survey, query).ok_or(error),
            },
        }
    }

    fn pick_in_other_plans<'a>(records: &'a [Self], survey: &Survey, query: &str) -> Option<&'a Self> {
        let others = || records.iter().filter(|record| record.plan != survey.name);
        let goal =
            plan::pick(others().filter_map(|record| Some(&record.entry.as_ref()?.goal)), query).ok()?;
        others().find(|record| record.entry.as_ref().is_some_and(|entry| entry.goal == *goal))
    }

    /// The closed ones, newest first.
    pub fn archive(records: &[Self]) -> Vec<&Self> {
        let mut closed: Vec<&Self> = records.iter().rev().filter(|record| record.outcome.is_some()).collect();
        closed.sort_by_key(|record| std::cmp::Reverse(record.at));
        closed
    }

    /// One word for where it stands.
    pub fn state(&self) -> &'static str {
        match (self.outcome, &self.entry) {
            (Some(outcome), _) => outcome.name(),
            (None, entry) => entry.as_ref().map_or(State::Draft, |entry| entry.state).name(),
        }
    }

    /// The work as a unified diff, without the plan and the evidence. `None` if this clone lacks its commits.
    pub fn diff(&self, project: &Project, limit: usize) -> Result<Option<String>> {
        let repo = &project.repo;
        let Some((base, head)) = self.base.as_ref().zip(self.head.as_ref()) else { return Ok(None) };
        if repo.commit(base)?.is_none() || repo.commit(head)?.is_none() {
            return Ok(None);
        }
        let unseen = [project.plan_path.as_str(), EVIDENCE_FOLDER, PLANS_FOLDER].map(str::to_owned);
        repo.diff(base, head, &unseen, limit).map(Some)
    }

    fn of(entry: &Entry, proof: Option<&Proof>, told: Option<&Told>) -> Self {
        let (closed, commit) = (entry.closed.as_ref(), proof.and_then(Proof::closing_commit));
        let is_cancellation = |outcome: &Outcome| matches!(outcome, Outcome::Wiped | Outcome::Impossible);
        let outcome = match entry.state {
            State::Done => Some(Outcome::Done),
            State::Accepted => Some(Outcome::Accepted),
            State::Cancelled => {
                let known = closed.map(|closed| closed.outcome).or(told.map(|told| told.outcome));
                known.filter(is_cancellation).or(Some(Outcome::Cancelled))
            }
            State::Draft
            | State::Ready
            | State::Active
            | State::Auditing
            | State::Blocked
            | State::Changed
            | State::Unverified => None,
        };
        let sign_off = proof.and_then(|proof| proof.sign_off.as_ref());
        let at = closed.map(|closed| closed.at).or(told.map(|told| told.at));
        Self {
            id: entry.goal.id.clone(),
            title: entry.goal.title.clone(),
            outcome,
            at: outcome.and(at),
            standing: proof.map(|proof| proof.standing),
            commit: commit.map(|commit| commit.id.clone()).or_else(|| closed?.commit.clone()),
            base: sign_off.map(|sign_off| sign_off.base.clone()),
            head: sign_off.map(|sign_off| sign_off.head.clone()),
            entry: Some(entry.clone()),
            ..Self::default()
        }
    }

    /// Takes in the evidence file that `commit` holds; failing that, what the journal kept.
    fn read_ending(
        &mut self,
        project: &Project,
        commit: Option<&CommitId>,
        told: Option<Told>,
    ) -> Result<()> {
        let mut details = told.and_then(|told| told.details);
        if let Some(commit) = commit
            && let Some(evidence) = Evidence::at(&project.repo, commit, &self.id)?
        {
            details = Some((
                evidence.title.clone(),
                evidence.recap.clone().unwrap_or_default(),
                evidence.findings.effort,
            ));
            self.base = self.base.take().or(evidence.base.clone());
            self.head = self.head.take().or(evidence.head.clone());
            self.markdown = evidence::markdown_at(&project.repo, commit, &self.id)?;
            self.evidence = Some(evidence);
        }
        let Some((title, recap, effort)) = details else { return Ok(()) };
        self.recap = Some(recap);
        self.effort = Some(effort);
        if self.entry.is_none() {
            self.title = title;
        }
        Ok(())
    }
}

fn endings_told(project: &Project, plan: &Plan) -> BTreeMap<GoalId, Told> {
    let mut told: BTreeMap<GoalId, Told> = BTreeMap::new();
    for (id, ending) in logged(plan) {
        if told.get(&id).is_none_or(|known| known.at <= ending.at) {
            told.insert(id, ending);
        }
    }
    // The journal also tells of the worktree's other plans and branches.
    let ours: HashSet<GoalId> =
        plan.goals.iter().map(|goal| goal.id.clone()).chain(told.keys().cloned()).collect();
    for stamped in journal::read(&project.state_dir) {
        if let (Some(id), Event::Ended { title, outcome, recap, effort }) = (stamped.goal, stamped.event)
            && ours.contains(&id)
            && told.get(&id).is_none_or(|known| known.at <= stamped.at)
        {
            told.insert(id, Told { outcome, at: stamped.at, details: Some((title, recap, effort)) });
        }
    }
    told
}

/// The Log has minutes and a commit has seconds, so endings that are that close take the Log's order.
fn order_as_logged(records: &mut [GoalRecord], plan: &Plan) {
    let places: HashMap<GoalId, usize> =
        logged(plan).enumerate().map(|(place, (id, _))| (id, place)).collect();
    let mut endings: Vec<(usize, &mut Timestamp)> = records
        .iter_mut()
        .filter_map(|record| Some((*places.get(&record.id)?, record.at.as_mut()?)))
        .collect();
    endings.sort_by_key(|(place, _)| *place);
    let mut previous = Timestamp::UNIX_EPOCH;
    for (_, at) in endings {
        if *at <= previous && at.as_second() / 60 == previous.as_second() / 60 {
            *at = previous.checked_add(Duration::from_millis(1)).unwrap_or(previous);
        }
        previous = *at;
    }
}

fn logged(plan: &Plan) -> impl Iterator<Item = (GoalId, Told)> {
    plan.section(Section::Log).unwrap_or_default().lines().filter_map(log_line)
}

/// Reads `- 2026-01-31 12:00 UTC: some-id cancelled`.
fn log_line(line: &str) -> Option<(GoalId, Told)> {
    let (time, rest) = line.trim_start_matches([' ', '\t', '-', '*', '+']).split_once(" UTC: ")?;
    let (id, outcome) = rest.trim_end().split_once(' ')?;
    let at = format!("{time}:00Z").parse().ok()?;
    let outcome = serde_json::from_value(outcome.into()).ok()?;
    Some((id.replace('\\', "").into(), Told { outcome, at, details: None }))
}
