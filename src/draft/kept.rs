//! The draft that is open between commands, and lending the plan file to pi's main agent.

use std::fs::{self, File};
use std::os::unix::process::parent_id;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Draft;
use super::merge::rebase;
use crate::error::{Context, Result};
use crate::process::Process;
use crate::project::{Project, plan_file};
use crate::store::private;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub draft: Draft,
    /// The plan file when the draft was last shown.
    pub seen: String,
    /// What the agent wrote into the plan file, until it passes as a proposal.
    pub written: Option<String>,
    loan: Option<Loan>,
}

/// The agent edits the real file during its turn. Afterwards its text moves into the draft.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Loan {
    /// `None` if there was no file.
    before: Option<String>,
    lent: String,
    /// The file right after the agent's last write. Any later change is somebody else's.
    returned: Option<String>,
    /// The agent's pi.
    #[serde(default)]
    borrower: Option<Process>,
}

/// The plan, or nothing if there is none yet.
pub fn plan_text(project: &Project) -> Result<String> {
    if project.plan_file().exists() { project.read_plan() } else { Ok(String::new()) }
}

impl Kept {
    pub fn new(draft: Draft) -> Self {
        Self { draft, ..Self::default() }
    }

    /// To be held from `load` to `save`. Otherwise a save could bring back a draft that was closed in between.
    pub fn lock(project: &Project) -> Result<File> {
        // The state folder may not exist yet, and showing a draft must not make it.
        let folder = File::open(project.repo.git_dir()).cannot("lock the draft")?;
        if folder.try_lock().is_err() {
            tracing::debug!("waiting for another step of the draft");
            // Where folders cannot be locked, drafting is still better than refusing to.
            folder.lock().ok();
        }
        Ok(folder)
    }

    pub fn load(project: &Project) -> Option<Self> {
        private::load(&path(project))
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        private::prepare(&project.state_dir)?;
        private::save(&path(project), self)
    }

    pub fn forget(project: &Project) -> Result<()> {
        let path = path(project);
        if path.exists() { fs::remove_file(path).cannot("remove the draft") } else { Ok(()) }
    }

    /// Takes any agent's unconfirmed text out of the plan file.
    pub fn restore_plan(project: &Project) -> Result<()> {
        Self::load(project).map_or(Ok(()), |mut kept| kept.take_back(project))
    }

    /// The same, if the agent's pi has died in the middle of its turn.
    pub fn restore_abandoned_plan(project: &Project) -> Result<()> {
        let is_abandoned = |kept: &Self| {
            kept.loan.as_ref().is_some_and(|loan| !loan.borrower.as_ref().is_some_and(Process::is_alive))
        };
        Self::load(project).filter(is_abandoned).map_or(Ok(()), |mut kept| kept.take_back(project))
    }

    /// Puts the draft into the plan file, for an agent that is about to edit it there.
    pub fn lend(&mut self, project: &Project) -> Result<()> {
        self.take_back(project)?;
        let before = plan_text(project)?;
        let lent = self.written.clone().unwrap_or_else(|| self.draft.without_interview(&before));
        let kept = project.plan_file().exists().then(|| before.clone());
        let borrower = Process::find(parent_id());
        self.loan = Some(Loan { before: kept, lent: lent.clone(), returned: None, borrower });
        // Saved first, so that the next step can put the plan back whatever happens now.
        self.save(project)?;
        if lent == before { Ok(()) } else { Self::rewrite(project, |now| rebase(&before, &lent, now)) }
    }

    /// The agent's write has just ended.
    pub fn note_write(&mut self, project: &Project) -> Result<()> {
        if let Some(loan) = &mut self.loan {
            loan.returned = Some(plan_text(project)?);
        }
        Ok(())
    }

    /// Moves what the agent wrote into the draft, and leaves the plan file as it was but for others' saves.
    pub fn take_back(&mut self, project: &Project) -> Result<()> {
        let Some(Loan { before, lent, returned, .. }) = self.loan.clone() else { return Ok(()) };
        let (now, old) = (plan_text(project)?, before.as_deref().unwrap_or_default());
        plan_file::keep_version(&project.state_dir, &now)?;
        let returned = returned.unwrap_or(now);
        if returned != lent && returned != old {
            self.written = Some(returned.clone());
        }
        self.save(project)?;
        Self::rewrite(project, |now| rebase(&returned, old, now))?;
        if before.is_none() && plan_text(project)?.is_empty() {
            fs::remove_file(project.plan_file()).cannot(format_args!("remove {}", project.plan_path))?;
        }
        self.loan = None;
        self.save(project)
    }

    /// Changes the plan file, which is made if there is none.
    pub fn rewrite(project: &Project, change: impl Fn(&str) -> String) -> Result<()> {
        let path = project.plan_file();
        if !path.exists() {
            fs::create_dir_all(path.parent().unwrap_or(project.root()))
                .and_then(|()| fs::File::options().append(true).create(true).open(&path))
                .cannot(format_args!("write {}", project.plan_path))?;
        }
        plan_file::edit(&path, &project.state_dir, change).map(drop)
    }
}

/// Not by branch: the plan file stays where it is when the person switches.
fn path(project: &Project) -> PathBuf {
    project.state_dir.join(format!("draft-{:.16}.json", crate::text::sha256(&project.plan_path)))
}
