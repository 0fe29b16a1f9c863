//! Which values of variables and settings are secrets, and how sure that is.

use std::path::Path;

use super::looks::{is_reference, looks_random};
use super::{Found, MASK, escapes, files, shapes};

const WORDS: [&str; 14] = [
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
    "AUTHORIZATION",
    "AUTHIDENT",
];
/// Too short to be told from the end of another word, such as COMPASS or COMPAT.
const WHOLE_WORDS: [&str; 4] = ["PASS", "PAT", "AUTH", "SALT"];
/// As a name's last word, these tell that it is about a secret, as in `TOKEN_URL`.
const SETTING_WORDS: [&str; 20] = [
    "PATH",
    "FILE",
    "DIR",
    "URL",
    "URI",
    "ENDPOINT",
    "HOST",
    "DOMAIN",
    "ID",
    "NAME",
    "USER",
    "USERNAME",
    "TYPE",
    "MODE",
    "METHOD",
    "PROVIDER",
    "ALGORITHM",
    "ISSUER",
    "AUDIENCE",
    "ARN",
];
const PUBLIC_WORDS: [&str; 5] = ["PUBLIC", "PUBLISHABLE", "ANON", "SITE", "CACHE"];
/// Shorter values, such as `true`, would mask ordinary text.
const SHORTEST: usize = 6;
const ORDINARY_VALUES: [&str; 10] = [
    "password",
    "secret",
    "changeme",
    "default",
    "enabled",
    "disabled",
    "required",
    "development",
    "production",
    "masked",
];
/// Parts of values that many people share. The last is how every OpenSSH key starts.
const PLACEHOLDER_PARTS: [&str; 12] = [
    "example",
    "placeholder",
    "changeme",
    "change-me",
    "change_me",
    "your-",
    "your_",
    "dummy",
    "xxxxx",
    "abc123",
    "123456",
    "b3blbnnzac1rzxktdje",
];
const DEVELOPMENT_WORDS: [&str; 8] = ["change", "dev", "local", "pass", "postgres", "secret", "test", "your"];
const KEY_FILE_EXTENSIONS: [&str; 6] = [".json", ".pem", ".key", ".p12", ".p8", ".jks"];

#[derive(Clone)]
pub struct Known {
    pub value: String,
    pub source: Found,
    /// No honest file holds it by chance.
    pub is_certain: bool,
}

/// What a value's name and place say of it.
#[derive(Clone, Copy, PartialEq)]
enum Suspicion {
    /// Masked even if it is a plain word.
    Secret,
    /// A secret only if it looks random.
    IfRandom,
    /// Masked if it looks random, but it may be meant for all to see.
    MaybePublic,
}

pub fn add_variable(known: &mut Vec<Known>, name: &str, value: &str) {
    add_setting(known, name, suspicion(name), value);
    add_shapes(known, name, value);
}

pub fn add_file(known: &mut Vec<Known>, path: &str, text: &str) {
    let is_secret_file = files::is_secret_file(path);
    for setting in files::settings(path, text) {
        let mut suspicion = suspicion(&setting.name);
        // In prose and in data, `key: customer` is no secret.
        if suspicion == Some(Suspicion::Secret) && (setting.is_comment || !is_secret_file) {
            suspicion = Some(Suspicion::IfRandom);
        }
        // Whatever comes before a name may be a secret too.
        let name = setting.name.rsplit([' ', ':']).next().unwrap_or(&setting.name);
        add_setting(known, &format!("{name} in {path}"), suspicion, &setting.value);
    }
    add_shapes(known, path, text);
}

fn suspicion(name: &str) -> Option<Suspicion> {
    let name = name.to_uppercase();
    let words: Vec<&str> = name.split(|letter: char| !letter.is_ascii_alphanumeric()).collect();
    let is_secret = |word: &&str| {
        let word = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
        WORDS.iter().any(|end| word.ends_with(end)) || WHOLE_WORDS.contains(&word)
    };
    // `PWD` alone is the current folder.
    if !name.ends_with("_PWD") && !words.iter().any(is_secret) {
        return None;
    }
    if name.starts_with("GIT_CONFIG_KEY") || name.ends_with("_SOCK") {
        return None;
    }
    if name.ends_with("WEBHOOK_URL") {
        return Some(Suspicion::IfRandom);
    }
    let is_setting = words.last().is_some_and(|word| SETTING_WORDS.contains(word));
    if is_setting || words.iter().any(|word| PUBLIC_WORDS.contains(word)) {
        return Some(Suspicion::MaybePublic);
    }
    Some(Suspicion::Secret)
}

