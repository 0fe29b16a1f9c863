//! What git's history says of a tick: the trailers that glla writes, and when they are trusted.

mod recorded;
mod search;
pub mod trailers;
mod trust;

pub use recorded::{Tips, has_new_evidence};
pub use search::{Search, prove};
pub use trailers::SignOff;
pub use trust::{Holds, Proof, Standing};
