//! Counts an agent's tokens while its turn runs.
//!
//! The protocol gives a turn's tokens only in a response that is no error. But agents also report the size of their
//! context, which is what their latest request took. So that is counted at each tool call, and the rest at the end.

#[derive(Default)]
pub(super) struct Tokens {
    /// The size of the context when the agent last gave it.
    pub context: u64,
    context_at_start: u64,
    /// Whether `context` is of a request that has not been counted.
    is_new: bool,
    counted: u64,
}

impl Tokens {
    /// For the next prompt in the same conversation.
    pub fn next(&self) -> Self {
        Self { context: self.context, context_at_start: self.context, ..Self::default() }
    }

    pub fn set_context(&mut self, tokens: u64) {
        self.context = tokens;
        self.is_new = true;
    }

    /// The tokens of the latest request, once.
    pub fn take_request(&mut self) -> Option<u64> {
        if !std::mem::take(&mut self.is_new) || self.context == 0 {
            return None;
        }
        self.counted = self.counted.saturating_add(self.context);
        Some(self.context)
    }

    /// What is left to count when the prompt ends, with its `total` if the agent gave one.
    pub fn take_rest(&mut self, total: Option<u64>) -> Option<u64> {
        match total {
            Some(total) if total > self.counted => Some(total - self.counted),
            Some(_) => None,
            // An agent may say the old size again after a request that failed and cost nothing.
            None if self.counted == 0 && self.context == self.context_at_start => None,
            None => self.take_request(),
        }
    }
}
