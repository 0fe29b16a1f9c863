//! Repositories and files as people really have them, and input past every limit.

mod limits;
mod repositories;
mod stored;
