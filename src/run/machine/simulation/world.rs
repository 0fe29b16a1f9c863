//! A small model of all that lies outside the machine: the plan, the refs, the worktree and the agents.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;

use crate::agent::{Decision, Failure, FailureKind, Report};
use crate::error::{Error, Result};
use crate::event::{GateStep, Outcome, Step};
use crate::evidence::ExamState;
use crate::gate::baseline::Baseline;
use crate::gate::steps::checks::{self, Checked, Verdict};
use crate::gate::steps::{auditor, clean, protected, supervisor};
use crate::gate::{self, Checkpoint, Inspected, Judge, Pass, Policy};
use crate::id::{CommitId, GoalId};
use crate::plan::{Edit, Goal, Mark, Plan};
use crate::process::Process;
use crate::project::base::Based;
use crate::project::rollback::Close;
use crate::project::{Base, Board, Closed, Closing, Ledger, WorktreeFingerprint};
use crate::run::job::{Done, Job, Leftovers, PlanChange, Replied, Settled, Task};
use crate::run::memory::{Attempt, Phase, TurnEnd};
use crate::run::request::Answer;
use crate::store::TermFiles;

pub struct World {
    pub plan: Plan,
    pub ledger: Ledger,
    pub plan_is_gone: bool,
    pub terms: TermFiles,
    pub head: u32,
    /// Whether agents, checks and git all do as hoped.
    pub is_kind: bool,
    /// The steps that have passed for the latest review, since the coordinator started.
    pub passed: (String, BTreeSet<GateStep>),
    /// The goals whose tick is an agent's.
    pub false_ticks: BTreeSet<GoalId>,
    has_job: bool,
    reviews: u32,
    gain: f64,
    board: Option<Result<Rc<Board>>>,
}

impl World {
    pub fn new(ledger: &Ledger) -> Self {
        Self {
            plan: Plan::clone(&ledger.plan),
            ledger: ledger.clone(),
            plan_is_gone: false,
            terms: TermFiles::default(),
            head: 0,
            is_kind: false,
            passed: Default::default(),
            false_ticks: BTreeSet::new(),
            has_job: false,
            reviews: 0,
            gain: 0.0,
            board: None,
        }
    }

    pub fn board(&mut self) -> Result<Rc<Board>> {
        let read = || match self.plan_is_gone {
            true => Err(Error::usage("there is no plan")),
            false => Ok(Rc::new(Board::new(&self.plan, &self.terms, Some(&self.ledger), &BTreeSet::new()))),
        };
        self.board.get_or_insert_with(read).clone()
    }

    /// For whoever is about to change the plan or the refs.
    pub fn touch(&mut self) -> &mut Self {
        self.board = None;
        self
    }

    pub fn goal(&mut self, id: &str) -> &mut Goal {
        self.touch().plan.goals.iter_mut().find(|goal| goal.id == id).unwrap()
    }

    pub fn write(&mut self, edits: &[Edit]) {
        if self.plan_is_gone {
            return;
        }
        for edit in edits {
            if let Edit::Mark { id, mark } = edit {
                self.goal(id).mark = *mark;
                self.false_ticks.remove(id);
            }
        }
    }

    pub fn change(&mut self, change: &PlanChange) -> Result<Answer> {
        self.board()?;
        match change {
            PlanChange::Confirm { distrusted, worker_is_busy, .. } => {
                for goal in self.plan.goals.clone() {
                    let closed = self.ledger.record.closed.get(&goal.id);
                    let is_busy = *worker_is_busy && self.ledger.record.live.contains_key(&goal.id);
                    if goal.mark == Mark::Done
                        && closed.is_none()
                        && !distrusted.contains(&goal.id)
                        && !is_busy
                    {
                        assert!(!self.false_ticks.contains(&goal.id), "an agent's tick was accepted");
                        self.close(&goal.id, Outcome::Accepted);
                    }
                }
                (self.ledger.plan, self.ledger.terms) = (Rc::new(self.plan.clone()), self.terms.clone());
                self.touch();
            }
            PlanChange::Close(close) => {
                assert!(
                    !self.ledger.record.live.contains_key(&close.ids[0]),
                    "a live goal was closed with no rollback"
                );
                self.close(&close.ids[0], close.outcome);
            }
            _ => {}
        }
        Ok(Answer::Done(String::new()))
    }

