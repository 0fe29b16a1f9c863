//! What the gate is given to judge.

use std::rc::Rc;
use std::time::Duration;

use super::steps::promise;
use super::{Checkpoint, Protection};
use crate::checks::Check;
use crate::config::Recheck;
use crate::id::CommitId;
use crate::plan::{Goal, Plan};
use crate::repo::{Repo, Snapshot};
use crate::secrets::Secrets;
use crate::store::TermFiles;

/// What a person has confirmed that a goal is held to.
pub struct Requirements {
    pub goal: Goal,
    pub plan: Rc<Plan>,
    pub term_files: TermFiles,
    /// Names the front matter and the term files.
    pub terms_digest: String,
    /// The done goals whose checks and protections still apply, the latest first.
    pub done: Vec<Goal>,
    /// Whether this goal's sign-off would leave no goal open.
    pub closes_plan: bool,
    pub recheck: Recheck,
    pub check_limit: Option<Duration>,
}

/// The repository at the moment of a claim.
pub struct Claim<'a> {
    pub repo: &'a Repo,
    pub requirements: Requirements,
    pub branch: String,
    pub plan_path: &'a str,
    pub base: CommitId,
    /// A person's commits since the base, which are never judged as the worker's.
    pub user_commits: Vec<CommitId>,
    /// Without the plan and the terms.
    pub snapshot: Snapshot,
    /// Whether the worker, or a job of its, may still be writing.
    pub is_turn_open: bool,
    pub changed_promises: promise::Changes,
    pub secrets: Rc<Secrets>,
}

impl Requirements {
    pub fn protection(&self) -> Protection {
        Protection::new(&self.goal, &self.plan.terms, &self.done)
    }

    /// The goal's `verify`, the plan's `checks`, then the recheck.
    pub fn checks(&self) -> Vec<Check> {
        Check::for_gate(&self.goal, &self.plan.terms, self.rechecked(), self.check_limit)
    }

    pub fn measure(&self) -> Option<Check> {
        Check::measure(&self.goal, &self.plan.terms, self.check_limit)
    }

    /// Whether some done goal is left for a later recheck.
    pub fn puts_off_recheck(&self) -> bool {
        self.recheck != Recheck::Off && self.rechecked().len() < self.done.len()
    }

    fn rechecked(&self) -> &[Goal] {
        let count = match self.recheck {
            Recheck::Off => 0,
            Recheck::All => usize::MAX,
            Recheck::Latest(_) | Recheck::End if self.closes_plan => usize::MAX,
            Recheck::Latest(count) => count,
            Recheck::End => 0,
        };
        &self.done[..count.min(self.done.len())]
    }
}

impl Claim<'_> {
    /// A new review of HEAD.
    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            review: format!("{:016x}", fastrand::u64(..)),
            contract: self.requirements.goal.contract.hash.clone(),
            terms: self.requirements.terms_digest.clone(),
            head: self.snapshot.head.clone().unwrap_or_default(),
            tree: self.snapshot.tree.clone().unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recheck_takes_the_latest_goals_and_all_of_them_at_the_end() {
        let goal = |id: &str| format!("- [ ] goal: {id}\n  - verify: `{id}`\n");
        let plan = Rc::new(Plan::parse(&["a", "b", "c"].map(goal).concat()));
        let rows = [
            (Recheck::Latest(1), false, "a b", true),
            (Recheck::Latest(1), true, "a b c", false),
            (Recheck::End, false, "a", true),
            (Recheck::End, true, "a b c", false),
            (Recheck::All, false, "a b c", false),
            (Recheck::Off, true, "a", false),
        ];
        for (recheck, closes_plan, commands, puts_off) in rows {
            let requirements = Requirements {
                goal: plan.goals[0].clone(),
                plan: plan.clone(),
                term_files: TermFiles::default(),
                terms_digest: String::new(),
                done: plan.goals[1..].to_vec(),
                closes_plan,
                recheck,
                check_limit: None,
            };
            let found: Vec<String> = requirements.checks().into_iter().map(|check| check.command).collect();
            assert_eq!(
                (&*found.join(" "), requirements.puts_off_recheck()),
                (commands, puts_off),
                "{recheck:?}"
            );
        }
    }
}
