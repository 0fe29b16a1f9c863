//! `glla init`.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::{Context, doctor, output};
use crate::error::{Context as _, Error, Result};
use crate::plan;
use crate::store::DEFAULT_PLAN;

pub fn run(context: &Context) -> Result<()> {
    let project = context.project();
    let root = project.as_ref().map_or_else(|_| PathBuf::from("."), |project| project.root().to_owned());
    let (path, name) = match (&context.plan, &project) {
        (Some(path), _) => (path.clone(), path.display().to_string()),
        (None, Ok(project)) => (project.plan_file(), project.plan_path.clone()),
        (None, Err(_)) => (PathBuf::from(DEFAULT_PLAN), DEFAULT_PLAN.to_owned()),
    };
    let (mut checks, mut setup) = suggest(&root);
    // A key in the plan would take the place of the project's default.
    if let Ok(defaults) = project.clone().and_then(|project| project.settings()) {
        if !defaults.checks.is_empty() {
            checks.clear();
        }
        if !defaults.setup.is_empty() {
            setup = None;
        }
    }
    let created = fs::create_dir_all(path.parent().unwrap_or(&root)).and_then(|()| File::create_new(&path));
    if created.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::AlreadyExists) {
        return Err(Error::refused(format!("{name} already exists, and is left as it is"))
            .hint("edit it, or start another with `glla init --plan PATH`"));
    }
    created
        .and_then(|mut file| file.write_all(plan::template(&checks, setup).as_bytes()))
        .cannot(format_args!("write {name}"))?;
    let flag = context.plan.as_ref().map(|_| format!(" --plan {name}")).unwrap_or_default();
    context.say(&format!("wrote {name}; fill it in, then run `glla goals ready{flag}`"));
    if project.is_err() {
        output::note("This folder is not a git repository yet. Run `git init` before you confirm the plan.");
    }
    if let Some(way) = doctor::way_without_pi(context) {
        output::note(&format!("pi, the default agent, is not installed; {way}."));
    }
    Ok(())
}

/// The checks that suit the project, and a `setup` where no lock file implies one.
fn suggest(root: &Path) -> (Vec<String>, Option<&'static str>) {
    let has = |name: &str| root.join(name).exists();
    let read = |name: &str| fs::read_to_string(root.join(name)).unwrap_or_default();
    let first =
        |pairs: &[(&str, &'static str)]| pairs.iter().find(|(file, _)| has(file)).map(|(_, word)| *word);
    let (mut checks, mut setup) = (Vec::new(), None);
    let simple = [
        ("Cargo.toml", "cargo test"),
        ("go.mod", "go test ./..."),
        ("pom.xml", "mvn -q test"),
        ("gradlew", "./gradlew test"),
        ("mix.exs", "mix test"),
    ];
    checks.extend(simple.into_iter().filter(|(file, _)| has(file)).map(|(_, command)| command.to_owned()));
    if let Ok(package) =
        serde_json::from_str::<serde_json::Value>(read("package.json").trim_start_matches('\u{feff}'))
    {
        let locks = [
            ("pnpm-lock.yaml", "pnpm"),
            ("yarn.lock", "yarn"),
            ("bun.lock", "bun run"),
            ("bun.lockb", "bun run"),
            ("package-lock.json", "npm"),
        ];
        let tool = first(&locks);
        // `npm init` writes a test script that only fails.
        let has_tests =
            package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
        checks.extend(has_tests.then(|| format!("{} test", tool.unwrap_or("npm"))));
        let has_dependencies = ["dependencies", "devDependencies"].iter().any(|key| package[key].is_object());
        setup = (tool.is_none() && has_dependencies).then_some("npm install --no-package-lock");
    }
    let python = ["pyproject.toml", "requirements.txt", "requirements-dev.txt", "setup.py", "setup.cfg"]
        .map(read)
        .concat();
    if !python.is_empty() {
        let runner =
            first(&[("uv.lock", "uv run "), ("poetry.lock", "poetry run "), ("pdm.lock", "pdm run ")]);
        if runner.is_none() && has("requirements.txt") {
            setup = setup.or(Some("python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt"));
        }
        let runner = runner.unwrap_or_default();
        if python.contains("pytest") || has("pytest.ini") {
            checks.push(format!("{runner}pytest"));
        } else if has("tests") {
            checks.push(format!("{runner}python3 -m unittest discover -s tests"));
        }
    }
    if checks.is_empty() && read("Makefile").lines().any(|line| line.starts_with("test:")) {
        checks.push("make test".to_owned());
    }
    (checks, setup)
}
