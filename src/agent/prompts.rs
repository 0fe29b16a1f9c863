//! The roles' definitions and the turn prompts: embedded, overridden by the project, and rendered.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use serde::{Deserialize, Serialize};

use super::brief::{Background, Brief, CheckBrief, DraftBrief, ExamBrief, Iteration};
use super::decision::CLOSING;
use super::told::Told;
use crate::error::{Error, Result};
use crate::event::{Role, Step};
use crate::{text, yaml};

/// Sent when a turn was interrupted for repeating itself.
pub const REPEATING: &str = "You were interrupted because you keep making the same tool call and getting the same \
    result. Doing it again will not change that. Try another way, or decide `blocked` and say what stops you. If you \
    are waiting for a job, sleep at least 30 seconds between looks, or decide `wait` where your role has that. If you \
    go on repeating, the goal is blocked.";

/// Sent when a reply was cut off at the model's output limit.
pub const CONTINUE: &str = "Your reply was cut off at the output limit. Go on from where it stopped, without \
    repeating what you already said. If the cut fell inside your decision, write the decision again, whole and \
    shorter.";

pub struct Prompts {
    templates: Environment<'static>,
    definitions: BTreeMap<Role, Definition>,
    /// The roles whose instructions the project has replaced.
    reworded: BTreeSet<Role>,
}

/// A role's standing instructions. A backend sends them once per conversation, ahead of the turn prompts.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Definition {
    /// `None` leaves the agent all of its own tools.
    pub tools: Option<Vec<String>>,
    pub instructions: String,
}

macro_rules! embed {
    ($folder:literal: $($name:literal),+) => {
        [$(($name, include_str!(concat!("../../", $folder, "/", $name)))),+]
    };
}

/// In the order of `Role::ALL`.
const DEFINITIONS: [(&str, &str); 6] =
    embed!("agents": "supervisor.md", "worker.md", "auditor.md", "examiner.md", "drafter.md", "reviewer.md");

const TEMPLATES: [(&str, &str); 18] = embed!("prompts":
    "direct.md", "work.md", "review.md", "audit.md", "look-in.md", "draft.md", "follow-up.md", "reminder.md",
    "exam.md", "exam-review.md", "promise.md", "goal.md", "loop.md", "change.md", "news.md", "vision.md", "closing.md",
    "background.md");

impl Prompts {
    /// `overrides` are the project's files under `.glla/`, by path from the root.
    pub fn load(overrides: &[(String, Vec<u8>)]) -> Result<Self> {
        let mut prompts =
            Self { templates: environment(), definitions: BTreeMap::new(), reworded: BTreeSet::new() };
        for (role, (name, embedded)) in Role::ALL.into_iter().zip(DEFINITIONS) {
            let path = format!(".glla/agents/{name}");
            let mut definition = parse_definition(&path, embedded)?;
            if let Some(source) = find(overrides, &path)? {
                let own = parse_definition(&path, &source)?;
                // Rewording the auditor must not hand it the tools that write.
                definition = Definition { tools: own.tools.or(definition.tools), ..own };
                prompts.reworded.insert(role);
            }
            prompts.definitions.insert(role, definition);
        }
        let mut overridden = false;
        for (name, embedded) in TEMPLATES {
            let source = find(overrides, &format!(".glla/prompts/{name}"))?;
            overridden |= source.is_some();
            let source = source.unwrap_or_else(|| embedded.to_owned());
            prompts.templates.add_template_owned(name, source).map_err(broken)?;
        }
        if overridden {
            prompts.rehearse()?;
        }
        Ok(prompts)
    }

    pub fn definition(&self, role: Role) -> Definition {
        self.definitions[&role].clone()
    }

    /// One turn's prompt, without the role's definition. `retained` says that the agent remembers earlier turns.
    pub fn render(&self, step: Step, brief: &Brief, retained: bool) -> Result<String> {
        self.render_news(step, brief, retained, &mut Told::default())
    }

