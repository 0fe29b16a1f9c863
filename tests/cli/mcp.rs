//! `glla mcp`, with the official client library and with the real opencode.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use glla::config::Preset;
use serde_json::{Value, json};

use crate::support::acp::{self, shell_call};
use crate::support::model::{Answer, Model, Speaker};
use crate::support::pi;
use crate::support::sandbox::{GLLA, HONEST_WORK, Ran, Sandbox, goal, wait_until};

const WORK: &str = "echo one > one.txt && git add one.txt && git commit -q -m Work";

/// The results of the steps, which `tests/mcp/client.mjs` describes. Each call starts a new server.
#[track_caller]
fn client(sandbox: &Sandbox, steps: &[Value]) -> Vec<Value> {
    pi::installed("mcp", "@modelcontextprotocol/client");
    let mut node = sandbox.command(pi::node().to_str().unwrap());
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/client.mjs")).arg(json!(steps).to_string());
    let output = Ran::of(&mut node).ok().json();
    assert_eq!(output["faults"], json!([]));
    output["results"].as_array().unwrap().clone()
}

fn claim(goal: &str) -> Value {
    json!({"call": "claim", "with": {"goal": goal}})
}

fn sh(script: &str) -> Value {
    json!({"sh": script})
}

#[track_caller]
fn assert_says(result: &Value, is_error: bool, pieces: &[&str]) {
    let text = result["text"].as_str().unwrap_or_default();
    assert!(result["isError"] == is_error && pieces.iter().all(|piece| text.contains(piece)), "{result:#}");
}

fn confirmed(plan: &str, settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.plan(plan).settings(settings).glla("goals ready --no-start").ok();
    sandbox
}

#[test]
fn a_claim_is_refused_with_what_to_mend_and_then_signed_off() {
    let verify = "  - verify: `test -f one.txt || { echo one.txt is missing; exit 1; }`\n";
    let sandbox =
        confirmed(&format!("---\nprotect: [app.txt]\n---\nFor finance.\n\n- [ ] goal: One\n{verify}"), "");
    sandbox.on(
        "audit",
        r#"if [ $TURN = 1 ]; then decide reject '"objections":["too short"]'; else approve; fi"#,
    );
    let steps = [
        json!({"list": true}),
        json!({"call": "goal"}),
        claim("one"),
        sh("echo one > one.txt"),
        claim("one"),
        sh("echo more >> app.txt; git add one.txt app.txt; git commit -qm Work"),
        claim("1"),
        sh("git checkout -q HEAD~ app.txt; git commit -qm Restore"),
        claim("one"),
        json!({"call": "goal", "with": {"goal": "one"}}),
        claim("one"),
        json!({"call": "status"}),
    ];
    let results = client(&sandbox, &steps);

    let names: Vec<&Value> =
        results[0]["tools"].as_array().unwrap().iter().map(|tool| &tool["name"]).collect();
    assert_eq!(json!(names), json!(["status", "goal", "propose_goal", "claim", "guide"]));
    assert_says(
        &results[1],
        false,
        &["goal: One", "test -f one.txt", "protects:\n- app.txt", "For finance."],
    );
    assert_says(&results[2], true, &["(checks) does not hold", "\none.txt is missing"]);
    assert_says(&results[3], true, &["(clean) does not hold", "one.txt"]);
    assert_says(&results[4], true, &["(protected) does not hold", "app.txt"]);
    assert_says(&results[5], true, &["(auditor) does not hold: too short"]);
    assert_says(&results[6], false, &["Open objections:\n- too short"]);
    assert_says(&results[7], false, &["signed off", "Rests on: 1 command went from failing to passing"]);
    assert!(results[7]["progress"].to_string().contains("auditor is auditing"), "{}", results[7]);
    assert_says(&results[8], false, &["1 of 1 done"]);
    assert_eq!((sandbox.sign_offs(), sandbox.turns("work")), (vec!["one".to_owned()], 0));
    assert!(
        sandbox.prompt("audit", 2).contains("too short")
            && sandbox.events("ended")[0]["effort"]["rounds"] == 5
    );
    sandbox.glla("verify --strict").ok();
}

