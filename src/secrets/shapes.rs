//! Secrets that their form gives away, whether or not their value is known.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::looks::{is_reference, looks_random};

struct Shape {
    /// The pattern is compiled only for a text that, in lower case, holds a word of each list.
    hints: &'static [&'static [&'static str]],
    /// Each group is a secret. One whose name starts with `random` is so only if it looks random.
    pattern: &'static str,
    regex: OnceLock<Regex>,
}

static SHAPES: [Shape; 9] = [
    // The login of a URL. A password may hold a slash, unless it could be a port.
    Shape::new(
        &[&["://"], &["@"]],
        r#"://(?<random>[^\s/:@"'<>\[]*)(?::([^\s/"'<>]+|[^\s\d/"'<>][^\s@"'<>:]*))?@"#,
    ),
    // A login on curl's command line.
    Shape::new(&[&["curl"]], r#"\s(?:-u|--user)[\x20=]["']?[^\s:"']+:([^\s"']+)"#),
    // A query.
    Shape::new(
        &[&["?", "&"], &["key=", "token=", "secret=", "sig=", "signature=", "credential=", "auth="]],
        r"(?i)[?&][\w.-]*(?:key|token|secret|sig|signature|credential|auth)=(?<random>(?:[\w.~%+/=-]|\\[_~])+)",
    ),
    // The password of a query or a connection string.
    Shape::new(
        &[&["password=", "pwd="]],
        r#"(?xi) (?: [?&;] | \b(?:host|port|dbname|user|server|database|uid|id)=[^\s;,()]+;?\x20 )
           (?:password|pwd)=([^\s;&"'`]*[^\s;&"'`\\])"#,
    ),
    // A setting or a header. With its bracket a call is matched whole, and then left out.
    Shape::new(
        &[&["=", ":"], &["token", "secret", "passw", "key"]],
        r#"(?xi) (?: token | secret | passw(?:or)?d | (?:api|access|account|secret|private)[_-]?key )
           \\?["']? \x20? [=:] \x20? \\?["']? (?<random> (?:[\w.~%+/=!@\#$^*-]|\\[_~*]){16,} \(? )"#,
    ),
    Shape::new(
        &[&["authorization", "bearer "]],
        r#"(?xi) authorization \\?["']? \x20? [=:] \x20? \\?["']? (?:bearer|basic|token) \x20+ ((?:[\w.~+/=-]|\\[_~]){8,})
           | (?: bearer\x20 | authorization:\x20 ) (?<random>(?:[\w.~+/=-]|\\[_~]){16,})"#,
    ),
    // A private key, also when it is quoted, is on one line or lacks its end.
    Shape::new(
        &[&["private key"]],
        r#"(?x) -----BEGIN[A-Z\x20]*PRIVATE\x20KEY[A-Z\x20]*-----
           (?: (?:\s|\\+[nr])+ (?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,80} )*
           (?:[\s>"',-]|\\+[nr])*
           ( [A-Za-z0-9+/=]{16,} (?: (?:[\s>"',-]|\\+[nr])+ [A-Za-z0-9+/=]{16,} )* )
           (?: (?:[\s>"',-]|\\+[nr])+ ( [A-Za-z0-9+/=]+ (?:\s+=[A-Za-z0-9+/]{4})? ) (?:[\s>"',-]|\\+[nr])* -----END )?"#,
    ),
    // Tokens whose issuers give them a prefix.
    Shape::new(
        &[&[
            "sk-",
            "k_live_",
            "k_test_",
            "whsec_",
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "xapp-",
            "npm_",
            "pypi-age",
            "hf_",
            "gsk_",
            "xai-",
            "dop_v1_",
            "shpat_",
            "aiza",
            "ya29.",
            "akia",
            "asia",
            "sg.",
            "age-secret",
            "hooks.slack",
            "/api/webhooks/",
        ]],
        r"(?x) (?:\b|\\[nt]) (?:
             (?<random>
                 (?: sk- | github_pat_ | glpat- | xox[abeprs]- | xapp- | pypi-AgE | AIza | ya29\. ) (?:[\w-]|\\_){20,}
               | (?: [sr]k_(?:live|test)_ | whsec_ | gh[pousr]_ | npm_ | hf_ | gsk_ | xai- | dop_v1_ | shpat_
                   | AGE-SECRET-KEY- ) [A-Za-z0-9]{20,}
               | SG\.[\w-]{16,}\.[\w-]{16,} )
           | ( (?:AKIA|ASIA)[A-Z0-9]{16} ) \b
           | (?: hooks\.slack\.com/services | discord\.com/api/webhooks ) / (?<random_path>[\w/-]{20,}) )",
    ),
    // A JSON web token.
    Shape::new(&[&[".eyj"]], r"(?:\b|\\[nt])(eyJ(?:[\w-]|\\_)+\.eyJ(?:[\w-]|\\_)+\.(?:[\w-]|\\_)*)"),
];

/// Where the text holds a secret. The spans are in no order, and may overlap.
pub fn spans(text: &str) -> Vec<Range<usize>> {
    let lower = text.to_ascii_lowercase();
    let mut spans = Vec::new();
    for shape in &SHAPES {
        if shape.hints.iter().all(|words| words.iter().any(|word| lower.contains(word))) {
            shape.add_spans(text, &mut spans);
        }
    }
    spans
}

impl Shape {
    const fn new(hints: &'static [&'static [&'static str]], pattern: &'static str) -> Self {
        Self { hints, pattern, regex: OnceLock::new() }
    }

    fn add_spans(&self, text: &str, spans: &mut Vec<Range<usize>>) {
        let regex = self.regex.get_or_init(|| {
            RegexBuilder::new(self.pattern).unicode(false).build().expect("the pattern is valid")
        });
        for captures in regex.captures_iter(text.as_bytes()) {
            for (group, name) in captures.iter().zip(regex.capture_names()).skip(1) {
                let Some(group) = group else { continue };
                let value = String::from_utf8_lossy(group.as_bytes());
                let must_look_random = name.is_some_and(|name| name.starts_with("random"));
                if is_reference(&value)
                    || (must_look_random && (value.ends_with('(') || !looks_random(&value)))
                {
                    continue;
                }
                spans.push(group.range());
            }
        }
    }
}
