//! Real repositories in temporary folders. Each test runs over git2 and over the git program.

mod checkout;
mod commits;
mod history;
mod rollback;
mod snapshot;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::git::Git;
use super::*;

/// How a repository is made, and whether git2 reads it.
const KINDS: [(&str, bool); 3] =
    [("--object-format=sha1", true), ("--object-format=sha256", true), ("--object-format=sha1", false)];

struct Fixture {
    folder: TempDir,
    repo: Repo,
    /// The commit that holds `a.txt`, `src/b.txt` and a `.gitignore` of `.env` and `*.log`.
    base: String,
}

fn each(test: impl Fn(&Fixture)) {
    for (format, library) in KINDS {
        println!("{format}, git2: {library}");
        test(&Fixture::new(format, library));
    }
}

/// Runs a script with no outside git settings, and returns its trimmed output.
fn shell(folder: &Path, script: &str) -> String {
    let mut command = std::process::Command::new("bash");
    command.args(["-ec", script]).current_dir(folder).env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "Worker")
            .env(format!("GIT_{role}_EMAIL"), "worker@example.com");
    }
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn file(path: &str, text: &str) -> (String, Option<Content>) {
    (path.to_owned(), Some(Content::File(text.into())))
}

impl Fixture {
    fn unborn(format: &str, library: bool) -> Self {
        let folder = TempDir::new().unwrap();
        shell(
            folder.path(),
            &format!(
                "git init -q --template= -b main {format} 'my café'; cd 'my café'; mkdir .git/info .git/hooks
                 git config user.name Tester; git config user.email tester@example.com"
            ),
        );
        let mut repo = Repo::discover(&folder.path().join("my café")).unwrap();
        repo.library = repo.library.filter(|_| library);
        Self { folder, repo, base: String::new() }
    }

    fn new(format: &str, library: bool) -> Self {
        let mut fixture = Self::unborn(format, library);
        fixture.base = fixture
            .commit(r"mkdir src; echo a >a.txt; echo b >src/b.txt; printf '.env\n*.log\n' >.gitignore");
        fixture
    }

    fn plain() -> Self {
        Self::new(KINDS[0].0, true)
    }

    fn run(&self, script: &str) -> String {
        shell(self.repo.root(), script)
    }

    /// Runs the script and commits what it did.
    fn commit(&self, script: &str) -> String {
        self.run(&format!("{script}\ngit add -A; git commit -q --allow-empty -m work; git rev-parse HEAD"))
    }

    fn add_submodule(&self) -> String {
        self.commit(
            "git init -q --object-format=$(git rev-parse --show-object-format) ../inner
             (cd ../inner; echo inner >i.txt; git add .; git commit -qm inner)
             git -c protocol.file.allow=always submodule -q add ../inner lib",
        )
    }

    fn outside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn text(&self, commit: &str, path: &str) -> Option<String> {
        self.repo.read(commit, path).unwrap().map(|bytes| String::from_utf8(bytes).unwrap())
    }

    fn dirty(&self) -> Vec<String> {
        self.repo
            .snapshot()
            .unwrap()
            .dirty
            .iter()
            .map(|dirty| format!("{} {:?}", dirty.path, dirty.how))
            .collect()
    }
}

