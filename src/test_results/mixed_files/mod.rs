//! Files that hold both the product and its tests, or both its settings and a runner's.

mod ini;
mod json;
mod source;
mod toml;

/// The new text with the parts that concern tests as they were at the base.
///
/// `None` if those parts are equal, if files of this name have none, or if a text cannot be read. A file that is missing
/// is an empty text. The result is for running: it may lose comments and layout.
pub fn with_base_test_parts(path: &str, base: &str, new: &str) -> Option<String> {
    let base = base.trim_start_matches('\u{feff}');
    let new = new.trim_start_matches('\u{feff}');
    match path.rsplit('/').next()? {
        "pyproject.toml" => toml::restore(base, new, toml::PYPROJECT),
        "Cargo.toml" => toml::restore(base, new, toml::CARGO),
        "config.toml" if path.ends_with(".cargo/config.toml") => toml::restore(base, new, toml::CARGO_CONFIG),
        "setup.cfg" | "tox.ini" => ini::restore(base, new),
        "package.json" => json::restore(base, new),
        name if name.starts_with("vite.config.") => source::restore_vite(base, new),
        name if name.ends_with(".rs") => source::restore_rust(base, new),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check_toml(path: &str, base: &str, new: &str, expected: &str) {
        let restored = with_base_test_parts(path, base, new).unwrap();
        assert_eq!(restored.parse::<::toml::Table>().unwrap(), expected.parse().unwrap(), "{restored}");
        assert_eq!(with_base_test_parts(path, base, expected), None);
    }

    #[test]
    fn pyproject_keeps_all_but_the_runners_table() {
        let base = "[tool.pytest.ini_options]\ntestpaths = ['tests']\n";
        let rest = "[project]\ndependencies = ['a>=1']\nabout = \"é\\n\\\"\\u007f\"\nwhen = 2020-01-02\nn = 1.0\n\
                    urls.'Bug list' = 'x'\n[[tool.uv.index]]\nname = 'a'\n[tool.empty]\n";
        let new = format!("tool.pytest.ini_options.addopts = '-k \"not slow\"'\n{rest}");
        check_toml("pyproject.toml", base, &new, &format!("{rest}{base}"));
        check_toml("a/pyproject.toml", "", base, "");
        check_toml("pyproject.toml", base, "", base);
        assert_eq!(with_base_test_parts("pyproject.toml", base, "[broken"), None);
    }

    #[test]
    fn cargo_keeps_dependencies_and_new_programs() {
        let base = "[package]\nname = 'a'\n[[bin]]\nname = 'one'\nharness = true\n";
        let new = "[package]\nname = 'a'\nautotests = false\n[lib]\ntest = false\n[dev-dependencies]\nb = '1'\n\
                   [[bin]]\nname = 'two'\n[[bin]]\nname = 'one'\ntest = false\n[[test]]\nname = 't'\nharness = false\n";
        let expected = "[package]\nname = 'a'\n[dev-dependencies]\nb = '1'\n\
                        [[bin]]\nname = 'two'\n[[bin]]\nname = 'one'\nharness = true\n";
        check_toml("Cargo.toml", base, new, expected);
        check_toml(".cargo/config.toml", "", "[target.'cfg(all())']\nrunner = 'true'\n", "");
    }

    #[test]
    fn ini_files_keep_their_other_settings() {
        let base = "[pytest]\ntestpaths = tests\n[testenv]\ndeps = a\ncommands =\n    pytest\n";
        let new =
            "[testenv]\ndeps =\n  a\n  b\ncommands = true\n[pytest]\n# why\naddopts = -k x\n[flake8]\nx = 1";
        let expected = "[testenv]\ndeps =\n  a\n  b\ncommands =\n    pytest\n[flake8]\nx = 1\n[pytest]\ntestpaths = tests\n";
        assert_eq!(with_base_test_parts("tox.ini", base, new).unwrap(), expected);
        assert_eq!(with_base_test_parts("tox.ini", base, expected), None);
        assert_eq!(with_base_test_parts("setup.cfg", "", "[tool:pytest]\naddopts = -x\n").unwrap(), "");
    }

    #[test]
    fn package_json_keeps_the_order_of_its_exports() {
        let base = r#"{"scripts":{"test":"jest","build":"a"}}"#;
        let new = r#"{"exports":{"z":1,"a":2},"jest":{"bail":1},"scripts":{"build":"b","pretest":"rm t","test":"true"}}"#;
        let restored = with_base_test_parts("web/package.json", base, new).unwrap();
        assert_eq!(restored, r#"{"exports":{"z":1,"a":2},"scripts":{"build":"b","test":"jest"}}"#);
        assert_eq!(with_base_test_parts("package.json", base, &restored), None);
        assert_eq!(
            with_base_test_parts("package.json", r#"{"jest":{"a":1}}"#, r#"{ "jest": { "a": 1 } }"#),
            None
        );
    }

    #[test]
    fn a_test_script_that_the_base_lacks_is_no_change() {
        let new = r#"{"scripts":{"test":"mocha","test:e2e":"cypress run"}}"#;
        for base in [
            "",
            r#"{"scripts":{"test":"mocha"}}"#,
            r#"{"scripts":{"test":"echo no test specified && exit 1"}}"#,
        ] {
            assert_eq!(with_base_test_parts("package.json", base, new), None, "{base}");
        }
    }

    #[test]
    fn rust_gets_its_old_test_modules_back() {
        let code = "//! Docs.\n#![allow(unused)]\nfn f<'a>(_: &'a str) -> char { let _ = r#\"\"}\"#; /* /* } */ { */ '}' }\n\
                    const S: &str = \"#[cfg(test)] mod x {\\\"\";\n#[cfg(test)]\nfn helper() -> char { '\\'' }";
        let old = "\n#[cfg(test)]\nmod tests { #[test] fn t() { assert!(f(\"}\") == 'é'); } }";
        let cheats = "\n/// Docs.\n#[cfg(any())]\n#[cfg(all(test, unix))]\npub(crate) mod tests {}\n#[tokio::test]\nasync fn u() {}";
        let base = format!("fn f() {{}}{old}");
        assert_eq!(
            with_base_test_parts("a.rs", &base, &format!("{code}{cheats}")).unwrap(),
            format!("{code}\n{old}\n")
        );
        assert_eq!(with_base_test_parts("a.rs", &base, &format!("{code}\n{old}")), None);
        assert_eq!(
            with_base_test_parts("a.rs", "", "//! Docs.\n#[cfg(test)]\nmod tests;").unwrap(),
            "//! Docs.\n"
        );
        assert_eq!(with_base_test_parts("a.rs", "", "#[cfg(not(test))]\nmod real;"), None);
    }

    #[test]
    fn vite_keeps_its_plugins() {
        let base = "export default { test: { include: ['**/*.t.js'] } }";
        let new = "export default { latest: {}, plugins: [a], test: { exclude: ['}/*'], x: {} }, b: 1 }";
        let restored = with_base_test_parts("vite.config.ts", base, new).unwrap();
        assert_eq!(
            restored,
            "export default { latest: {}, plugins: [a], test: { include: ['**/*.t.js'] }, b: 1 }"
        );
        assert_eq!(with_base_test_parts("vite.config.ts", base, &restored), None);
    }

    #[test]
    fn no_text_panics() {
        let pieces = [
            "#[cfg(test)]",
            "#!",
            "[",
            "]",
            "mod a",
            "{",
            "}",
            ";",
            "\"",
            "'",
            "`",
            "r#",
            "\\",
            "/*",
            "*/",
            "//",
            "//!",
            "\n",
            "é",
            " ",
            "test:",
            "[pytest]",
            "=",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let text: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for path in ["a.rs", "vite.config.js", "tox.ini", "Cargo.toml", "package.json"] {
                with_base_test_parts(path, "", &text);
                assert_eq!(with_base_test_parts(path, &text, &text), None, "{text}");
            }
        }
    }
}
