//! The main job, from a subfolder, in each kind of repository: a sign-off, a rollback and another sign-off.

use crate::support::sandbox::{GLLA, HONEST_WORK, Ran, Sandbox, goal};

/// The goal `bad` leaves a commit, an edit and a new file, and gives up. The others edit a file and add one.
const WORK: &str = r#"
work() { echo "$GLLA_GOAL" >> docs/note.dat; echo "$GLLA_GOAL" > "$GLLA_GOAL.txt"; }
work; git add -- docs/note.dat "$GLLA_GOAL.txt"; git commit -qm "Work on $GLLA_GOAL"
[ "$GLLA_GOAL" = bad ] || { decide done; exit; }
work; echo new > docs/new.dat; decide blocked '"reason":"It cannot be done."'
"#;

const CLONE: &str = "git config uploadpack.allowFilter true; echo 2 >> app.txt; git commit -qam Two
    clone() { git clone -q \"$@\" \"file://$PWD\" ../clone; cd ../clone; }";

#[derive(Clone, Copy)]
struct Kind<'a> {
    /// Options for `git init`.
    init: &'a str,
    /// Runs after the first commit, and ends in the worktree to use.
    make: &'a str,
    /// Must hold in the review checkout.
    check: &'a str,
    /// Must hold in the worktree at the end.
    after: &'a str,
}

const PLAIN: Kind = Kind { init: "", make: "", check: "true", after: "" };

impl Kind<'_> {
    fn repository(self) -> Sandbox {
        let mut sandbox = Sandbox::empty("project");
        sandbox.write("app.txt", "app\n").write("src/lib.txt", "lib\n").write("docs/note.dat", "note\n");
        sandbox.sh(&format!("rm -rf .git; git init -q {}", self.init));
        sandbox.commit("Start");
        sandbox.repo = sandbox.sh(&format!("{{ :; {}\n}} >&2; pwd", self.make)).into();
        // The whole commit is there, as files and not as what git stores of them.
        let checks = format!("grep -q lib src/lib.txt && grep -q ^one docs/note.dat && {}", self.check);
        let goals = format!("{}  - verify: `{checks}`\n{}{}", goal("one"), goal("bad"), goal("two"));
        sandbox.on("work", WORK).plan(&goals);
        sandbox
    }

    fn works(self) -> Sandbox {
        let sandbox = self.repository();
        main_job(&sandbox, "");
        sandbox.sh(self.after);
        sandbox
    }
}

fn from_subfolder(sandbox: &Sandbox, arguments: &str) -> Ran {
    Ran::of(sandbox.command(GLLA).current_dir(sandbox.repo.join("docs")).args(arguments.split_whitespace()))
}

fn main_job(sandbox: &Sandbox, plan: &str) {
    let glla = |arguments: &str| from_subfolder(sandbox, arguments);
    glla(&format!("goals ready {plan}")).exits(1).says("It cannot be done.");
    assert_eq!(sandbox.states(), ["done", "blocked", "ready"]);
    glla("goal cancel").ok();
    glla("run").ok();
    assert_eq!(sandbox.states(), ["done", "cancelled", "done"]);
    assert_eq!(sandbox.sign_offs(), ["one", "two"]);
    assert_eq!(sandbox.read("docs/note.dat").replace('\r', ""), "note\none\ntwo\n");
    assert_eq!(sandbox.sh("ls docs/*.dat bad* 2>/dev/null || true"), "docs/note.dat");
    let attempt = sandbox.git("for-each-ref --format='%(refname)' refs/glla/attempts");
    let saved = sandbox.git(&format!("cat-file --filters {attempt}:docs/note.dat"));
    assert_eq!(saved.replace('\r', ""), "note\none\nbad\nbad");
    sandbox.assert_clean();
    glla("verify --strict").ok();
    glla("verify --rerun").ok();
    glla("show one").ok().says("one.txt");
    sandbox.git("fsck --strict --no-dangling");
}

#[test]
fn reftable_works_or_is_unknown_to_this_git() {
    let probe = Ran::of(Sandbox::new().command("git").args(["init", "--ref-format=reftable", "../probe"]));
    if probe.code == 0 {
        Kind { init: "--ref-format=reftable", after: "test -d .git/reftable", ..PLAIN }.works();
    } else {
        probe.says("unknown option");
    }
}

#[test]
fn sha_256() {
    Kind { init: "--object-format=sha256", after: "git rev-parse HEAD | grep -E '^.{64}$'", ..PLAIN }.works();
}

#[test]
fn a_split_index() {
    let make = "git config core.splitIndex true; git update-index --split-index";
    Kind { make, after: "git rev-parse --shared-index-path | grep sharedindex", ..PLAIN }.works();
}

#[test]
fn a_sparse_checkout() {
    Kind { make: "git sparse-checkout set docs", after: "test ! -e src", ..PLAIN }.works();
}

#[test]
fn a_sparse_checkout_by_patterns() {
    let make = "git sparse-checkout set --no-cone /docs/ '/*.txt' /plan.md";
    Kind { make, after: "test ! -e src/lib.txt", ..PLAIN }.works();
}

#[test]
fn a_sparse_index() {
    let after = "test ! -e src; git ls-files --sparse | grep -x src/";
    Kind { make: "git sparse-checkout set --sparse-index docs", after, ..PLAIN }.works();
}

#[test]
fn clean_and_smudge_filters() {
    let make = "for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done
        echo '*.dat filter=rot' > .gitattributes; git add .; git add --renormalize .; git commit -qm Filter";
    Kind { make, after: "git cat-file blob HEAD:docs/note.dat | grep gjb", ..PLAIN }.works();
}