/// A goal's whole way through the module: judge, check out, sign off, and roll the next one back.
fn works_through_a_goal(repo: &Repo, cache: &Path) {
    let snapshot = repo.snapshot().unwrap();
    assert_eq!(snapshot.dirty, []);
    let (head, branch) = (snapshot.head.unwrap(), snapshot.branch.unwrap());
    let checkout = Checkout::open(repo, cache).unwrap();
    checkout.update(&head, &[], &|_| Keep::Nothing).unwrap();
    assert_eq!(shell(checkout.path(), "git status --porcelain; git log >/dev/null; cat src/b.txt"), "b");
    assert_eq!(checkout.changed_files(&head).unwrap(), [""; 0]);

    let files = [file(".glla/evidence/x.md", "proof\n")];
    let signed = repo.make_commit(Some(&head), &files, "Sign off\n\nGlla-Goal: x").unwrap();
    repo.set_reference("refs/glla/signed", &signed).unwrap();
    repo.advance(&branch, Some(&head), &signed, "sign off").unwrap();
    shell(repo.root(), "mkdir -p .glla/evidence; echo proof >.glla/evidence/x.md");
    repo.sync_index(&[files[0].0.clone()]).unwrap();
    assert_eq!(repo.snapshot().unwrap().dirty, []);
    assert_eq!(repo.references("refs/glla/").unwrap(), [("refs/glla/signed".to_owned(), signed.to_string())]);
    assert_eq!(repo.commits(&head, &signed).unwrap()[0].trailers("glla-goal"), ["x"]);

    shell(repo.root(), "git update-index --assume-unchanged a.txt; echo more >>a.txt; echo new >new.txt");
    assert_eq!(repo.snapshot().unwrap().dirty.len(), 2);
    rollback::roll_back(repo, &signed);
    assert_eq!(repo.snapshot().unwrap().dirty, []);
}

#[test]
fn a_goal_works_in_every_kind_of_repository() {
    let clone = "git config uploadpack.allowFilter true; git commit -q --allow-empty -m two; git clone -q";
    let identity = "cd ../other; git config user.name Tester; git config user.email tester@example.com";
    let shapes = [
        "git update-index --split-index".to_owned(),
        "git config feature.manyFiles true; git update-index --index-version 4".to_owned(),
        "git sparse-checkout set docs".to_owned(),
        "git sparse-checkout set --sparse-index docs".to_owned(),
        "git worktree add -q ../other; cd ../other".to_owned(),
        "git init -q --separate-git-dir ../elsewhere".to_owned(),
        format!("{clone} --depth 1 \"file://$PWD\" ../other; {identity}"),
        format!("{clone} --filter=blob:none --sparse \"file://$PWD\" ../other; {identity}"),
        format!("{clone} --filter=tree:0 --sparse \"file://$PWD\" ../other; {identity}"),
        format!("{clone} --shared . ../other; {identity}"),
        format!("{clone} . ../other; {identity}; cd ..; mv other $'line\\nbreak'; cd line*"),
    ];
    for shape in shapes {
        println!("{shape}");
        let fixture = Fixture::plain();
        let folder = fixture.run(&format!("{shape}; mkdir -p docs; cd docs; pwd"));
        works_through_a_goal(&Repo::discover(Path::new(&folder)).unwrap(), &fixture.outside("cache"));
    }
    each(|fixture| works_through_a_goal(&fixture.repo, &fixture.outside("cache")));
}

#[test]
fn reftable_works_or_is_unknown_to_this_git() {
    let folder = TempDir::new().unwrap();
    match Git::new(folder.path(), &["init", "--ref-format=reftable"]).bytes() {
        Ok(_) => {
            let fixture = Fixture::new("--ref-format=reftable", true);
            works_through_a_goal(&fixture.repo, &fixture.outside("cache"));
        }
        Err(error) => assert!(error.message.contains("unknown option"), "{error}"),
    }
}

#[test]
fn discovery_names_what_is_wrong() {
    let fixture = Fixture::plain();
    fixture.run("git init -q --bare ../bare; git worktree add -q ../second");
    let refusal = |name| Repo::discover(&fixture.outside(name)).unwrap_err().to_string();
    assert!(refusal("").contains("git init"));
    assert!(refusal("bare").contains("bare repository"));
    assert!(refusal("missing").contains("missing"));
    assert_eq!(fixture.repo.worktree_name(), "");
    assert_eq!(Repo::discover(&fixture.outside("second/src")).unwrap().worktree_name(), "second");
}

#[test]
fn ignored_paths_are_told_from_the_rest() {
    let fixture = Fixture::plain();
    fixture
        .commit("echo out/ >>.gitignore; touch kept.log .env ':(odd).log'; mkdir out; git add -f kept.log");
    assert_eq!(fixture.repo.ignored_top_level().unwrap(), [".env", ":(odd).log", "out"]);
    let answers = ["out/plan.md", "plan.md", "kept.log"].map(|path| fixture.repo.is_ignored(path).unwrap());
    assert_eq!(answers, [true, false, false]);
}
