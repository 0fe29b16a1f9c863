//! The pinned pi, set up to talk to the scripted model.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;

use super::model::{Model, OUTPUT_TOKENS};
use super::sandbox::Ran;

/// pi's default model. `mock/m2` and `mock/m3` exist too, and a request names them `m1`, `m2` and `m3`.
pub const MODEL: &str = "mock/m1";

/// Gives `home` a pi that is logged in to `model`, and returns the folder to put on PATH.
pub fn install(home: &Path, model: &Model) -> PathBuf {
    log_in(home, model);
    launcher(home)
}

/// Writes `pi` to `home/bin` and returns that folder. Node 22 stays off the PATH of the agents' commands.
pub fn launcher(home: &Path) -> PathBuf {
    // glla asks before every run, and each answer would cost a whole start of pi.
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let home = tempfile::tempdir().unwrap();
        let mut pi = Command::new("/bin/sh");
        pi.args(["-c", &format!("{} --version", start())]).env_clear().env("HOME", home.path());
        Ran::of(pi.current_dir(home.path())).ok().stdout.trim().to_owned()
    });
    let command = format!("[ \"$*\" != --version ] || exec echo {}\n{} \"$@\"", *VERSION, start());
    script(&home.join("bin/pi"), &command);
    home.join("bin")
}

/// The shell command that becomes pi.
fn start() -> String {
    let cli = quoted(&installed("pi", "@earendil-works/pi-coding-agent/dist/bundle/cli.js"));
    // Node checks each entry against its source, so all tests can share what it has compiled.
    let cache = quoted(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("node-compile-cache"));
    format!("PI_OFFLINE=1 PI_SKIP_VERSION_CHECK=1 NODE_COMPILE_CACHE={cache} exec {} {cli}", quoted(&node()))
}

/// Writes pi's models and settings. Every answer costs `model::COST`.
pub fn log_in(home: &Path, model: &Model) {
    let cost = json!({"input": 10, "output": 50, "cacheRead": 1, "cacheWrite": 10});
    // pi takes a reply that is cut off short of `maxTokens` for a full context.
    let models = ["m1", "m2", "m3"]
        .map(|id| json!({"id": id, "reasoning": true, "maxTokens": OUTPUT_TOKENS, "cost": cost}));
    let provider = json!({"baseUrl": format!("{}/v1", model.url()), "api": "openai-completions", "apiKey": "dummy", "models": models});
    // With so little kept, even a short conversation can be compacted.
    let settings =
        json!({"defaultProvider": "mock", "defaultModel": "m1", "compaction": {"keepRecentTokens": 1}});
    let folder = agent_dir(home);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("models.json"), json!({"providers": {"mock": provider}}).to_string()).unwrap();
    fs::write(folder.join("settings.json"), settings.to_string()).unwrap();
}

/// Where pi looks for the user's settings, extensions, skills and context files.
pub fn agent_dir(home: &Path) -> PathBuf {
    home.join(".pi/agent")
}

pub fn node() -> PathBuf {
    installed("pi", ".bin/node")
}

/// A file of the packages that are pinned under `tests/<folder>`.
pub fn installed(folder: &str, file: &str) -> PathBuf {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder).join("node_modules").join(file);
    assert!(path.exists(), "{} is missing; tests/run installs it", path.display());
    path
}

/// Writes an executable shell script.
pub fn script(path: &Path, body: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// A path as one word of a shell command.
pub fn quoted(path: &Path) -> String {
    shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned()
}
