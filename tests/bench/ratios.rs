//! `cargo bench [-- NAME...]`: what proof costs, with instant scripted agents. docs/speed.md explains each figure.

mod goals;
mod large;
mod measure;
mod resting;
#[allow(dead_code)]
#[path = "../cli/support/sandbox.rs"]
mod sandbox;
mod scene;
mod status;

const BENCHMARKS: [(&str, fn()); 7] = [
    ("goals", goals::against_floor),
    ("status", status::against_git),
    ("history", status::with_long_history),
    ("files", large::gate),
    ("idle", resting::idle_and_save),
    ("flood", resting::flood),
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
