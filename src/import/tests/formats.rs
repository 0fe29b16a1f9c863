//! Structured sources, tables, status fields, org-mode, todo.txt, dependencies and documents.

use super::*;

#[track_caller]
fn read(name: &str, source: &str, expected: &[&str]) -> Import {
    let import = text(name, source).unwrap();
    assert_eq!(titles(&import), expected, "{source}");
    assert_eq!(text(name, &format!("\u{feff}{}", source.replace('\n', "\r\n"))).unwrap(), import);
    goals(&import);
    import
}

fn afters(import: &Import) -> Vec<String> {
    let after = |goal: &Goal| goal.after.iter().map(|id| id.as_str()).collect::<Vec<_>>().join(" ");
    goals(import).iter().map(after).collect()
}

fn remarks(import: &Import) -> String {
    import.skipped.iter().chain(&import.warnings).map(|remark| format!("{}\n", remark.why)).collect()
}

#[test]
fn the_list_of_work_is_found_wherever_it_is_nested() {
    for (name, source) in [
        (
            "t.json",
            r#"{"main": {"tasks": [{"title": "a", "status": "done"}, {"title": "b", "status": "pending"}]}}"#,
        ),
        (
            "t.json",
            r#"{"phases": [{"name": "p"}], "features": [{"title": "a", "passes": true}, {"title": "b"}]}"#,
        ),
        ("t.json", r#"{"packages": [{"name": "a", "isDone": true}, {"name": "b", "isDone": false}]}"#),
        (
            "t.json",
            r#"{"lists": [{"name": "Done", "cards": [{"name": "a"}]}, {"name": "Soon", "cards": [{"name": "b"}]}]}"#,
        ),
        (
            "t.json",
            r#"{"issues": [{"key": "X-1", "fields": {"summary": "a", "status": {"name": "Resolved"}}},
                                  {"key": "X-2", "fields": {"summary": "b", "status": {"name": "To Do"}}}]}"#,
        ),
        (
            "t.jsonl",
            "{\"title\": \"a\", \"status\": \"closed\"}\n\n{\"title\": \"b\", \"status\": \"open\"}\n",
        ),
        ("-", "[{\"title\": \"a\", \"state\": \"CLOSED\"}]\n[{\"title\": \"b\"}]"),
        (
            "t.yml",
            "epics:\n- {name: e, status: open, stories: [{title: a, status: done}]}\n- {name: f, status: open, stories: [{title: b, status: new}]}\n",
        ),
        ("t.yaml", "risks: [{title: r, status: open}]\ndone: [a]\ntodo: [b]\n"),
        ("t.yaml", "tasks:\n  a: {status: complete}\n  b: {status: in_progress}\n"),
        (
            "-",
            "progress:\n  epic-1: in-progress\n  1-1-a: done\n  1-2-b: backlog\n  epic-1-review: optional\n",
        ),
        (
            "t.md",
            "---\nname: n\ntodos:\n- {content: a, status: completed}\n- {content: b, status: pending}\n---\n## 1. x\n## 2. y\n",
        ),
    ] {
        read(name, source, &["x a", "b"]);
    }
}

#[test]
fn what_is_given_up_or_unknown_is_reported() {
    let source = "tasks:\n- {title: a, status: cancelled}\n- {title: b, status: parked}\n- {title: c, status: open, \
                  subtasks: [{title: s, status: done, details: mind it}]}\nmilestones: [m]\n";
    let import = read("t.yaml", source, &["b", "c"]);
    assert_eq!(
        remarks(&import),
        "the list `milestones`\n`a`, which was given up\nthe status `parked` of `b` is read as open\n"
    );
    let goal = goals(&import).remove(1);
    assert!(tasks(&goal) == ["s"] && goal.contract.text.contains("mind it"));
}

#[test]
fn dependencies_become_after() {
    let source = r#"[{"id": 1, "title": "a", "status": "done"},
        {"id": 2, "title": "b", "status": "open", "dependencies": [1, 3, 9]},
        {"id": 3, "title": "c", "status": "open", "dependencies": [{"depends_on_id": 4, "type": "related"}]},
        {"id": 4, "title": "b", "status": "open", "dependsOn": "2, 3"}]"#;
    let import = read("t.json", source, &["x a", "b", "c", "b"]);
    assert_eq!(afters(&import), ["c", "", "b c"]);
    assert_eq!(remarks(&import), "`b` will not wait for `9`, which is none of the items\n");

    // The plan has an unrelated goal with the id that an item would get, and one of the items under its own id.
    let plan = Plan::parse("- [ ] goal: c\n  - id: mine\n- [ ] goal: B!\n");
    let after = |goal: &NewGoal| format!("{} {}", goal.id(), goal.fields[0].1);
    assert_eq!(import.new_goals(&plan).iter().map(after).collect::<Vec<_>>(), ["b-2 mine", "b-3 b-2, mine"]);

    for source in [
        "- [ ] T001 a\n- [ ] T002 b (depends on T001)\n",
        "### Task 1: a\n### Task 2: b\n**Depends on:** Task 1 (the parser)\n",
        "1. a\n2. b\n   - Blocked by: 1.2\n   - it no longer depends on 2\n",
        "| # | Task | Status | Depends on |\n|-|-|-|-|\n| 1 | a | open | - |\n| 2 | b | open | #1 |\n",
    ] {
        let goals = goals(&text("t.md", source).unwrap());
        assert_eq!(
            (&goals[0].after[..], &goals[1].after[..]),
            (&[][..], &[goals[0].id.clone()][..]),
            "{source}"
        );
    }
}

