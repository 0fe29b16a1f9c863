//! A rollback ends clean at the base's files and loses nothing.

use super::*;

fn is_plan(path: &str) -> bool {
    path == "plan.md"
}

/// Returns the attempt. The last step runs twice, as after a crash.
pub fn roll_back(repo: &Repo, base: &str) -> String {
    let before = repo.snapshot().unwrap();
    repo.keep_ignored(base).unwrap();
    let attempt = repo.save_attempt(base, "Attempt").unwrap();
    assert_eq!(repo.snapshot().unwrap(), before);
    let restore = repo
        .commit(&repo.make_restore(base, &repo.branch_tip().unwrap(), &is_plan, &[], "Restore").unwrap())
        .unwrap()
        .unwrap();
    let branch = before.branch.or(repo.rebased_branch()).unwrap();
    repo.advance(&branch, Some(&restore.parents[0]), &restore.id, "roll back").unwrap();
    for _ in 0..2 {
        repo.restore_worktree(base, &attempt, &is_plan).unwrap();
    }
    attempt.to_string()
}

#[test]
fn work_of_any_shape_is_saved_and_undone() {
    let shapes = [
        ("echo work >a.txt; git commit -qam work", "a.txt"),
        ("mkdir -p new/deep; echo work >'new/deep/*'", "new/deep/*"),
        ("echo work >new; git add new; rm new", "new"),
        ("echo work >a.txt; git add a.txt; echo a >a.txt", "a.txt"),
        ("git update-index --skip-worktree a.txt; echo work >a.txt", "a.txt"),
        ("rm a.txt; mkdir a.txt; echo work >a.txt/x", "a.txt/x"),
        ("rm -r src; echo work >src", "src"),
        ("rm -r src; echo work >src; git add -A; git commit -qm work", "src"),
        ("mv src moved; ln -s moved src; echo work >src/b.txt", "moved/b.txt"),
        (
            "git switch -qc side; echo work >new; git add .; git commit -qm x; git switch -q -; git merge --no-ff --no-commit side",
            "new",
        ),
        ("echo work >new; git add .; git commit -qm x; git rebase -x false HEAD~ || true", "new"),
    ];
    for (script, path) in shapes {
        each(|fixture| {
            fixture.run(script);
            let attempt = roll_back(&fixture.repo, &fixture.base);
            assert_eq!(fixture.text(&attempt, path).as_deref(), Some("work\n"), "{script}");
            let after = fixture.repo.snapshot().unwrap();
            assert_eq!(
                (after.dirty, after.operation, after.branch),
                (vec![], None, Some("main".into())),
                "{script}"
            );
            assert_eq!(after.tree, fixture.repo.tree_of(&fixture.base).ok(), "{script}");
            assert_eq!(fixture.run("echo *; cat a.txt src/*"), "a.txt src\na\nb", "{script}");
        });
    }
}

#[test]
fn what_only_the_attempt_ignores_stays_on_disk_ignored_and_out_of_the_attempt() {
    let rules = [
        "echo out/ >>.gitignore; git commit -qam hide",
        "echo '* x?' >out/.gitignore",
        "echo '* x?' >out/.gitignore; echo out >>.gitignore",
    ];
    for script in rules {
        each(|fixture| {
            fixture.run(&format!("mkdir out; echo mine >'out/[a] x*'; {script}"));
            let attempt = roll_back(&fixture.repo, &fixture.base);
            assert_eq!(fixture.run("cat out/*"), "mine", "{script}");
            assert_eq!(fixture.dirty(), [""; 0], "{script}");
            assert_eq!(fixture.text(&attempt, "out/[a] x*"), None, "{script}");
        });
    }
}

#[test]
fn what_was_ignored_at_the_base_is_never_touched() {
    let ways = ["", "rm .gitignore", "git add -f .env", "git add -f .env src/x.log; git commit -qm force"];
    for script in ways {
        each(|fixture| {
            fixture.run("echo secret >.env; echo log >src/x.log; mkdir .venv; echo '*' >.venv/.gitignore; echo v >.venv/v");
            fixture.run(script);
            let attempt = roll_back(&fixture.repo, &fixture.base);
            assert_eq!(fixture.run("cat .env src/x.log .venv/v"), "secret\nlog\nv", "{script}");
            assert_eq!(fixture.dirty(), [""; 0], "{script}");
            assert_eq!(fixture.text(&attempt, ".env").is_some(), script.contains("commit"), "{script}");
            assert_eq!(attempt == fixture.base, ["", "git add -f .env"].contains(&script), "{script}");
        });
    }
}

#[test]
fn the_plan_nested_repositories_and_staged_versions_survive() {
    each(|fixture| {
        fixture.commit("echo committed >plan.md; git init -q --object-format=$(git rev-parse --show-object-format) added; git -C added commit -q --allow-empty -m x");
        fixture.run("echo edited >plan.md; git init -q loose; echo x >loose/x; echo staged >a.txt; git add a.txt; echo disk >a.txt");
        let attempt = roll_back(&fixture.repo, &fixture.base);
        assert_eq!(fixture.dirty(), ["added/ Untracked", "loose/ Untracked", "plan.md Modified"]);
        assert_eq!(fixture.run("git show HEAD:plan.md; cat plan.md loose/x"), "committed\nedited\nx");
        assert_eq!(fixture.run(&format!("git show {attempt}:a.txt {attempt}^2:a.txt")), "disk\nstaged");
    });
}

#[test]
fn an_edit_made_after_the_attempt_was_saved_stays() {
    each(|fixture| {
        fixture.run("echo work >a.txt; echo work >new");
        let attempt = fixture.repo.save_attempt(&fixture.base, "Attempt").unwrap();
        fixture.run("echo mine >a.txt");
        fixture.repo.restore_worktree(&fixture.base, &attempt, &is_plan).unwrap();
        assert_eq!(fixture.run("echo *; cat a.txt"), "a.txt src\nmine");
    });
}

#[test]
fn a_submodule_goes_back_and_keeps_its_attempt() {
    each(|fixture| {
        let base = fixture.add_submodule();
        fixture.commit("(cd lib; echo work >i.txt; git commit -qam work)");
        fixture.run("echo loose >lib/new");
        let attempt = roll_back(&fixture.repo, &base);
        assert_eq!(fixture.dirty(), [""; 0]);
        let saved = "cd lib; id=$(git -C .. rev-parse $ATTEMPT:lib); git show $id:i.txt $id:new"
            .replace("$ATTEMPT", &attempt);
        assert_eq!(fixture.run(&saved), "work\nloose");
    });
}
