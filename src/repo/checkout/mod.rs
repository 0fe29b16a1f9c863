//! The review checkout: exactly one commit, in a repository of its own that borrows the user's objects.
//!
//! It has two git folders. Checks see a `.git` that every update puts back as new and that glla never trusts.
//! glla's own lies outside the files, so no flag, hook, exclude or setting that a check leaves can reach it.

mod clean;
mod filters;
mod git_folder;
mod home;
mod remove;
pub(super) mod share;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub use clean::Keep;
use git2::{DiffOptions, Repository};
pub use home::Home;
pub use remove::remove;

use super::discover::PARTIAL;
use super::git::{Git, Place};
use super::objects::{EXECUTABLE, Edits, Entries, Entry, FILE, LINK};
use super::{Repo, paths, snapshot};
use crate::error::{Context, Error, Result};
use crate::{folder, text};
use filters::Filters;

pub struct Checkout {
    source: Repo,
    /// Holds the files, glla's git folders and the trusted filters.
    home: PathBuf,
    /// The files, with glla's own git folder.
    place: Place,
    /// Kept from check to check, since opening it reads all of git's settings.
    library: RefCell<Option<Repository>>,
}

impl Checkout {
    /// The first call for a worktree records its filters; see [`Checkout::trust_filters`].
    pub fn open(repo: &Repo, cache_dir: &Path) -> Result<Checkout> {
        folder::make_private(&home_in(repo, cache_dir))
            .cannot(format_args!("make a folder in {}", cache_dir.display()))?;
        let (home, root) = (home_in(repo, cache_dir), Self::files_in(repo, cache_dir));
        Filters::recorded(repo, &home)?;
        Home::label(&home, repo)?;
        Ok(Self {
            source: repo.clone(),
            place: Place { root, git_dir: home.join("git") },
            home,
            library: RefCell::default(),
        })
    }

    /// Where the files of this repository's checkout are, or would be.
    pub fn files_in(repo: &Repo, cache_dir: &Path) -> PathBuf {
        // Some tools take the project's name from its folder.
        let name = repo.root().file_name().unwrap_or_default().to_string_lossy();
        let name = Some(name.trim_start_matches('.')).filter(|name| !name.is_empty());
        home_in(repo, cache_dir).join("files").join(name.unwrap_or("project"))
    }

    pub fn path(&self) -> &Path {
        &self.place.root
    }

    /// A place for a file that outlasts updates, and that checks do not see.
    pub fn note(&self, name: &str) -> PathBuf {
        self.home.join(name)
    }

    /// A cache may be emptied at any time.
    pub fn exists(&self) -> bool {
        self.path().is_dir() && self.place.git_dir.join("HEAD").is_file()
    }

    /// The commit that was last checked out.
    pub fn commit(&self) -> Option<String> {
        Some(fs::read_to_string(self.place.git_dir.join("HEAD")).ok()?.trim().to_owned())
    }

    /// Records the repository's filters and line-end settings as they are now. Only a person's command may
    /// call this: a smudge filter that a worker added could put anything in the checkout.
    pub fn trust_filters(&self) -> Result<()> {
        Filters::record(&self.source, &self.home).map(drop)
    }

    /// Takes over the filters that a person has confirmed for the checkout in `cache_dir`, or else records those of now.
    pub fn trust_filters_as_in(&self, cache_dir: &Path) -> Result<()> {
        match Filters::load(&home_in(&self.source, cache_dir)) {
            Some(confirmed) => confirmed.save(&self.home),
            None => self.trust_filters(),
        }
    }

    /// Makes the files exactly this commit's, but for what `keep` asks for and the `share` links. A commit with a
    /// link into the worktree is refused.
    pub fn update(&self, commit: &str, share: &[String], keep: &dyn Fn(&str) -> Keep) -> Result<()> {
        let filters = Filters::recorded(&self.source, &self.home)?;
        let lock = File::create(self.home.join("lock")).cannot("lock the review checkout")?;
        lock.lock().cannot("lock the review checkout")?;
        self.library.take();
        let updated = self.fill(commit, share, keep, &filters, &lock);
        // A child that another thread is starting may still share the file.
        lock.unlock().cannot("unlock the review checkout")?;
        updated
    }

