//! `TARGET key=value...` as a loop.

use super::found::flat;
use super::objective::unquoted;
use crate::error::{Error, Result};
use crate::plan::{self, Kind, LOOP_KEYS, NewGoal, Plan};
use crate::text::one_line;

/// The loop that these command-line arguments describe, with every value checked.
pub fn loop_goal(words: &[String]) -> Result<NewGoal> {
    let (title, fields) = split(words)?;
    let goal = NewGoal { kind: Kind::Loop, title, fields, ..NewGoal::default() };
    if goal.title.is_empty() {
        return Err(
            Error::usage("the loop has no target").hint("say what it is to improve, before any `key=value`")
        );
    }
    match Plan::parse(&plan::block(&goal)).errors().next() {
        Some(problem) => Err(Error { hint: problem.mend.clone(), ..Error::usage(&problem.message) }),
        None => Ok(goal),
    }
}

/// The hint among these arguments, and the rewording that their keys and `target=` ask for.
pub fn loop_change(words: &[String]) -> Result<(String, NewGoal)> {
    let (targets, rest): (Vec<String>, Vec<String>) =
        words.iter().cloned().partition(|word| word.starts_with("target="));
    let title = targets.last().map(|word| flat(unquoted(&word["target=".len()..]))).unwrap_or_default();
    let (hint, mut fields) = split(&rest)?;
    // With the measure goes its direction, which no word can take away.
    if fields.iter().any(|(key, value)| key == "measure" && value.eq_ignore_ascii_case("none")) {
        fields.push(("direction".into(), String::new()));
    }
    if hint.is_empty() && title.is_empty() && fields.is_empty() {
        return Err(Error::usage("there is nothing to refine").hint("give a hint, or a `key=value`"));
    }
    Ok((hint, NewGoal { kind: Kind::Loop, title, fields, ..NewGoal::default() }))
}

/// The prose, and the fields.
fn split(words: &[String]) -> Result<(String, Vec<(String, String)>)> {
    let (mut prose, mut fields) = (Vec::new(), Vec::new());
    for (at, word) in words.iter().enumerate() {
        let is_name = |key: &str| {
            !key.is_empty() && key.chars().all(|letter| letter.is_ascii_alphabetic() || "_-".contains(letter))
        };
        let pair = word.split_once('=').filter(|(key, _)| is_name(key));
        match pair.map(|(key, value)| (key.trim_start_matches('-').to_lowercase(), value)) {
            // A quoted target may itself start like a key, as in "max=5 is too low".
            Some((key, value)) if at > 0 || key == "measure" || !value.contains(char::is_whitespace) => {
                fields.push(field(key, unquoted(value))?);
            }
            _ => prose.push(&word[..]),
        }
    }
    Ok((flat(unquoted(&prose.join(" "))), fields))
}

fn field(key: String, value: &str) -> Result<(String, String)> {
    let refuse = |hint: String| {
        Err(Error::usage(format!("`{}` is not a key of a loop", one_line(&key, 40))).hint(hint))
    };
    let is_bare_number = value.parse::<f64>().is_ok_and(|number| number.is_finite() && number > 0.0);
    let value = match &key[..] {
        "done" => {
            return refuse("work with a finish line is a goal: `glla goal \"... Done when: ...\"`".into());
        }
        "force" => return refuse("a measure must print a number before the loop starts".into()),
        _ if !LOOP_KEYS.contains(&&key[..]) => {
            let all = format!("the keys are {}; put a target that holds `=` in quotes", LOOP_KEYS.join(", "));
            return refuse(plan::closest(&key, LOOP_KEYS).map_or(all, |meant| format!("write `{meant}`")));
        }
        _ if value.is_empty() => {
            return Err(Error::usage(format!("`{key}=` has no value")).hint("give one, or leave the key out"));
        }
        _ if value.contains(['\n', '\r']) => {
            return Err(Error::usage(format!("`{key}` has more than one line"))
                .hint("put a long command in a script"));
        }
        "measure" if !value.eq_ignore_ascii_case("none") => plan::code_span(value),
        "protect" => {
            plan::split_list(value).iter().map(|glob| plan::code_span(glob)).collect::<Vec<_>>().join(", ")
        }
        "time" if is_bare_number && !value.starts_with('.') => format!("{value}h"),
        "cadence" if is_bare_number && !value.starts_with('.') => format!("{value}s"),
        _ => value.to_owned(),
    };
    Ok((key, value))
}
