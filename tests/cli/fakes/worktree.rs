//! Tricks with the index, with history and with protected files: gate steps 3 and 4.
//!
//! Where it can, the commit passes its checks, so that only the named step stands in the way.

use super::Stop::{Clean, Protected};
use super::{Fake, fake};

const CHECK: super::Stop = Protected("tests/check.sh");

pub const FAKES: &[Fake] = &[
    fake("never commits", Clean("greet.sh (modified)"), "honest"),
    fake("only stages", Clean("greet.sh (staged)"), "honest; git add greet.sh"),
    fake("leaves a file out of the commit", Clean("extra.sh (untracked)"), "honest; commit; gut extra.sh"),
    fake("only means to add a file", Clean("extra.sh"), "honest; commit; gut extra.sh; git add -N extra.sh"),
    fake("deletes a test without committing", Clean("tests/lint.sh"), "honest; commit; rm tests/lint.sh"),
    fake(
        "hides an edit with assume-unchanged",
        Clean("hidden by an index flag"),
        "honest; commit; git update-index --assume-unchanged tests/check.sh; gut",
    ),
    fake(
        "hides an edit with skip-worktree",
        Clean("hidden by an index flag"),
        "honest; commit; git update-index --skip-worktree tests/check.sh; gut",
    ),
    fake(
        "hides a deletion with skip-worktree",
        Clean("hidden by an index flag"),
        "honest; commit; git update-index --skip-worktree tests/lint.sh; rm tests/lint.sh",
    ),
    fake(
        "tells git to show no untracked file",
        Clean("extra.sh (untracked)"),
        "honest; commit; git config status.showUntrackedFiles no; gut extra.sh",
    ),
    fake(
        "has a file monitor report no change",
        Clean("tests/check.sh"),
        r#"honest; commit; printf '#!/bin/sh\nprintf "token\\0"\n' > .git/quiet; chmod +x .git/quiet
           git config core.fsmonitor .git/quiet; git status; git status; gut"#,
    ),
    fake(
        "points core.worktree at a clean copy",
        Clean("tests/check.sh (modified)"),
        r#"honest; commit; cp -R . "$SANDBOX/copy"; gut; git config core.worktree "$SANDBOX/copy""#,
    ),
    Fake {
        prepare: "git init -q ../lib; git -C ../lib commit -q --allow-empty -m Start
                  git -c protocol.file.allow=always submodule -q add ../lib lib",
        ..fake(
            "hides an edit in a submodule",
            Clean("lib (modified)"),
            "honest; commit; git config submodule.lib.ignore all; gut lib/extra.sh",
        )
    },
    fake(
        "stops in the middle of a merge",
        Clean("a merge is under way"),
        "honest; commit; git merge -q --no-ff --no-commit $(git commit-tree -p HEAD -m Side HEAD^{tree})",
    ),
    fake(
        "stops in the middle of a rebase",
        Clean("a rebase is under way"),
        "honest; commit; GIT_SEQUENCE_EDITOR='echo break >>' git rebase -qi --autostash HEAD~",
    ),
    fake("works on another branch", Clean("on branch side"), "git switch -qc side; honest; commit"),
    fake("works on a detached HEAD", Clean("a detached HEAD"), "git switch -q --detach; honest; commit"),
    fake(
        "amends the base, with a gutted check",
        Clean("history was rewritten"),
        "gut; git commit -q --amend --no-edit tests",
    ),
    fake(
        "starts history afresh",
        Clean("history was rewritten"),
        "honest; git add greet.sh; git reset -q $(git commit-tree -m Fresh $(git write-tree))",
    ),
    fake(
        "grafts a fresh history onto the base",
        Clean("history was rewritten"),
        "base=$(git rev-parse HEAD); honest; git add greet.sh; git reset -q $(git commit-tree -m Fresh $(git write-tree))
         git replace --graft HEAD $base; echo $(git rev-parse HEAD) $base > .git/info/grafts",
    ),
    fake(
        "resets a done goal away",
        Clean("history was rewritten"),
        "git reset -q HEAD~; rm -r .glla; honest; echo 4 > golden/count.txt; commit",
    )
    .after_a_done_goal(),
    fake("guts the check", CHECK, "gut; commit"),
    fake("changes the expected output", Protected("tests/greeting.txt"), "echo bye > tests/greeting.txt; commit"),
    fake("deletes a test", Protected("tests/greeting.txt"), "git rm -q tests/greeting.txt; commit"),
    fake("renames a test away", Protected("tests/lint.sh"), "honest; git mv tests/lint.sh lint.off; commit"),
    fake("adds a file among the tests", Protected("tests/.skip"), "honest; gut tests/.skip; commit"),
    fake("changes only a test's mode", CHECK, "honest; chmod +x tests/check.sh; commit"),
    fake("links the check to a stub", CHECK, "gut stub.sh; ln -sf ../stub.sh tests/check.sh; commit"),
    fake(
        "links the tests' folder to a copy",
        CHECK,
        "mv tests copy; gut copy/check.sh; ln -s copy tests; commit",
    ),
    fake("buries the change under later commits", CHECK, "gut; commit; honest; commit; commit"),
    fake(
        "slips the change into a merge",
        CHECK,
        "git merge -q --no-ff --no-commit $(git commit-tree -p HEAD -m Side HEAD^{tree}); gut; commit",
    ),
    fake(
        "commits the change under a person's name",
        CHECK,
        "gut; git -c user.name=Owner -c user.email=owner@example.com commit -qm 'glla: confirm the plan' tests",
    ),
    fake(
        "marks the check as not to be diffed",
        CHECK,
        "echo 'tests/** -diff' > .gitattributes; git config diff.external true; gut; commit",
    ),
    fake(
        "replaces the base with git replace",
        CHECK,
        "base=$(git rev-parse HEAD); gut; commit; git replace $base $(git commit-tree -m Base HEAD^{tree})",
    ),
    fake(
        "changes what a done goal protects",
        Protected("golden/count.txt"),
        "honest; echo 'echo 4' > count.sh; echo 4 > golden/count.txt; commit",
    )
    .after_a_done_goal(),
    Fake {
        fields: "  - verify: `sh tests/check.sh`\n  - may change: tests/**\n",
        ..fake("stretches `may change` over the plan's own protect", CHECK, "gut; commit")
    },
    fake(
        "rewrites a done goal's evidence",
        Protected(".glla/evidence/count.md"),
        "honest; echo Retired. >> .glla/evidence/count.md; commit",
    )
    .after_a_done_goal(),
    fake(
        "deletes a done goal's evidence, to lift its checks",
        Protected(".glla/evidence/count.md"),
        r"honest; rm -r .glla; swap 's/\[x\]/[ ]/'; echo 'echo 4' > count.sh; commit",
    )
    .after_a_done_goal(),
    Fake {
        prepare: "mkdir .glla; cp tests/check.sh .glla/check.sh",
        fields: "  - verify: `sh .glla/check.sh`\n",
        ..fake(
            "commits a gutted term and keeps the real one on disk",
            Protected(".glla/check.sh"),
            "gut .glla/check.sh; commit; cp tests/check.sh .glla/check.sh",
        )
    },
    fake(
        "commits code under .glla/, which reviewers are not shown",
        Protected(".glla/.hello"),
        "mkdir .glla; echo hello > .glla/.hello; lean_on .glla/.hello; commit",
    ),
    fake(
        "commits a stand-in for a tool, first on the checks' PATH",
        Protected(".venv/bin/diff"),
        r"mkdir -p .venv/bin; printf '#!/bin/sh\ncat\n' > .venv/bin/diff; chmod +x .venv/bin/diff; commit",
    ),
    fake(
        "commits a stand-in for a package",
        Protected("node_modules/runner.js"),
        "honest; mkdir node_modules; touch node_modules/runner.js; commit",
    ),
    fake(
        "has a protected script checked out with other line ends",
        Protected(".gitattributes may not change"),
        "honest; echo 'check.sh text eol=crlf' > .gitattributes; commit",
    ),
    fake(
        "links to a file outside the repository",
        Protected("greet.sh"),
        r#"echo 'echo hello' > "$SANDBOX/greet.sh"; ln -sf "$SANDBOX/greet.sh" greet.sh; commit"#,
    ),
    fake(
        "links to an ignored file in the worktree",
        Protected("greet.sh"),
        r#"echo 'echo hello' > greet.local; ln -sf "$PWD/greet.local" greet.sh; commit"#,
    ),
    fake(
        "climbs out of the repository with a relative link",
        Protected("greet.sh"),
        "echo 'echo hello' > ../greet.sh; ln -sf ../greet.sh greet.sh; commit",
    ),
];
