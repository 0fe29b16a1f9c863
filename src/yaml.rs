//! The only file that knows the YAML crate.
