//! Making commits and moving refs.

use super::*;
use crate::error::ErrorKind;

#[test]
fn the_first_commit_lands_on_an_unborn_branch() {
    for (format, library) in KINDS {
        let fixture = Fixture::unborn(format, library);
        let repo = &fixture.repo;
        assert_eq!(repo.snapshot().unwrap(), Snapshot { branch: Some("main".into()), ..Snapshot::default() });
        assert_eq!(repo.files(&repo.make_commit(None, &[], "Empty").unwrap(), "").unwrap(), []);
        fixture.run("echo plan >plan.md; touch other; git add other");
        let first = repo.make_commit(None, &[file("plan.md", "plan\n")], "First").unwrap();
        repo.advance("main", None, &first, "first").unwrap();
        repo.sync_index(&[]).unwrap();
        repo.sync_index(&["plan.md".into(), "never there".into()]).unwrap();
        assert_eq!(fixture.dirty(), ["other Staged"]);
        assert_eq!(fixture.run("git fsck --strict >&2; git log --format='%an %s'"), "Tester First");
    }
}

#[test]
fn a_commit_changes_only_its_paths_and_runs_no_hook() {
    each(|fixture| {
        let repo = &fixture.repo;
        let head = fixture.commit("chmod +x a.txt; echo file >docs");
        fixture.run(
            r"for hook in reference-transaction post-index-change pre-commit; do
                printf '#!/bin/sh\ntouch ../hooked' >.git/hooks/$hook; chmod +x .git/hooks/$hook; done",
        );
        let link = ("link".into(), Some(Content::Link("a.txt".into())));
        let gone = ["src/b.txt", "no/such"].map(|path| (path.to_owned(), None));
        let files = [[file("a.txt", "new\n"), file("docs/x", ""), link].as_slice(), &gone].concat();
        let commit = repo.make_commit(Some(&head), &files, "Change").unwrap();
        let listing = fixture.run(&format!("git ls-tree -rt {commit} | sed 's/ .*\t/ /'"));
        assert_eq!(listing, "100644 .gitignore\n100755 a.txt\n040000 docs\n100644 docs/x\n120000 link");
        assert_eq!((repo.head().unwrap().as_deref(), fixture.dirty().len()), (Some(&*head), 0));

        repo.advance("main", Some(&head), &commit, "").unwrap();
        repo.sync_index(&["a.txt".into()]).unwrap();
        repo.create_branch("scratch").unwrap();
        let paths: Vec<String> = repo.snapshot().unwrap().dirty.into_iter().map(|file| file.path).collect();
        repo.commit_paths(&paths, "All").unwrap();
        assert_eq!((repo.branch().unwrap().unwrap().as_str(), fixture.dirty().len()), ("scratch", 0));
        assert!(!fixture.outside("hooked").exists());
        assert_eq!(repo.advance("main", Some(&head), &head, "stale").unwrap_err().kind, ErrorKind::Refused);
        assert_eq!(repo.make_commit(None, &[file("../x", "")], "").unwrap_err().kind, ErrorKind::Usage);
    });
}

#[test]
fn a_commit_stores_what_git_add_would() {
    let settings = [
        "git config core.autocrlf true",
        "echo '* text' >.gitattributes",
        r"printf 'old\r\n' >plan.md; git add plan.md; git config core.autocrlf true",
        r"printf 'old\r\n' >plan.md; git add plan.md; echo '* text=auto' >.gitattributes",
        "git config filter.caps.clean 'tr a-z A-Z'; echo '*.md filter=caps' >.git/info/attributes",
    ];
    for setting in settings {
        each(|fixture| {
            fixture.run(setting);
            for text in ["plan\r\n", "plan\n"] {
                let commit = fixture.repo.make_commit(None, &[file("plan.md", text)], "Plan").unwrap();
                fs::write(fixture.repo.root().join("plan.md"), text).unwrap();
                let added = fixture.run("git add plan.md; git rev-parse :plan.md");
                assert_eq!(fixture.repo.blob_id(&commit, "plan.md").unwrap(), Some(added), "{setting}");
            }
        });
    }
}

#[test]
fn only_the_users_commits_are_signed() {
    each(|fixture| {
        fixture.run(
            r#"printf '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signature' >../sign
               chmod +x ../sign; git config gpg.program ../sign; git config commit.gpgSign true"#,
        );
        let signed = fixture.repo.make_commit(Some(&fixture.base), &[], "Signed").unwrap();
        assert!(fixture.run(&format!("git cat-file -p {signed}")).contains("gpgsig"));
        let kept = fixture.repo.keep(None, &[("a/b".into(), b"raw\r\n".into())], &[signed], "Kept").unwrap();
        assert!(!fixture.run(&format!("git cat-file -p {kept}")).contains("gpgsig"));
        assert_eq!(fixture.text(&kept, "a/b").unwrap(), "raw\r\n");
    });
}

#[test]
fn a_missing_identity_says_what_to_set() {
    let fixture = Fixture::plain();
    fixture.repo.require_identity().unwrap();
    fixture.run("git config --remove-section user; git config user.useConfigOnly true");
    assert!(fixture.repo.require_identity().unwrap_err().to_string().contains("user.email"));
}

#[test]
fn our_locks_are_cleared_and_the_users_are_named() {
    each(|fixture| {
        let Fixture { repo, base, .. } = fixture;
        fixture.run("mkdir -p .git/refs/glla/a; touch .git/refs/glla/a/b.lock .git/refs/heads/main.lock");
        repo.set_reference("refs/glla/a/b", base).unwrap();
        repo.set_reference("refs/glla/ab", base).unwrap();
        assert_eq!(repo.references("refs/glla/a/").unwrap(), [("refs/glla/a/b".to_owned(), base.clone())]);
        assert_eq!(repo.reference("refs/glla/a").unwrap(), None);
        for _ in 0..2 {
            repo.delete_reference("refs/glla/a/b").unwrap();
        }
        assert_eq!(repo.references("refs/glla/a").unwrap().len(), 1);

        assert_eq!(repo.locks(), [repo.git_dir().join("refs/heads/main.lock")]);
        let error = repo.advance("main", Some(base), base, "locked").unwrap_err().to_string();
        assert!(error.contains("main.lock") && error.contains("delete"), "{error}");
    });
}
