//! Replies as models really write them, and as they get them wrong.

use serde_json::json;

use super::*;

const APPROVE: &str = r#"{"decision":"approve","reason":"fine"}"#;

fn approval() -> Decision {
    Decision::Approve { reason: "fine".into(), evidence: Vec::new(), notes: Vec::new() }
}

fn from(step: Step, object: Value) -> Result<Decision, String> {
    decide(step, &object.to_string())
}

#[test]
fn the_object_that_ends_a_reply_is_its_decision() {
    for reply in [
        APPROVE.to_owned(),
        format!("\u{feff}{APPROVE}\r\n\r\n"),
        format!("An odd \" quote and a stray {{ brace. Decision: {APPROVE}"),
        format!("通过\n```json\n{APPROVE}\n```\n"),
        format!("~~~\r\n{APPROVE}\r\n~~~"),
        format!("`{APPROVE}`"),
        format!(
            "```json\n{APPROVE}\n```\n\n<mem-citation>\n<entry>a.md:3</entry>\n</mem-citation> <a b=\"c\">{{}}</a>"
        ),
        json!({"type": "result", "is_error": false, "result": format!("Fine.\n{APPROVE}")}).to_string(),
        r#"{"decision":"approve","reason":"fine","objections":[]}"#.into(),
        format!("My verdict on \"csv-export\":\n{APPROVE}"),
        format!("{{\"decision\":\"direct\",\"instruction\":\"no\"}}\nOn reflection:\n{APPROVE}"),
        "{\n  \"reason\": \"fine\",\n  \"more\": {\"a\": [\"}\\\\\"]},\n  \"decision\": \" Approve\"\n}"
            .into(),
    ] {
        assert_eq!(decide(Step::Review, &reply), Ok(approval()), "{reply}");
    }
}

#[test]
fn nothing_earlier_counts() {
    for reply in [
        String::new(),
        "I approve.".into(),
        format!("{APPROVE}\nWait, I take that back."),
        format!("```json\n{APPROVE}\n```\nNo."),
        format!("{APPROVE}."),
        format!("{APPROVE}\n{{\"note\":1}}"),
        format!("{APPROVE}\n{{\"decision\":\"direct\",}}"),
        format!("{{\"example\":{APPROVE}}}"),
        format!("[{APPROVE}]"),
        format!("{{\"decision\":\"direct\",\"example\": {APPROVE}"),
        format!("{APPROVE}\n<note>a</note>\nNo."),
        format!("{APPROVE} No. <note>a</note>"),
        format!("{APPROVE}\n<note>{APPROVE}</note>"),
        json!({"result": APPROVE, "is_error": true}).to_string(),
        json!({"decision": "approve", "objections": ["It drops a row."]}).to_string(),
        format!("{{\"decision\":\"direct\",\"examples\":[{{}}, {APPROVE}"),
        json!({"quote": APPROVE}).to_string(),
    ] {
        assert!(decide(Step::Review, &reply).is_err(), "{reply}");
    }
}

