//! `glla report`, as a real Chromium shows it.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::sandbox::{HONEST_WORK, Ran, Sandbox, goal};
use crate::verify::cloned;

/// The value of a JavaScript expression over `page`, the report's document, in a frame of this width.
fn look(sandbox: &Sandbox, width: u32, expression: &str) -> Value {
    let probe = format!(
        "<iframe src=report.html width={width} height=800 onload=\"look(this.contentDocument)\"></iframe><script>
         function look(page) {{
           const all = (selector) => [...page.querySelectorAll(selector)];
           const texts = (selector) => all(selector).map((element) => element.textContent.trim());
           document.body.textContent = 'SEEN' + JSON.stringify({expression}) + 'SEEN';
         }}</script>"
    );
    fs::write(sandbox.dir.join("probe.html"), probe).unwrap();
    let browser = ["chromium", "chromium-browser", "google-chrome"]
        .into_iter()
        .find_map(|name| which::which(name).ok());
    let mut command =
        sandbox.command(browser.expect("install Chromium and put it on PATH").to_str().unwrap());
    command.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    command.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--allow-file-access-from-files",
    ]);
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", sandbox.dir.join("browser").display()));
    let dom = Ran::of(command.arg("--dump-dom").arg(sandbox.dir.join("probe.html"))).ok().stdout;
    let seen =
        dom.split("SEEN").nth(1).unwrap().replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    serde_json::from_str(&seen).unwrap_or_else(|cause| panic!("{cause}: {dom}"))
}

#[test]
fn text_stays_text_nothing_is_loaded_and_a_phone_needs_no_sideways_scrolling() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let markup = format!(
        "<script>document.title=1</script><img src=http://{address}/a> ![b](http://{address}/b) [c](javascript:c)"
    );
    let sandbox = Sandbox::new();
    let long = "w".repeat(150);
    sandbox.plan(&format!(
        "# Vec<T> & co\n\nWhy {markup}\n\n- [ ] goal: Keep <b>this</b> {long}\n  - id: one\n  - done when: {markup}\n  \
         - verify: `cat '<i>.txt' # {long}`\n{}",
        goal("two").replace("[ ]", "[x]")
    ));
    sandbox.on(
        "work",
        &format!("echo '{markup}' > '<i>.txt'; commit; decide done '\"unresolved\":[\"{markup}\"]'"),
    );
    sandbox.on("review", &format!("decide approve '\"reason\":\"{markup}\"'"));
    sandbox.glla("goals ready").ok();
    let sandbox = cloned(sandbox, "");
    sandbox.glla("report -o ../report.html").ok();
    let seen = look(
        &sandbox,
        360,
        "{title: page.title, foreign: all('script, img, b, i, [src], [href^=javascript]').length,
          states: texts('article .state'), headings: texts('#goal-1 h3'), files: texts('.file summary code'),
          added: texts('.added td:last-child'), warnings: texts('#goal-2 .warnings li'),
          overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth}",
    );
    let expected = json!({
        "title": "Vec<T> & co: 1 of 2 done", "foreign": 0, "states": ["done", "accepted"],
        "headings": ["Recap", "Contract", "Checks", "Verdicts", "Receipts", "Record", "Diff"], "files": ["<i>.txt"],
        "added": [markup], "warnings": ["Not proven: a person ticked it, and it never met the gate."], "overflow": 0,
    });
    assert_eq!(seen, expected);
    server.set_nonblocking(true).unwrap();
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_loop_has_a_chart_of_its_readings() {
    let sandbox = Sandbox::new();
    sandbox.write("size", "10\n").commit("Size");
    sandbox.plan("- [ ] loop: Shrink it\n  - measure: `cat size`\n  - direction: min\n  - max: 3\n");
    sandbox.on("work", "sizes=(0 8 12 5); echo ${sizes[$TURN]} > size; commit; decide done");
    sandbox.glla("goals ready").ok();
    let sandbox = cloned(sandbox, "");
    sandbox.glla("report -o ../report.html").ok();
    let seen = look(
        &sandbox,
        1000,
        "[texts('circle'), all('circle').map((dot) => dot.getBoundingClientRect().top)]",
    );
    let labels =
        ["baseline: 10", "iteration 1: 8, kept", "iteration 2: 12, rolled back", "iteration 3: 5, kept"];
    assert_eq!(seen[0], json!(labels));
    assert!(
        [2, 0, 1, 3].map(|dot| seen[1][dot].as_f64().unwrap()).is_sorted_by(|upper, lower| upper < lower)
    );
}

#[test]
fn a_big_file_is_cut_and_does_not_hide_the_next() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.on("work", &format!("seq 50000 > big.lock; {HONEST_WORK}"));
    sandbox.glla("goals ready").ok();
    let page = sandbox.glla("report").ok().says("+50000").says("Lines not shown").says("<td>one</td>").stdout;
    assert!(page.len() < 100_000, "{}", page.len());
}

#[test]
fn the_report_harms_no_file_and_does_not_dirty_the_worktree_unasked() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.glla("goals ready").ok();
    sandbox.glla("report -o plan.md").exits(2).says("is not a web page");
    let path = sandbox.glla("report --json").ok().json()["path"].as_str().unwrap().to_owned();
    assert!(fs::read_to_string(path).unwrap().contains("1 of 1"));
    sandbox.assert_clean();
    sandbox.glla("report -o out/report.html").ok().says("clean worktree");
    sandbox.glla("report -o out/report.html").ok();
    sandbox.glla("report -o out").exits(3).says("cannot write out");
}
