//! Finds the pipes of a shell command.

use std::sync::LazyLock;

use regex::Regex;

/// Keywords and variables, and then the name of a program.
static PLAIN_COMMAND: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let keyword = r"(?:[!{]|if|then|elif|else|while|until|do|time)[ \t\n]+";
    Regex::new(&format!(
        r"^[ \t\n]*(?:{keyword})*(?:[A-Za-z_]+=[-./0-9A-Za-z_]* +)*([-./0-9A-Za-z_]+)(?:[ \t][^`]*)?$"
    ))
    .ok()
});
/// What follows a bar in a pattern of `case`.
static REST_OF_PATTERN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"^(?: *(?:"[^"]*"|'[^']*'|[^ \n|()"';])+ *\|?)+\)"#).ok());

pub struct Pipe {
    /// The place after its `|` or `|&`.
    pub end: usize,
    /// The place of the writer's name, if the writer is one plain command.
    pub writer: Option<usize>,
}

/// Each `|` that is in no quotation, comment, here-document, test, expansion, sum or pattern.
pub fn of(command: &str) -> Vec<Pipe> {
    let bytes = command.as_bytes();
    let past = |from: usize, end: &str| {
        command.get(from..).and_then(|rest| rest.find(end)).map_or(bytes.len(), |at| from + at + end.len())
    };
    let mut pipes = Vec::new();
    // The quotation marks and parentheses that are open, each with the start of the command that holds it.
    let mut open: Vec<(u8, usize)> = Vec::new();
    let mut document_end: Option<&str> = None;
    let (mut at, mut start) = (0, 0);
    while let Some(&byte) = bytes.get(at) {
        let before = at.checked_sub(1).map_or(b' ', |before| bytes[before]);
        at += 1;
        let is_quoted = open.last().is_some_and(|(sign, _)| *sign == b'"');
        match (byte, bytes.get(at)) {
            (b'\\', _) => at += 1,
            (b'"', _) if is_quoted => drop(open.pop()),
            (b'$', Some(b'(')) if bytes.get(at + 1) == Some(&b'(') => at = past(at, "))"),
            (b'$', Some(b'(')) => {
                at += 1;
                open.push((b'(', std::mem::replace(&mut start, at)));
            }
            _ if is_quoted => {}
            (b'"', _) => open.push((byte, start)),
            (b'$', Some(b'{')) => at = past(at, "}"),
            (b'[', Some(b'[')) if before.is_ascii_whitespace() => at = past(at, " ]]"),
            (b'(', Some(b'(')) => at = past(at, "))"),
            (b'(', _) if b"@*+?!".contains(&before) => at = past(at, ")"),
            (b'(', _) => open.push((byte, std::mem::replace(&mut start, at))),
            (b')', _) => start = open.pop().map_or(at, |(_, outer)| outer),
            (b'\'', _) => at = past(at, "'"),
            (b'#', _) if before.is_ascii_whitespace() => {
                at = command[at..].find('\n').map_or(bytes.len(), |end| at + end)
            }
            (b'<', Some(b'<')) if bytes.get(at + 1) == Some(&b'<') => at += 2,
            (b'<', Some(b'<')) => {
                let word = command[at + 1..].trim_start_matches(['-', ' ', '\'', '"', '\\']);
                document_end = word.split([' ', '\n', '\'', '"', '|', ';', ')']).next();
            }
            (b'\n', _) => {
                if let Some(end) = document_end.take() {
                    at = past(at, &format!("{end}\n"));
                }
                start = at;
            }
            (b'>' | b'<', Some(b'|' | b'&')) | (b'&', Some(b'>')) => at += 1,
            (b'|', Some(b'|')) => {
                at += 1;
                start = at;
            }
            (b';' | b'&', _) => start = at,
            (b'|', _) if is_in_pattern(command, at) => {}
            (b'|', next) => {
                let writer = program_in(&command[start..at - 1]).map(|place| start + place);
                at += usize::from(next == Some(&b'&'));
                pipes.push(Pipe { end: at, writer });
                start = at;
            }
            _ => {}
        }
    }
    pipes
}

/// Whether a test runner's output passes through a filter, as in `cargo test | tail`, so that only a part of it shows.
pub fn filters_tests(command: &str) -> bool {
    of(command).into_iter().any(|Pipe { end: after_pipe, .. }| {
        let before = command[..after_pipe].replace("2>&1", "");
        let writer = before.rsplit([';', '&', '\n']).next().unwrap_or_default();
        let reader = command[after_pipe..].split_whitespace().next();
        reader == Some("tail") || (writer.contains("test") && !matches!(reader, Some("tee" | "cat")))
    })
}

fn is_in_pattern(command: &str, after_bar: usize) -> bool {
    let (before, after) = command.split_at(after_bar);
    before.rfind("case ") > before.rfind("esac")
        && REST_OF_PATTERN.as_ref().is_some_and(|rest| rest.is_match(after))
}

fn program_in(stage: &str) -> Option<usize> {
    let name = PLAIN_COMMAND.as_ref()?.captures(stage)?.get(1)?;
    let is_keyword = ["done", "fi", "esac", "if", "then", "elif", "else", "while", "until", "do", "time"]
        .contains(&name.as_str());
    (!is_keyword).then(|| name.start())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_only_looks_like_a_pipe_is_none() {
        let commands = [
            "echo 'a | head -1' \"b | grep -q c\" d \\| head # e | head",
            "false || grep -q a b >| c",
            "cat <<'END'\na | head -1\nEND\n",
            "case $x in awk|sed | 'a b') ;; esac",
            "[[ $x =~ a|b ]]; echo $((1 | 2)) ${x//|/,} @(a|b); (( x |= 1 ))",
            "é \\é '|",
        ];
        for command in commands {
            assert!(of(command).is_empty(), "{command}");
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
    fn a_writer_is_named_only_if_it_is_one_plain_command() {
        let command =
            "a; if ! X=1 yes \"$(b | c)\" 2>&1 |& tr d e | f; then g; fi | h; (i) | j; echo `k | l`";
        let writers = of(command).into_iter().map(|pipe| pipe.writer.map_or("-", |at| &command[at..=at]));
        assert_eq!(writers.collect::<String>(), "byt---");
    }
}
