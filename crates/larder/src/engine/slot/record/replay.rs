//! Making stored changes again, through the slot, with time standing before every deadline.

use super::{FORM_MASK, RETENTIONS, tag};
use crate::base::ClockState;
use crate::engine::namespace::Pin;
use crate::engine::shared::Shared;
use crate::engine::slot::Slot;
use crate::engine::slot::commit::{Ending, StripeGuards};
use crate::engine::slot::write_set::WriteSet;
use crate::engine::stripe_lock::StripeGuard;
use crate::keyspace::{Entry, KeyHash, Name};
use crate::value::{CollectionChange, TEXT_FORM, UNKNOWN_CHANGE, Value, end_by};
use crate::{Blob, MAX_KEY_BYTES, MAX_VALUE_BYTES, Result, Retention};
use larder_collections::portable::{Malformed, Source};
use larder_collections::table::prepare_huge_page;
use parking_lot::Mutex;
use std::collections::BTreeMap;

const WRONG_TYPE: Malformed = Malformed("a change is for another type than its key holds");

/// Replays changes into a store that nobody else has yet.
pub(crate) struct Replay<'a, 'i> {
    pub(crate) input: Source<'i>,
    /// Whether keys may have been lost, so that a change to a missing one is passed over.
    pub(crate) tolerates_missing_keys: bool,
    /// The latest clock of each namespace that has its own, by its id.
    pub(crate) clocks: &'a Mutex<BTreeMap<u64, ClockState>>,
    pub(crate) changes: u64,
}

impl Replay<'_, '_> {
    pub(crate) fn run(&mut self, root: &Shared) -> Result<(), Malformed> {
        // Upkeep does not run yet, and no caller waits for any one change.
        prepare_huge_page();
        let (mut next, mut store) = (self.next_tag()?, Pin::again(root));
        while let Some(tag) = next {
            match tag {
                tag::CLEAR => clear(&store),
                tag::NAMESPACE => store = self.namespace(root)?,
                tag::CLOCK => self.clock(&store)?,
                tag::SERIALS => root.family.serials.skip_to(self.input.get()?),
                _ => {
                    next = self.key(&store, tag)?;
                    continue;
                }
            }
            self.changes -= u64::from(tag != tag::CLEAR);
            next = self.next_tag()?;
        }
        Ok(())
    }

    fn namespace(&mut self, root: &Shared) -> Result<Pin, Malformed> {
        (0..self.input.get::<u64>()?).try_fold(Pin::again(root), |outer, _| {
            let name: Blob = self.input.get()?;
            let is_allowed = outer.check_child(&name).is_ok();
            Malformed::unless(is_allowed, "a namespace is too deep, or its name too long")?;
            Ok(outer.open_child(&name))
        })
    }

    fn clock(&mut self, shared: &Shared) -> Result<(), Malformed> {
        Malformed::unless(shared.is_namespace(), "a namespace's clock is given for the root")?;
        let state = ClockState::from_bytes(&self.input.get::<Blob>()?)?;
        // One that has no keys is about to be retired.
        if shared.has_children() || shared.holds_keys() {
            self.clocks.lock().entry(shared.id).or_insert(state).keep_later(state);
        }
        Ok(())
    }

    #[inline]
    fn next_tag(&mut self) -> Result<Option<u8>, Malformed> {
        if self.input.is_exhausted() {
            return Ok(None);
        }
        self.changes += 1;
        self.input.get().map(Some)
    }

    /// Replays the changes that were made in one slot, and gives the tag after them.
    #[inline]
    fn key(&mut self, shared: &Shared, first: u8) -> Result<Option<u8>, Malformed> {
        let key: Blob = self.input.get()?;
        Malformed::unless(key.len() <= MAX_KEY_BYTES, "a key is too long")?;
        let copied = (first == tag::COPY).then(|| self.copy_of_source(shared, &key)).transpose()?;
        let name = name_in(shared, &key);
        let (mut held, mut writes) =
            (StripeGuard::lock(shared, shared.stripe_of(name.hash)), WriteSet::for_replay());
        let mut slot = Slot::open(shared, &mut held.stripe, &mut writes, name);
        let changes = || {
            match copied {
                Some(entry) => slot.restore(entry),
                None => self.change(first, &mut slot)?,
            }
            loop {
                match self.next_tag()? {
                    Some(tag @ tag::SAME_KEY..) => self.change(tag - tag::SAME_KEY, &mut slot)?,
                    next => return Ok(next),
                }
            }
        };
        let next = changes();
        slot.close();
        if !writes.is_blank() || shared.features.get().any() {
            _ = writes.end(shared, &mut held.into(), None, Ending::Commit);
        }
        next
    }

