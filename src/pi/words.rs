//! The words of a slash command. Quotes group words as in a shell, but an apostrophe is a letter and nothing expands.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq)]
pub struct Word {
    /// Without the quotes around it, or around its value after `=`.
    pub text: String,
    pub span: Range<usize>,
    /// Whether quotes hold the whole of it.
    pub is_quoted: bool,
}

const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
/// A command may also be given as a code span: ``measure=`wc -l < a` ``.
const CODE: (char, char) = ('`', '`');

pub fn split(typed: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut end = 0;
    while let Some(start) = typed[end..].find(|letter: char| !letter.is_whitespace()).map(|at| end + at) {
        let rest = &typed[start..];
        let bare = rest.split(char::is_whitespace).next().unwrap_or(rest);
        let whole = QUOTES.into_iter().find_map(|pair| quoted(rest, pair));
        let is_quoted = whole.is_some();
        let keyed = || {
            let (key, value) = rest.split_at(bare.find('=')? + 1);
            let (text, length) = QUOTES.into_iter().chain([CODE]).find_map(|pair| quoted(value, pair))?;
            Some((format!("{key}{text}"), key.len() + length))
        };
        let (text, length) = whole.or_else(keyed).unwrap_or_else(|| (bare.to_owned(), bare.len()));
        end = start + length;
        words.push(Word { text, span: start..end, is_quoted });
    }
    words
}

/// What the quotes that open `text` hold, and how long they are with it. People nest the same quotes unescaped.
fn quoted(text: &str, (opening, closing): (char, char)) -> Option<(String, usize)> {
    let mut letters = text.char_indices().peekable();
    letters.next_if(|(_, letter)| *letter == opening)?;
    let (mut held, mut is_nested) = (String::new(), false);
    while let Some((at, letter)) = letters.next() {
        if letter == '\\' && letters.next_if(|(_, next)| *next == closing && closing == '"').is_some() {
            held.push(closing);
            continue;
        }
        let next = letters.peek().map(|(_, next)| *next);
        if letter == closing && is_nested {
            is_nested = false;
        } else if letter == opening && next.is_some() && held.ends_with([' ', '\n', '=', '(']) {
            is_nested = true;
        } else if letter == closing && next.is_none_or(char::is_whitespace) {
            return Some((held, at + letter.len_utf8()));
        }
        held.push(letter);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(typed: &str, expected: &[&str]) {
        assert_eq!(split(typed).into_iter().map(|word| word.text).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn quotes_group_words_and_values() {
        check(r#" "a b"  measure="wc -l < $F" x='1 2' "#, &["a b", "measure=wc -l < $F", "x=1 2"]);
        check("“缩小 体积” measure=`du -s .`", &["缩小 体积", "measure=du -s ."]);
        check(r#"m="grep -c \"a b\" c\d" """#, &[r#"m=grep -c "a b" c\d"#, ""]);
    }

    #[test]
    fn nested_quotes_and_apostrophes_stay() {
        check(r#"m="grep -c "a b" f | tr -d " "" d=min"#, &[r#"m=grep -c "a b" f | tr -d " ""#, "d=min"]);
        check("the user's 'own file' isn't \"open", &["the", "user's", "own file", "isn't", "\"open"]);
    }

    #[test]
    fn the_spans_cover_all_but_the_blanks() {
        let mut random = fastrand::Rng::with_seed(6);
        let letters: Vec<char> = "\"'“”`\\= \na中".chars().collect();
        for _ in 0..5000 {
            let typed: String =
                (0..random.usize(..14)).map(|_| letters[random.usize(..letters.len())]).collect();
            let covered: String = split(&typed).into_iter().map(|word| &typed[word.span]).collect();
            assert_eq!(covered.replace([' ', '\n'], ""), typed.replace([' ', '\n'], ""));
        }
    }
}
