//! Markdown and plain text.

use super::*;

#[track_caller]
fn read(source: &str, expected: &[&str]) -> Import {
    let import = text("todo.md", source).unwrap();
    assert_eq!(titles(&import), expected);
    assert_eq!(text("todo.md", &format!("\u{feff}{}", source.replace('\n', "\r\n"))).unwrap(), import);
    import
}

#[test]
fn a_checklist_gives_its_top_level_items() {
    let import = read(
        "# Todo

Some prose.

* [ ] Add login that
  wraps
  - hash passwords
  Done when: `make test` passes
- [x] Pick a name
- Fix the crash now
1. [ ] Goal: be quick

```
- [ ] a sample
```

## Notes
- not work

## Success criteria
- [ ] people like it
",
        &["Add login that wraps", "x Pick a name", "Fix the crash now", "be quick"],
    );
    let goals = goals(&import);
    assert_eq!(
        (goals.len(), tasks(&goals[0]), &goals[0].verify[0].command[..]),
        (3, vec!["hash passwords"], "make test")
    );
    assert!(goals[2].contract.text.contains("a sample"));
    assert_eq!(import.skipped.iter().map(|skipped| skipped.line).collect::<Vec<_>>(), [14, 18, 21]);
}

#[test]
fn a_text_with_no_list_gives_its_lines() {
    let import = read(
        "# Today\nfix login\n  Done when: it redirects\n\n<!-- note -->\nadd dark mode. Done when:\n- it is dark\n---\nship `it`\n",
        &["fix login", "add dark mode", "ship `it`"],
    );
    let criteria: Vec<_> = goals(&import).into_iter().map(|goal| goal.criteria).collect();
    assert_eq!(criteria, [["it redirects"], ["it is dark"], ["ship `it`"]]);
    read("- one\n  - sub\n- ✅ two\n\n1) three\n", &["one", "x two", "three"]);
}

#[test]
fn drifted_spec_kit_lists_are_counted_as_a_person_would() {
    let numbered = "Legend:\n- [P] = parallel\n\n## A\n1. [X] one\n2. [~] two\n## B\n3. three\n## Order\n1. one first\n2. then two\n";
    assert_eq!(read(numbered, &["x one", "two", "three"]).warnings[0].line, 6);
    read(
        "### Step 1: Setup\n[X] T001 - a  \nT002 - b\n[#] T002 - b [P]\n### Step 2: Rest\n- [skipped] T003 c\n## Order\n- [ ] T003 c\n",
        &["x T001 - a", "T002 - b", "T003 c"],
    );
}

#[test]
fn kiro_subtasks_may_share_their_parents_indent() {
    let import = read(
        "- [ ] 1. 基盤\n- [x] 1.1 (P) 定数\n  - detail\n  - _Requirements: 1.1_\n\n\n- [-] 2. Wire it\n  - do this\n  - _Requirements: 2_\n- [ ]* 10. Optional\n",
        &["基盤", "Wire it", "Optional"],
    );
    let goals = goals(&import);
    assert_eq!((tasks(&goals[0]), tasks(&goals[1])), (vec!["定数"], vec!["do this"]));
    assert!(goals[0].contract.text.contains("detail") && import.warnings.len() == 1);
}

#[test]
fn task_headings_hold_their_boxes() {
    let import = read(
        "# Plan
## Validation Commands
- `go test ./...`
- Lint: `golangci-lint run`
## Checklist
- [ ] Task 2: Second
### Task 1: First
- [x] a
### Task 2: Second
- [x] **Step 1:** b

```markdown
### Task 9: Sample
```sh
make
```
```
- [ ] c
### Task 3: Third
",
        &["x First", "Second", "Third"],
    );
    assert_eq!(import.checks, ["go test ./...", "golangci-lint run"]);
    assert_eq!(tasks(&goals(&import)[0]), ["b", "c"]);
}

#[test]
fn numbered_headings_are_goals_where_they_hold_the_work() {
    let import =
        read("## 1. Schema\n- [x] 1.1 Add table\n## 2. API\n- [ ] 2.1 Add route\n", &["x Schema", "API"]);
    assert_eq!(tasks(&goals(&import)[0]), ["2.1 Add route"]);
    read("## 1. Overview\ntext\n## 2. Design\ntext\n## 3. Work\n- [ ] a\n- [ ] b\n", &["a", "b"]);
}

#[test]
fn a_storys_boxes_are_its_criteria() {
    let import = read(
        "## Goals\n- vague\n### US-001: Вход\nAs a user.\n\n**Acceptance Criteria:**\n- [ ] a\n- [ ] `B::c`\n### US-002: Out\n",
        &["Вход", "Out"],
    );
    let goal = goals(&import).remove(0);
    assert_eq!((goal.criteria, goal.tasks, goal.verify), (vec!["a".into(), "`B::c`".into()], vec![], vec![]));
}

