//! What git ignores now, and what it ignored at an earlier commit.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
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

    /// Has `info/exclude` go on ignoring what is ignored now, and would not be under `commit`'s rules. Otherwise the
    /// next `git add` would take in a file such as `.env`. Returns those paths.
    pub fn keep_ignored(&self, commit: &str) -> Result<Vec<String>> {
        let status = ["status", "--porcelain=v2", "-z", "--no-renames", "-uall", "--ignored=matching"];
        let records = self.git(&status).records()?;
        let now: BTreeSet<Vec<u8>> =
            records.iter().filter_map(|record| Some(record.strip_prefix(b"! ")?.to_vec())).collect();
        let mut paths = PastRules::at(self, commit)?.unignored(now.clone())?;
        // A folder that ignores itself, as a virtual environment does, keeps its rule.
        paths.retain(|path| {
            !paths::parents(path).any(|folder| now.contains(&paths::child(folder, RULES.as_bytes())))
        });
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut rules = b"\n# Ignored by work that glla rolled back\n".to_vec();
        rules.extend(paths.iter().flat_map(|path| rule_for(path)));
        let folder = self.common_dir.join("info");
        fs::create_dir_all(&folder)
            .and_then(|()| fs::File::options().append(true).create(true).open(folder.join("exclude")))
            .and_then(|mut file| file.write_all(&rules))
            .cannot("write git's info/exclude")?;
        Ok(paths.iter().map(|path| paths::name(path)).collect())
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

    fn add(&self, path: &[u8], rules: &[u8]) -> Result<()> {
        let file = self.place.root.join(paths::os(path));
        let folder = file.parent().unwrap_or(&self.place.root);
        fs::create_dir_all(folder).and_then(|()| fs::write(&file, rules)).cannot("copy a .gitignore file")
    }
}

/// A line that ignores exactly this path.
fn rule_for(path: &[u8]) -> Vec<u8> {
    let mut rule = vec![b'/'];
    for byte in path {
        match byte {
            b'\n' | b'\r' => rule.push(b'?'),
            b'\\' | b'*' | b'?' | b'[' | b' ' => rule.extend([b'\\', *byte]),
            _ => rule.push(*byte),
        }
    }
    rule.push(b'\n');
    rule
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
