//! `cargo bench [-- NAME...]`: what proof costs, with instant scripted agents. docs/speed.md explains each figure.

#[allow(dead_code)]
#[path = "../cli/support/dialect.rs"]
mod dialect;
mod goals;
mod growth;
mod keystroke;
mod large;
mod measure;
#[allow(dead_code)]
#[path = "../cli/support/model.rs"]
mod model;
#[allow(dead_code)]
#[path = "../cli/support/pi.rs"]
mod pi;
mod resting;
#[allow(dead_code)]
#[path = "../cli/support/sandbox.rs"]
mod sandbox;
mod scene;
mod status;
mod tokens;

const BENCHMARKS: [(&str, fn()); 11] = [
    ("goals", goals::against_floor),
    ("status", status::against_git),
    ("history", status::with_long_history),
    ("keystroke", keystroke::in_a_long_plan),
    ("files", large::gate),
    ("idle", resting::idle_and_save),
    ("flood", resting::flood),
    ("growth", growth::check_and_wipe),
    ("tokens-20", tokens::short),
    ("tokens", tokens::all),
    ("long", goals::long_run),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names = BENCHMARKS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("there is no benchmark `{unknown}`; choose from {}", names.join(", "));
        std::process::exit(2);
    }
    for (name, run) in BENCHMARKS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("{name}");
            run();
        }
    }
}
