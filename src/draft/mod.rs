//! The rules of the interview that ends in a plan, for the terminal and for pi alike.
//!
//! A draft is kept apart from the plan until the person says Ready. So no run can take it up early, and giving it up
//! has nothing to undo.

mod graft;
mod kept;
mod merge;
mod rules;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use graft::{is_unwritten, new_goals, without_template};
pub use kept::{Kept, plan_text};

use crate::agent::DraftBrief;
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{self, Edit, Place, Plan, Section, Terms};
use crate::text;

/// How often in a row the drafter may try again before the draft is given up.
pub const SEND_BACKS: usize = 3;

/// Runs a loop's measure once. A `Usage` error blames the command.
pub type Measure<'a> = &'a dyn Fn(&str) -> Result<f64>;

/// Runs a plan's `setup` and `checks`, and returns what failed.
pub type Trial<'a> = &'a dyn Fn(&Plan) -> Result<Vec<String>>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Plan,
    Goal,
    List,
    /// Loose prose to split into items, with no interview
    Items,
    Loop,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    pub kind: Kind,
    research: bool,
    /// The request, if one was typed, and every reply since.
    said: Vec<Words>,
    proposal: Option<String>,
    edit: Option<Edited>,
    /// Weaknesses that the drafter left in although it was told of them.
    doubts: Vec<String>,
    /// Whether a proposal has gone back for its weaknesses since the person last spoke.
    was_doubted: bool,
    /// By command, so that none is run twice.
    readings: BTreeMap<String, f64>,
    /// The terms that were tried last, and what failed.
    #[serde(default)]
    tried: Option<(Terms, Vec<String>)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Words {
    at: Timestamp,
    cause: Cause,
    text: String,
}

/// Why the person spoke.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Request,
    Answer(String),
    /// They took the answer that the drafter recommended for this question.
    Agreement(String),
    Reply,
    Refine,
}

/// The whole plan as the person's editor left it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Edited {
    /// The plan file that it was made from.
    base: String,
    text: String,
    /// How many of `said` it was shown with.
    quoted: usize,
    /// False once the drafter has proposed again.
    holds_proposal: bool,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Goal => "goal",
            Self::List => "list",
            Self::Items => "items",
            Self::Loop => "loop",
        }
    }

    fn place(self) -> Place {
        if matches!(self, Self::Goal | Self::Loop) { Place::First } else { Place::Last }
    }
}

/// Each `current` is the plan file as it is now, or empty if there is none.
impl Draft {
    pub fn new(kind: Kind, request: &str, research: bool) -> Self {
        let mut draft = Self { kind, research, ..Self::default() };
        draft.hear(Cause::Request, request);
        draft
    }

    pub fn request(&self) -> &str {
        self.said.first().filter(|words| words.cause == Cause::Request).map_or("", |words| &words.text)
    }

    /// Keeps the person's words for the Interview.
    pub fn hear(&mut self, cause: Cause, text: &str) {
        if !text.trim().is_empty() {
            self.said.push(Words { at: Timestamp::now(), cause, text: text.to_owned() });
            self.was_doubted = false;
            // The person may have mended what failed.
            self.tried.take_if(|(_, failures)| !failures.is_empty());
        }
    }

    pub fn may_propose(&self) -> bool {
        self.kind == Kind::Items || self.said.iter().any(|words| words.cause != Cause::Request)
    }

    /// Whether this proposal is a survey's word that it found nothing. A garbled list of findings is not.
    pub fn is_all_clear(&self, markdown: &str) -> bool {
        let says_so = markdown.trim_start().to_lowercase().starts_with("no findings");
        self.kind == Kind::Items && self.research && says_so && Plan::parse(markdown).goals.is_empty()
    }

    pub fn is_proposed(&self) -> bool {
        self.proposal.is_some()
    }

