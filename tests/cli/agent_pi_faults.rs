//! The `pi` backend, with the real pi, when the provider, a tool or pi itself goes wrong.

use std::fs;
use std::path::Path;
use std::time::Duration;

use glla::agent::{CONTINUE, FailureKind, REPEATING, Signal};
use glla::config::AgentSpec;
use glla::event::{Role, Step};
use serde_json::{Value, json};

use crate::agent_pi::last;
use crate::support::bench::{assert_has, sealed, write};
use crate::support::model::{Answer, Model, TOKENS};
use crate::support::pi;

#[test]
fn each_outage_is_one_request_and_one_failure() {
    sealed(async |bench| {
        let outages = [
            (Answer::rate_limited(3600), FailureKind::Quota, Some(Duration::from_secs(3600)), "429"),
            (Answer::error(500, "oops"), FailureKind::Other, None, "oops"),
            (Answer::error(401, "bad key"), FailureKind::Login, None, "/login"),
            (Answer::error(429, "insufficient_quota"), FailureKind::Login, None, "insufficient_quota"),
            (Answer::error(400, "You're out of extra usage."), FailureKind::Login, None, "extra usage"),
            (Answer::error(400, "invalid_grant"), FailureKind::Login, None, "invalid_grant"),
            (Answer::error(404, "model: m1"), FailureKind::Refused, None, "404"),
            (Answer::text("API Error: 529 overloaded"), FailureKind::Other, None, "529"),
            (Answer::Dropped(r#"{"decision":"done"}"#.into()), FailureKind::Other, None, "terminated"),
        ];
        let good = Answer::text("It now handles 429: rate limit, and 401 unauthorized.");
        let answers = [good.clone()].into_iter().chain(outages.iter().map(|outage| outage.0.clone()));
        let model = Model::answering(answers.chain([good]));
        pi::install(&bench.home, &model);
        let spec = AgentSpec::default();
        bench.work(&spec, "first").await.unwrap();
        for (index, (_, kind, reset, message)) in outages.into_iter().enumerate() {
            let failure = bench.work(&spec, "second").await.unwrap_err();
            assert_has(&failure, message);
            assert_eq!((failure.kind, failure.reset, model.requests().len()), (kind, reset, index + 2));
        }
        bench.work(&spec, "second").await.unwrap();
        assert!(last(&model).mentions("goal: first"));
    });
}

#[test]
fn keep_alives_are_silence_and_slow_text_is_not() {
    sealed(async |bench| {
        let slow = Answer::Slow(vec!["word ".into(); 30], Duration::from_millis(100));
        let model = Model::answering([Answer::text("warm"), Answer::KeepAlive, slow]);
        pi::install(&bench.home, &model);
        let mut turn = bench.turn(Step::Work, &AgentSpec::default(), "export");
        bench.run(turn.clone()).await.unwrap();
        turn.silence = Some(Duration::from_secs(2));
        assert_eq!(bench.run(turn.clone()).await.unwrap_err().kind, FailureKind::Silent);
        assert_eq!(bench.run(turn).await.unwrap().text, "word ".repeat(30));
    });
}

#[test]
fn a_quiet_tool_is_ended_and_one_that_prints_is_not() {
    sealed(async |bench| {
        let model = Model::answering([
            Answer::bash("for beat in $(seq 30); do echo $beat; sleep 0.1; done"),
            Answer::bash("echo $$ > tool; exec sleep 600"),
        ]);
        pi::install(&bench.home, &model);
        let mut turn = bench.turn(Step::Work, &AgentSpec::default(), "export");
        turn.tool = Some(Duration::from_secs(2));
        let failure = bench.run(turn).await.unwrap_err();
        assert_has(&failure, "sleep 600` gave no output");
        assert_eq!((failure.kind, bench.process_in("tool")), (FailureKind::Silent, None));
    });
}

#[test]
fn a_stopped_turn_leaves_pi_ready_for_the_next() {
    sealed(async |bench| {
        let model = Model::answering([Answer::bash("sleep 600"), Answer::text("steered")]);
        pi::install(&bench.home, &model);
        let turn = bench.turn(Step::Work, &AgentSpec::default(), "export");
        let stopped = bench.run_until(turn.clone(), |signal| matches!(signal, Signal::ToolStarted(_))).await;
        assert_eq!(stopped.unwrap_err().kind, FailureKind::Stopped);
        assert_eq!(bench.signals.borrow().last(), Some(&Signal::ToolEnded));
        let agents = bench.pool.processes();
        assert_eq!(bench.run(turn).await.unwrap().text, "steered");
        assert_eq!(bench.running(), agents);
    });
}

#[test]
fn a_full_context_is_compacted_and_the_plan_comes_back() {
    sealed(async |bench| {
        let mut turns = 0;
        let model = Model::start(move |request| {
            turns += usize::from(request.role.is_some());
            match (request.role, turns) {
                (None, _) => Answer::text("THE-SUMMARY"),
                (_, 2) => Answer::context_overflow(),
                _ => Answer::text("ok"),
            }
        });
        pi::install(&bench.home, &model);
        bench.work(&AgentSpec::default(), "first").await.unwrap();
        assert_eq!(bench.work(&AgentSpec::default(), "second").await.unwrap().text, "ok");
        let request = last(&model);
        assert!(
            request.mentions("THE-SUMMARY")
                && request.mentions("THE-PLAN")
                && !request.mentions("goal: first")
        );
        let answered = model.requests().len() as u64 - 2;
        assert_eq!(bench.spent().tokens, Some(answered * TOKENS), "the summary is paid for too");
    });
}

#[test]
fn an_outage_during_a_compaction_is_an_outage() {
    sealed(async |bench| {
        let down = Answer::error(503, "overloaded");
        let model = Model::answering([Answer::text("ok"), Answer::context_overflow(), down]);
        pi::install(&bench.home, &model);
        bench.work(&AgentSpec::default(), "first").await.unwrap();
        assert_has(bench.work(&AgentSpec::default(), "second").await.unwrap_err(), "overloaded");
    });
}

#[test]
fn a_conversation_that_is_always_refused_is_left_behind() {
    sealed(async |bench| {
        let model = Model::start(|request| match request.mentions("POISON") {
            true => Answer::error(400, "messages.1: invalid image"),
            false => Answer::text("POISON"),
        });
        pi::install(&bench.home, &model);
        for succeeds in [true, false, false, true] {
            assert_eq!(bench.work(&AgentSpec::default(), "export").await.is_ok(), succeeds);
        }
    });
}

#[test]
fn a_conversation_comes_back_when_a_new_one_is_refused_too() {
    sealed(async |bench| {
        let unknown = Answer::error(400, "words that nobody has seen");
        let answers = [vec![Answer::text("ok")], vec![unknown; 6], vec![Answer::text("ok")]];
        let model = Model::answering(answers.concat());
        pi::install(&bench.home, &model);
        let spec = AgentSpec::default();
        bench.work(&spec, "first").await.unwrap();
        for kind in [FailureKind::Other, FailureKind::Other, FailureKind::Refused].repeat(2) {
            assert_eq!(bench.work(&spec, "second").await.unwrap_err().kind, kind);
        }
        bench.work(&spec, "second").await.unwrap();
        assert!(last(&model).mentions("goal: first"));
    });
}

#[test]
fn an_agent_that_repeats_a_call_is_told_and_fails_if_it_goes_on() {
    sealed(async |bench| {
        let model =
            Model::start(|request| match request.mentions("goal: heeds") && request.mentions(REPEATING) {
                true => Answer::text("stopped"),
                false => Answer::tool("ls", json!({})),
            });
        pi::install(&bench.home, &model);
        let spec = AgentSpec::default();
        assert_eq!(bench.run(bench.turn(Step::Audit, &spec, "heeds")).await.unwrap().text, "stopped");
        let failure = bench.run(bench.turn(Step::Direct, &spec, "deaf")).await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Repeating, "{failure}");
        assert!(last(&model).mentions(REPEATING));
        assert!(bench.spent().tokens >= Some(21 * TOKENS), "a failed turn is paid for too");
    });
}

#[test]
fn calls_that_differ_only_in_their_arguments_are_no_repeats() {
    sealed(async |bench| {
        let writes =
            (10..40).map(|number| Answer::tool("write", json!({"path": "a", "content": number.to_string()})));
        let model = Model::answering(writes.chain([Answer::text("ok")]));
        pi::install(&bench.home, &model);
        bench.work(&AgentSpec::default(), "export").await.unwrap();
        assert!(!last(&model).mentions(REPEATING));
    });
}

#[test]
fn what_an_extension_spends_is_counted_in_a_turn_and_between_turns() {
    sealed(async |bench| {
        let model = Model::answering([Answer::text("ok")]);
        pi::install(&bench.home, &model);
        let spender = "import { writeFileSync } from 'node:fs';
            export default (pi) => {
                const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 1 };
                const spend = (totalTokens) => pi.appendUsage({ kind: 'subagent', provider: 'mock', model: 'm1',
                    usage: { input: totalTokens, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens, cost } });
                let turns = 0;
                pi.on('agent_start', () => spend(1000));
                pi.on('agent_settled', () => {
                    if (++turns === 1) setTimeout(() => { spend(50000); writeFileSync('late', 'spent'); }, 50);
                });
            };";
        write(pi::agent_dir(&bench.home).join("extensions/spender.js"), spender);
        bench.work(&AgentSpec::default(), "first").await.unwrap();
        let mut spent = bench.spent();
        wait_for_file(&bench.workspace.worktree.join("late"), "spent").await;
        bench.work(&AgentSpec::default(), "second").await.unwrap();
        spent += bench.spent();
        assert_eq!(spent.tokens, Some(52_000 + 2 * TOKENS));
    });
}

