//! The `pi` backend, with the real pi: conversations, isolation and what a turn reports.

use std::fs;

use glla::agent::{FailureKind, Signal, ToolCall};
use glla::config::AgentSpec;
use glla::event::{Role, Step};
use serde_json::json;

use crate::support::bench::{assert_has, sealed, shell, write};
use crate::support::model::{Answer, COST, Model, Request, TOKENS};
use crate::support::pi;

pub fn on(model: &str) -> AgentSpec {
    AgentSpec { model: Some(model.into()), ..AgentSpec::default() }
}

/// Runs this command at the start of each turn, and replies with its output.
pub fn running(command: &'static str) -> Model {
    Model::start(move |request| request.tool_result().map_or(Answer::bash(command), Answer::text))
}

pub fn last(model: &Model) -> Request {
    model.requests().pop().unwrap()
}

#[test]
fn a_turn_needs_no_settings_and_reports_what_happened() {
    sealed(async |bench| {
        let model = running("echo $GLLA_ROLE $GLLA_STEP $GLLA_GOAL $GLLA_MODEL $CLAUDECODE $GIT_PREFIX");
        pi::install(&bench.home, &model);
        let spec = AgentSpec::default();
        bench.pool.probe(Role::Worker, &spec).await.unwrap();
        assert!(model.requests().is_empty() && bench.running().is_empty());

        let reply = bench.work(&spec, "first").await.unwrap();
        assert_eq!(reply.text.trim(), "worker work first mock/m1");
        assert_eq!((reply.model.as_str(), reply.used_tools, reply.tools), (pi::MODEL, true, None));
        assert_eq!(bench.spent().tokens, Some(2 * TOKENS));
        assert!((bench.spent().cost.unwrap() - 2.0 * COST).abs() < 1e-9);
        let signals = bench.signals.take();
        assert!(
            signals
                .iter()
                .any(|signal| matches!(signal, Signal::ToolStarted(line) if line.starts_with("bash echo")))
        );
        assert!(signals.contains(&Signal::ToolEnded) && signals.contains(&Signal::Text(reply.text)));
        assert_has(bench.transcript(Role::Worker), "> bash echo $GLLA_ROLE");

        let agents = bench.pool.processes();
        assert_eq!(bench.work(&spec, "second").await.unwrap().text.trim(), "worker work second mock/m1");
        assert_eq!((agents.len(), &agents), (1, &bench.pool.processes()));
        assert_eq!(model.requests_of(Role::Worker).len(), 4);
        assert_eq!(fs::read_dir(&bench.workspace.worktree).unwrap().count(), 1, "only .git");
        bench.pool.close().await;
        assert_eq!(bench.running(), []);
    });
}

#[test]
fn a_conversation_outlives_a_restart_and_a_fallback() {
    sealed(async |bench| {
        let model = Model::answering([Answer::text("ok")]);
        pi::install(&bench.home, &model);
        let settings = pi::agent_dir(&bench.home).join("settings.json");
        let before = fs::read(&settings).unwrap();
        bench.work(&AgentSpec::default(), "first").await.unwrap();
        let effort = last(&model).body["reasoning_effort"].clone();
        assert_has(last(&model).last_user(), "EARLIER-ROUND");

        bench.restart().await;
        bench.work(&AgentSpec { thinking: Some("low".into()), ..on("mock/m2") }, "second").await.unwrap();
        let request = last(&model);
        assert_eq!((request.model.as_str(), &request.body["reasoning_effort"]), ("m2", &json!("low")));
        assert!(request.mentions("goal: first") && !request.last_user().contains("EARLIER-ROUND"));

        bench.work(&shell("echo ok"), "third").await.unwrap();
        bench.work(&AgentSpec::default(), "fourth").await.unwrap();
        let request = last(&model);
        assert_eq!((request.model.as_str(), &request.body["reasoning_effort"]), ("m1", &effort));
        assert!(request.mentions("goal: first") && request.mentions("goal: second"));
        assert_has(request.last_user(), "EARLIER-ROUND");
        assert_eq!(fs::read(&settings).unwrap(), before);
    });
}

