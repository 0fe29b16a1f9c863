//! The decision reader. The input is an agent's reply, which is read at every step.
#![no_main]

use glla::agent::{Decision, decide};
use glla::event::Step;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let reply = String::from_utf8_lossy(input);
    let is_one_object = serde_json::from_str::<Value>(&reply).is_ok_and(|value| value.is_object());
    for step in Step::ALL {
        let decision = decide(step, &reply);
        // An envelope or a tagged block may wrap a decision, which the plain way does not read.
        let is_wrapped =
            ["result", "response", "text", "structured_output", "</"].iter().any(|word| reply.contains(word));
        if is_one_object {
            let dressed = format!("First {{\"decision\":\"approve\"}}, but \"now:\n```json\n{reply}\n```\n");
            if decision.is_ok() {
                assert_eq!(decide(step, &dressed), decision, "what came before changed the decision");
            }
        }
        let Ok(decision) = decision else { continue };
        let followed = decide(step, &format!("{reply} Or not."));
        assert!(
            !matches!(followed, Ok(Decision::Approve { .. } | Decision::Done(_))),
            "a yes that is not last counted"
        );
        match &decision {
            Decision::Approve { .. } => {
                assert!(matches!(step, Step::Direct | Step::Review | Step::Audit), "the wrong role approved");
                assert!(is_wrapped || ends_with(&reply, "approve"), "an approval that was not given");
            }
            Decision::Done(_) => {
                assert!(
                    step == Step::Work && (is_wrapped || ends_with(&reply, "done")),
                    "a claim that was not made"
                )
            }
            Decision::Reject { objections } => assert!(!objections.is_empty(), "a rejection with no reason"),
            Decision::Wait { pids } => assert!(!pids.is_empty() && !pids.contains(&0), "a wait for nothing"),
            _ => {}
        }
        let stored = serde_json::to_string(&decision).expect("a decision can be stored");
        assert_eq!(serde_json::from_str(&stored).ok(), Some(decision), "storing changed the decision");
    }
});

/// The slow and plain way: some opening brace starts a JSON object that names the decision and runs to the end.
fn ends_with(reply: &str, name: &str) -> bool {
    let reply = without_controls(&reply[..reply.rfind('}').map_or(0, |last| last + 1)]);
    let mut objects =
        reply.match_indices('{').filter_map(|(at, _)| serde_json::from_str::<Value>(&reply[at..]).ok());
    objects.any(|object| object["decision"].as_str().is_some_and(|said| said.trim().to_lowercase() == name))
}

/// The reader takes them in a string, also after a backslash.
fn without_controls(reply: &str) -> String {
    let mut is_escaped = false;
    let plain = |letter| {
        let stand_in = if is_escaped { 'n' } else { ' ' };
        is_escaped = letter == '\\' && !is_escaped;
        if letter < ' ' { stand_in } else { letter }
    };
    reply.chars().map(plain).collect()
}
