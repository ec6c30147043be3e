//! Proptest's search for a simpler operation that still fails.

use super::Op;
use super::argument::Argument;
use proptest::strategy::ValueTree;

#[derive(Clone, Debug)]
pub struct OpTree {
    failing: Op,
    /// The `nth` simplification of `failing`, while it is being tried.
    trial: Option<Op>,
    nth: usize,
    /// One simplification can allow an earlier one, so a pass that made any is followed by another.
    has_progressed: bool,
}

impl OpTree {
    pub(super) fn new(op: Op) -> Self {
        Self { failing: op, trial: None, nth: 0, has_progressed: false }
    }

    fn begin_trial(&mut self) -> bool {
        let mut simpler = self.failing.clone();
        self.trial = simpler.shrink(&mut { self.nth }).then_some(simpler);
        if self.trial.is_none() && std::mem::take(&mut self.has_progressed) {
            self.nth = 0;
            return self.begin_trial();
        }
        self.trial.is_some()
    }
}

impl ValueTree for OpTree {
    type Value = Op;

    fn current(&self) -> Op {
        self.trial.as_ref().unwrap_or(&self.failing).clone()
    }

    fn simplify(&mut self) -> bool {
        if let Some(failed) = self.trial.take() {
            (self.failing, self.has_progressed) = (failed, true);
        }
        self.begin_trial()
    }

    /// Going back to `failing` counts as a change too, or proptest would stop shrinking altogether.
    fn complicate(&mut self) -> bool {
        let was_trying = self.trial.is_some();
        if was_trying {
            self.nth += 1;
            self.begin_trial();
        }
        was_trying
    }
}
