//! The review checkout holds the commit and nothing else.

use super::*;
use crate::error::ErrorKind;

fn warm(path: &str) -> Keep {
    match path {
        "target" | "src/node_modules" | "out/cache" => Keep::Warm,
        "out" | "dist" => Keep::Inside,
        _ => Keep::Nothing,
    }
}

fn checked_out(fixture: &Fixture, commit: &str) -> Checkout {
    let checkout = Checkout::open(&fixture.repo, &fixture.outside("cache")).unwrap();
    checkout.update(commit, &[], &warm).unwrap();
    checkout
}

#[test]
fn whatever_a_check_did_is_seen_and_undone() {
    let deeds: [(&str, &[&str]); 13] = [
        ("echo x >a.txt", &["a.txt"]),
        ("cp -p a.txt old; echo x >a.txt; touch -r old a.txt", &["a.txt"]),
        ("git update-index --skip-worktree a.txt; echo x >a.txt", &["a.txt"]),
        ("git config core.fileMode false; chmod +x a.txt", &["a.txt"]),
        ("git commit -q --allow-empty -m x", &["HEAD"]),
        ("git switch -qc side; touch a.txt", &[]),
        ("rm -rf .git", &["HEAD"]),
        ("rm -rf \"$PWD\"", &["HEAD"]),
        ("mv src ../aside; ln -s ../aside src", &["src/b.txt"]),
        ("echo '*' >.git/info/exclude; touch planted x.log; git init -q src; git init -q inner", &[]),
        ("mkdir -p locked/in; touch locked/in/x; chmod 500 locked/in locked src", &[]),
        (
            "git config filter.x.smudge 'echo x'; echo '* filter=x' >.git/info/attributes; rm a.txt",
            &["a.txt"],
        ),
        ("touch .git/index.lock ../../git/index.lock", &[]),
    ];
    each(|fixture| {
        for (deed, seen) in deeds {
            let checkout = checked_out(fixture, &fixture.base);
            shell(checkout.path(), deed);
            assert_eq!(checkout.changed_files(&fixture.base).unwrap(), seen, "{deed}");
            checkout.update(&fixture.base, &[], &warm).unwrap();
            let found =
                shell(checkout.path(), "git status -s; ls -A . src | xargs; cat a.txt; git rev-parse HEAD");
            assert_eq!(
                found,
                format!(".: .git .gitignore a.txt src src: b.txt\na\n{}", fixture.base),
                "{deed}"
            );
        }
    });
}

#[test]
fn a_broken_checkout_is_made_again() {
    let fixture = Fixture::plain();
    for damage in
        ["echo torn >../../git/index", "rm -r ../../git", ": >../../git/HEAD", "rm -r \"$(cd ../..; pwd)\""]
    {
        let checkout = checked_out(&fixture, &fixture.base);
        shell(checkout.path(), &format!("echo x >a.txt; {damage}"));
        checkout.update(&fixture.base, &[], &warm).unwrap();
        assert_eq!(shell(checkout.path(), "git status -s; cat a.txt"), "a", "{damage}");
    }
}

#[test]
fn an_update_keeps_times_and_warm_folders() {
    each(|fixture| {
        let first = fixture.commit("mkdir build old; touch build/tracked old/x; git tag v1");
        let checkout = checked_out(fixture, &first);
        shell(
            checkout.path(),
            "for d in target src/node_modules old/target build dist out out/cache; do mkdir -p $d; touch $d/made; done; ln -s target .venv",
        );
        let time = || fs::metadata(checkout.path().join("src/b.txt")).unwrap().modified().unwrap();
        let before = time();
        checked_out(fixture, &fixture.commit("git rm -qr build old; echo 'a.txt' >new"));
        assert_eq!(time(), before);
        let found = shell(
            checkout.path(),
            "git status -s; ls -A | xargs; ls out/*/* target/* src/*/*; git describe --tags --abbrev=0",
        );
        assert_eq!(
            found,
            ".git .gitignore a.txt new out src target\nout/cache/made\nsrc/node_modules/made\ntarget/made\nv1"
        );
    });
}

