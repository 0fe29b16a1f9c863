//! A `.pi-glla/` folder.

use std::time::Duration;

use serde_json::json;

use super::*;

fn read(files: &[(&str, String)]) -> Result<Import> {
    folder(&files.iter().map(|(path, text)| (path.to_string(), text.clone())).collect::<Vec<_>>())
}

#[test]
fn the_live_goal_queue_loop_and_archive_come_over() {
    let live = json!({"id": "g", "objective": "Live", "status": "paused", "verificationContract": "- a row\n- `make` passes",
        "taskList": {"tasks": [{"title": "t", "status": "complete", "subtasks": [{"title": "s"}]}]}});
    let list = json!([{"id": "p", "objective": "Group", "queueOrder": 1}, {"id": "c", "objective": "Child", "parentId": "p", "queueOrder": 3}]);
    let running = json!({"target": "n=1 faster", "measureCmd": "wc -l", "direction": "min", "timeLimitHours": 0.5, "active": true});
    let ledger = [
        json!({"type": "state", "value": {"goal": {"id": "old", "objective": "Stale"}, "list": list}})
            .to_string(),
        json!({"type": "state", "value": {"goal": live, "loop": running}}).to_string(),
        "{\"type\":\"state\",\"val".to_owned(),
    ];
    let archived = |status: &str| {
        format!("# Goal\n\n**Status**: {status}\n\n## Objective\n\n> Was\n{status}\n\n## Tasks\n")
    };
    let import = read(&[
        ("active.jsonl", ledger.join("\n")),
        ("goals/c.queue.json", json!({"id": "c", "objective": "Child", "queueOrder": 3}).to_string()),
        ("goals/q.queue.json", json!({"id": "q", "objective": "Only on disk", "queueOrder": 2}).to_string()),
        ("archive/a.md", archived("complete")),
        ("archive/b.md", archived("aborted")),
    ])
    .unwrap();
    assert_eq!(titles(&import), ["x Was complete", "Live", "Only on disk", "Child", "n=1 faster"]);
    assert_eq!(import.skipped.len(), 3);

    let goals = goals(&import);
    assert_eq!(
        (&goals[0].criteria[0][..], &goals[0].verify[0].command[..], tasks(&goals[0])),
        ("a row", "make", vec!["t", "s"])
    );
    assert!(goals[2].contract.text.contains("Part of: Group"));
    assert_eq!(goals[3].loop_rules.as_ref().unwrap().time, Some(Duration::from_secs(1800)));
}

#[test]
fn settings_become_ones_that_glla_takes() {
    let settings = json!({"auditorModel": "acme/m1", "auditorModelFallback": "acme/m2", "auditCap": 3, "tokenLimit": 0,
        "aggressiveMode": false, "wedgeAlertMinutes": 10, "postaudit": {"mode": "off"}, "notifyCmd": "say: $1",
        "autoResume": true, "stallShortWords": 15});
    let import = read(&[("settings.json", settings.to_string())]).unwrap();
    assert_eq!(import.skipped.len(), 2);

    let set = |text: String, (key, value): &(String, String)| crate::config::set(&text, key, value).unwrap();
    let source = crate::config::Source {
        name: "config".into(),
        text: import.settings.iter().fold(String::new(), set),
    };
    let settings = crate::config::Settings::load(None, Some(&source)).unwrap();
    let models: Vec<String> = settings.chain("auditor").iter().map(|agent| agent.label()).collect();
    assert_eq!(models, ["acme/m1", "acme/m2"]);
    assert_eq!((settings.limits.rounds, settings.limits.tokens), (Some(3), None));
    assert_eq!(
        (settings.mode, settings.review),
        (crate::config::Mode::Conservative, crate::config::Review::Off)
    );
    assert_eq!(settings.wedge_alert, Some(Duration::from_secs(600)));
}

#[test]
fn corrupt_settings_and_an_empty_folder_are_refused() {
    assert!(
        read(&[("settings.json", "{".into())])
            .unwrap_err()
            .message
            .contains("settings.json is not valid JSON")
    );
    assert!(read(&[]).unwrap_err().message.contains("found nothing"));
}
