use super::{assert_refused, column};
use crate::support::sandbox::Sandbox;

const FINDINGS: &str = r#"decide findings '"findings":[
    {"title":"Mend the edge","class":"bug","done_when":["it holds"]},
    {"title":"Split the core","class":"architectural","done_when":["it is split"]}]'"#;

#[test]
fn findings_become_drafts_when_the_work_ends() {
    let sandbox = Sandbox::with_goals(&["one", "two"]);
    sandbox.on("follow-up", FINDINGS).glla("goals ready").ok().says("2 findings");
    assert_eq!(sandbox.states(), ["done", "done", "draft", "draft"]);
    let prompt = sandbox.prompt("follow-up", 1);
    assert!(prompt.contains("one.txt") && prompt.contains("two.txt") && !prompt.contains("+++ b/.glla"));
    sandbox.assert_clean();
    sandbox.glla("goals ready").ok();
    assert_eq!((sandbox.sign_offs().len(), sandbox.turns("follow-up")), (4, 1));
    assert_refused(&sandbox, "review mend-the-edge", 1, "never leads to another");
}

#[test]
fn auto_works_all_but_the_architectural_findings_and_reviews_none_of_them() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.settings("review: auto").on("follow-up", FINDINGS).glla("goals ready").ok();
    assert_eq!(sandbox.states(), ["done", "done", "draft"]);
    assert_eq!(sandbox.turns("follow-up"), 1);
}

#[test]
fn a_closed_goal_is_reviewed_on_request() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.settings("review: off").glla("goals ready --no-start").ok();
    assert_refused(&sandbox, "review one", 1, "is not closed");
    sandbox.glla("run").ok();
    assert_eq!(sandbox.turns("follow-up"), 0);
    sandbox.glla("review one").ok().says("glla goal audit");
    sandbox.on("follow-up", FINDINGS).glla("review 1 auto").ok();
    assert_eq!(sandbox.states(), ["done", "ready", "draft"]);
    sandbox.glla("review one aggressive").ok().says("only what the plan has already");
    assert_eq!(sandbox.states(), ["done", "done", "draft"]);
}

#[test]
fn a_findings_command_becomes_its_verify_and_the_person_is_told() {
    let sandbox = Sandbox::with_goals(&["one"]);
    let finding =
        r#"decide findings '"findings":[{"title":"Mend it","class":"bug","verify":"test -f mend-it.txt"}]'"#;
    sandbox.on("follow-up", finding).glla("goals ready").ok();
    assert!(sandbox.read("plan.md").contains("verify: `test -f mend-it.txt`"));
    assert!(sandbox.events("attention")[0]["message"].as_str().unwrap().contains("added 1 finding"));
    assert_eq!(sandbox.events("turn_ended").last().unwrap()["role"], "reviewer");
}

#[test]
fn a_review_adds_at_most_ten_findings() {
    let sandbox = Sandbox::with_goals(&["one"]);
    let many = r#"decide findings "\"findings\":[$(seq -s, -f '{"title":"Flaw %g","class":"bug"}' 14)]""#;
    sandbox.on("follow-up", many).glla("goals ready").ok().says("not added: flaw-11");
    assert_eq!(column(&sandbox, "id").last().unwrap(), "flaw-10");
}

#[test]
fn a_reviewer_that_fails_does_not_change_the_exit_code() {
    let sandbox = Sandbox::with_goals(&["one"]);
    sandbox.on("follow-up", "echo no quota >&2; exit 1").glla("goals ready").ok().says("the reviewer failed");
    assert_eq!(sandbox.states(), ["done"]);
}
