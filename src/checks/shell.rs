//! How a plan's command is given to bash.
//!
//! `pipefail` keeps `cargo test | tee log` honest, but it breaks `cmd | grep -q x`: grep leaves at the first match, `cmd`
//! dies of the closed pipe, and the pipeline fails, or under `!` passes. So each such reader is made to take all of its input.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::process::{Exit, Launch};

/// After 16 MiB more the input is taken to be endless, as that of `yes | head` is, and the signal ends the shell.
const READ_ALL: &str = "glla_read_all() { local status=0; \"$@\" || status=$?; exec >/dev/null; \
    if [ $(head -c 16777216 | wc -c) -eq 16777216 ]; then kill -USR2 $$; fi; return $status; }; ";
pub const ENDLESS_INPUT: Exit = Exit::Signal(libc::SIGUSR2);

/// `pipefail` gives the last failure, so in `lint | grep -c x` grep's 1 would hide the linter's crash.
const WORST_STATUS: &str =
    "trap 'for status in \"${PIPESTATUS[@]}\"; do [ $status -le 1 ] || exit $status; done' EXIT; ";

/// After a `|`: variables, then a program that may stop reading. The rest tells it from a `case` pattern.
static READER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let space = r"(?:[ \t\n]|\\\n)";
    let path = "(?:[a-z/]*/)?";
    Regex::new(&format!(
        r"^&?{space}*(?:[A-Z_]+=[-.0-9A-Za-z_]* +)*({path}(?:(?:[efz]?grep|rg|sed|[gm]?awk){space}+[^ |)]|head(?:[ \t\n;|)>`]|$)))"
    ))
    .ok()
});

/// A command that fails if any part of it does.
pub fn strict(command: &str, folder: &Path) -> Launch {
    Launch::shell(&script(command), folder)
}

/// The same for a measure, whose status must tell a crash from a count of nothing.
pub fn measure(command: &str, folder: &Path) -> Launch {
    Launch::shell(&format!("{WORST_STATUS}{}", script(command)), folder)
}

/// A command as a person's own shell would judge it, for one that ended with `ENDLESS_INPUT`.
pub fn without_pipefail(command: &str, folder: &Path) -> Launch {
    Launch::new("bash", folder).args(["-e", "-c", "--", command])
}

/// Some runners name a program on one stream and its tests on the other, so the order of the two must be kept.
pub fn merge_streams(launch: &mut Launch) {
    if let Some(script) = launch.args.last_mut() {
        *script = [OsStr::new("exec 2>&1; "), script].join(OsStr::new(""));
    }
}

/// Whether a test runner's output passes through a filter, as in `cargo test | tail`, so that only a part of it shows.
pub fn filters_tests(command: &str) -> bool {
    pipes(command).into_iter().any(|after_pipe| {
        let before = command[..after_pipe].replace("2>&1", "");
        let writer = before.rsplit([';', '&', '\n']).next().unwrap_or_default();
        let reader = command[after_pipe..].trim_start_matches('&').split_whitespace().next();
        reader == Some("tail") || (writer.contains("test") && !matches!(reader, Some("tee" | "cat")))
    })
}

fn script(command: &str) -> String {
    let mut script = command.to_owned();
    for after_pipe in pipes(command).into_iter().rev() {
        let reader = READER.as_ref().and_then(|reader| reader.captures(&command[after_pipe..])?.get(1));
        if let Some(reader) = reader {
            script.insert_str(after_pipe + reader.start(), "glla_read_all ");
        }
    }
    if script == command { script } else { format!("{READ_ALL}{script}") }
}

