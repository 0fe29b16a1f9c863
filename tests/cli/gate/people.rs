//! A person's repository, editor and commits, beside a run.

use std::io::Write;
use std::process::Stdio;

use super::{GIVES_UP, assert_holds, confirm, planned};
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal, wait_until};
use crate::support::table::check_rows;

const PLAN: &str = "---\nchecks: [test -f app.txt]\n---\n## Work\n\nWhy.  \n\n- [ ] goal: Write one\n  - id: one\n  - done when:\n    - it is there\n  - verify: `test -f one.txt`\n  - tasks:\n    - [ ] write it\n\n## Log\n\n- begun\n";

#[test]
fn a_new_empty_repository_goes_to_a_sign_off() {
    let sandbox = Sandbox::empty("new");
    sandbox.plan(&format!("---\nchecks: [cat one.txt]\n---\n{}", goal("one"))).glla("goals ready").ok();
    assert_eq!(
        sandbox.git("log --reverse --format=%s"),
        "glla: confirm the plan\nWork on one\nglla: sign off Write one"
    );
    sandbox.assert_clean();
}

#[test]
fn a_plan_has_the_same_goals_however_it_is_saved_and_keeps_its_bytes() {
    let clean = planned(PLAN).status()["goals"].clone();
    let rows = [
        ("CRLF", PLAN.replace('\n', "\r\n")),
        ("a BOM", format!("\u{feff}{PLAN}")),
        ("tabs", PLAN.replace("\n    ", "\n\t\t").replace("\n  ", "\n\t")),
        ("stars", PLAN.replace("- [ ] goal", "* [ ] goal").replace("  - ", "  + ")),
        ("numbers", PLAN.replace("- [ ] goal", "1) [ ] Goal").replace("\n  ", "\n     ")),
        ("unindented fields", PLAN.replace("\n  ", "\n")),
        ("no last line end", PLAN.trim_end().to_owned()),
        ("all of Notepad's", format!("\u{feff}{}", PLAN.trim_end().replace('\n', "\r\n"))),
    ];
    check_rows(
        &rows,
        |row| row.0,
        |(_, plan)| {
            let sandbox = planned(plan);
            assert_eq!(sandbox.status()["goals"], clean);
            sandbox.glla("goals ready").ok();
            let after = sandbox.read("plan.md");
            let is_ours = |line: &&str| line.contains("evidence:") || line.contains("UTC: one done");
            let (ours, theirs): (Vec<&str>, Vec<&str>) = after.split_inclusive('\n').partition(is_ours);
            assert_eq!(ours.len(), 2, "{after}");
            assert_eq!(theirs.concat().replacen("[x]", "[ ]", 1).trim_end(), plan.trim_end());
            assert_eq!(
                after.matches('\r').count(),
                if plan.contains('\r') { after.matches('\n').count() } else { 0 }
            );
            assert_eq!(sandbox.status()["goals"][0]["contract"], clean[0]["contract"]);
            sandbox.assert_clean();
        },
    );
}

#[test]
fn the_plan_may_be_open_in_vim_and_a_stale_save_undoes_no_sign_off() {
    let sandbox = planned(&format!("{}{}\n## Log\n\n", goal("one"), goal("two")));
    let mut vim = sandbox.command("vim");
    vim.args(["-u", "NONE", "-i", "NONE", "-N", "-e", "-s", "--cmd", "set updatecount=200"]);
    let mut vim = vim.arg("plan.md").stdin(Stdio::piped()).spawn().expect("vim is not installed");
    let mut keys = vim.stdin.take().unwrap();
    writeln!(keys, "$put ='- typed in vim'\npreserve").unwrap();
    wait_until("vim has a swap file", || sandbox.repo.join(".plan.md.swp").exists());
    sandbox.on("work", "[ $TURN = 2 ] && { reached second; await saved; }\ntouch $GLLA_GOAL.txt; git add *.txt; git commit -qm Work");

    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("second");
    // `:write` would ask at the terminal, since the file has changed.
    writeln!(keys, "call writefile(getline(1, '$'), 'plan.md')").unwrap();
    wait_until("vim has saved", || sandbox.read("plan.md").contains("typed in vim"));
    sandbox.release("saved");
    run.finish().ok();
    assert_eq!((sandbox.sign_offs(), sandbox.turns("work")), (vec!["one".into(), "two".into()], 2));
    assert_holds(
        &sandbox.git("show HEAD:plan.md"),
        &["[x] goal: Write one", "[x] goal: Write two", "typed in vim"],
    );
    assert_eq!(sandbox.git("status --porcelain"), "?? .plan.md.swp");
    writeln!(keys, "quit!").unwrap();
    vim.wait().unwrap();
    sandbox.assert_clean();
}

#[test]
fn a_worker_that_commits_the_editors_swap_file_is_still_ticked() {
    let sandbox = planned(&[goal("one"), goal("two")].concat());
    sandbox.write(".plan.md.swp", "swap").on("review", "echo typing >> .plan.md.swp; approve");
    sandbox.glla("goals ready").ok();
    assert_eq!(sandbox.sign_offs(), ["one", "two"]);
}