    pub fn brief(&self) -> DraftBrief {
        let replies = self.said.iter().filter(|words| words.cause != Cause::Request);
        DraftBrief {
            kind: self.kind.name().to_owned(),
            request: self.request().to_owned(),
            research: self.research,
            interview: replies.map(|words| format!("{}\n{}", words.cause.label(), words.text)).collect(),
            may_propose: self.may_propose(),
            proposal: self.proposal.clone(),
        }
    }

    /// Takes the drafter's proposal in place of its last. The inner error is what to send back to it.
    pub fn propose(
        &mut self,
        current: &str,
        markdown: &str,
        measure: Measure,
        trial: Trial,
    ) -> Result<Result<(), String>> {
        if !self.may_propose() {
            return Ok(Err(
                "The person has not answered anything yet. Ask first, and wait for the reply.".into()
            ));
        }
        let proposal = graft::tidy(markdown);
        let mut next =
            Self { proposal: Some(proposal.clone()), edit: self.edit_to_build_on(), ..self.clone() };
        let found = rules::check(&next, &next.ground(current), &proposal);
        let mut faults = found.faults;
        if faults.is_empty() {
            faults = next.try_terms(current, trial)?;
            self.tried = next.tried.clone();
        }
        if faults.is_empty() {
            match next.take_readings(current, measure) {
                Err(error) if error.kind == ErrorKind::Usage => faults.push(error.to_string()),
                outcome => outcome?,
            }
            self.readings = next.readings.clone();
        }
        if faults.is_empty() && (found.doubts.is_empty() || self.was_doubted) {
            *self = Self { doubts: found.doubts, ..next };
            return Ok(Ok(()));
        }
        self.was_doubted |= !found.doubts.is_empty();
        let points: String =
            faults.iter().chain(&found.doubts).take(20).map(|point| format!("\n- {point}")).collect();
        Ok(Err(format!(
            "The proposal was not shown to the person. Mend this, and propose it again, whole:{points}"
        )))
    }

    /// Takes the person's own version of the whole plan, which they made from `preview(base)`.
    pub fn edit(&mut self, base: &str, text: &str, measure: Measure) -> Result<()> {
        let plan = Plan::parse(text);
        if let Some(problem) = plan.errors().next() {
            return Err(Error::usage(rules::worded(problem)));
        }
        if plan.goals.is_empty() {
            return Err(
                Error::usage("the plan has no goal").hint("write one as `- [ ] goal: what should be true`")
            );
        }
        let edit =
            Edited { base: base.into(), text: text.into(), quoted: self.said.len(), holds_proposal: true };
        let proposal = graft::as_edited(base, text, self.proposal.as_deref().unwrap_or_default());
        let mut next =
            Self { proposal: Some(proposal), edit: Some(edit), doubts: Vec::new(), ..self.clone() };
        next.take_readings(base, measure)?;
        *self = next;
        Ok(())
    }

    /// The plan as Ready would leave it.
    pub fn preview(&self, current: &str) -> String {
        plan::apply(&self.without_interview(current), &self.quotes())
    }

    /// The same as edits, if the draft is to confirm only what it adds and not the whole plan.
    pub fn amendment(&self, current: &str) -> Option<Vec<Edit>> {
        let is_whole = self.kind == Kind::Plan || self.edit.is_some() || graft::is_template(current);
        let proposal = self.proposal.as_ref().filter(|_| !is_whole)?;
        Some([graft::additions(current, proposal, self.kind), self.quotes()].concat())
    }

    /// What the draft adds, as edits for a plan that has nothing of `current`.
    pub fn as_additions(&self, current: &str) -> Vec<Edit> {
        let proposal = self.proposal.as_deref().unwrap_or_default();
        [graft::additions(current, proposal, self.kind), self.quotes()].concat()
    }

