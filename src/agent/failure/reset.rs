//! When a quota returns, in the forms that providers write it.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::{Captures, Regex};

use super::{pattern, wait};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// Providers round, so a time of day that passed this recently means today and not tomorrow.
const JUST_PASSED: SignedDuration = SignedDuration::from_hours(1);

/// How long after `now` the message says to come back. A time with no zone is in that of `now`.
pub(super) fn read(message: &str, now: &ZonedDateTime) -> Option<Duration> {
    let until = |moment: Timestamp| wait(moment.duration_since(now.timestamp()).as_secs_f64());
    epoch(message).or_else(|| clock(message, now)).and_then(until).or_else(|| span(message))
}

/// `limit reached|1798761600`, `"resetsAt":1798761600`, also in milliseconds.
fn epoch(message: &str) -> Option<Timestamp> {
    static EPOCH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?:reached\||\bresets?(?:[ _-]?at)?[ :=\\\x22]+)([0-9]{10})(?:[0-9]{3})?\b")
    });
    Timestamp::from_second(EPOCH.captures(message)?[1].parse().ok()?).ok()
}

/// `resets 2:25pm (Europe/Paris)`, `again at Jan 2nd, 2027 3:05 PM`, `access on 2027-01-01 at 00:00 UTC`.
fn clock(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) (?: (?:resets?|again|retry|access) (?:[\ _-]?(?:at|on|after))? | 将在 ) [\s:\x22]+
            (?: (?<iso>[0-9]{4}-[0-9]{2}-[0-9]{2})
              | (?<month>[a-z]{3})[a-z]*\.?\s (?<day>[0-9]{1,2}) (?:st|nd|rd|th)? (?:,?\s(?<year>[0-9]{4}))? \b )?
            (?: T | ,?\s(?:at\s)? )?
            (?<hour>[0-9]{1,2}) (?: :(?<minute>[0-9]{2}) (?: :(?<second>[0-9]{2}) (?:\.[0-9]+)? )? )?
            (?: \s?(?<half>[ap])\.?m\b\.? )?
            (?: \s?\(? (?: (?:UTC|GMT)? (?<sign>[+-]) (?<hours>[0-9]{1,2}) (?: :?(?<minutes>[0-9]{2}) )?
                         | (?<zone>[a-z]+/[a-z0-9_/+-]+ | (?-i:Z|UTC|GMT|[PE][SD]?T)\b) ) )?",
        )
    });
    // A bare number, as in `retry after 20 seconds`, is no time of day.
    let found =
        CLOCK.captures_iter(message).find(|found| found.name("minute").or(found.name("half")).is_some())?;
    let time = time_of_day(&found)?;
    let zone = zone(&found);
    if let Some(date) = found.name("iso") {
        let stamp = date.as_str().parse::<Date>().ok()?.to_datetime(time);
        // z.ai means UTC+8 and does not say so. Of the likely zones, the earliest costs one needless try at most.
        let likely = vec![TimeZone::fixed(Offset::constant(8)), TimeZone::UTC, now.time_zone().clone()];
        let zones = zone.map_or(likely, |zone| vec![zone]);
        let moments = zones.into_iter().filter_map(|zone| zone.to_timestamp(stamp).ok());
        return moments.filter(|moment| *moment > now.timestamp()).min();
    }
    let zone = zone.unwrap_or_else(|| now.time_zone().clone());
    let today = now.with_time_zone(zone.clone()).date();
    let on = |date: Date| zone.to_timestamp(date.to_datetime(time)).ok();
    let Some(month) = found.name("month") else {
        let moment = on(today)?;
        let is_today = now.timestamp().duration_since(moment) < JUST_PASSED;
        return if is_today { Some(moment) } else { on(today.tomorrow().ok()?) };
    };
    let (month, _) = (1..).zip(MONTHS).find(|(_, name)| name.eq_ignore_ascii_case(month.as_str()))?;
    let is_next_year = today.month() - month > 6;
    let year = number(&found, "year").unwrap_or(today.year() + i16::from(is_next_year));
    on(Date::new(year, month, number(&found, "day")?).ok()?)
}

fn time_of_day(found: &Captures) -> Option<Time> {
    let mut hour: i8 = number(found, "hour")?;
    if let Some(half) = found.name("half") {
        hour = hour % 12 + if half.as_str().eq_ignore_ascii_case("p") { 12 } else { 0 };
    }
    Time::new(hour, number(found, "minute").unwrap_or(0), number(found, "second").unwrap_or(0), 0).ok()
}

