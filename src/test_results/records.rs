//! Reads what the programs in `recorders/` wrote: one JSON object on each line.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::Deserialize;

use super::paths::in_checkout;
use super::tally::{Runner, Tallies};
use super::{Status, Test};

const MOST_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
struct Record {
    runner: Runner,
    event: Event,
    #[serde(default)]
    file: String,
    #[serde(default)]
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    /// A runner has begun.
    Run,
    Started,
    Passed,
    Failed,
    Skipped,
    SuitePassed,
    SuiteFailed,
}

/// Gives the number of each runner's runs.
pub fn read(path: &Path, checkout: &Path, tallies: &mut Tallies) -> BTreeMap<Runner, usize> {
    let mut runs = BTreeMap::new();
    let Some(Ok(file)) = path.is_file().then(|| File::open(path)) else { return runs };
    let is_cut = file.metadata().is_ok_and(|metadata| metadata.len() > MOST_BYTES);
    let mut unfinished = BTreeMap::new();
    for line in BufReader::new(file.take(MOST_BYTES)).split(b'\n').map_while(Result::ok) {
        let Ok(record) = serde_json::from_slice::<Record>(&line) else { continue };
        let tally = tallies.entry(record.runner).or_default();
        tally.lacks_names |= is_cut;
        let file = in_checkout(checkout, &record.file);
        let id = id(file.as_deref().unwrap_or(&record.file), &record.name);
        let test = match record.event {
            Event::Run => {
                *runs.entry(record.runner).or_default() += 1;
                continue;
            }
            Event::Started => {
                unfinished.insert((record.runner, id), file);
                continue;
            }
            Event::Passed => Test::new(id, file, Status::Passed),
            Event::Failed => Test::new(id, file, Status::Failed),
            Event::Skipped => Test::new(id, file, Status::Skipped),
            Event::SuitePassed => Test::suite(id, file, Status::Passed),
            Event::SuiteFailed => Test::suite(id, file, Status::Failed),
        };
        unfinished.remove(&(record.runner, test.id.clone()));
        tally.add(test);
    }
    for ((runner, id), file) in unfinished {
        tallies.entry(runner).or_default().add(Test::new(id, file, Status::Failed));
    }
    runs
}

fn id(file: &str, name: &str) -> String {
    if file.is_empty() || name.is_empty() { format!("{file}{name}") } else { format!("{file}::{name}") }
}
