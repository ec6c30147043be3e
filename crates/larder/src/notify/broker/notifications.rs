//! Keyspace notifications: the name of each write and its key, published on channels.

use super::{Broker, Delivery};
use crate::base::sync::RwLock;
use crate::{Blob, NotificationClass, ToBytes};
use std::sync::atomic::{AtomicU16, Ordering};

/// Which keyspace notifications to publish, and where, for [`Store::notify`](crate::Store::notify).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Notifications {
    classes: u16,
    key_prefix: Option<Blob>,
    name_prefix: Option<Blob>,
}

fn bit(class: NotificationClass) -> u16 {
    1 << class as u16
}

impl Notifications {
    /// Those of these `classes`. They go nowhere until they are given a prefix.
    pub fn new(classes: impl IntoIterator<Item = NotificationClass>) -> Self {
        Self { classes: classes.into_iter().fold(0, |all, one| all | bit(one)), ..Self::default() }
    }

    /// Publishes each one's name on the channel that is `prefix` and then the key, as Redis's `K` does.
    pub fn by_key(self, prefix: impl ToBytes) -> Self {
        Self { key_prefix: Some(prefix.to_blob()), ..self }
    }

    /// Publishes each one's key on the channel that is `prefix` and then the name, as Redis's `E` does.
    pub fn by_name(self, prefix: impl ToBytes) -> Self {
        Self { name_prefix: Some(prefix.to_blob()), ..self }
    }
}

/// The notifications that are asked of one keyspace, each under its notifier's number.
#[derive(Default)]
pub(crate) struct Notifiers {
    /// Those that any asks for, so that a write of another class takes no lock.
    classes: AtomicU16,
    all: RwLock<Vec<(u64, Notifications)>>,
}

impl Notifiers {
    pub(crate) fn set(&self, number: u64, wanted: Option<Notifications>) {
        let mut all = self.all.write();
        all.retain(|(other, _)| *other != number);
        all.extend(wanted.map(|wanted| (number, wanted)));
        let classes = all.iter().fold(0, |classes, (_, one)| classes | one.classes);
        self.classes.store(classes, Ordering::Release);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.classes.load(Ordering::Acquire) == 0
    }

    /// Addresses the notification `name` about `key` to each subscriber of its channels.
    pub(crate) fn publish(
        &self,
        broker: &Broker,
        (class, name): (NotificationClass, &str),
        key: &[u8],
        deliveries: &mut Vec<Delivery>,
    ) {
        if self.classes.load(Ordering::Acquire) & bit(class) == 0 {
            return;
        }
        let (all, name) = (self.all.read(), name.as_bytes());
        for (_, wanted) in all.iter().filter(|(_, wanted)| wanted.classes & bit(class) != 0) {
            for (prefix, subject, message) in
                [(&wanted.key_prefix, key, name), (&wanted.name_prefix, name, key)]
            {
                if let Some(prefix) = prefix {
                    let channel = [prefix, subject].concat().into();
                    broker.address(&channel, &message.into(), deliveries);
                }
            }
        }
    }
}
