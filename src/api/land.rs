//! Merging a run into the person's branch. Until the checks have passed on the merge, nothing of theirs is touched.

use std::fs::File;
use std::rc::Rc;

use super::{Session, Survey, commands};
use crate::checks::{Check, CheckSignal};
use crate::config::PROJECT_FILE;
use crate::error::{Error, Result};
use crate::gate::Protection;
use crate::id::CommitId;
use crate::import::Ids;
use crate::plan::{self, Edit, Globs, Goal, NewGoal, Place, Plan};
use crate::project::{Ledger, Project, Run, State, Stores, amend, archive, runs};
use crate::repo::{Merge, Repo};
use crate::store::{EVIDENCE_FOLDER, PLANS_FOLDER, TermFiles};
use crate::text;

pub enum Landing {
    /// With what happened, in words.
    Landed(String),
    /// Nothing was changed. These files conflict.
    Conflict(Vec<String>),
}

/// Commands that must pass on the merge, with the plan whose setup they need.
struct Suite {
    plan: Rc<Plan>,
    checks: Vec<Check>,
}

type DoneGoals = (Rc<Plan>, Vec<Goal>);

/// After a crash at any point, the same call goes on from there.
pub fn land(checkout: &Session, name: &str, on_check: &dyn Fn(CheckSignal)) -> Result<Landing> {
    checkout.refuse_agents()?;
    let (project, repo) = (&checkout.project, &checkout.project.repo);
    let turn = Run::lock(repo)?;
    let (run, branch) = (Run::pick(repo, Some(name))?, project.branch()?);
    let mut message = format!("run `{}` has landed on {branch}", run.name);
    let tip = repo.reference(&format!("refs/heads/{}", run.branch))?;
    if run.is_over && tip.map_or(Ok(true), |tip| repo.is_ancestor(&tip, "HEAD"))? {
        return runs::remove(repo, &run).map(|()| Landing::Landed(message));
    }
    let head = free_head(checkout)?;
    let (stores, _lock) = checkout.beside(run.open()?).exclusive()?;
    let tip = finished_tip(&stores, &run)?;
    let Merge { commit, conflicts } = repo.merge(&head, &tip, &format!("Merge branch '{}'", run.branch))?;
    if !conflicts.is_empty() {
        return Ok(Landing::Conflict(conflicts));
    }
    repo.fetch_submodules(&stores.project.repo, &format!("refs/glla/landed/{}/", run.name))?;
    if commit != head {
        repo.require_room_for(&commit)?;
        let others = other_done_goals(project, &stores)?;
        require_protected_files_kept(&stores, &others, &head, &commit)?;
        check(project, &stores, suites(&stores, others, &commit)?, &commit, &turn, on_check)?;
        let (checkout_stores, _lock) = checkout.exclusive()?;
        if checkout_stores.worktree.tip()? != Some(head) {
            return Err(Error::refused(format!("{branch} moved while the checks ran")).hint("land it again"));
        }
        repo.fast_forward(&branch, &commit, &turn)?;
    }
    runs::take_back_plan(project, &run, &*stores.ledger.get()?, &commit)?;
    let open = stores.plan.board()?.entries.iter().filter(|entry| entry.closed.is_none()).count();
    if open > 0 {
        message += &format!("; {} still has {}", run.plan, text::count(open, "open goal"));
    }
    // A person may have gone on in its worktree while the checks ran.
    if !repo.is_ancestor(&commands::head(&stores.project)?, &commit)?
        || !stores.worktree.snapshot()?.dirty.is_empty()
    {
        return Ok(Landing::Landed(format!("{message}; its worktree has changed meanwhile, and stays")));
    }
    if let Err(error) = repo.take_in_shared(&stores.project.repo, &stores.ledger.get()?.plan.terms.share) {
        return Ok(Landing::Landed(format!("{message}; its worktree stays: {error}")));
    }
    runs::remove(repo, &run).map(|()| Landing::Landed(message))
}

/// Commits the merge on the run's branch, with its conflict markers, and confirms a goal to resolve them. Returns the
/// run's session.
///
/// Were the worker to merge, the person's commits would be judged as its own, and their sign-offs as forgeries.
pub fn give_conflict_to_worker(checkout: &Session, name: &str) -> Result<Session> {
    let (repo, branch) = (&checkout.project.repo, checkout.project.branch()?);
    let turn = Run::lock(repo)?;
    let (run, theirs) = (Run::pick(repo, Some(name))?, commands::head(&checkout.project)?);
    let session = checkout.beside(run.open()?);
    let (stores, _lock) = session.exclusive()?;
    let (worktree, subject) = (&stores.project.repo, format!("Merge branch '{branch}' into {}", run.branch));
    let conflicts = worktree.merge(&finished_tip(&stores, &run)?, &theirs, &subject)?.conflicts;
    let is_ours = |path: &&String| {
        stores.project.is_plan_or_term(path)
            || path.starts_with(EVIDENCE_FOLDER)
            || path.starts_with(PLANS_FOLDER)
    };
    if let Some(path) = conflicts.iter().find(is_ours) {
        return Err(Error::refused(format!("{path} conflicts, and no worker may change that"))
            .hint(format!("run `git merge {branch}` in {}, and land it again", run.path.display())));
    }
    let goal =
        Ids::of(&stores.plan.plan()).name(merge_goal(&run, &branch, &conflicts, &stores.ledger.get()?.plan));
    let leave = Edit::MayChange { id: goal.id(), paths: conflicts.clone() };
    amend::amend(&stores, &[Edit::Add { goal, place: Place::First }, leave])?;
    Run { conflicts, ..run.clone() }.save(repo)?;
    let merge = worktree.merge(&commands::head(&stores.project)?, &theirs, &subject)?;
    worktree.fast_forward(&run.branch, &merge.commit, &turn)?;
    drop(stores);
    Ok(session)
}

