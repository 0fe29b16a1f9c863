//! Why a turn gave no reply. The protocol or the exit status says that it failed; the words only say how.

mod printed;
mod reset;

use std::fmt::{self, Display};
use std::sync::LazyLock;
use std::time::Duration;

use jiff::ZonedDateTime;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::decision;
use crate::error::Error;
use crate::process::Exit;
use crate::text;

/// A provider that names a longer wait is asked again after this one.
pub const LONGEST_RESET: Duration = Duration::from_secs(7 * 24 * 3600);
const MESSAGE_LIMIT: usize = 2000;
/// How much of what an agent printed goes into a message.
const QUOTED: usize = 1500;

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
    /// The provider lacks the model, or will not answer this request. Waiting does not mend that.
    Refused,
    Quota,
    /// It went on making the same tool call after it was told to stop.
    Repeating,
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
                r"unauthori[sz]ed|authentication[ _](error|failed|required)|(invalid|incorrect|no|missing)[ _-](x-)?api[ _-]key|api key not valid|not (logged|signed) in|/login|token (has )?expired|insufficient[ _](quota|credits|funds|balance)|credit balance|payment required|out of (extra usage|credits)|invalid_grant|oauth.{0,20}(refresh|revoked)|refresh[ _]token|billing[ _](error|hard[ _]limit|not[ _]active|account)|(organization|account) (has been|is) (disabled|suspended|deactivated)",
            )
        });
        static QUOTA: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"rate[ _-]?limit|quota|usage[ _]limit|too many requests|resource[ _]exhausted|(hit|reached) your (\w+ )?limit|(session|weekly|hour) limit|s retry delay",
            )
        });
        static REFUSED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"model_not_found|not_found_error|(unknown|invalid|unsupported|no such|issue with the selected) model|model\b.{0,80}(not found|does not exist|is not supported)|model refused|content[ _](filter|policy)|usage policy",
            )
        });
        let mut failure = Self::other(message);
        let (message, status) = (&failure.message, status(&failure.message));
        failure.reset = reset::read(message, &ZonedDateTime::now());
        let is_quota = status == Some(429) || QUOTA.is_match(message);
        // A quota's message may also offer another way to pay.
        if is_quota && failure.reset.is_some() {
            failure.kind = FailureKind::Quota;
        } else if matches!(status, Some(401..=403)) || LOGIN.is_match(message) {
            failure.kind = FailureKind::Login;
        } else if is_quota {
            failure.kind = FailureKind::Quota;
        } else if status == Some(404) || REFUSED.is_match(message) {
            failure.kind = FailureKind::Refused;
        }
        failure
    }

    /// The failure of a program that did not exit with 0.
    pub(super) fn of_exit(program: &str, exit: Exit, stdout: &str, stderr: &str) -> Self {
        let what = format!("{program} failed ({exit})");
        // Some programs print their errors on stdout.
        let output = if stderr.trim().is_empty() { stdout } else { stderr };
        match exit {
            Exit::Code(126 | 127) => {
                Self { kind: FailureKind::CannotStart, ..Self::unexplained(&what, output) }
            }
            Exit::Code(code) if !(129..=159).contains(&code) => match Self::given_as_reply(stdout) {
                Some(failure) => Self::reported(format!("{what}:\n{failure}")),
                None => Self::after_output(&what, output),
            },
            // A program that was killed had no last word.
            Exit::Code(_) | Exit::Signal(_) | Exit::TimedOut | Exit::Stopped => {
                Self::unexplained(&what, output)
            }
        }
    }

    /// The failure of an agent that printed `output`. Only its last words say how, since it may have read the rest.
    pub(super) fn after_output(what: &str, output: &str) -> Self {
        let output = text::printable(&text::tail(output.trim(), 4 * QUOTED));
        let named = printed::last_statement(&output).map(|words| Self::reported(format!("{what}:\n{words}")));
        match named {
            Some(failure) if failure.kind != FailureKind::Other || failure.reset.is_some() => failure,
            _ => Self::unexplained(what, &output),
        }
    }

    /// A failure that quotes `output` and takes nothing from its words.
    pub(super) fn unexplained(what: &str, output: &str) -> Self {
        match text::tail(output.trim(), QUOTED).as_str() {
            "" => Self::other(what),
            words => Self::other(format!("{what}: {words}")),
        }
    }

    /// Some agents give a provider's error as their reply, and end as if all were well.
    pub(super) fn given_as_reply(reply: &str) -> Option<Self> {
        let (words, is_error) = match decision::envelope(reply) {
            Some(envelope) => (envelope.message, envelope.is_error),
            None => (text::head(reply.trim(), 4 * QUOTED), false),
        };
        let words = text::printable(&words);
        (is_error || printed::is_provider_error(&words)).then(|| Self::reported(words))
    }

    /// Whether the conversation itself may be what is refused.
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

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::FailureKind::{Login, Other, Quota, Refused};
    use super::*;

    #[test]
    fn the_words_of_an_error_give_its_kind_and_wait() {
        for (message, kind, seconds) in [
            (r#"429: {"message":"slow down"}"#, Quota, None),
            ("Rate limit reached. Please try again in 1m30s.", Quota, Some(90)),
            ("You have hit your usage limit. Try again in ~45 min.", Quota, Some(2700)),
            ("Usage limit reached; retry in 1h, or /login to pay as you go", Quota, Some(3600)),
            ("Codex error: The usage limit has been reached", Quota, None),
            ("429: You exceeded your quota, please check your plan and billing details", Quota, None),
            (r#"{"type":"usage_limit_reached","resets_in_seconds":600}"#, Quota, Some(600)),
            (r#"RESOURCE_EXHAUSTED "retryDelay": "34s""#, Quota, Some(34)),
            ("Server requested 3600s retry delay (max: 60s)", Quota, Some(3600)),
            ("last status: 429; retry after 99999999999999999999999 days", Quota, Some(7 * 86400)),
            (r#"429: {"code":"insufficient_quota"}"#, Login, None),
            ("API Error: 401 no", Login, None),
            ("400: Your credit balance is too low", Login, None),
            ("400: You're out of extra usage. Add more to keep going.", Login, None),
            (r#"OAuth refresh failed: 400 {"error":"invalid_grant"}"#, Login, None),
            (r#"404: {"message":"model: m9"}"#, Refused, None),
            ("400: The 'm9' model is not supported with this account", Refused, None),
            ("Provider finish_reason: content_filter", Refused, None),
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
        assert!(!blames("400: invalid_grant") && !blames("400: unknown model m9"));
    }
}
