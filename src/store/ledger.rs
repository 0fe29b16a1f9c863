//! What was confirmed, and what has come of it. One commit under `refs/glla/plans/` holds it all.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{EVIDENCE_FOLDER, Project, TermFiles, evidence_path};
use crate::error::{Error, Result};
use crate::event::Outcome;
use crate::plan::{Edit, Goal, Mark, Plan, Section};
use crate::repo::Repo;
use crate::text;

const SCHEMA: u32 = 1;
const RECORD_FILE: &str = "record.json";
/// The parts of the record that grow with the plan. They change less often than the rest, and fewer commands read them.
const GOALS_FILE: &str = "goals.json";
const PLAN_FILE: &str = "plan.md";

#[derive(Debug, Clone)]
pub struct Ledger {
    pub record: Record,
    /// The confirmed copy. Only its contracts, terms and context count; its marks are stale.
    pub text: Rc<str>,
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
    pub head: Option<String>,
    /// The goals that have started and not ended.
    pub live: BTreeMap<String, Base>,
    #[serde(skip)]
    pub closed: BTreeMap<String, Closed>,
    /// When each open goal was first confirmed.
    #[serde(skip)]
    pub queued: BTreeMap<String, Timestamp>,
    /// Trailer lines for the next commit, from confirmations that could not make one.
    pub uncarried: Vec<String>,
    pub landing: Option<Landing>,
}

#[derive(Serialize, Deserialize)]
struct Goals<'a> {
    closed: Cow<'a, BTreeMap<String, Closed>>,
    queued: Cow<'a, BTreeMap<String, Timestamp>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Base {
    pub commit: String,
    /// A person's commits since then, which are never judged or undone as the worker's.
    pub persons: Vec<String>,
    /// Where a loop began; its `commit` is its last kept iteration.
    pub origin: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Closed {
    pub outcome: Outcome,
    pub contract: String,
    pub at: Timestamp,
    /// The commit that holds the evidence file, and that file's blob.
    pub commit: Option<String>,
    pub evidence: Option<String>,
    /// What the plan says of it: the `evidence` field, and the line in the Log.
    pub link: Option<String>,
    pub log: Option<String>,
}

