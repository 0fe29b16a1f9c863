//! The files that a JavaScript runner's settings have it load before the tests, whatever they are called.

use std::sync::LazyLock;

use regex::Regex;

use super::is_runner_settings;

/// Whether the file at `settings` may have a runner load others.
pub fn may_name_setup(settings: &str) -> bool {
    let name = settings.rsplit('/').next().unwrap_or(settings);
    name == "package.json" || name.starts_with("vite.config.") || is_runner_settings(settings)
}

/// Whether `text`, the file at `settings`, has a runner load the one at `path`.
pub fn names_as_setup(settings: &str, text: &str, path: &str) -> bool {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:setupFiles(?:AfterEnv)?|globalSetup)["']?\s*:\s*(\[[^\]]*|[^,}\n]+)"#)
            .expect("the pattern is valid")
    });
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""test[\w:-]*"\s*:\s*"((?:[^"\\]|\\.)*)"#).expect("the pattern is valid")
    });
    let Some(path) = path.strip_prefix(folder(settings)) else { return false };
    let is_it = |word: &str| {
        let word = word.trim_start_matches("<rootDir>/").trim_start_matches("./");
        word == path || path.rsplit_once('.').is_some_and(|(stem, _)| stem == word && stem.contains('/'))
    };
    let is_in_script = |script: &str| {
        let words = Vec::from_iter(script.split([' ', '=']));
        words
            .windows(2)
            .any(|pair| matches!(pair[0], "--require" | "-r" | "--import" | "--config") && is_it(pair[1]))
    };
    KEY.captures_iter(text).any(|value| value[1].split(['"', '\'', '`']).any(is_it))
        || SCRIPT.captures_iter(text).any(|script| is_in_script(&script[1]))
}

/// With its closing slash.
fn folder(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |at| at + 1)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_runner_loads_first_is_told_from_what_it_only_mentions() {
        let names = |text| names_as_setup("web/package.json", text, "web/config/start.js");
        assert!(names(r#"{"jest":{"setupFilesAfterEnv":["a",  "<rootDir>/config/start.js"]}}"#));
        assert!(names("export default { test: { setupFiles: './config/start' } }"));
        assert!(names(r#"{"scripts":{"test:unit":"node --import=./config/start.js --test"}}"#));
        assert!(!names(r#"{"scripts":{"test":"jest","start":"node -r ./config/start.js"}}"#));
        assert!(!names("{ setupFiles: [], collectCoverageFrom: ['config/start.js'] }"));
        assert!(!names_as_setup("web/jest.config.js", "setupFiles: ['./a.js']", "a.js"));
    }
}
