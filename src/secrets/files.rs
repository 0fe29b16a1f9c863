//! Which files hold secrets, and the settings in them.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde_json::Value;

const NAMES: [&str; 13] = [
    ".flaskenv",
    ".yarnrc.yml",
    "_netrc",
    ".pgpass",
    ".my.cnf",
    ".s3cfg",
    ".git-credentials",
    ".vault-token",
    "auth.json",
    "local.properties",
    "local.settings.json",
    "id_rsa",
    "id_ed25519",
];
const STARTS: [&str; 3] = [".env", ".dev.vars", ".secret"];
const ENDS: [&str; 4] = [".env", ".tfvars", ".pem", ".key"];
/// Only as data: `secrets.py` and `credentials.js` are code.
const STEMS: [&str; 2] = ["secrets", "credentials"];
const DATA_EXTENSIONS: [&str; 6] = ["", "json", "toml", "yaml", "yml", "ini"];
const MOST_BYTES: u64 = 256 * 1024;

pub struct Setting {
    pub name: String,
    pub value: String,
    pub is_comment: bool,
}

/// Whether a file of this name is one that people keep secrets in.
pub fn is_secret_file(path: &str) -> bool {
    let name = file_name(path);
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    NAMES.contains(&name)
        || (name.starts_with('.') && name.ends_with("rc"))
        || STARTS.iter().any(|start| name.starts_with(start))
        || ENDS.iter().any(|end| name.ends_with(end))
        || (STEMS.contains(&stem) && DATA_EXTENSIONS.contains(&extension))
}

/// The start of a regular file.
pub fn read(path: &Path) -> Option<String> {
    // Merely opening a named pipe would wake the secret manager that serves it.
    if !path.is_file() {
        return None;
    }
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    // Zeros are what UTF-16 without a byte order mark leaves.
    Some(decode(&bytes).replace('\0', "").replace("\r\n", "\n").replace('\r', "\n"))
}

/// UTF-8, or what a byte order mark names.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub fn settings(path: &str, text: &str) -> Vec<Setting> {
    let name = file_name(path);
    if name.ends_with("netrc") {
        let words: Vec<&str> = text.split_whitespace().collect();
        let passwords = words.windows(2).filter(|pair| pair[0] == "password");
        return passwords.map(|pair| setting("password", pair[1].trim_matches('"'))).collect();
    }
    if name == ".pgpass" {
        let passwords = text.lines().filter_map(|line| line.splitn(5, ':').nth(4));
        return passwords.map(|password| setting("password", password)).collect();
    }
    let is_one_word = text.split_whitespace().count() == 1;
    if is_one_word && (name.ends_with(".key") || name.ends_with("token")) {
        return vec![setting("key", text)];
    }
    json_settings(text).unwrap_or_else(|| assignments(text))
}

/// Every string of a JSON object, under the name of the nearest key.
pub fn json_settings(text: &str) -> Option<Vec<Setting>> {
    fn collect(name: &str, value: &Value, settings: &mut Vec<Setting>) {
        match value {
            Value::String(text) => settings.push(setting(name, text)),
            Value::Array(items) => items.iter().for_each(|item| collect(name, item, settings)),
            Value::Object(members) => {
                members.iter().for_each(|(name, member)| collect(name, member, settings))
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut settings = Vec::new();
    collect("", &serde_json::from_str(text).ok()?, &mut settings);
    Some(settings)
}

/// `NAME=value` and `name: value`. Every line is tried, also inside quotes, so that a stray quote hides no later setting.
fn assignments(text: &str) -> Vec<Setting> {
    let mut settings = Vec::new();
    let mut rest = text;
    for line in text.split_inclusive('\n') {
        if let Some(block) = yaml_block(line, &rest[line.len()..]) {
            settings.push(block);
        } else if let Some(at) = [line.find('='), line.find(": ")].into_iter().flatten().min() {
            let name = line[..at].trim();
            settings.push(Setting {
                name: name.trim_start_matches(['#', ';', ' ']).trim_start_matches("export ").to_owned(),
                value: first_value(rest[at + 1..].trim_start_matches([' ', '\t'])).to_owned(),
                is_comment: name.starts_with(['#', ';']),
            });
        }
        rest = &rest[line.len()..];
    }
    settings
}

/// A YAML key whose value is the lines below it: a block of text, or a list.
fn yaml_block(line: &str, below: &str) -> Option<Setting> {
    let (name, sign) = line.split_once(':')?;
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines: Vec<&str> = match sign.trim().trim_end_matches(['-', '+']) {
        "|" | ">" => below.lines().take_while(|next| indent(next) > indent(line)).map(str::trim).collect(),
        "" => below.lines().map_while(|next| next.trim().strip_prefix("- ")).map(first_value).collect(),
        _ => return None,
    };
    Some(setting(name.trim(), &lines.join("\n")))
}

/// What quotes enclose, over any number of lines, or else the line up to a comment.
fn first_value(text: &str) -> &str {
    for quote in ["\"\"\"", "'''", "\"", "'", "`"] {
        let Some(inner) = text.strip_prefix(quote) else { continue };
        if let Some((end, _)) = inner.match_indices(quote).find(|(at, _)| !inner[..*at].ends_with('\\')) {
            return &inner[..end];
        }
    }
    let line = text.lines().next().unwrap_or(text);
    let value = line.split_once(" #").map_or(line, |(value, _)| value);
    value.trim().trim_matches(['"', '\'', ';'])
}

fn setting(name: &str, value: &str) -> Setting {
    Setting { name: name.to_owned(), value: value.to_owned(), is_comment: false }
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
