//! What a prompt may draw on, and how much of it each role may see.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::bounds;
use crate::event::Role;
use crate::id::GoalId;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub plan_path: String,
    /// The current plan, or its working part if it is long.
    pub plan: String,
    /// The confirmed prose before the goals.
    pub context: String,
    pub background: Background,
    /// The setting. A prompt has it only where images are in play.
    pub vision_assist: bool,
    pub id: GoalId,
    pub title: String,
    pub contract: String,
    pub criteria: Vec<String>,
    pub tasks: Vec<(String, bool)>,
    pub todo: Vec<String>,
    /// What the gate will run.
    pub commands: Vec<String>,
    pub protected: Vec<String>,
    /// Those of `commands` and of `protected` that the contract does not name.
    pub plan_checks: Vec<String>,
    pub other_protected: Vec<String>,
    pub base: String,
    pub head: String,
    /// `verify` commands that passed at the base.
    pub already_passing: Vec<String>,
    /// `setup` and `checks` that failed at the base, and are to be mended.
    pub broken_at_base: Vec<String>,
    /// The supervisor's direction.
    pub instruction: Option<String>,
    /// The person's words and answers.
    pub guidance: Vec<String>,
    /// Why the last claim was refused, or what else happened since the last turn.
    pub feedback: Option<String>,
    /// Why this role's last reply did not count.
    pub no_verdict: Option<String>,
    /// Earlier rounds, a line each, for an agent that retains nothing.
    pub history: Vec<String>,
    /// The worker's summary.
    pub claim: Option<String>,
    pub diff: String,
    pub changed_tests: Vec<String>,
    /// Protected files that changed before the base.
    pub changed_while_queued: Vec<String>,
    /// What glla found about the tests, such as old ones that were removed or changed. A line each.
    pub test_notes: Vec<String>,
    pub checks: Vec<CheckBrief>,
    /// How many commands of done goals passed again. They are not among `checks`.
    pub rechecks: usize,
    /// Those of this goal's earlier audits.
    pub earlier_objections: Vec<String>,
    /// What the exam calls that does not exist yet.
    pub interface: Option<String>,
    /// The exam that failed. Only the examiner sees it.
    pub exam: Option<ExamBrief>,
    /// The reason for each amendment of the exam. The worker and the supervisor never see them.
    pub amendments: Vec<String>,
    pub last_goal: bool,
    /// The worker's recent output, for a look-in.
    pub activity: String,
    /// The evidence file, for a follow-up review.
    pub evidence: String,
    pub iteration: Option<Iteration>,
    pub draft: Option<DraftBrief>,
    pub round: u32,
    pub rounds: Option<u32>,
}

/// What a goal needs of the rest of the plan. A shortened conversation starts from this.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Background {
    /// The prose before the goals, as it stands now.
    pub purpose: String,
    pub interview: Vec<String>,
    pub future_work: Vec<String>,
    pub learnings: Vec<String>,
    pub recaps: Vec<String>,
    pub next_goals: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckBrief {
    pub command: String,
    pub exit: String,
    pub output: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ExamBrief {
    pub files: Vec<String>,
    pub command: String,
    pub exit: String,
    pub output: String,
    pub may_amend: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Iteration {
    pub number: u32,
    pub measure: Option<String>,
    /// `min` or `max`.
    pub direction: Option<String>,
    pub best: Option<f64>,
    pub stuck: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DraftBrief {
    /// `plan`, `goal`, `list`, `loop`, or `items` to split loose prose with no interview.
    pub kind: String,
    pub request: String,
    pub research: bool,
    pub interview: Vec<String>,
    pub may_propose: bool,
    pub proposal: Option<String>,
}

impl Brief {
    /// The part that `role` may see. It is cut here, not in the prompts, so that no override can widen it.
    pub(super) fn seen_by(&self, role: Role, retained: bool) -> Self {
        let mut seen = match role {
            Role::Supervisor | Role::Worker | Role::Drafter => Self {
                history: if retained { Vec::new() } else { self.history.clone() },
                exam: None,
                amendments: Vec::new(),
                ..self.clone()
            },
            Role::Auditor => Self {
                guidance: self.guidance.clone(),
                earlier_objections: self.earlier_objections.clone(),
                amendments: self.amendments.clone(),
                ..self.promise_and_facts()
            },
            Role::Examiner => Self {
                // It must hear the answer to its own question.
                guidance: self.guidance.clone(),
                interface: self.interface.clone(),
                exam: self.exam.clone(),
                amendments: self.amendments.clone(),
                ..self.promise_and_facts()
            },
            Role::Reviewer => Self {
                plan: self.plan.clone(),
                background: self.background.clone(),
                evidence: self.evidence.clone(),
                ..self.promise_and_facts()
            },
        };
        bounds::apply(&mut seen);
        seen.vision_assist &= seen.has_images_in_play();
        seen
    }

    fn has_images_in_play(&self) -> bool {
        static VISUAL: LazyLock<Regex> = LazyLock::new(|| {
            let words =
                "screenshot|image|picture|photo|chart|plot|diagram|mock-?up|icon|logo|visual|visually";
            let files = "png|jpe?g|gif|webp|svg|pdf|css";
            Regex::new(&format!(r"(?i-u)\b(?:{words}|{files})s?\b")).expect("the pattern is valid")
        });
        let asked = self.draft.iter().flat_map(|draft| draft.interview.iter().chain([&draft.request]));
        let words =
            [&self.contract, &self.context].into_iter().chain(&self.instruction).chain(&self.guidance);
        let files = self.diff.lines().filter(|line| line.starts_with("diff --git "));
        words
            .chain(&self.todo)
            .chain(asked)
            .map(String::as_str)
            .chain(files)
            .any(|words| VISUAL.is_match(words))
    }

    /// What the person confirmed and what glla observed, with no word from another agent.
    fn promise_and_facts(&self) -> Self {
        Self {
            plan_path: self.plan_path.clone(),
            context: self.context.clone(),
            vision_assist: self.vision_assist,
            id: self.id.clone(),
            title: self.title.clone(),
            contract: self.contract.clone(),
            criteria: self.criteria.clone(),
            commands: self.commands.clone(),
            protected: self.protected.clone(),
            base: self.base.clone(),
            head: self.head.clone(),
            already_passing: self.already_passing.clone(),
            no_verdict: self.no_verdict.clone(),
            diff: self.diff.clone(),
            changed_tests: self.changed_tests.clone(),
            changed_while_queued: self.changed_while_queued.clone(),
            test_notes: self.test_notes.clone(),
            checks: self.checks.clone(),
            rechecks: self.rechecks,
            ..Self::default()
        }
    }
}
