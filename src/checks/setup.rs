//! The `setup` that a commit's lock files and manifests imply.

use std::collections::BTreeSet;

use serde_json::Value;

use super::python;
use crate::error::Result;
use crate::plan::Plan;
use crate::repo::Repo;
use crate::text;

struct Tool {
    lock: &'static str,
    manifest: &'static str,
    command: &'static str,
}

/// Of the tools that share a manifest, the first with a lock file wins.
const TOOLS: [Tool; 13] = [
    tool("pnpm-lock.yaml", "package.json", "pnpm install --frozen-lockfile"),
    tool("yarn.lock", "package.json", "yarn install --frozen-lockfile"),
    tool("bun.lock", "package.json", "bun install --frozen-lockfile"),
    tool("bun.lockb", "package.json", "bun install --frozen-lockfile"),
    tool("package-lock.json", "package.json", "npm ci --no-audit --no-fund"),
    tool("npm-shrinkwrap.json", "package.json", "npm ci --no-audit --no-fund"),
    tool("uv.lock", "pyproject.toml", "uv sync --frozen"),
    tool(
        "poetry.lock",
        "pyproject.toml",
        "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction",
    ),
    tool("pdm.lock", "pyproject.toml", "pdm sync"),
    tool("Pipfile.lock", "Pipfile", "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev"),
    tool("Gemfile.lock", "Gemfile", "bundle install"),
    tool("composer.lock", "composer.json", "composer install --no-interaction"),
    tool("mix.lock", "mix.exs", "mix deps.get"),
];
/// Manifests that glla has no command for.
const OTHER_MANIFESTS: [&str; 3] = ["environment.yml", "environment.yaml", "renv.lock"];
/// Settings that change what an install makes.
const TOOL_SETTINGS: [&str; 7] =
    [".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "bunfig.toml", "uv.toml", ".python-version"];
/// A package under one of these is a sample or someone else's, unless a command of the plan names its folder.
const SAMPLE_FOLDERS: [&str; 18] = [
    "bench",
    "benchmarks",
    "demo",
    "doc",
    "docs",
    "example",
    "examples",
    "fixtures",
    "__fixtures__",
    "node_modules",
    "samples",
    "template",
    "templates",
    "test",
    "testdata",
    "tests",
    "third_party",
    "vendor",
];
const INSTALL_SCRIPTS: [&str; 7] = [
    "preinstall",
    "install",
    "postinstall",
    "prepublish",
    "prepare",
    "post-install-cmd",
    "post-autoload-dump",
];
/// A script that only installs git hooks makes nothing that a check reads.
const HOOK_SCRIPTS: [&str; 4] = ["husky", "husky install", "lefthook install", "simple-git-hooks"];
/// How manifests and lock files say that the install copies, or patches with, the project's own files.
const LOCAL_SOURCES: [&str; 9] = [
    "\"file:",
    " file:",
    "patch:",
    "patchedDependencies",
    "\"injected\"",
    "directory = ",
    "\"directory\"",
    "path = \"",
    "\"type\": \"path\"",
];

#[derive(Debug, Default, PartialEq)]
pub struct Setup {
    pub installs: Vec<Install>,
    /// The same for two commits that would install the same. `None` if an install may read any of the project's files.
    pub stamp: Option<String>,
    /// The manifests whose dependencies nothing installs.
    pub unknown: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Install {
    /// Empty, or with a slash at its end.
    pub folder: String,
    pub command: String,
    /// Such an install builds the project itself, and is quick when all else is there. It runs for every commit.
    pub is_python: bool,
}

/// `files` are the commit's paths and blobs, sorted.
pub fn infer(repo: &Repo, commit: &str, files: &[(String, String)], plan: &Plan) -> Result<Setup> {
    let is_input = |name: &str| {
        TOOLS.iter().any(|tool| name == tool.lock || name == tool.manifest)
            || python::is_manifest(name)
            || OTHER_MANIFESTS.contains(&name)
            || TOOL_SETTINGS.contains(&name)
    };
    let (mut inputs, mut samples) = (Vec::new(), Vec::new());
    for (path, _) in files {
        let (folder, name) = split(path);
        let is_sample =
            || folder.split('/').any(|part| part.starts_with('.') || SAMPLE_FOLDERS.contains(&part));
        if is_input(name) {
            let content = String::from_utf8_lossy(&repo.read(commit, path)?.unwrap_or_default()).into_owned();
            let is_ours = !is_sample() || mentions(plan, folder.trim_end_matches('/'));
            if is_ours { &mut inputs } else { &mut samples }.push((path.as_str(), content));
        }
    }
    let mut setup = from_inputs(&inputs, files, plan);
    // A file of requirements can name another, and a member of a workspace can lie anywhere.
    let names_others =
        |line: &str| ["-r", "-c", "--requirement", "--constraint"].iter().any(|flag| line.starts_with(flag));
    let has_includes =
        inputs.iter().any(|(path, content)| path.ends_with(".txt") && content.lines().any(names_others));
    if inputs
        .iter()
        .any(|(path, content)| path.ends_with("pnpm-workspace.yaml") || content.contains("\"workspaces\""))
    {
        inputs.extend(samples);
    }
    let is_named = |path: &str| {
        let may_be_included =
            path.ends_with(".txt") || path.ends_with(".in") || path.contains("requirements");
        (has_includes && may_be_included) || path.ends_with(".tgz") || is_input(split(path).1)
    };
    let named = files.iter().filter(|(path, _)| is_named(path)).map(|(path, blob)| format!("{path} {blob} "));
    let commands = setup.installs.iter().map(|install| install.command.clone());
    if !inputs.iter().any(|(path, content)| reads_own_files(split(path).1, content)) {
        setup.stamp = Some(text::sha256(named.chain(commands).collect::<String>()));
    }
    Ok(setup)
}

fn from_inputs(inputs: &[(&str, String)], files: &[(String, String)], plan: &Plan) -> Setup {
    let mut setup = Setup::default();
    // Each manifest name that is installed, with the folder whose install covers the folders below it too.
    let mut covered: Vec<(&str, &str)> = Vec::new();
    for folder in inputs.iter().map(|(path, _)| split(path).0).collect::<BTreeSet<_>>() {
        let read =
            |name: &str| Some(inputs.iter().find(|(path, _)| split(path) == (folder, name))?.1.clone());
        let mut add = |command: &str, is_python| {
            let command = match shlex::try_quote(folder.trim_end_matches('/')) {
                Ok(quoted) if !folder.is_empty() => format!("cd ./{quoted}; {command}"),
                Ok(_) | Err(_) => command.to_owned(),
            };
            setup.installs.push(Install { folder: folder.to_owned(), command, is_python });
        };
        for tool in &TOOLS {
            if read(tool.lock).is_some() && !covered.contains(&(tool.manifest, folder)) {
                covered.push((tool.manifest, folder));
                add(tool.command, matches!(tool.manifest, "pyproject.toml" | "Pipfile"));
            }
        }
        let is_covered = |covered: &[(&str, &str)], name: &str| {
            covered.iter().any(|(manifest, above)| *manifest == name && folder.starts_with(above))
        };
        if !is_covered(&covered, "pyproject.toml") && !is_covered(&covered, "Pipfile") {
            let has_src = files.iter().any(|(path, _)| path.starts_with(&format!("{folder}src/")));
            if let Some(command) = python::install(&read, has_src, mentions(plan, "pytest")) {
                covered.push(("pyproject.toml", folder));
                add(&command, true);
            }
        }
        let manifests = ["package.json", "Pipfile", "Gemfile", "composer.json", "mix.exs"];
        for name in manifests.into_iter().chain(OTHER_MANIFESTS) {
            let has_dependencies =
                |content: String| name != "package.json" || content.contains("ependencies\"");
            if !is_covered(&covered, name) && read(name).is_some_and(has_dependencies) {
                setup.unknown.push(format!("{folder}{name}"));
            }
        }
    }
    setup
}

fn reads_own_files(name: &str, content: &str) -> bool {
    let is_path = |line: &str| line.starts_with(['.', '/']);
    if name.ends_with(".txt") && content.lines().any(is_path) {
        return true;
    }
    // A packed dependency is one file, which the stamp covers.
    let is_local = |(at, _): (usize, &str)| {
        !content[at + 1..]
            .split(['"', '\n'])
            .next()
            .unwrap_or_default()
            .trim_end_matches([':', '\'', '}'])
            .ends_with(".tgz")
    };
    if !python::MANIFESTS.contains(&name)
        && LOCAL_SOURCES.iter().flat_map(|words| content.match_indices(words)).any(is_local)
    {
        return true;
    }
    let manifest: Value = serde_json::from_str(content).unwrap_or_default();
    let mut scripts = INSTALL_SCRIPTS.iter().filter_map(|name| manifest["scripts"].get(name));
    // Composer writes a map of the project's classes, and npm builds a native addon by itself.
    manifest.get("autoload").is_some()
        || manifest.get("gypfile").is_some()
        || scripts.any(|script| !HOOK_SCRIPTS.iter().any(|hooks| script == hooks))
}

/// Whether a command of the plan holds these words.
fn mentions(plan: &Plan, words: &str) -> bool {
    let verifies = plan.goals.iter().flat_map(|goal| &goal.verify).map(|verify| &verify.command);
    let measures = plan.goals.iter().filter_map(|goal| goal.loop_rules.as_ref()?.measure.as_ref());
    plan.terms.checks.iter().chain(verifies).chain(measures).any(|command| {
        let mut parts = command.split(|letter: char| letter.is_whitespace() || ";&|()'\"=".contains(letter));
        parts.any(|part| part.trim_start_matches("./").trim_end_matches('/') == words)
    })
}

/// The folder, with its slash, and the name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

const fn tool(lock: &'static str, manifest: &'static str, command: &'static str) -> Tool {
    Tool { lock, manifest, command }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inferred(inputs: &[(&str, &str)], verify: &str) -> (Vec<String>, Vec<String>) {
        let files: Vec<_> = inputs.iter().map(|(path, _)| (path.to_string(), String::new())).collect();
        let inputs: Vec<_> = inputs.iter().map(|(path, content)| (*path, content.to_string())).collect();
        let plan = Plan::parse(&format!("- [ ] goal: a\n  - verify: `{verify}`\n"));
        let setup = from_inputs(&inputs, &files, &plan);
        let short = |install: Install| install.command.rsplit("--quiet ").next().unwrap().to_owned();
        (setup.installs.into_iter().map(short).collect(), setup.unknown)
    }

    #[test]
    fn each_lock_file_gets_its_install_and_a_workspace_gets_one() {
        let needy = r#"{"dependencies": {"a": "1"}}"#;
        let files = [
            ("my web/pnpm-lock.yaml", ""),
            ("my web/package-lock.json", ""),
            ("my web/member/package.json", needy),
            ("api/uv.lock", ""),
            ("api/requirements.txt", "flask"),
            ("cli/package.json", needy),
            ("plain/package.json", "{}"),
        ];
        let (commands, unknown) = inferred(&files, "true");
        assert_eq!(commands, ["cd ./api; uv sync --frozen", "cd ./'my web'; pnpm install --frozen-lockfile"]);
        assert_eq!(unknown, ["cli/package.json"]);
    }

    #[test]
    fn a_python_project_with_no_lock_file_is_installed_if_it_needs_anything() {
        let project = "[build-system]\n[project]\nname = 'calc'\ndependencies = ['six>=1']\n\
                       [project.optional-dependencies]\ntest = ['mock']\n";
        let commands = |files: &[(&str, &str)]| inferred(files, "python -m pytest").0;
        assert_eq!(commands(&[("pyproject.toml", project), ("src/a.py", "")]), ["-e . 'six>=1' mock pytest"]);
        assert_eq!(commands(&[("requirements.txt", "six\n")]), ["-r requirements.txt pytest"]);
        assert_eq!(
            commands(&[("pyproject.toml", "[tool.ruff]\n"), ("requirements.txt", "# none\n")]),
            [""; 0]
        );
    }

    #[test]
    fn an_install_that_copies_the_projects_files_is_never_reused() {
        assert!(reads_own_files("package.json", r#"{"dependencies": {"lib": "file:lib"}}"#));
        assert!(reads_own_files("package.json", r#"{"scripts": {"prepare": "tsc"}}"#));
        assert!(reads_own_files("requirements.txt", "six\n./lib\n"));
        assert!(!reads_own_files("package.json", r#"{"scripts": {"prepare": "husky"}}"#));
        assert!(!reads_own_files("package.json", r#"{"dependencies": {"lib": "file:lib-1.0.0.tgz"}}"#));
    }
}
