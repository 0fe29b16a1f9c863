//! `glla pr`, the report in Markdown, and proofs that have been through a squash.

use super::{BLOCKED, one_liner, quiet};
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};
use crate::verify::cloned;

/// Knows only the calls and flags of gh's manual that glla needs.
const GH: &str = r#"#!/bin/bash
echo "$*" >> "$SANDBOX/gh-calls"
url=https://example.com/o/r/pull/7
case "$1 $2" in
  "pr list") if [ -e "$SANDBOX/body" ]; then echo "[{\"number\":7,\"url\":\"$url\",\"isCrossRepository\":false}]"; else echo '[]'; fi ;;
  "pr create" | "pr edit") cat > "$SANDBOX/body"; echo $url ;;
  *) exit 1 ;;
esac
"#;

fn with_remote() -> Sandbox {
    let sandbox = quiet();
    sandbox.write("../home/bin/gh", GH);
    sandbox.sh("chmod +x ~/bin/gh; git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main");
    sandbox
}

#[test]
fn a_pull_request_is_opened_updated_squashed_and_still_proven_in_a_clone() {
    let sandbox = with_remote();
    sandbox.plan(&goal("zero")).glla("pr").exits(1).says("a branch of its own");
    sandbox.sh("rm plan.md");
    sandbox.glla(&format!("{} --worktree", one_liner("one"))).ok();
    sandbox.glla("pr --dry-run").ok().says("Push glla/one to origin").says("Rests on");
    assert_eq!(sandbox.git("-C ../remote branch --list 'glla/*'"), "");
    sandbox.glla("pr").ok().says("opened https://example.com/o/r/pull/7");
    assert_eq!(sandbox.sh("cat ../body"), sandbox.glla("report --markdown --run one").ok().stdout.trim());
    assert_eq!(
        sandbox.sh("tail -2 ../gh-calls"),
        "pr list --head glla/one --state open --json number,url,isCrossRepository\n\
         pr create --head glla/one --title one --body-file - --base main"
    );

    sandbox.on("work", &format!("touch half; commit; {BLOCKED}"));
    sandbox.glla(&format!("{} --run one", one_liner("two"))).exits(1);
    sandbox.glla("pr one").ok().says("updated");
    assert_eq!(
        sandbox.sh("tail -1 ../gh-calls; git ls-tree origin/glla/one half"),
        "pr edit 7 --body-file -"
    );
    sandbox.on("work", HONEST_WORK).glla("goal resume --run one").ok();
    sandbox.glla("pr").ok();

    sandbox.write("moved.txt", "").commit("Move on");
    sandbox.sh("git merge -q --squash origin/glla/one; git commit -qm 'One (#7)'");
    assert!(sandbox.git("check-attr linguist-generated .glla/evidence/one.json").ends_with("true"));
    let sandbox = cloned(sandbox, "--single-branch");
    sandbox.glla("verify").exits(1).says("detached");
    sandbox.glla("verify --rerun --strict").ok().says("2 settled by the rerun");
    let report =
        sandbox.glla("report --markdown").ok().says("2 of 2 goals done").says("Signed off, but").stdout;
    assert!(!report.contains("Not proven"), "{report}");

    sandbox.glla("goals close").ok();
    sandbox.sh("git rm -q one.txt; git commit -qm 'Later work'");
    sandbox.glla("verify --rerun").ok().says("where its plan was closed");
}

#[test]
fn after_a_squash_that_keeps_only_its_title_a_goal_is_still_protected() {
    let sandbox = quiet();
    sandbox.git("switch -qc feature");
    sandbox.plan(&(goal("one") + "  - protect: app.txt\n")).glla("goals ready").ok();
    sandbox.sh("git switch -q main; git merge -q --squash feature; git commit -qm Feature");
    let sandbox = cloned(sandbox, "--single-branch");
    assert_eq!(sandbox.states(), ["done"]);
    sandbox.settings("limits: { rounds: 1 }").on("work", &format!("echo more >> app.txt; {HONEST_WORK}"));
    sandbox.glla(&one_liner("two")).exits(1).says("protected paths changed");
}

#[test]
fn a_hand_made_evidence_file_gets_no_further_than_the_rerun() {
    let sandbox = quiet();
    sandbox.plan(&(goal("one").replace("[ ]", "[x]") + "  - evidence: [it](.glla/evidence/one.md)\n"));
    let contract = &sandbox.status()["goals"][0]["contract"];
    let evidence = serde_json::json!({"schema": 1, "goal": "one", "outcome": "done", "contract": {"text": "", "hash": contract}});
    sandbox
        .write(".glla/evidence/one.json", evidence.to_string())
        .write(".glla/evidence/one.md", "# Trust me");
    sandbox.commit("Done");
    sandbox.glla("verify").exits(1).says("detached");
    sandbox.glla("verify --rerun").exits(1).says("`test -f one.txt` fails");
    sandbox.edit("plan.md", "test -f one.txt", "true").glla("verify --rerun").exits(1).says("reworded");
}

#[test]
fn the_markdown_report_fits_a_pull_request_and_keeps_text_as_text() {
    let mut sandbox = quiet();
    sandbox.env.push(("ACME_TOKEN".into(), "made_up*Secret*123".into()));
    let long = |number| {
        format!("- [ ] goal: <b>{number}</b>\n  - done when: made_up*Secret*123 {}\n", "word ".repeat(80))
    };
    sandbox.plan(&format!("# Big\n\nWhy <!-- open\n\n{}", (0..3000).map(long).collect::<String>()));
    let report = sandbox.glla("report --markdown").ok().says("0 of 3000 goals").says(" more\n").stdout;
    assert!(report.chars().count() < 65_536 && !report.contains("Secret"), "{}", report.len());
    assert!(!report.contains(" <b>") && !report.contains(" <!--"));
}