#[test]
fn a_circle_of_dependencies_is_broken_with_a_warning() {
    let source = "- {id: a, title: a, needs: [b]}\n- {id: b, title: b, needs: [c, b]}\n- {id: c, title: c, needs: [a]}\n";
    let import = read("t.yaml", source, &["a", "b", "c"]);
    assert_eq!(afters(&import), ["b", "c", ""]);
    assert_eq!(remarks(&import), "`c` will not wait for `a`, which in turn waits for it\n");
}

#[test]
fn tables_fields_and_marks_say_what_is_done() {
    for (name, source) in [
        (
            "t.md",
            "## Read first\n1. this\n## Plan\n| Id | Outcome | Status |\n|--|--|--|\n| M0 | a | ✅ |\n| M1 | b | 3/5 done |\n| M2 | c | Won't do |\n",
        ),
        (
            "t.md",
            "## Completed tasks\nTask | Description\n--|--\nT1 | a\n\n## Open tasks\nTask | Description\n--|--\nT2 | b\n",
        ),
        ("t.md", "| Quoi | État |\n|:-|-:|\n| a | terminé |\n| b | [ ] |\n"),
        (
            "t.md",
            "### Task 1: a\n### Task 2: b\n## Progress\n| Task | Status |\n|-|-|\n| 1 | Done on Monday |\n| 2 | Not done |\n",
        ),
        (
            "t.md",
            "### 001 - a\n- **Status:** shipped\n- **Why:** so\n### 002 - b\n- **Status:** todo\n### c\nStatus: rejected\n",
        ),
        ("t.md", "- a\n  - Status: done\n- b\n- c (cancelled)\n"),
        ("t.md", "- DONE a\n- TODO b\n"),
        ("t.md", "Done:\n- a\n\nNext:\n- b\n\n**Rejected ideas**\n- c\n"),
        ("t.md", "## Phase 1: a ✅ COMPLETE\n- x\n## Phase 2: b\n- y\n"),
        (
            "t.md",
            "Legend:\n- whole numbers\n\n- [x] **Phase 1: a** - one\n- [ ] **Phase 2: b** - two\n## Phase 1: a\n- [x] p\n## Phase 2: b\n- [ ] q\n",
        ),
        (
            "t.org",
            "#+TODO: LATER | GONE\n* Garden\n** GONE [#A] a :ui:\n** LATER b [1/2]\n:PROPERTIES:\n:END:\ntext\n*** DONE s\n** CANCELLED c\n",
        ),
        ("t.org", "* Garden\n- [X] a\n- [ ] b\n"),
        ("-", "* DONE a\n* TODO b\n"),
        ("todo.txt", "x a +garden\nb @home due:2026-01-09\n"),
        ("-", "x 2026-01-04 2026-01-02 a\n2026-01-05 b +garden\n"),
    ] {
        read(name, source, &["x a", "b"]);
    }
    read("todo.txt", "b\n(A) call @ann now\n", &["call @ann now", "b"]);
    let unmarked = ["call done()", "Column - fixed width", "Mail - Archive", "x axis"];
    read("t.md", &unmarked.map(|title| format!("- {title}\n")).concat(), &unmarked);
    read("t.md", "# Move\nStatus: complete\n## Step 1: a\n## Step 2: b\n", &["x a", "x b"]);
    assert!(
        remarks(&read("t.md", "---\nstatus: done\n---\n- [ ] a\n", &["a"])).contains("says that it is done")
    );
    assert!(text("t.md", "## Rejected\n- [ ] a\n").unwrap_err().to_string().contains("under `Rejected`"));
}