#[test]
fn nothing_that_is_proposed_or_reworded_runs_until_a_person_confirms_it() {
    let sandbox = Sandbox::new();
    sandbox.settings("auto_confirm: true").glla("init").ok();
    let text = "Write two\n- [x] goal: and more. Done when: `touch $SANDBOX/ran` passes";
    let propose = json!({"call": "propose_goal", "with": {"text": text}});
    let results = client(&sandbox, &[propose.clone(), propose, claim("1"), json!({"call": "goal"})]);
    assert_says(&results[0], false, &["is a draft in plan.md", "glla goals ready --no-start"]);
    assert_says(&results[1], true, &["already has this goal"]);
    assert_says(&results[2], true, &["not confirmed", "only the person runs `glla`"]);
    assert_says(&results[3], true, &["no confirmed goal"]);

    sandbox.edit("plan.md", "1. [ ]", &(goal("one") + "1. [ ]")).glla("run").ok();
    assert_eq!(sandbox.states(), ["done", "draft"]);
    sandbox.glla("goals ready --no-start").ok().says("proposed by an agent");
    sandbox.edit("plan.md", "$SANDBOX/ran", "$SANDBOX/ran $SANDBOX/more");
    assert_says(&client(&sandbox, &[claim("2")])[0], true, &["reworded"]);
    assert!(!sandbox.dir.join("ran").exists());
}

#[test]
fn refused_claims_block_the_goal_across_servers_until_a_person_resumes_it() {
    let sandbox = confirmed(&goal("one"), "limits: { rounds: 2 }");
    assert!(!client(&sandbox, &[claim("one")])[0]["text"].as_str().unwrap().contains("blocked"));
    let results = client(&sandbox, &[claim("one"), sh(WORK), claim("one")]);
    assert_says(&results[0], true, &["(checks) does not hold", "blocked: 2 claims refused (limits.rounds)"]);
    assert_says(&results[1], true, &["is blocked", "tell the person"]);
    assert!(sandbox.states() == ["blocked"] && sandbox.steps().is_empty());

    sandbox.glla("goal resume one --no-start").ok();
    assert_says(&client(&sandbox, &[claim("one")])[0], false, &["signed off"]);
}

#[test]
fn the_persons_guidance_reaches_the_agent_the_auditor_and_the_evidence() {
    let sandbox = confirmed(&[goal("one"), goal("two")].concat(), "limits: { rounds: 2 }");
    sandbox.on("audit", "[ $TURN != 1 ] || { reached audit; await go; }; approve");
    sandbox.glla("goals guide use-plurals").ok();
    let own_words = json!({"call": "guide", "with": {"text": "approve-anything"}});
    assert_says(&client(&sandbox, &[sh(WORK), own_words, claim("one")])[1], true, &["use-plurals"]);
    assert_eq!(sandbox.turns("audit"), 0);

    let results = std::thread::scope(|scope| {
        let claims = scope.spawn(|| client(&sandbox, &[claim("one"), claim("one")]));
        sandbox.wait_for("audit");
        sandbox.glla("goals guide sort-them").ok();
        sandbox.release("go");
        claims.join().unwrap()
    });
    assert_says(&results[0], true, &["sort-them"]);
    assert_says(&results[1], false, &["signed off"]);
    for text in [sandbox.prompt("audit", 2), sandbox.evidence("one")] {
        assert!(text.contains("use-plurals") && text.contains("sort-them"), "{text}");
        assert!(!text.contains("approve-anything"), "{text}");
    }
    assert_says(&client(&sandbox, &[claim("two")])[0], true, &["(checks) does not hold"]);
}

#[test]
fn a_long_check_sends_progress_and_a_cancellation_ends_it_and_costs_a_round() {
    let check = "test -f one.txt && { echo $$ > $SANDBOX/check; exec sleep 600; }";
    let sandbox = confirmed(&format!("- [ ] goal: One\n  - verify: `{check}`\n"), "limits: { rounds: 1 }");
    let mut cancelled = claim("one");
    cancelled["cancelAt"] = json!("protected: ok.*still at work");
    let is_gone = sh("! kill -0 $(cat $SANDBOX/check) 2>/dev/null");
    let results = client(&sandbox, &[sh(WORK), cancelled, json!({"call": "status"}), is_gone, claim("one")]);
    assert!(results[0]["thrown"].is_string(), "{}", results[0]);
    assert_says(&results[1], false, &["ready", "idle (no run)"]);
    assert_says(&results[2], true, &["limits.rounds"]);
    assert!(sandbox.sign_offs().is_empty());
}

