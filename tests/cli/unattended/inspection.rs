//! `glla agents` and `glla bug`.

use std::fs;

use super::scene::Scene;

#[test]
fn the_tree_shows_each_agent_and_the_transcript_what_it_said() {
    let scene = Scene::with_goals(&["one"]);
    scene.settings("  worker: { model: big, fallbacks: [small] }\n  auditor: none");
    scene.glla("agents").ok().says("not running").says("(fallbacks: small)");
    scene.glla("agents --tail worker").exits(1).says("no transcript");
    scene.glla("agents --tail boss").exits(2).says("supervisor");
    let run = scene.hold_worker(r"printf 'thinking \033[31mhard\n'").start_held();
    scene.wait_for_activity("working");
    let agents = &scene.glla("agents --json").ok().json()["agents"];
    assert_eq!([&agents[1]["model"], &agents[1]["activity"]], ["big", "working"]);
    assert!(agents[0]["last_activity"].is_string() && agents[2]["model"].is_null());
    scene.release("go");
    run.finish().ok();
    scene.glla("agents --tail Worker").ok().says("thinking hard");
    assert_eq!(scene.glla("agents --tail worker --lines 2").ok().stdout.lines().count(), 2);
}

#[test]
fn a_bug_report_has_the_failure_and_no_secret() {
    let mut scene = Scene::with_goals(&["one"]);
    scene.0.env.push(("ACME_API_KEY".into(), r#"sk-"hunter22""#.into()));
    scene.settings("limits: { failures: 1 }\nnotify: ': hook-password'");
    scene.on("work", r#"echo "the key $ACME_API_KEY was refused" >&2; exit 1"#);
    scene.glla("goals ready").exits(1);
    let report = |arguments| fs::read_to_string(scene.glla(arguments).ok().stdout.trim()).unwrap();
    let text = report("bug it stopped overnight");
    for words in ["it stopped overnight", "turn_failed", "the key [masked] was refused", "limits.failures: 1"]
    {
        assert!(text.contains(words), "no {words} in {text}");
    }
    assert!(!text.contains("hunter22") && !text.contains("hook-password"), "{text}");
    scene.plan("").write(".glla/config.yaml", "mode: [").sh("rm plan.md");
    assert!(report("bug").contains("there is no plan"));
}