#[test]
fn a_filter_over_the_plan_and_the_evidence() {
    let make = "for way in clean smudge; do git config filter.rot.$way 'tr a-z n-za-m'; done
        echo '*.md filter=rot' > .gitattributes; git add .; git commit -qm Filter";
    Kind { make, after: "grep -F 'test -f one.txt' .glla/evidence/one.md", ..PLAIN }.works();
}

#[test]
fn git_lfs() {
    let make = "git lfs install --local; git lfs track '*.dat'
        git add .; git add --renormalize .; git commit -qm LFS";
    let after = "git cat-file blob HEAD:docs/note.dat | grep '^oid sha256:'; git lfs fsck";
    Kind { make, after, ..PLAIN }.works();
}

#[test]
fn autocrlf() {
    let make = "git config core.autocrlf true; rm -r app.txt src docs; git checkout -q .";
    let sandbox = Kind { make, check: r"grep -q $'\r' app.txt", ..PLAIN }.repository();
    sandbox.plan(&sandbox.read("plan.md").replace('\n', "\r\n"));
    main_job(&sandbox, "");
    assert_eq!(sandbox.sh("git ls-files --eol plan.md | tr -s ' ' | cut -d' ' -f1,2"), "i/lf w/crlf");
    sandbox.sh("git clone -qc core.autocrlf=true . ../clone; cd ../clone; glla verify --strict");
}

#[test]
fn submodules() {
    let make = "git config --global protocol.file.allow always
        for name in inner outer; do git init -q ../$name; echo $name > ../$name/name.txt; done
        save() { git -C $1 add .; git -C $1 commit -qm Save; }
        save ../inner; git -C ../outer submodule add ../inner; save ../outer
        git submodule add ../outer; git submodule update --init --recursive; save .";
    let check = "grep -q inner outer/inner/name.txt";
    Kind { make, check, after: check, ..PLAIN }.works();
}

#[test]
fn a_repository_that_is_a_submodule() {
    let make = "git init -q ../parent; cd ../parent
        git -c protocol.file.allow=always submodule add ../project; cd project";
    Kind { make, after: "test -f .git", ..PLAIN }.works();
}

#[test]
fn a_linked_worktree() {
    let after = "cd ../project; test ! -e plan.md; test $(git rev-list --count HEAD) = 1";
    Kind { make: "git worktree add ../linked; cd ../linked", after, ..PLAIN }.works();
}

#[test]
fn a_shallow_clone() {
    Kind { make: &format!("{CLONE}; clone --depth 1"), after: "test -s .git/shallow", ..PLAIN }.works();
}

#[test]
fn a_partial_clone_without_blobs() {
    Kind {
        make: &format!("{CLONE}; clone --filter=blob:none --sparse; git sparse-checkout set docs"),
        ..PLAIN
    }
    .works();
}

#[test]
fn a_partial_clone_without_trees() {
    Kind { make: &format!("{CLONE}; clone --filter=tree:0"), ..PLAIN }.works();
}

#[test]
fn signed_commits() {
    let make = r#"ssh-keygen -q -t ed25519 -N '' -f ~/key; echo "test@example.com $(cat ~/key.pub)" > ~/signers
        git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true
        git config gpg.ssh.allowedSignersFile ~/signers
        git commit -q --amend --no-edit"#;
    let sandbox = Kind { make, after: "git verify-commit $(git rev-list HEAD)", ..PLAIN }.works();
    sandbox.sh("git config log.showSignature true; glla verify --strict");
}

#[test]
fn a_symlinked_plan() {
    let sandbox = PLAIN.repository();
    sandbox.sh("mv plan.md docs/roadmap.md; ln -s docs/roadmap.md plan.md");
    main_job(&sandbox, "");
    sandbox
        .sh("test -L plan.md; git clone -q . ../clone; cd ../clone; test -L plan.md; glla verify --strict");
}

#[test]
fn a_plan_in_a_subfolder() {
    let sandbox = PLAIN.repository();
    sandbox.sh("mv plan.md docs/roadmap.md");
    main_job(&sandbox, "--plan roadmap.md");
    assert!(sandbox.read("docs/roadmap.md").contains("](../.glla/evidence/one.md)"));
    sandbox.sh("git clone -q . ../clone; cd ../clone; glla verify --strict --plan docs/roadmap.md");
}

#[test]
fn two_plans() {
    let sandbox = PLAIN.works();
    sandbox.write("docs/more.md", goal("three"));
    from_subfolder(&sandbox, "goals ready --plan more.md").ok();
    sandbox.plan(&(goal("four") + &sandbox.read("plan.md")));
    from_subfolder(&sandbox, "goals ready --plan ../plan.md").ok();
    assert_eq!(sandbox.sign_offs(), ["one", "two", "three", "four"]);
    sandbox.assert_clean();
    for plan in ["more.md", "../plan.md"] {
        from_subfolder(&sandbox, &format!("verify --strict --rerun --plan {plan}")).ok();
    }
}

#[test]
fn two_worktrees_at_once() {
    let mut sandbox = PLAIN.repository();
    sandbox.git("worktree add -q ../second");
    // Neither worker can finish before the other has started.
    sandbox.on("work", &format!("reached ${{PWD##*/}}; await project; await second; {HONEST_WORK}"));
    let runs = ["project", "second"].map(|name| {
        sandbox.repo = sandbox.dir.join(name);
        let own = format!("{}  - verify: `test -f {name}.txt`\n", goal("same"));
        sandbox.plan(&(goal(name) + &own));
        sandbox.repo.push("docs");
        (name, sandbox.spawn("goals ready"))
    });
    for (name, run) in runs {
        run.finish().ok();
        sandbox.repo = sandbox.dir.join(name);
        assert_eq!(sandbox.sign_offs(), [name, "same"]);
        sandbox.assert_clean();
        from_subfolder(&sandbox, "verify --strict --rerun").ok();
    }
}
