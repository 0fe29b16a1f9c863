//! pi as a full terminal program.

use unicode_width::UnicodeWidthStr;

use super::drafting::whole_crew;
use super::{Project, assert_has};
use crate::support::sandbox::goal;
use crate::support::terminal::Terminal;

const TITLE: &str = "把报表导出为逗号分隔的文件，并且保留标题里的逗号和引号";

pub fn open(project: &Project, columns: u16) -> Terminal {
    let terminal = Terminal::sized(project, "pi", columns, 50);
    terminal.wait_for("m1");
    // pi takes keys a moment before it takes commands.
    terminal.wait_for("[Extensions]");
    terminal
}

/// Pasted, since an Enter that arrives with the letters could meet a completion list of half a word.
pub fn enter(terminal: &Terminal, line: &str) {
    terminal.text(&format!("\x1b[200~{line}\x1b[201~")).keys("Enter");
}

/// The widget's rows, which end at the editor's border.
fn widget(screen: &str) -> Vec<&str> {
    let rows = screen.lines().skip_while(|row| !(row.starts_with(" glla ") && row.contains(" done")));
    rows.take_while(|row| !row.starts_with('─')).filter(|row| !row.is_empty()).collect()
}

#[test]
fn goals_goes_to_a_sign_off_in_the_terminal() {
    let project = whole_crew();
    let terminal = open(&project, 100);
    enter(&terminal, "/goals CSV export");
    terminal.wait_for("I recommend the simple one.").wait_for("plan mode");
    enter(&terminal, "Semicolons, please.");
    terminal.wait_for("Ready (compact)").wait_for("People want their report").keys("Enter");
    terminal.wait_until("the widget", |screen| widget(screen).contains(&" ▸ Export the report as CSV"));
    terminal.wait_for("done: Export the report as CSV");
    terminal.wait_until("no widget", |screen| widget(screen).is_empty() && !screen.contains("glla 1/1"));
    project.wait_for_sign_offs(&["csv"]);
}

#[test]
fn the_widget_fits_40_and_200_columns_with_chinese_titles() {
    let project = Project::new();
    let tasks = "  - tasks:\n    - [x] 已完成\n    - [ ] 写序列化\n    - [ ] b\n    - [ ] c\n    - [ ] d\n";
    let plan = format!("## 报表\n\n{}{tasks}{}", goal("one").replace("Write one", TITLE), goal("two"));
    project.slow_worker().plan(&plan).glla("goals ready --detach").ok();
    project.wait_for("working");
    let terminal = open(&project, 200);
    let is_whole = |screen: &str| widget(screen).len() == 9;
    let screen = terminal.wait_until("the widget", is_whole).screen();
    let rows = widget(&screen);
    assert_eq!(rows[..2], [" glla 0/2 done · 报表", &format!(" ▸ {TITLE}")]);
    assert!(rows[3].starts_with("   output ") && rows[3].contains("s ago"), "{screen}");
    let rest = ["   [ ] 写序列化", "   [ ] b", "   [ ] c", "   and 1 more", " 1 queued · next: Write two"];
    assert_eq!(rows[4..], rest);
    assert_has(screen.trim_end().lines().last().unwrap(), "glla 0/2");
    terminal.wait_until("the clock moves", |later| is_whole(later) && widget(later)[3] != rows[3]);

    let cut = format!(" ▸ {}…", TITLE.chars().take(18).collect::<String>());
    terminal.resize(40, 50).wait_until("the narrow widget", |screen| {
        let rows = widget(screen);
        is_whole(screen) && rows[1] == cut && rows[4..] == rest && rows.iter().all(|row| row.width() <= 40)
    });
    terminal.resize(100, 50).keys("Escape").wait_for("The glla run goes on.");
    terminal.keys("C-d").finish().ok().says("The glla run goes on without pi");
    project.release("go");
    project.wait_for_sign_offs(&["one", "two"]);
}

#[test]
fn completion_dialogs_and_the_settings_table_take_keys() {
    let project = Project::new();
    project.only_settings("").plan(&goal("one"));
    let terminal = open(&project, 100);
    terminal.text("/goals rea").wait_for("Check the plan").keys("Tab");
    terminal.wait_for("/goals ready");
    enter(&terminal, " --no-start");
    terminal.wait_for("$ test -f one.txt").wait_for("Confirm this?").keys("Enter");
    terminal.wait_for("1 queued · next: Write one");

    enter(&terminal, "/glla");
    let shows = |words: &'static str| terminal.wait_until(words, move |screen| screen.contains(words));
    shows("glla settings").text("workerfallb");
    shows("→ agents.worker.fallbacks").keys("Enter");
    shows("Add a model").keys("Enter");
    shows("Add which model?").text("m3");
    shows("→ mock/m3").keys("Enter");
    shows("1. mock/m3").keys("Down Enter");
    shows("Save it where?").keys("Enter");
    shows("→ agents.worker.fallbacks");
    shows("[mock/m3] (user)").keys("Escape");
    terminal.wait_until("the table closes", |screen| !screen.contains("glla settings"));
    project.glla("config get agents.worker.fallbacks").ok().says("[mock/m3]");
}

#[test]
fn pi_takes_commands_during_a_long_review() {
    let project = Project::new();
    project.on("audit", "await never").plan(&goal("one")).glla("goals ready --no-start").ok();
    project.write("one.txt", "one").commit("Do it by hand");
    let terminal = open(&project, 100);
    enter(&terminal, "/goals review one");
    terminal.wait_for("glla 0/1 auditing");
    enter(&terminal, "/glla stop");
    terminal.wait_until("the review ends", |screen| screen.contains("glla 0/1 idle"));
    assert!(project.sign_offs().is_empty());
}

#[test]
fn a_blocked_goals_question_waits_for_an_empty_editor() {
    let project = Project::new();
    project.on("work", r#"await go; decide blocked '"reason":"Which one?","options":["left","right"]'"#);
    project.plan(&goal("one")).glla("goals ready --detach").ok();
    let terminal = open(&project, 100);
    terminal.wait_for("glla 0/1 done").text("half a").wait_for("half a");
    project.release("go");
    terminal.wait_for("glla 0/1 blocked").text(" thought").wait_for("half a thought");
    terminal.keys("C-u").wait_for("→ left");
    project.glla("stop").ok();
}
