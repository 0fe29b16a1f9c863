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
         deleted tombstone wontdo wontfix wontimplement willnotdo notdoing notplanned decidedagainst",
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
        let first = name.split(' ').take(1);
        let words = first.chain(name.split(' ').skip(1).take_while(|word| !is_remark(word)));
        let said = Self::of_word(&name).or_else(|| Self::of_word(&words.collect::<String>()));
        if said.is_none_or(|said| said == Self::Done) && is_hedged(value) {
            None
        } else if said.is_some() {
            said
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
        // These go only with a word for what is over, since `Proposed changes` is no list of work.
        const WITH_OUTCOME: &str = "proposals suggestions requests options approaches alternatives milestones phases \
goals steps changes things tickets considered and what whats is so far previously";
        let name = plain_name(&name.replace('_', " "));
        let words = name.split(' ').filter(|word| !is_among(word, FILLERS));
        let bare =
            words.clone().take_while(|word| !is_remark(word)).filter(|word| !is_among(word, WITH_OUTCOME));
        let outcome = Self::of_outcome(&bare.collect::<String>())
            .filter(|said| *said != Self::Done || !is_hedged(&name));
        Self::of_word(&words.collect::<String>()).or(outcome)
    }

    /// Reads only a word that cannot be an order: `completed` and `done`, but not `complete` or `archive`.
    pub fn of_outcome(word: &str) -> Option<Self> {
        let word = word.to_lowercase();
        let is_outcome = word.ends_with("ed") || word == "done" || word.starts_with("won");
        Self::of_word(&word).filter(|status| is_outcome && *status != Self::Open)
    }

    pub fn of_word(word: &str) -> Option<Self> {
        let word = word.to_lowercase().replace([' ', '-', '\'', '’'], "");
        WORDS.iter().find(|(_, words)| is_among(&word, words)).map(|(status, _)| *status)
    }
}

/// Whether a word starts what may follow a status, as in `Fixed in 2.0`.
fn is_remark(word: &str) -> bool {
    word.starts_with(char::is_numeric) || is_among(word, "- on in by at as via since because")
}

/// Whether a status is like `Done in part` or `Done?`.
fn is_hedged(value: &str) -> bool {
    let value = value.to_lowercase();
    let mut words = value.split(|letter: char| !letter.is_alphabetic());
    value.ends_with('?')
        || value.ends_with("in part")
        || words.any(|word| is_among(word, "partly partially mostly except"))
}

/// Whether a list of words with spaces between them has this one.
pub fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}
