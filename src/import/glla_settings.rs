//! GLLA's `settings.json` as glla's settings.

use serde_json::{Value, json};

use super::Import;
use super::json::string;
use crate::text::one_line;
use crate::units;

/// Keys whose value carries over as it is.
const RENAMED: [(&str, &str); 10] = [
    ("auditorModel", "agents.auditor.model"),
    ("auditorModelFallbacks", "agents.auditor.fallbacks"),
    ("auditorThinkingLevel", "agents.auditor.thinking"),
    ("auditorAllowedExtensions", "agents.auditor.extensions"),
    ("mainModelFallbacks", "agents.worker.fallbacks"),
    ("drafterModel", "agents.drafter.model"),
    ("drafterModelFallbacks", "agents.drafter.fallbacks"),
    ("drafterThinkingLevel", "agents.drafter.thinking"),
    ("forbiddenModels", "forbidden_models"),
    ("visionAssist", "vision_assist"),
];

pub fn read(settings: &Value, import: &mut Import) {
    let is_set =
        |value: &Value| !(value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty));
    for (key, value) in settings.as_object().into_iter().flatten().filter(|(_, value)| is_set(value)) {
        let is_superseded = |old: &str, new: &str| key == old && is_set(&settings[new]);
        if is_superseded("auditorModelFallback", "auditorModelFallbacks")
            || is_superseded("reviewer", "postaudit")
        {
            continue;
        }
        match translate(key, value) {
            // JSON is YAML.
            Ok((ours, value)) => import.settings.push((ours.to_owned(), value.to_string())),
            Err(why) => import.skip(0, format!("the setting `{}`: {why}", one_line(key, 60))),
        }
    }
}

fn translate(key: &str, value: &Value) -> Result<(&'static str, Value), &'static str> {
    const UNREADABLE: &str = "its value is not one that GLLA takes";
    let bound = |unit: &str| match units::quantity(&string(value)).map_err(|_| UNREADABLE)? {
        0 => Ok::<_, &str>(json!("none")),
        number if unit.is_empty() => Ok(json!(number)),
        number => Ok(json!(format!("{number}{unit}"))),
    };
    Ok(match key {
        "auditorModelFallback" => ("agents.auditor.fallbacks", json!([value])),
        "aggressiveMode" => {
            ("mode", json!(if value.as_bool().ok_or(UNREADABLE)? { "aggressive" } else { "conservative" }))
        }
        "auditCap" => ("limits.rounds", bound("")?),
        "tokenLimit" => ("limits.tokens", bound("")?),
        "wedgeAlertMinutes" => ("wedge_alert", bound("m")?),
        "notifyCmd" => ("notify", value.clone()),
        "postaudit" | "reviewer" => match value["mode"].as_str() {
            _ if value["enabled"] == false => ("review", json!("off")),
            Some("auto" | "aggressive") => ("review", json!("auto")),
            Some("off") => ("review", json!("off")),
            _ => ("review", json!("on")),
        },
        "autoResume" => return Err("only you can set it, with `glla config set --global auto_resume`"),
        "autoAcceptDrafts" => {
            return Err("only you can set it, with `glla config set --global auto_confirm`");
        }
        _ => {
            let (_, ours) =
                RENAMED.iter().find(|(theirs, _)| *theirs == key).ok_or("glla has none like it")?;
            (ours, value.clone())
        }
    })
}
