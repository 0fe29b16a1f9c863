//! Which files belong to the tests, by the usual conventions. Paths start at the repository's root.

use std::path::{Component, Path};

const TEST_FOLDERS: [&str; 16] = [
    "test",
    "tests",
    "Tests",
    "__tests__",
    "__snapshots__",
    "__mocks__",
    "__fixtures__",
    "__image_snapshots__",
    "testdata",
    "test_data",
    "test-data",
    "testFixtures",
    "androidTest",
    "e2e",
    "cypress",
    "step_definitions",
];
const TEST_FOLDER_ENDS: [&str; 5] = ["_tests", "-tests", ".Tests", "-snapshots", "-fixtures"];
/// Products have modules of these names too, so only their data counts.
const DATA_FOLDERS: [&str; 5] = ["fixtures", "snapshots", "golden", "goldens", "expected"];
const DATA_WORDS: [&str; 10] = [
    "snap", "snapshot", "ambr", "golden", "expected", "approved", "verified", "fixture", "fixtures", "cases",
];
/// Of a file or a folder, in lower case and without `-` and `_`.
const HELPER_NAMES: [&str; 8] = [
    "testutil",
    "testutils",
    "testhelper",
    "testhelpers",
    "testsupport",
    "testsetup",
    "setuptest",
    "setuptests",
];
const SCRIPT_EXTENSIONS: [&str; 8] = ["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts"];
const CLASS_EXTENSIONS: [&str; 7] = ["java", "kt", "scala", "groovy", "cs", "swift", "php"];
const OTHER_CODE_EXTENSIONS: [&str; 13] =
    ["py", "rs", "go", "rb", "sh", "bash", "c", "cc", "cpp", "ex", "exs", "dart", "lua"];

const SETTINGS: [&str; 15] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "sitecustomize.py",
    "usercustomize.py",
    ".coveragerc",
    ".rspec",
    "spec_helper.rb",
    "rails_helper.rb",
    "phpunit.xml",
    "phpunit.xml.dist",
    "junit-platform.properties",
    "node.config.json",
];
const SETTINGS_STARTS: [&str; 11] = [
    "jest.config.",
    "jest.setup.",
    "vitest.config.",
    "vitest.setup.",
    "vitest.workspace.",
    "setupTests.",
    ".mocharc.",
    "ava.config.",
    "karma.conf.",
    "playwright.config.",
    "cypress.config.",
];
/// Beside `jest` or `vitest` in a file's name.
const SETTINGS_WORDS: [&str; 7] = ["config", "setup", "preset", "base", "shared", "workspace", "e2e"];
/// `python -m` looks in the current folder first, so a module of this name there takes the runner's place.
const RUNNER_MODULES: [&str; 5] = ["pytest", "_pytest", "pluggy", "iniconfig", "unittest"];

/// Test code, and the fixtures, snapshots and expected output that go with it.
pub fn is_test_file(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_script = SCRIPT_EXTENSIONS.contains(&extension);
    let is_class = CLASS_EXTENSIONS.contains(&extension);
    let is_code = is_script || is_class || OTHER_CODE_EXTENSIONS.contains(&extension);
    if is_class && format!("/{path}").contains("/src/main/") {
        return false;
    }
    let is_in_test_folder = folders.split('/').any(|folder| {
        TEST_FOLDERS.contains(&folder)
            || TEST_FOLDER_ENDS.iter().any(|end| folder.ends_with(end))
            || (DATA_FOLDERS.contains(&folder) && !is_code)
            // It may also hold a specification in prose.
            || (folder == "spec" && (is_script || matches!(extension, "rb" | "sh" | "lua")))
    });
    // A package of helpers has a `src` of its own, and is a product.
    let in_package = path.rsplit("/src/").next().unwrap_or(path);
    let is_helper = in_package
        .split(['/', '.'])
        .any(|part| HELPER_NAMES.contains(&&part.to_lowercase().replace(['-', '_'], "")[..]));
    if is_in_test_folder || (is_helper && is_code) || extension == "bats" {
        return true;
    }
    if !is_code {
        let is_expected = extension != "md" && stem.split(['-', '_']).any(|word| word == "expected");
        return is_expected || name.split('.').skip(1).any(|word| DATA_WORDS.contains(&word));
    }
    if is_class {
        return ["Test", "Tests", "IT"].iter().any(|end| stem.ends_with(end));
    }
    let ends = [
        "_test",
        "_tests",
        "-test",
        "-tests",
        ".test",
        ".test-d",
        ".spec",
        ".e2e-spec",
        ".cy",
        ".fixture",
        ".fixtures",
        ".cases",
    ];
    let starts_as_a_test =
        (stem.starts_with("test_") || stem.starts_with("test-")) && !matches!(extension, "rs" | "go");
    ends.iter().any(|end| stem.ends_with(end))
        || starts_as_a_test
        || name.ends_with("_spec.rb")
        || stem == "tests"
        // Deeper down, it is as often a command that is called `test`.
        || (stem == "test" && (folders.is_empty() || extension == "sh"))
}

