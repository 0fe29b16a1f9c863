//! The guard's TypeScript, embedded for pi to load.

/// Names and sources, to be written side by side. The first is the extension, and it imports the second.
pub const GUARD_FILES: [(&str, &str); 2] =
    [("guard.ts", include_str!("guard.ts")), ("shell-rule.ts", include_str!("shell-rule.ts"))];
