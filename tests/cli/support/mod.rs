//! What the tests share.

pub mod acp;
pub mod bench;
mod dialect;
pub mod model;
pub mod pi;
pub mod runners;
pub mod sandbox;
pub mod table;
pub mod terminal;
