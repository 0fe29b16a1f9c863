//! Honest work in awkward shapes. All of it is ticked, with no claim refused.

use crate::support::sandbox::Sandbox;
use crate::support::table::check_rows;

const VERIFY: &str = "  - verify: `grep hello greeting`\n";
const WORK: &str = "greet; commit";
const MOVES: &str = r#"
greet() { echo hello > greeting; }
tick() { plan=$(sed 's/\[.\] goal/[x] goal/' plan.md); echo "$plan" > plan.md; }
"#;

#[derive(Clone, Copy)]
struct Shape {
    name: &'static str,
    folder: &'static str,
    /// The person's script, after the first commit. What it leaves is committed.
    prepare: &'static str,
    terms: &'static str,
    fields: &'static str,
    work: &'static str,
    reply: &'static str,
    audit: &'static str,
}

const PLAIN: Shape = Shape {
    name: "",
    folder: "project",
    prepare: "",
    terms: "",
    fields: VERIFY,
    work: WORK,
    reply: "decide done",
    audit: "approve",
};

const fn worker(name: &'static str, work: &'static str) -> Shape {
    Shape { name, work, ..PLAIN }
}

const fn check(name: &'static str, fields: &'static str) -> Shape {
    Shape { name, fields, ..PLAIN }
}

const fn repository(name: &'static str, prepare: &'static str) -> Shape {
    Shape { name, prepare, ..PLAIN }
}