/// A commit that is recorded before the branch moves, with all that must follow it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub commit: String,
    pub paths: Vec<String>,
    pub closings: Vec<Closing>,
    pub restore: Option<Restore>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Closing {
    pub id: String,
    pub closed: Closed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Restore {
    pub goal: String,
    pub base: String,
    /// The commit that holds what is being undone.
    pub attempt: String,
}

impl Ledger {
    pub fn new(record: Record, text: String, terms: TermFiles) -> Self {
        Self {
            record: Record { schema: SCHEMA, ..record },
            plan: Rc::new(Plan::parse(&text)),
            text: text.into(),
            terms,
        }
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
        for (path, _) in repo.files(&commit, ".glla")? {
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

    pub fn save(&self, project: &Project) -> Result<()> {
        self.save_as(&project.repo, &project.ledger_ref())
    }

    pub fn save_as(&self, repo: &Repo, reference: &str) -> Result<()> {
        let goals =
            Goals { closed: Cow::Borrowed(&self.record.closed), queued: Cow::Borrowed(&self.record.queued) };
        let mut files = vec![
            (RECORD_FILE.to_owned(), serde_json::to_vec(&self.record).unwrap_or_default()),
            (GOALS_FILE.to_owned(), serde_json::to_vec(&goals).unwrap_or_default()),
            (PLAN_FILE.to_owned(), self.text.as_bytes().to_vec()),
        ];
        files.extend(self.terms.0.clone());
        // As parents, these outlive a rebase and git's clean-up.
        let bases = self.record.live.values().map(|base| base.commit.clone());
        let parents: BTreeSet<String> =
            bases.chain(self.record.landing.as_ref().map(|landing| landing.commit.clone())).collect();
        let message = format!("glla: what is confirmed in {}", self.record.plan);
        let commit = repo.keep(&files, &Vec::from_iter(parents), &message)?;
        repo.set_reference(reference, &commit)
    }

    /// Changes whenever the confirmed terms do.
    pub fn terms_digest(&self) -> String {
        let files: Vec<_> = self.terms.0.iter().map(|(path, bytes)| (path, text::sha256(bytes))).collect();
        text::sha256(serde_json::to_vec(&(&self.plan.terms, files)).unwrap_or_default())
    }

    /// The goals whose record history has overtaken: a sign-off was reset away or reverted, or a merge has brought one.
    ///
    /// A sign-off stands while HEAD holds its evidence, which survives a rebase and needs no walk.
    /// A live goal's base counts too, so that a worker cannot lift a done goal's protections.
    pub fn lapsed(&self, repo: &Repo, plan: &Plan) -> Result<BTreeSet<String>> {
        let head = repo.head()?;
        let tips: Vec<&String> =
            head.iter().chain(self.record.live.values().map(|base| &base.commit)).collect();
        let mut held = BTreeSet::new();
        for tip in &tips {
            held.extend(repo.files(tip, EVIDENCE_FOLDER)?.into_iter().map(|(_, blob)| blob));
        }
        let mut lapsed = BTreeSet::new();
        for (id, closed) in self.record.closed.iter().filter(|(_, closed)| closed.outcome == Outcome::Done) {
            if closed.evidence.as_ref().is_some_and(|blob| held.contains(blob)) {
                continue;
            }
            let is_ticked = plan.goal(id).is_some_and(|goal| goal.mark == Mark::Done);
            let mut stands = false;
            for (tip, commit) in tips.iter().flat_map(|tip| Some((tip, closed.commit.as_ref()?))) {
                stands |= (is_ticked || repo.blob_id(tip, &evidence_path(id))?.is_some())
                    && repo.is_ancestor(commit, tip)?;
            }
            if !stands {
                lapsed.insert(id.clone());
            }
        }
        lapsed.extend(self.signed_elsewhere(repo, plan, head.as_deref())?);
        Ok(lapsed)
    }

    /// The open goals that are ticked, and whose evidence was committed since glla last acted here.
    ///
    /// While a goal is live, such a commit may be its worker's, and the tick is a claim like any other.
    fn signed_elsewhere(&self, repo: &Repo, plan: &Plan, head: Option<&str>) -> Result<Vec<String>> {
        let record = &self.record;
        let Some((known, head)) = record.head.as_deref().zip(head).filter(|_| record.live.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut ids = Vec::new();
        for goal in
            plan.goals.iter().filter(|goal| goal.mark == Mark::Done && !record.closed.contains_key(&goal.id))
        {
            let path = evidence_path(&goal.id);
            // After a rebase, git may have cleared the known commit away.
            if repo
                .blob_id(head, &path)?
                .is_some_and(|now| repo.blob_id(known, &path).ok().flatten() != Some(now))
            {
                ids.push(goal.id.clone());
            }
        }
        Ok(ids)
    }
}

impl Base {
    /// Where all of its work began, a loop's kept iterations included.
    pub fn start(&self) -> &str {
        self.origin.as_ref().unwrap_or(&self.commit)
    }
}

impl Closed {
    /// What this ending writes in the plan. Writing it twice changes nothing.
    pub fn edits(&self, id: &str) -> Vec<Edit> {
        let id = || id.to_owned();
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

    /// The landing under way, if its commit has reached the branch.
    pub fn landed(&self, project: &Project) -> Result<Option<&Landing>> {
        let Some(landing) = &self.landing else { return Ok(None) };
        let Some(tip) = project.repo.reference(&format!("refs/heads/{}", project.branch()?))? else {
            return Ok(None);
        };
        Ok(project.repo.is_ancestor(&landing.commit, &tip)?.then_some(landing))
    }

    /// Takes in what a landed commit did.
    pub fn absorb(&mut self, landing: &Landing) {
        self.close(&landing.closings);
        // A loop that lost an iteration goes on from here.
        if let Some(restore) = &landing.restore {
            self.move_base(&restore.goal, &landing.commit);
        }
        self.head = Some(landing.commit.clone());
        self.uncarried.clear();
        self.landing = None;
    }

    /// Moves a live loop's base, and remembers where it began.
    pub fn move_base(&mut self, id: &str, commit: &str) {
        if let Some(base) = self.live.get_mut(id) {
            let origin = base.start().to_owned();
            *base = Base { commit: commit.to_owned(), persons: Vec::new(), origin: Some(origin) };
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