    /// The same without what the conversation has been `told`, to which the rest is added.
    pub(super) fn render_news(
        &self,
        step: Step,
        brief: &Brief,
        retained: bool,
        told: &mut Told,
    ) -> Result<String> {
        let mut prompt = self.fill(step.name(), step.role(), brief, retained, told)?;

        // Inside pi the drafter talks with the person, and ends with no decision.
        let is_in_pi = step == Step::Draft && brief.instruction.is_some();
        // An agent that only echoes its prompt must have no verdict, whatever an override ends with.
        if !is_in_pi && !prompt.trim_end().ends_with(CLOSING) {
            prompt.push_str(&format!("\n{CLOSING}\n"));
        }
        Ok(prompt)
    }

    /// What a retained role must still know after its conversation was compacted.
    pub fn reminder(&self, role: Role, brief: &Brief) -> String {
        if !role.is_retained() {
            return String::new();
        }
        // An override that fails only on this brief still leaves the agent its plan.
        self.fill("reminder", role, brief, true, &mut Told::default()).unwrap_or_else(|_| data(&brief.plan))
    }

    fn fill(&self, name: &str, role: Role, brief: &Brief, retained: bool, told: &mut Told) -> Result<String> {
        let has_own_instructions = self.reworded.contains(&role);
        let scope = Scope { brief: brief.seen_by(role, retained), role, retained, has_own_instructions };
        let rendered = told.lend(&self.templates, |templates| {
            templates.get_template(&format!("{name}.md"))?.render(Serde(&scope))
        });
        Ok(format!("{}\n", rendered.map_err(broken)?.trim()))
    }

    /// Renders every prompt once, so that a misspelt name is refused before an agent is paid.
    fn rehearse(&self) -> Result<()> {
        let brief = sample();
        self.fill("reminder", Role::Worker, &brief, true, &mut Told::default())?;
        Step::ALL.into_iter().try_for_each(|step| self.render(step, &brief, false).map(drop))
    }
}

/// The names that a template can use.
#[derive(Serialize)]
struct Scope {
    #[serde(flatten)]
    brief: Brief,
    role: Role,
    retained: bool,
    has_own_instructions: bool,
}

#[derive(Default, Deserialize)]
struct FrontMatter {
    tools: Option<Tools>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`tools` must be a list of names")]
enum Tools {
    List(Vec<String>),
    Line(String),
}

fn environment() -> Environment<'static> {
    let mut syntax = SyntaxConfig::builder();
    syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true);
    let mut environment = Environment::new();
    environment.set_syntax(syntax.build().expect("the delimiters are the default ones"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.add_filter("data", data);
    environment.add_filter("without_criteria", without_criteria);
    environment.add_filter("printable", text::printable);
    environment.add_filter("line", |words: &str| text::squeeze(&text::printable(words)));
    environment
}

/// A code block whose fence is longer than any run of backticks inside, so the content cannot close it.
fn data(content: &str) -> String {
    let longest = content.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(3) + 1);
    format!("{fence}\n{}\n{fence}", content.trim_end_matches('\n'))
}

/// The contract with each criterion's number in place of its words, for a prompt that lists the criteria.
fn without_criteria(contract: &str, criteria: Vec<String>) -> String {
    let numbers: BTreeMap<&str, usize> = criteria.iter().map(String::as_str).zip(1..).collect();
    let shorten = |line: &str| {
        ["- ", ": "].into_iter().find_map(|mark| {
            let (label, words) = line.split_once(mark)?;
            Some(format!("{label}{mark}(criterion {})", numbers.get(words)?))
        })
    };
    let mut lines = contract.lines();
    let title = lines.next().map(str::to_owned);
    let fields = lines.map(|line| shorten(line).unwrap_or_else(|| line.to_owned()));
    title.into_iter().chain(fields).collect::<Vec<_>>().join("\n")
}

