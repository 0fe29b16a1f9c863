//! The names of all keys, and how they are spelt.

use super::keys::KEYS;
use crate::error::{Error, Result};
use crate::text::one_line;

pub const AGENTS: [&str; 7] =
    ["default", "supervisor", "worker", "auditor", "examiner", "drafter", "reviewer"];
pub const AGENT_FIELDS: [&str; 8] =
    ["model", "thinking", "backend", "preset", "command", "tools", "extensions", "fallbacks"];

/// A key as glla spells it: `On-Blocked` is `on_blocked`.
pub fn spelling(key: &str) -> String {
    key.trim().to_lowercase().replace(['-', ' '], "_")
}

/// Every dotted key, groups included, the outer ones first.
pub fn every_key() -> Vec<String> {
    let plain = ["agents", "limits"].into_iter().chain(KEYS.iter().map(|key| key.name)).map(String::from);
    let roles = AGENTS.map(|name| format!("agents.{name}"));
    let fields = roles.iter().flat_map(|role| AGENT_FIELDS.map(|field| format!("{role}.{field}")));
    plain.chain(roles.clone()).chain(fields).collect()
}

pub fn require_known(key: &str) -> Result<()> {
    let (spelt, keys) = (one_line(&spelling(key), 80), every_key());
    if keys.contains(&spelt) {
        return Ok(());
    }
    let keys = Vec::from_iter(keys.iter().map(String::as_str));
    let longer = keys.iter().copied().find(|known| known.ends_with(&format!(".{spelt}")));
    let near = longer.or_else(|| similar::get_close_matches(&*spelt, &keys, 1, 0.6).pop());
    let hint = near.map_or("`glla config` lists the keys".into(), |near| format!("did you mean `{near}`?"));
    Err(Error::usage(format!("unknown key `{spelt}`")).hint(hint))
}