#[test]
fn only_trusted_filters_shape_the_files() {
    each(|fixture| {
        fixture.run(
            r#"git config filter.caps.smudge 'tr "a-z" A-Z'; git config filter.caps.clean 'tr A-Z a-z'"#,
        );
        checked_out(fixture, &fixture.base);
        let head = fixture.commit(r"printf 'a.txt filter=caps export-ignore\n' >.gitattributes");
        fixture
            .run("git config filter.late.smudge 'echo late'; echo 'b.txt filter=late' >.git/info/attributes");
        fixture.run("git replace $(git rev-parse :src/b.txt :.gitignore)");
        let checkout = checked_out(fixture, &head);
        assert_eq!(shell(checkout.path(), "cat a.txt src/b.txt"), "A\nb");
        assert_eq!(checkout.changed_files(&head).unwrap(), [""; 0]);
        checkout.trust_filters().unwrap();
        assert_eq!(shell(checked_out(fixture, &head).path(), "cat src/b.txt"), "late");
    });
}

#[test]
fn line_ends_are_the_users_and_are_no_tampering() {
    let fixture = Fixture::plain();
    let head = fixture.run(
        r"printf 'x\r\n' >odd; git add odd; echo 'odd text' >.gitattributes; git add .gitattributes
          git commit -qm odd; git config core.autocrlf true; git rev-parse HEAD",
    );
    let checkout = checked_out(&fixture, &head);
    assert_eq!(fs::read(checkout.path().join("a.txt")).unwrap(), b"a\r\n");
    shell(checkout.path(), "touch -t 200001010000 odd a.txt");
    assert_eq!(checkout.changed_files(&head).unwrap(), [""; 0]);
}

#[test]
fn shared_paths_are_linked_and_never_cleaned_through() {
    let fixture = Fixture::plain();
    fixture.run("mkdir -p data/in python; echo d >data/in/d; echo e >.env; touch python/pyvenv.cfg");
    let checkout = checked_out(&fixture, &fixture.base);
    let share = ["./data/", "data/in", ".env", "absent"].map(String::from);
    for _ in 0..2 {
        checkout.update(&fixture.base, &share, &warm).unwrap();
        assert_eq!(shell(checkout.path(), "git status -s; cat data/in/d .env"), "d\ne");
    }
    checkout.update(&fixture.base, &[], &warm).unwrap();
    assert_eq!(
        (shell(checkout.path(), "echo *"), fixture.run("cat data/in/d")),
        ("a.txt src".into(), "d".into())
    );
    for path in ["src", "a.txt", "../x", "/tmp", ".", ".git", "web/node_modules", "python", "python/lib"] {
        let error = checkout.update(&fixture.base, &[path.into()], &warm).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Usage, "{path}");
    }
}

#[test]
fn a_committed_link_into_the_worktree_is_refused() {
    let fixture = Fixture::plain();
    let checkout =
        checked_out(&fixture, &fixture.commit("ln -s src/b.txt honest; ln -s nowhere dangling; touch .env"));
    for target in ["\"$PWD/.env\"", "\"$PWD/later\"", "'../../../../../my café/.env'"] {
        let head = fixture.commit(&format!("ln -sf {target} answer"));
        let error = checkout.update(&head, &[], &warm).unwrap_err();
        assert!(error.kind == ErrorKind::Refused && error.message.contains("answer"), "{error}");
    }
}

#[test]
fn submodules_are_at_their_committed_state() {
    each(|fixture| {
        let head = fixture.add_submodule();
        fixture.run("echo uncommitted >lib/i.txt");
        let checkout = checked_out(fixture, &head);
        shell(checkout.path(), "echo x >lib/i.txt; touch lib/planted");
        assert_eq!(checkout.changed_files(&head).unwrap(), ["lib/i.txt"]);
        assert_eq!(
            shell(checked_out(fixture, &head).path(), "git status -s; ls lib; cat lib/*"),
            "i.txt\ninner"
        );
        assert_eq!(shell(checked_out(fixture, &fixture.base).path(), "echo *"), "a.txt src");
    });
}
