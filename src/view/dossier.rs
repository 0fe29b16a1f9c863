//! All that is known of each goal's work. Git is asked first, so a fresh clone knows as much as it can.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use jiff::Timestamp;

use super::evidence::{self, Evidence};
use super::{Standing, Survey};
use crate::error::Result;
use crate::event::{Effort, Event, Outcome, Recap};
use crate::plan::{Plan, Section};
use crate::proof::Casefile;
use crate::proof::evidence::Ending;
use crate::proof::history::{self, Proof};
use crate::store::{EVIDENCE_FOLDER, Entry, Project, State, evidence_path, journal};

#[derive(Debug, Clone, Default)]
pub struct Dossier {
    pub id: String,
    pub title: String,
    /// `None` for a goal that has been taken out of the plan.
    pub entry: Option<Entry>,
    /// `None` while it is open.
    pub outcome: Option<Outcome>,
    pub at: Option<Timestamp>,
    /// Of a ticked goal.
    pub standing: Option<Standing>,
    /// The commit that closed it.
    pub commit: Option<String>,
    /// Its work lies between these two commits.
    pub base: Option<String>,
    pub head: Option<String>,
    /// For the live goal, what has been gathered so far.
    pub evidence: Option<Evidence>,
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

impl Dossier {
    /// The plan's goals in order, then the closed ones that were taken out of it. `live` is the live goal's casefile.
    pub fn all(project: &Project, survey: &Survey, live: Option<&Casefile>) -> Result<Vec<Self>> {
        let mut proofs = history::prove_ticks(project, &survey.plan)?;
        let (mut told, head) = (endings_told(project, &survey.plan), project.repo.head()?);
        let mut dossiers = Vec::new();
        for entry in &survey.board.entries {
            let (proof, told) = (proofs.remove(&entry.goal.id), told.remove(&entry.goal.id));
            let mut dossier = Self::of(project, entry, proof.as_ref(), told.as_ref());
            if let Some(base) = &entry.base {
                let origin = survey
                    .ledger
                    .as_ref()
                    .and_then(|ledger| ledger.record.live.get(&dossier.id)?.origin.clone());
                (dossier.base, dossier.head) = (origin.or(Some(base.clone())), head.clone());
                dossier.evidence = live.map(|casefile| so_far(entry, &survey.plan, casefile));
                dossier.effort = live.map(|casefile| casefile.effort);
            } else if entry.state == State::Blocked
                && told.as_ref().is_some_and(|told| told.outcome == Outcome::Skipped)
            {
                dossier.read_ending(project, head.as_deref(), told)?;
            } else if dossier.outcome.is_some() {
                let signed =
                    proof.as_ref().and_then(Proof::sign_off).map(|sign_off| sign_off.commit.id.as_str());
                let told = told.filter(|told| Some(told.outcome) == dossier.outcome);
                // An evidence file beside an accepted goal, or one cancelled by hand, is from an earlier ending.
                let has_file = dossier.outcome != Some(Outcome::Accepted)
                    && entry.closed.as_ref().is_none_or(|closed| closed.commit.is_some());
                dossier.read_ending(project, signed.or(head.as_deref()).filter(|_| has_file), told)?;
            }
            dossiers.push(dossier);
        }
        for (id, told) in told.into_iter().filter(|(_, told)| told.outcome != Outcome::Skipped) {
            let mut dossier = Self {
                title: id.clone(),
                id,
                outcome: Some(told.outcome),
                at: Some(told.at),
                ..Self::default()
            };
            dossier.read_ending(project, head.as_deref(), Some(told))?;
            dossiers.push(dossier);
        }
        order_as_logged(&mut dossiers, &survey.plan);
        Ok(dossiers)
    }

    /// The closed ones, newest first.
    pub fn archive(dossiers: &[Self]) -> Vec<&Self> {
        let mut closed: Vec<&Self> =
            dossiers.iter().rev().filter(|dossier| dossier.outcome.is_some()).collect();
        closed.sort_by_key(|dossier| std::cmp::Reverse(dossier.at));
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
        repo.diff(base, head, &[project.plan_path.clone(), EVIDENCE_FOLDER.to_owned()], limit).map(Some)
    }