/// A file that is wholly a runner's settings, or that would be run in a runner's place.
pub fn is_runner_settings(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let top = path.split('/').next().unwrap_or(path);
    let is_python = path.ends_with(".py") || path.ends_with(".pyc");
    let has_word = |words: &[&str]| name.split(['.', '-', '_']).any(|word| words.contains(&word));
    SETTINGS.contains(&name)
        || ((is_script(path) || name.ends_with(".json")) && has_word(&["jest", "vitest"]) && has_word(&SETTINGS_WORDS))
        || SETTINGS_STARTS.iter().any(|start| name.starts_with(start))
        || path.ends_with(".config/nextest.toml")
        // pytest loads the plugins of any package that seems to be installed.
        || path.ends_with("-info/entry_points.txt")
        || (is_python && RUNNER_MODULES.contains(&top.split('.').next().unwrap_or(top)))
}

/// JavaScript or TypeScript.
pub fn is_script(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| SCRIPT_EXTENSIONS.contains(&extension))
}

/// A path that a runner gave, from the checkout's root.
pub fn in_checkout(checkout: &Path, path: &str) -> Option<String> {
    let given = checkout.join(path);
    let real = if given.starts_with(checkout) { given } else { given.canonicalize().ok()? };
    let inside = real.strip_prefix(checkout).ok()?;
    if inside.as_os_str().is_empty() || inside.components().any(|part| part == Component::ParentDir) {
        return None;
    }
    Some(inside.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_and_their_data_are_told_from_the_product() {
        let tests = "tests/helpers.py app/test_cart.py cart_test.py app/tests.py tests/cli/main.rs src/plan/tests.rs \
            src/snapshots/a__b.snap pkg/a_test.go pkg/testdata/in.txt src/a.test.tsx src/a.spec.ts test.js \
            src/__snapshots__/a.js.snap src/__tests__/a.js a.test.js.snapshot spec/support/db.rb lib/a_spec.rb \
            src/test/java/A.java ATest.kt check.bats scripts/test.sh run-tests.sh out.golden cases/a.expected.json \
            fixtures/users.json expected/report.txt integration_tests/a.py src/testUtils.ts internal/testutil/a.go \
            web/src/test-helpers/a.tsx src/expected.json expected_output.txt a.cases.json src/user.fixture.ts";
        for path in tests.split_whitespace() {
            assert!(is_test_file(path), "{path}");
        }
        let others = "src/contest.py latest.go src/cli/test.rs src/test_results/mod.rs src/test_plan.rs README.md \
            spec/openapi.yaml src/snapshots/store.rs src/main/java/AbTest.java tsconfig.test.json .env.test \
            docs/tests.md src/expected.py app.spec api_spec.py .github/workflows/test.yml packages/test-utils/src/a.ts \
            docs/expected-output.md";
        for path in others.split_whitespace() {
            assert!(!is_test_file(path), "{path}");
        }
    }

    #[test]
    fn settings_and_stand_ins_for_a_runner_are_known() {
        let settings = "conftest.py app/conftest.py pytest.ini web/jest.config.mjs vitest.config.ts .config/nextest.toml \
            src/sitecustomize.py pytest.py pytest/__main__.py unittest.py a-1.dist-info/entry_points.txt .rspec \
            vitest.unit.config.ts jest.preset.js src/setup-jest.ts";
        for path in settings.split_whitespace() {
            assert!(is_runner_settings(path), "{path}");
        }
        for path in
            ["pyproject.toml", "package.json", "app/pytest.py", "pytest.md", "vite.config.ts", "src/jest.ts"]
        {
            assert!(!is_runner_settings(path), "{path}");
        }
    }
}
