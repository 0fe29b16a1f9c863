//! What a confirmation makes of ticks that the ledger does not know.

use super::Desk;
use crate::error::Result;
use crate::event::Outcome;
use crate::plan::{Goal, Mark, Plan};
use crate::proof::evidence;
use crate::proof::history::{self, Proof};
use crate::repo::Commit;
use crate::store::{Closing, Record, evidence_path};
use crate::text;

impl Desk {
    /// A first record for this branch: the ticks that history vouches for, so that they stay protected and rechecked.
    pub(super) fn inherited_record(&self, plan: &Plan, except: &[String]) -> Result<Record> {
        let mut found = Record::default();
        found.live.extend(self.begun_elsewhere(plan)?);
        let is_candidate = |goal: &&Goal| {
            goal.mark == Mark::Done && !except.contains(&goal.id) && !found.live.contains_key(&goal.id)
        };
        let ticked: Vec<&Goal> = plan.goals.iter().filter(is_candidate).collect();
        self.settle_ticks(&ticked, &mut found)?;
        found.closed.retain(|_, closed| closed.commit.is_some());
        Ok(Record { closed: found.closed, ..Record::default() })
    }

    /// Each tick that the ledger does not know is trusted from history, sent through the gate, or accepted.
    pub(super) fn settle_ticks(&self, ticked: &[&Goal], record: &mut Record) -> Result<Vec<String>> {
        let repo = &self.project.repo;
        let head = repo.head()?;
        let is_plan = |path: &str| self.project.is_paperwork(path);
        let mut proofs = head
            .as_ref()
            .map(|head| history::prove(repo, ticked, head, &is_plan))
            .transpose()?
            .unwrap_or_default();
        let live =
            record.live.values().chain(self.project.neighbours.iter().flat_map(|other| other.live.values()));
        let bases: Vec<String> = live.map(|base| base.start().to_owned()).collect();
        let (mut accepted, mut unproven, mut cut_off) = (Vec::new(), Vec::new(), Vec::new());
        for goal in ticked {
            let was = record.closed.remove(&goal.id).map(|closed| closed.outcome);
            let is_reopened = record.uncarried.iter().any(|trailer| history::reopens(trailer, &goal.id));
            let (outcome, commit) = match proofs.remove(&goal.id).filter(|_| !is_reopened) {
                Some(Proof::Signed(sign_off) | Proof::Detached(sign_off)) => {
                    (Outcome::Done, Some(sign_off.commit))
                }
                Some(Proof::Accepted(commit)) => (Outcome::Accepted, Some(commit)),
                Some(Proof::Reworded) if was != Some(Outcome::Accepted) => {
                    unproven.push(goal.id.as_str());
                    continue;
                }
                Some(Proof::Missing) => {
                    match self.stand_in_for_sign_off(goal, bases.first().or(head.as_ref()))? {
                        Some(commit) => {
                            cut_off.push(goal.id.as_str());
                            (Outcome::Done, Some(commit))
                        }
                        None => (Outcome::Accepted, None),
                    }
                }
                _ => (Outcome::Accepted, None),
            };
            let Closing { id, mut closed } = self.closing(goal, outcome, outcome == Outcome::Done);
            closed.log = None;
            if let Some(commit) = commit {
                let is_later = bases
                    .iter()
                    .map(|base| repo.is_ancestor(&commit.id, base))
                    .collect::<Result<Vec<bool>>>()?
                    .contains(&false);
                if is_later {
                    unproven.push(goal.id.as_str());
                    continue;
                }
                closed.evidence =
                    repo.blob_id(&commit.id, &evidence_path(&id))?.filter(|_| outcome == Outcome::Done);
                (closed.at, closed.commit) = (commit.time, Some(commit.id));
            } else {
                accepted.push(goal.id.as_str());
                record.uncarried.push(history::accepted_trailer(goal));
            }
            record.close(&[Closing { id, closed }]);
        }
        cut_off.retain(|id| !unproven.contains(id));
        let notes = [
            (cut_off, "done by their evidence files, since this shallow clone lacks their sign-offs"),
            (accepted, "accepted on your word, with no proof, since you ticked them"),
            (unproven, "ticked with no sign-off for their present words, so they go through the gate"),
        ];
        Ok(notes
            .into_iter()
            .filter(|(ids, _)| !ids.is_empty())
            .map(|(ids, what)| format!("{what}: {}", text::some_of(&ids)))
            .collect())
    }

    /// `tip`, if the sign-off may lie beyond a shallow clone's history and `tip` holds its evidence.
    fn stand_in_for_sign_off(&self, goal: &Goal, tip: Option<&String>) -> Result<Option<Commit>> {
        let repo = &self.project.repo;
        // Reopening leaves the file, but takes the link out of the plan.
        let Some(tip) = tip.filter(|_| repo.is_shallow() && goal.evidence.is_some()) else { return Ok(None) };
        let file = repo.read_as_file(tip, &evidence_path(&goal.id))?.unwrap_or_default();
        if evidence::says_done(&String::from_utf8_lossy(&file), goal) { repo.commit(tip) } else { Ok(None) }
    }
}