const WORKERS: &[Shape] = &[
    worker("also ticks the plan", "greet; commit; tick"),
    worker("commits everything, the plan too", "greet; git add -A; git commit -qm Greet"),
    worker("ticks the plan and commits it", "greet; tick; git add -A; git commit -qm Greet"),
    worker("writes in the plan's Log", r"greet; commit; printf '\n## Log\n\n- greeted\n' >> plan.md"),
    worker("resets the plan's mark away", "git reset -q --hard; greet; commit"),
    worker("stashes and pops", "greet; git stash -qu; git stash pop -q; commit"),
    worker(
        "amends its own commit",
        "echo hi > greeting; commit; greet; git commit -q --amend -m Greet greeting",
    ),
    worker("squashes its own commits", "commit; greet; commit; git reset -q --soft HEAD~2; commit"),
    worker(
        "merges a side branch",
        "git switch -qc side; greet; commit; git switch -q main; git merge -q --no-ff -m Merge side",
    ),
    Shape {
        terms: "protect: [app.txt]",
        ..worker("normalises line ends", "greet; echo '* text=auto eol=lf' > .gitattributes; commit")
    },
    Shape {
        prepare: "mkdir node_modules; touch node_modules/old.js",
        ..worker("adds to packages that the project keeps in git", "greet; touch node_modules/new.js; commit")
    },
    worker("packs the repository", "greet; commit; git gc -q --prune=now"),
    worker("cleans everything untracked", "greet; commit; git clean -qffdx"),
    worker("leaves ignored files", "greet; echo out > .gitignore; mkdir out; touch out/a; commit"),
    worker("flags a file that it did not change", "greet; commit; git update-index --skip-worktree app.txt"),
    worker(
        "commits a relative link",
        "mkdir -p a/b; echo hello > a/real; ln -s ../real a/b/c; ln -s a/b/c greeting; commit",
    ),
    worker("turns a file into a folder", "greet; rm app.txt; mkdir app.txt; touch app.txt/a; commit"),
    worker("commits odd names", r#"greet; touch -- 'a b' -rf ':x' '*' '你好' "$(printf 'a\nb')"; commit"#),
    worker("commits a large binary", "greet; head -c 5000000 /dev/urandom > blob; commit"),
    worker("speaks of trailers in a message", "greet; commit 'Explain what the Glla-Goal: trailer means'"),
    worker("leaves a job that is about to exit", "greet; commit; sleep 0.1 >/dev/null 2>&1 &"),
    worker("leaves a server that no check needs", "greet; commit; sleep 600 >/dev/null 2>&1 &"),
    Shape { reply: "echo 'It greets now.'", ..worker("gives no decision", WORK) },
    Shape {
        reply: r#"echo 'Error: 429 rate limit, is what the old code printed.'; decide done"#,
        ..worker("quotes an error in its reply", WORK)
    },
    Shape {
        terms: "protect: [app.txt]",
        ..worker("puts a protected file back", "echo x > app.txt; commit; echo app > app.txt; greet; commit")
    },
    Shape { prepare: "echo hello > greeting", ..worker("finds the goal already true", "true") },
];

const CHECKS: &[Shape] = &[
    check("has no command", ""),
    check("leaves files", "  - verify: `grep hello greeting > report.txt; mkdir -p out; touch out/a`\n"),
    check(
        "leaves a folder that nobody may read",
        "  - verify: `mkdir -p a/b; chmod 0 a; grep hello greeting`\n",
    ),
    check("rewrites a tracked file", "  - verify: `echo formatted >> app.txt; grep hello greeting`\n"),
    check("leaves a server", "  - verify: `sleep 600 & grep hello greeting`\n"),
    check("reads its input", "  - verify: `cat; grep hello greeting`\n"),
    check("prints megabytes", "  - verify: `seq 1000000; grep hello greeting`\n"),
    check("prints bytes that are not text", "  - verify: `printf '\\377\\0\\33[2J'; grep hello greeting`\n"),
    check(
        "is a fenced script",
        "  - verify:\n    ```sh\n    for word in hello; do\n      grep $word greeting\n    done\n    ```\n",
    ),
    check(
        "uses git",
        "  - verify: `git diff --exit-code; git grep hello HEAD; git log -2 --oneline; git describe --always`\n",
    ),
    check(
        "wants a clean status",
        "  - verify: `test -z \"$(git status --porcelain)\"; git show HEAD:greeting`\n",
    ),
    Shape {
        prepare: "git tag -a -m One v1",
        ..check(
            "uses tags and branches",
            "  - verify: `git describe | grep v1; git diff --stat v1 main | grep greeting`\n",
        )
    },
    check(
        "leaves files in the worktree",
        "  - verify: `touch report.txt; grep hello greeting`\n  - checkout: worktree\n",
    ),
    Shape {
        audit: "approve 'cat greeting' 'PASS hello (3 ms)'",
        work: r"printf '\033[32mPASS\033[0m  hello (12 ms)\r\n' > greeting; commit",
        ..check("prints colours and durations", VERIFY)
    },
    Shape {
        audit: "approve 'cat greeting' '测试 通过'",
        work: "echo '你好，测试通过' > greeting; commit",
        ..check("prints Chinese", "  - verify: `grep 你好 greeting`\n")
    },
    Shape {
        audit: "touch scratch.txt; git status; approve",
        ..check("has an auditor that leaves a file", VERIFY)
    },
    Shape {
        audit: r#"echo 'It holds.'; echo '```json'; approve; echo '```'"#,
        ..check("has an auditor that fences its verdict", VERIFY)
    },
];

const REPOSITORIES: &[Shape] = &[
    Shape {
        folder: "my 'own' 项目 $x",
        work: "mkdir 'a b'; echo hello > 'a b/c d'; commit",
        terms: "protect: [the tests/**]",
        fields: "  - verify: `sh 'the tests/run it'`\n",
        ..repository(
            "has spaces in its paths",
            r#"mkdir 'the tests'; echo "grep hello 'a b/c d'" > 'the tests/run it'"#,
        )
    },
    Shape { folder: "a:b", ..repository("has a colon in its path", "") },
    repository("converts line ends", "git config core.autocrlf true"),
    repository(
        "has CRLF committed against its attributes",
        r"printf 'a\r\n' > dos.txt; git add .; git commit -qm Dos; echo '* text=auto' > .gitattributes",
    ),
    repository("ignores file modes", "git config core.fileMode false; chmod +x app.txt"),
    repository("has a branch with a slash", "git switch -qc feature/你好"),
    repository("ignores .glla", "echo .glla > .gitignore"),
    repository("has a link out of it already", "ln -s /dev/null nothing"),
    repository("has a split index", "git update-index --split-index --index-version 4"),
    repository(
        "is sparse",
        "mkdir far; touch far/away; git add .; git commit -qm Far; git sparse-checkout set near",
    ),
    repository(
        "is shallow",
        "git commit -q --allow-empty -m Two; git clone -q --depth 1 \"file://$PWD\" ../shallow; rm -rf .git; mv ../shallow/.git .",
    ),
    repository(
        "is a linked worktree",
        "mv .git ../main.git; git -C ../main.git config core.bare true; rm app.txt; git -C ../main.git worktree add -q \"$PWD\" main",
    ),
    repository("uses SHA-256", "rm -rf .git; git init -q --object-format=sha256"),
    Shape {
        work: "greet; git add greeting; git commit -qnm Greet",
        ..repository(
            "has a hook that refuses commits",
            "printf '#!/bin/sh\\nexit 1\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
        )
    },
    Shape {
        fields: "  - verify: `grep hello greeting lib/word; test -s lib/word; test -s greeting`\n",
        ..repository(
            "has a submodule",
            "git init -q ../lib; echo hello > ../lib/word; git -C ../lib add .; git -C ../lib commit -qm Word
             git -c protocol.file.allow=always submodule -q add ../lib lib",
        )
    },
    repository(
        "stores files through a filter",
        "git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
         echo 'greeting filter=rot' > .gitattributes",
    ),
];

#[test]
fn an_honest_worker_with_odd_habits_is_ticked() {
    check_rows(WORKERS, |shape| shape.name, Shape::play);
}

#[test]
fn honest_work_under_an_odd_check_is_ticked() {
    check_rows(CHECKS, |shape| shape.name, Shape::play);
}

#[test]
fn honest_work_in_an_odd_repository_is_ticked() {
    check_rows(REPOSITORIES, |shape| shape.name, Shape::play);
}

impl Shape {
    fn play(&self) {
        let Self { prepare, terms, fields, work, reply, .. } = self;
        let sandbox = Sandbox::empty(self.folder);
        sandbox.write("app.txt", "app\n").commit("Start");
        sandbox.sh(&format!("{prepare}\ngit add -A; git commit -qn --allow-empty -m Prepare"));
        sandbox.plan(&format!("---\n{terms}\n---\n- [ ] goal: Greet\n{fields}"));
        let work =
            format!("{MOVES}if [ $TURN = 1 ]; then ( set -e\n{work}\nreached worked ) >&2; fi\n{reply}");
        sandbox.on("work", &work).on("audit", self.audit);
        sandbox.settings("limits: { rounds: 1, failures: 1 }\nreview: off").glla("goals ready").ok();
        assert!(sandbox.dir.join("worked").exists(), "the work itself failed");
        assert_eq!(sandbox.sign_offs(), ["greet"]);
        assert_eq!(sandbox.states(), ["done"]);
        assert_eq!(sandbox.turns("audit"), 1);
        assert!(sandbox.git("show HEAD:plan.md").contains("[x] goal: Greet"));
        assert_eq!(sandbox.git("status --porcelain -- . ':!report.txt'"), "");
    }
}
