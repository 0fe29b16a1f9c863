//! The `setup` that a commit's lock files imply.

use serde_json::Value;

use crate::error::Result;
use crate::repo::Repo;
use crate::text;

struct Tool {
    lock: &'static str,
    manifest: &'static str,
    command: &'static str,
    /// The folder that the command fills, if it is in the project.
    product: Option<&'static str>,
}

/// Of the tools that share a manifest, the first with a lock file wins.
const TOOLS: [Tool; 13] = [
    node("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    node("yarn.lock", "yarn install --frozen-lockfile"),
    node("bun.lock", "bun install --frozen-lockfile"),
    node("bun.lockb", "bun install --frozen-lockfile"),
    node("package-lock.json", "npm ci --no-audit --no-fund"),
    node("npm-shrinkwrap.json", "npm ci --no-audit --no-fund"),
    python("uv.lock", "uv sync --frozen"),
    python("poetry.lock", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"),
    python("pdm.lock", "pdm sync"),
    Tool {
        lock: "Pipfile.lock",
        manifest: "Pipfile",
        command: "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev",
        product: Some(".venv"),
    },
    Tool { lock: "Gemfile.lock", manifest: "Gemfile", command: "bundle install", product: None },
    Tool {
        lock: "composer.lock",
        manifest: "composer.json",
        command: "composer install --no-interaction",
        product: Some("vendor"),
    },
    Tool { lock: "mix.lock", manifest: "mix.exs", command: "mix deps.get", product: Some("deps") },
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

pub struct Inferred {
    pub command: &'static str,
    pub product: Option<&'static str>,
    /// Changes when the lock file or a manifest does. `None` if the install runs the project's own scripts, which
    /// may read any file.
    pub stamp: Option<String>,
}

pub fn infer(repo: &Repo, commit: &str) -> Result<Vec<Inferred>> {
    let mut chosen: Vec<&Tool> = Vec::new();
    for tool in &TOOLS {
        if chosen.iter().all(|other| other.manifest != tool.manifest)
            && repo.blob_id(commit, tool.lock)?.is_some()
        {
            chosen.push(tool);
        }
    }
    let files = if chosen.is_empty() { Vec::new() } else { repo.files(commit, "")? };
    let inferred = chosen.into_iter().map(|tool| {
        // A workspace has manifests in its members' folders too.
        let is_input = |path: &str| path == tool.lock || path.rsplit('/').next() == Some(tool.manifest);
        let (mut inputs, mut is_scripted) = (String::new(), false);
        for (path, blob) in files.iter().filter(|(path, _)| is_input(path)) {
            inputs.extend([path.as_str(), blob]);
            is_scripted |= path != tool.lock && runs_scripts(&repo.read(commit, path)?.unwrap_or_default());
        }
        let stamp = (!is_scripted).then(|| text::sha256(inputs));
        Ok(Inferred { command: tool.command, product: tool.product, stamp })
    });
    inferred.collect()
}

fn runs_scripts(manifest: &[u8]) -> bool {
    let manifest: Value = serde_json::from_slice(manifest).unwrap_or_default();
    let mut scripts = INSTALL_SCRIPTS.iter().filter_map(|name| manifest["scripts"].get(name));
    scripts.any(|script| !HOOK_SCRIPTS.iter().any(|hooks| script == hooks))
}

const fn node(lock: &'static str, command: &'static str) -> Tool {
    Tool { lock, manifest: "package.json", command, product: Some("node_modules") }
}

const fn python(lock: &'static str, command: &'static str) -> Tool {
    Tool { lock, manifest: "pyproject.toml", command, product: Some(".venv") }
}
