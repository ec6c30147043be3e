//! Hashes, sets and lists, in stores that threads can share.

use larder::Store;
use larder_benches::workload::checksum;
use std::iter::once;
use yo_kv::Entry;

/// Each call returns a number for the sides to agree on.
pub trait Collections {
    fn hash_set(&self, key: &[u8], field: &[u8], value: &[u8]) -> u64;
    fn hash_get(&self, key: &[u8], field: &[u8]) -> u64;
    fn hash_incr(&self, key: &[u8], field: &[u8]) -> u64;
    fn set_add(&self, key: &[u8], member: &[u8]) -> u64;
    fn set_contains(&self, key: &[u8], member: &[u8]) -> u64;
    /// Every side returns the members, owned.
    fn intersection(&self, one: &[u8], other: &[u8]) -> u64;
    fn push_back(&self, key: &[u8], item: &[u8]) -> u64;
    fn pop_front(&self, key: &[u8]) -> u64;
}

fn total(items: Vec<impl AsRef<[u8]>>) -> u64 {
    items.iter().fold(0, |sum, item| sum.wrapping_add(checksum(item.as_ref())))
}

impl Collections for Store {
    fn hash_set(&self, key: &[u8], field: &[u8], value: &[u8]) -> u64 {
        self.hash(key).set(field, value).unwrap().into()
    }

    fn hash_get(&self, key: &[u8], field: &[u8]) -> u64 {
        self.hash(key).get(field).unwrap().map_or(0, |value| checksum(&value))
    }

    fn hash_incr(&self, key: &[u8], field: &[u8]) -> u64 {
        self.hash(key).incr(field, 1).unwrap() as u64
    }

    fn set_add(&self, key: &[u8], member: &[u8]) -> u64 {
        self.set(key).add(member).unwrap().into()
    }

    fn set_contains(&self, key: &[u8], member: &[u8]) -> u64 {
        self.set(key).contains(member).unwrap().into()
    }

    fn intersection(&self, one: &[u8], other: &[u8]) -> u64 {
        total(self.set(one).intersection([other]).unwrap())
    }

    fn push_back(&self, key: &[u8], item: &[u8]) -> u64 {
        self.list(key).push_back(item).unwrap() as u64
    }

    fn pop_front(&self, key: &[u8]) -> u64 {
        self.list(key).pop_front().unwrap().map_or(0, |item| checksum(&item))
    }
}

/// It lends single values under its lock, so it is spared the copy that the others make.
impl Collections for yo_kv::Db {
    fn hash_set(&self, key: &[u8], field: &[u8], value: &[u8]) -> u64 {
        self.hold(key).hset(key, once((field, value))).unwrap() as u64
    }

    fn hash_get(&self, key: &[u8], field: &[u8]) -> u64 {
        self.hold(key).hget(key, field, |value| value.map_or(0, entry_checksum)).unwrap()
    }

    fn hash_incr(&self, key: &[u8], field: &[u8]) -> u64 {
        self.hold(key).hincrby(key, field, 1).unwrap() as u64
    }

    fn set_add(&self, key: &[u8], member: &[u8]) -> u64 {
        self.hold(key).sadd(key, once(member)).unwrap() as u64
    }

    fn set_contains(&self, key: &[u8], member: &[u8]) -> u64 {
        self.hold(key).sismember(key, member).unwrap().into()
    }

    fn intersection(&self, one: &[u8], other: &[u8]) -> u64 {
        let mut members = Vec::new();
        self.sinter([one, other].into_iter(), 0, |member| members.push(larder::Blob::from(member)))
            .unwrap();
        total(members)
    }

    fn push_back(&self, key: &[u8], item: &[u8]) -> u64 {
        self.hold(key).push(key, yo_kv::End::Right, once(item)).unwrap() as u64
    }

    fn pop_front(&self, key: &[u8]) -> u64 {
        let mut sum = 0;
        self.hold(key)
            .pop_into(key, yo_kv::End::Left, 1, |item| sum = entry_checksum(item))
            .unwrap();
        sum
    }
}

fn entry_checksum(entry: Entry<'_>) -> u64 {
    match entry {
        Entry::Str(bytes) => checksum(bytes),
        Entry::Int(number) => number as u64,
    }
}

impl Collections for kevy_embedded::Store {
    fn hash_set(&self, key: &[u8], field: &[u8], value: &[u8]) -> u64 {
        self.hset(key, &[(field, value)]).unwrap() as u64
    }

    fn hash_get(&self, key: &[u8], field: &[u8]) -> u64 {
        self.hget(key, field).unwrap().map_or(0, |value| checksum(&value))
    }

    fn hash_incr(&self, key: &[u8], field: &[u8]) -> u64 {
        self.hincrby(key, field, 1).unwrap() as u64
    }

    fn set_add(&self, key: &[u8], member: &[u8]) -> u64 {
        self.sadd(key, &[member]).unwrap() as u64
    }

    fn set_contains(&self, key: &[u8], member: &[u8]) -> u64 {
        self.sismember(key, member).unwrap().into()
    }

    fn intersection(&self, one: &[u8], other: &[u8]) -> u64 {
        total(self.sinter(&[one, other]).unwrap())
    }

    fn push_back(&self, key: &[u8], item: &[u8]) -> u64 {
        self.rpush(key, &[item]).unwrap() as u64
    }

    fn pop_front(&self, key: &[u8]) -> u64 {
        total(self.lpop(key, 1).unwrap())
    }
}