    /// What the person should know before they say Ready.
    pub fn notes(&self, current: &str) -> Vec<String> {
        let plan = Plan::parse(&self.preview(current));
        let goals = new_goals(current, &plan);
        let measures = goals.iter().filter_map(|goal| goal.loop_rules.as_ref()?.measure.as_ref());
        let readings = measures.filter_map(|command| {
            Some(format!("the measure `{command}` reads {} now", self.readings.get(command)?))
        });
        let unchecked = goals.iter().filter(|goal| goal.kind == plan::Kind::Goal && goal.verify.is_empty());
        let unchecked: Vec<&str> = unchecked.map(|goal| goal.id.as_str()).collect();
        let unchecked = (!unchecked.is_empty()).then(|| {
            format!(
                "only the reviewers will judge these, as they have no `verify`: {}",
                text::some_of(&unchecked)
            )
        });
        let tried = self.tried.iter().filter(|(terms, _)| *terms == plan.terms);
        let failures = tried.flat_map(|(_, failures)| failures).map(|failure| text::one_line(failure, 1200));
        plan.errors()
            .map(rules::worded)
            .chain(failures)
            .chain(readings)
            .chain(self.doubts.clone())
            .chain(unchecked)
            .collect()
    }

    fn without_interview(&self, current: &str) -> String {
        let ground = self.ground(current);
        match (&self.proposal, &self.edit) {
            (None, _) | (_, Some(Edited { holds_proposal: true, .. })) => ground,
            (Some(proposal), _) => graft::onto(&ground, proposal, self.kind),
        }
    }

    /// What a proposal is added to.
    fn ground(&self, current: &str) -> String {
        self.edit.as_ref().map_or(current.to_owned(), |edit| merge::rebase(&edit.base, &edit.text, current))
    }

    /// The person's edit, less the part that a new proposal replaces.
    fn edit_to_build_on(&self) -> Option<Edited> {
        let edit = self.edit.clone()?;
        if !edit.holds_proposal {
            return Some(edit);
        }
        if self.kind == Kind::Plan && is_unwritten(&edit.base) {
            // The drafter was shown all of it as its last proposal.
            return None;
        }
        let text = graft::retract(&edit.base, &edit.text, self.proposal.as_deref().unwrap_or_default());
        Some(Edited { text, holds_proposal: false, ..edit })
    }

    fn quotes(&self) -> Vec<Edit> {
        let quote = |words: &Words| Edit::Quote {
            section: Section::Interview,
            heading: format!("{}. {}", words.at.strftime("%Y-%m-%d %H:%M UTC"), words.cause.label()),
            text: words.text.clone(),
        };
        let unquoted = self.said.iter().skip(self.edit.as_ref().map_or(0, |edit| edit.quoted));
        unquoted.filter(|_| self.kind != Kind::Items).map(quote).collect()
    }

    /// What failed, if these terms are new. Terms that come back unchanged are shown to the person with their failures.
    fn try_terms(&mut self, current: &str, trial: Trial) -> Result<Vec<String>> {
        let plan = Plan::parse(&self.without_interview(current));
        let has_commands = !plan.terms.setup.is_empty() || !plan.terms.checks.is_empty();
        if !has_commands || self.tried.as_ref().is_some_and(|(terms, _)| *terms == plan.terms) {
            return Ok(Vec::new());
        }
        let mut failures = trial(&plan)?;
        self.tried = Some((plan.terms, failures.clone()));
        if !failures.is_empty() {
            failures.push("if that cannot be mended in the plan, propose the same front matter again, and the person is told".to_owned());
        }
        Ok(failures)
    }

    fn take_readings(&mut self, current: &str, measure: Measure) -> Result<()> {
        let plan = Plan::parse(&self.without_interview(current));
        for command in
            new_goals(current, &plan).iter().filter_map(|goal| goal.loop_rules.as_ref()?.measure.as_ref())
        {
            if !self.readings.contains_key(command) {
                self.readings.insert(command.clone(), measure(command)?);
            }
        }
        Ok(())
    }
}

impl Cause {
    fn label(&self) -> String {
        match self {
            Self::Request => "The request:".to_owned(),
            Self::Answer(question) => format!("Asked: {question}"),
            Self::Agreement(question) => format!("Took the recommended answer when asked: {question}"),
            Self::Reply => "A reply:".to_owned(),
            Self::Refine => "A note on the proposal:".to_owned(),
        }
    }
}
