//! The `command` backend.

use std::time::Duration;

use glla::agent::{Decision, FailureKind, Signal, decide};
use glla::error::ErrorKind;
use glla::event::{Role, Step};

use crate::support::bench::{assert_has, command, sealed, shell, write};
use crate::support::pi::script;

#[test]
fn the_prompt_is_on_stdin_and_the_reply_is_stdout() {
    sealed(async |bench| {
        for _ in 0..2 {
            let turn = bench.turn(Step::Work, &shell("echo thinking >&2; cat"), "export");
            let instructions = turn.prompts.definition(Role::Worker).instructions;
            let reply = bench.run(turn).await.unwrap();
            assert!(reply.text.starts_with(&instructions));
            assert_has(&reply.text, "goal: export");
            assert_has(&reply.text, "EARLIER-ROUND");
            assert_eq!((reply.used_tools, reply.tools), (false, None));
        }
        assert_has(bench.transcript(Role::Worker), "thinking\n");
    });
}

#[test]
fn it_gets_the_turns_variables_and_none_of_an_outer_session() {
    sealed(async |bench| {
        let mut spec = shell("env; pwd");
        spec.model = Some("acme/m1".into());
        let mut turn = bench.turn(Step::Audit, &spec, "export");
        turn.env.push(("FOR_CHECKS".into(), "yes".into()));
        turn.unset.push("TMPDIR".into());
        let text = bench.run(turn).await.unwrap().text;
        for line in [
            "GLLA_ROLE=auditor",
            "GLLA_STEP=audit",
            "GLLA_GOAL=export",
            "GLLA_MODEL=acme/m1",
            "FOR_CHECKS=yes",
        ] {
            assert_has(&text, &format!("{line}\n"));
        }
        assert_has(&text, &format!("GLLA_PLAN={}\n", bench.workspace.plan.display()));
        assert_has(&text, &format!("GLLA_WORKTREE={}\n", bench.workspace.worktree.display()));
        assert_eq!(text.lines().last(), bench.checkout.to_str());
        for gone in ["CLAUDECODE", "PI_SESSION_ID", "GIT_PREFIX", "TMPDIR"] {
            assert!(!text.contains(gone), "{text}");
        }
    });
}

#[test]
fn a_large_prompt_need_not_be_read_and_any_bytes_may_come_back() {
    sealed(async |bench| {
        let mut turn = bench.turn(Step::Work, &shell(r"yes | head -c 300000; printf '\377é'"), "export");
        turn.brief.contract = "long ".repeat(100_000);
        assert!(bench.run(turn).await.unwrap().text.ends_with("y\n\u{fffd}é"));
    });
}

