//! Taking a number from a loop's measure, without guessing.

use crate::process::Exit;
use crate::text;

/// The reading, or why the measure is broken.
pub fn read(exit: Exit, stdout: &str, output: &str) -> Result<f64, String> {
    let (stdout, output) = (text::printable(stdout), text::printable(output));
    let shown = || match text::one_line(&text::tail(&output, 200), 200) {
        shown if shown.is_empty() => "nothing".to_owned(),
        shown => format!("\"{shown}\""),
    };
    if !exit.success() {
        let alone = number(output.trim()).filter(|_| matches!(exit, Exit::Code(_)));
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
            assert_eq!(read(Exit::Code(0), output, output), Ok(value), "{output}");
        }
        assert_eq!(read(Exit::Code(1), "0\n", "0\n"), Ok(0.0));
    }

    #[test]
    fn anything_else_is_a_broken_measure() {
        for output in ["", "src/a1.ts:7", "test-3", "3 passed, 4 failed", "NaN", "inf", "1,234"] {
            assert!(read(Exit::Code(0), output, output).is_err(), "{output}");
        }
        assert!(read(Exit::Code(2), "0\n", "grep: src: No such file\n0\n").is_err());
        assert!(read(Exit::TimedOut, "5", "5").is_err());
    }
}