#[test]
fn a_copied_or_corrupt_session_starts_afresh() {
    sealed(async |bench| {
        let model = running("pwd");
        pi::install(&bench.home, &model);
        bench.work(&AgentSpec::default(), "first").await.unwrap();
        bench.workspace.worktree = bench.checkout.clone();
        bench.restart().await;
        assert_eq!(
            bench.work(&AgentSpec::default(), "second").await.unwrap().text.trim(),
            bench.checkout.to_str().unwrap()
        );
        assert!(!last(&model).mentions("goal: first"));

        bench.restart().await;
        fs::write(bench.workspace.state_dir.join("sessions/worker.jsonl"), b"\0\xff not a session").unwrap();
        bench.work(&AgentSpec::default(), "third").await.unwrap();
        assert_has(last(&model).last_user(), "EARLIER-ROUND");
    });
}

#[test]
fn the_worker_keeps_the_users_setup_and_the_auditor_has_none_of_it() {
    sealed(async |bench| {
        let model = running("echo seen in $PWD");
        pi::install(&bench.home, &model);
        let folder = pi::agent_dir(&bench.home);
        write(folder.join("AGENTS.md"), "OWN-CONTEXT");
        write(folder.join("APPEND_SYSTEM.md"), "OWN-ADDITION");
        write(folder.join("skills/own/SKILL.md"), "---\nname: own\ndescription: OWN-SKILL\n---\nText");
        let extension = |word| {
            format!(
                "export default (pi) => pi.on('before_agent_start', (e) => ({{systemPrompt: e.systemPrompt + '{word}'}}));"
            )
        };
        write(folder.join("extensions/own.js"), &extension("OWN-EXTENSION"));
        write(bench.workspace.worktree.join("listed.js"), &extension("LISTED-EXTENSION"));
        write(bench.checkout.join("AGENTS.md"), "OWN-PROJECT");

        bench.work(&AgentSpec::default(), "worked").await.unwrap();
        for word in ["OWN-CONTEXT", "OWN-ADDITION", "OWN-SKILL", "OWN-EXTENSION"] {
            assert_has(last(&model).system, word);
        }
        let spec = AgentSpec { extensions: vec!["listed.js".into()], ..AgentSpec::default() };
        for goal in ["first", "second"] {
            let reply = bench.run(bench.turn(Step::Audit, &spec, goal)).await.unwrap();
            let output = format!("seen in {}\n", bench.checkout.display());
            assert_eq!(reply.tools, Some(vec![ToolCall { command: "echo seen in $PWD".into(), output }]));
        }
        let mut request = last(&model);
        request.tools.sort();
        assert_eq!(request.role, Some(Role::Auditor));
        assert_eq!(request.tools, ["bash", "find", "grep", "ls", "read"]);
        assert_has(&request.system, "LISTED-EXTENSION");
        assert!(!["OWN-", "goal: worked", "goal: first"].iter().any(|word| request.mentions(word)));
        assert_eq!(bench.running(), bench.pool.processes(), "only the worker stays");
    });
}

