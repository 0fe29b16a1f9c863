//! What the turns inside one job spend. The machine counts it against the limits, but only the job knows where a turn ends.

use std::cell::Cell;

use super::Control;
use crate::event::Usage;
use crate::run::machine::Input;

#[derive(Default)]
pub struct Tally(Cell<Usage>);

impl Tally {
    /// Stands in for `control.tell`, and counts what passes.
    pub fn tell(&self, control: &Control<'_>, input: Input) {
        if let Input::Spent(_, spent) = &input {
            let mut sum = self.0.get();
            sum += *spent;
            self.0.set(sum);
        }
        (control.tell)(input);
    }

    /// What was spent since the last call.
    pub fn take(&self) -> Usage {
        self.0.take()
    }
}