    /// The tracked files that differ from the commit, and `HEAD` if that moved.
    pub fn changed_files(&self, commit: &str) -> Result<Vec<String>> {
        if !self.path().is_dir() {
            return Ok(vec!["HEAD".to_owned()]);
        }
        let objects = self.source.objects();
        let mut changed = Vec::new();
        if !git_folder::is_at(&self.place, commit) {
            changed.push("HEAD".to_owned());
        }
        let options = ["status", "--porcelain=v2", "-z", "--no-renames", "-uno", "--ignore-submodules=all"];
        let records =
            if self.is_untouched().unwrap_or(false) { Vec::new() } else { self.git(&options).records()? };
        for record in records {
            if let Some((path, _)) = snapshot::parse(&record)?
                && !self.is_verbatim(commit, path)?
            {
                changed.push(paths::name(path));
            }
        }
        for (path, source) in self.submodules(commit)? {
            if let Some(entry) = objects.entry(commit, &path)?.filter(Entry::is_submodule) {
                let inner = self.nested(&path, source).changed_files(&entry.id)?;
                changed.extend(inner.iter().map(|inner| format!("{}/{inner}", paths::name(&path))));
            }
        }
        Ok(changed)
    }

    /// The files that the commit does not hold, and that its rules do not ignore.
    pub fn untracked_files(&self) -> Result<Vec<String>> {
        let listing = self.git(&["ls-files", "-z", "--others", "--exclude-standard"]).records()?;
        Ok(listing.iter().map(|path| paths::name(path)).collect())
    }

    /// Adds a file, in place of whatever is in its way. It follows no link.
    pub fn add_file(&self, path: &str, content: &str, is_executable: bool) -> Result<()> {
        let file = self.path().join(path);
        let write = || {
            if !paths::is_plain(path) {
                return Err(io::Error::other("it is not a path inside the checkout"));
            }
            for parent in Vec::from_iter(paths::parents(path.as_bytes())).into_iter().rev() {
                let folder = self.path().join(paths::os(parent));
                if !fs::symlink_metadata(&folder).is_ok_and(|found| found.is_dir()) {
                    remove(&folder).and_then(|()| fs::create_dir(&folder))?;
                }
            }
            remove(&file)?;
            let mode = if is_executable { 0o755 } else { 0o644 };
            File::options().write(true).create_new(true).mode(mode).open(&file)?.write_all(content.as_bytes())
        };
        write().cannot("add a file to the review checkout")
    }

    fn fill(
        &self,
        commit: &str,
        share: &[String],
        keep: &dyn Fn(&str) -> Keep,
        filters: &Filters,
        lock: &File,
    ) -> Result<()> {
        let repo = &self.source;
        let commit = repo.existing_commit(commit)?.id;
        let tracked: Entries = repo.objects().entries(&commit)?.into_iter().collect();
        let share = share::checked(repo, &tracked, share)?;
        fetch_missing(repo, &commit)?;

        let submodules = self.submodules(&commit)?;
        let check_out = || -> Result<Vec<Vec<u8>>> {
            git_folder::prepare(&self.place.git_dir, repo, &commit, filters)
                .cannot("prepare the review checkout")?;
            let warm = clean::clean(&self.place, &tracked, &submodules, filters, keep)
                .cannot("clean the review checkout")?;
            let lock = lock.try_clone().cannot("lock the review checkout")?;
            self.git(&["read-tree", "--reset", "-u", &commit]).holding(lock).bytes()?;
            Ok(warm)
        };
        let warm = check_out().or_else(|_| {
            remove(&self.place.git_dir).cannot("remake the review checkout")?;
            check_out()
        })?;

        for (path, source) in submodules {
            if let Some(entry) = tracked.get(&path).filter(|entry| entry.is_submodule()) {
                let keep = |inner: &str| keep(&format!("{}/{inner}", paths::name(&path)));
                self.nested(&path, source).fill(&entry.id, &[], &keep, filters, lock)?;
            }
        }
        self.refuse_links_into(repo.root(), &tracked)?;
        share::link(repo.root(), self.path(), &share)?;
        let extras = warm.iter().map(Vec::as_slice).chain(share.iter().map(String::as_bytes));
        git_folder::publish(&self.place, repo, &commit, filters, extras)
    }

