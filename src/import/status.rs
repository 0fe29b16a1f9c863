//! What other tools' words and signs say of an item: open, done or given up.

use super::names::plain_name;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Open,
    Done,
    Dropped,
}

pub const TICKS: [char; 4] = ['✅', '☑', '✔', '✓'];
const OPEN_SIGNS: [char; 10] = ['⬜', '☐', '🔲', '❌', '🚧', '⏳', '🔄', '🟡', '🔴', '📋'];

/// Each word is in lower case, without spaces and hyphens.
const WORDS: [(Status, &str); 3] = [
    (
        Status::Done,
        "done complete completed finished closed resolved fixed shipped released merged implemented delivered \
         passed passing verified archive archived terminé fait erledigt fertig hecho completado concluído готово \
         完成 已完成 完了 완료",
    ),
    (
        Status::Dropped,
        "cancelled canceled rejected declined dropped abandoned discarded withdrawn obsolete superseded duplicate \
         deleted tombstone wontdo wontfix willnotdo notdoing notplanned",
    ),
    (
        Status::Open,
        "open todo pending new next upnext ready readyfordev backlog planned queued draft drafted proposed approved \
         notstarted notdone incomplete remaining started inprogress doing wip active partial review inreview \
         readyforreview testing failed failing blocked waiting",
    ),
];

impl Status {
    /// Reads a field's value, such as `in_progress`, `✅`, `[x]` or `Done on 4 May`.
    pub fn of(value: &str) -> Option<Self> {
        const LONGEST: usize = 200;
        let value = value[..value.floor_char_boundary(LONGEST)].trim().trim_matches(['*', '`']);
        match value {
            "[x]" | "[X]" | "100%" => return Some(Self::Done),
            "[ ]" => return Some(Self::Open),
            _ => {}
        }
        // "3/5 done" is not done.
        if value.trim_start_matches(|letter: char| !letter.is_alphanumeric()).starts_with(char::is_numeric) {
            return value.starts_with(TICKS).then_some(Self::Done);
        }
        let name = plain_name(&value.replace('_', " "));
        let is_remark = |word: &&str| {
            word.starts_with(char::is_numeric) || ["-", "on", "in", "by", "at", "as", "via"].contains(word)
        };
        let first = name.split(' ').take(1);
        let words = first.chain(name.split(' ').skip(1).take_while(|word| !is_remark(word)));
        if let Some(status) = Self::of_word(&name).or_else(|| Self::of_word(&words.collect::<String>())) {
            Some(status)
        } else if value.starts_with(TICKS) {
            Some(Self::Done)
        } else {
            value.starts_with(OPEN_SIGNS).then_some(Self::Open)
        }
    }

    /// Reads the name of a heading, a list or a column, such as `Completed tasks`. `Complete the parser` says nothing.
    pub fn of_group(name: &str) -> Option<Self> {
        const FILLERS: &str =
            "tasks items work features ideas issues stories bugs recently already this week sprint";
        let name = plain_name(&name.replace('_', " "));
        let words = name.split(' ').filter(|word| !is_among(word, FILLERS));
        Self::of_word(&words.collect::<String>())
    }

    pub fn of_word(word: &str) -> Option<Self> {
        let word = word.to_lowercase().replace([' ', '-', '\'', '’'], "");
        WORDS.iter().find(|(_, words)| is_among(&word, words)).map(|(status, _)| *status)
    }
}

/// Whether a list of words with spaces between them has this one.
pub fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}
