//! What git ignores now, and what it ignored at an earlier commit.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStringExt;

use crate::file::Scratch;

use super::git::{Place, records};
use super::{Repo, paths};
use crate::error::{Context, Result};

const RULES: &str = ".gitignore";

/// A commit's `.gitignore` files, laid out in a folder of their own for git to judge paths by.
pub(super) struct PastRules {
    place: Place,
    tracked: BTreeSet<Vec<u8>>,
    _folder: Scratch,
}

impl Repo {
    /// A tracked file is never ignored.
    pub fn is_ignored(&self, path: &str) -> Result<bool> {
        Ok(!ignored(&self.place, &[], [path.as_bytes()])?.is_empty())
    }

    /// Those of these paths that a rule ignores, tracked or not.
    pub fn matching_ignore_rules(&self, paths: &[String]) -> Result<Vec<String>> {
        let ignored = ignored(&self.place, &["--no-index"], paths.iter().map(String::as_bytes))?;
        Ok(ignored.iter().map(|path| paths::name(path)).collect())
    }

    /// The untracked files that are ignored now, and that `commit`'s rules would not ignore.
    pub fn newly_ignored(&self, commit: &str) -> Result<Vec<String>> {
        Ok(PastRules::at(self, commit)?.newly_ignored(self)?.iter().map(|path| paths::name(path)).collect())
    }

    pub fn ignored_top_level(&self) -> Result<Vec<String>> {
        let listing = fs::read_dir(self.root()).cannot("list the worktree")?;
        let names: Vec<_> = listing.flatten().map(|item| item.file_name().into_vec()).collect();
        let names = names.iter().map(Vec::as_slice).filter(|name| name != b".git");
        Ok(ignored(&self.place, &[], names)?.iter().map(|name| paths::name(name)).collect())
    }
}

impl PastRules {
    pub fn at(repo: &Repo, commit: &str) -> Result<Self> {
        let folder = Scratch::new().cannot("make a temporary folder")?;
        let place = Place { root: folder.path(), git_dir: repo.git_dir().to_owned() };
        let mut rules = Self { place, tracked: BTreeSet::new(), _folder: folder };
        for (path, entry) in repo.objects().entries(commit)? {
            if paths::is_named(&path, RULES) && entry.is_blob() {
                rules.add(&path, &repo.objects().blob(&entry.id)?)?;
            }
            rules.tracked.insert(path);
        }
        Ok(rules)
    }

    /// Keeps the paths that were not ignored. A folder's ends with a slash.
    pub fn unignored(&self, mut paths: BTreeSet<Vec<u8>>) -> Result<BTreeSet<Vec<u8>>> {
        let untracked = paths.difference(&self.tracked).map(Vec::as_slice);
        let ignored = ignored(&self.place, &["--no-index"], untracked)?;
        paths.retain(|path| !ignored.contains(path));
        Ok(paths)
    }

    /// The untracked files that only a newer rule ignores.
    pub fn newly_ignored(&self, repo: &Repo) -> Result<BTreeSet<Vec<u8>>> {
        let listing =
            repo.git(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]);
        let tops = Vec::from_iter(self.unignored(listing.records()?.into_iter().collect())?);
        let mut files = BTreeSet::new();
        for some in tops.chunks(200) {
            let listing = repo.git(&["ls-files", "-z", "--others", "--"]);
            files.extend(listing.args(some.iter().map(|path| paths::os(path))).records()?);
        }
        // A folder that ignores itself, as a virtual environment does, was in no commit to begin with.
        let is_new_rules = |path: &&Vec<u8>| paths::is_named(path, RULES) && !self.tracked.contains(*path);
        let new_rules: BTreeSet<_> = files.iter().filter(is_new_rules).cloned().collect();
        for path in &new_rules {
            self.add(path, &fs::read(repo.root().join(paths::os(path))).unwrap_or_default())?;
        }
        // The others go with the attempt, and so must what they ignore.
        for path in self.unignored(new_rules)? {
            self.add(&path, b"")?;
        }
        self.unignored(files)
    }

    fn add(&self, path: &[u8], rules: &[u8]) -> Result<()> {
        let file = self.place.root.join(paths::os(path));
        let folder = file.parent().unwrap_or(&self.place.root);
        fs::create_dir_all(folder).and_then(|()| fs::write(&file, rules)).cannot("copy a .gitignore file")
    }
}

fn ignored<'a>(
    place: &Place,
    options: &[&str],
    paths: impl IntoIterator<Item = &'a [u8]>,
) -> Result<BTreeSet<Vec<u8>>> {
    // `check-ignore` refuses literal pathspecs. After `./`, a leading colon is no magic either.
    let git = place.git(&["check-ignore", "-z", "--stdin"]).args(options).env("GIT_LITERAL_PATHSPECS", "0");
    let output =
        git.paths(paths.into_iter().map(|path| [b"./", path].concat())).answer()?.unwrap_or_default();
    Ok(records(&output).iter().filter_map(|path| Some(path.strip_prefix(b"./")?.to_vec())).collect())
}
