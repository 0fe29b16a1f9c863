//! Writes the checkout's two git folders by hand, which costs no process and leaves nothing of the last ones.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::filters::Filters;
use super::remove::{list, remove};
use crate::error::{Context, Result};
use crate::repo::git::Place;
use crate::repo::{Repo, paths};

const FOLDERS: [&str; 4] = ["objects", "objects/info", "refs", "info"];
const KEPT_FILES: [&str; 2] = ["config", "objects/info/alternates"];
const LARGEST_KEPT: u64 = 1 << 16;

/// Makes `folder` a repository at this commit, keeping its index.
pub fn prepare(folder: &Path, source: &Repo, commit: &str, filters: &Filters) -> io::Result<()> {
    for name in FOLDERS {
        fs::create_dir_all(folder.join(name))?;
    }
    // The caller holds the checkout's lock, so only a git that was killed can have left this.
    remove(&folder.join("index.lock"))?;
    let shallow = fs::read(source.common_dir.join("shallow")).unwrap_or_default();
    let files: [(&str, &[u8]); 6] = [
        ("HEAD", &[commit.as_bytes(), b"\n"].concat()),
        ("config", &config(folder, source, commit, filters)),
        ("objects/info/alternates", &[alternate(&source.common_dir.join("objects")), vec![b'\n']].concat()),
        ("info/attributes", &filters.local_attributes),
        ("info/user-attributes", &filters.user_attributes),
        ("shallow", &shallow),
    ];
    for (name, content) in files {
        let file = folder.join(name);
        // Overwriting a file makes ext4 flush it, which takes far longer than all the rest.
        if fs::read(&file).unwrap_or_default() != content {
            remove(&file)?;
            if !content.is_empty() {
                fs::write(file, content)?;
            }
        }
    }
    Ok(())
}

/// Leaves of the checks' `.git` only what `publish` will compare with what it wants. Folders are costly to remake.
pub fn prune(folder: &Path, prefix: &str) -> io::Result<()> {
    for item in list(folder)? {
        let item = item?;
        let (name, found) = (format!("{prefix}{}", item.file_name().display()), item.metadata()?);
        if found.is_dir() && FOLDERS.contains(&name.as_str()) {
            prune(&item.path(), &format!("{name}/"))?;
        } else if !(found.is_file() && found.len() < LARGEST_KEPT && KEPT_FILES.contains(&name.as_str())) {
            remove(&item.path())?;
        }
    }
    Ok(())
}

/// Makes the `.git` that checks see. `extras` are untracked paths that its `git status` should not list.
pub fn publish<'a>(
    place: &Place,
    source: &Repo,
    commit: &str,
    filters: &Filters,
    extras: impl Iterator<Item = &'a [u8]>,
) -> Result<()> {
    let mut references = String::new();
    for prefix in ["refs/heads/", "refs/remotes/", "refs/tags/"] {
        references.extend(source.references(prefix)?.iter().map(|(name, id)| format!("{id} {name}\n")));
    }
    let excludes: Vec<u8> = extras.flat_map(exclude).collect();
    let folder = place.root.join(".git");
    let write = || -> io::Result<()> {
        prepare(&folder, source, commit, filters)?;
        fs::write(folder.join("packed-refs"), references)?;
        if !excludes.is_empty() {
            fs::write(folder.join("info/exclude"), excludes)?;
        }
        let mut index = File::open(place.git_dir.join("index"))?;
        let mut copy = File::create(folder.join("index"))?;
        io::copy(&mut index, &mut copy)?;
        // By the index's time git knows which files are too new to judge by theirs.
        copy.set_modified(index.metadata()?.modified()?)
    };
    write().cannot("give the review checkout its .git folder")
}

/// Whether both git folders are at this commit.
pub fn is_at(place: &Place, commit: &str) -> bool {
    let names_it =
        |folder: &Path| fs::read_to_string(folder.join("HEAD")).is_ok_and(|head| head.trim() == commit);
    let public = Place { root: place.root.clone(), git_dir: place.root.join(".git") };
    // A check may have made a branch there.
    let resolves_to_it =
        || public.git(&["rev-parse", "--verify", "HEAD"]).line().is_ok_and(|head| head == commit);
    names_it(&place.git_dir) && (names_it(&public.git_dir) || resolves_to_it())
}

fn config(folder: &Path, source: &Repo, commit: &str, filters: &Filters) -> Vec<u8> {
    let storage = filters.settings.iter().rfind(|(name, _)| name == "lfs.storage");
    let storage = source.common_dir.join(storage.map_or("lfs", |(_, folder)| folder));
    let attributes = folder.join("info/user-attributes");
    // Many tools that embed git refuse any extension, even one that names the usual format.
    let format: &[(&str, &[u8])] = if commit.len() == 64 {
        &[("core.repositoryFormatVersion", b"1"), ("extensions.objectFormat", b"sha256")]
    } else {
        &[("core.repositoryFormatVersion", b"0")]
    };
    let own: [(&str, &[u8]); 8] = [
        // The user's own settings must not hide a change from git2.
        ("core.fileMode", b"true"),
        ("core.ignoreStat", b"false"),
        ("core.trustctime", b"true"),
        ("core.attributesFile", paths::bytes(&attributes)),
        ("gc.auto", b"0"),
        ("maintenance.auto", b"false"),
        ("lfs.storage", paths::bytes(&storage)),
        // A large file that the user never fetched stays a pointer here too.
        ("lfs.skipDownloadErrors", b"true"),
    ];
    let recorded = filters.settings.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
    recorded.chain(format.iter().copied()).chain(own).flat_map(|(name, value)| setting(name, value)).collect()
}

fn setting(name: &str, value: &[u8]) -> Vec<u8> {
    let (section, key) = name.rsplit_once('.').unwrap_or_default();
    let section = match section.split_once('.') {
        Some((section, part)) => [section.as_bytes(), b" ", &quoted(part.as_bytes())].concat(),
        None => section.into(),
    };
    [b"[", section.as_slice(), b"]\n\t", key.as_bytes(), b" = ", &quoted(value), b"\n"].concat()
}

/// Plain where it can be, since tools that embed git do not read the quoted form.
fn alternate(objects: &Path) -> Vec<u8> {
    let path = paths::bytes(objects);
    if path.contains(&b'\n') { quoted(path) } else { path.to_vec() }
}

fn quoted(value: &[u8]) -> Vec<u8> {
    let escaped = value.iter().flat_map(|byte| match byte {
        b'\n' => b"\\n".to_vec(),
        b'"' | b'\\' => vec![b'\\', *byte],
        _ => vec![*byte],
    });
    [b'"'].into_iter().chain(escaped).chain([b'"']).collect()
}

/// The line that ignores just this path.
fn exclude(path: &[u8]) -> Vec<u8> {
    let escaped = path.iter().flat_map(|byte| match byte {
        b'\n' => vec![b'?'],
        b'*' | b'?' | b'[' | b'\\' | b' ' => vec![b'\\', *byte],
        _ => vec![*byte],
    });
    [b'/'].into_iter().chain(escaped).chain([b'\n']).collect()
}
