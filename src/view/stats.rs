//! What the goals have taken: rounds, time, tokens and cost.

use std::collections::BTreeMap;

use serde::Serialize;

use super::style::{self, FAINT, paint};
use crate::api::GoalRecord;
use crate::event::{Effort, Event, Role, SCHEMA, Stamped, Usage};
use crate::id::GoalId;
use crate::text;

#[derive(Debug, Serialize)]
pub struct Stats {
    pub schema: u32,
    /// Those that have been worked on.
    pub goals: Vec<GoalStats>,
    pub total: Effort,
    /// How many claims each gate step sent back.
    pub refused: BTreeMap<String, usize>,
    /// From the evidence, and from the journal for the drafter and the reviewer, who work for no one goal.
    pub roles: BTreeMap<Role, Usage>,
    /// From the journal alone.
    pub agents: Vec<AgentStats>,
}

#[derive(Debug, Serialize)]
pub struct GoalStats {
    pub id: GoalId,
    pub title: String,
    pub state: &'static str,
    #[serde(flatten)]
    pub effort: Effort,
}

#[derive(Debug, Serialize)]
pub struct AgentStats {
    pub role: Role,
    pub model: String,
    pub turns: u32,
    pub failures: u32,
    pub usage: Usage,
}

impl Stats {
    pub fn new(records: &[GoalRecord], journal: impl Iterator<Item = Stamped>) -> Self {
        let goals = records.iter().filter_map(|record| {
            let effort = record.effort.filter(|effort| *effort != Effort::default())?;
            Some(GoalStats {
                id: record.id.clone(),
                title: record.title.clone(),
                state: record.state(),
                effort,
            })
        });
        let goals: Vec<GoalStats> = goals.collect();
        let mut total = Effort::default();
        for GoalStats { effort, .. } in &goals {
            total.rounds = total.rounds.saturating_add(effort.rounds);
            total.turns = total.turns.saturating_add(effort.turns);
            total.seconds += effort.seconds;
            total.usage += effort.usage;
        }
        let mut refused = BTreeMap::new();
        for refusal in records
            .iter()
            .flat_map(|record| &record.evidence)
            .flat_map(|evidence| &evidence.findings.refusals)
        {
            *refused.entry(refusal.step.name()).or_default() += 1;
        }
        let agents = agents(journal);
        let mut roles: BTreeMap<Role, Usage> = BTreeMap::new();
        for evidence in records.iter().flat_map(|record| &record.evidence) {
            for (role, usage) in &evidence.findings.usage_by_role {
                *roles.entry(*role).or_default() += *usage;
            }
        }
        for agent in &agents {
            if matches!(agent.role, Role::Drafter | Role::Reviewer) && agent.usage != Usage::default() {
                *roles.entry(agent.role).or_default() += agent.usage;
            }
        }
        Self { schema: SCHEMA, goals, total, refused, roles, agents }
    }

    pub fn text(&self) -> String {
        let row = |cells: &[&str]| cells.iter().map(|cell| (*cell).to_owned()).collect::<Vec<String>>();
        let effort = |name: &str, state: &str, effort: &Effort| {
            let counts = vec![effort.rounds.to_string(), effort.turns.to_string(), style::time(effort)];
            [row(&[name, state]), counts, effort.usage.cells().to_vec()].concat()
        };
        let mut parts = Vec::new();
        if !self.goals.is_empty() {
            let mut rows =
                vec![row(&["goal", "state", "rounds", "worker turns", "time", "tokens", "cached", "cost"])];
            rows.extend(self.goals.iter().map(|goal| effort(&goal.id, goal.state, &goal.effort)));
            rows.push(effort("total", "", &self.total));
            parts.push(style::table(&rows, 2..8));
        }
        if !self.refused.is_empty() {
            let steps: Vec<String> =
                self.refused.iter().map(|(step, count)| format!("{count} at {step}")).collect();
            parts.push(text::printable(&format!("claims refused: {}", steps.join(", "))));
        }
        if !self.roles.is_empty() {
            let mut rows = vec![row(&["role", "tokens", "cached", "cost"])];
            rows.extend(
                self.roles.iter().map(|(role, usage)| [row(&[role.name()]), usage.cells().to_vec()].concat()),
            );
            parts.push(style::table(&rows, 1..4));
        }
        if !self.agents.is_empty() {
            let mut rows = vec![row(&["agent", "model", "turns", "failures", "tokens", "cached", "cost"])];
            rows.extend(self.agents.iter().map(|agent| {
                let counts = vec![agent.turns.to_string(), agent.failures.to_string()];
                [row(&[agent.role.name(), &agent.model]), counts, agent.usage.cells().to_vec()].concat()
            }));
            parts.push(style::table(&rows, 2..7));
        }
        let mut usages = self
            .goals
            .iter()
            .map(|goal| goal.effort.usage)
            .chain(self.agents.iter().map(|agent| agent.usage));
        if usages.any(|usage| usage.tokens.is_none() || usage.cost.is_none()) {
            parts.push(paint(FAINT, "-: not recorded"));
        }
        if parts.is_empty() { "no goal has been worked on yet".to_owned() } else { parts.join("\n\n") }
    }
}

fn agents(journal: impl Iterator<Item = Stamped>) -> Vec<AgentStats> {
    let mut agents = BTreeMap::new();
    for stamped in journal {
        let (role, model, usage, failed) = match stamped.event {
            Event::TurnEnded { role, model, usage, .. } => (role, model, usage, false),
            Event::TurnFailed { role, model, usage, .. } => (role, model, usage, true),
            _ => continue,
        };
        let new = AgentStats { role, model: model.clone(), turns: 0, failures: 0, usage: Usage::default() };
        let agent = agents.entry((role, model)).or_insert(new);
        agent.turns += 1;
        agent.failures += u32::from(failed);
        agent.usage += usage;
    }
    agents.into_values().collect()
}
