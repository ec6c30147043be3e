//! Operations on keys of any type, and on objects.

use super::dice::Dice;
use super::draw::{
    amount, both, count, deadline, duration, expiry, few, flag, key, maybe, prefix, retention,
    value, when,
};
use super::{Blob, Expect, Expiry, Kind, Retention, When};

variants! {
    /// A call on a [`Key`](larder::Key).
    KeyOp {
        /// Whether it exists.
        1 Exists,
        /// Its type.
        1 Kind,
        /// Deletes it.
        3 Delete,
        /// Sets its deadline.
        8 Expire { expiry: Expiry = jittered, when: When = when },
        /// Removes its deadline.
        1 Persist,
        /// How long it has left.
        2 Ttl,
        /// When it expires.
        1 Deadline,
        /// Whether it may be evicted.
        1 Retention,
        /// Sets whether it may be evicted.
        2 SetRetention { retention: Retention = retention },
        /// Moves it.
        3 Rename { target: Blob = key, if_absent: bool = flag },
        /// Copies it.
        3 CopyTo { target: Blob = key, if_absent: bool = flag },
    }

    /// A call on several keys, or on all.
    KeyspaceOp {
        /// How many keys are alive.
        2 Len,
        /// Deletes every key, in the namespaces inside too.
        1 Clear,
        /// Deletes every key, but none in the namespaces inside.
        1 ClearOwnKeys,
        /// Picks a key.
        2 RandomKey,
        /// The keys that start with `prefix`, read `page_len` at a time.
        3 Scan { prefix: Blob = prefix, kind: Option<Kind> = maybe(kind), page_len: usize = count },
        /// Deletes keys.
        2 DeleteMany { keys: Vec<Blob> = few(key) },
        /// Counts those that exist.
        2 CountExisting { keys: Vec<Blob> = few(key) },
        /// Reads strings.
        3 GetMany { keys: Vec<Blob> = few(key) },
        /// Sets strings, all or none.
        2 SetMany {
            pairs: Vec<(Blob, Blob)> = few(both(key, value)),
            expect: Expect = Expect::draw,
            expiry: Expiry = expiry,
        },
    }

    /// A call on an [`Object`](larder::Object).
    ObjectOp {
        /// Reads it.
        3 Get,
        /// Sets it.
        4 Set { value: u64 = amount, expiry: Expiry = expiry, if_absent: bool = flag },
        /// Reads it and sets its deadline.
        1 GetAndExpire { expiry: Expiry = deadline },
        /// Reads and deletes it.
        1 GetAndDelete,
    }

    /// How a transaction locks. One inside another has the locks of the outer.
    #[derive(Copy)]
    Locks {
        /// Each key when it is first used, as [`transact`](larder::Store::transact) does.
        3 AsMet,
        /// Every key at the start, as [`transact_on`](larder::Store::transact_on) can.
        1 AllKeys,
    }
}

fn jittered(dice: &mut Dice<'_>) -> Expiry {
    if dice.one_in(8) { Expiry::Between(duration(dice), duration(dice)) } else { deadline(dice) }
}

fn kind(dice: &mut Dice<'_>) -> Kind {
    use Kind::{Bloom, Board, Hash, List, Object, Plane, Set, Stream, String, Zset};
    dice.pick(&[String, Hash, List, Set, Zset, Board, Stream, Bloom, Object, Plane])
}
