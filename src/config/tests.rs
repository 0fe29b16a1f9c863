//! Loading settings: layers, agents, spellings and faults.

use std::time::Duration;

use serde_json::json;

use super::*;
use crate::error::ErrorKind;

fn sources(user: &str, project: &str) -> [Source; 2] {
    [("user.yaml", user), ("project.yaml", project)]
        .map(|(name, text)| Source { name: name.into(), text: text.into() })
}

fn load(user: &str, project: &str) -> crate::error::Result<Settings> {
    let [user, project] = sources(user, project);
    Settings::load(Some(&user), Some(&project))
}

/// Each agent of the worker's chain, as `backend:model:command`.
fn workers(user: &str, project: &str) -> Vec<String> {
    let settings = load(&format!("agents: {{{user}}}"), &format!("agents: {{{project}}}")).unwrap();
    let describe = |spec: AgentSpec| {
        let kind = spec.preset.map_or(spec.backend.name(), Preset::name);
        format!("{kind}:{}:{}", spec.model.unwrap_or_default(), spec.command.join(" "))
    };
    settings.chain("worker").into_iter().map(describe).collect()
}

#[test]
fn no_file_is_needed() {
    assert_eq!(Settings::load(None, None), Ok(Settings::default()));
    assert_eq!(
        load("# nothing\n", "limits:\nagents:\n  worker:\nstate_dir: null\n"),
        Ok(Settings::default())
    );
    let settings = Settings::default();
    assert_eq!(settings.chain("worker"), [AgentSpec::default()]);
    let minutes = |limit: Option<Duration>| limit.unwrap().as_secs() / 60;
    assert_eq!(
        [Backend::Pi, Backend::Command].map(|backend| minutes(settings.limits.silence(backend))),
        [10, 30]
    );
    assert_eq!(["worker", "auditor"].map(|role| minutes(settings.limits.tool(role))), [30, 5]);
}

#[test]
fn the_project_overrides_the_user_key_by_key() {
    let user = "limits: {rounds: 2, turns: 9, silence: 1m}\nauto_resume: yes\nagents: {default: {model: m}}";
    let project = "limits: {rounds: none, tool: off}\nagents: {auditor: none, worker: {thinking: high}}";
    let Settings { limits, auto_resume, .. } = load(user, project).unwrap();
    assert_eq!((limits.rounds, limits.turns, auto_resume), (None, Some(9), true));
    assert_eq!(
        (limits.silence(Backend::Command), limits.tool("auditor")),
        (Some(Duration::from_mins(1)), None)
    );

    let [user, project] = sources(user, project);
    let entries = entries(Some(&user), Some(&project)).unwrap();
    for (key, value, source) in [
        ("limits.rounds", json!("none"), "project"),
        ("limits.turns", json!(9), "user"),
        ("limits.check", json!("30m"), "default"),
        ("agents.worker.model", json!("m"), "user"),
        ("agents.worker.thinking", json!("high"), "project"),
        ("agents.worker.backend", json!("pi"), "default"),
        ("agents.auditor", json!("none"), "project"),
    ] {
        assert!(entries.contains(&Entry { key: key.into(), value, source: source.into() }), "{key}");
    }
}

#[test]
fn every_shown_value_can_be_set_again() {
    let text = "limits: {rounds: 1, stalled_rounds: 2, turns: 3, failures: 4, silence: 90s, tool: 36h, check: 1500ms, \
        tokens: 1.5m, cost: $2.50, time: 40d, run_cost: 20, run_time: 8h}\nretry: 1s, 2m\nmode: conservative\non_blocked: next\nrecheck: end\n\
        review: auto\nretain: 30k\nnotify: echo \"$1\"\nwedge_alert: none\nforbidden_models: [a, b]\nvision_assist: no\n\
        auto_confirm: on\nauto_resume: true\nstate_dir: /var/glla\nworktree: true";
    let [user, _] = sources(text, "");
    let is_users =
        |entry: &Entry| !entry.key.starts_with("agents") && !super::keys::PROJECT_ONLY.contains(&&*entry.key);
    let shown = entries(Some(&user), None).unwrap().into_iter().filter(is_users);
    let again = shown.fold(String::new(), |again, entry| {
        assert_eq!(entry.source, "user", "{}", entry.key);
        let value = entry.value.as_str().map_or(entry.value.to_string(), String::from);
        set(&again, &entry.key, &value).unwrap()
    });
    let settings = load(text, "").unwrap();
    assert_eq!((settings.limits.tokens, settings.limits.cost), (Some(1_500_000), Some(2.5)));
    assert_eq!(load(&again, ""), Ok(settings));
}

