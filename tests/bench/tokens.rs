//! The bytes that the real pi sends to a scripted model, by role. They do not depend on the build's profile.

use std::collections::BTreeMap;
use std::env;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::model::{Answer, Model, Request, Speaker};
use crate::pi;
use crate::sandbox::{GLLA, Ran, Sandbox};

const READ_BYTES: usize = 6000;
const ROLES: [&str; 5] = ["supervisor", "worker", "auditor", "examiner", "follow-up reviewer"];

const OPENING: &str = "## Reports\n\nThe shop's owner wants a report for each of her branches, to send to her \
    accountant at the end of the month without copying figures by hand.\n\n### User-visible result\n\nEach branch \
    has a report file.\n\n### User voice\n\n> I lose a whole evening to this every month\n\n### Goals\n\n";
const WORK: &str = r#"seq -f "line %g of the report for $GLLA_GOAL" 20 > $GLLA_GOAL.txt
git add $GLLA_GOAL.txt; git commit -qm "Add the report"; echo $GLLA_GOAL"#;

/// 20 goals. `GLLA_BIN` names another binary to measure, and `GLLA_BASELINE` one to compare with.
pub fn short() {
    twenty_goals();
}

/// The same, then with the examiner, and then 80 goals.
pub fn all() {
    let few = twenty_goals();
    let examined = measure(&binary(), 20, true);
    println!("  the examiner makes it {:.2} times as much", examined / few);
    println!("  80 goals take {:.2} times the bytes of 20", measure(&binary(), 80, false) / few);
}

fn twenty_goals() -> f64 {
    let bytes = measure(&binary(), 20, false);
    if let Ok(baseline) = env::var("GLLA_BASELINE") {
        println!("  the ratio to the baseline is {:.3}", bytes / measure(&baseline, 20, false));
    }
    bytes
}

fn binary() -> String {
    env::var("GLLA_BIN").unwrap_or_else(|_| GLLA.to_owned())
}

/// Prints each role's requests and bytes, and returns the sum of the bytes.
fn measure(binary: &str, goals: usize, has_examiner: bool) -> f64 {
    let sent = Arc::new(Mutex::new(BTreeMap::<&str, (usize, usize)>::new()));
    let counts = sent.clone();
    let model = Model::start(move |request| {
        let plays = |role: &&str| request.system.contains(&format!("You are the {role} in a glla run"));
        let role = ROLES.into_iter().find(plays).unwrap_or("other");
        let mut counts = counts.lock().unwrap();
        let (requests, bytes) = counts.entry(role).or_default();
        *requests += 1;
        *bytes += request.body.to_string().len();
        answer(role, request)
    });
    let sandbox = Sandbox::new();
    pi::install(&sandbox.home, &model);
    let source: String =
        (0..).map(|line| format!("total_{line} = price * count + shipping\n")).take(400).collect();
    sandbox.write("shop.py", &source[..READ_BYTES]).commit("Add the shop");
    sandbox.plan(&format!("{OPENING}{}", (1..=goals).map(goal).collect::<String>()));
    let glla = |arguments: &[&str]| Ran::of(sandbox.command(binary).args(arguments));
    sandbox.only_settings("agents: { examiner: none }");
    // Release 0.1 has no examiner to turn off.
    if has_examiner || glla(&["config"]).code != 0 {
        sandbox.only_settings("");
    }
    glla(&["goals", "ready"]).ok();
    assert_eq!(sandbox.sign_offs().len(), goals);

    let sent = sent.lock().unwrap();
    let total: usize = sent.values().map(|(_, bytes)| bytes).sum();
    println!(
        "  {binary}, {goals} goals, examiner {}: {total} bytes",
        if has_examiner { "on" } else { "off" }
    );
    for (role, (requests, bytes)) in sent.iter() {
        println!(
            "    {role}: {bytes} bytes ({:.0}%) in {requests} requests",
            100.0 * *bytes as f64 / total as f64
        );
    }
    total as f64
}

fn goal(number: usize) -> String {
    format!(
        "{number}. [ ] goal: Write the monthly report of branch {number}\n    - id: g{number}\n    \
- subtle failure mode: the report is there, but empty\n    - discriminator: the report has its last line\n    \
- verify: `grep 'line 20 ' g{number}.txt`\n"
    )
}

/// Every turn reads one file, does its one job if it has any, and decides.
fn answer(role: &str, request: &Request) -> Answer {
    let turn = request.messages.iter().rev().take_while(|message| message.from != Speaker::User);
    let calls = turn.filter(|message| message.from == Speaker::Tool).count();
    let result = request.tool_result().unwrap_or_default().trim();
    match (role, calls) {
        (_, 0) => Answer::tool("read", json!({"path": "shop.py"})),
        ("supervisor", _) if request.last_user().contains("# Review a claim") => {
            Answer::json(json!({"decision": "approve", "reason": "The report has all twenty lines."}))
        }
        ("supervisor", _) => {
            let instruction =
                "Write the report from the totals in shop.py, see that its last line is there, and commit.";
            Answer::json(json!({"decision": "direct", "instruction": instruction}))
        }
        ("worker", 1) => Answer::bash(WORK),
        ("worker", _) => Answer::json(json!({
            "decision": "done",
            "summary": format!("Wrote {result}.txt from the totals, and ran its check."),
            "learnings": [format!("The totals of {result} include shipping.")],
        })),
        ("auditor", 1) => Answer::bash("tail -1 $GLLA_GOAL.txt"),
        ("auditor", _) => {
            let receipt = json!({"item": 1, "command": "tail -1 $GLLA_GOAL.txt", "quote": result});
            Answer::json(json!({"decision": "approve", "evidence": [receipt]}))
        }
        ("examiner", 1) => Answer::bash(r#"echo "grep 'line 19 ' $GLLA_GOAL.txt" > exam.sh"#),
        ("examiner", _) => Answer::json(json!({"decision": "exam", "command": "sh exam.sh"})),
        _ => Answer::json(json!({"decision": "findings", "findings": []})),
    }
}
