//! Locking every stripe, without holding up the others while one is busy.

use super::{Entered, Pins, Shared, StripeGuard, StripeLock};
use crate::base::sync::{RwLockReadGuard, RwLockWriteGuard};
use crate::keyspace::Stripe;
use std::collections::BTreeMap;

/// How often a call lets go of every stripe, before it settles for a way that always ends.
const ROUNDS: usize = 16;

/// A store and every namespace inside, in the order of locks, each with all its stripes.
pub(crate) type Tree<'s, G> = Vec<(&'s Shared, Vec<G>)>;

impl Shared {
    /// Every stripe of it and of the namespaces inside, at one instant.
    pub(crate) fn read_tree<'s>(&'s self, pins: &'s Pins) -> Tree<'s, RwLockReadGuard<'s, Stripe>> {
        Entered::refuse(self);
        self.lock_tree(pins, StripeLock::read_or_give_up, StripeLock::read)
    }

    /// The same, for writing.
    pub(crate) fn write_tree<'s>(&'s self, pins: &'s Pins) -> Tree<'s, StripeGuard<'s>> {
        let tree = self.lock_tree(pins, StripeLock::write_or_give_up, StripeLock::write);
        tree.into_iter().map(|(shared, stripes)| (shared, numbered(stripes))).collect()
    }

    /// It lets go and starts again as `try_lock_all` does, and in the end waits in order.
    fn lock_tree<'s, G>(
        &'s self,
        pins: &'s Pins,
        try_lock: impl Fn(&'s StripeLock) -> Option<G>,
        wait: impl Fn(&'s StripeLock) -> G,
    ) -> Tree<'s, G> {
        let (mut awaited, mut rounds) = (None::<(&StripeLock, G)>, 0);
        loop {
            let lock = |lock: &'s StripeLock| match awaited
                .take_if(|(held, _)| std::ptr::eq(*held, lock))
            {
                Some((_, guard)) => Some(guard),
                None if rounds < ROUNDS => try_lock(lock),
                None => Some(wait(lock)),
            };
            let busy = match self.walk(pins, lock) {
                Ok(tree) => return tree,
                Err(busy) => busy,
            };
            drop(awaited.take());
            rounds += 1;
            awaited = (rounds < ROUNDS).then(|| (busy, wait(busy)));
        }
    }

    /// Fails with the first stripe that `lock` does not take.
    fn walk<'s, G>(
        &'s self,
        pins: &'s Pins,
        mut lock: impl FnMut(&'s StripeLock) -> Option<G>,
    ) -> Result<Tree<'s, G>, &'s StripeLock> {
        let (mut tree, mut found, mut next) = (Vec::new(), BTreeMap::new(), Some(self));
        while let Some(shared) = next {
            let mut guards = Vec::with_capacity(shared.stripes.len());
            for stripe in &shared.stripes {
                guards.push(lock(stripe).ok_or(stripe)?);
            }
            tree.push((shared, guards));
            found.extend(shared.children().into_iter().map(|child| (child.id, pins.keep(child))));
            next = found.pop_first().map(|(_, shared)| shared);
        }
        Ok(tree)
    }

    /// Every stripe, at one instant.
    pub(crate) fn read_all(&self) -> Vec<RwLockReadGuard<'_, Stripe>> {
        Entered::refuse(self);
        self.try_lock_all(StripeLock::read_or_give_up, StripeLock::read)
            .unwrap_or_else(|| self.stripes.iter().map(StripeLock::read).collect())
    }

    /// Every stripe, for writing.
    pub(crate) fn write_all(&self) -> Vec<StripeGuard<'_>> {
        let stripes = self
            .try_lock_all(StripeLock::write_or_give_up, StripeLock::write)
            .unwrap_or_else(|| self.stripes.iter().map(StripeLock::write).collect());
        numbered(stripes)
    }

    /// Visits every stripe: at one instant, or one at a time if several stay busy.
    pub(crate) fn for_each_stripe(&self, mut visit: impl FnMut(&Stripe)) {
        Entered::refuse(self);
        match self.try_lock_all(StripeLock::read_or_give_up, StripeLock::read) {
            Some(stripes) => stripes.iter().for_each(|stripe| visit(stripe)),
            None => self.stripes.iter().for_each(|lock| visit(&lock.read())),
        }
    }

    /// On meeting a busy stripe it lets go of all, waits for that one, and starts again with it.
    fn try_lock_all<'s, G>(
        &'s self,
        try_lock: impl Fn(&'s StripeLock) -> Option<G>,
        wait: impl Fn(&'s StripeLock) -> G,
    ) -> Option<Vec<G>> {
        let (mut guards, mut awaited) = (Vec::with_capacity(self.stripes.len()), None);
        for _ in 0..ROUNDS {
            guards.extend(self.stripes.iter().enumerate().map_while(|(index, lock)| {
                let held = awaited.take_if(|(at, _)| *at == index);
                held.map(|(_, guard)| guard).or_else(|| try_lock(lock))
            }));
            let busy = guards.len();
            let Some(lock) = self.stripes.get(busy) else { return Some(guards) };
            guards.clear();
            drop(awaited.take());
            awaited = Some((busy, wait(lock)));
        }
        None
    }
}

fn numbered(stripes: Vec<RwLockWriteGuard<'_, Stripe>>) -> Vec<StripeGuard<'_>> {
    (0..).zip(stripes).map(|(index, stripe)| StripeGuard { index, stripe }).collect()
}