/// Refuses a commit that still has the markers of the conflict that was given to the run's worker.
pub(super) fn require_resolved(repo: &Repo, run: &Run, commit: &CommitId) -> Result<()> {
    for path in &run.conflicts {
        let content = repo.read(commit, path)?.unwrap_or_default();
        if content.split(|byte| *byte == b'\n').any(|line| line.starts_with(b"<<<<<<< ")) {
            return Err(Error::refused(format!("{path} of run `{}` still has conflict markers", run.name))
                .hint(format!("see `glla status --run {}`", run.name)));
        }
    }
    Ok(())
}

/// The checkout's HEAD, if a merge there would disturb no goal.
fn free_head(checkout: &Session) -> Result<CommitId> {
    let (stores, _lock) = checkout.exclusive()?;
    let mut records = stores.project.record().into_iter().chain(stores.project.neighbours.iter().cloned());
    if let Some(id) = records.find_map(|record| record.live.into_keys().next()) {
        return Err(Error::refused(format!("goal `{id}` is being worked in this checkout"))
            .hint(format!("finish it first, or roll it back with `glla goal cancel {id}`")));
    }
    stores.worktree.tip()?;
    commands::head(&stores.project)
}

/// The run's last commit, with its plan as that now is, if all of its work has passed the gate.
fn finished_tip(stores: &Stores, run: &Run) -> Result<CommitId> {
    let (project, name, snapshot) = (&stores.project, &run.name, stores.worktree.snapshot()?);
    if snapshot.operation.is_some() || snapshot.branch.as_ref() != Some(&run.branch) {
        return Err(Error::refused(format!(
            "run `{name}` is in the middle of a merge or a rebase, or has left its branch"
        ))
        .hint(format!("see `git status` in {}", run.path.display())));
    }
    let board = stores.plan.board()?;
    if let Some(live) = board.live()
        && let Some(base) = stores.ledger.get()?.record.live.get(&live.goal.id)
        && (stores.worktree.has_work(base.start(), &snapshot)? || !run.conflicts.is_empty())
    {
        let id = &live.goal.id;
        return Err(Error::refused(format!("goal `{id}` of run `{name}` has work that is not signed off"))
            .hint(format!("finish it, or roll it back with `glla goal cancel {id} --run {name}`")));
    }
    if let Some(broken) = board.broken_promise(None) {
        return Err(Error::refused(format!("in run `{name}`, {broken}"))
            .hint(format!("restore it, or confirm the change with `glla goals ready --run {name}`")));
    }
    if !snapshot.dirty.is_empty() {
        let files: Vec<&str> = snapshot.dirty.iter().map(|file| file.path.as_str()).collect();
        return Err(Error::refused(format!("run `{name}` has uncommitted files: {}", text::some_of(&files)))
            .hint(format!("commit or remove them in {}", run.path.display())));
    }
    let (repo, head) = (&project.repo, commands::head(project)?);
    require_resolved(repo, run, &head)?;
    let plan = project.plan_contents(&stores.plan.text());
    let with_plan = repo.make_commit(Some(&head), &plan, "glla: update the plan")?;
    Ok(if repo.tree_of(&with_plan)? == repo.tree_of(&head)? { head } else { with_plan })
}

/// The run's gate knew only its own plan, and a recheck proves nothing once the run has changed what that runs.
fn require_protected_files_kept(
    run: &Stores,
    others: &[DoneGoals],
    head: &CommitId,
    merge: &CommitId,
) -> Result<()> {
    let ledger = run.ledger.get()?;
    let may_change = ledger.plan.goals.iter().flat_map(|goal| goal.may_change.clone()).collect();
    let leave = Protection::new(&Goal { may_change, ..Goal::default() }, &ledger.plan.terms, &[]);
    let mut changed: Vec<String> =
        run.project.repo.changes(head, merge)?.into_iter().map(|change| change.path).collect();
    changed.retain(|path| {
        !leave.lifts(path) && !run.project.is_plan_or_term(path) && !path.starts_with(".glla/")
    });
    for goal in others.iter().flat_map(|(_, done)| done) {
        let protected = Globs::new(&goal.protect);
        let files: Vec<&String> = changed.iter().filter(|path| protected.matches(path)).collect();
        if !files.is_empty() {
            return Err(Error::refused(format!(
                "the run changes files that done goal `{}` protects: {}",
                goal.id,
                text::some_of(&files)
            ))
            .hint(format!(
                "nothing was merged; restore them in {}, or end that protection with `glla goals close`",
                run.project.root().display()
            )));
        }
    }
    Ok(())
}

