//! All of the work is committed, on the goal's branch, on top of its base.

use std::fmt::{self, Display};

use crate::error::Result;
use crate::event::GateStep;
use crate::gate::{Claim, Judge, Policy, Step};
use crate::id::CommitId;
use crate::repo::Snapshot;
use crate::text;

pub const STEP: Step =
    Step { name: GateStep::new("clean"), judge: Judge::Inspect(inspect), policies: Policy::CLAIMS };

#[derive(Debug, PartialEq)]
enum Violation {
    UnderWay(String),
    OtherBranch { found: String, wanted: String },
    Dirty(Vec<String>),
    Rewritten { base: CommitId },
}

pub(super) fn inspect(claim: &Claim) -> Result<Option<String>> {
    let descends = match &claim.snapshot.head {
        Some(head) => claim.repo.is_ancestor(&claim.base, head)?,
        None => false,
    };
    Ok(judge(&claim.snapshot, &claim.branch, &claim.base, descends).map(|violation| violation.to_string()))
}

fn judge(snapshot: &Snapshot, branch: &str, base: &CommitId, descends_from_base: bool) -> Option<Violation> {
    if let Some(operation) = &snapshot.operation {
        Some(Violation::UnderWay(operation.clone()))
    } else if snapshot.branch.as_deref() != Some(branch) {
        Some(Violation::OtherBranch { found: snapshot.place(), wanted: branch.to_owned() })
    } else if !snapshot.dirty.is_empty() {
        Some(Violation::Dirty(
            snapshot.dirty.iter().map(|file| format!("{} ({})", file.path, file.how)).collect(),
        ))
    } else if !descends_from_base {
        Some(Violation::Rewritten { base: base.clone() })
    } else {
        None
    }
}

impl Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnderWay(operation) => write!(formatter, "{operation} is under way; finish it or abort it"),
            Self::OtherBranch { found, wanted } => {
                write!(formatter, "the worktree is on {found}, but this goal belongs on branch {wanted}")
            }
            Self::Dirty(files) => {
                write!(
                    formatter,
                    "the worktree is not clean; commit, ignore or remove: {}",
                    text::some_of(files)
                )
            }
            Self::Rewritten { base } => write!(
                formatter,
                "history was rewritten: HEAD no longer descends from the goal's base; \
                 to keep the files, run `git reset --soft {base}` and commit"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::{Dirty, How};

    #[test]
    fn each_way_of_not_being_a_clean_commit_is_named() {
        let (clean, base) =
            (Snapshot { branch: Some("main".to_owned()), ..Snapshot::default() }, CommitId::from("b"));
        let verdict = |snapshot: Snapshot, descends| judge(&snapshot, "main", &base, descends);
        assert_eq!(verdict(clean.clone(), true), None);
        assert_eq!(verdict(clean.clone(), false), Some(Violation::Rewritten { base: base.clone() }));
        let merging = Snapshot { operation: Some("a merge".to_owned()), ..clean.clone() };
        assert_eq!(verdict(merging, true), Some(Violation::UnderWay("a merge".to_owned())));
        let detached =
            Violation::OtherBranch { found: "a detached HEAD".to_owned(), wanted: "main".to_owned() };
        assert_eq!(verdict(Snapshot::default(), true), Some(detached));
        let dirty = vec![Dirty { path: "a".to_owned(), how: How::Staged, content: String::new() }];
        assert_eq!(
            verdict(Snapshot { dirty, ..clean }, true),
            Some(Violation::Dirty(vec!["a (staged)".to_owned()]))
        );
    }
}