    /// Does a job, in one of the ways that it can go.
    pub fn perform(&mut self, job: &Job, is_interrupted: bool, rng: &mut Rng) -> Result<Done> {
        let (attempt, is_kind) = (&job.attempt, self.is_kind);
        let mut unlucky = |one_in: u32| !is_kind && rng.u32(..one_in) == 0;
        let is_intruded = !attempt.trace.turn_open
            && attempt.trace.fingerprint.as_ref().is_some_and(|fingerprint| fingerprint.head != self.head());
        let stops = is_interrupted && !unlucky(3);
        Ok(match &job.task {
            _ if unlucky(150) => return Err(Error::surroundings("the disk is full")),
            Task::Baseline | Task::Check | Task::Recheck | Task::Await(_) | Task::FollowUp { .. }
                if stops =>
            {
                Done::Nothing
            }
            Task::Turn { .. } if stops => Done::Failed(failure(FailureKind::Stopped, None)),
            Task::Turn { step: Step::Work, .. } | Task::Inspect(_) | Task::SignOff(_) if is_intruded => {
                Done::Intruded("a commit".to_owned())
            }
            Task::Begin if !self.board().is_ok_and(|board| board.open_entry(&attempt.id).is_ok()) => {
                Done::Nothing
            }
            Task::Begin if unlucky(10) || self.has_other_work(&attempt.id) => {
                Done::Obstructed(Error::refused("not clean"))
            }
            Task::Begin => {
                self.touch().ledger.record.live =
                    [(attempt.id.clone(), Base { commit: self.head(), ..Base::default() })].into();
                self.based(self.head())
            }
            Task::FindBase if self.has_other_work(&attempt.id) => {
                Done::Obstructed(Error::refused("unsigned work"))
            }
            Task::FindBase => {
                self.touch().ledger.record.live.clear();
                self.based("0".into())
            }
            Task::Adopt => self.based(attempt.base.clone()),
            Task::Baseline => {
                let refusal = unlucky(12).then(|| "a check fails at the base".to_owned());
                let terms_digest = self.ledger.terms_digest();
                let baseline =
                    Baseline { refusal, terms_digest, reading: Some(self.gain), ..Baseline::default() };
                Done::Baseline { baseline, fingerprint: None, exam: None }
            }
            Task::Turn { .. } if unlucky(6) => {
                let kinds = [
                    FailureKind::Quota,
                    FailureKind::Login,
                    FailureKind::Silent,
                    FailureKind::Other,
                    FailureKind::Other,
                ];
                let kind =
                    if rng.u32(..20) == 0 { FailureKind::CannotStart } else { rng.choice(kinds).unwrap() };
                Done::Failed(failure(kind, rng.bool().then(|| Duration::from_secs(rng.u64(..20_000)))))
            }
            Task::Turn { step, .. } => {
                let decision = self.decide(*step, rng);
                let pass = match (step, &decision) {
                    (Step::Review, Ok(Decision::Approve { .. })) => {
                        Some(self.pass(&supervisor::STEP, attempt))
                    }
                    (Step::Audit, Ok(Decision::Approve { .. })) => Some(self.pass(&auditor::STEP, attempt)),
                    _ => None,
                };
                Done::Replied(Replied {
                    model: String::new(),
                    used_tools: rng.bool(),
                    decision,
                    pass,
                    receipts: Vec::new(),
                })
            }
            Task::Settle(leftovers) => {
                self.has_job &= *leftovers != Leftovers::End;
                let running = self.has_job.then(|| Process { pid: 7, started: 0, command: String::new() });
                let has_unknown_commits = attempt.phase == Phase::Settle(TurnEnd::Crash) && unlucky(2);
                Done::Settled(Settled {
                    fingerprint: self.fingerprint(),
                    running: running.into_iter().collect(),
                    has_unknown_commits,
                })
            }
            Task::Await(_) => {
                self.has_job = false;
                Done::Waited
            }
            Task::Inspect(policy) => {
                assert!(!self.has_job, "the gate opened while a job was running");
                self.reviews += 1;
                let checkpoint = Checkpoint {
                    review: self.reviews.to_string(),
                    contract: attempt.contract.clone(),
                    head: self.head(),
                    terms: self.ledger.terms_digest(),
                    ..Checkpoint::default()
                };
                if unlucky(5) {
                    let refusal = Some((clean::STEP.name, String::new()));
                    return Ok(Done::Inspected(Inspected { checkpoint, passes: Vec::new(), refusal }));
                }
                self.passed = (checkpoint.review.clone(), [protected::STEP.name].into());
                let steps =
                    policy.steps().filter(|step| matches!(step.judge, Judge::Inspect(_) | Judge::Hold(_)));
                let passes = steps.map(|step| Pass::assumed(step, &checkpoint)).collect();
                Done::Inspected(Inspected { checkpoint, passes, refusal: None })
            }
            Task::Check => {
                let mut exam = attempt.findings.exam_state.clone();
                let has_exam = matches!(exam, Some(ExamState::Written { .. } | ExamState::Passed { .. }));
                let verdict = if unlucky(4) {
                    Verdict::Refused(String::new())
                } else if has_exam && unlucky(3) {
                    let is_lost = unlucky(8);
                    exam = (!is_lost).then_some(ExamState::Written { interface: None });
                    Verdict::FailedExam
                } else {
                    if has_exam {
                        exam = Some(ExamState::Passed { interface: None, tests: None });
                    }
                    Verdict::Passed(self.pass(&checks::STEP, attempt))
                };
                self.gain += if unlucky(2) { -1.0 } else { 1.0 };
                let reading =
                    attempt.is_loop.then(|| if unlucky(6) { Err(String::new()) } else { Ok(self.gain) });
                let checked = Checked { results: Vec::new(), tests: Default::default(), verdict, reading };
                Done::Checked {
                    checked: Box::new(checked),
                    fingerprint: None,
                    has_changed_a_file: true,
                    repeats: Default::default(),
                    exam,
                }
            }
            Task::SignOff(_) => self.sign_off(job),
            Task::Close(Close { consent: false, .. }) if is_intruded || attempt.trace.unsure => {
                Done::Closed(Answer::NeedsConsent(String::new()))
            }
            Task::Close(close) => {
                self.board()?;
                self.close(&attempt.id, close.outcome)
            }
            Task::Keep | Task::Discard => {
                assert!(
                    job.task == Task::Discard
                        || attempt.gate.as_ref().is_some_and(|gate| gate.is_complete(Policy::Loop)),
                    "an iteration was kept with no gate"
                );
                self.head += u32::from(job.task == Task::Discard);
                let head = self.head();
                self.touch().ledger.record.move_base(&attempt.id, &head);
                self.based(head)
            }
            Task::EndLoop { .. } if !attempt.is_loop => return Err(Error::usage("not a loop")),
            Task::EndLoop { .. } => match self.board()?.broken_promise(Some(&attempt.id)) {
                Some(broken) => Done::Obstructed(Error::refused(broken)),
                None => self.close(&attempt.id, Outcome::Done),
            },
            Task::Recheck => {
                self.touch().ledger.record.recheck_due = false;
                Done::Rechecked(None)
            }
            Task::FollowUp { .. } => Done::Reviewed { added: 0, message: String::new() },
        })
    }

