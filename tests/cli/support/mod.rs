//! What the tests share.

pub mod acp;
pub mod bench;
mod dialect;
pub mod model;
pub mod pi;
// Each helper serves some of the test modules, and not every build has them all.
#[allow(dead_code)]
pub mod sandbox;
pub mod table;
#[allow(dead_code)]
pub mod terminal;