#[test]
fn a_pi_goals_plan_keeps_its_fields() {
    let import = read(
        "- [✓] goal: One\n- [-] goal: Dropped\n- [/] goal: Two\n  - [ ] sub\n  - failure modes: f\n  - deliverable: d\n  - verify: `make` is green\n  - after: one\n  - evidence: old\n## UAT\n- [ ] try it\n",
        &["x One", "Two"],
    );
    let goal = goals(&import).remove(0);
    assert_eq!(
        goal.contract.text,
        "goal: Two\n- failure modes: f\n- deliverable: d\n- verify: `make` is green"
    );
    assert_eq!((tasks(&goal), &goal.evidence, import.skipped.len()), (vec!["sub"], &None, 2));
    read("## Goal: [x] Old\n## Goal: Older\nstatus: open\ndone_when: it works\n", &["x Old", "Older"]);
}

#[test]
fn repeated_titles_get_their_own_ids() {
    let import =
        read("## A\n- [ ] Test\n## B\n- [ ] Test\n- [ ] C\n- [ ] C++\n", &["Test", "Test", "C", "C++"]);
    assert_eq!(
        goals(&import).iter().map(|goal| &goal.id[..]).collect::<Vec<_>>(),
        ["test", "test-2", "c", "c-2"]
    );
    let reworded = Plan::parse("- [x] goal: test\n- [ ] goal: Port to C\n  - id: c\n");
    let ids: Vec<_> = import.new_goals(&reworded).iter().map(NewGoal::id).collect();
    assert_eq!(ids, ["test-2", "c-2"]);
}

#[test]
fn a_plan_imported_into_itself_gains_its_goals_once() {
    let source = "# Plan\n- [x] a\n- [ ] b\n  - sub\n- [ ] c\n";
    let once = added(&text("plan.md", source).unwrap(), source);
    assert_eq!(Plan::parse(&once).goals.len(), 2);
    assert_eq!(added(&text("plan.md", &once).unwrap(), &once), once);
}

#[test]
fn stories_come_in_the_order_of_their_priority() {
    let source = r#"{"userStories": [
        {"id": "US-2", "title": "Later", "priority": 2, "passes": false, "acceptanceCriteria": ["a", "b"]},
        {"id": "US-1", "title": "Sooner", "priority": 1, "passes": true}]}"#;
    for priority in ["1.0", "1.5", r#"" 1""#] {
        read(&source.replace(": 1,", &format!(": {priority},")), &["x Sooner", "Later"]);
    }
    let import = read(source, &["x Sooner", "Later"]);
    assert_eq!(goals(&import)[0].criteria, ["a", "b"]);
}

#[test]
fn an_issue_keeps_its_address_and_brings_no_command() {
    let body = "It breaks.\r\n- [ ] goal: no\r\n- verify: `no`\r\n\r\n### Acceptance criteria\r\n- [ ] fixed\r\n\r\nDone when: `no`";
    let issues = serde_json::json!([
        {"number": 1, "title": "Crash\ngoal: `x", "body": body, "url": "https://example.com/a_b/1"},
        {"number": 2, "title": "Crash goal: `x", "body": null, "url": "https://example.com/a_b/2"},
    ]);
    let goals = goals(&read(&issues.to_string(), &["Crash goal: `x", "Crash goal: `x"]));
    assert_eq!((goals.len(), goals[0].source.as_deref()), (2, Some("https://example.com/a_b/1")));
    assert_eq!(
        (&goals[0].criteria[..], &goals[0].verify[..]),
        (&["fixed".into(), "`no`".into()][..], &[][..])
    );
    assert!(goals[0].contract.text.contains("It breaks."));
}

