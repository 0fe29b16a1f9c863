//! Python: installing a project that has no lock file, and keeping imports out of the worktree.

use std::fs;
use std::path::PathBuf;

use toml::{Table, Value};

use crate::error::{Context, Result};
use crate::repo::Checkout;

pub const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const REQUIREMENTS: [&str; 7] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "requirements_test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
];
const DEVELOPMENT: [&str; 4] = ["dev", "test", "tests", "testing"];

pub fn is_manifest(name: &str) -> bool {
    MANIFESTS.contains(&name) || REQUIREMENTS.contains(&name)
}

/// The command that makes `.venv`, if there is anything to install. `read` gives a file of the project's folder.
pub fn install(read: &dyn Fn(&str) -> Option<String>, has_src: bool, uses_pytest: bool) -> Option<String> {
    let mut arguments: Vec<String> = Vec::new();
    for name in REQUIREMENTS {
        let is_requirement = |line: &str| !line.trim().is_empty() && !line.trim().starts_with('#');
        if read(name).is_some_and(|file| file.lines().any(is_requirement)) {
            arguments.extend(["-r".to_owned(), name.to_owned()]);
        }
    }
    let pyproject =
        Value::Table(read("pyproject.toml").and_then(|text| text.parse::<Table>().ok()).unwrap_or_default());
    let at = |keys: &[&str]| keys.iter().try_fold(&pyproject, |value, key| value.get(key));
    let listed = |keys: &[&str]| -> Vec<String> {
        let items = at(keys).and_then(Value::as_array).into_iter().flatten();
        items.filter_map(Value::as_str).map(str::to_owned).collect()
    };
    let setup = [read("setup.py"), read("setup.cfg")].map(Option::unwrap_or_default).concat();
    let is_built = at(&["build-system"]).is_some() || read("setup.py").is_some();
    let needs_install = has_src
        || at(&["project", "scripts"]).is_some()
        || at(&["tool", "poetry", "dependencies"]).is_some()
        || listed(&["project", "dynamic"]).iter().any(|field| field == "dependencies")
        || ["install_requires", "entry_points", "ext_modules"].iter().any(|word| setup.contains(word));
    if is_built && needs_install {
        arguments.extend(["-e".to_owned(), ".".to_owned()]);
    }
    arguments.extend(listed(&["project", "dependencies"]));
    for name in DEVELOPMENT {
        arguments.extend(listed(&["project", "optional-dependencies", name]));
        arguments.extend(listed(&["dependency-groups", name]));
    }
    // An extra may name the project itself, which must not come from a registry.
    if let Some(own) = at(&["project", "name"]).and_then(Value::as_str) {
        for argument in &mut arguments {
            if let Some(extras) = argument.strip_prefix(own).filter(|rest| rest.starts_with('[')) {
                *argument = format!("-e.{extras}");
            }
        }
    }
    if arguments.is_empty() {
        return None;
    }
    // A pytest from outside would not see what is installed here.
    if uses_pytest && !arguments.iter().any(|argument| argument == "pytest") {
        arguments.push("pytest".to_owned());
    }
    let arguments = shlex::try_join(arguments.iter().map(String::as_str)).ok()?;
    Some(format!(
        "test -d .venv || python3 -m venv .venv; .venv/bin/python -m pip install --quiet {arguments}"
    ))
}

/// The folder for `PYTHONPATH` that holds `sitecustomize.py`.
pub fn import_guard(checkout: &Checkout) -> Result<PathBuf> {
    const SOURCE: &str = include_str!("sitecustomize.py");
    let folder = checkout.note("python");
    let file = folder.join("sitecustomize.py");
    if !fs::read_to_string(&file).is_ok_and(|found| found == SOURCE) {
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(file, SOURCE))
            .cannot("write to the review checkout")?;
    }
    Ok(folder)
}
