//! Why a turn gave no reply. The protocol or the exit status says that it failed; the words only say how.

use std::fmt::{self, Display};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::text;

/// A provider that names a longer wait is asked again after this one.
pub const LONGEST_RESET: Duration = Duration::from_secs(7 * 24 * 3600);
const MESSAGE_LIMIT: usize = 2000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// How long the provider said to wait.
    pub reset: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    CannotStart,
    /// Login or billing: only a person can mend it.
    Login,
    Quota,
    Silent,
    Other,
    /// The caller asked the agent to stop.
    Stopped,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl AsRef<str>) -> Self {
        Self {
            kind,
            message: text::head(text::printable(message.as_ref()).trim(), MESSAGE_LIMIT),
            reset: None,
        }
    }

    pub(super) fn cannot_start(message: impl AsRef<str>) -> Self {
        Self::new(FailureKind::CannotStart, message)
    }

    pub(super) fn other(message: impl AsRef<str>) -> Self {
        Self::new(FailureKind::Other, message)
    }

    /// A failure whose kind and reset time are read from what the agent or its provider said of it.
    pub(super) fn reported(message: impl AsRef<str>) -> Self {
        static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"unauthori[sz]ed|authentication[ _](error|failed|required)|(invalid|incorrect|no|missing)[ _-](x-)?api[ _-]key|api key not valid|not (logged|signed) in|/login|token (has )?expired|insufficient[ _](quota|credits|funds|balance)|credit balance|payment required",
            )
        });
        static QUOTA: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"rate[ _-]?limit|quota|usage[ _]limit|too many requests|resource[ _]exhausted|hit your limit|s retry delay",
            )
        });
        let mut failure = Self::other(message);
        let (message, status) = (&failure.message, status(&failure.message));
        failure.reset = reset(message);
        if matches!(status, Some(401..=403)) || LOGIN.is_match(message) {
            failure.kind = FailureKind::Login;
        } else if status == Some(429) || QUOTA.is_match(message) {
            failure.kind = FailureKind::Quota;
        }
        failure
    }

    /// Whether the conversation itself seems to be what is refused, so that waiting cannot help.
    pub(super) fn blames_conversation(&self) -> bool {
        static UNUSABLE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"context[ _](length|window|overflow)|prompt is too long|cannot read properties|is not (iterable|a function)",
            )
        });
        self.kind == FailureKind::Other
            && (matches!(status(&self.message), Some(400 | 413 | 422)) || UNUSABLE.is_match(&self.message))
    }
}

/// A wait that a provider gave in seconds.
pub(super) fn wait(seconds: f64) -> Option<Duration> {
    (seconds > 0.0).then(|| Duration::from_secs_f64(seconds.min(LONGEST_RESET.as_secs_f64())))
}

impl Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// glla's own errors, such as a broken prompt or a full disk, keep an agent from starting.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::cannot_start(error.to_string())
    }
}

fn status(message: &str) -> Option<u16> {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?m)(?:^|(?:status|error|http|code|failed)[ :=(\x22]{1,4})([45][0-9][0-9])(?:[^0-9]|$)")
    });
    STATUS.captures(message)?[1].parse().ok()
}

fn reset(message: &str) -> Option<Duration> {
    static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?:(?:again|retry|resets?)[ _-](?:in|after)(?:_seconds)?|retryDelay|server requested)[ :~\x22]+((?:[0-9]+(?:\.[0-9]+)? ?[a-z]*,? ?(?:and )?)+)",
        )
    });
    static AMOUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9]+(?:\.[0-9]+)?) ?([a-z]*)"));
    let phrase = PHRASE.captures(message)?[1].to_lowercase();
    let amounts = AMOUNT.captures_iter(&phrase).filter_map(|amount| {
        let unit = match &amount[2] {
            "ms" | "milliseconds" => 0.001,
            "" | "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86400.0,
            _ => return None,
        };
        Some(amount[1].parse::<f64>().ok()? * unit)
    });
    wait(amounts.sum())
}

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::FailureKind::{Login, Other, Quota};
    use super::*;

    #[test]
    fn the_words_of_an_error_give_its_kind_and_wait() {
        for (message, kind, seconds) in [
            (r#"429: {"message":"slow down"}"#, Quota, None),
            ("Rate limit reached. Please try again in 1m30s.", Quota, Some(90)),
            ("You have hit your usage limit. Try again in ~45 min.", Quota, Some(2700)),
            ("usage limit: try again in 2 hours and 5 minutes", Quota, Some(7500)),
            (r#"{"type":"usage_limit_reached","resets_in_seconds":600}"#, Quota, Some(600)),
            (r#"RESOURCE_EXHAUSTED "retryDelay": "34s""#, Quota, Some(34)),
            ("Server requested 3600s retry delay (max: 60s)", Quota, Some(3600)),
            ("last status: 429; retry after 99999999999999999999999 days", Quota, Some(7 * 86400)),
            (r#"429: {"code":"insufficient_quota"}"#, Login, None),
            ("API Error: 401 no", Login, None),
            ("400: Your credit balance is too low", Login, None),
            ("503: overloaded, retry after 20 seconds", Other, Some(20)),
            ("500: retry in 3 attempts", Other, None),
            ("agent.py, line 401, in main", Other, None),
        ] {
            let failure = Failure::reported(message);
            assert_eq!((failure.kind, failure.reset), (kind, seconds.map(Duration::from_secs)), "{message}");
        }
    }

    #[test]
    fn an_outage_is_not_blamed_on_the_conversation() {
        let blames = |message| Failure::reported(message).blames_conversation();
        assert!(blames("400: messages.3: unexpected tool_use_id") && blames("prompt is too long"));
        assert!(
            !blames("500: oops") && !blames("Connection error.") && !blames("400: credit balance is low")
        );
    }
}
