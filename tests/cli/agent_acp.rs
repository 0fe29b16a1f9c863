//! The `acp` backend, with the real agents.

use std::process::Command;
use std::time::Duration;

use glla::agent::{FailureKind, REPEATING, Signal, reports_usage};
use glla::config::{AgentSpec, Preset};
use glla::event::{Role, Step};

use crate::support::acp::{self, shell_call};
use crate::support::bench::{Bench, assert_has, sealed, write};
use crate::support::model::{Answer, Model, Request, TOKENS};

const DONE: &str = r#"{"decision":"done"}"#;
const DIRECTION: &str = r#"{"decision":"direct","instruction":"Begin"}"#;

/// Each check for each agent. Only opencode is installed without the flag.
macro_rules! for_each_preset {
    ($($check:ident),+) => {
        for_each_preset!(opencode, Opencode, [], $($check),+);
        for_each_preset!(claude, Claude, [#[ignore = "run by tests/run --all-agents"]], $($check),+);
        for_each_preset!(codex, Codex, [#[ignore = "run by tests/run --all-agents"]], $($check),+);
        for_each_preset!(gemini, Gemini, [#[ignore = "run by tests/run --all-agents"]], $($check),+);
    };
    ($module:ident, $preset:ident, $marks:tt, $($check:ident),+) => {
        mod $module {
            $(for_each_preset!(@test $marks $check $preset);)+
        }
    };
    (@test [$($mark:tt)*] $check:ident $preset:ident) => {
        #[test]
        $($mark)*
        fn $check() {
            super::sealed(async |bench| super::$check(bench, super::Preset::$preset).await);
        }
    };
}

for_each_preset!(
    commits_and_keeps_its_conversation,
    takes_the_model_that_is_chosen,
    reviews_afresh_and_directs_without_writing,
    stops_and_names_an_outage,
    is_told_when_it_repeats_a_call,
    fails_on_a_quota_and_leaves_its_job_to_the_gate
);

#[test]
#[ignore = "run by tests/run --all-agents"]
fn codex_starts_with_only_a_key_in_its_environment() {
    sealed(async |bench| {
        let model = Model::answering([Answer::text(DONE)]);
        acp::install(Preset::Codex, &bench.home, &model);
        let settings = format!(
            "openai_base_url = '{}/v1'\nanalytics.enabled = false\nfeatures.plugins = false\n",
            model.url()
        );
        write(bench.home.join(".codex/config.toml"), &settings);
        let mut turn = bench.turn(Step::Work, &acp::spec(Preset::Codex), "export");
        assert_eq!(bench.run(turn.clone()).await.unwrap_err().kind, FailureKind::Login);
        turn.env.push(("OPENAI_API_KEY".into(), "dummy".into()));
        assert_has(bench.run(turn).await.unwrap().text, DONE);
    });
}

#[test]
#[ignore = "run by tests/run --all-agents"]
fn claude_is_offered_no_background_tasks() {
    sealed(async |bench| {
        let model = Model::answering([Answer::text(DONE)]);
        acp::install(Preset::Claude, &bench.home, &model);
        bench.work(&acp::spec(Preset::Claude), "export").await.unwrap();
        let request = last_of(&model, Role::Worker);
        let tools = request.body["tools"].as_array().unwrap();
        assert!(tools.iter().all(|tool| tool["input_schema"]["properties"]["run_in_background"].is_null()));
        let wakes = |name: &&String| ["Cron", "Monitor", "Workflow"].iter().any(|word| name.contains(word));
        assert_eq!(request.tools.iter().find(wakes), None, "{:?}", request.tools);
    });
}

async fn is_told_when_it_repeats_a_call(bench: &mut Bench, preset: Preset) {
    let model = Model::start(move |request| match request.role {
        Some(_) if !request.mentions(REPEATING) => shell_call(preset, "echo same"),
        _ => Answer::text(DONE),
    });
    acp::install(preset, &bench.home, &model);
    assert_has(bench.work(&acp::spec(preset), "export").await.unwrap().text, DONE);
    let (requests, tokens) = (model.requests_of(Role::Worker).len() as u64, bench.spent().tokens.unwrap());
    assert!(
        preset == Preset::Opencode || tokens >= requests / 2 * TOKENS,
        "{tokens} for {requests} requests"
    );
}

async fn commits_and_keeps_its_conversation(bench: &mut Bench, preset: Preset) {
    let commit = "git -c user.name=A -c user.email=a@example.com commit --allow-empty -m \"$GLLA_GOAL\"";
    let model = running(preset, commit);
    acp::install(preset, &bench.home, &model);
    let spec = acp::spec(preset);
    bench.pool.probe(Role::Worker, &spec).await.unwrap();
    assert!(model.requests().is_empty());
    assert_eq!(bench.running(), []);

    let mut costs = Vec::new();
    for goal in ["first", "first", "second"] {
        let reply = bench.work(&spec, goal).await.unwrap();
        assert_eq!((reply.text.trim(), reply.used_tools, reply.tools), (DONE, true, None));
        let is_commit =
            |signal: &Signal| matches!(signal, Signal::ToolStarted(line) if line.contains("git -c"));
        assert!(bench.signals.borrow().iter().any(is_commit), "{:?}", bench.signals);
        let spent = bench.spent();
        // opencode counts only a turn's last request.
        assert_eq!(spent.tokens, Some(if preset == Preset::Opencode { TOKENS } else { 2 * TOKENS }));
        assert!(spent.cost.is_some() || !reports_usage(&spec));
        costs.extend(spent.cost);
    }
    // Each is a turn's own cost, not the session's. An agent may add a little, for a title.
    assert!(costs.iter().all(|cost| *cost < 1.9 * costs[0]), "{costs:?}");
    let request = last_of(&model, Role::Worker);
    assert!(request.mentions("goal: first") && !request.last_user().contains("EARLIER-ROUND"));
    let log = Command::new("git")
        .args(["log", "--format=%s"])
        .current_dir(&bench.workspace.worktree)
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&log.stdout), "second\nfirst\nfirst\n");
    assert_eq!(bench.running(), bench.pool.processes(), "an agent's helpers are not jobs");
    bench.pool.close().await;
    assert_eq!(bench.running(), []);
}

async fn takes_the_model_that_is_chosen(bench: &mut Bench, preset: Preset) {
    let model = Model::answering([Answer::text(DONE)]);
    acp::install(preset, &bench.home, &model);
    let (name, on_the_wire) = match preset {
        Preset::Opencode => ("mock/m2", "m2"),
        Preset::Claude => ("haiku", "haiku"),
        Preset::Codex => ("gpt-6.1-sol", "gpt-6.1-sol"),
        Preset::Gemini => ("gemini-3.8-flash", "gemini-3.8-flash"),
    };
    let plain = acp::spec(preset);
    let reply = bench.work(&AgentSpec { model: Some(name.into()), ..plain.clone() }, "first").await.unwrap();
    assert_eq!(reply.model, name);
    assert_has(last_of(&model, Role::Worker).model, on_the_wire);

    bench.restart().await;
    bench.work(&plain, "second").await.unwrap();
    let request = last_of(&model, Role::Worker);
    assert!(!request.model.contains(on_the_wire) && request.mentions("goal: first"));
}

async fn reviews_afresh_and_directs_without_writing(bench: &mut Bench, preset: Preset) {
    let model = running(preset, "touch $GLLA_ROLE");
    acp::install(preset, &bench.home, &model);
    let spec = acp::spec(preset);
    for goal in ["first", "second"] {
        bench.run(bench.turn(Step::Audit, &spec, goal)).await.unwrap();
    }
    assert!(
        bench.checkout.join("auditor").exists() && !last_of(&model, Role::Auditor).mentions("goal: first")
    );
    assert_eq!(bench.running(), []);

    let mut turn = bench.turn(Step::Direct, &spec, "first");
    assert_has(bench.run(turn.clone()).await.unwrap().text, DIRECTION);
    assert!(!bench.workspace.worktree.join("supervisor").exists());
    turn.guard.commands.push("touch $GLLA_ROLE".into());
    bench.run(turn).await.unwrap();
    assert!(bench.workspace.worktree.join("supervisor").exists(), "{}", bench.transcript(Role::Supervisor));
}

async fn stops_and_names_an_outage(bench: &mut Bench, preset: Preset) {
    let mut calls = vec![shell_call(preset, "sleep 600; echo late")];
    let model = Model::start(move |request| match request.role {
        Some(_) if request.mentions("goal: refused") => Answer::error(401, "invalid api key"),
        Some(_) => calls.pop().unwrap_or(Answer::text(DONE)),
        None => Answer::text("A title"),
    });
    acp::install(preset, &bench.home, &model);
    let spec = acp::spec(preset);
    let turn = bench.turn(Step::Work, &spec, "slow");
    let stopped = bench.run_until(turn, |signal| matches!(signal, Signal::ToolStarted(_))).await;
    assert_eq!(stopped.unwrap_err().kind, FailureKind::Stopped);

    let mut turn = bench.turn(Step::Work, &spec, "slow");
    let agents = bench.pool.processes();
    assert_has(bench.run(turn.clone()).await.unwrap().text, DONE);
    assert!(bench.pool.processes().contains(&agents[0]));

    turn.brief.contract = "goal: refused".into();
    let failure = bench.run(turn).await.unwrap_err();
    assert_eq!(failure.kind, FailureKind::Login, "{failure}");
}

async fn fails_on_a_quota_and_leaves_its_job_to_the_gate(bench: &mut Bench, preset: Preset) {
    let model = Model::start(move |request| match request.tool_result() {
        _ if request.mentions("goal: limited") => Answer::rate_limited(3600),
        None if request.role.is_some() => {
            shell_call(preset, "setsid sh -c 'echo $$ > job; exec sleep 600' >/dev/null 2>&1 & sleep 1")
        }
        _ => Answer::text(DONE),
    });
    acp::install(preset, &bench.home, &model);
    let mut turn = bench.turn(Step::Work, &acp::spec(preset), "export");
    bench.run(turn.clone()).await.unwrap();
    assert!(!bench.pool.processes().contains(&bench.process_in("job").unwrap()));

    // Some agents wait and retry by themselves, and say nothing of it.
    let retries = matches!(preset, Preset::Opencode | Preset::Gemini);
    turn.silence = turn.silence.filter(|_| !retries).or(Some(Duration::from_secs(3)));
    turn.brief.contract = "goal: limited".into();
    let failure = bench.run(turn).await.unwrap_err();
    assert_eq!(failure.kind, if retries { FailureKind::Silent } else { FailureKind::Quota }, "{failure}");
}

/// Runs this command at the start of each turn, then says that it is done.
fn running(preset: Preset, command: &'static str) -> Model {
    Model::start(move |request| match (request.role, request.tool_result()) {
        (Some(Role::Supervisor), result)
            if result.is_some() || request.last_user().contains("does not permit") =>
        {
            Answer::text(DIRECTION)
        }
        (Some(_), None) => shell_call(preset, command),
        _ => Answer::text(DONE),
    })
}

fn last_of(model: &Model, role: Role) -> Request {
    model.requests_of(role).pop().unwrap()
}
