//! What a bare `start` is to start on: the one clear request among the person's recent messages.

/// A longer message is a discussion.
const LONGEST: usize = 700;

const POLITENESS: &str = "ok okay now please pls kindly just let's lets can could would will you i we want need \
    i'd like to should";
const ACTIONS: &str = "add allow build bump change clean convert create cut deduplicate delete document drop \
    enable extract fix handle implement improve increase make migrate move optimise optimize port reduce refactor \
    remove rename repair replace rewrite shrink simplify speed split support translate update upgrade write";
const POINTERS: &str = "it this that these those them so same the above up too all both one";
const SMALL_TALK: &str =
    "hi hello hey ok okay yes yep sure thanks thank you great good nice cool got it i see";
const QUESTIONS: &str = "what what's why how where where's when which who is are does do did";

/// `None` unless exactly one message asks for work, and no other could add to it or take it back.
pub fn only_clear(messages: &[String]) -> Option<&str> {
    let mut telling =
        messages.iter().map(|message| message.trim()).filter(|message| !asks_for_nothing(message));
    let request = telling.next()?;
    (telling.all(|other| other == request) && is_clear(request)).then_some(request)
}

fn asks_for_nothing(message: &str) -> bool {
    let words = words(message);
    let is_question = words.first().is_some_and(|first| has(QUESTIONS, first))
        && message.strip_suffix('?').is_some_and(|rest| !rest.contains(['?', '\n']) && !rest.contains(". "));
    is_question || words.iter().all(|word| has(SMALL_TALK, word))
}

/// It opens with an action, names what to act on, and is no list of several.
fn is_clear(message: &str) -> bool {
    let words = words(message);
    let mut words = words.iter().skip_while(|word| has(POLITENESS, word));
    let objective = message.lines().take_while(|line| !line.to_lowercase().contains("done when:"));
    message.chars().count() <= LONGEST
        && objective.filter(|line| !line.trim().is_empty()).count() <= 1
        && words.next().is_some_and(|first| has(ACTIONS, first))
        && words.any(|word| !has(POINTERS, word) && !has(POLITENESS, word))
}

fn words(message: &str) -> Vec<String> {
    let words = message.split(|letter: char| !letter.is_alphanumeric() && letter != '\'');
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(messages: &[&str]) -> Option<String> {
        only_clear(&messages.iter().map(|message| (*message).to_owned()).collect::<Vec<_>>())
            .map(str::to_owned)
    }

    #[test]
    fn one_request_is_found_among_questions_and_thanks() {
        let request = "Can you please fix the login redirect?";
        assert_eq!(found(&["hi", "How does login work?", request, "thanks!"]).as_deref(), Some(request));
        assert!(found(&["Add a header row\nDone when:\n- it is first"]).is_some());
    }

    #[test]
    fn anything_less_clear_is_left_to_an_interview() {
        let long = format!("fix {}", "it all and more ".repeat(60));
        let unclear: [&[&str]; 8] = [
            &[],
            &["fix it please"],
            &["fix the login", "add dark mode"],
            &["fix the login", "no, leave that"],
            &["the login is slow"],
            &["fix these:\n- login\n- logout"],
            &["修复登录"],
            &[&long],
        ];
        for messages in unclear {
            assert_eq!(found(messages), None, "{messages:?}");
        }
    }
}
