//! What the state machine keeps across restarts. It is private state: the plan and the refs outrank it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::memory_0_1;
use super::outage::Outage;
use crate::config::{AgentSpec, Settings};
use crate::error::{Context, Result};
use crate::event::{Effort, Outcome, Role, Usage};
use crate::evidence::Findings;
use crate::gate::Progress;
use crate::id::{CommitId, ContractHash, GoalId};
use crate::process::Process;
use crate::project::{Project, Trace};
use crate::store::private;

const SCHEMA: u32 = 2;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub schema: u32,
    /// The live goal's.
    pub attempt: Option<Attempt>,
    pub blocks: BTreeMap<GoalId, Block>,
    /// What the claims of an agent that is not the run's own have found and spent.
    pub claims: BTreeMap<GoalId, Attempt>,
    pub outages: BTreeMap<Role, Outage>,
    /// A review that passed, and waits for `goals complete`.
    pub approved: Option<Attempt>,
    /// While an agent or a check could have written the plan: the unproven ticks that were there before.
    pub ticks_before: Option<BTreeSet<GoalId>>,
    pub paused: bool,
    /// Set while a run works, so that one that was killed can be told from one that ended.
    pub working: bool,
    /// What stopped the last run, if that was a fault of the settings or the surroundings.
    pub fault: Option<String>,
    pub look_in_minutes: Option<f64>,
    pub models: BTreeMap<Role, String>,
    /// A person's guidance that waits for a goal to start.
    pub guidance: Vec<String>,
    /// Answers to goals that were rolled back, for when they start again.
    pub answers: BTreeMap<GoalId, Vec<String>>,
    /// Done goals that the follow-up reviewer has yet to read.
    pub unreviewed: Vec<GoalId>,
    /// What the run has spent. A run that was killed hands it on to the next.
    pub run_usage: Usage,
}

/// One goal's way from its base to an ending.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub id: GoalId,
    pub contract: ContractHash,
    pub base: CommitId,
    pub is_loop: bool,
    pub phase: Phase,
    #[serde(flatten)]
    pub trace: Trace,
    pub counters: Counters,
    /// The states of the files that the worker's turns have ended on.
    pub seen: Vec<String>,
    pub findings: Findings,
    /// The terms under which the baseline was taken, and its commit. A loop's base moves on from there.
    pub baseline_terms: Option<String>,
    pub baseline_commit: Option<CommitId>,
    /// How far the latest claim has come; `None` until it has been inspected.
    pub gate: Option<Progress>,
    /// Whether the claim has failed the exam, and the examiner has yet to say why.
    pub has_failed_exam: bool,
    /// Those of this goal's earlier audits.
    pub objections: Vec<String>,
    pub instruction: Option<String>,
    pub feedback: Option<String>,
    pub claim: Option<String>,
    pub todo: Vec<String>,
    /// How much of the person's guidance the worker's latest turn was given, and how much a turn that replied was.
    pub guidance_sent: usize,
    pub guidance_heard: usize,
    pub history: Vec<String>,
    /// Why each of the latest replies in a row gave no verdict.
    pub no_verdicts: Vec<String>,
    pub asked_about_jobs: bool,
    /// Why a loop ends after this iteration.
    pub finish: Option<String>,
    pub next_iteration: Option<Timestamp>,
}

/// What the limits count. `goal resume` starts them afresh.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    pub refused: u32,
    pub stalled: u32,
    /// The worker turns of a loop's present iteration.
    pub iteration_turns: u32,
    pub effort: Effort,
}

/// What a goal needs next.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Baseline,
    Direct,
    Work,
    Settle(TurnEnd),
    Wait(Vec<Process>),
    /// A claim is on its way through the gate.
    Gate,
    RollBack {
        outcome: Outcome,
        reason: String,
    },
    Keep,
    Discard,
    /// A loop is between iterations.
    Rest,
}