    fn copy_of_source(&mut self, shared: &Shared, key: &[u8]) -> Result<Option<Entry>, Malformed> {
        let source: Blob = self.input.get()?;
        let name = name_in(shared, &source);
        let copy = shared.lock_of(name.hash).read().find(name).map(|entry| entry.renamed(key));
        self.is_present(copy.is_some()).map(|_| copy)
    }

    #[inline]
    fn is_present(&self, exists: bool) -> Result<bool, Malformed> {
        let is_fine = exists || self.tolerates_missing_keys;
        Malformed::unless(is_fine, "a change is for a key that is missing").map(|()| exists)
    }

    #[inline]
    fn change(&mut self, tag: u8, slot: &mut Slot<'_>) -> Result<(), Malformed> {
        match tag {
            ..tag::EDIT => slot.restore(Some(self.entry(tag, slot.recorder.name.bytes)?)),
            tag::EDIT..tag::DELETE => self.edit(tag & FORM_MASK, slot)?,
            tag::DELETE => slot.restore(None),
            tag::DEADLINE => slot.set_deadline(self.input.get()?),
            tag::RETENTION => slot.set_retention(self.retention()?),
            _ => return Err(UNKNOWN_CHANGE),
        }
        Ok(())
    }

    #[inline]
    fn entry(&mut self, tag: u8, key: &[u8]) -> Result<Entry, Malformed> {
        let (deadline, retention) = match tag & tag::PUT_MARKED {
            tag::PUT => (None, Retention::Normal),
            _ => (self.input.get()?, self.retention()?),
        };
        let mut entry = match tag & FORM_MASK {
            TEXT_FORM => Entry::from_text(key, (&self.input.get::<Blob>()?).into()),
            form => Entry::new(key, Value::decode(form, &mut self.input)?),
        };
        entry.set_deadline(deadline);
        entry.set_retention(retention);
        Ok(entry)
    }

    fn retention(&mut self) -> Result<Retention, Malformed> {
        let retention = RETENTIONS.get(usize::from(self.input.get::<u8>()?));
        retention.copied().ok_or(Malformed("a key has an unknown retention"))
    }

    #[inline]
    fn edit(&mut self, form: u8, slot: &mut Slot<'_>) -> Result<(), Malformed> {
        if form == TEXT_FORM {
            return self.edit_text(slot);
        }
        let change = CollectionChange::decode(form, &mut self.input)?;
        if !self.is_present(slot.exists())? {
            return Ok(());
        }
        // A string's change of representation is not recorded, and is made again here.
        slot.hold_in_form(form).map_err(|_| WRONG_TYPE)?;
        change.replay_on(slot.edit_value().ok_or(WRONG_TYPE)?.0, self.input.seed())
    }

    fn edit_text(&mut self, slot: &mut Slot<'_>) -> Result<(), Malformed> {
        let (start, bytes) = (self.input.get()?, self.input.get()?);
        Malformed::unless(end_by(start, &bytes, MAX_VALUE_BYTES as u64), "a string is too long")?;
        if self.is_present(slot.exists())? {
            slot.write_text(start, &bytes).map_err(|_| WRONG_TYPE)?;
        }
        Ok(())
    }
}

/// Moves `key` of `from` to `new_key` of `to`, as it is. Nobody else has either store.
pub(crate) fn move_key(from: &Shared, key: &[u8], to: &Shared, new_key: &[u8]) {
    let exchange = |shared: &Shared, key, entry| {
        let (name, mut writes) = (name_in(shared, key), WriteSet::for_replay());
        let mut held = StripeGuard::lock(shared, shared.stripe_of(name.hash));
        let mut slot = Slot::open(shared, &mut held.stripe, &mut writes, name);
        let old = slot.exchange(entry);
        slot.close();
        _ = writes.end(shared, &mut held.into(), None, Ending::Commit);
        old
    };
    if let Some(entry) = exchange(from, key, None) {
        exchange(to, new_key, Some(entry.renamed(new_key)));
    }
}

fn clear(shared: &Shared) {
    let (mut held, mut writes) = (StripeGuards::from(shared.write_all()), WriteSet::for_replay());
    writes.clear(shared, &mut held);
    _ = writes.end(shared, &mut held, None, Ending::Commit);
}

#[inline]
fn name_in<'k>(shared: &Shared, key: &'k [u8]) -> Name<'k> {
    Name { hash: KeyHash::of(key, shared.seed), bytes: key }
}

impl Slot<'_> {
    /// Makes the key `entry`. If that is an empty collection, it lasts until the slot closes.
    #[inline]
    fn restore(&mut self, entry: Option<Entry>) {
        let is_vacant = entry.as_ref().and_then(Entry::value).is_some_and(Value::is_vacant);
        self.recorder.writes.open_key.is_edited |= is_vacant;
        self.exchange(entry);
    }
}