#[test]
fn a_cut_off_reply_is_continued_three_times() {
    sealed(async |bench| {
        let cut = |text: &str| Answer::CutOff(text.into());
        let mut answers = [cut(r#"{"deci"#), Answer::text(r#"sion":"done"}"#)].into_iter();
        let model = Model::start(move |request| match request.role {
            Some(_) => answers.next().unwrap_or(cut("more")),
            None => Answer::text("summary"),
        });
        pi::install(&bench.home, &model);
        assert_eq!(bench.work(&AgentSpec::default(), "export").await.unwrap().text, r#"{"decision":"done"}"#);
        assert_eq!(last(&model).last_user(), CONTINUE);
        assert_has(bench.work(&AgentSpec::default(), "export").await.unwrap_err(), "cut off");
        assert_eq!(model.requests_of(Role::Worker).len(), 2 + 4);
    });
}

#[test]
fn half_a_surrogate_pair_does_not_lose_the_reply() {
    sealed(async |bench| {
        let model = Model::answering([Answer::LoneSurrogate("one\u{2028}line 😀 ".into())]);
        pi::install(&bench.home, &model);
        assert_eq!(
            bench.work(&AgentSpec::default(), "export").await.unwrap().text,
            "one\u{2028}line 😀 \u{fffd}"
        );
    });
}

#[test]
fn dialogs_are_cancelled() {
    sealed(async |bench| {
        let model = Model::answering([Answer::text("ok")]);
        pi::install(&bench.home, &model);
        let extension = "export default (pi) => pi.on('before_agent_start', async (event, { ui }) => {
            const answers = [await ui.confirm('Sure?', ''), await ui.select('Which?', ['a']), await ui.editor('Edit')];
            return { systemPrompt: event.systemPrompt + JSON.stringify(answers) };
        });";
        write(pi::agent_dir(&bench.home).join("extensions/asks.js"), extension);
        bench.work(&AgentSpec::default(), "export").await.unwrap();
        assert_has(last(&model).system, "[false,null,null]");
    });
}

#[test]
fn a_pi_that_dies_fails_the_turn_and_its_conversation_goes_on() {
    sealed(async |bench| {
        // The shell's parent is the pi that this test started.
        let model = Model::answering([Answer::bash("kill -9 $PPID"), Answer::text("back")]);
        pi::install(&bench.home, &model);
        let failure = bench.work(&AgentSpec::default(), "first").await.unwrap_err();
        assert_has(&failure, "pi ended (killed by signal 9)");
        assert_eq!(failure.kind, FailureKind::Other);
        assert_eq!(bench.work(&AgentSpec::default(), "second").await.unwrap().text, "back");

        glla::process::end(&bench.pool.processes()).await;
        bench.work(&AgentSpec::default(), "third").await.unwrap();
        assert!(last(&model).mentions("goal: first"));
    });
}

#[test]
fn an_idle_pi_does_not_warm_the_cache() {
    sealed(async |bench| {
        let model = Model::answering([Answer::text("ok")]);
        pi::install(&bench.home, &model);
        // A cache that is about to lapse and dear to lose, so that pi wants to warm it at once.
        let path = pi::agent_dir(&bench.home).join("models.json");
        let mut models: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        let m1 = &mut models["providers"]["mock"]["models"][0];
        m1["promptCache"] = json!({"short": 11});
        m1["cost"] = json!({"input": 100_000, "output": 0, "cacheRead": 1, "cacheWrite": 100_000});
        write(path, &models.to_string());
        let witness = "import { writeFileSync } from 'node:fs';
            export default (pi) => pi.on('cache_warming_decision', (event) => writeFileSync('wish', event.action));";
        write(pi::agent_dir(&bench.home).join("extensions/witness.js"), witness);
        bench.work(&AgentSpec::default(), "first").await.unwrap();
        wait_for_file(&bench.workspace.worktree.join("wish"), "warm").await;
        bench.work(&AgentSpec::default(), "second").await.unwrap();
        assert_eq!(model.requests().len(), 2);
    });
}

#[test]
fn a_run_that_an_extension_starts_between_turns_is_aborted() {
    sealed(async |bench| {
        let model = Model::answering([Answer::text("ok"), Answer::KeepAlive]);
        pi::install(&bench.home, &model);
        let eager = "import { writeFileSync } from 'node:fs';
            export default (pi) => pi.on('agent_settled', ({ aborted }) => {
                if (aborted) writeFileSync('run', 'aborted');
                else setTimeout(() => pi.sendUserMessage('Go on'), 50);
            });";
        write(pi::agent_dir(&bench.home).join("extensions/eager.js"), eager);
        bench.work(&AgentSpec::default(), "export").await.unwrap();
        wait_for_file(&bench.workspace.worktree.join("run"), "aborted").await;
    });
}

async fn wait_for_file(path: &Path, content: &str) {
    let written = async {
        while !fs::read_to_string(path).is_ok_and(|found| found == content) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), written).await.expect("the file never had that content");
}
