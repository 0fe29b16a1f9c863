//! What is in a contract's hash, and what is not.

use super::*;
use crate::text::sha256;

/// Sign-offs in people's history hold these hashes. If this test fails, the change is wrong.
#[test]
fn hashes_never_change() {
    let records = "kind 4:goal\ntitle 11:Document it\n";
    assert_eq!(
        hashes(EXAMPLE),
        ["6b27f8a32b7b290f341ce9816f4c190832011aea45d3b7276031f86ccf65ed74", &sha256(records)]
    );
    let rich = "- [ ] loop: Speed up *all* of [it](u) 导出\n- measure: `x  y`\n- direction: min\n- protect: a, b\n- Note: é\n\n  > q\n- verify:\n  ```\n  a\n    b\n  ```\n";
    assert_eq!(hashes(rich), ["969d50b8faa68c4c72509e170f9f2cea930148b077783a7baffb950625675a48"]);
}

/// The digest of the confirmed terms is taken over this text.
#[test]
fn terms_without_keep_are_stored_as_ever() {
    let stored = r#"{"checks":[],"protect":[],"setup":[],"share":[],"retire":[],"in_worktree":false}"#;
    assert_eq!(serde_json::to_string(&Terms::default()).unwrap(), stored);
}

#[test]
fn only_a_waived_exam_is_in_the_contract() {
    let records =
        |text: &str| sha256(format!("kind 4:goal\ntitle 1:a\nlabel 4:exam\ntext {}:{text}\n", text.len()));
    for (field, exam, expected) in [
        ("- exam: yes", true, hash("")),
        ("- **Exam:** True", true, hash("")),
        ("- exam: no", false, records("no")),
        ("- tasks:\n  - exam: `off`", false, records("no")),
        ("- exam: on Friday", true, records("on Friday")),
    ] {
        let goal = goal(&format!("1. [ ] goal: a\n{field}\n"));
        assert_eq!((goal.exam(), goal.contract.hash.to_string()), (exam, expected), "{field}");
    }
}

fn hash(fields: &str) -> String {
    goal(&format!("1. [ ] goal: a\n{fields}\n")).contract.hash.to_string()
}

#[test]
fn what_formatters_do_changes_nothing() {
    for (one, other) in [
        (
            "- done when: *all* __of__ a*b, Vec<T> &amp; x",
            "- **Done When:** _all_ **of** a\\*b, Vec\\<T> & x",
        ),
        ("- done when: one  \n  two", "- done when: one\\\n  two"),
        ("- done when: 导出报告 CSV", "- done when: 导出\n  报告CSV"),
        ("- done when: caf\u{e9}", "- done when: cafe\u{301}"),
        ("- done when: in 2024. Or so", "- done when: in\n  2024. Or so"),
        ("- done when: x", "- done when:\n  - x"),
        ("- verify: `a b`", "- verify: `` a\n  b ``"),
        ("- protect: tests/**", "- protect: tests/\\*\\*"),
        ("- verify:\n  ~~~sh\n  a\n   b\n  ~~~", "\t- verify:\n\n\t\t````\n\t\ta\n\t\t b\n\t\t````"),
        ("- x\n\n      code\n       more", "- x\n\n  ```\n  code\n   more\n  ```"),
        ("\n|a|b|\n|-|-|\n|1|2|", "\n| a   | b   |\n| --- | --- |\n| 1   | 2   |"),
        ("\n> * a\n> b", "\n> - a b"),
        ("- x", "\n<!-- end list -->\n\n- x\n\n---\n\n[link]: https://example.com"),
    ] {
        assert_eq!(hash(one), hash(other), "{other}");
    }
}

#[test]
fn a_change_of_meaning_changes_the_hash() {
    for (one, other) in [
        ("- verify: `grep 'a b'`", "- verify: `grep 'a  b'`"),
        ("- verify: `x`", "- verify: x"),
        ("- verify: `exit`", "- verify: `ex\rit`"),
        ("- verify: `x`", "- verify once: `x`"),
        ("- verify:\n  ```\n  if a:\n    b\n  c\n  ```", "- verify:\n  ```\n  if a:\n    b\n    c\n  ```"),
        ("- verify:\n  ```\n  a\n  b\n  ```", "- verify:\n  ```\n  a b\n  ```"),
        ("- done when: Fast", "- done when: fast"),
        ("- done when: fast", "- done when: ~~fast~~"),
        ("- done when: [a](b)", "- done when: [a](c)"),
        ("- done when:\n  - a\n  - b", "- done when:\n  - a\n- b"),
        ("- protect: __init__.py", "- protect: **init**.py"),
    ] {
        assert_ne!(hash(one), hash(other), "{other}");
    }
}

#[test]
fn no_contract_text_hides_behind_tasks_or_written_fields() {
    for above in [
        "- tasks:",
        "- tasks:\n  1. [ ] t",
        "- [ ] t",
        "- todo:\n  - t",
        "- evidence:",
        "  - evidence: e",
        "- blocked: b",
    ] {
        for below in
            ["- must be WORD", "It must be WORD.", "- verify: `WORD`", "```\nWORD\n```", "- [P] WORD"]
        {
            let fields = format!("{above}\n{below}");
            assert_ne!(hash(&fields), hash(&fields.replace("WORD", "other")), "{fields}");
            assert_eq!(hash(&fields), hash(&format!("\n{below}")), "{fields}");
        }
    }
    for fields in
        ["- [ ] t\n    - verify: `WORD`", "- done when:\n  - [ ] WORD", "- done when:\n  - evidence: WORD"]
    {
        assert_ne!(hash(fields), hash(&fields.replace("WORD", "other")), "{fields}");
    }
}