#[test]
fn it_fails_by_its_exit_status_or_by_giving_only_a_providers_error() {
    sealed(async |bench| {
        let words = "echo '429 rate limit, try again in 2 minutes'";
        bench
            .work(&shell(&format!("{words}; {words} >&2; echo 'That is handled.'")), "export")
            .await
            .unwrap();
        let envelope = r#"echo '{"type":"result","is_error":true,"result":"No quota is left."}'"#;
        for (script, kind, message) in [
            (format!("{words}; exit 1"), FailureKind::Quota, "rate limit"),
            (words.to_owned(), FailureKind::Quota, "rate limit"),
            (envelope.to_owned(), FailureKind::Quota, "No quota"),
            (format!("echo working >&2; {words}; exit 1"), FailureKind::Quota, "rate limit"),
            (format!("{words} >&2; echo 'TypeError: no name' >&2; exit 1"), FailureKind::Other, "no name"),
            (format!("{words} >&2; kill -9 $$"), FailureKind::Other, "signal 9"),
            ("seq 9999 >&2; echo 'the cause' >&2; exit 3".into(), FailureKind::Other, "9999\nthe cause"),
            (r#"echo '{"decision":"done"}'; kill -9 $$"#.into(), FailureKind::Other, "signal 9"),
            ("no-such-agent".into(), FailureKind::CannotStart, "no-such-agent"),
            ("exit 126".into(), FailureKind::CannotStart, "exit 126"),
            ("yes 1234567890 | tr -d '\\n'".into(), FailureKind::Other, "32 MiB"),
        ] {
            let failure = bench.work(&shell(&script), "export").await.unwrap_err();
            assert_has(&failure, message);
            assert_eq!(failure.kind, kind, "{script}");
            assert!(failure.reset.is_none() || kind == FailureKind::Quota, "{script}");
        }
        assert_eq!(bench.running(), []);
    });
}

#[test]
fn a_probe_names_what_is_missing_and_runs_nothing() {
    sealed(async |bench| {
        write(bench.workspace.worktree.join("plain.sh"), "touch ran");
        for (words, message) in [
            (&["no-such-agent"][..], "`no-such-agent` was not found"),
            (&["./plain.sh"], "chmod +x"),
            (&["sh", "gone.sh"], "`gone.sh` was not found"),
            (&["sh", "-c", "A=1 exec bash gone.sh | cat"], "`gone.sh` was not found"),
        ] {
            let error = bench.pool.probe(Role::Worker, &command(words)).await.unwrap_err();
            assert_has(&error, message);
            assert_eq!(error.kind, ErrorKind::Surroundings);
            assert_eq!(
                bench.work(&command(words), "export").await.unwrap_err().kind,
                FailureKind::CannotStart
            );
        }
        bench.pool.probe(Role::Worker, &command(&["sh", "plain.sh"])).await.unwrap();
        assert!(!bench.workspace.worktree.join("ran").exists());
    });
}

#[test]
fn an_auditors_script_is_the_worktrees_and_runs_in_the_checkout() {
    sealed(async |bench| {
        script(&bench.workspace.worktree.join("audit"), "echo \"mine $1 $(pwd)\"");
        script(&bench.checkout.join("audit"), "echo 'from the commit'");
        script(&bench.checkout.join("bin/sh"), "echo 'from the checks PATH'");
        for spec in [
            command(&["./audit", "audit"]),
            command(&["sh", "audit", "audit"]),
            shell("A=1 ./audit audit | cat"),
        ] {
            let mut turn = bench.turn(Step::Audit, &spec, "export");
            turn.env.push(("PATH".into(), format!("{}/bin:/usr/bin:/bin", bench.checkout.display()).into()));
            assert_eq!(
                bench.run(turn).await.unwrap().text,
                format!("mine audit {}\n", bench.checkout.display())
            );
        }
    });
}

#[test]
fn the_turn_ends_with_the_program_and_its_job_lives_on() {
    sealed(async |bench| {
        let reply = bench.work(&shell("sleep 600 & echo $! > job; echo started"), "export").await.unwrap();
        bench.pool.close().await;
        assert_eq!(reply.text, "started\n");
        assert!(bench.process_in("job").is_some());
        assert_eq!(bench.pool.processes(), []);
    });
}

#[test]
fn output_keeps_a_turn_alive_and_silence_ends_it() {
    sealed(async |bench| {
        let script = "for beat in $(seq 30); do echo $beat >&2; sleep 0.1; done; echo last; exec sleep 600";
        let mut turn = bench.turn(Step::Work, &shell(script), "export");
        turn.silence = Some(Duration::from_secs(2));
        let failure = bench.run(turn).await.unwrap_err();
        assert_eq!(failure.kind, FailureKind::Silent);
        assert_has(failure, "limits.silence");
        assert!(bench.signals.borrow().contains(&Signal::Text("last\n".into())));
        assert_eq!(bench.running(), []);
    });
}

#[test]
fn the_agent_in_the_manual_commits_and_claims() {
    sealed(async |bench| {
        let manual = include_str!("../../docs/agents.md");
        let example = manual.split("```sh\n").last().and_then(|rest| rest.split("```").next()).unwrap();
        write(bench.home.join("worker.sh"), example);
        write(bench.home.join(".gitconfig"), "[user]\nname = A\nemail = a@example.com\n");
        let spec = command(&["sh", bench.home.join("worker.sh").to_str().unwrap()]);
        for (agent, is_done) in [("grep -q 'goal: export' && touch made", true), ("true", false)] {
            script(&bench.home.join("bin/my-agent"), agent);
            let decision = decide(Step::Work, &bench.work(&spec, "export").await.unwrap().text).unwrap();
            assert_eq!(matches!(decision, Decision::Done(_)), is_done, "{decision:?}");
        }
    });
}

#[test]
fn a_stop_ends_a_program_that_ignores_term() {
    sealed(async |bench| {
        let turn = bench.turn(Step::Work, &shell("trap '' TERM; echo ready; sleep 600"), "export");
        assert_eq!(bench.run_until(turn, |_| true).await.unwrap_err().kind, FailureKind::Stopped);
        assert_eq!(bench.running(), []);
    });
}
