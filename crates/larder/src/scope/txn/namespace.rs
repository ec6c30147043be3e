//! Reaching a namespace from a transaction.

use super::state::{Conflict, Reach, State, undeclared};
use super::{Share, Txn};
use crate::engine::{Origin, Pin, Shared, StripeGuard, StripeGuards};
use crate::{Error, ErrorKind, Result, Store, ToBytes};
use smallvec::SmallVec;

impl<'s> Txn<'s> {
    /// This same transaction, in the [namespace](crate::Store::namespace) `name`.
    ///
    /// In a [`transact_on`](crate::Store::transact_on), its keys must be among the
    /// [`DeclaredKeys`](crate::DeclaredKeys), or it must lie inside [`AllKeys`](crate::AllKeys).
    #[must_use]
    pub fn namespace(&self, name: impl ToBytes) -> Self {
        let (name, mut state) = (name.to_blob(), self.state());
        let share = self.open(&mut state, &name).unwrap_or_else(|error| {
            state.add(self.shared, StripeGuards::new(), Reach::Refused(error))
        });
        self.view(&mut state, share)
    }

    fn view(&self, state: &mut State<'s>, share: usize) -> Self {
        Self { run: self.run, shared: state.share(share).shared, share }
    }

    fn open(&self, state: &mut State<'s>, name: &[u8]) -> Result<usize> {
        if let Reach::Refused(error) = &state.share(self.share).reach {
            return Err(error.clone());
        }
        self.shared.check_child(name)?;
        if let Some(child) = self.shared.child(name) {
            return Ok(self.share_of(state, child));
        }
        if let Reach::Declared(_) | Reach::Own = state.share(self.share).reach {
            return Err(undeclared());
        }
        state.acquire(self.share, 0, |lock| Some(lock.write()))?;
        let may_conflict = state.may_conflict;
        let Share { held, writes, .. } = state.share(self.share);
        // A new one is locked before others can see it, so one that holds every key still does. If
        // keys of that namespace have expired since the instant, `acquire` must find the conflict.
        let (child, held) = self.shared.add_child(name, &held[0].stripe, |child, origin| {
            let child = self.run.pins.keep(child);
            let is_behind =
                may_conflict && writes.now.is_behind(child.stripes[0].seen_passed(), &child.clock);
            (child, (origin == Origin::New && !is_behind).then(|| StripeGuard::lock(child, 0)))
        });
        let number = state.add(child, held.into_iter().collect(), Reach::Any);
        state.align_instant(number);
        Ok(number)
    }

    /// The number of the share in `store`, which is added if it is new.
    fn share_of(&self, state: &mut State<'s>, store: Pin) -> usize {
        state.number_of(&store).unwrap_or_else(|| {
            let reach = match state.share(self.share).reach {
                Reach::Any => Reach::Any,
                _ => Reach::Declared(SmallVec::new()),
            };
            let number = state.add(self.run.pins.keep(store), StripeGuards::new(), reach);
            state.align_instant(number);
            number
        })
    }

    /// See [`Scope::reach`](crate::Scope::reach).
    #[inline]
    pub(crate) fn reach_store(&self, store: &Store) -> Result<&Self> {
        if std::ptr::eq(self.shared, &*store.0) && self.share == 0 {
            return Ok(self);
        }
        let mut state = self.state();
        if let Reach::Refused(error) = &state.share(self.share).reach {
            return Err(error.clone());
        }
        check_within(&store.0, self.shared)?;
        let share = self.share_of(&mut state, Pin::again(&store.0));
        let views = self.run.views.get_or_init(Box::default);
        Ok(if share == self.share { self } else { views.alloc(self.view(&mut state, share)) })
    }

    /// Locks every key of its store and of the namespaces inside, and then visits their shares.
    pub(crate) fn for_each_inside(&self, mut visit: impl FnMut(&mut Share<'s>)) -> Result<()> {
        let (mut views, mut locked) = (vec![Self { ..*self }], 0);
        while let Some(view) = views.get(locked) {
            if let Err(error) = view.lock_all() {
                self.state()
                    .conflict
                    .iter_mut()
                    .for_each(|with| *with = Conflict::Tree(self.share));
                return Err(error);
            }
            let (view, mut state) = (Self { ..*view }, self.state());
            for child in view.shared.children() {
                let share = view.share_of(&mut state, child);
                views.push(view.view(&mut state, share));
            }
            locked += 1;
        }
        views.iter().for_each(|view| visit(self.state().touch(view.share)));
        Ok(())
    }
}

/// Refuses `store` unless it is `outer`, or a namespace inside that.
pub(in crate::scope) fn check_within(store: &Shared, outer: &Shared) -> Result<()> {
    let cause = "the store is neither the one in use nor a namespace inside it";
    store
        .is_within(outer)
        .then_some(())
        .ok_or_else(|| Error::new(ErrorKind::InvalidArgument, cause))
}
