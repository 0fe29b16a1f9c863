//! Finds the paths in an agent's command, which are meant from the worktree.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

const INTERPRETERS: [&str; 12] =
    ["sh", "bash", "dash", "zsh", "fish", "python", "node", "ruby", "perl", "php", "lua", "Rscript"];

pub(super) struct Invocation<'a> {
    command: &'a [String],
    is_shell_line: bool,
    /// The command's words, or those of its shell line.
    words: Vec<&'a str>,
    /// The words that are surely a program and its arguments. A shell line's later ones may name its output.
    call: Range<usize>,
}

impl<'a> Invocation<'a> {
    pub fn of(command: &'a [String]) -> Self {
        let words: Vec<&str> = command.iter().map(String::as_str).collect();
        let ["sh" | "bash", "-c", line, ..] = words[..] else {
            return Self { command, is_shell_line: false, call: 0..words.len(), words };
        };
        let words: Vec<&str> = line.split(' ').collect();
        let is_plain =
            |word: &&&str| word.chars().all(|letter| letter.is_alphanumeric() || "-_./=:,+".contains(letter));
        let end = words.iter().take_while(is_plain).count();
        let start =
            words[..end].iter().take_while(|word| word.is_empty() || word.contains('=') || **word == "exec");
        Self { command, is_shell_line: true, call: start.count()..end, words }
    }

    pub fn missing_script(&self, worktree: &Path) -> Option<&'a str> {
        let script = self.words[self.script()?];
        // A shell also looks on PATH, and node adds the extension.
        let exists = |name: &str| worktree.join(name).exists();
        (!exists(script) && !exists(&format!("{script}.js")) && which::which(script).is_err())
            .then_some(script)
    }

    /// The program's arguments, for a run in another folder than the worktree.
    pub fn anchored_arguments(&self, worktree: &Path) -> Vec<OsString> {
        let anchored = self.words.iter().enumerate().map(|(position, word)| {
            // A bare word may be a subcommand that a file happens to share its name with.
            let is_path = word.contains('/') || (position > self.call.start && word.contains('.'));
            let is_ours = self.call.contains(&position) && (is_path || self.script() == Some(position));
            Some(worktree.join(word)).filter(|path| is_ours && path.is_file()).ok_or(*word)
        });
        if !self.is_shell_line {
            return anchored.skip(1).map(|word| word.map_or_else(OsString::from, OsString::from)).collect();
        }
        let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
        let line: Vec<String> =
            anchored.map(|word| word.map_or_else(str::to_owned, |path| quoted(&path))).collect();
        let mut arguments: Vec<OsString> = self.command[1..].iter().map(OsString::from).collect();
        arguments[1] = line.join(" ").into();
        arguments
    }

    /// The position of the script that an interpreter is given, as in `python3 -u audit.py`.
    fn script(&self) -> Option<usize> {
        let mut positions = self.call.clone();
        let name = Path::new(self.words[positions.next()?]).file_name()?.to_str()?;
        let name = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
        let operand = positions.find(|position| !["", "-u", "-x", "--"].contains(&self.words[*position]))?;
        (INTERPRETERS.contains(&name) && !self.words[operand].starts_with('-')).then_some(operand)
    }
}