#[test]
fn a_file_as_people_type_it_reads_like_a_clean_one() {
    let clean = "on_blocked: next\nreview: off\nrecheck: off\nnotify: off\nretry: [5s]\nlimits: {rounds: 4}\n\
        agents: {auditor: none, worker: {model: '4.10', thinking: 'off', tools: [read, bash]}}";
    let typed = "\u{feff}---\r\nOn-Blocked:   Next  \r\nreview: false\r\nrecheck: 0\r\nnotify: No\r\nretry: 5 S\r\n\
        LIMITS:\r\n    rounds: \"4\"\r\nagents:\r\n Auditor: OFF\r\n worker:\r\n  model: 4.10\r\n  thinking: false\r\n  \
        tools: read, bash\r\n";
    assert_eq!(load("", typed).unwrap(), load("", clean).unwrap());
}

#[test]
fn a_role_inherits_only_from_its_own_kind_of_agent() {
    let pi = "default: {backend: pi, model: m, command: [node, pi.js], fallbacks: [f]}";
    let codex = "default: {preset: codex, model: m}";
    for (user, project, expected) in [
        (pi, "worker: {model: w}", &["pi:w:node pi.js", "pi:f:node pi.js", "pi:m:node pi.js"][..]),
        (pi, "worker: {fallbacks: none}", &["pi:m:node pi.js"]),
        (pi, "worker: {command: [sh, w.sh, 1.50]}", &["command::sh w.sh 1.50"]),
        (pi, "worker: {preset: claude}", &["claude::"]),
        (pi, "default: {command: a | b}", &["command::sh -c a | b"]),
        (
            pi,
            "worker: {preset: gemini, fallbacks: [g, {backend: pi}]}",
            &["gemini::", "gemini:g:", "pi:m:node pi.js"],
        ),
        (codex, "worker: {backend: acp, model: w}", &["codex:w:", "codex:m:"]),
        (codex, "worker: {preset: opencode}", &["opencode::"]),
        (codex, "worker: {backend: acp, command: [mine]}", &["acp::mine"]),
        (codex, "worker: {backend: pi}", &["pi::"]),
        ("default: {backend: acp, command: [a]}", "worker: {model: w}", &["acp:w:a"]),
        ("default: {command: [a], model: m}", "worker: {command: [b]}", &["command:m:b"]),
        ("", "worker: {backend: pi, command: npx pi}", &["pi::sh -c npx pi \"$@\" sh"]),
    ] {
        assert_eq!(workers(user, project), expected, "{user} under {project}");
    }
}

#[test]
fn a_dropped_role_has_no_chain_until_the_project_names_one() {
    let user = "agents: {supervisor: none, auditor: none}";
    let settings = load(user, "agents: {default: {model: m}, auditor: {model: a}}").unwrap();
    assert_eq!((settings.chain("supervisor").len(), settings.chain("auditor").len()), (0, 2));
}

#[test]
fn forbidden_models_are_left_out() {
    let settings =
        load("forbidden_models: Opus", "agents: {worker: {model: a/opus-9, fallbacks: [b, OPUS]}}").unwrap();
    assert_eq!(Vec::from_iter(settings.chain("worker").iter().map(AgentSpec::label)), ["b"]);
    assert!(settings.forbids("x/opus") && !settings.forbids("b"));
}

#[test]
fn a_command_is_labelled_by_its_script() {
    let label = |command: &str| {
        load("", &format!("agents: {{worker: {{command: {command}}}}}")).unwrap().chain("worker")[0].label()
    };
    assert_eq!(["[sh, tools/w.sh]", "A=1 ./agent -q", "[bash]"].map(label), ["w.sh", "agent", "bash"]);
}

