//! Making one of glla's own commits. It is recorded first, the branch moves next, and the files follow.

use std::fs;

use super::Desk;
use crate::error::{Context, ErrorKind, Result};
use crate::plan::Edit;
use crate::repo::Content;
use crate::store::{Closing, Landing, Restore, TermFiles, evidence_path};

#[derive(Default)]
pub struct Delivery {
    pub subject: String,
    pub body: Option<String>,
    pub trailers: Vec<String>,
    /// The commit that the branch must still be at. A restore finds its own.
    pub parent: Option<String>,
    /// The goals that it ends, each with its evidence.
    pub closings: Vec<(Closing, String)>,
    pub restore: Option<Restore>,
}

type Files = Vec<(String, Option<Content>)>;

impl Desk {
    /// Commits the plan, the confirmed terms and the evidence. Returns the branch's new tip.
    pub(super) fn land(&self, delivery: Delivery) -> Result<String> {
        let Delivery { subject, body, mut trailers, parent, closings, restore } = delivery;
        let (repo, branch, secrets) = (&self.project.repo, self.project.branch()?, self.secrets());
        // Whoever ends a goal has just found the plan whole. Read again, it might be half saved.
        if closings.is_empty() {
            self.board()?;
        }
        let edits: Vec<Edit> =
            closings.iter().flat_map(|(closing, _)| closing.closed.edits(&closing.id)).collect();
        let plan = self.edited(&self.plan().1, &edits);
        let mut files = self.project.plan_contents(&plan);
        files.extend(self.uncommitted_terms(parent.as_deref())?);
        let evidence =
            closings.iter().map(|(closing, evidence)| (evidence_path(&closing.id), secrets.mask(evidence)));
        files.extend(evidence.map(|(path, evidence)| (path, Some(Content::File(evidence.into_bytes())))));
        trailers.extend(self.ledger()?.record.uncarried.clone());
        let paragraphs =
            [Some(subject.clone()), body.map(|body| secrets.mask(&body)), Some(trailers.join("\n"))];
        let message =
            paragraphs.into_iter().flatten().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
                + "\n";
        let commit = match &restore {
            Some(restore) => {
                repo.make_restore(&restore.base, &|path| self.project.is_paperwork(path), &files, &message)?
            }
            None => repo.make_commit(parent.as_deref(), &files, &message)?,
        };
        // In the middle of a rebase, a restore goes on the branch and not on HEAD.
        let parent = repo.commit(&commit)?.and_then(|commit| commit.parents.into_iter().next());
        if let Some(parent) =
            parent.as_ref().filter(|_| trailers.is_empty() && restore.is_none() && closings.is_empty())
            && repo.tree_of(parent)? == repo.tree_of(&commit)?
        {
            return Ok(parent.clone());
        }
        let mut closings: Vec<Closing> = closings.into_iter().map(|(closing, _)| closing).collect();
        for Closing { id, closed } in &mut closings {
            (closed.commit, closed.evidence) =
                (Some(commit.clone()), repo.blob_id(&commit, &evidence_path(id))?);
        }
        let landing = Landing {
            commit: commit.clone(),
            paths: files.into_iter().map(|(path, _)| path).collect(),
            closings,
            restore,
        };
        self.update_record(|record| record.landing = Some(landing.clone()))?;
        if let Err(error) = repo.advance(&branch, parent.as_deref(), &commit, &subject) {
            self.update_record(|record| record.landing = None)?;
            return Err(error);
        }
        self.papers.borrow_mut().committed = plan.into();
        self.follow(&landing)?;
        Ok(commit)
    }