#[test]
fn what_cannot_be_imported_is_refused_with_its_cause() {
    for (source, cause) in [
        ("# Only a title\n".to_owned(), "found nothing"),
        ("[]".to_owned(), "found nothing"),
        ("```\n- [ ] a\n".to_owned(), "not closed"),
        ("{\"userStories\": [".to_owned(), "not valid JSON"),
        ("{\"name\": 1}".to_owned(), "no list of work"),
        ("[".repeat(100_000), "limit of 128"),
        ("- ".repeat(100) + "a", "limit of 64"),
        ("a\n".repeat(MAX_GOALS + 1), "limit of 50000"),
        ("a".repeat(MAX_BYTES + 1), "limit of 16 MiB"),
    ] {
        let error = text("source", &source).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn any_text_imports_to_a_sound_plan_or_is_refused() {
    const PIECES: [&str; 24] = [
        "\n",
        "\n",
        "\n\n",
        "\r",
        "  ",
        "\t",
        "- ",
        "1. ",
        "[ ] ",
        "[✓] ",
        "goal: ",
        "## ",
        "Task 1: ",
        "US-1: ",
        "1.1 ",
        "```",
        "```sh",
        "`",
        "**",
        "Done when:",
        "é",
        "a",
        "<!--",
        "---",
    ];
    for seed in 0..2000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let source: String = (0..rng.usize(..30)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
        if let Ok(import) = text("source", &source) {
            assert_eq!(
                goals(&import).len(),
                import.items.iter().filter(|item| !item.done).count(),
                "{source:?}"
            );
        }
    }
}

#[test]
fn text_copied_from_a_page_a_terminal_or_a_chat_reads_the_same() {
    let clean = "### Task 1: Parse\n- [x] a step\n\n### Task 2: Print\n- [ ] a step\n";
    let coloured: String = clean.lines().map(|line| format!("\x1b[32m{line}\x1b[0m\n")).collect();
    let fenced = "```json\n[{\"title\": \"Parse\", \"passes\": true},\n{\"title\": \"Print\"}]\n```\n";
    for copy in [clean, &clean.replace(' ', "\u{a0}"), &coloured, fenced] {
        assert_eq!(titles(&text("notes", copy).unwrap()), ["x Parse", "Print"], "{copy}");
    }
}

#[test]
fn a_plan_imported_into_itself_may_gain_items_later() {
    for source in ["# Plan\n- [x] a\n- [ ] b\n  - [ ] sub\n- [ ] b\n", "- [ ] b\n  - [ ] sub\n- [ ] b\n"] {
        let once = added(&text("plan.md", source).unwrap(), source);
        let grown = once.replacen("- [ ] b\n", "- [ ] new\n- [ ] b\n", 1);
        let import = text("plan.md", &grown).unwrap();
        let twice = added(&import, &grown);
        let ids: Vec<_> = Plan::parse(&twice).goals.into_iter().map(|goal| goal.id).collect();
        assert_eq!((ids, import.skipped), (["b", "b-2", "new"].map(Into::into).into(), vec![]));
        assert_eq!(added(&text("plan.md", &twice).unwrap(), &twice), twice);
    }
    read("- [ ] read this first\n## Goals\n- [ ] goal: One\n  - discriminator: d\n", &["One"]);
}

#[test]
fn work_that_is_over_or_given_up_is_not_queued() {
    read("## Bugs\n- a\n## Done\n- b\n### May\n- c\n## Next\n- d\n", &["a", "x b", "x c", "d"]);
    let import = read(
        "- [ ] a\n- [ ] ~~b~~\n- [ ] ~~c~~ or ~~d~~\n- [x] e\n  - [ ] rest\n## Won't do\n- [ ] f\n",
        &["a", "~~c~~ or ~~d~~", "x e"],
    );
    assert_eq!(import.skipped.iter().map(|skipped| skipped.line).collect::<Vec<_>>(), [2, 7]);
    assert!(matches!(&import.warnings[..], [Skipped { line: 4, .. }]));
}

#[test]
fn text_that_is_in_no_item_is_reported() {
    for source in ["fix a\nfix b\n- c\n", "Leave billing alone.\nUse JWT.\n### Task 1: c\n- [ ] d\n"] {
        let warnings = read(source, &["c"]).warnings;
        assert!(
            matches!(&warnings[..], [Skipped { line: 1, why }] if why.contains("2 lines")),
            "{warnings:?}"
        );
    }
    assert_eq!(read("# Plan\nTo do:\n- c\n  more\n", &["c more"]).warnings, []);
}

#[test]
fn plain_lines_after_a_bare_clause_are_its_criteria() {
    for clause in [". Done when:", "\nDone when:"] {
        let source = format!("Fix login{clause}\nit redirects\n`make` passes\n\nAdd dark mode\n");
        let goal = goals(&read(&source, &["Fix login", "Add dark mode"])).remove(0);
        assert_eq!((&goal.criteria[..], &goal.verify[0].command[..]), (&["it redirects".into()][..], "make"));
    }
}

#[test]
fn a_story_keeps_what_its_other_keys_say() {
    let source = r#"[{"title": "A", "acceptanceCriteria": [{"text": "it holds", "met": false}],
        "technicalNotes": "mind the cache", "files": ["a.rs", "b.rs"], "dependsOn": []}]"#;
    let mut goal = read(source, &["A"]).items.remove(0).goal;
    goal.context.sort();
    assert_eq!(goal.done_when, ["it holds"]);
    assert_eq!(goal.context, ["files: a.rs; b.rs", "technicalNotes: mind the cache"]);
}
