//! Leaving a run alone: crashes, processes, outages, edits and control, all through the real binary.

#[cfg(target_os = "linux")]
mod container;
mod control;
mod damage;
mod editing;
mod false_endings;
mod git_waits;
mod inspection;
mod leftovers;
mod limits;
mod outages;
mod processes;
mod real_pi;
mod recovery;
mod scene;
mod settings;
mod soak;
mod steering;
mod watchdogs;
