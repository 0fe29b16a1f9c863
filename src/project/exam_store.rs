//! Where an exam is kept until its goal closes: in the user's cache, outside the worktree and the git folder.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Project;
use crate::checks::CheckResult;
use crate::error::Result;
use crate::evidence::{Exam, ExamState};
use crate::id::{CommitId, GoalId};
use crate::plan::Goal;
use crate::store::private;
use crate::{config, text};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredExam {
    /// Or why there is none.
    pub exam: Result<Exam, String>,
    /// Its latest result on a claim.
    pub result: Option<CheckResult>,
}

pub struct ExamStore {
    file: PathBuf,
    /// Names the words and the base that the exam must have been written for.
    subject: String,
}

impl ExamStore {
    /// It also holds the examiner's transcript.
    pub fn folder(project: &Project) -> Result<PathBuf> {
        Ok(config::cache_dir()?.join("exams").join(project.worktree_key()))
    }

    pub fn of(project: &Project, goal: &Goal, base: &CommitId) -> Result<Self> {
        // A person's leave to change a test does not change what is promised.
        let words =
            goal.contract.text.lines().filter(|line| !line.to_lowercase().starts_with("- may change"));
        let subject = text::sha256(words.chain([base.as_str()]).collect::<Vec<_>>().join("\n"));
        Ok(Self { file: file(project, &goal.id)?, subject })
    }

    pub fn load(&self) -> Option<StoredExam> {
        let (subject, stored): (String, StoredExam) = private::load(&self.file)?;
        (subject == self.subject).then_some(stored)
    }

    pub fn save(&self, stored: &StoredExam) -> Result<()> {
        private::save(&self.file, &(&self.subject, stored))
    }

    pub(super) fn forget(project: &Project, id: &GoalId) {
        file(project, id).map(fs::remove_file).ok();
    }
}

impl StoredExam {
    pub fn state(&self) -> ExamState {
        match &self.exam {
            Ok(exam) => ExamState::Written { interface: exam.interface.clone() },
            Err(why) => ExamState::Absent(why.clone()),
        }
    }
}

fn file(project: &Project, id: &GoalId) -> Result<PathBuf> {
    Ok(ExamStore::folder(project)?.join(format!("{}.json", text::key(format!("{} {id}", project.scope())))))
}
