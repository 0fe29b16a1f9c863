//! Taking a number from a loop's measure, without guessing.

use crate::process::Exit;
use crate::text;

/// Statuses from here on are the shell's own: it could not start the program, or a signal ended it.
const SHELL_STATUS: i32 = 126;

/// The reading, or why the measure is broken. `at_base` is how the measure exited there; `None` for that first run.
///
/// `grep -c` exits 1 when it counts nothing, and `tsc` exits 2 when it finds errors. So a failure can give a reading,
/// if the number is all that was printed, and its status is 1 or the one that the measure had at the base.
pub fn read(exit: Exit, at_base: Option<Exit>, stdout: &str, output: &str) -> Result<f64, String> {
    let (stdout, output) = (text::printable(stdout), text::printable(output));
    let shown = || match text::one_line(&text::tail(&output, 200), 200) {
        shown if shown.is_empty() => "nothing".to_owned(),
        shown => format!("\"{shown}\""),
    };
    if !exit.success() {
        let is_usual = matches!(exit, Exit::Code(..SHELL_STATUS)) && at_base.is_none_or(|base| base == exit);
        let alone =
            number(output.trim()).filter(|count| exit == Exit::Code(1) || (is_usual && *count != 0.0));
        return alone.ok_or_else(|| format!("the measure failed ({exit}) and printed {}", shown()));
    }
    if let Some(last) = stdout.lines().map(str::trim).rfind(|line| !line.is_empty()).and_then(number) {
        return Ok(last);
    }
    let words = stdout.split_whitespace();
    let numbers: Vec<f64> = words
        .filter_map(|word| {
            number(word.trim_start_matches(['(', '[']).trim_end_matches([',', ';', '.', ')', ']', '%']))
        })
        .collect();
    match numbers[..] {
        [only] => Ok(only),
        [] => Err(format!("the measure printed no number: {}", shown())),
        _ => Err(format!(
            "the measure printed {} numbers, and its last line is not one: {}",
            numbers.len(),
            shown()
        )),
    }
}

fn number(word: &str) -> Option<f64> {
    word.parse().ok().filter(|value: &f64| value.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_is_the_last_line_or_the_only_number() {
        let readings = [
            ("3 files\n42\n\n", 42.0),
            (".5", 0.5),
            ("-1.5e3", -1500.0),
            ("\x1b[32m7\x1b[0m\r\n", 7.0),
            ("src/a1.ts:7 has 12 errors", 12.0),
            ("test-3 took 9.", 9.0),
            ("coverage: 81.5%", 81.5),
        ];
        for (output, value) in readings {
            assert_eq!(read(Exit::Code(0), None, output, output), Ok(value), "{output}");
        }
        assert_eq!(read(Exit::Code(1), None, "0\n", "0\n"), Ok(0.0));
    }

    #[test]
    fn a_crash_is_told_from_findings_by_the_status_at_the_base() {
        let count =
            |exit, at_base: Option<i32>, count| read(Exit::Code(exit), at_base.map(Exit::Code), count, count);
        assert_eq!((count(2, None, "7"), count(2, Some(2), "5")), (Ok(7.0), Ok(5.0)));
        for crash in
            [count(2, Some(0), "1"), count(2, Some(2), "0"), count(2, None, "0"), count(127, None, "1")]
        {
            assert!(crash.is_err());
        }
    }

    #[test]
    fn anything_else_is_a_broken_measure() {
        for output in ["", "src/a1.ts:7", "test-3", "3 passed, 4 failed", "NaN", "inf", "1,234"] {
            assert!(read(Exit::Code(0), None, output, output).is_err(), "{output}");
        }
        assert!(read(Exit::Code(2), None, "0\n", "grep: src: No such file\n0\n").is_err());
        assert!(read(Exit::TimedOut, None, "5", "5").is_err());
    }
}
