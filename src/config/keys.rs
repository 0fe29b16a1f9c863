//! Every key but the agents': how it is read into the settings, and how it is shown.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::values::{self, Read, choice, count, dollars, optional, switch, time_limit};
use super::{Backend, Mode, Notify, OnBlocked, Recheck, Review, Settings, Watchdog};
use crate::yaml::Node;

pub struct Key {
    pub name: &'static str,
    pub read: fn(&mut Settings, &Node) -> Read<()>,
    /// In a form that reads back as the same.
    pub show: fn(&Settings) -> Value,
}

/// These let work start with nobody asked, so a repository must not be able to set them.
pub const USER_ONLY: [&str; 2] = ["auto_confirm", "auto_resume"];

/// These are part of what a person confirms and what a clone reruns, so they must be in the repository.
pub const PROJECT_ONLY: [&str; 4] = ["setup", "checks", "share", "keep"];

/// The key's name is the path of its field.
macro_rules! key {
    ($first:ident $(. $second:ident)?, $read:expr, $show:expr) => {
        Key {
            name: concat!(stringify!($first) $(, ".", stringify!($second))?),
            read: |settings, node| $read(node).map(|value| settings.$first$(.$second)? = value),
            show: |settings| json!($show(&settings.$first$(.$second)?)),
        }
    };
}

pub const KEYS: &[Key] = &[
    key!(limits.rounds, count_or_none, or_none),
    key!(limits.stalled_rounds, count_or_none, or_none),
    key!(limits.turns, count_or_none, or_none),
    key!(limits.failures, count_or_none, or_none),
    Key {
        show: |settings| time(&settings.limits.silence(Backend::Pi)),
        ..key!(limits.silence, watchdog, Some)
    },
    Key { show: |settings| time(&settings.limits.tool("worker")), ..key!(limits.tool, watchdog, Some) },
    key!(limits.check, time_or_none, time),
    key!(limits.tokens, count_or_none, or_none),
    key!(limits.cost, |node| optional(node, dollars), or_none),
    key!(limits.time, time_or_none, time),
    key!(limits.run_cost, |node| optional(node, dollars), or_none),
    key!(limits.run_time, time_or_none, time),
    key!(retry, values::waits, waits),
    key!(
        mode,
        |node| choice(node, &[("aggressive", Mode::Aggressive), ("conservative", Mode::Conservative)]),
        Some
    ),
    key!(on_blocked, |node| choice(node, &[("stop", OnBlocked::Stop), ("next", OnBlocked::Next)]), Some),
    key!(recheck, values::recheck, recheck),
    key!(
        review,
        |node| choice(node, &[("on", Review::On), ("off", Review::Off), ("auto", Review::Auto)]),
        Some
    ),
    key!(retain, count_or_none, or_none),
    key!(notify, values::notify, notify),
    key!(wedge_alert, time_or_none, time),
    key!(forbidden_models, values::words, Some),
    key!(vision_assist, switch, Some),
    key!(auto_confirm, switch, Some),
    key!(auto_resume, switch, Some),
    key!(worktree, switch, Some),
    key!(setup, values::texts, Some),
    key!(checks, values::texts, Some),
    key!(share, values::texts, Some),
    key!(keep, values::texts, Some),
    Key {
        show: |settings| json!(settings.state_dir.as_ref().map(|path| path.to_string_lossy())),
        ..key!(state_dir, |node| optional(node, values::path), Some)
    },
];

fn count_or_none<T: TryFrom<u64>>(node: &Node) -> Read<Option<T>> {
    optional(node, count)
}

fn time_or_none(node: &Node) -> Read<Option<Duration>> {
    optional(node, time_limit)
}

fn watchdog(node: &Node) -> Read<Watchdog> {
    time_or_none(node).map(Watchdog::Set)
}

fn or_none(limit: &Option<impl Serialize>) -> Value {
    limit.as_ref().map_or(json!("none"), |limit| json!(limit))
}

fn time(limit: &Option<Duration>) -> Value {
    or_none(&limit.map(|limit| humantime::format_duration(limit).to_string()))
}

fn waits(waits: &[Duration]) -> Value {
    waits.iter().map(|&wait| time(&Some(wait))).collect()
}

fn recheck(recheck: &Recheck) -> Value {
    match recheck {
        Recheck::Latest(number) => json!(number),
        word @ (Recheck::All | Recheck::End | Recheck::Off) => json!(word),
    }
}

fn notify(notify: &Notify) -> &str {
    match notify {
        Notify::Desktop => "auto",
        Notify::Off => "off",
        Notify::Command(command) => command,
    }
}