    fn of(project: &Project, entry: &Entry, proof: Option<&Proof>, told: Option<&Told>) -> Self {
        let (closed, commit) = (entry.closed.as_ref(), proof.and_then(Proof::commit));
        let is_cancellation = |outcome: &Outcome| matches!(outcome, Outcome::Wiped | Outcome::Impossible);
        let outcome = match (entry.state, proof) {
            (State::Done, _) => Some(Outcome::Done),
            (State::Accepted, _) => Some(Outcome::Accepted),
            (State::Cancelled, _) => {
                let known = closed.map(|closed| closed.outcome).or(told.map(|told| told.outcome));
                known.filter(is_cancellation).or(Some(Outcome::Cancelled))
            }
            _ => None,
        };
        let sign_off = proof.and_then(Proof::sign_off);
        let at = closed.map(|closed| closed.at).or(told.map(|told| told.at));
        Self {
            id: entry.goal.id.clone(),
            title: entry.goal.title.clone(),
            outcome,
            at: at.filter(|_| outcome.is_some()),
            standing: proof.map(|proof| Standing::of(proof, project.repo.is_shallow())),
            commit: commit.map(|commit| commit.id.clone()).or_else(|| closed?.commit.clone()),
            base: sign_off.map(|sign_off| sign_off.base.clone()),
            head: sign_off.map(|sign_off| sign_off.head.clone()),
            entry: Some(entry.clone()),
            ..Self::default()
        }
    }

    /// Takes in the evidence file that `commit` holds; failing that, what the journal kept.
    fn read_ending(&mut self, project: &Project, commit: Option<&str>, told: Option<Told>) -> Result<()> {
        let bytes =
            commit.map(|commit| project.repo.read(commit, &evidence_path(&self.id))).transpose()?.flatten();
        self.evidence = bytes.map(|bytes| Evidence::read(String::from_utf8_lossy(&bytes).into_owned()));
        let mut title = None;
        if let Some(evidence) = &self.evidence {
            (title, self.recap, self.effort) =
                (Some(evidence.title.clone()), Some(evidence.recap()), evidence.effort());
            self.base = self.base.take().or(evidence.fact("Base").map(str::to_owned));
            self.head = self.head.take().or(evidence.fact("Head").map(str::to_owned));
        } else if let Some((told_title, recap, effort)) = told.and_then(|told| told.details) {
            (title, self.recap, self.effort) = (Some(told_title), Some(recap), Some(effort));
        }
        if let Some(title) = title.filter(|_| self.entry.is_none()) {
            self.title = title;
        }
        Ok(())
    }
}

/// The evidence that the live goal would get if it ended now, without the parts that speak of an ending.
fn so_far(entry: &Entry, plan: &Plan, casefile: &Casefile) -> Evidence {
    let ending = Ending {
        base: entry.base.as_deref(),
        ..Ending::new(&entry.goal, &plan.terms, Outcome::Skipped, casefile)
    };
    let mut evidence = Evidence::read(ending.render());
    evidence.sections.retain(|section| section.heading != evidence::RECAP);
    evidence
}

fn endings_told(project: &Project, plan: &Plan) -> BTreeMap<String, Told> {
    let mut told: BTreeMap<String, Told> = BTreeMap::new();
    for (id, ending) in logged(plan) {
        if told.get(&id).is_none_or(|known| known.at <= ending.at) {
            told.insert(id, ending);
        }
    }
    // The journal also tells of the worktree's other plans and branches.
    let ours: HashSet<String> =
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
fn order_as_logged(dossiers: &mut [Dossier], plan: &Plan) {
    let places: HashMap<String, usize> =
        logged(plan).enumerate().map(|(place, (id, _))| (id, place)).collect();
    let mut endings: Vec<(usize, &mut Timestamp)> = dossiers
        .iter_mut()
        .filter_map(|dossier| Some((*places.get(&dossier.id)?, dossier.at.as_mut()?)))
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

fn logged(plan: &Plan) -> impl Iterator<Item = (String, Told)> {
    plan.section(Section::Log).unwrap_or_default().lines().filter_map(log_line)
}

/// Reads `- 2026-01-31 12:00 UTC: some-id cancelled`.
fn log_line(line: &str) -> Option<(String, Told)> {
    let (time, rest) = line.trim_start_matches([' ', '\t', '-', '*', '+']).split_once(" UTC: ")?;
    let (id, outcome) = rest.trim_end().split_once(' ')?;
    let at = format!("{time}:00Z").parse().ok()?;
    let outcome = serde_json::from_value(outcome.into()).ok()?;
    Some((id.replace('\\', ""), Told { outcome, at, details: None }))
}