fn check(
    checkout: &Project,
    run: &Stores,
    suites: Vec<Suite>,
    merge: &CommitId,
    lock: &File,
    on_check: &dyn Fn(CheckSignal),
) -> Result<()> {
    for Suite { plan, checks } in suites {
        let is_in_place = checks.iter().any(|check| check.in_worktree);
        // Commands that can only run in place get the merge in the run's worktree, and never in the person's.
        if is_in_place {
            run.project.repo.fast_forward(&run.project.branch()?, merge, lock)?;
        }
        let project = if is_in_place { &run.project } else { checkout };
        let protection = Protection::new(&Goal::default(), &plan.terms, &[]);
        let rerun = commands::rerun(project, merge, &plan, &checks, &protection, on_check)?;
        if is_in_place {
            run.worktree.excuse_litter_of_checks()?;
        }
        if let Some((result, failure)) = rerun.failures().next() {
            let output = text::tail(result.output.trim(), 2000);
            return Err(Error::refused(format!("on the merged tree, {failure}\n{output}").trim_end())
                .hint("nothing was merged; mend it on either branch, and land it again"));
        }
    }
    Ok(())
}

/// The done goals that the run's plan lacks, of the checkout's plans that are not closed.
fn other_done_goals(checkout: &Project, run: &Stores) -> Result<Vec<DoneGoals>> {
    let ledger = run.ledger.get()?;
    let mut plans = Vec::new();
    let others = archive::others(checkout)?;
    for project in [checkout].into_iter().chain(&others).filter(|project| project.plan_file().exists()) {
        let survey = Survey::of(project)?;
        let plan = Ledger::load(project)?.map_or_else(|| Rc::new(survey.plan.clone()), |ledger| ledger.plan);
        // The run's copy of a plan says which of its goals still count.
        let terms = if project.plan_path == run.project.plan_path { &ledger.plan.terms } else { &plan.terms };
        let done = survey.board.entries.iter().filter(|entry| entry.state == State::Done);
        let mut done: Vec<Goal> = done.map(|entry| entry.goal.clone()).collect();
        done.retain(|goal| !terms.retires(&goal.id));
        let is_handed_over = project.plan_path == run.project.plan_path;
        if is_handed_over {
            done.retain(|goal| ledger.plan.goal(&goal.id).is_none());
        }
        if !done.is_empty() && !archive::is_closed(&project.plan_path, &survey.plan) {
            plans.push((plan, done));
        }
    }
    Ok(plans)
}

fn suites(run: &Stores, others: Vec<DoneGoals>, merge: &CommitId) -> Result<Vec<Suite>> {
    let (ledger, limit) = (run.ledger.get()?, run.ledger.settings().limits.check);
    let mut plans = vec![(ledger.plan.clone(), ledger.done_goals(&run.plan.lapsed()))];
    plans.extend(others);
    // The project's default checks may have changed on the person's branch since the run began.
    if let Some(settings) = run.project.repo.read(merge, PROJECT_FILE)? {
        let mut plan = Plan::parse(&ledger.text);
        plan.terms = TermFiles([(PROJECT_FILE.to_owned(), settings)].into()).complete(&plan.terms);
        plans.push((Rc::new(plan), Vec::new()));
    }
    let mut suites: Vec<Suite> = Vec::new();
    for (plan, done) in plans {
        let checks = Check::for_gate(&Goal::default(), &plan.terms, &done, limit);
        let is_set_up_alike = |suite: &&mut Suite| {
            suite.plan.terms.setup == plan.terms.setup && suite.plan.terms.share == plan.terms.share
        };
        match suites.iter_mut().find(is_set_up_alike) {
            Some(suite) => suite.checks.extend(checks),
            None => suites.push(Suite { plan, checks }),
        }
    }
    suites.retain(|suite| !suite.checks.is_empty());
    Ok(suites)
}

fn merge_goal(run: &Run, branch: &str, conflicts: &[String], plan: &Plan) -> NewGoal {
    let files = shlex::try_join(conflicts.iter().map(String::as_str)).unwrap_or_default();
    let no_markers = format!("! grep -sqE '^(<<<<<<<|>>>>>>>) ' -- {files}");
    let names: Vec<String> = conflicts.iter().map(|path| plan::code_span(path)).collect();
    NewGoal {
        title: format!("Resolve the conflicts with {}", plan::code_span(branch)),
        id: Some(format!("{}-merge", run.name).into()),
        done_when: vec![format!(
            "the merge that was committed with its conflicts keeps what each side meant, in {}",
            names.join(", ")
        )],
        // As the goal's own commands, the plan's checks may fail at its base.
        verify: [no_markers].into_iter().chain(plan.terms.checks.iter().cloned()).collect(),
        fields: vec![("exam".to_owned(), "no".to_owned())],
        ..NewGoal::default()
    }
}
