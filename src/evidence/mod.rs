//! What a goal's ending rests on: one type, committed as JSON, and written out as Markdown for people.

mod exam;
mod findings;
pub mod release_0_1;
mod sections;
mod summary;
mod test_findings;

pub use exam::{Exam, ExamFile, ExamState};
pub use findings::{Findings, Reading, Receipt, Refusal, Ruling};
pub use sections::{Block, CAVEATS, CONTRACT, READINGS, RECAP, RECORD, Section};
use serde::{Deserialize, Serialize};
pub use summary::Ending;
pub use test_findings::{Names, TestFindings};

use crate::error::{Context, Result};
use crate::event::{Outcome, Recap};
use crate::id::{CommitId, GoalId};
use crate::plan::Contract;
use crate::repo::Repo;
use crate::store::{evidence_data_path, evidence_path};

const SCHEMA: u32 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub schema: u32,
    pub goal: GoalId,
    pub title: String,
    /// `None`, like the recap, while the goal is live.
    pub outcome: Option<Outcome>,
    pub recap: Option<Recap>,
    /// What the tick rests on, in one line.
    pub rests_on: Option<String>,
    /// What a reader must know before trusting the tick.
    pub caveats: Vec<String>,
    pub contract: Contract,
    pub criteria: Vec<String>,
    pub base: Option<CommitId>,
    pub head: Option<CommitId>,
    pub review: Option<String>,
    pub exam: Option<Exam>,
    #[serde(flatten)]
    pub findings: Findings,
    /// Why the committed file could not be read. The rest is then empty.
    #[serde(skip)]
    pub damage: Option<String>,
    /// Release 0.1 wrote only Markdown, which is shown as it stands.
    #[serde(skip)]
    sections_of_0_1: Option<Vec<Section>>,
}

impl Evidence {
    /// The goal's evidence as this commit holds it.
    pub fn at(repo: &Repo, commit: &CommitId, id: &GoalId) -> Result<Option<Self>> {
        let Some(data) = repo.read_as_file(commit, &evidence_data_path(id))? else {
            return Ok(markdown_at(repo, commit, id)?.map(|markdown| release_0_1::read(id, &markdown)));
        };
        let damage =
            match serde_json::from_slice::<Self>(data.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&data)) {
                Ok(evidence) if evidence.schema > 0 && evidence.goal == *id => return Ok(Some(evidence)),
                Ok(_) => "it is not this goal's evidence".to_owned(),
                Err(cause) => cause.to_string(),
            };
        let damage = format!("{} cannot be read: {damage}", evidence_data_path(id));
        Ok(Some(Self {
            goal: id.clone(),
            caveats: vec![damage.clone()],
            damage: Some(damage),
            ..Self::default()
        }))
    }

    /// The paths and contents of the two files that an ending commits.
    pub fn files(&self) -> Result<[(String, String); 2]> {
        let data = serde_json::to_string_pretty(self).cannot("encode the evidence")?;
        Ok([(evidence_path(&self.goal), self.markdown()), (evidence_data_path(&self.goal), data + "\n")])
    }

    pub fn markdown(&self) -> String {
        sections::markdown(self)
    }

    /// What people are shown, in order.
    pub fn sections(&self) -> Vec<Section> {
        self.sections_of_0_1.clone().unwrap_or_else(|| sections::of(self))
    }
}

/// The file for people, as this commit holds it.
pub fn markdown_at(repo: &Repo, commit: &CommitId, id: &GoalId) -> Result<Option<String>> {
    let bytes = repo.read_as_file(commit, &evidence_path(id))?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}
