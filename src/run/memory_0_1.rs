//! Migrates the memory that release 0.1 stored.

use serde_json::{Value, json};

use crate::evidence::release_0_1;

/// Each had a phase of its own.
const GATE_PHASES: [&str; 6] = ["inspect", "check", "review", "audit", "sign_off", "measure"];
const STEPS_BEFORE_SIGN_OFF: [&str; 7] =
    ["idle", "promise", "clean", "protected", "checks", "supervisor", "auditor"];

pub fn migrate(memory: &mut Value) {
    for name in ["attempt", "approved"] {
        let Some(attempt) = memory.get_mut(name).and_then(Value::as_object_mut) else { continue };
        let phase = attempt.get("phase").and_then(Value::as_str).unwrap_or_default().to_owned();
        if let Some(checkpoint) = attempt.remove("checkpoint").filter(Value::is_object)
            && ["sign_off", "keep"].contains(&phase.as_str())
        {
            attempt.insert("gate".into(), json!({"checkpoint": checkpoint, "passed": STEPS_BEFORE_SIGN_OFF}));
        }
        if GATE_PHASES.contains(&phase.as_str()) {
            attempt.insert("phase".into(), "gate".into());
        }
        if let Some(mut findings) = attempt.remove("casefile").filter(Value::is_object) {
            let lines = findings["refusals"].as_array().into_iter().flatten().filter_map(Value::as_str);
            findings["refusals"] = json!(Vec::from_iter(lines.filter_map(release_0_1::refusal)));
            findings["guidance"] = attempt.remove("guidance").unwrap_or_else(|| json!([]));
            attempt.insert("findings".into(), findings);
        }
        if let Some(fingerprint) = attempt.remove("sight") {
            attempt.insert("fingerprint".into(), fingerprint);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::Policy;
    use crate::run::memory::{Memory, Phase};

    #[test]
    fn an_approval_and_the_refusals_before_it_are_kept() {
        let checkpoint = json!({"review": "r", "contract": "c", "terms": "t", "head": "h", "tree": "t"});
        let attempt = |phase: &str| {
            json!({
                "id": "a", "phase": phase, "checkpoint": checkpoint, "turn_open": true,
                "sight": {"branch": "main", "head": "h", "files": "f", "dirty": []},
                "casefile": {"refusals": ["Round 1, step 3 (clean): not clean"], "effort": {"rounds": 2}},
            })
        };
        let mut stored = json!({"schema": 1, "attempt": attempt("audit"), "approved": attempt("sign_off")});
        migrate(&mut stored);
        let Memory { attempt: Some(live), approved: Some(approved), .. } =
            serde_json::from_value(stored).unwrap()
        else {
            panic!("an attempt was lost");
        };
        assert!(approved.gate.unwrap().is_complete(Policy::Manual));
        assert_eq!((live.phase, live.gate, live.findings.effort.rounds), (Phase::Gate, None, 2));
        assert!(live.trace.turn_open && live.trace.fingerprint.unwrap().head == "h");
        assert_eq!(live.findings.refusals[0].to_string(), "Round 1, step 3 (clean): not clean");
    }
}
