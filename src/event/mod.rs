//! What happened, as data: the one vocabulary of the journal, the views and pi.

mod vocabulary;

pub use vocabulary::*;
