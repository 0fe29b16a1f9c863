//! A sandbox in which the real test runners work.

use std::fs;
use std::os::unix::fs::symlink;

use super::sandbox::Sandbox;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The files are not committed.
pub fn with_runners(files: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = Sandbox::empty("a project");
    let programs = ["runners/node_modules/.bin", "pi/node_modules/.bin", ".tools/python/bin"];
    let path = programs.map(|folder| format!("{ROOT}/tests/{folder}:")).concat();
    sandbox.env[0].1.insert_str(0, &path);
    let home = std::env::home_dir().unwrap();
    let rustup = std::env::var("RUSTUP_HOME").unwrap_or(format!("{}/.rustup", home.display()));
    let variables = [
        ("CI", "true".to_owned()),
        ("PYTHONPATH", format!("{ROOT}/tests/.tools/python")),
        ("RUSTUP_HOME", rustup),
        // Go takes half a minute to compile its standard library.
        ("GOCACHE", format!("{}/go", env!("CARGO_TARGET_TMPDIR"))),
        ("GOPROXY", "off".to_owned()),
    ];
    sandbox.env.extend(variables.map(|(name, value)| (name.to_owned(), value)));
    // Node finds it from the project and from the review checkout alike.
    fs::create_dir(sandbox.dir.join("node_modules")).unwrap();
    symlink(format!("{ROOT}/tests/runners/node_modules/vitest"), sandbox.dir.join("node_modules/vitest"))
        .unwrap();
    for (path, content) in files {
        sandbox.write(path, content);
    }
    sandbox
}
