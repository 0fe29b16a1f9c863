//! One file for each step of `STEPS`.

pub mod auditor;
pub mod checks;
pub mod clean;
pub mod idle;
pub mod promise;
pub mod protected;
pub mod sign_off;
pub mod supervisor;
