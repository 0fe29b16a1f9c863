//! The attributes that change a file's bytes as it is checked out.

use std::collections::BTreeSet;

use super::git::ScratchIndex;
use super::{Repo, paths};
use crate::error::Result;

const CONVERSIONS: [&str; 4] = ["eol", "working-tree-encoding", "ident", "filter"];
const NO_CONVERSION: [&[u8]; 3] = [b"unspecified", b"unset", b"lf"];

impl Repo {
    /// Those of these paths that the two commits' `.gitattributes` would write differently.
    pub fn converted_otherwise(&self, one: &str, other: &str, paths: &[String]) -> Result<BTreeSet<String>> {
        let (one, other) = (self.conversions(one, paths)?, self.conversions(other, paths)?);
        Ok(one.symmetric_difference(&other).map(|[path, ..]| paths::name(path)).collect())
    }

    /// A path, an attribute and its value.
    fn conversions(&self, commit: &str, paths: &[String]) -> Result<BTreeSet<[Vec<u8>; 3]>> {
        let index = ScratchIndex::new(&self.place, Some(commit))?;
        let records =
            index.git(&["check-attr", "--cached", "-z", "--stdin"]).args(CONVERSIONS).paths(paths).bytes()?;
        let fields: Vec<Vec<u8>> = records.split(|byte| *byte == 0).map(<[u8]>::to_vec).collect();
        let (rows, _) = fields.as_chunks::<3>();
        Ok(rows.iter().filter(|[.., value]| !NO_CONVERSION.contains(&value.as_slice())).cloned().collect())
    }
}