#[test]
fn work_that_is_over_is_known_in_other_wordings() {
    for done in ["Completed in v1.2", "Completed Milestones", "What's done", "Done so far"] {
        for dropped in
            ["Rejected proposals", "Considered and rejected", "Decided against", "Non-goals for v1"]
        {
            read("t.md", &format!("## {done}\n- a\n## Planned\n- b\n## {dropped}\n- c\n"), &["x a", "b"]);
        }
    }
    for (name, source) in [
        ("t.md", "- Fixed: a\n- b\n- **REJECTED**: c\n- [ ] [WONTFIX] d\n"),
        ("t.md", "- ~~a~~ done in #12\n- b\n- [ ] ~~c~~ (not needed)\n"),
        ("t.md", "## Phase 1: a — Complete\n## Phase 2: b\n## Phase 3: c: CANCELLED\n"),
        ("t.md", "<details>\n<summary>Completed</summary>\n\n- a\n\n</details>\n\n- b\n"),
        ("t.md", "Done:\n- a\nLater:\n- b\nRejected:\n- c\n"),
        ("t.md", "- ~~a~~ **Done** (see the log).\n- b\n- c - DROPPED ([#3](issues/3))\n"),
        ("t.md", "## Task 1: a\nStatus: done\n## Task 2: b\n"),
        ("t.md", "## Work\n### Task 1: a ✅\n### Task 2: b\n## Out of scope\n### Task 3: c\n"),
        (
            "t.md",
            "| Task | Status |\n|-|-|\n| a | Done |\n| b | Done in part |\n| c | Rejected because slow |\n",
        ),
        ("t.txt", "DONE:\na\n\nTODO:\nb\n\nREJECTED:\nc\n"),
        ("t.taskpaper", "Inbox:\n\t- a @done(2026-01-04)\n\t- b\n\t- c @cancelled\n"),
        (
            "t.org",
            "* DONE a\n* TODO b\n* Rejected\n** TODO c\n* Old :ARCHIVE:\n** TODO d\n* COMMENT x\n** TODO e\n",
        ),
        ("t.yaml", "- {title: a, state: {name: Live, type: completed}}\n- {title: b, state: {name: Todo}}\n"),
        (
            "t.yaml",
            "lists: [{id: p, name: Done, closed: false}, {id: q, name: Soon, closed: false}]\n\
                    cards: [{name: a, idList: p, closed: false}, {name: b, idList: q, closed: false}]\n",
        ),
    ] {
        read(name, source, &["x a", "b"]);
    }
    read("t.md", "- b\n  - s\n- Done\n  - a\n- Rejected\n  - c\n", &["b", "x Done"]);
}

#[test]
fn a_word_that_may_be_part_of_the_work_leaves_it_open() {
    for heading in ["Closed captions", "Complete in parallel", "Fixed width", "Archive by date"] {
        assert_eq!(remarks(&read("t.md", &format!("## {heading}\n- a\n"), &["a"])), "");
    }
    let titles = ["Archive: move logs", "~~XML~~ JSON export", "Show: done", "Set it to DONE"];
    read("t.md", &titles.map(|title| format!("- {title}\n")).concat(), &titles);
    let import = read("t.md", "## Completed orders page\n- a\n", &["a"]);
    assert_eq!(remarks(&import), "the work is read as open under `Completed orders page`\n");
}

#[test]
fn task_elements_are_items_and_bring_no_command() {
    let source = "<tasks>\n<task type=\"auto\">\n  <name>Task 1: a</name>\n  <verify>x && y < z</verify>\n  \
                  <done>it shows</done>\n</task>\n</tasks>\n```sh\n# 1. look\n```\n";
    let goal = goals(&read("t.md", source, &["a"])).remove(0);
    assert!(
        goal.criteria == ["it shows"] && goal.verify.is_empty() && goal.contract.text.contains("x && y < z")
    );
}

#[test]
fn a_document_with_no_list_of_work_is_one_goal() {
    let wrapped =
        "The cache is kept in one file, which every process reads when it starts, and\nwrites back. Kept.\n";
    for (source, title) in [
        ("# Cache\n## Goal\nKept.\n## Scope\n- `a.js`\n## Approach\n1. one\n2. two\n", "Cache"),
        ("# Cache\n## 1. Overview\nKept.\n## 2. Storage\n| Code | Status |\n|-|-|\n| a | 404 |\n", "Cache"),
        ("---\nid: T-7\ntitle: Cache\nstatus: To Do\n---\nKept.\n## Steps\n1. one\n", "Cache"),
        ("# Cache\n**Status:** Implemented\n## Context\nKept.\n## Alternatives\n- none\n", "x Cache"),
        (wrapped, "Carry out design"),
    ] {
        let import = read("docs/design.md", source, &[title]);
        assert!(import.is_document && import.items[0].goal.context.concat().contains("Kept."), "{source}");
    }
    let story = read(
        "t.md",
        "# Chart\nAs a user.\n## Acceptance Criteria\n<!-- x -->\n- [ ] #1 a\n- [x] #2 b\n",
        &["Chart"],
    );
    assert_eq!(goals(&story)[0].criteria, ["a", "b"]);

    for source in [
        "# Cache\n## Goal\nx\n## Scope\n- `a.js`\n## Tasks\n- a\n- b\n",
        "# App\n## UI\n- a\n## Server\n- b\n",
    ] {
        assert!(!read("t.md", source, &["a", "b"]).is_document);
    }
    read("t.md", "# Today\nFix it.\nShip it.\n", &["Fix it.", "Ship it."]);
}