    /// Finishes the commit that a crash cut short.
    pub(super) fn recover_landing(&self) -> Result<()> {
        let Ok(ledger) = self.ledger() else { return Ok(()) };
        let Some(landing) = &ledger.record.landing else { return Ok(()) };
        let repo = &self.project.repo;
        // The dead run's `git update-ref` may still be on its way, so going forward is the one safe answer.
        if let Some(commit) =
            repo.commit(&landing.commit)?.filter(|_| matches!(ledger.record.landed(&self.project), Ok(None)))
        {
            match repo.advance(
                &self.project.branch()?,
                commit.parents.first().map(String::as_str),
                &commit.id,
                &commit.subject,
            ) {
                Err(error) if error.kind != ErrorKind::Refused => return Err(error),
                _ => {}
            }
        }
        if ledger.record.landed(&self.project)?.is_none() {
            return self.update_record(|record| record.landing = None);
        }
        let mut landing = landing.clone();
        if repo.head()?.as_ref() != Some(&landing.commit) {
            // A person has gone on from there, so the worktree is theirs.
            landing.restore = None;
        } else if let Some(restore) = &landing.restore {
            self.save_attempt(&restore.goal, &restore.base)?;
        }
        self.follow(&landing)
    }

    /// Brings the files, the index and the ledger in line with a landed commit. Doing it twice is harmless.
    fn follow(&self, landing: &Landing) -> Result<()> {
        let repo = &self.project.repo;
        if let Some(Restore { base, attempt, .. }) = &landing.restore {
            // The evidence is written below. Had git written it first, with other line ends, it would look modified.
            let keep =
                |path: &str| self.project.is_paperwork(path) || landing.paths.iter().any(|own| own == path);
            repo.restore_worktree(base, attempt, &keep)?;
        }
        for closing in &landing.closings {
            let name = evidence_path(&closing.id);
            let (path, bytes) = (
                self.project.root().join(&name),
                repo.read_as_file(&landing.commit, &name)?.unwrap_or_default(),
            );
            let written =
                fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| fs::write(&path, bytes));
            written.cannot(format_args!("write {name}"))?;
        }
        let edits: Vec<Edit> =
            landing.closings.iter().flat_map(|closing| closing.closed.edits(&closing.id)).collect();
        if !edits.is_empty() {
            self.write(&edits)?;
        }
        repo.sync_index(&landing.paths)?;
        self.update_record_lazily(|record| record.absorb(landing));
        // A rollback must not be followed twice once the worktree has gone on.
        if landing.restore.is_some() { self.save_record() } else { Ok(()) }
    }

    /// Whether glla may commit now. While a goal is live, its sign-off carries the files.
    pub(super) fn may_commit(&self, closing: &[String]) -> Result<bool> {
        let is_live_elsewhere = self.project.neighbours.iter().any(|record| !record.live.is_empty());
        Ok(!is_live_elsewhere && self.ledger()?.record.live.keys().all(|id| closing.contains(id)))
    }

    /// The commit to build on, for a command that must not go on in the middle of a merge.
    pub(super) fn tip(&self) -> Result<Option<String>> {
        let snapshot = self.project.repo.snapshot()?;
        self.off_branch(&snapshot)?.map_or(Ok(snapshot.head), Err)
    }

    /// The confirmed terms where the parent differs from them. Ignored files stay out of history.
    fn uncommitted_terms(&self, parent: Option<&str>) -> Result<Files> {
        let (repo, ledger) = (&self.project.repo, self.ledger()?);
        let mut committed = parent.map(|parent| repo.files(parent, ".glla")).transpose()?.unwrap_or_default();
        committed.retain(|(path, _)| TermFiles::covers(path));
        let mut files = Files::new();
        for (path, bytes) in &ledger.terms.0 {
            let is_due = match committed.iter().find(|(tracked, _)| tracked == path) {
                Some((_, blob)) => *blob != repo.hash(bytes)?,
                None => !repo.is_ignored(path)?,
            };
            if is_due {
                files.push((path.clone(), Some(self.project.content(path, bytes))));
            }
        }
        let is_removed = |path: &String| {
            ledger.terms.get(path).is_none() && self.project.root().join(path).symlink_metadata().is_err()
        };
        files.extend(committed.into_iter().map(|(path, _)| path).filter(is_removed).map(|path| (path, None)));
        Ok(files)
    }
}
