//! What this machine has loaded while Redis was down.

use super::index::Tag;
use larder::{
    Blob, Clock, Expiry, Maintenance, ObjectOptions, Retention, SetOptions, SteadyTime, Store,
};
use larder_patterns::loading::Answer;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use xxhash_rust::xxh3::xxh3_64;

const STRIPES: usize = 256;

pub(super) struct Reserve {
    most_bytes: usize,
    clock: Clock,
    /// Most programs never need it.
    store: OnceLock<Store>,
    /// How often a name that hashes to each stripe has been dropped. Locked while one is kept.
    drops: Mutex<[u64; STRIPES]>,
    tag_drops: Mutex<TagDrops>,
}

/// Numbers the invalidations of tags, and has the latest for the tags that hash to each stripe.
struct TagDrops {
    count: u64,
    latest: [u64; STRIPES],
}

/// Taken before a load, to tell afterwards whether it has been overtaken.
pub(super) struct Ticket {
    drops: u64,
    tag_drops: u64,
    issued_at: SteadyTime,
}

/// How long an answer is of use, counted from the start of its load.
pub(super) struct Terms {
    pub(super) fresh: Duration,
    pub(super) on_error: Duration,
}

struct Fallback<V> {
    answer: Answer<V>,
    tags: Vec<Tag>,
    tag_drops: u64,
    loaded_at: SteadyTime,
    fresh: Duration,
}

pub(super) struct Reserved<V> {
    pub(super) answer: Answer<V>,
    pub(super) age: Duration,
    pub(super) is_fresh: bool,
}

impl Reserve {
    pub(super) fn new(most_bytes: usize) -> Self {
        let (clock, drops) = (Clock::system(), Mutex::new([0; STRIPES]));
        let tag_drops = Mutex::new(TagDrops { count: 0, latest: [0; STRIPES] });
        Self { most_bytes, clock, store: OnceLock::new(), drops, tag_drops }
    }

    pub(super) fn get<V: Send + Sync + 'static>(&self, name: &[u8]) -> Option<Reserved<V>> {
        let held = self.store.get()?.object(name).get::<Fallback<V>>().ok()??;
        let is_dropped =
            |tag: &Tag| self.tag_drops.lock().latest[tag_stripe(*tag)] > held.tag_drops;
        if held.tags.iter().any(is_dropped) {
            return None;
        }
        let age = self.clock.steady_now().duration_since(held.loaded_at);
        Some(Reserved { answer: held.answer.clone(), age, is_fresh: age < held.fresh })
    }

    pub(super) fn ticket(&self, name: &[u8]) -> Ticket {
        let tag_drops = self.tag_drops.lock().count;
        Ticket {
            drops: self.drops.lock()[stripe(name)],
            tag_drops,
            issued_at: self.clock.steady_now(),
        }
    }

    pub(super) fn keep<V: Send + Sync + 'static>(
        &self,
        name: &[u8],
        ticket: Ticket,
        (answer, weight_bytes): (Answer<V>, usize),
        tags: Vec<Tag>,
        Terms { fresh, on_error }: Terms,
    ) {
        let store = self.store.get_or_init(|| {
            let builder = Store::builder().stripes(1).maintenance(Maintenance::Manual);
            builder.clock(self.clock.clone()).max_memory(self.most_bytes).build()
        });
        let expiry = Expiry::from(ticket.issued_at + fresh + on_error);
        let options =
            ObjectOptions::from(SetOptions::new().expiry(expiry).retention(Retention::Evictable));
        let weight_bytes = weight_bytes.saturating_add(size_of_val(&*tags));
        let held = Arc::new(Fallback {
            answer,
            tags,
            tag_drops: ticket.tag_drops,
            loaded_at: ticket.issued_at,
            fresh,
        });
        let drops = self.drops.lock();
        if drops[stripe(name)] == ticket.drops
            && store.object(name).set_with(held, options.weight_bytes(weight_bytes)).is_err()
        {
            // An older answer must not outlast it.
            _ = store.key(name).delete();
        }
    }

    pub(super) fn forget(&self, name: &[u8]) {
        self.drops.lock()[stripe(name)] += 1;
        self.store.get().map(|store| store.key(name).delete());
    }

    pub(super) fn forget_tag(&self, tag: Tag) {
        let drops = &mut *self.tag_drops.lock();
        drops.count += 1;
        drops.latest[tag_stripe(tag)] = drops.count;
    }

    pub(super) fn forget_matching(&self, pattern: &Blob) {
        self.drops.lock().iter_mut().for_each(|drops| *drops += 1);
        if let Some(store) = self.store.get() {
            store.scan(pattern).for_each(|name| _ = store.key(name).delete());
        }
    }
}

fn tag_stripe(Tag(digest): Tag) -> usize {
    digest as usize % STRIPES
}

fn stripe(name: &[u8]) -> usize {
    xxh3_64(name) as usize % STRIPES
}