#[test]
fn a_fault_names_its_file_line_and_mend() {
    for (project, line, words) in [
        ("mode: aggressive\nlimits:\n  round: 3", 3, "unknown key `limits.round`; did you mean `rounds`?"),
        ("\n\nrounds: 3", 3, "write `rounds:` indented under `limits:`"),
        ("limits.rounds: 3", 1, "write `rounds:` indented under `limits:`"),
        ("limits:\n  retry: [1s]", 2, "write `retry:` with no indent"),
        ("agents:\n  wroker: {}", 2, "did you mean `worker`?"),
        ("notify: echo\u{a0}done", 1, "no-break space"),
        ("zzz: 1", 1, "the keys here are agents, limits, retry"),
        ("mode: aggressive\nMode: conservative", 2, "given twice"),
        ("mode:aggressive", 1, "a space after the colon"),
        ("limits:\n\trounds: 3", 2, "indent with spaces"),
        ("```yaml\nmode: aggressive\n```", 1, "remove the Markdown fence"),
        ("limits:\n  rounds: -1", 2, "`limits.rounds`: `-1` is not a whole number"),
        ("limits:\n  rounds: 0", 2, "write `none` for no limit"),
        ("limits:\n  turns: 9b", 2, "too large"),
        ("limits:\n  check: 30", 2, "`30` is not a duration such as"),
        ("limits:\n  cost: .nan", 2, "not an amount"),
        ("retry: []", 1, "at least one wait"),
        ("recheck: some", 1, "not a number, all, end or off"),
        ("notify: {a: b}", 1, "put quotes around"),
        ("\nauto_confirm: true", 2, "only in the user's file"),
        ("auto_resume: true", 1, "only in the user's file"),
        ("agents:\n  worker: none", 2, "only the supervisor, the auditor and the examiner"),
        ("agents:\n  worker: acme/m1", 2, "`model: ...`"),
        ("agents:\n  worker:\n    thinking: hihg", 3, "not one of off, minimal"),
        ("agents:\n  worker:\n    backend: acp", 3, "needs a `preset` or a `command`"),
        ("agents:\n  worker:\n    backend: command", 3, "needs a `command`"),
        ("agents:\n  worker:\n    command: []", 3, "empty"),
        ("agents:\n  worker:\n    backend: pi\n    preset: codex", 4, "needs `backend: acp`"),
        ("agents:\n  worker:\n    preset: codex\n    tools: [read]", 4, "only pi takes"),
        ("agents:\n  worker:\n    fallbacks: [a, b, c, d, e, f, g, h, i, j, k]", 3, "limit of 10"),
        ("agents:\n  worker:\n    fallbacks: a, b, c, d, e, f, g, h, i, j, k", 3, "limit of 10"),
        ("agents:\n  worker:\n    fallbacks:\n    - a\n    - modle: b", 5, "did you mean `model`?"),
        ("forbidden_models: [m]\nagents:\n  worker: {model: m1}", 3, "`m1` matches `forbidden_models`"),
    ] {
        let error = load("", project).unwrap_err();
        let text = error.to_string();
        assert!(
            text.starts_with(&format!("project.yaml:{line}: ")) && text.contains(words),
            "{project}: {text}"
        );
        assert_eq!(error.kind, ErrorKind::Usage);
    }
    assert!(load("mode: fast", "mode: aggressive").unwrap_err().message.starts_with("user.yaml:1: "));
}

#[test]
fn a_file_must_be_small_utf8() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.yaml");
    assert_eq!(Source::read(&path), Ok(None));
    for (bytes, words) in
        [(vec![b'#'; (1 << 20) + 1], "limit of 1 MiB"), (b"\xff\xfem\0".to_vec(), "not UTF-8")]
    {
        std::fs::write(&path, bytes).unwrap();
        assert!(Source::read(&path).unwrap_err().message.contains(words));
    }
}

#[test]
fn the_manuals_examples_load() {
    let examples = include_str!("../../docs/settings.md").split("```yaml\n").skip(1);
    let load_where_meant =
        |text: &str| if text.starts_with("# .glla/") { load("", text) } else { load(text, "") };
    let loaded =
        Vec::from_iter(examples.map(|rest| load_where_meant(rest.split("```").next().unwrap()).unwrap()));
    assert!(loaded.len() >= 3 && loaded.iter().all(|settings| *settings != Settings::default()));
}

#[test]
fn an_examiner_that_is_not_set_is_the_auditors_agent_unless_that_is_a_command() {
    for (agents, expected) in [
        ("worker: {model: w}", &["pi"][..]),
        (
            "auditor: {model: a, tools: [read], fallbacks: [{command: [judge]}, {preset: codex}]}",
            &["a", "codex"],
        ),
        ("auditor: {preset: claude}, examiner: null", &["claude"]),
        ("auditor: {command: [judge]}", &[]),
        ("default: {command: [judge]}", &[]),
        ("auditor: none", &[]),
        ("examiner: none", &[]),
        ("auditor: {command: [judge]}, examiner: {command: [quiz]}", &["quiz"]),
        ("auditor: none, examiner: {model: e}", &["e"]),
    ] {
        let chain = load("", &format!("agents: {{{agents}}}")).unwrap().chain("examiner");
        assert_eq!(chain.iter().map(AgentSpec::label).collect::<Vec<_>>(), expected, "{agents}");
        assert!(chain.iter().all(|spec| spec.tools.is_none()));
    }
}