fn add_setting(known: &mut Vec<Known>, name: &str, suspicion: Option<Suspicion>, value: &str) {
    let Some(suspicion) = suspicion else { return };
    // A service account's JSON is mostly addresses that every such file shares.
    let Some(members) = files::json_settings(value) else {
        return add_value(known, name, suspicion, value);
    };
    for member in members {
        let suspicion = self::suspicion(&member.name).unwrap_or(Suspicion::MaybePublic);
        add_value(known, name, suspicion, &member.value);
    }
}

/// Secrets inside a value of any name, such as the password in `DATABASE_URL`.
fn add_shapes(known: &mut Vec<Known>, name: &str, text: &str) {
    for span in shapes::spans(text) {
        let Some(value) = text.get(span) else { continue };
        // What has a name of its own was judged by that name.
        if !known.iter().any(|known| known.value == value) {
            add_value(known, name, Suspicion::Secret, value);
        }
    }
}

fn add_value(known: &mut Vec<Known>, name: &str, suspicion: Suspicion, value: &str) {
    if is_reference(value) || is_path(value) {
        return;
    }
    let source = Found { name: name.to_owned(), number: known.len() };
    let key = name.split(' ').next().unwrap_or(name).to_uppercase();
    let is_password = ["PASS", "PWD", "SECRET"].iter().any(|word| key.contains(word));
    for part in parts(value) {
        let is_random = looks_random(part);
        if !is_random && suspicion != Suspicion::Secret {
            continue;
        }
        let lower = part.to_lowercase();
        if ORDINARY_VALUES.contains(&&lower[..]) {
            continue;
        }
        // A chosen password need not look random. But honest code may hold a plain word too, or a value for development.
        let is_chosen = is_password
            && part.len() >= 8
            && !part.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
            && !DEVELOPMENT_WORDS.iter().any(|word| lower.contains(word));
        let is_certain = (is_random || is_chosen)
            && suspicion != Suspicion::MaybePublic
            && !part.contains(' ')
            && !is_plain_address(part)
            && !PLACEHOLDER_PARTS.iter().any(|placeholder| lower.contains(placeholder));
        let mut forms =
            vec![part.to_owned(), String::from_utf8_lossy(&escapes::undo(part.as_bytes())).into_owned()];
        forms.dedup();
        forms.retain(|form| form.len() >= SHORTEST && !MASK.contains(form));
        known.extend(forms.into_iter().map(|value| Known { value, source: source.clone(), is_certain }));
    }
}

/// Each line, and the random words of a line such as `Bearer …` or a list of keys.
fn parts(value: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for line in value.lines().flat_map(|line| line.split("\\n")).map(str::trim) {
        if line.starts_with("-----") && line.ends_with("-----") && line.len() < 50 {
            continue;
        }
        parts.push(line);
        parts.extend(line.split([' ', ',']).filter(|word| word.len() < line.len() && looks_random(word)));
    }
    parts
}

fn is_path(value: &str) -> bool {
    if value.contains(char::is_whitespace) {
        return false;
    }
    if KEY_FILE_EXTENSIONS.iter().any(|extension| value.ends_with(extension)) {
        return true;
    }
    // Base64 can start with a slash too, but holds no dot.
    let starts_as_one = ["/", "./", "../", "~/", "$HOME/"].iter().any(|start| value.starts_with(start));
    starts_as_one && (value.contains('.') || !looks_random(value) || Path::new(value).exists())
}

/// A URL none of whose parts is random, such as that of a local database.
fn is_plain_address(value: &str) -> bool {
    value.contains("://") && !value.split(['/', ':', '@', '.', '?', '&', '=']).any(looks_random)
}
