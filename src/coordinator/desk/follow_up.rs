//! The follow-up reviewer, whose findings become goals.

use super::briefing::{about, working_part};
use super::turns::replied;
use super::{Desk, Leash};
use crate::agent::{Brief, Class, Decision, Finding, Guard};
use crate::config::AgentSpec;
use crate::coordinator::job::Done;
use crate::coordinator::request::Answer;
use crate::error::{Error, Result};
use crate::event::{Event, Role, Step};
use crate::plan::{self, Edit, Goal, NewGoal, Place};
use crate::proof::history::SignOff;
use crate::proof::{CheckSignal, Observer};
use crate::store::{Ledger, evidence_path};
use crate::text;

const SOURCE: &str = "review of";
const EVIDENCE_CHARACTERS: usize = 40_000;

/// Whether a goal is a reviewer's finding. Those are not reviewed, so a review never leads to another.
pub fn from_review(goal: &Goal) -> bool {
    goal.source.as_ref().is_some_and(|source| source.starts_with(SOURCE))
}

impl Desk {
    pub(super) async fn follow_up(
        &self,
        ids: &[String],
        chain: Vec<AgentSpec>,
        queue: bool,
        room: usize,
        leash: &Leash<'_>,
    ) -> Result<Done> {
        let ledger = self.ledger()?;
        let (brief, bench) = (self.follow_up_brief(&ledger, ids)?, self.bench(&ledger)?);
        let signal = |signal: CheckSignal| self.show_check(&brief.id, false, signal);
        let mut failure = "the reviewer is `none`".to_owned();
        for spec in chain {
            self.prepare(
                &bench,
                &ledger,
                &brief.head,
                false,
                &Observer { stop: leash.stop, signal: &signal },
            )
            .await?;
            self.reporter.emit(
                Some(&brief.id),
                Event::TurnStarted { role: Role::Reviewer, step: Step::FollowUp, model: spec.label() },
            );
            let mut turn = self.new_turn(Step::FollowUp, spec, brief.clone(), Guard::default())?;
            turn.cwd = bench.checkout.path().to_owned();
            (turn.env, turn.unset) = bench.environment();
            let result = self.converse(turn, leash).await;
            self.end_jobs().await;
            self.bench.borrow_mut().holds = None;
            match result.map(|reply| replied(Step::FollowUp, &reply).decision) {
                _ if leash.stop.is_cancelled() => return Ok(Done::Nothing),
                Ok(Ok(Decision::Findings { findings })) => {
                    return self.add_findings(&brief.id, findings, queue, room);
                }
                Ok(decision) => {
                    failure = format!("the reviewer gave no findings: {}", decision.err().unwrap_or_default())
                }
                Err(cause) => {
                    failure = format!("the reviewer failed: {}", text::one_line(&cause.message, 300))
                }
            }
        }
        Err(Error::refused(failure))
    }

    /// One review covers a whole list: the diff runs from the first goal's base to the last one's ending.
    fn follow_up_brief(&self, ledger: &Ledger, ids: &[String]) -> Result<Brief> {
        let repo = &self.project.repo;
        let ended = ids
            .iter()
            .filter_map(|id| Some((ledger.plan.goal(id)?, ledger.record.closed.get(id)?.commit.as_ref()?)));
        let ended: Vec<(&Goal, &String)> = ended.collect();
        let (Some((first, start)), Some((last, end))) = (ended.first(), ended.last()) else {
            return Err(Error::refused(format!("{} has no ending with evidence here", text::some_of(ids)))
                .hint("`glla goal archive` lists the closed goals"));
        };
        let sign_offs = repo.commit(start)?.map(|commit| SignOff::all_in(&commit)).unwrap_or_default();
        let base = sign_offs
            .into_iter()
            .find(|sign_off| sign_off.goal == first.id)
            .map_or((*start).clone(), |sign_off| sign_off.base);
        let mut evidence = String::new();
        for (goal, commit) in &ended {
            evidence +=
                &String::from_utf8_lossy(&repo.read(commit, &evidence_path(&goal.id))?.unwrap_or_default());
        }
        let (plan, plan_text) = self.plan();
        let mut brief = Brief {
            plan_path: self.project.plan_path.clone(),
            plan: working_part(&plan, &plan_text, &last.id),
            context: ledger.plan.context().to_owned(),
            vision_assist: self.settings().vision_assist,
            evidence: text::tail(&evidence, EVIDENCE_CHARACTERS),
            ..about(last)
        };
        self.add_diff(&mut brief, &base, end)?;
        Ok(brief)
    }

    fn add_findings(&self, id: &str, mut findings: Vec<Finding>, queue: bool, room: usize) -> Result<Done> {
        self.board()?;
        let (plan, secrets) = (self.plan().0, self.secrets());
        let inert = |words: &String| text::one_line(&secrets.mask(words), 300);
        let (mut taken, found): (Vec<String>, _) = (Vec::new(), findings.len());
        findings.retain(|finding| {
            let slug = plan::slug(&inert(&finding.title));
            let is_new = plan.goal(&slug).is_none() && !taken.contains(&slug);
            taken.extend(is_new.then_some(slug));
            is_new
        });
        if findings.is_empty() {
            let message = match found {
                0 => "the follow-up review found nothing; `glla goal audit` surveys the whole project",
                _ => "the follow-up review found only what the plan has already",
            };
            return Ok(Done::Reviewed { added: 0, answer: Answer::Done(message.to_owned()) });
        }
        let left_out = taken.split_off(room.min(taken.len()));
        let additions = findings.iter().zip(&taken).map(|(finding, slug)| {
            let (title, done_when) = (
                plan::escape(&inert(&finding.title)),
                finding.done_when.iter().take(10).map(|line| plan::escape(&inert(line))).collect(),
            );
            let fields = vec![("source".to_owned(), format!("{SOURCE} {id}"))];
            Edit::Add {
                goal: NewGoal { title, id: Some(slug.clone()), done_when, fields, ..NewGoal::default() },
                place: Place::Last,
            }
        });
        self.edit(&additions.collect::<Vec<_>>())?;
        let is_queued = |(finding, _): &(&Finding, &String)| queue && finding.class != Class::Architectural;
        let queued: Vec<String> =
            findings.iter().zip(&taken).filter(is_queued).map(|(_, slug)| slug.clone()).collect();
        self.admit(&queued, &[])?;
        let fate = match queued.len() {
            0 => "as drafts, which `glla goals ready` confirms".to_owned(),
            all if all == taken.len() => "queued".to_owned(),
            some => format!("{some} queued; `glla goals ready` confirms the rest"),
        };
        let added = text::count(taken.len(), "finding");
        let mut message = format!("the follow-up review added {added} ({fate}): {}", text::some_of(&taken));
        if !left_out.is_empty() {
            message += &format!("; over its limit, and not added: {}", text::some_of(&left_out));
        }
        Ok(Done::Reviewed { added: taken.len(), answer: Answer::Done(message) })
    }
}