    /// A coordinator that starts ends the last one's processes, but for those that are waited for.
    pub fn restart(&mut self, is_awaited: bool) {
        self.has_job &= is_awaited;
        self.passed = Default::default();
    }

    fn decide(&mut self, step: Step, rng: &mut Rng) -> Result<Decision, String> {
        let approve = || Decision::Approve { reason: String::new(), evidence: Vec::new(), notes: Vec::new() };
        let direct = || Decision::Direct { instruction: "Do it.".to_owned() };
        let roll = if self.is_kind { 19 } else { rng.u32(..20) };
        if step == Step::Work {
            self.head += u32::from(roll % 4 != 0);
            self.has_job |= !self.is_kind && rng.u32(..5) == 0;
        }
        let decision = match (step, roll) {
            (_, 0) => Decision::Blocked {
                reason: "Which?".to_owned(),
                options: Vec::new(),
                recommended: None,
                may_change: Vec::new(),
            },
            (_, 1..=3) => return Err("no decision".to_owned()),
            (Step::Work, 4..=6) => Decision::Continue(Report::default()),
            (Step::Work, 7..=8) => Decision::Wait { pids: vec![7] },
            (Step::Work, _) => Decision::Done(Report::default()),
            (Step::Exam, 4..=6) => Decision::NoExam { reason: String::new() },
            (Step::Exam, _) => Decision::Exam { command: String::new(), interface: None },
            (Step::ExamReview, 4..=9) => Decision::Amend { command: String::new(), reason: String::new() },
            (Step::ExamReview, _) => Decision::Uphold { objections: Vec::new() },
            (Step::Direct, 4..=5) => approve(),
            (Step::Review, 4..=7) | (Step::Direct, _) | (Step::LookIn, 4..=9) => direct(),
            (Step::LookIn, _) => Decision::Continue(Report::default()),
            (Step::Audit, 4..=7) => Decision::Reject { objections: vec!["No.".to_owned()] },
            (Step::Audit, 8..=9) => Decision::Impossible { partial: roll == 8, reason: String::new() },
            _ => approve(),
        };
        Ok(decision)
    }

