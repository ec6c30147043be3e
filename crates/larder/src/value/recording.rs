//! Where an [`Editor`] writes down what it changes.

use super::{Collection, Effect, Value};
use crate::Expiry;
use crate::base::{Action, Deadline, Reading};
use larder_collections::Seed;
use std::num::NonZeroUsize;

/// What the primitives need of the call that makes them.
pub(crate) trait Recording {
    fn open_key(&mut self) -> &mut OpenKey;

    /// Whether a change must be written down for a rollback, the journal or an event.
    fn records_anything(&self) -> bool;

    /// Records a change inside a collection. Neither closure runs unless its result is needed.
    fn record_edit<C: Collection>(
        &mut self,
        redo: impl FnOnce() -> C::Change,
        undo: impl FnOnce() -> C::Change,
    );

    fn note(&mut self, effect: Effect);

    /// Has a rollback put back `copy`, to the byte.
    fn keep_copy(&mut self, copy: Value);

    /// Has a rollback remove again what expires next: the key, or up to `most` of its members.
    fn note_expiry(&mut self, most: usize);

    fn count_expired_member(&mut self);

    /// Lets go of a value that the undo log shares, if one is kept.
    fn release(&mut self, overwritten: Option<Value>);

    fn now(&self) -> Reading;

    /// The deadline that `expiry` means, given the `present` one.
    fn resolve(
        &self,
        expiry: Expiry,
        present: impl FnOnce() -> Option<Deadline>,
    ) -> Option<Deadline>;

    fn has_passed(&self, deadline: Option<Deadline>) -> bool;

    fn seed(&self) -> Seed;
}

/// What has happened to the key whose slot is open.
#[derive(Clone, Copy)]
pub(crate) struct OpenKey {
    /// Something that a reader could notice.
    pub(crate) changed: bool,
    /// More than its size needs a look when the slot closes: it has events, or its collection may have
    /// emptied, or its marks or its deadlines may have changed.
    pub(crate) needs_closing: bool,
    /// Its collection was lent out.
    pub(crate) is_edited: bool,
    /// What editors have added to its size.
    pub(crate) grown_bytes: i64,
    /// Its value was written in a way that no event of a member tells.
    pub(crate) written: bool,
    /// It holds a collection that was created empty, and that no event has told of.
    pub(crate) unannounced: bool,
    /// The journal's record has named it.
    pub(crate) journaled: bool,
    /// Its collection may hold members that have expired.
    pub(crate) has_expired_members: bool,
    /// It was there already, and a limit counts whatever room a rollback would leave in it.
    pub(crate) is_limited: bool,
    /// The size past which its collection would not fit the limit, until it has an exact undo.
    pub(crate) ceiling_bytes: Option<NonZeroUsize>,
    pub(crate) cause: Cause,
    pub(crate) untold: Untold,
}

/// What keyspace notifications have yet to say of the open key.
#[derive(Clone, Copy)]
pub(crate) struct Untold {
    /// The command that the call stands for, if it changes anything.
    pub(crate) action: Action,
    /// The call itself has edited the collection, and not only the expiry of its members.
    pub(crate) is_edited: bool,
    /// It was created, or as in Redis, replaced by a copy of another key.
    pub(crate) is_new: bool,
    /// Its value was replaced by one of another type.
    pub(crate) is_retyped: bool,
    pub(crate) has_lost_members: bool,
}

impl Untold {
    pub(crate) const NOTHING: Self = Self {
        action: Action::Unnamed,
        is_edited: false,
        is_new: false,
        is_retyped: false,
        has_lost_members: false,
    };
}

impl OpenKey {
    pub(crate) const NEW: Self = Self {
        changed: false,
        needs_closing: false,
        is_edited: false,
        grown_bytes: 0,
        written: false,
        unannounced: false,
        journaled: false,
        has_expired_members: false,
        is_limited: false,
        ceiling_bytes: None,
        cause: Cause::Call,
        untold: Untold::NOTHING,
    };
}

/// Why things are being removed.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    Call,
    Expiry,
    Eviction,
}
