//! What was confirmed, and what has come of it. One commit under `refs/glla/plans/` holds it all.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Project;
use crate::error::{Error, Result};
use crate::event::Outcome;
use crate::history::{self, Tips};
use crate::id::{CommitId, ContractHash, GoalId};
use crate::plan::{Edit, Goal, Mark, Plan, Section};
use crate::repo::{Commit, Repo};
use crate::store::{TermFiles, evidence_path};
use crate::text;

const SCHEMA: u32 = 1;
const RECORD_FILE: &str = "record.json";
/// The parts of the record that grow with the plan. They change less often than the rest, and fewer commands read them.
const GOALS_FILE: &str = "goals.json";
const PLAN_FILE: &str = "plan.md";

/// A path and its content.
type File = (String, Vec<u8>);

#[derive(Debug, Clone)]
pub struct Ledger {
    pub record: Record,
    /// The confirmed copy. Only its contracts, terms and context count; its marks are stale.
    pub text: Rc<str>,
    /// Its front matter has the project's defaults filled in.
    pub plan: Rc<Plan>,
    pub terms: TermFiles,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub schema: u32,
    pub plan: String,
    pub confirmed_at: Timestamp,
    /// HEAD at the last confirmation or ending: the base of a goal that never started.
    pub head: Option<CommitId>,
    /// The goals that have started and not ended.
    pub live: BTreeMap<GoalId, Base>,
    #[serde(skip)]
    pub closed: BTreeMap<GoalId, Closed>,
    /// When each open goal was first confirmed.
    #[serde(skip)]
    pub queued: BTreeMap<GoalId, Timestamp>,
    /// Trailer lines for the next commit, from confirmations that could not make one.
    pub uncarried: Vec<String>,
    #[serde(rename = "landing")]
    pub pending: Option<PendingCommit>,
    /// Whether the last sign-off left some done goal unchecked. The plan is then rechecked whole when it closes.
    pub recheck_due: bool,
}

#[derive(Serialize, Deserialize)]
struct Goals<'a> {
    closed: Cow<'a, BTreeMap<GoalId, Closed>>,
    queued: Cow<'a, BTreeMap<GoalId, Timestamp>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Base {
    pub commit: CommitId,
    /// A person's commits since then, which are never judged or undone as the worker's.
    #[serde(rename = "persons")]
    pub user_commits: Vec<CommitId>,
    /// Where a loop began; its `commit` is its last kept iteration.
    pub origin: Option<CommitId>,
    /// Whether some of a person's commits do what no worker may, and that person has yet to say that they are theirs.
    pub needs_owner: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Closed {
    pub outcome: Outcome,
    pub contract: ContractHash,
    pub at: Timestamp,
    /// The commit that holds the evidence file, and that file's blob.
    pub commit: Option<CommitId>,
    pub evidence: Option<String>,
    /// What the plan says of it: the `evidence` field, and the line in the Log.
    pub link: Option<String>,
    pub log: Option<String>,
}