    fn sign_off(&mut self, job: &Job) -> Done {
        let (id, checkpoint) = (&job.attempt.id, job.attempt.gate.as_ref().unwrap().checkpoint());
        if !self
            .board()
            .is_ok_and(|board| board.broken_promise(Some(id)).is_none() && board.open_entry(id).is_ok())
        {
            return Done::Nothing;
        }
        let contract = &self.ledger.goal(id).unwrap().contract.hash;
        if checkpoint.head != self.head()
            || checkpoint.contract != *contract
            || checkpoint.terms != self.ledger.terms_digest()
        {
            return Done::NotSigned(String::new());
        }
        if self.has_other_work(id) {
            return Done::Obstructed(Error::refused("unsigned work"));
        }
        self.ledger.record.live.clear();
        self.ledger.record.recheck_due = id == "a";
        self.close(id, Outcome::Done)
    }

    fn close(&mut self, id: &GoalId, outcome: Outcome) -> Done {
        let contract = self.goal(id).contract.hash.clone();
        let closed = Closed {
            outcome,
            contract,
            at: Timestamp::UNIX_EPOCH,
            commit: None,
            evidence: None,
            link: None,
            log: None,
        };
        if !self.ledger.record.closed.contains_key(id) {
            self.write(&closed.edits(id));
            self.ledger.record.close(&[Closing { id: id.clone(), closed }]);
            self.head += u32::from(self.ledger.record.live.is_empty());
        }
        Done::Closed(Answer::Done(String::new()))
    }

    fn has_other_work(&self, id: &str) -> bool {
        self.ledger
            .record
            .live
            .iter()
            .any(|(other, base)| other != id && (base.origin.is_some() || base.commit != self.head()))
    }

    fn fingerprint(&self) -> WorktreeFingerprint {
        WorktreeFingerprint {
            has_operation: false,
            head: self.head(),
            files: self.head.to_string(),
            ..WorktreeFingerprint::default()
        }
    }

    fn based(&self, base: CommitId) -> Done {
        Done::Based(Based { base, fingerprint: self.fingerprint() })
    }

    fn head(&self) -> CommitId {
        self.head.to_string().into()
    }

    fn pass(&mut self, step: &gate::Step, attempt: &Attempt) -> Pass {
        self.passed.1.insert(step.name.clone());
        Pass::assumed(step, attempt.gate.as_ref().unwrap().checkpoint())
    }
}

fn failure(kind: FailureKind, reset: Option<Duration>) -> Failure {
    Failure { kind, message: String::new(), reset }
}
