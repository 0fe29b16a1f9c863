//! Durations and quantities, as people type and read them.

use std::time::Duration;

use crate::text::one_line;

/// Reads `90s`, `30m`, `1.5h` or `1h 30m`. The unit is required.
pub fn duration(text: &str) -> Result<Duration, String> {
    // Far enough for any run, and near enough to add to any clock.
    const LONGEST: Duration = Duration::from_secs(3653 * 24 * 3600);
    // The library panics on a sum near 2^64 seconds, which this few digits cannot reach in any unit.
    let is_short = text.bytes().filter(u8::is_ascii_digit).count() <= 11;
    // In upper case it would read `30M` as months.
    match is_short.then(|| humantime::parse_duration(&text.trim().to_lowercase())) {
        Some(Ok(duration)) if duration <= LONGEST => Ok(duration),
        Some(Ok(_)) => Err(format!("`{}` is longer than the limit of 10 years", one_line(text, 40))),
        _ => Err(format!("`{}` is not a duration such as 90s, 30m or 2h", one_line(text, 40))),
    }
}

/// Reads `20000`, `20,000`, `500k`, `1.5m` or `2b`.
pub fn quantity(text: &str) -> Result<u64, String> {
    whole_number(&text.trim().to_lowercase())
        .ok_or_else(|| format!("`{}` is not a whole number such as 20000, 500k or 1.5m", one_line(text, 40)))
}

/// A duration for people, in its two largest units: `3m 20s`.
pub fn span(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let (large, small) = match seconds {
        0 if !duration.is_zero() => return format!("{}ms", duration.as_millis()),
        0..60 => return format!("{seconds}s"),
        60..3600 => ((seconds / 60, 'm'), (seconds % 60, 's')),
        3600..86_400 => ((seconds / 3600, 'h'), (seconds / 60 % 60, 'm')),
        _ => ((seconds / 86_400, 'd'), (seconds / 3600 % 24, 'h')),
    };
    match small.0 {
        0 => format!("{}{}", large.0, large.1),
        _ => format!("{}{} {}{}", large.0, large.1, small.0, small.1),
    }
}

/// Bytes for people: `12 kB`, `100 MB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        1_000_000..10_000_000_000 => format!("{} MB", bytes / 1_000_000),
        _ => format!("{} GB", bytes / 1_000_000_000),
    }
}

fn whole_number(text: &str) -> Option<u64> {
    let (number, zeros) = [('k', 3), ('m', 6), ('b', 9)]
        .into_iter()
        .find_map(|(suffix, zeros)| Some((text.strip_suffix(suffix)?.trim_end(), zeros)))
        .unwrap_or((text, 0));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let fraction = fraction.trim_end_matches('0');
    // A comma groups thousands only: `1,5m` must not read as 15m.
    let grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
    if !grouped || fraction.len() > zeros || !number.contains(|letter: char| letter.is_ascii_digit()) {
        return None;
    }
    format!("{}{fraction:0<zeros$}", whole.replace([',', '_'], "")).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_type_them() {
        for (text, seconds) in
            [("90s", 90), (" 30M ", 1800), ("1.5h", 5400), ("1h 30m", 5400), ("2 days", 172_800)]
        {
            assert_eq!(duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
        for text in ["", "30", "-5s", "soon", "11y", "99999999999999999999s", "18446744073709551615s 1000ms"]
        {
            assert!(duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn quantities_are_exact() {
        for (text, number) in
            [("7", 7), ("500K", 500_000), ("1.5m", 1_500_000), ("20,000", 20_000), ("1_000", 1000)]
        {
            assert_eq!(quantity(text), Ok(number), "{text}");
        }
        for text in ["", "k", ".k", "1.5", "1,5m", "-1", "1.2345k", "nan", "99999999999b"] {
            assert!(quantity(text).is_err(), "{text}");
        }
    }

    #[test]
    fn spans_keep_two_units() {
        let spans = [0, 250, 59_900, 200_000, 3_600_000, 93_784_000]
            .map(|millis| span(Duration::from_millis(millis)));
        assert_eq!(spans, ["0s", "250ms", "59s", "3m 20s", "1h", "1d 2h"]);
    }
}