fn find(overrides: &[(String, Vec<u8>)], path: &str) -> Result<Option<String>> {
    let Some((_, bytes)) = overrides.iter().find(|(name, _)| name == path) else { return Ok(None) };
    let source = std::str::from_utf8(bytes)
        .map_err(|_| Error::usage(format!("{path} is not UTF-8")).hint("save it as UTF-8"))?;
    Ok(Some(source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")))
}

fn parse_definition(path: &str, source: &str) -> Result<Definition> {
    let blank_lines = source[..source.len() - source.trim_start().len()].matches('\n').count();
    let mut lines = source.trim_start().split_inclusive('\n');
    let is_rule = |line: &str| line.trim_end() == "---";
    let (front, instructions) = if lines.next().is_some_and(is_rule) {
        let front: String = lines.by_ref().take_while(|line| !is_rule(line)).collect();
        (front, lines.collect())
    } else {
        (String::new(), source.to_owned())
    };
    if instructions.trim().is_empty() {
        return Err(Error::usage(format!("{path} has no instructions"))
            .hint("write them after the `---` that closes the front matter, or delete the file"));
    }
    let front: FrontMatter = yaml::parse(&front).map_err(|fault| {
        Error::usage(format!("{path}:{}:{}: {}", blank_lines + fault.line + 1, fault.column, fault.message))
            .hint("the front matter looks like `tools: [read, bash]`")
    })?;
    let tools = front.tools.map(|tools| match tools {
        Tools::List(names) => names,
        Tools::Line(line) => line.replace(',', " ").split_whitespace().map(str::to_owned).collect(),
    });
    Ok(Definition { tools, instructions: instructions.trim().to_owned() })
}

fn broken(outer: minijinja::Error) -> Error {
    // A fault in an included file is wrapped in one that names only the including line.
    let mut fault = &outer;
    while let Some(cause) = std::error::Error::source(fault).and_then(|cause| cause.downcast_ref()) {
        fault = cause;
    }
    let (name, line) = (fault.name().unwrap_or_default(), fault.line().unwrap_or(1));
    let detail = fault.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
    Error::usage(format!(".glla/prompts/{name}:{line}: {}{detail}", fault.kind()))
        .hint("mend the template, or delete it to use glla's own")
}

/// A brief with something in every field, each holding its own name.
fn sample() -> Brief {
    let word = |name: &str| format!("<{name}>");
    let (list, some) = (|name| vec![word(name)], |name| Some(word(name)));
    Brief {
        plan_path: word("plan_path"),
        plan: word("plan"),
        context: word("context"),
        background: Background {
            purpose: word("purpose"),
            interview: list("said"),
            future_work: list("future_work"),
            learnings: list("learnings"),
            recaps: list("recaps"),
            next_goals: list("next_goals"),
        },
        vision_assist: true,
        id: word("id").into(),
        title: word("title"),
        contract: format!("A screenshot {}", word("contract")),
        criteria: list("criteria"),
        tasks: vec![(word("tasks"), false)],
        todo: list("todo"),
        commands: list("commands"),
        protected: list("protected"),
        plan_checks: list("plan_checks"),
        other_protected: list("other_protected"),
        rechecks: 2,
        base: word("base"),
        head: word("head"),
        already_passing: list("already_passing"),
        broken_at_base: list("broken_at_base"),
        instruction: some("instruction"),
        guidance: list("guidance"),
        feedback: some("feedback"),
        no_verdict: some("no_verdict"),
        history: list("history"),
        claim: some("claim"),
        diff: word("diff"),
        changed_tests: list("changed_tests"),
        changed_while_queued: list("changed_while_queued"),
        checks: vec![CheckBrief { command: word("command"), exit: word("exit"), output: word("output") }],
        test_notes: list("test_notes"),
        earlier_objections: list("earlier_objections"),
        interface: some("interface"),
        exam: Some(ExamBrief {
            files: list("exam_files"),
            command: word("exam_command"),
            exit: word("exam_exit"),
            output: word("exam_output"),
            may_amend: false,
        }),
        amendments: list("amendments"),
        last_goal: true,
        activity: word("activity"),
        evidence: word("evidence"),
        iteration: Some(Iteration {
            number: 1,
            measure: some("measure"),
            direction: Some("min".into()),
            best: Some(0.0),
            stuck: true,
        }),
        draft: Some(DraftBrief {
            kind: "plan".into(),
            request: word("request"),
            research: true,
            interview: list("interview"),
            may_propose: true,
            proposal: some("proposal"),
        }),
        round: 1,
        rounds: Some(8),
    }
}

#[cfg(test)]
mod tests;