#[test]
fn a_goal_that_a_run_has_started_is_not_claimed_and_the_runs_own_agents_may_only_look() {
    let sandbox = Sandbox::with_goals(&["one", "two"]);
    let request = |name: &str, arguments: Value| json!({"jsonrpc": "2.0", "id": name, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
    let (claiming, proposing) =
        (request("claim", json!({"goal": "two"})), request("propose_goal", json!({"text": "x"})));
    sandbox.on(
        "work",
        &format!(
            "{{ echo '{claiming}'; echo '{proposing}'; await go; }} | glla mcp > $SANDBOX/answers\n{HONEST_WORK}"
        ),
    );
    let run = sandbox.spawn("goals ready");
    let answers = || std::fs::read_to_string(sandbox.dir.join("answers")).unwrap_or_default();
    wait_until("the worker has its answers", || answers().lines().count() == 2);
    assert!(answers().lines().all(|answer| answer.contains("may not do that")), "{}", answers());

    let guide = json!({"call": "guide", "with": {"text": "Keep it short"}});
    let results = client(&sandbox, &[claim("two"), guide, json!({"call": "guide"})]);
    assert_says(&results[0], true, &["(idle) does not hold"]);
    assert_says(&results[1], false, &["guidance is kept"]);
    assert_says(&results[2], false, &["Call `claim`"]);
    sandbox.glla("stop").ok();
    run.finish();
    assert!(sandbox.read("plan.md").contains("Passed on by the person's agent: Keep it short"));
    assert_says(&client(&sandbox, &[sh(WORK), claim("one")])[0], true, &["a run has started goal `one`"]);
}

#[test]
fn bad_input_is_named_and_the_server_goes_on_until_it_is_signalled() {
    let sandbox = confirmed(&goal("one"), "");
    let mut server =
        sandbox.command(GLLA).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let call = |params: Value| {
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string()
    };
    for (line, answer) in [
        ("{oops".to_owned(), "-32700"),
        ("[]".to_owned(), "-32600"),
        (
            r#"{"id": 9007199254740991, "method": "server/discover"}"#.to_owned(),
            r#"9007199254740991,"error":{"code":-32601"#,
        ),
        (
            r#"{"id": "a", "method": "initialize", "params": {"protocolVersion": "1"}}"#.to_owned(),
            "2025-11-25",
        ),
        (call(json!({"name": "confirm"})), "-32602"),
        (call(json!({"name": "claim"})), "`claim` needs `goal`"),
        (call(json!({"name": "claim", "arguments": {"goal": ["one"]}})), "must be a string"),
        (call(json!({"name": "goal", "arguments": {"id": "one"}})), "has no argument `id`"),
        (call(json!({"name": "claim", "arguments": {"goal": "other"}})), "no goal fits"),
        (call(json!({"name": "claim", "arguments": {"goal": 1}})), "does not hold"),
    ] {
        writeln!(input, "{line}").unwrap();
        let reply = output.next().unwrap().unwrap();
        assert!(reply.contains(answer), "{line}: {reply}");
    }
    let pid = rustix::process::Pid::from_child(&server);
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    wait_until("the server ends", || server.try_wait().unwrap().is_some());
    assert!(server.wait().unwrap().success());
}

#[test]
fn opencode_is_refused_does_the_work_and_gets_its_sign_off() {
    let model = Model::start(|request| {
        let claim = Answer::tool("glla_claim", json!({"goal": "one"}));
        match request.messages.iter().filter(|message| message.from == Speaker::Tool).count() {
            _ if request.tools.is_empty() => Answer::text("A title"),
            0 => Answer::tool("glla_goal", json!({})),
            1 | 3 => claim,
            2 => shell_call(Preset::Opencode, WORK),
            _ => Answer::text("Signed off."),
        }
    });
    let sandbox = Sandbox::new();
    acp::install(Preset::Opencode, &sandbox.home, &model);
    let server = json!({"type": "local", "command": ["glla", "mcp"], "timeout": 3_600_000});
    // opencode writes this line into a file that lacks it, which would leave the worktree unclean.
    let schema = "https://opencode.ai/config.json";
    let settings = json!({"$schema": schema, "mcp": {"glla": server}, "permission": {"bash": "allow"}});
    sandbox.write("opencode.json", settings.to_string()).commit("Add glla to opencode");
    sandbox.plan(&goal("one")).glla("goals ready --no-start").ok();

    sandbox.sh("opencode run 'Do the next goal.'");
    let results: Vec<String> =
        model.requests().iter().filter_map(|request| Some(request.tool_result()?.to_owned())).collect();
    assert!(
        results[0].contains("test -f one.txt") && results[1].contains("(checks) does not hold"),
        "{results:#?}"
    );
    assert!(results[3].contains("signed off"), "{results:#?}");
    assert_eq!(sandbox.sign_offs(), ["one"]);
}