/// How a worker's turn ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnEnd {
    Claim,
    Continue { research: bool },
    Wait { pids: Vec<u32> },
    CutShort,
    Crash,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Block {
    pub reason: String,
    pub options: Vec<String>,
    pub recommended: Option<String>,
    /// The paths that the worker asks to change. The first option allows it.
    pub may_change: Vec<String>,
    /// The contract that it was blocked under. Confirming another one lifts the block.
    pub contract: Option<ContractHash>,
    /// Whether its work is to be rolled back, so that the queue can go on.
    pub skip: bool,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            schema: SCHEMA,
            attempt: None,
            blocks: BTreeMap::new(),
            claims: BTreeMap::new(),
            outages: BTreeMap::new(),
            approved: None,
            ticks_before: None,
            paused: false,
            working: false,
            fault: None,
            look_in_minutes: Some(60.0),
            models: BTreeMap::new(),
            guidance: Vec::new(),
            answers: BTreeMap::new(),
            unreviewed: Vec::new(),
            run_usage: Usage::default(),
        }
    }
}

impl Memory {
    /// Empty if there is none. If it is damaged, the refs still hold the goal's base.
    pub fn read(project: &Project) -> serde_json::Result<Self> {
        let Some(mut stored) = private::load_latest(&path(project))? else { return Ok(Self::default()) };
        if stored["schema"] == 1 {
            memory_0_1::migrate(&mut stored);
        }
        Ok(Self { schema: SCHEMA, ..serde_json::from_value(stored)? })
    }

    /// For those who only look. The next run tells of any damage.
    pub fn load(project: &Project) -> Self {
        Self::read(project).unwrap_or_default()
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        private::save_latest(&path(project), self)
    }

    /// Waits until what was saved is on the disk.
    pub fn sync(project: &Project) -> Result<()> {
        File::open(path(project)).and_then(|file| file.sync_data()).cannot("save the run's state")
    }

    /// The role's agents in the order that they are tried, with the model that a person has set.
    pub fn chain(&self, settings: &Settings, role: Role) -> Vec<AgentSpec> {
        let mut chain = settings.chain(role.name());
        if let Some((first, model)) = chain.first_mut().zip(self.models.get(&role))
            && !settings.forbids(model)
        {
            first.model = Some(model.clone());
        }
        chain
    }

    pub fn turn_is_open(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| attempt.trace.turn_open)
    }

    /// The long jobs that the worker waits for, which outlive the coordinator.
    pub fn awaited(&self) -> Vec<Process> {
        let Some(attempt) = &self.attempt else { return Vec::new() };
        if let Phase::Wait(processes) = &attempt.phase {
            return processes.clone();
        }
        let Phase::Settle(TurnEnd::Wait { pids }) = &attempt.phase else { return Vec::new() };
        pids.iter().copied().filter_map(Process::find).collect()
    }
}

impl Block {
    /// Whether this answer is a yes to the worker's wish to change some paths.
    pub fn is_allowed_by(&self, answer: &str) -> bool {
        let word = answer.trim().trim_end_matches(['.', '!']).to_lowercase();
        let is_yes = ["y", "yes", "ok"].contains(&word.as_str())
            || self.options.first().is_some_and(|yes| yes == answer);
        is_yes && !self.may_change.is_empty()
    }
}

impl Attempt {
    /// Takes the claim through the gate from its first step.
    pub fn enter_gate(&mut self) {
        self.phase = Phase::Gate;
        self.gate = None;
        self.has_failed_exam = false;
    }

    /// Whether the person has said something that the worker has not yet replied to.
    pub fn has_unheard_guidance(&self) -> bool {
        self.guidance_heard < self.findings.guidance.len()
    }

    /// The commit that is being judged, or else the base.
    pub fn claimed(&self) -> &CommitId {
        self.gate.as_ref().map_or(&self.base, |progress| &progress.checkpoint().head)
    }

    pub fn count_turn(&mut self) {
        self.counters.effort.turns += 1;
        self.counters.iteration_turns += 1;
    }
}

/// Adds to a list that keeps only its newest `limit` items.
pub fn push_capped<T>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>, limit: usize) {
    list.extend(items);
    list.drain(..list.len().saturating_sub(limit));
}

fn path(project: &Project) -> PathBuf {
    project.state_dir.join(format!("state-{}.jsonl", project.scope()))
}
