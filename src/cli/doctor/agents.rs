//! The doctor's look at each role's agents and at the pi extension.

use std::env;

use super::{Finding, Level};
use crate::agent::{self, AgentPool, PRESETS, Profile, Workspace};
use crate::api;
use crate::cli::Context;
use crate::config::{AgentSpec, Backend, Preset, Settings};
use crate::error::{Context as _, Error, Result};
use crate::event::Role;
use crate::pi::{self, Installed};
use crate::run::Memory;

const USUAL_MEND: &str =
    "start the agent by hand to see why, or choose another under `agents` in the settings";

/// Starts each agent as a run would, and ends it before any prompt.
pub fn examine(context: &Context, settings: &Settings, report: &mut dyn FnMut(Finding)) -> Result<()> {
    let (workspace, memory) = match context.project() {
        Ok(project) => (crate::run::workspace(project), Memory::load(project)),
        Err(_) => {
            let worktree = env::current_dir().cannot("read the current folder")?;
            (Workspace { worktree, ..Workspace::default() }, Memory::default())
        }
    };
    api::block_on(async {
        let pool = AgentPool::new(workspace);
        let mut tried: Vec<(Role, AgentSpec, Result<Profile>)> = Vec::new();
        for role in Role::ALL {
            let chain = memory.chain(settings, role);
            if chain.is_empty() {
                let effect = if role == Role::Examiner {
                    "goals get no exam"
                } else {
                    "that step of the gate is dropped"
                };
                report(Finding::ok(role.name(), format!("none, so {effect}")));
            }
            for (position, spec) in chain.into_iter().enumerate() {
                // pi starts with none of the user's extensions for a role that is not retained.
                let is_alike =
                    |other: Role| spec.backend != Backend::Pi || other.is_retained() == role.is_retained();
                let outcome = match tried.iter().find(|(other, same, _)| *same == spec && is_alike(*other)) {
                    Some((.., Ok(profile))) => Ok(profile.clone()),
                    _ => pool.probe(role, &spec).await,
                };
                let mut finding = describe(role, &spec, settings, outcome.clone());
                if position > 0 {
                    finding.message = format!("fallback {position}: {}", finding.message);
                }
                let stops_a_run = position == 0 && !matches!(role, Role::Drafter | Role::Reviewer);
                if finding.level == Level::Fault && !stops_a_run {
                    finding.level = Level::Warning;
                }
                report(finding);
                tried.push((role, spec, outcome));
            }
        }
        Ok(())
    })
}

pub fn extension(context: &Context) -> Finding {
    const SUBJECT: &str = "pi extension";
    let standing = match pi::standing(context.project().ok().map(|project| project.root())) {
        Ok(standing) => standing,
        Err(error) => return Finding::fault(SUBJECT, error, "set PI_CODING_AGENT_DIR"),
    };
    match (&standing.installed, standing.clash_warning()) {
        (Installed::Absent, _) => {
            Finding::ok(SUBJECT, "not installed; `glla pi install` adds glla's slash commands to pi")
        }
        (Installed::Other(version), _) => Finding::warning(
            SUBJECT,
            format!("the installed one ({version}) is not this glla's"),
            "run `glla pi install`",
        ),
        (Installed::Current, Some(clash)) => {
            let (message, mend) = with_mend(&clash);
            Finding::warning(SUBJECT, message, mend.unwrap_or_default())
        }
        (Installed::Current, None) => Finding::ok(SUBJECT, standing.folder.display().to_string()),
    }
}

/// What to do, if the worker is to be pi, pi is absent, and another known agent is on PATH.
pub fn way_without_pi(context: &Context) -> Option<String> {
    let worker = super::settings(context).ok()?.chain(Role::Worker.name()).into_iter().next()?;
    lacks_pi(&worker).then(other_agent).flatten()
}

fn lacks_pi(spec: &AgentSpec) -> bool {
    spec.backend == Backend::Pi && spec.command.is_empty() && which::which("pi").is_err()
}

/// One that is ready to use comes before one that needs its adapter.
fn other_agent() -> Option<String> {
    let select = |preset: Preset| format!("glla config set --global agents.default.preset {}", preset.name());
    let is_there = |program: &str| which::which(program).is_ok();
    let ready = PRESETS.into_iter().find(|preset| is_there(agent::installation(*preset).0[0]));
    let (preset, command) = ready.map(|preset| (preset, select(preset))).or_else(|| {
        let preset = PRESETS.into_iter().find(|preset| is_there(preset.name()))?;
        Some((preset, format!("npm install -g {} && {}", agent::installation(preset).1, select(preset))))
    })?;
    Some(format!("to use {}, which is on PATH, run `{command}`", preset.name()))
}

fn describe(role: Role, spec: &AgentSpec, settings: &Settings, outcome: Result<Profile>) -> Finding {
    let Profile { version, model } = match outcome {
        Ok(profile) => profile,
        Err(error) => {
            let words = error.message.trim_start_matches(&format!("the {role} cannot start: "));
            let (message, mend) = with_mend(words);
            // The agent's own mend for a missing pi ends by pointing here.
            let mend = mend.map(|mend| mend.replace("(`glla doctor`)", "under `agents` in the settings"));
            let hint = lacks_pi(spec).then(other_agent).flatten().or(mend);
            return Finding::fault(role.name(), Error { message, hint, ..error }, USUAL_MEND);
        }
    };
    let model = model.or(spec.model.clone());
    let program = AgentSpec { model: None, ..spec.clone() }.label();
    let mut message = [Some(program), version.clone()].into_iter().flatten().collect::<Vec<_>>().join(" ");
    message += &match (&model, spec.backend) {
        (Some(model), _) => format!(", model {model}"),
        (None, Backend::Command) => ", a command".to_owned(),
        (None, _) => ", its default model".to_owned(),
    };

    let finding = if model.as_ref().is_some_and(|model| settings.forbids(model)) {
        let error = Error::usage(format!("{message}, which is in `forbidden_models`"));
        Finding::fault(role.name(), error, &format!("set `agents.{role}.model` to another"))
    } else if settings.limits.counts_usage() && !agent::reports_usage(spec) {
        let message = format!("{message}; it does not report all that it spends");
        Finding::warning(role.name(), message, "bound it with `limits.time` or `limits.turns` too")
    } else {
        Finding::ok(role.name(), message)
    };
    Finding { version, model, ..finding }
}

/// Parts words of the form `FAULT; MEND`. What an agent printed follows on later lines, and stays with the fault.
fn with_mend(words: &str) -> (String, Option<String>) {
    let (first, printed) = words.split_at(words.find('\n').unwrap_or(words.len()));
    match first.split_once("; ") {
        Some((fault, mend)) => (format!("{fault}{printed}"), Some(mend.to_owned())),
        None => (words.to_owned(), None),
    }
}
