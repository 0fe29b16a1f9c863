//! Reading commits, files and diffs.

use super::*;

#[test]
fn files_and_changes_are_read_from_commits() {
    each(|fixture| {
        let Fixture { repo, base, .. } = fixture;
        let head = fixture.commit("rm a.txt; mkdir a.txt; echo c >a.txt/c; chmod +x src/b.txt");
        let changes = repo.changes(base, &head).unwrap();
        let changes: Vec<_> =
            changes.iter().map(|change| (&*change.path, change.blob.is_some(), change.added)).collect();
        assert_eq!(changes, [("a.txt", false, false), ("a.txt/c", true, true), ("src/b.txt", true, false)]);
        assert_eq!(repo.files(&head, "src").unwrap(), [("src/b.txt".to_owned(), repo.hash(b"b\n").unwrap())]);
        assert_eq!(repo.files(&head, "").unwrap().len(), 3);
        assert_eq!(repo.files(&head, "none").unwrap(), []);
        for path in ["a.txt", "src/b.txt/x", "../x", "", "/etc/passwd", "*"] {
            assert_eq!(fixture.text(&head, path), None, "{path}");
        }
    });
}

/// macOS has no such names on disk, so they go straight into the index.
#[test]
fn names_that_are_not_utf8_stay_apart() {
    each(|fixture| {
        let head = fixture.run(
            r"for name in $'caf\xe8' $'caf\xe9'; do git update-index --add --cacheinfo 100644 $(git rev-parse :a.txt) $name; done
              git commit -qm names; git rev-parse HEAD",
        );
        let changes = fixture.repo.changes(&fixture.base, &head).unwrap();
        assert_eq!([&changes[0].path, &changes[1].path], [r"caf\xe8", r"caf\xe9"]);
        assert_eq!(fixture.text(&head, r"caf\xe9").unwrap(), "a\n");
        assert_eq!(fixture.dirty(), [r"caf\xe8 Modified", r"caf\xe9 Modified"]);
    });
}

#[test]
fn nothing_hides_a_change_from_the_diff() {
    each(|fixture| {
        let Fixture { repo, base, .. } = fixture;
        let head = fixture.commit(
            r"echo '* -diff' >.gitattributes; printf 'cheat\n#\0\n' >a.txt; head -c 99 /dev/zero >image; seq 999 >src/b.txt",
        );
        fixture.run(&format!("git config diff.external true; git replace {head} {base}"));
        let diff = repo.diff(base, &head, &["src".into()], 9999).unwrap();
        assert!(diff.contains("--- a/a.txt\n+++ b/a.txt\n@@ -1 +1,2 @@\n-a\n+cheat\n"), "{diff}");
        assert!(diff.contains("/dev/null and b/image differ") && !diff.contains("b.txt"), "{diff}");
        let cut = repo.diff(base, &head, &[], 600).unwrap();
        assert!(cut.len() < 700 && cut.ends_with("Not shown in full: src/b.txt]\n"), "{cut}");
    });
}

#[test]
fn ancestry_disregards_grafts_and_replacements() {
    each(|fixture| {
        let Fixture { repo, base, .. } = fixture;
        let head = fixture.commit("");
        let orphan = fixture.run("git commit-tree -m orphan HEAD^{tree}");
        fixture.run(&format!("git replace --graft {orphan} {base}; echo {orphan} {base} >.git/info/grafts"));
        for repo in [repo, &Repo::discover(repo.root()).unwrap()] {
            assert!(repo.is_ancestor(base, &head).unwrap() && repo.is_ancestor(base, base).unwrap());
            assert!(!repo.is_ancestor(&head, base).unwrap() && !repo.is_ancestor(base, &orphan).unwrap());
            assert_eq!(repo.merge_base(&head, &orphan).unwrap(), None);
        }
    });
}

#[test]
fn what_is_no_commit_reads_as_missing() {
    each(|Fixture { repo, base, .. }| {
        let (absent, tree) = ("1".repeat(base.len()), repo.tree_of(base).unwrap());
        for id in
            [&*absent, &tree, "", "--all", ":/work", "a\0b", "nonsense", "HEAD~9", "@@", &"f".repeat(99)]
        {
            assert_eq!(repo.commit(id).unwrap(), None, "{id}");
            assert!(!repo.is_ancestor(id, base).unwrap() && !repo.is_ancestor(base, id).unwrap(), "{id}");
        }
        assert!(repo.read(&absent, "a.txt").is_err() && repo.commits(&absent, base).is_err());
    });
}

#[test]
fn the_walk_gives_marked_commits_newest_first_and_stops() {
    each(|fixture| {
        let Fixture { repo, base, .. } = fixture;
        fixture.run(
            r#"for message in $'one\n\nGlla-Goal: 1' 'about Glla-Goal: x' $'squash\n\n    glla-goal: 2\n\nmore'
               do git commit -q --allow-empty -m "$message"; done"#,
        );
        let goals = |from, most| {
            let mut goals = Vec::new();
            let mut visit = |commit: Commit| {
                assert_eq!(repo.commit(&commit.id).unwrap().as_ref(), Some(&commit));
                goals.push(commit.trailers("Glla-Goal").concat());
                goals.len() < most
            };
            repo.walk_marked(from, "HEAD", &mut visit).unwrap();
            goals
        };
        assert_eq!(goals(None, 9), ["2", "1"]);
        assert_eq!(goals(None, 1), ["2"]);
        assert_eq!(goals(Some("HEAD~1"), 9), ["2"]);
        assert_eq!(repo.commits(base, "HEAD").unwrap()[2].subject, "one");
    });
}