    /// The submodules that the commit declares and that the user has initialised. A clone would get no others.
    fn submodules(&self, commit: &str) -> Result<HashMap<Vec<u8>, Repo>> {
        let mut submodules = HashMap::new();
        let Some(declared) = self.source.read(commit, ".gitmodules")? else { return Ok(submodules) };
        let declared = git2::Config::create_from_str(&String::from_utf8_lossy(&declared));
        let listed = declared.and_then(|declared| {
            declared.entries(Some(r"^submodule\..*\.path$"))?.for_each(|setting| {
                let path = if setting.has_value() { setting.value_bytes() } else { b"" };
                if paths::is_plain(&paths::name(path)) {
                    submodules.extend(self.source.nested(path).map(|source| (path.to_vec(), source)));
                }
            })
        });
        listed.cannot("read .gitmodules").map(|()| submodules)
    }

    fn nested(&self, path: &[u8], source: Repo) -> Checkout {
        let root = self.path().join(paths::os(path));
        let git_dir = self.home.join("submodules").join(text::key(paths::bytes(&root)));
        Checkout {
            source,
            home: self.home.clone(),
            place: Place { root, git_dir },
            library: RefCell::default(),
        }
    }

    /// Through such a link, a file that was never committed could make a check pass.
    fn refuse_links_into(&self, worktree: &Path, tracked: &Entries) -> Result<()> {
        for (path, _) in tracked.iter().filter(|(_, entry)| entry.mode == LINK) {
            let link = self.path().join(paths::os(path));
            let Ok(target) = link.canonicalize().or_else(|_| link.read_link()) else { continue };
            if target.starts_with(worktree) && !target.starts_with(&self.home) {
                let message = format!("the committed link {} points into the worktree", paths::name(path));
                return Err(Error::refused(message).hint("make it a relative link to a committed file"));
            }
        }
        Ok(())
    }

    /// Whether git2 finds every file as the index has it. It knows no filters, so only its yes counts.
    fn is_untouched(&self) -> Result<bool, git2::Error> {
        let mut library = self.library.borrow_mut();
        let repository = match &mut *library {
            Some(repository) => repository,
            None => {
                let mut repository = Repository::open_bare(&self.place.git_dir)?;
                repository.set_workdir(self.path(), false)?;
                library.insert(repository)
            }
        };
        let mut options = DiffOptions::new();
        let diff = repository.diff_index_to_workdir(None, Some(options.ignore_submodules(true)))?;
        Ok(diff.deltas().len() == 0)
    }

    /// Git calls a fresh file modified if it was committed with line ends that its attributes would change.
    fn is_verbatim(&self, commit: &str, path: &[u8]) -> Result<bool> {
        let objects = self.source.objects();
        let (Some(entry), Some((file, metadata))) =
            (objects.entry(commit, path)?, paths::on_disk(self.path(), path))
        else {
            return Ok(false);
        };
        let mode = if metadata.mode() & 0o100 == 0 { FILE } else { EXECUTABLE };
        Ok(metadata.is_file()
            && mode == entry.mode
            && metadata.len() == objects.size(&entry.id)? as u64
            && fs::read(file).ok() == Some(objects.blob(&entry.id)?))
    }

    /// Git with no settings but the recorded ones: the user's own files may have changed during the run.
    fn git(&self, arguments: &[&str]) -> Git {
        let git = self.place.git(arguments).env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ATTR_NOSYSTEM", "1")
    }
}

fn home_in(repo: &Repo, cache_dir: &Path) -> PathBuf {
    let home = cache_dir.join("checkouts").join(text::key(paths::bytes(repo.root())));
    home.canonicalize().unwrap_or(home)
}

/// The checkout cannot fetch what a partial clone lacks, so the clone does.
fn fetch_missing(repo: &Repo, commit: &str) -> Result<()> {
    if repo.library.is_some() || repo.git(&["config", "--get-regexp", PARTIAL]).answer()?.is_none() {
        return Ok(());
    }
    let listing = repo.git(&["rev-list", "--objects", "--no-walk", "--missing=print", "--quiet", commit]);
    if !listing.bytes()?.is_empty() {
        // A diff asks for all its blobs in one fetch.
        let nothing = repo.objects().write_tree(None, &Edits::new())?;
        repo.git(&["diff-tree", "-r", "--shortstat", &nothing, commit]).without_terminal().bytes()?;
    }
    Ok(())
}