#[test]
fn the_auditor_takes_no_provider_that_the_person_did_not_choose() {
    sealed(async |bench| {
        let (other, chosen) =
            (Model::answering([Answer::text("ok")]), Model::answering([Answer::text("ok")]));
        pi::install(&bench.home, &other);
        let folder = pi::agent_dir(&bench.home);
        let extension = folder.join("extensions/provider.js");
        let address = format!("{}/v1", chosen.url());
        let cost = json!({"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0});
        let models = json!([{"id": "m1", "name": "m1", "reasoning": false, "input": ["text"], "cost": cost,
            "contextWindow": 100_000, "maxTokens": 1000}]);
        let own =
            json!({"baseUrl": address, "api": "openai-completions", "apiKey": "dummy", "models": models});
        // A provider of the extension's own, and a known one that it sends through a proxy.
        for (name, provider) in [("own", own), ("mock", json!({"baseUrl": address}))] {
            write(&extension, &format!("export default (pi) => pi.registerProvider('{name}', {provider});"));
            write(
                folder.join("settings.json"),
                &json!({"defaultProvider": name, "defaultModel": "m1"}).to_string(),
            );
            bench.restart().await;
            let mut spec = AgentSpec::default();
            assert_has(
                bench.pool.probe(Role::Auditor, &spec).await.unwrap_err(),
                "agents.auditor.extensions",
            );
            let failure = bench.run(bench.turn(Step::Audit, &spec, "export")).await.unwrap_err();
            assert_eq!(failure.kind, FailureKind::CannotStart);
            spec.extensions.push(extension.display().to_string());
            let reply = bench.run(bench.turn(Step::Audit, &spec, "export")).await.unwrap();
            assert_eq!(reply.model, format!("{name}/m1"));
        }
        assert_eq!((other.requests().len(), chosen.requests().len()), (0, 2));
    });
}

#[test]
fn the_examiner_is_isolated_and_leaves_its_exam_only_where_it_is_told() {
    sealed(async |bench| {
        let paths = ["exam.sh".into(), bench.workspace.worktree.join("exam.sh")];
        let writes = paths.map(|path| ("write".to_owned(), json!({"path": path, "content": "HELD-OUT"})));
        let model = Model::start(move |request| match request.tool_result() {
            None => Answer::Tools(writes.to_vec()),
            Some(_) => Answer::text("HELD-OUT"),
        });
        pi::install(&bench.home, &model);
        write(pi::agent_dir(&bench.home).join("AGENTS.md"), "OWN-CONTEXT");
        let exam_dir = bench.home.join("exams");
        for (step, goal, folder) in
            [(Step::Exam, "first", None), (Step::ExamReview, "second", Some(&exam_dir))]
        {
            let mut turn = bench.turn(step, &AgentSpec::default(), goal);
            turn.exam_dir = folder.cloned();
            bench.run(turn).await.unwrap();
        }
        let request = last(&model);
        assert_eq!(request.role, Some(Role::Examiner));
        assert!(!request.mentions("OWN-CONTEXT") && !request.mentions("goal: first"));
        assert_eq!(fs::read_to_string(bench.checkout.join("exam.sh")).unwrap(), "HELD-OUT");
        assert_has(
            fs::read_to_string(glla::agent::transcript(&exam_dir, Role::Examiner)).unwrap(),
            "HELD-OUT",
        );
        let mut search = std::process::Command::new("grep");
        search.args(["-rq", "HELD-OUT"]).args([&bench.workspace.worktree, &bench.workspace.state_dir]);
        assert_eq!(search.status().unwrap().code(), Some(1));
    });
}

#[test]
fn the_guard_follows_each_turns_rules() {
    sealed(async |bench| {
        let edit = Answer::tool("write", json!({"path": "golden.txt", "content": "new"}));
        let model = Model::start(move |request| request.tool_result().map_or(edit.clone(), Answer::text));
        pi::install(&bench.home, &model);
        let mut turn = bench.turn(Step::Work, &AgentSpec::default(), "first");
        turn.guard.protected.push("*.txt".into());
        assert_has(bench.run(turn).await.unwrap().text, "protected");
        bench.run(bench.turn(Step::Direct, &AgentSpec::default(), "first")).await.unwrap();
        assert!(!bench.workspace.worktree.join("golden.txt").exists());
        bench.work(&AgentSpec::default(), "second").await.unwrap();
        assert!(bench.workspace.worktree.join("golden.txt").exists());
    });
}

#[test]
fn the_supervisor_is_forked_once() {
    sealed(async |bench| {
        let model = Model::answering([Answer::text("ok")]);
        pi::install(&bench.home, &model);
        let spec = AgentSpec::default();
        bench.work(&on("mock/m2"), "planning").await.unwrap();
        bench.run(bench.turn(Step::Direct, &spec, "older")).await.unwrap();
        let source = bench.workspace.state_dir.join("sessions/worker.jsonl");
        let before = fs::read(&source).unwrap();
        assert!(bench.pool.fork_supervisor(&bench.workspace.plan).is_err());
        bench.pool.fork_supervisor(&source).unwrap();

        bench.run(bench.turn(Step::Direct, &spec, "first")).await.unwrap();
        bench.restart().await;
        bench.run(bench.turn(Step::Direct, &spec, "second")).await.unwrap();
        let request = last(&model);
        assert!(
            request.mentions("goal: planning")
                && request.mentions("goal: first")
                && !request.mentions("goal: older")
        );
        assert_eq!((request.role, request.model.as_str()), (Some(Role::Supervisor), "m1"));
        assert!(!request.tools.contains(&"write".to_owned()));
        assert_eq!(fs::read(&source).unwrap(), before);
    });
}

#[test]
fn a_job_is_no_part_of_the_pool_and_a_look_in_can_overlap() {
    sealed(async |bench| {
        let model = Model::start(|request| match (request.role, request.tool_result()) {
            (Some(Role::Worker), None) => Answer::bash(
                "sleep 600 >/dev/null 2>&1 & echo $! > job; until [ -e looked ]; do sleep 0.05; done",
            ),
            _ => Answer::json(json!({"decision": "continue"})),
        });
        pi::install(&bench.home, &model);
        let spec = AgentSpec::default();
        let look_in = async {
            bench.run(bench.turn(Step::LookIn, &spec, "export")).await.unwrap();
            write(bench.workspace.worktree.join("looked"), "");
        };
        tokio::join!(bench.work(&spec, "export"), look_in).0.unwrap();
        assert_has(
            model.wait_for(|request| request.role == Some(Role::Supervisor)).last_user(),
            "goal: export",
        );
        let (job, pool) = (bench.process_in("job").unwrap(), bench.pool.processes());
        assert!(pool.len() == 2 && !pool.contains(&job), "{pool:?}");
    });
}

#[test]
fn a_pi_that_cannot_work_is_refused_with_the_mend() {
    sealed(async |bench| {
        let refused = async |spec: &AgentSpec, message: &str| {
            assert_has(bench.pool.probe(Role::Worker, spec).await.unwrap_err(), message);
            let failure = bench.work(spec, "export").await.unwrap_err();
            assert_has(&failure, message);
            assert_eq!(failure.kind, FailureKind::CannotStart);
        };
        let plain = AgentSpec::default();
        refused(&plain, "pi is not installed; run `npm install").await;
        for (body, message) in [
            ("echo 0.74.2 >&2", "pi 0.74.2 is too old"),
            ("echo 1.6.0", "pi 1.6.0 is too old"),
            ("echo 'SyntaxError: enableCompileCache' >&2; exit 1", "enableCompileCache"),
        ] {
            pi::script(&bench.home.join("bin/pi"), body);
            refused(&plain, message).await;
        }
        pi::launcher(&bench.home);
        refused(&plain, "pi has no model; run `pi` and use /login").await;

        let model = Model::answering([Answer::text("ok")]);
        pi::log_in(&bench.home, &model);
        refused(&on("mock/typo"), "mock/m1, mock/m2").await;
        refused(&on("nobody/nothing"), "--list-models").await;
        assert_has(
            bench.pool.probe(Role::Auditor, &on("mock/typo")).await.unwrap_err(),
            "agents.auditor.extensions",
        );
        assert_eq!(bench.running(), []);

        let mut turn = bench.turn(Step::Work, &plain, "export");
        turn.forbidden_models.push("M1".into());
        assert_has(bench.run(turn).await.unwrap_err(), "mock/m1 is in `forbidden_models`");
        assert!(model.requests().is_empty());
    });
}