#[test]
fn each_step_takes_its_own_decisions_and_blocked() {
    let table = [
        (Step::Direct, "direct approve blocked"),
        (Step::Review, "direct approve blocked"),
        (Step::Work, "impossible done continue wait blocked"),
        (Step::Audit, "approve reject impossible blocked"),
        (Step::LookIn, "direct continue blocked"),
        (Step::Draft, "blocked ask propose"),
        (Step::FollowUp, "blocked findings"),
        (Step::Exam, "blocked exam none"),
        (Step::ExamReview, "blocked uphold amend"),
    ];
    for (step, expected) in table {
        let names = "direct approve reject impossible done continue wait blocked ask propose findings exam none uphold amend other";
        let taken = names.split(' ').filter(|name| {
            let object = json!({"decision": name, "instruction": "i", "scope": "full",
                "reason": "r", "command": "c", "pids": 7, "questions": "q", "plan": "p", "findings": []});
            from(step, object).is_ok()
        });
        assert_eq!(taken.collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn a_decision_without_its_substance_names_what_is_missing() {
    for (step, object, key) in [
        (Step::Direct, json!({"decision": "direct", "instruction": " \n"}), "instruction"),
        (Step::Audit, json!({"decision": "reject", "objections": ["", null]}), "objections"),
        (Step::Audit, json!({"decision": "impossible", "reason": "r"}), "scope"),
        (Step::Audit, json!({"decision": "impossible", "scope": "full"}), "reason"),
        (Step::Draft, json!({"decision": "ask", "questions": [{}]}), "questions"),
        (Step::Draft, json!({"decision": "propose"}), "plan"),
        (Step::Exam, json!({"decision": "exam", "command": ["pytest", "a.py"]}), "command"),
        (Step::Exam, json!({"decision": "none"}), "reason"),
        (Step::ExamReview, json!({"decision": "uphold"}), "objections"),
        (Step::ExamReview, json!({"decision": "amend", "command": "c"}), "reason"),
        (Step::FollowUp, json!({"decision": "findings", "findings": [{"class": "bug"}]}), "title"),
    ] {
        assert!(from(step, object).unwrap_err().contains(key), "{key}");
    }
}

#[test]
fn a_workers_slip_never_becomes_a_claim() {
    let deep = format!("\"x\":{}{}", "[".repeat(200), "]".repeat(200));
    for slip in [
        r#""tasks_done":"all","options":7,"judgments":[3],"pids":[-1],"summary":{}"#,
        r#""summary":"a","#,
        "\"summary\":\"two\nlines\"",
        r#""summary":"a " quote on the decision""#,
        r#""summary":"half \ud83d""#,
        r#""learnings":["a""#,
        r#""a":1}"#,
        &deep,
    ] {
        let say = |name: &str| decide(Step::Work, &format!("Notes.\n{{\"decision\":\"{name}\",{slip}}}"));
        assert!(matches!(say("blocked"), Ok(Decision::Blocked { .. })), "{slip}");
        assert!(matches!(say("continue"), Ok(Decision::Continue(_))), "{slip}");
        assert!(matches!(say("wait"), Ok(Decision::Continue(_))), "{slip}");
    }
    let inner = r#"{"decision":"blocked","options":{"a":"b"}"#;
    assert!(matches!(decide(Step::Work, inner), Ok(Decision::Blocked { .. })));
    assert!(matches!(
        decide(Step::Work, r#"{"decision":"blocked"} {"decision":"done"}"#),
        Ok(Decision::Done(_))
    ));
    let quoting = json!({"decision": "done", "summary": r#"It reads {"decision":"blocked"}"#});
    assert!(decide(Step::Work, &format!("{quoting}\nBye.")).is_err());
    assert!(decide(Step::Work, r#"My decision: "blocked" users now see a page."#).is_err());
}

#[test]
fn a_no_counts_whatever_surrounds_it() {
    let words = "Which {one}?\nSay \"so\" now";
    let blocked = Decision::Blocked {
        reason: words.into(),
        options: Vec::new(),
        recommended: None,
        may_change: Vec::new(),
    };
    for (step, object, expected) in [
        (Step::Work, json!({"about": {}, "decision": "blocked", "reason": words}), blocked.clone()),
        (Step::Audit, json!({"decision": "blocked", "reason": words}), blocked),
        (
            Step::Review,
            json!({"decision": "direct", "instruction": words}),
            Decision::Direct { instruction: words.into() },
        ),
        (
            Step::Audit,
            json!({"decision": "reject", "objections": [words]}),
            Decision::Reject { objections: vec![words.into()] },
        ),
    ] {
        let message = format!("Notes.\n{object}");
        for reply in [
            format!("{message}\n\nLet me know."),
            format!("```json\n{object:#}\n```\nSee fn main() {{}}"),
            format!("{message}\nOnce that is settled I will say {APPROVE} or {{\"decision\":\"done\"}}."),
            format!("{message}\n<citation>\na.md:3\n</citation>"),
            format!("{message}\n<citation>{APPROVE}</citation>"),
            format!("{APPROVE}\n<final>{object}</final>"),
            format!("{message}\n{}", json!({"result": "ok"})),
            format!("{CLOSING}\n{message} Bye."),
            message.replace("\\n", "\n"),
            format!("{}\nBye.", message.replace("\\n", "\n").replace("\\\"", "\"")),
            json!({"type": "result", "result": format!("{message}\nBye.")}).to_string(),
            json!({"result": "", "structured_output": object}).to_string(),
            format!("{:#}", json!({"response": message, "stats": {}})),
            format!("{}\n{}", json!({"item": {"text": message}}), json!({"type": "turn.completed"})),
            json!([{"of": {"another": message}}]).to_string(),
        ] {
            assert_eq!(decide(step, &reply).as_ref(), Ok(&expected), "{reply}");
        }
    }
}

#[test]
fn an_examiners_decisions_are_read_and_only_an_uphold_counts_before_prose() {
    for (step, object, expected) in [
        (
            Step::Exam,
            json!({"decision": "exam", "command": "sh exam.sh", "interface": ["add(a, b)", "sub(a, b)"]}),
            Decision::Exam { command: "sh exam.sh".into(), interface: Some("add(a, b)\nsub(a, b)".into()) },
        ),
        (Step::Exam, json!({"decision": "none", "reason": "r"}), Decision::NoExam { reason: "r".into() }),
        (
            Step::ExamReview,
            json!({"decision": "amend", "command": "c", "reason": "r"}),
            Decision::Amend { command: "c".into(), reason: "r".into() },
        ),
        (
            Step::ExamReview,
            json!({"decision": "uphold", "objections": ["o"]}),
            Decision::Uphold { objections: vec!["o".into()] },
        ),
    ] {
        assert_eq!(decide(step, &format!("{object} Or not.")).is_ok(), object["decision"] == "uphold");
        assert_eq!(from(step, object), Ok(expected));
    }
}

#[test]
fn only_a_worker_asks_leave_to_change_a_path() {
    for (step, expected) in [(Step::Work, &["tests/a.py"][..]), (Step::Audit, &[])] {
        let object = json!({"decision": "blocked", "reason": "r", "may_change": ["tests/a.py", "", 7]});
        assert!(
            matches!(from(step, object), Ok(Decision::Blocked { may_change, .. }) if may_change == expected)
        );
    }
}

#[test]
fn a_report_keeps_whatever_can_be_read() {
    let decision = from(
        Step::Work,
        json!({"decision": "done", "tasks_done": [1, "2", 0, "x"], "learnings": "one", "judgments": [
            {"choice": "deferred", "reason": "later"}, {"choice": "inline", "reason": "now"}]}),
    );
    let expected = Decision::Done(Report {
        tasks_done: vec![1, 2],
        learnings: vec!["one".into()],
        judgments: vec![
            Judgment { deferred: true, reason: "later".into(), follow_up: Some("later".into()) },
            Judgment { deferred: false, reason: "now".into(), follow_up: None },
        ],
        ..Report::default()
    });
    assert_eq!(decision, Ok(expected.clone()));
    assert_eq!(serde_json::from_value::<Decision>(json!(expected)).unwrap(), expected);
}

#[test]
fn loose_shapes_are_read_as_meant() {
    assert_eq!(
        from(
            Step::Audit,
            json!({"decision": "blocked", "reason": "r", "options": ["a", "b"], "recommended": 2})
        ),
        Ok(Decision::Blocked {
            reason: "r".into(),
            options: vec!["a".into(), "b".into()],
            recommended: Some("b".into()),
            may_change: Vec::new(),
        })
    );
    assert_eq!(
        from(Step::Audit, json!({"decision": "reject", "objections": [{"item": 2, "why": "no header"}]})),
        Ok(Decision::Reject { objections: vec!["item: 2; why: no header".into()] })
    );
    let evidence = vec![Citation { item: 1, command: "wc -l a".into(), quote: "3".into() }];
    assert_eq!(
        from(
            Step::Audit,
            json!({"decision": "approve", "notes": "slow", "evidence": {"item": "1", "command": "wc -l a", "quote": 3}})
        ),
        Ok(Decision::Approve { reason: String::new(), evidence, notes: vec!["slow".into()] })
    );
    let findings = vec![Finding {
        title: "t".into(),
        class: Class::Architectural,
        done_when: vec!["d".into()],
        verify: None,
    }];
    assert_eq!(
        from(Step::FollowUp, json!({"decision": "findings", "findings": [{"title": "t", "done_when": "d"}]})),
        Ok(Decision::Findings { findings })
    );
}

#[test]
fn any_text_can_precede_a_decision_or_sit_inside_it() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut noise = || -> String {
        (0..random.usize(..24))
            .map(|_| random.choice("{}[]\"\\`,: \n语d".chars().collect::<Vec<_>>()).unwrap())
            .collect()
    };
    for _ in 0..3000 {
        let (before, instruction) = (noise(), format!("<{}>", noise()));
        let reply = format!("{before}.\n{}", json!({"decision": "direct", "instruction": instruction}));
        assert_eq!(decide(Step::Direct, &reply), Ok(Decision::Direct { instruction }), "{reply}");
        assert!(decide(Step::Work, &before).is_err(), "{before}");
    }
}

/// A quadratic reader would never finish these.
#[test]
fn the_largest_hostile_replies_are_read() {
    let fill = |piece: &str| piece.repeat((32 << 20) / piece.len());
    assert_eq!(decide(Step::Review, &(fill("{") + APPROVE)), Ok(approval()));
    assert!(decide(Step::Review, &fill("}")).unwrap_err().contains("deep"));
    assert!(decide(Step::Review, &(fill("{}") + "}")).is_err());
    assert!(decide(Step::Review, &(fill("\\") + "\"}")).is_err());
    assert!(decide(Step::Work, &("decision   ".repeat(100_000) + "}")).is_err());
}

#[test]
fn a_no_counts_however_it_is_spelt() {
    for reply in [
        r#"{"decision":"block","reason":"why"}"#,
        r#"{"Decision":"blocked","reason":"why"}"#,
        "{decision: blocked, reason: why}",
        "{“decision”: “blocked”, “reason”: “why”}",
        "{\x1b[1m\"decision\"\x1b[0m: \x1b[32m\"blocked\"\x1b[0m, \"reason\": \"why\"}",
    ] {
        assert!(
            matches!(decide(Step::Work, reply), Ok(Decision::Blocked { reason, .. }) if reason == "why"),
            "{reply}"
        );
    }
    let rejected = decide(Step::Audit, r#"{"decision":"rejected","objections":["why"]}"#);
    assert_eq!(rejected, Ok(Decision::Reject { objections: vec!["why".into()] }));
}
