//! What the inferred setup made, which may serve the next commit if it is still exactly as it was made.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::leftovers;
use crate::error::Result;
use crate::repo::{self, Checkout};
use crate::store::private;

const NOTE: &str = "installed.json";

#[derive(Serialize, Deserialize)]
pub struct Installed {
    stamp: String,
    pub paths: Vec<String>,
    /// The latest change to any of its files, in seconds and nanoseconds.
    made: (i64, i64),
    /// Of every file's name, size and time.
    digest: String,
}

impl Installed {
    /// The last install, if it was for this stamp. It is forgotten until `record` is called again.
    pub fn take(checkout: &Checkout, stamp: Option<&str>) -> Option<Self> {
        let installed: Option<Self> = private::load(&checkout.note(NOTE));
        fs::remove_file(checkout.note(NOTE)).ok();
        installed.filter(|installed| Some(installed.stamp.as_str()) == stamp)
    }

    /// Takes note of every path in the checkout that is not among `others`, nor above one.
    pub fn record<'a>(checkout: &Checkout, stamp: &str, others: impl Iterator<Item = &'a str>) -> Result<()> {
        let paths = leftovers::all_but(checkout.path(), others);
        let paths = paths.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        let installed = Self { stamp: stamp.to_owned(), paths, made: (0, 0), digest: String::new() };
        match installed.scan(checkout.path(), (i64::MAX, 0)) {
            Ok((made, digest)) => private::save(&checkout.note(NOTE), &Self { made, digest, ..installed }),
            // The next commit is installed afresh.
            Err(_) => Ok(()),
        }
    }

    /// Removes what checks have added to it, such as caches. If they changed or removed anything, it removes all.
    pub fn restore(self, checkout: &Checkout) -> io::Result<bool> {
        if self.scan(checkout.path(), self.made).is_ok_and(|(_, digest)| digest == self.digest) {
            return Ok(true);
        }
        self.paths.iter().try_for_each(|path| repo::remove(&checkout.path().join(path))).map(|()| false)
    }

    /// The latest change and the digest, once the files that changed after `cutoff` are removed.
    fn scan(&self, root: &Path, cutoff: (i64, i64)) -> io::Result<((i64, i64), String)> {
        let mut latest = (0, 0);
        let mut digest = Sha256::new();
        let mut new_folders = Vec::new();
        let mut pending: Vec<_> = self.paths.iter().map(|path| root.join(path)).collect();
        while let Some(path) = pending.pop() {
            let found = fs::symlink_metadata(&path)?;
            let changed = (found.ctime(), found.ctime_nsec());
            latest = latest.max(changed);
            if found.is_dir() {
                let mut inside =
                    fs::read_dir(&path)?.map(|item| Ok(item?.path())).collect::<io::Result<Vec<_>>>()?;
                inside.sort();
                pending.extend(inside);
                new_folders.extend((changed > cutoff).then_some(path));
            } else if changed > cutoff {
                fs::remove_file(&path)?;
            } else {
                digest.update(format!("{path:?} {} {changed:?}", found.len()));
            }
        }
        for folder in new_folders.iter().rev() {
            // This fails for a folder that holds installed files.
            fs::remove_dir(folder).ok();
        }
        Ok((latest, hex::encode(digest.finalize())))
    }
}