/// A commit that is recorded before the branch moves, with all that must follow it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PendingCommit {
    pub commit: CommitId,
    pub paths: Vec<String>,
    pub closings: Vec<Closing>,
    pub restore: Option<Restore>,
    pub recheck_due: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Closing {
    pub id: GoalId,
    pub closed: Closed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Restore {
    pub goal: GoalId,
    pub base: CommitId,
    /// The commit that holds what is being undone.
    pub attempt: CommitId,
    /// The branch's tip, if the commits since the base leave the branch. Otherwise a commit on top undoes them.
    #[serde(default)]
    pub replaces: Option<CommitId>,
}

impl Ledger {
    pub fn new(record: Record, text: String, terms: TermFiles) -> Self {
        let mut plan = Plan::parse(&text);
        plan.terms = terms.complete(&plan.terms);
        Self { record: Record { schema: SCHEMA, ..record }, plan: Rc::new(plan), text: text.into(), terms }
    }

    /// `None` if nothing is confirmed for this worktree, branch and plan.
    pub fn load(project: &Project) -> Result<Option<Self>> {
        let repo = &project.repo;
        let name = project.ledger_ref();
        let Some(commit) = repo.reference(&name)? else { return Ok(None) };
        let mut record = Record::read(repo, &name, &commit)?;
        let goals: Goals = read_json(repo, &name, &commit, GOALS_FILE)?;
        (record.closed, record.queued) = (goals.closed.into_owned(), goals.queued.into_owned());
        let text = String::from_utf8_lossy(&repo.read(&commit, PLAN_FILE)?.unwrap_or_default()).into_owned();
        let mut terms = TermFiles::default();
        for (path, _) in repo.files(&commit, ".glla")?.into_iter().filter(|(path, _)| TermFiles::covers(path))
        {
            let bytes = repo.read(&commit, &path)?.unwrap_or_default();
            terms.0.insert(path, bytes);
        }
        Ok(Some(Self::new(record, text, terms)))
    }

    /// The refusal where there is none.
    pub fn missing() -> Error {
        Error::refused("nothing is confirmed on this branch").hint("run `glla goals ready`")
    }

    pub fn goal(&self, id: &str) -> Result<&Goal> {
        self.plan.goal(id).ok_or_else(|| {
            Error::refused(format!("goal `{id}` is not confirmed")).hint("run `glla goals ready`")
        })
    }

    pub fn user_commits(&self, id: &GoalId) -> &[CommitId] {
        self.record.live.get(id).map_or(&[], |base| &base.user_commits)
    }

    /// The done goals whose checks and protections still apply, the latest first.
    pub fn done_goals(&self, lapsed: &BTreeSet<GoalId>) -> Vec<Goal> {
        let mut done: Vec<_> = self.record.closed.iter().collect();
        done.retain(|(id, closed)| {
            closed.outcome == Outcome::Done && !lapsed.contains(*id) && !self.plan.terms.retires(id)
        });
        done.sort_by_key(|(_, closed)| std::cmp::Reverse(closed.at));
        done.into_iter().filter_map(|(id, _)| self.plan.goal(id)).cloned().collect()
    }

    /// Returns the commit that holds it.
    pub fn save(&self, project: &Project) -> Result<CommitId> {
        self.save_as(&project.repo, &project.ledger_ref())
    }

    pub fn save_as(&self, repo: &Repo, reference: &str) -> Result<CommitId> {
        let mut files = vec![self.goals_file(), (PLAN_FILE.to_owned(), self.text.as_bytes().to_vec())];
        files.extend(self.terms.0.clone());
        self.write(repo, reference, None, files)
    }

    /// Like `save`, where the commit `saved` differs from this ledger only in its record, `old`.
    pub fn save_record(&self, project: &Project, saved: &CommitId, old: &Record) -> Result<CommitId> {
        let have_goals_changed = self.record.closed != old.closed || self.record.queued != old.queued;
        let files = Vec::from_iter(have_goals_changed.then(|| self.goals_file()));
        self.write(&project.repo, &project.ledger_ref(), Some(saved), files)
    }

    fn goals_file(&self) -> File {
        let goals =
            Goals { closed: Cow::Borrowed(&self.record.closed), queued: Cow::Borrowed(&self.record.queued) };
        (GOALS_FILE.to_owned(), serde_json::to_vec(&goals).unwrap_or_default())
    }

    /// Commits the record and `files`, with the other files of `over`.
    fn write(
        &self,
        repo: &Repo,
        reference: &str,
        over: Option<&str>,
        mut files: Vec<File>,
    ) -> Result<CommitId> {
        files.push((RECORD_FILE.to_owned(), serde_json::to_vec(&self.record).unwrap_or_default()));
        // As parents, these outlive a rebase and git's clean-up.
        let bases = self.record.live.values().map(|base| base.commit.clone());
        let parents: BTreeSet<CommitId> =
            bases.chain(self.record.pending.as_ref().map(|pending| pending.commit.clone())).collect();
        let message = format!("glla: what is confirmed in {}", self.record.plan);
        let commit = repo.keep(over, &files, &Vec::from_iter(parents), &message)?;
        repo.set_reference(reference, &commit).map(|()| commit)
    }

    /// Changes whenever the confirmed terms do.
    pub fn terms_digest(&self) -> String {
        let files: Vec<_> = self.terms.0.iter().map(|(path, bytes)| (path, text::sha256(bytes))).collect();
        text::sha256(serde_json::to_vec(&(&self.plan.terms, files)).unwrap_or_default())
    }

    /// The goals whose record history has overtaken: a sign-off was reset away or reverted, or a merge has brought one.
    pub fn lapsed(&self, repo: &Repo, plan: &Plan) -> Result<BTreeSet<GoalId>> {
        let (record, head) = (&self.record, repo.head()?);
        // A live goal's base counts too, so that a worker cannot lift a done goal's protections.
        let bases = record.live.values().map(|base| base.commit.clone());
        let tips = Tips::new(repo, head.iter().cloned().chain(bases).collect());
        let is_ticked = |id: &GoalId| plan.goal(id).is_some_and(|goal| goal.mark == Mark::Done);
        let mut lapsed = BTreeSet::new();
        for (id, closed) in record.closed.iter().filter(|(_, closed)| closed.outcome == Outcome::Done) {
            let stands = match (&closed.evidence, &closed.commit) {
                (Some(blob), _) if tips.hold(blob)? => true,
                (_, Some(commit)) => tips.follow(commit, id, is_ticked(id))?,
                (_, None) => false,
            };
            if !stands {
                lapsed.insert(id.clone());
            }
        }
        // While a goal is live, new evidence may be its worker's, and the tick is a claim like any other.
        if let (Some(known), Some(head), true) = (&record.head, &head, record.live.is_empty()) {
            for id in plan.goals.iter().map(|goal| &goal.id) {
                if is_ticked(id)
                    && !record.closed.contains_key(id)
                    && history::has_new_evidence(repo, id, known, head)?
                {
                    lapsed.insert(id.clone());
                }
            }
        }
        Ok(lapsed)
    }
}

impl Base {
    /// Where all of its work began, a loop's kept iterations included.
    pub fn start(&self) -> &CommitId {
        self.origin.as_ref().unwrap_or(&self.commit)
    }
}

impl PendingCommit {
    pub fn replaces(&self) -> Option<&CommitId> {
        self.restore.as_ref()?.replaces.as_ref()
    }
}

impl Closing {
    pub fn edits(&self) -> Vec<Edit> {
        self.closed.edits(&self.id)
    }
}

impl Closed {
    /// An ending that this commit vouches for.
    pub fn by_history(project: &Project, goal: &Goal, outcome: Outcome, commit: &Commit) -> Result<Self> {
        let is_signed = outcome == Outcome::Done;
        Ok(Self {
            outcome,
            contract: goal.contract.hash.clone(),
            at: commit.time,
            commit: Some(commit.id.clone()),
            evidence: if is_signed {
                project.repo.blob_id(&commit.id, &evidence_path(&goal.id))?
            } else {
                None
            },
            link: is_signed.then(|| project.evidence_link(&goal.id)),
            log: None,
        })
    }

    /// What this ending writes in the plan. Writing it twice changes nothing.
    pub fn edits(&self, id: &GoalId) -> Vec<Edit> {
        let id = || id.clone();
        let mark = match self.outcome {
            Outcome::Done | Outcome::Accepted => Mark::Done,
            Outcome::Cancelled | Outcome::Wiped | Outcome::Impossible => Mark::Cancelled,
            Outcome::Skipped => Mark::Blocked,
        };
        let mut edits = vec![Edit::Mark { id: id(), mark }];
        if mark != Mark::Blocked {
            edits.extend([
                Edit::Todo { id: id(), items: Vec::new() },
                Edit::Blocked { id: id(), reason: None },
            ]);
        }
        edits.extend(self.link.iter().map(|link| Edit::Evidence { id: id(), link: Some(link.clone()) }));
        edits.extend(self.log.iter().map(|line| Edit::Note { section: Section::Log, text: line.clone() }));
        edits
    }
}

impl Record {
    /// The records under a ref prefix, the last confirmed one last, without `closed` and `queued`. Damaged ones are left out.
    pub fn all(repo: &Repo, prefix: &str) -> Result<Vec<Self>> {
        let references = repo.references(prefix)?;
        let mut records: Vec<Self> =
            references.iter().filter_map(|(name, commit)| Self::read(repo, name, commit).ok()).collect();
        records.sort_by_key(|record| record.confirmed_at);
        Ok(records)
    }

    /// The commit under way, if it has reached the branch.
    pub fn landed(&self, project: &Project) -> Result<Option<&PendingCommit>> {
        let Some(pending) = &self.pending else { return Ok(None) };
        let Some(tip) = project.repo.reference(&format!("refs/heads/{}", project.branch()?))? else {
            return Ok(None);
        };
        // A loop goes back to its base, which was on the branch all along.
        let has_yet_to_move = pending.replaces() == Some(&tip) && tip != pending.commit;
        Ok((!has_yet_to_move && project.repo.is_ancestor(&pending.commit, &tip)?).then_some(pending))
    }

    /// Takes in what a commit on the branch did.
    pub fn absorb(&mut self, landed: &PendingCommit) {
        self.close(&landed.closings);
        // A loop that lost an iteration goes on from here.
        if let Some(restore) = &landed.restore {
            self.move_base(&restore.goal, &landed.commit);
        }
        self.recheck_due = landed.recheck_due.unwrap_or(self.recheck_due);
        self.head = Some(landed.commit.clone());
        self.uncarried.clear();
        self.pending = None;
    }

    /// Moves a live loop's base, and remembers where it began.
    pub fn move_base(&mut self, id: &GoalId, commit: &CommitId) {
        if let Some(base) = self.live.get_mut(id) {
            let origin = base.start().clone();
            *base = Base { commit: commit.clone(), origin: Some(origin), ..Base::default() };
        }
    }

    pub fn close(&mut self, closings: &[Closing]) {
        for Closing { id, closed } in closings {
            self.live.remove(id);
            if closed.outcome != Outcome::Skipped {
                self.queued.remove(id);
                self.closed.insert(id.clone(), closed.clone());
            }
        }
    }

    fn read(repo: &Repo, name: &str, commit: &str) -> Result<Self> {
        match read_json::<Self>(repo, name, commit, RECORD_FILE)? {
            record if record.schema <= SCHEMA => Ok(record),
            _ => Err(Error::surroundings("this plan was confirmed by a newer glla").hint("upgrade glla")),
        }
    }
}

fn read_json<T: DeserializeOwned>(repo: &Repo, name: &str, commit: &str, file: &str) -> Result<T> {
    serde_json::from_slice(&repo.read(commit, file)?.unwrap_or_default()).map_err(|cause| {
        Error::surroundings(format!("the confirmation in {name} is damaged: {cause}"))
            .hint(format!("run `git update-ref -d {name}`, then `glla goals ready`"))
    })
}
