//! `glla goals guide`, `auto` and `clear`.

use crate::api::Request;
use crate::cli::Context;
use crate::error::{Error, Result};
use crate::run::Memory;
use crate::units;

pub fn guide(context: &Context, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::usage("the guidance is empty").hint("say what the worker should know"));
    }
    context.survey()?;
    context.order(Request::Guide { text: text.to_owned() })
}

pub fn auto(context: &Context, minutes: Option<&str>) -> Result<()> {
    let minutes = match minutes {
        None => Memory::load(context.project()?).look_in_minutes,
        Some(word) if word.eq_ignore_ascii_case("off") => None,
        Some(word) => {
            let minutes =
                word.parse().ok().or_else(|| Some(units::duration(word).ok()?.as_secs_f64() / 60.0));
            let usable = minutes.filter(|minutes: &f64| minutes.is_finite() && *minutes > 0.0);
            Some(usable.ok_or_else(|| {
                Error::usage(format!("`{word}` is not a number of minutes"))
                    .hint("give one above 0, or `off`")
            })?)
        }
    };
    context.order(Request::LookIn { minutes })
}

pub fn clear(context: &Context) -> Result<()> {
    context.require_consent(
        "Stop the agents and forget what is confirmed? The plan and all work stay as they are.",
    )?;
    context.say(&context.session()?.end_run(Request::Clear)?);
    Ok(())
}