/// The place after each `|` that is in no quotation, comment or here-document.
fn pipes(command: &str) -> Vec<usize> {
    let bytes = command.as_bytes();
    let past = |from: usize, end: &str| {
        command.get(from..).and_then(|rest| rest.find(end)).map_or(bytes.len(), |at| from + at + end.len())
    };
    let mut pipes = Vec::new();
    // The quotation marks and parentheses that are open.
    let mut open = Vec::new();
    let mut document_end: Option<&str> = None;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let starts_word = at == 0 || bytes[at - 1].is_ascii_whitespace();
        at += 1;
        let is_quoted = open.last() == Some(&b'"');
        match (byte, bytes.get(at)) {
            (b'\\', _) => at += 1,
            (b'"', _) if is_quoted => drop(open.pop()),
            (b'$', Some(b'(')) if is_quoted => {
                open.push(b'(');
                at += 1;
            }
            _ if is_quoted => {}
            (b'"' | b'(', _) => open.push(byte),
            (b')', _) => drop(open.pop()),
            (b'\'', _) => at = past(at, "'"),
            (b'#', _) if starts_word => at = command[at..].find('\n').map_or(bytes.len(), |end| at + end),
            (b'<', Some(b'<')) if bytes.get(at + 1) == Some(&b'<') => at += 2,
            (b'<', Some(b'<')) => {
                let word = command[at + 1..].trim_start_matches(['-', ' ', '\'', '"', '\\']);
                document_end = word.split([' ', '\n', '\'', '"', '|', ';', ')']).next();
            }
            (b'\n', _) => {
                if let Some(end) = document_end.take() {
                    at = past(at, &format!("{end}\n"));
                }
            }
            (b'|' | b'>', Some(b'|')) => at += 1,
            (b'|', _) => pipes.push(at),
            _ => {}
        }
    }
    pipes
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn status(launch: Launch) -> Exit {
        Command::new(launch.program).args(launch.args).output().unwrap().status.into()
    }

    #[test]
    fn a_reader_that_leaves_early_gives_the_answer_that_its_author_meant() {
        let rows = [
            ("seq 300000 | grep -q 7", true),
            ("! seq 300000 | grep -q 7", false),
            ("! seq 300000 | grep -q x", true),
            ("seq 300000|head", true),
            ("seq 300000 |& LC_ALL=C grep -m1 7 | head -1", true),
            ("test \"$(seq 300000 | head -1)\" = 1; first=$(seq 300000 | sed 1q)", true),
            ("if seq 300000 |\n  grep -q 7; then exit 1; fi", false),
            ("(seq 300000; exit 3) | grep -q 7", false),
            ("(seq 300000; exit 3) | head -1", false),
            ("false | tee /dev/null", false),
            ("test $(seq 3 | while read n; do grep -c '' /dev/null || true; done | wc -l) = 3", true),
        ];
        for (command, passes) in rows {
            assert_eq!(status(strict(command, Path::new("."))).success(), passes, "{command}");
        }
    }

    #[test]
    fn an_endless_input_is_noticed_even_under_a_negation() {
        for (command, passes) in [("yes | head -1", true), ("! yes | grep -q y", false)] {
            assert_eq!(status(strict(command, Path::new("."))), ENDLESS_INPUT);
            assert_eq!(status(without_pipefail(command, Path::new("."))).success(), passes);
        }
    }

    #[test]
    fn text_that_only_looks_like_a_pipe_is_left_alone() {
        let commands = [
            "echo 'a | head -1' \"b | grep -q c\" d \\| head # e | head",
            "false || grep -q a b",
            "cat <<'END'\na | head -1\nEND\n",
            "case $x in awk|sed|grep) ;; esac",
            "a | header; é | \\é '",
        ];
        for command in commands {
            assert_eq!(script(command), command);
        }
    }

    #[test]
    fn a_filter_after_a_test_runner_is_noticed() {
        for command in
            ["make check | tail -5", "cargo test 2>&1 | head", "go test ./... | tee log | grep -v ok"]
        {
            assert!(filters_tests(command), "{command}");
        }
        for command in ["cargo test |& tee log", "cargo test && ls | head", "go test -run 'A|B' || true"] {
            assert!(!filters_tests(command), "{command}");
        }
    }

    #[test]
    fn a_measure_exits_with_its_worst_status() {
        for (command, exit) in [("(exit 2) | grep -c x", 2), ("true | grep -c x", 1), ("echo 3", 0)] {
            assert_eq!(status(measure(command, Path::new("."))), Exit::Code(exit), "{command}");
        }
    }
}
