//! How a plan's command is given to bash.
//!
//! `pipefail` keeps `cargo test | tee log` honest, but it breaks `cmd | grep -q x`: grep leaves at the first match, `cmd`
//! dies of the closed pipe, and the pipeline fails, or under `!` passes. So every pipe gets a relay, which takes all of
//! `cmd`'s output whether or not the reader stays.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::pipes::{self, Pipe};
use crate::process::{Exit, Launch};

/// After 128 MiB more the input is taken to be endless, as that of `yes | head` is. The relay's argument is then run.
const RELAY: &str = "glla_relay() { cat 2>/dev/null && return; exec >/dev/null; \
    if [ $(head -c 134217728 | wc -c) -eq 134217728 ]; then \"$@\"; fi; }; ";
/// Forgives a writer its death by SIGPIPE, and nothing else.
const ENDLESS: &str =
    "glla_endless() { local status=0; \"$@\" || status=$?; [ $status = 141 ] || return $status; }; ";
pub const ENDLESS_INPUT: Exit = Exit::Signal(libc::SIGUSR2);

static SEARCH: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)\b([a-z]?grep|rg|ag|diff)\b").ok());

/// What becomes of a pipe whose input does not end.
#[derive(Clone, Copy, PartialEq)]
pub enum Endless {
    /// The command ends with `ENDLESS_INPUT`.
    Stop,
    /// A writer that is one plain command is cut off, and has not failed. This changes how it is called, so it is
    /// only for a second try.
    CutOff,
}

/// A command that fails if any part of it does.
pub fn strict(command: &str, folder: &Path, endless: Endless) -> Launch {
    Launch::shell(&script(command, endless), folder)
}

/// The same for a measure, whose status must tell a crash from a count of nothing.
pub fn measure(command: &str, folder: &Path, endless: Endless) -> Launch {
    // `pipefail` gives the last failure, so in `lint | grep -c x` grep's 1 would hide the linter's crash. Python and
    // Node crash with 1, so at the head of a pipe only a search may mean "nothing found" by it.
    let head = pipes::of(command).first().map(|pipe| &command[..pipe.end]);
    let is_search = head.is_none_or(|head| SEARCH.as_ref().is_some_and(|search| search.is_match(head)));
    let of_head = if is_search { "" } else { "; [ $# = 1 ] || [ $1 = 0 ] || exit 2" };
    let worst = format!(
        "trap 'set -- \"${{PIPESTATUS[@]}}\"; for status; do [ $status -le 1 ] || exit $status; done{of_head}' EXIT; "
    );
    Launch::shell(&(worst + &script(command, endless)), folder)
}

/// Some runners name a program on one stream and its tests on the other, so the order of the two must be kept.
pub fn merge_streams(launch: &mut Launch) {
    if let Some(script) = launch.args.last_mut() {
        *script = [OsStr::new("exec 2>&1; "), script].join(OsStr::new(""));
    }
}

fn script(command: &str, endless: Endless) -> String {
    let pipes = pipes::of(command);
    // A command that reads each stage's status counts on their places.
    if pipes.is_empty() || command.contains("PIPESTATUS") {
        return command.to_owned();
    }
    let mut insertions = Vec::new();
    for Pipe { end, writer } in pipes {
        match writer {
            Some(writer) if endless == Endless::CutOff => {
                insertions.extend([(writer, "glla_endless "), (end, " glla_relay true |")]);
            }
            Some(_) | None => insertions.push((end, " glla_relay kill -USR2 $$ |")),
        }
    }
    insertions.sort_by_key(|(at, _)| *at);
    let mut script = command.to_owned();
    for (at, words) in insertions.into_iter().rev() {
        script.insert_str(at, words);
    }
    format!("{RELAY}{ENDLESS}{script}")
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
            ("! seq 300000 | (grep -q 7)", false),
            ("! seq 300000 | env LC_ALL=C \\grep -q 7", false),
            ("! seq 300000 | { read -r first; }", false),
            ("! seq 300000 | grep -q x", true),
            ("seq 300000|head", true),
            ("seq 300000 |& LC_ALL=C grep -m1 7 | head -1", true),
            ("test \"$(seq 300000 | head -1)\" = 1; first=$(seq 300000 | sed 1q)", true),
            ("if seq 300000 | # why\n  grep -q 7; then exit 1; fi", false),
            ("(seq 300000; exit 3) | grep -q 7", false),
            ("(head -c 20000000 /dev/zero; exit 3) | head -c 1", false),
            ("false | tee /dev/null", false),
            ("true | false || test ${PIPESTATUS[1]} = 1", true),
            ("case a in a|b) seq 300000 | head -1;; esac", true),
            ("test $(seq 3 | while read n; do grep -c '' /dev/null || true; done | wc -l) = 3", true),
        ];
        for (command, passes) in rows {
            assert_eq!(status(strict(command, Path::new("."), Endless::Stop)).success(), passes, "{command}");
        }
    }

    #[test]
    fn an_endless_input_is_noticed_and_cutting_it_off_hides_no_other_failure() {
        let rows = [
            ("yes 2>&1 | cat | head -1", Exit::Code(0)),
            ("! A=b yes | grep -q y", Exit::Code(1)),
            ("line=$(yes | head -1); false | tee /dev/null", Exit::Code(1)),
            ("! (yes) | grep -q y", ENDLESS_INPUT),
        ];
        for (command, exit) in rows {
            assert_eq!(status(strict(command, Path::new("."), Endless::Stop)), ENDLESS_INPUT, "{command}");
            assert_eq!(status(strict(command, Path::new("."), Endless::CutOff)), exit, "{command}");
        }
    }

    #[test]
    fn a_measure_exits_with_its_worst_status_and_only_a_search_may_find_nothing() {
        let rows = [
            ("(exit 2) | grep -c x", 2),
            ("true | grep -c x", 1),
            ("echo 3", 0),
            ("false | grep -c x", 2),
            ("grep x /dev/null | wc -l", 1),
        ];
        for (command, exit) in rows {
            assert_eq!(
                status(measure(command, Path::new("."), Endless::Stop)),
                Exit::Code(exit),
                "{command}"
            );
        }
    }
}