#[test]
fn a_source_with_no_reader_is_refused_by_name() {
    for (name, source, cause) in [
        ("tasks.CSV", "title,status\na,done\n", "cannot import tasks.CSV: glla does not read .csv files"),
        ("page", "<!DOCTYPE html>\n<p>a</p>\n", "cannot import page: glla does not read .html files"),
        (
            "package.json",
            r#"{"name": "a", "authors": [{"name": "b"}]}"#,
            "package.json holds no list of work",
        ),
        ("ci.yml", "on: push\nenv: {CI: true}\n", "ci.yml holds no list of work"),
        ("t.yaml", "a: [\n", "cannot read t.yaml as YAML"),
        ("t.jsonl", "{\"title\": \"a\"}\n{\"title\"\n", "t.jsonl is not valid JSON"),
    ] {
        let error = text(name, source).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn any_mix_of_formats_imports_to_a_sound_plan_or_is_refused() {
    let pieces: Vec<&str> =
        "\n,\n,\n,  ,- ,* ,## ,|,|-|-|\n,Status,: ,done,TODO ,x ,(A) ,é,✅,(,), - ,<task>,</task>,<name>,\
                             </name>,depends on ,1,T2 ,---\n,title,tasks,Goal,[ ] "
            .split(',')
            .collect();
    for seed in 0..2000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let source: String = (0..rng.usize(..30)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        if let Ok(import) = text(["t.md", "t.org", "t.yaml", "todo.txt", "-"][rng.usize(..5)], &source) {
            assert_eq!(
                goals(&import).len(),
                import.items.iter().filter(|item| !item.done).count(),
                "{source:?}"
            );
        }
    }
}

#[test]
fn asciidoc_and_restructured_text_say_what_is_done_as_markdown_does() {
    let asciidoc = "= Roadmap\n// * hidden\n\n== Done\n\n* Parse\n\n== Next\n\n. Export\n.. With headers\n\
                    . Log in\n\n----\n* sample\n----\n\n== Rejected\n\n* Rewrite\n";
    let import = read("r.adoc", asciidoc, &["x Parse", "Export", "Log in"]);
    assert_eq!(tasks(&goals(&import)[0]), ["With headers"]);
    read("r.adoc", "* [*] Parse\n* [ ] Export\n", &["x Parse", "Export"]);
    let restructured = "=======\nRoadmap\n=======\n\nDone\n====\n\nCore\n~~~~\n\n* Parse\n\nNext\n====\n\n\
                        Files\n~~~~~\n\n* Export\n\nRejected\n========\n\n* Rewrite\n";
    assert!(remarks(&read("r.rst", restructured, &["x Parse", "Export"])).contains("under `Rejected`"));
}

#[test]
fn a_changelog_is_finished_work_and_a_plan_for_one_is_not() {
    let changelog =
        "# Changelog\n\n## [Unreleased]\n\n- Export\n- [ ] Log in\n\n## [1.1.0] - 2024-03-05\n\n- Parse\n";
    let import = text("CHANGELOG.md", changelog).unwrap();
    assert!(import.items.iter().all(|item| item.done == (item.goal.title != "Log in")), "{import:?}");
    read(
        "NEWS.md",
        "# Release notes\n\n## v2.0\n\n### Added\n\n- Export\n- Parse\n",
        &["x Export", "x Parse"],
    );
    read(
        "plan.md",
        "# Changelog\n\n- Make it from commits\n- Link it\n",
        &["Make it from commits", "Link it"],
    );
}

#[test]
fn nothing_is_queued_from_a_source_that_was_given_up() {
    let plan = "---\nstatus: rejected\n---\n# Rewrite\n\n- [x] Try it\n- [ ] Port the parser\n";
    assert!(
        remarks(&read("plan.md", plan, &["x Try it"])).contains("`Port the parser`, since the whole source")
    );
    let refusal = text("plan.md", "# Rewrite\n\nStatus: cancelled\n\n- Port it\n- Ship it\n").unwrap_err();
    assert!(refusal.hint.unwrap().contains("given up"));
}