fn zone(found: &Captures) -> Option<TimeZone> {
    if let Some(sign) = found.name("sign") {
        let seconds = 3600 * number::<i32>(found, "hours")? + 60 * number(found, "minutes").unwrap_or(0);
        let seconds = if sign.as_str() == "-" { -seconds } else { seconds };
        return Offset::from_seconds(seconds).ok().map(TimeZone::fixed);
    }
    match found.name("zone")?.as_str() {
        "Z" | "UTC" | "GMT" => Some(TimeZone::UTC),
        "PT" | "PST" | "PDT" => TimeZone::get("America/Los_Angeles").ok(),
        "ET" | "EST" | "EDT" => TimeZone::get("America/New_York").ok(),
        name => TimeZone::get(name).ok(),
    }
}

fn number<T: std::str::FromStr>(found: &Captures, name: &str) -> Option<T> {
    found.name(name)?.as_str().parse().ok()
}

/// `try again in 2 hours and 5 minutes`, `"retryDelay": "34s"`.
fn span(message: &str) -> Option<Duration> {
    static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?:(?:again|retry|resets?)[ _-](?:in|after)(?:_seconds)?|retryDelay|server requested)[ :~\\\x22]+((?:[0-9]+(?:\.[0-9]+)? ?[a-z]*,? ?(?:and )?)+)([-:][0-9])?",
        )
    });
    static AMOUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9]+(?:\.[0-9]+)?) ?([a-z]*)"));
    let phrase = PHRASE.captures(message)?;
    if phrase.get(2).is_some() {
        // It is the start of a date or a time that has passed.
        return None;
    }
    let phrase = phrase[1].to_lowercase();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_providers_form_gives_its_moment() {
        // 17:00 UTC.
        let now: ZonedDateTime = "2026-12-30T12:00[America/New_York]".parse().unwrap();
        for (message, moment) in [
            ("You've hit your session limit · resets 7:25pm (Europe/Paris)", Some("2026-12-30T18:25Z")),
            ("resets 2:25pm (Europe/Paris)", Some("2026-12-31T13:25Z")),
            ("resets 12am (Asia/Tokyo)", Some("2026-12-31T15:00Z")),
            ("Your limit will reset at 3pm (Nowhere/Known).", Some("2026-12-30T20:00Z")),
            ("resets Jan 2, 3pm (Etc/GMT+5)", Some("2027-01-02T20:00Z")),
            ("resets January 2 at 3:30am (UTC)", Some("2027-01-02T03:30Z")),
            ("resets at 5 p.m. PST", Some("2026-12-31T01:00Z")),
            ("or try again at 2:25 PM.", Some("2026-12-30T19:25Z")),
            ("try again at 12:25\u{202f}PM.", Some("2026-12-30T17:25Z")),
            ("try again at Jan 2nd, 2027 3:05 PM.", Some("2027-01-02T20:05Z")),
            ("You will regain access on 2027-01-01 at 00:00 UTC.", Some("2027-01-01T00:00Z")),
            (r#"{"resets_at":"2026-12-31T01:02:03.456+05:30"}"#, Some("2026-12-30T19:32:03Z")),
            ("retry after 2026-12-31T01:00:00Z", Some("2026-12-31T01:00Z")),
            ("Your limit will reset at 2026-12-31 04:00:00", Some("2026-12-30T20:00Z")),
            ("您的限额将在 2026-12-31 04:00:00 重置", Some("2026-12-30T20:00Z")),
            ("Claude AI usage limit reached|1798761600", Some("2027-01-01T00:00Z")),
            (
                r#"{"rateLimit":{"overageResetsAt":1799999999,"resetsAt":1798761600}}"#,
                Some("2027-01-01T00:00Z"),
            ),
            (r#""X-RateLimit-Reset":"1798761600000""#, Some("2027-01-01T00:00Z")),
            ("retry after 20 seconds", Some("2026-12-30T17:00:20Z")),
            ("usage limit: try again in 2 hours and 5 minutes", Some("2026-12-30T19:05Z")),
            ("try again at Jan 2nd, 2099 3:05 PM.", Some("2027-01-06T17:00Z")),
            ("try again at 11:59 AM.", None),
            ("retry after 2026-12-01T01:00:00Z", None),
            ("limit reached|1000000000", None),
            ("resets Feb 31, 99:99pm", None),
            ("Codex error: The usage limit has been reached", None),
        ] {
            let wanted = moment.map(|moment| moment.parse::<Timestamp>().unwrap());
            let found = read(message, &now).map(|wait| now.timestamp().checked_add(wait).unwrap());
            assert_eq!(found, wanted, "{message}");
        }
    }
}
