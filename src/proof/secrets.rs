//! Masking the values of secret-looking environment variables.

use std::cmp::Reverse;
use std::path::Path;
use std::{env, fs};

use crate::plan::escape;

const WORDS: [&str; 12] = [
    "KEY",
    "KEYS",
    "TOKEN",
    "SECRET",
    "SECRETS",
    "WEBHOOK",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "DSN",
];
/// Too short to be told from the end of another word, such as COMPASS or COMPAT.
const WHOLE_WORDS: [&str; 3] = ["PASS", "PAT", "AUTH"];
/// Shorter values, such as `true`, would mask ordinary text.
const SHORTEST: usize = 6;

#[derive(Debug, Clone, Default)]
pub struct Secrets {
    /// Longest first, so that one secret inside another cannot leave the rest showing.
    values: Vec<String>,
}

impl Secrets {
    /// From the environment, and from the worktree's `.env` files and those that the plan shares with the checks.
    pub fn gather(worktree: &Path, shared: &[String]) -> Self {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let mut variables: Vec<(String, String)> =
            env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect();
        let files = shared
            .iter()
            .map(String::as_str)
            .filter(|path| path.contains(".env"))
            .chain([".env", ".env.local"]);
        for file in files.filter_map(|path| fs::read_to_string(worktree.join(path)).ok()) {
            let assignments = file.lines().filter_map(|line| line.split_once('='));
            variables.extend(
                assignments.map(|(name, value)| (name.trim().to_owned(), unquoted(value).to_owned())),
            );
        }
        Self::among(variables)
    }

    /// Without the values that are part of these names, as `postgres` may be both a password and a word of an id.
    pub fn sparing<'a>(mut self, names: impl Iterator<Item = &'a str> + Clone) -> Self {
        self.values.retain(|value| !names.clone().any(|name| name.contains(value)));
        self
    }

    pub fn mask(&self, text: &str) -> String {
        self.values.iter().fold(text.to_owned(), |text, value| text.replace(value, "[masked]"))
    }

    fn among(variables: Vec<(String, String)>) -> Self {
        let mut values = Vec::new();
        for (name, value) in &variables {
            if looks_secret(name) {
                values.extend(value.lines().map(str::trim));
            }
            values.extend(password_in_url(value));
        }
        values.retain(|value| value.len() >= SHORTEST);
        // Text may have been escaped for Markdown before it is masked.
        let mut values: Vec<String> =
            values.into_iter().flat_map(|value| [value.to_owned(), escape(value)]).collect();
        values.retain(|value| value.len() >= SHORTEST);
        values.sort_by_key(|value| Reverse(value.len()));
        values.dedup();
        Self { values }
    }
}

/// A value of a `.env` file, without its quotation marks or a comment after it.
fn unquoted(value: &str) -> &str {
    let value = value.trim();
    let quoted = ['"', '\''].into_iter().find_map(|mark| value.strip_prefix(mark)?.split(mark).next());
    quoted.unwrap_or_else(|| value.split(" #").next().unwrap_or(value).trim_end())
}

fn looks_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    let is_secret = |part: &str| WORDS.iter().any(|word| part.ends_with(word)) || WHOLE_WORDS.contains(&part);
    let names_a_setting = name.starts_with("GIT_CONFIG_KEY") || name.ends_with("_SOCK");
    // `PWD` alone is the current folder.
    !names_a_setting && (name.ends_with("_PWD") || name.split(['_', '-', ' ']).any(is_secret))
}

fn password_in_url(value: &str) -> Option<&str> {
    let (login, _) = value.split_once("://")?.1.rsplit_once('@')?;
    Some(login.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_and_ordinary_values_are_not() {
        let variables = [
            ("ACME_API_KEY", "sk-123456"),
            ("PGPASSWORD", "sk-123456-longer"),
            ("DATABASE_URL", "postgres://app:hunter22@db/app"),
            ("GIT_AUTHOR_NAME", "Some Author"),
            ("USE_TOKEN", "true"),
        ];
        let secrets = Secrets::among(variables.map(|(name, value)| (name.into(), value.into())).to_vec());
        assert_eq!(
            secrets.mask("sk-123456 sk-123456-longer app:hunter22@db Some Author true"),
            "[masked] [masked] app:[masked]@db Some Author true"
        );
    }

    #[test]
    fn the_usual_names_of_secrets_are_known() {
        for name in ["MYSQL_PWD", "API_KEYS", "APP_SECRETS", "SLACK_WEBHOOK_URL", "export GH_TOKEN"] {
            assert!(looks_secret(name), "{name}");
        }
        for name in ["PWD", "OLDPWD", "MAX_TOKENS", "SSH_AUTH_SOCK", "COMPASS"] {
            assert!(!looks_secret(name), "{name}");
        }
    }
}
