//! The live view, in a real terminal.

use std::env;

use rustix::process::Signal;

use crate::support::pi::quoted;
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal, wait_until};
use crate::support::terminal::Terminal;

/// Runs a command between two looks at the terminal's modes, by the line discipline and by tmux.
fn between_looks(command: &str) -> String {
    format!(
        r#"modes() {{ stty -g; tmux display -p '#{{alternate_on}} #{{cursor_flag}}'; }}
        echo BEFORE; before=$(modes)
        {command}
        code=$?
        until [ "$(modes)" = "$before" ]; do sleep 0.05; done
        echo "RESTORED after $code""#
    )
}

#[track_caller]
fn assert_restored(terminal: &Terminal, code: i32) {
    let shown = terminal.finish().says("BEFORE").says(&format!("RESTORED after {code}")).stdout;
    assert!(!shown.contains("q leave"), "{shown}");
}

#[track_caller]
fn shows(terminal: &Terminal, all: &[&str]) {
    terminal.wait_until(&all.join(" + "), |screen| all.iter().all(|words| screen.contains(words)));
    println!("{}", terminal.screen());
}

#[test]
fn a_plan_is_confirmed_questioned_and_finished_through_a_resize() {
    for (size, resized) in [((80, 24), (200, 50)), ((200, 50), (80, 24))] {
        let sandbox = Sandbox::new();
        sandbox.plan(&format!("# 報告 export\n\n{}{}", goal("one"), goal("two")));
        let ask = r#"decide blocked '"reason":"Which format?","options":["CSV","JSON"],"recommended":"CSV"'"#;
        let noisy = r"printf '\033[2J\033[31m通过 red\033]0;title\007\n' >&2";
        let first = format!("await attached; {noisy}; await ask; {ask}");
        sandbox.on("work", &format!("if [ $TURN = 1 ]; then {first}; else {HONEST_WORK}; fi"));
        sandbox.on("audit", "await audit; approve");
        let terminal = Terminal::sized(&sandbox, &between_looks("glla watch"), size.0, size.1);
        shows(&terminal, &["報告 export", "0 of 2 done", "draft      Write two", "no run"]);

        terminal.keys("c");
        shows(&terminal, &["Confirm this, and start?", "$ test -f one.txt"]);
        assert_eq!(sandbox.states(), ["draft", "draft"]);
        terminal.keys("y");
        shows(&terminal, &["active     Write one", "└ worker   working", "worker is working"]);
        sandbox.release("attached");
        shows(&terminal, &["│ 通过 red\n", "報告 export"]);

        terminal.resize(10, 3).resize(resized.0, resized.1);
        terminal.wait_until("the new size", |screen| {
            let rule = screen.lines().find(|row| row.contains("─ Output")).unwrap_or_default();
            let has_keys =
                screen.lines().nth(usize::from(resized.1) - 1).is_some_and(|row| row.contains("q leave"));
            has_keys && rule.chars().count() == usize::from(resized.0)
        });
        sandbox.release("ask");
        shows(&terminal, &["one is blocked: press d to answer", "Which format?", "2) JSON"]);
        terminal.keys("d Down");
        shows(&terminal, &["› 2) JSON", "Recommended: CSV"]);
        terminal.keys("Enter");
        shows(&terminal, &["auditing   Write one", "✓ checks ✓ supervisor ● auditor"]);
        assert!(sandbox.read("plan.md").contains("JSON"));

        sandbox.release("audit");
        shows(&terminal, &["2 of 2 done", "The run has ended", "no run"]);
        terminal.keys("q");
        assert_restored(&terminal, 0);
        assert_eq!(sandbox.sign_offs(), ["one", "two"]);
    }
}

#[test]
fn it_pauses_resumes_and_guides_a_run_and_leaving_stops_nothing() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.on("work", &format!("reached work; await go; {HONEST_WORK}"));
    let run = sandbox.spawn("goals ready --detach");
    sandbox.wait_for("work");
    let terminal = Terminal::sized(&sandbox, &between_looks("glla watch"), 80, 24);
    shows(&terminal, &["worker is working", "p pause"]);
    terminal.keys("p");
    shows(&terminal, &["then pausing", "r resume"]);
    terminal.keys("r");
    shows(&terminal, &["p pause"]);
    terminal.keys("g").line("--keep $it `small`, quickly");
    wait_until("the guidance is kept", || sandbox.read("plan.md").contains("--keep $it `small`, quickly"));
    terminal.keys("?");
    shows(&terminal, &["Scroll the output"]);
    terminal.keys("q q");
    assert_restored(&terminal, 0);
    terminal.finish().says("the run goes on");
    sandbox.release("go");
    run.finish().ok();
    sandbox.glla("watch").ok();
    assert_eq!(sandbox.sign_offs(), ["one"]);
}

#[test]
fn a_plan_that_changes_after_it_was_shown_is_not_confirmed() {
    let sandbox = Sandbox::with_goals(&["one"]);
    let terminal = Terminal::sized(&sandbox, "glla watch", 80, 24);
    shows(&terminal, &["Write one"]);
    terminal.keys("c");
    shows(&terminal, &["Confirm this"]);
    sandbox.edit("plan.md", "test -f", "test -s");
    terminal.keys("y");
    shows(&terminal, &["changed", "q leave"]);
    assert_eq!(sandbox.states(), ["draft"]);
}

#[test]
fn an_interrupted_run_restarts_only_with_auto_resume() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.on("work", &format!("[ $TURN != 1 ] || {{ reached work; await never; }}; {HONEST_WORK}"));
    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("work");
    run.signal(Signal::KILL);
    run.finish();
    sandbox.glla("watch").ok().says("the last run was interrupted");
    sandbox.settings("auto_resume: true");
    shows(&Terminal::sized(&sandbox, "glla watch", 80, 24), &["1 of 1 done", "no run"]);
}

#[test]
fn the_terminal_is_restored_after_a_signal() {
    for signal in ["TERM", "INT", "HUP"] {
        let sandbox = Sandbox::with_goals(&["one"]);
        let terminal = Terminal::run(&sandbox, &between_looks("sh -c 'echo $$ > ../pid; exec glla watch'"));
        shows(&terminal, &["Write one"]);
        sandbox.sh(&format!("kill -{signal} $(cat ../pid)"));
        assert_restored(&terminal, 130);
    }
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_fg() {
    let sandbox = Sandbox::with_goals(&["one"]);
    let terminal = Terminal::run(&sandbox, &format!("set -m; {}; read; fg", between_looks("glla watch")));
    shows(&terminal, &["Write one"]);
    terminal.keys("C-z").wait_for("RESTORED").keys("Enter");
    shows(&terminal, &["Write one", "q leave"]);
    terminal.keys("C-c").finish().ok();
}

/// No input makes glla panic, so this test runs itself in the terminal and panics there.
#[test]
fn the_terminal_is_restored_after_a_panic() {
    if env::var_os("PANIC_IN_THE_VIEW").is_some() {
        let mut terminal = glla::view::watch::Terminal::take().unwrap();
        terminal.draw(&mut Default::default()).unwrap();
        std::thread::spawn(|| panic!("on purpose")).join().ok();
    }
    let sandbox = Sandbox::new();
    let program = quoted(&env::current_exe().unwrap());
    let command = format!("PANIC_IN_THE_VIEW=1 {program} --nocapture the_terminal_is_restored_after_a_panic");
    let terminal = Terminal::run(&sandbox, &between_looks(&command));
    assert_restored(&terminal, 101);
    terminal.finish().says("on purpose");
}
