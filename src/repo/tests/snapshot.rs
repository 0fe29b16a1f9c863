//! No flag or setting makes a dirty worktree look clean.

use super::*;

#[test]
fn every_way_to_hide_a_change_is_seen() {
    let ways = [
        ("git update-index --assume-unchanged a.txt; echo x >a.txt", "a.txt Hidden"),
        ("git update-index --assume-unchanged a.txt; chmod +x a.txt", "a.txt Hidden"),
        ("git update-index --skip-worktree a.txt; echo x >a.txt", "a.txt Hidden"),
        ("git update-index --skip-worktree a.txt; rm a.txt", "a.txt Hidden"),
        ("git sparse-checkout set docs; git update-index --skip-worktree a.txt; rm a.txt", "a.txt Hidden"),
        ("git config core.ignoreStat true; rm a.txt; git checkout -q a.txt; echo x >a.txt", "a.txt Hidden"),
        ("git config status.showUntrackedFiles no; mkdir d; touch d/new", "d/new Untracked"),
        (
            "echo '!keep.log' >src/.gitignore; git add .; git commit -qm x; touch src/keep.log",
            "src/keep.log Untracked",
        ),
        ("cp -r . ../twin; echo x >a.txt; git config core.worktree \"$PWD/../twin\"", "a.txt Modified"),
        (
            "echo x >a.txt; git add .; git replace HEAD $(git commit-tree -m x $(git write-tree))",
            "a.txt Staged",
        ),
        (
            r#"printf '#!/bin/sh\nprintf "t\\0"' >../quiet; chmod +x ../quiet; git config core.fsmonitor ../quiet
               git status >/dev/null; git status >/dev/null; echo xx >a.txt"#,
            "a.txt Modified",
        ),
        ("touch new; git add -N new", "new Modified"),
        ("git rm -q --cached a.txt", "a.txt Staged"),
        ("git init -q inner", "inner/ Untracked"),
        (r"touch $' two\n\tlines'", " two\n\tlines Untracked"),
    ];
    for (script, seen) in ways {
        each(|fixture| {
            fixture.run(script);
            assert_eq!(fixture.dirty(), [seen], "{script}");
        });
    }
}

#[test]
fn honest_flags_and_filters_are_clean() {
    each(|fixture| {
        fixture.commit(
            "git config filter.caps.smudge 'tr a-z A-Z'; git config filter.caps.clean 'tr A-Z a-z'
             echo 'a.txt filter=caps' >.gitattributes; echo A >a.txt",
        );
        fixture.run("git update-index --assume-unchanged a.txt; git update-index --skip-worktree src/b.txt; touch a.txt");
        assert_eq!(fixture.dirty(), [""; 0]);
    });
}

#[test]
fn an_ignored_submodule_is_still_dirty() {
    each(|fixture| {
        fixture.add_submodule();
        fixture.run("git config submodule.lib.ignore all; git -C lib config status.showUntrackedFiles no; touch lib/x");
        assert_eq!(fixture.dirty(), ["lib Modified"]);
    });
}

#[test]
fn operations_and_conflicts_are_named() {
    each(|fixture| {
        fixture.run("git switch -qc side; echo side >a.txt; git commit -qam side; git switch -q main");
        fixture.commit("echo main >a.txt");
        for operation in ["merge", "rebase", "cherry-pick", "revert"] {
            fixture.run(&format!("git {operation} side || true"));
            assert_eq!(fixture.repo.snapshot().unwrap().operation, Some(format!("a {operation}")));
            assert_eq!(fixture.dirty(), ["a.txt Modified"]);
            fixture.run(&format!("git {operation} --abort"));
        }
        assert_eq!(fixture.repo.snapshot().unwrap().operation, None);
    });
}

#[test]
fn a_fingerprint_follows_content_and_not_time() {
    let fixture = Fixture::plain();
    let after = |script| {
        fixture.run(script);
        fixture.repo.snapshot().unwrap().dirty
    };
    let first = after("echo x >a.txt");
    assert_eq!(after("touch -t 200001010000 a.txt"), first);
    assert_ne!(after("echo y >a.txt"), first);
}
