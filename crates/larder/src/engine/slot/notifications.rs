//! Naming a write for keyspace notifications.
//!
//! An operation only stores which command it stands for. Where writes are announced, closing the slot
//! publishes that if anything has changed, along with what the slot has seen for itself: that the
//! key is new, has gone, or has lost members.

use super::recorder::Recorder;
use super::{Slot, WriteSet};
use crate::base::Action;
use crate::engine::shared::Shared;
use crate::keyspace::{Entry, KeyHash, Name};
use crate::value::{Cause, Recording, Untold};
use crate::{Expiry, Kind, NotificationClass as Class};

const DELETED: (Class, &str) = (Class::Generic, "del");
const NEW: (Class, &str) = (Class::New, "new");

/// A key whose next calls are to have one notification between them.
#[derive(Clone, Copy)]
pub(crate) struct Merged {
    hash: KeyHash,
    /// The type that those calls have written, if they have.
    written: Option<Kind>,
    /// Whether they have removed the value that was there.
    is_deleted: bool,
}

impl Slot<'_> {
    /// Names the call, in case it changes anything.
    #[inline(always)]
    pub(crate) fn stand_for(&mut self, action: Action) {
        self.recorder.writes.open_key.untold.action = action;
    }

    /// Names a call that has set the key's whole value with `expiry`.
    #[inline(always)]
    pub(crate) fn stand_for_set(&mut self, expiry: Expiry) {
        self.stand_for(Action::Set);
        if !matches!(expiry, Expiry::Never | Expiry::Keep) {
            self.notify(Action::Expire);
        }
    }

    /// Publishes what is untold so far, and then `action`, whether or not anything has changed. A
    /// missing key has no notification.
    #[inline(always)]
    pub(crate) fn notify(&mut self, action: Action) {
        if self.is_announced() {
            self.detour(|slot| slot.notify_now(action));
        }
    }

    /// Notifies that members have been given `expiry`.
    #[inline(always)]
    pub(crate) fn notify_member_expiry(&mut self, expiry: Expiry) {
        if self.is_announced() && !matches!(expiry, Expiry::Never | Expiry::Keep) {
            // Resolving a range would use up a random number, and only when someone listens.
            let deadline = match expiry {
                Expiry::Between(one, other) => self.resolve(Expiry::After(one.max(other))),
                expiry => self.resolve(expiry),
            };
            let is_over = self.recorder.has_passed(deadline);
            self.notify(if is_over { Action::RemoveMembers } else { Action::ExpireMembers });
        }
    }

    /// Notifies that the key's value has replaced one of the `old` type.
    pub(crate) fn notify_replaced(&mut self, old: Kind) {
        if let Some(kind) = self.entry().map(Entry::kind).filter(|_| self.is_announced()) {
            self.recorder.notify_replaced(old != kind);
        }
    }

    #[inline(always)]
    pub(crate) fn is_announced(&self) -> bool {
        self.recorder.writes.announces()
    }

    #[cold]
    pub(super) fn notify_now(&mut self, action: Action) {
        if let Some(kind) = self.entry().map(Entry::kind) {
            self.recorder.notify_untold(kind);
            self.recorder.notify_action(action, kind);
        }
    }
}

impl Recorder<'_> {
    fn notify_untold(&mut self, kind: Kind) {
        let open_key = &mut self.writes.open_key;
        if open_key.unannounced {
            return;
        }
        let untold = std::mem::replace(&mut open_key.untold, Untold::NOTHING);
        let has_changed = untold.is_edited || open_key.written;
        if untold.has_lost_members {
            self.notify_action(Action::MembersExpired, kind);
        }
        if untold.is_new && !self.is_merged() {
            self.publish(NEW);
        }
        if has_changed {
            if untold.action.replaces() && !untold.is_new && !self.is_merged() {
                self.notify_replaced(untold.is_retyped);
            }
            self.notify_action(untold.action, kind);
        }
    }

    fn notify_replaced(&mut self, is_retyped: bool) {
        self.publish((Class::Overwritten, "overwritten"));
        if is_retyped {
            self.publish((Class::TypeChanged, "type_changed"));
        }
    }

    fn notify_action(&mut self, action: Action, kind: Kind) {
        let Some(notification) = action.notification(kind) else { return };
        match self.merged().filter(|_| action != Action::MembersExpired) {
            Some(merged) => {
                merged.written = Some(kind);
                merged.is_deleted |= action.replaces();
            }
            None => self.publish(notification),
        }
    }

    /// Tells why `old` has gone.
    #[cold]
    pub(super) fn notify_removal(&mut self, old: &Entry) {
        let Untold { action, has_lost_members, .. } = self.writes.open_key.untold;
        self.notify_untold(old.kind());
        match self.writes.open_key.cause {
            Cause::Eviction => self.publish((Class::Evicted, "evicted")),
            Cause::Expiry if self.has_passed(old.deadline()) => {
                self.publish((Class::Expired, "expired"));
            }
            Cause::Expiry => {
                if !has_lost_members {
                    self.notify_action(Action::MembersExpired, old.kind());
                }
                self.publish(DELETED);
            }
            Cause::Call if matches!(action, Action::RenameFrom | Action::MoveFrom) => {
                self.notify_action(action, old.kind());
            }
            Cause::Call => match self.merged() {
                Some(merged) => merged.is_deleted = true,
                None => self.publish(DELETED),
            },
        }
    }

    fn merged(&mut self) -> Option<&mut Merged> {
        let hash = self.name.hash;
        self.writes.records.as_mut()?.merged.as_mut().filter(|merged| merged.hash == hash)
    }

    fn is_merged(&mut self) -> bool {
        self.merged().is_some()
    }

    fn publish(&mut self, notification: (Class, &str)) {
        let Shared { events, family, .. } = self.shared;
        if !events.notifiers.is_empty() {
            let deliveries = &mut self.writes.records().deliveries;
            events.notifiers.publish(&family.broker, notification, self.name.bytes, deliveries);
        }
    }
}

impl WriteSet {
    /// Holds back the notifications of calls on `name`, and returns what was held back before.
    pub(crate) fn start_merging(&mut self, name: Name<'_>) -> Option<Merged> {
        self.records().merged.replace(Merged { hash: name.hash, written: None, is_deleted: false })
    }

    /// Goes back to `outer`, and returns what has been held back.
    pub(crate) fn stop_merging(&mut self, outer: Option<Merged>) -> Option<Merged> {
        std::mem::replace(&mut self.records().merged, outer)
    }
}

impl Slot<'_> {
    /// Publishes what was held back under one `name`. The key was of the `old` type before.
    pub(crate) fn notify_merged(&mut self, merged: Merged, name: &str, old: Option<Kind>) {
        let exists = self.exists();
        if let Some(kind) = merged.written {
            match old {
                None if exists => self.recorder.publish(NEW),
                Some(old) if merged.is_deleted => self.notify_replaced(old),
                _ => {}
            }
            self.recorder.publish((Class::of(kind), name));
        }
        if merged.is_deleted && !exists {
            self.recorder.publish(DELETED);
        }
    }
}
