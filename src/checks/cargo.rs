//! What of Cargo's `target` folder may serve the next commit: compiled dependencies, and nothing that a check could run.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use toml::{Table, Value};

use super::setup::split;
use crate::repo::remove;

/// A profile's folder lies at most at `target/<tool>/<platform>/debug`.
const DEEPEST_PROFILE: usize = 3;

/// Prunes each `target` in the checkout, and returns their paths. `files` are those of the commit that comes next, and
/// `changed` those in which it differs from the last.
pub fn prune_targets(
    checkout: &Path,
    files: &[(String, String)],
    changed: &[String],
) -> io::Result<Vec<String>> {
    let paths = || files.iter().map(|(path, _)| path.as_str());
    let packages: Vec<&str> =
        paths().map(split).filter(|(_, name)| *name == "Cargo.toml").map(|(folder, _)| folder).collect();
    // Cargo takes a vendored crate to be as fixed as a registry's.
    let is_vendored = |path: &String| {
        Path::new(path).ancestors().any(|folder| checkout.join(folder).join(".cargo-checksum.json").exists())
    };
    if packages.is_empty() || changed.iter().any(is_vendored) {
        return Ok(Vec::new());
    }
    let mut warm = HashSet::new();
    for folder in &packages {
        let read = |name| {
            Some(Value::Table(
                fs::read_to_string(checkout.join(folder).join(name)).ok()?.parse::<Table>().ok()?,
            ))
        };
        let name = |package: &Value| Some(package.get("name")?.as_str()?.to_owned());
        let lock = read("Cargo.lock");
        let locked = lock.iter().filter_map(|lock| lock.get("package")?.as_array()).flatten();
        warm.extend(locked.filter(|package| package.get("source").is_some()).filter_map(name));
        let is_unchanged = !changed.iter().any(|path| path.starts_with(folder));
        if is_unchanged
            && !paths().any(|path| path.starts_with(folder) && reads_outside(&checkout.join(path)))
        {
            warm.extend(read("Cargo.toml").and_then(|manifest| name(manifest.get("package")?)));
        }
    }
    let mut targets = Vec::new();
    for folder in packages.iter().chain(&[""]).collect::<HashSet<_>>() {
        let target = format!("{folder}target");
        let is_tracked = paths()
            .chain(changed.iter().map(String::as_str))
            .any(|path| Path::new(path).starts_with(&target));
        let is_real = checkout
            .join(&target)
            .canonicalize()
            .is_ok_and(|real| real == checkout.join(&target) && real.is_dir());
        if is_real && !is_tracked {
            prune(&checkout.join(&target), &warm, DEEPEST_PROFILE)?;
            targets.push(target);
        }
    }
    Ok(targets)
}

/// Whether a macro or a build script here may read files outside its package, which Cargo would not notice changing.
fn reads_outside(file: &Path) -> bool {
    let signs: &[&str] =
        if file.ends_with("build.rs") { &["\"..", "/../", ".parent()"] } else { &["\"../", "/../"] };
    file.extension().is_some_and(|extension| extension == "rs")
        && fs::read_to_string(file).is_ok_and(|source| signs.iter().any(|sign| source.contains(sign)))
}

fn prune(folder: &Path, warm: &HashSet<String>, depth: usize) -> io::Result<()> {
    // Each unit of compilation has a folder `<package>-<hash>` here, and that hash is in the names of all that it made.
    let units = fs::read_dir(folder.join(".fingerprint")).into_iter().flatten().flatten();
    let hashes = units.filter_map(|unit| {
        let unit = unit.file_name().into_string().ok()?;
        let (package, hash) = unit.rsplit_once('-')?;
        warm.contains(package).then(|| hash.to_owned())
    });
    let hashes: HashSet<String> = hashes.collect();
    for item in fs::read_dir(folder)? {
        let item = item?;
        match (item.file_type()?.is_dir(), item.file_name().to_str()) {
            (true, Some(".fingerprint" | "build" | "deps")) => {
                for made in fs::read_dir(item.path())? {
                    let made = made?;
                    if !made.file_name().to_string_lossy().split(['-', '.']).any(|part| hashes.contains(part))
                    {
                        remove(&made.path())?;
                    }
                }
            }
            // rustc reads every source again before it uses this.
            (true, Some("incremental")) => {}
            (true, _) if depth > 0 => {
                prune(&item.path(), warm, depth - 1)?;
                fs::remove_dir(item.path()).ok();
            }
            _ => remove(&item.path())?,
        }
    }
    Ok(())
}
