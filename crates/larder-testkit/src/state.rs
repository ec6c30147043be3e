//! All that a store or a model holds, and how two differ.

use crate::Reply;
use crate::reply::ToReply;
use larder::{Blob, ToBytes};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// A string is listed in parts of this length, without those that are all zero.
pub(crate) const PART_BYTES: u64 = 1_024;

/// A key after the namespaces that lead to it, what about it is meant, and for a part of its value,
/// which.
type Place = ((Vec<Blob>, Blob), &'static str, Option<Blob>);

/// Every live key of a [`Simulation`](crate::Simulation) or a [`Model`](crate::Model), with its
/// value, deadlines and retention. Of a Bloom filter it has the settings and the length, and of an
/// object the value only if that is a `u64`. It covers the namespaces inside.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State(BTreeMap<Place, Reply>);

impl State {
    /// What changes from this state to `other`. Takes O(n log n) time in their size.
    pub fn diff(&self, other: &Self) -> Diff {
        if self == other {
            return Diff(Vec::new());
        }
        let places: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        let both = places.into_iter().map(|place| (place, self.0.get(place), other.0.get(place)));
        let changed = both.filter(|(_, old, new)| old != new);
        Diff(changed.map(|(place, old, new)| (place.clone(), old.cloned(), new.cloned())).collect())
    }

    /// Notes something about `key`. Nil is left out.
    pub(crate) fn note(&mut self, key: &Blob, what: &'static str, value: impl ToReply) {
        self.insert(((Vec::new(), key.clone()), what, None), value.to_reply());
    }

    /// Notes something about the part `name` of `key`.
    pub(crate) fn note_part(
        &mut self,
        key: &Blob,
        what: &'static str,
        name: impl ToBytes,
        value: impl ToReply,
    ) {
        self.insert(((Vec::new(), key.clone()), what, Some(name.to_blob())), value.to_reply());
    }

    /// Notes all that the namespace `name` holds.
    pub(crate) fn note_namespace(&mut self, name: &Blob, inner: Self) {
        for (mut place, value) in inner.0 {
            place.0.0.insert(0, name.clone());
            self.insert(place, value);
        }
    }

    fn insert(&mut self, place: Place, value: Reply) {
        if value != Reply::Nil {
            self.0.insert(place, value);
        }
    }
}

/// How two [`State`]s differ. It prints a line for each thing that does.
#[derive(Clone, PartialEq)]
#[must_use]
pub struct Diff(Vec<(Place, Option<Reply>, Option<Reply>)>);

impl Diff {
    /// Whether the states are the same.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The keys that differ, in order: first the store's own, and then those of each namespace.
    pub fn keys(&self) -> impl Iterator<Item = &Blob> {
        self.0.chunk_by(|one, next| one.0.0 == next.0.0).map(|changes| &changes[0].0.0.1)
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (((path, key), what, name), old, new) in &self.0 {
            path.iter().try_for_each(|namespace| write!(f, "{namespace:?}/"))?;
            let name = name.as_ref().map(|name| format!(" {name:?}")).unwrap_or_default();
            let [old, new] = [old, new].map(|value| brief(value.as_ref().unwrap_or(&Reply::Nil)));
            writeln!(f, "{key:?} {what}{name}: {old} -> {new}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn brief(reply: &Reply) -> String {
    match reply {
        Reply::Nil => "none".into(),
        Reply::Done => "present".into(),
        Reply::Bool(truth) => truth.to_string(),
        Reply::Integer(number) => number.to_string(),
        Reply::Float(number) => format!("{number:?}"),
        Reply::Bytes(bytes) => format!("{bytes:?}"),
        Reply::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(brief)).join(", ")),
        other => format!("{other:?}"),
    }
}
