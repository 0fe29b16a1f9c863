//! What happened, as data: the one vocabulary of the journal, the views and pi.

mod happening;
mod live;
mod vocabulary;

pub use happening::*;
pub use live::*;
pub use vocabulary::*;