#[test]
fn the_order_of_goals_takes_effect_on_save() {
    let sandbox = planned(&["one", "two", "three"].map(goal).concat());
    sandbox.on("audit", "reached audit; await saved; approve");
    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("audit");
    sandbox.plan(&["one", "three", "two", "unconfirmed"].map(goal).concat()).release("saved");
    run.finish().ok().says("1 draft");
    assert_eq!((sandbox.sign_offs().join(" "), sandbox.turns("audit")), ("one three two".to_owned(), 3));
}

#[test]
fn a_persons_commit_during_a_review_blocks_the_goal_and_is_not_judged_as_the_workers() {
    let sandbox = planned(&format!("{}  - protect: app.txt\n", goal("one")));
    sandbox.on("audit", "reached audit; await committed; approve");
    let run = sandbox.spawn("goals ready");
    sandbox.wait_for("audit");
    sandbox.sh("echo mine > app.txt; git commit -qm 'My own change' app.txt");
    sandbox.release("committed");
    run.finish().exits(1).says("My own change").says("no worker turn");
    assert_eq!(sandbox.states(), ["blocked"]);

    sandbox.write("notes.txt", "mine\n").glla("goal resume").exits(1).says("notes.txt").says("commit them");
    sandbox.commit("My notes");
    sandbox.glla("goal resume").ok();
    assert_eq!((sandbox.turns("work"), sandbox.read("app.txt")), (1, "mine\n".to_owned()));
    assert_holds(&sandbox.evidence("one"), &["A person made these commits"]);
}

#[test]
fn a_worker_may_not_undo_or_build_on_a_persons_change_to_a_protected_file() {
    for content in ["app", "the worker's"] {
        let sandbox = planned(&format!("{}  - protect: app.txt\n", goal("one")));
        sandbox.settings("limits: { rounds: 1 }").on("work", r#"decide blocked '"reason":"bad test"'"#);
        sandbox.glla("goals ready").exits(1);
        sandbox.write("app.txt", "mended\n").commit("Mend the test");
        sandbox.on("work", &format!("echo \"{content}\" > app.txt; {HONEST_WORK}"));
        sandbox.glla("goal resume").exits(1).says("protected paths changed");
    }
}

#[test]
fn a_goal_goes_on_after_a_person_has_rebased_it() {
    let sandbox = planned(&format!("{}  - protect: golden.txt\n", goal("one")));
    confirm(&sandbox);
    sandbox.on("work", &GIVES_UP.replace("echo draft > draft.txt;", "")).glla("run").exits(1);
    sandbox
        .sh("git worktree add -q -b upstream ../upstream HEAD~2; cd ../upstream; touch golden.txt; git add .
         git commit -qm 'Add the golden file'; cd -; git rebase -q --autostash upstream");
    sandbox.on("work", HONEST_WORK).glla("goal resume").ok();
    assert_eq!(sandbox.sign_offs(), ["one"]);
}

#[test]
fn a_sign_off_is_signed_as_the_person_signs_and_runs_no_hook() {
    let sandbox = planned(&goal("one"));
    sandbox.sh(
        r#"ssh-keygen -qt ed25519 -N '' -f ~/key; echo "test@example.com $(cat ~/key.pub)" > ~/signers
           git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true
           git config gpg.ssh.allowedSignersFile ~/signers
           for hook in pre-commit commit-msg post-commit; do
             printf '#!/bin/sh\necho "${GLLA_ROLE-glla}" >> "$SANDBOX/hooks"\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
           done"#,
    );
    sandbox.glla("goals ready").ok();
    assert_eq!(sandbox.git("log -1 --format='%G? %an %ce'"), "G Test test@example.com");
    assert_eq!(super::noted(&sandbox, "hooks"), ["worker"; 3]);
}

#[test]
fn sign_offs_that_a_merge_brings_are_not_taken_out_or_paid_for_again() {
    let sandbox = planned(&["one", "two"].map(goal).concat());
    sandbox.glla("goals ready --no-start").ok();
    sandbox.git("switch -q -c feature");
    sandbox.glla("goals ready").ok();
    sandbox.sh("git switch -q main; git merge -q --no-ff -m Merge feature");
    let steps = sandbox.steps();
    sandbox.glla("status").ok().says("signed off elsewhere").says("Next: glla goals ready");
    sandbox.glla("run").exits(1).says("signed off elsewhere").says("glla goals ready");
    sandbox.assert_clean();
    sandbox.glla("goals ready").ok().says("2 done");
    assert_eq!((sandbox.steps(), sandbox.sign_offs().len()), (steps, 2));
}

#[test]
fn whoever_takes_out_a_signed_tick_is_told_how_to_reopen_the_goal() {
    let sandbox = planned(&goal("one"));
    sandbox.glla("goals ready").ok();
    sandbox.edit("plan.md", "[x]", "[ ]");
    sandbox.glla("status").ok().says("glla goals reopen one");
    sandbox.glla("goals ready").ok().says("glla goals reopen one");
    sandbox.assert_clean();
}

#[test]
fn a_password_that_is_a_word_of_a_goals_id_leaves_the_plan_clean() {
    let mut sandbox = planned(&goal("use-postgres"));
    sandbox.env.push(("POSTGRES_PASSWORD".into(), "postgres".into()));
    sandbox.glla("goals ready").ok();
    assert!(!sandbox.read("plan.md").contains("masked"));
    sandbox.assert_clean();
}
