//! Tells a provider's error from the other text that an agent prints, such as its reply or code that it read.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

/// In bytes. A provider's error is short.
const LONGEST_ERROR: usize = 4000;

/// Whether the text is a provider's error and nothing else.
pub(super) fn is_provider_error(text: &str) -> bool {
    // Gemini says this before anything else.
    let text = text.trim().trim_start_matches("Loaded cached credentials.").trim_start();
    text.len() <= LONGEST_ERROR
        && text.lines().next().is_some_and(opens_error)
        && text.lines().all(|line| opens_error(line) || continues(line))
}

/// The last thing that a failed program said, unless that is a piece of some file.
pub(super) fn last_statement(output: &str) -> Option<&str> {
    static SOURCE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"^\S+\.[a-z]+[:-][0-9]*[:-]?\s|^\S+\.[a-z]+:[0-9]+:|^[-+#/0-9]+\s|\w\(["'`]|\s=\s"#)
    });
    let output = output.trim_end();
    let mut start = output.len();
    for line in output.split_inclusive('\n').rev() {
        start -= line.len();
        if opens_error(line) {
            return Some(&output[start..]);
        }
        if !continues(line) {
            return (!SOURCE.is_match(line)).then(|| line.trim_end());
        }
    }
    None
}

/// A sentence about an error, such as `404 pages now render`, opens none.
fn opens_error(line: &str) -> bool {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?x) ^ (?:\[[^\]]*\]\s*|[✕✖■⚠]\s*)? \[? (?:
                api\ error\s?[:(\]] | error\ when\ talking\ to\ | \{\s*"(?:type":\s*")?error"
              | [\w.]* (?:ratelimit|authentication|api(?:connection|status|timeout)?|quota|serviceunavailable) error [:(]
              | (?:(?:fatal\ |stream\ )?error:\ *)? (?:
                    (?:unexpected\ status|http|error\ code:?) \ [45][0-9][0-9] \b
                  | [45][0-9][0-9] (?: :\ | \ \{ )
                  | you(?:['’]ve|\ have|['’]re|\ are)?\ (?:hit|reached|exceeded|exhausted|out\ of)\ (?:your|extra|credits)
                  | stream\ disconnected\ before | exceeded\ retry\ limit | there['’]s\ an\ issue\ with\ the\ selected\ model
                  | (?:[45][0-9][0-9]\ )? (?:
                        (?:claude\ ai\ )?(?:usage|rate|session|weekly|5-hour)\ limit(?:\ reached|\ exceeded)?
                      | quota\ exceeded | too\ many\ requests | overloaded | unauthorized | bad\ gateway
                      | service\ unavailable | internal\ server\ error | invalid\ api\ key | not\ logged\ in
                      | (?:your\ )?credit\ balance\ is\ too\ low | request\ timed\ out | connection\ error
                      | prompt\ is\ too\ long | insufficient\ (?:credits|balance|quota) | fetch\ failed
                    | provider\ returned\ (?:an\ )?error | execution\ error
                    | (?:your|this)\ organization\ has\ been\ disabled
                    ) (?: \s*$ | [.,;:|] | \ [·∙({-] | \ for\ | \ to\ access ) )
              | error:\ .* (?:rate[\ _]limit|quota|usage\ limit|overloaded|api\ key|model\ is\ not\ supported) )"#,
        )
    });
    ERROR.is_match(line)
}

/// The body, stack or advice that follows an error's first line, or a program's footer.
fn continues(line: &str) -> bool {
    static MORE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"^(?:\s|$|[{}\]"]|https?://|please |try again|your limit |request[ _-]id|tokens used|node\.js v|an unexpected critical error)"#,
        )
    });
    MORE.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_providers_error_is_told_from_a_reply_about_one() {
        for error in [
            "API Error: 529 overloaded\n",
            "You've hit your session limit · resets 2:25pm (Europe/Paris)",
            "[2027-01-01T00:00:00] ERROR: You've hit your usage limit. Try again at 2:25 PM.\ntokens used: 12",
            "Claude AI usage limit reached|1798761600",
            "Invalid API key · Please run /login",
            "Credit balance is too low",
            "503: the model is overloaded",
            "429 Too Many Requests",
            "Loaded cached credentials.\nAPI Error: 429 quota exceeded",
            "Error: Insufficient credits",
            "Error: fetch failed",
            "Your organization has been disabled.",
            "ERROR: The 'x' model is not supported with this account.",
            "unexpected status 401 Unauthorized: no key",
            "litellm.RateLimitError: slow down",
            "✕ [API Error: got status: 429]\nPlease wait and try again later.",
            "{\"type\":\"error\",\n \"error\":{}\n}",
        ] {
            assert!(is_provider_error(error), "{error}");
        }
        for reply in [
            "",
            "404 pages now render.",
            "401 Unauthorized is now returned to strangers.",
            "Rate limit handling is in place.",
            "API errors are now retried.",
            "Error: the fixture was missing, so I added it.",
            "API Error: 529 overloaded\nI tried again, and the work is committed.",
            "The test now expects:\nError: 429 rate limit",
        ] {
            assert!(!is_provider_error(reply), "{reply}");
        }
    }

    #[test]
    fn only_a_programs_last_words_are_its_own() {
        let read = "raise Busy(\"rate limit: retry after 86400 seconds\")";
        for (output, statement) in [
            (
                format!("reading\n{read}\nError: 429 rate limit\nediting\nSegmentation fault\n"),
                Some("Segmentation fault"),
            ),
            (format!("reading limiter.py\n    {read}"), Some("reading limiter.py")),
            (read.to_owned(), None),
            ("src/limiter.py:12: # quota: retry after 9 days".into(), None),
            ("+    wait on a rate limit".into(), None),
            ("working\nmy-agent: the quota is used up\n".into(), Some("my-agent: the quota is used up")),
            ("working\nAPI Error: {\n  \"code\": 429\n}\n".into(), Some("API Error: {\n  \"code\": 429\n}")),
        ] {
            assert_eq!(last_statement(&output), statement, "{output}");
        }
    }
}
