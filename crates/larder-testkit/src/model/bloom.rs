//! Bloom filters that are never wrong.

use super::{Model, Outcome, done, require};
use crate::Reply;
use crate::op::BloomOp;
use crate::reply::{list, record};
use larder::{Blob, ErrorKind, Expiry};
use std::collections::BTreeSet;

const MOST_ITEMS: u64 = 1 << 48;
const MOST_LAYERS: usize = 1_024;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Filter {
    items: BTreeSet<Blob>,
    /// How many items each layer holds.
    layers: Vec<u64>,
    expansion: u32,
}

impl Filter {
    fn new(capacity: u64, expansion: u32) -> Outcome<Self> {
        require((1..=MOST_ITEMS).contains(&capacity), ErrorKind::OutOfRange)?;
        Ok(Self { items: BTreeSet::new(), layers: vec![capacity], expansion })
    }

    fn capacity(&self) -> u64 {
        self.layers.iter().sum()
    }

    fn add(&mut self, item: &Blob) -> Outcome<bool> {
        let is_new = self.items.insert(item.clone());
        if self.items.len() as u64 > self.capacity() {
            require(self.expansion > 0 && self.layers.len() < MOST_LAYERS, ErrorKind::TooLarge)?;
            let wanted = self.layers[self.layers.len() - 1] * u64::from(self.expansion);
            self.layers.push(wanted.min(MOST_ITEMS - self.capacity()));
        }
        Ok(is_new)
    }

    pub(super) fn info(&self) -> Reply {
        record![self.items.len(), self.capacity(), self.expansion, self.layers.len()]
    }
}

impl Model {
    pub(super) fn on_bloom(&mut self, key: &Blob, op: &BloomOp) -> Outcome {
        let old = self.get::<Filter>(key);
        match *op {
            BloomOp::Create { capacity, expansion } => {
                self.create_filter(key, Filter::new(capacity, expansion)?)
            }
            BloomOp::Add { ref items, capacity, expansion } => {
                let new = Filter::new(capacity, expansion)?;
                self.add_to_filter(key, old?.unwrap_or(new), items)
            }
            BloomOp::AddIfPresent { ref items } => {
                done(old?.map(|filter| self.add_to_filter(key, filter, items)).transpose()?)
            }
            BloomOp::Contains { ref items } => {
                let present = old?.map(|filter| filter.items).unwrap_or_default();
                Ok(list(items.iter().map(|item| present.contains(item))))
            }
            BloomOp::Info => done(old?.map(|filter| filter.info())),
            BloomOp::DumpTo { ref target } => {
                done(old?.map(|filter| self.create_filter(target, filter)).transpose()?.is_some())
            }
        }
    }

    fn create_filter(&mut self, key: &Blob, filter: Filter) -> Outcome {
        require(self.get::<Filter>(key)?.is_none(), ErrorKind::AlreadyExists)?;
        self.put(key, filter, Expiry::Never);
        done(())
    }

    fn add_to_filter(&mut self, key: &Blob, mut filter: Filter, items: &[Blob]) -> Outcome {
        let are_new = items.iter().map(|item| filter.add(item)).collect::<Outcome<Vec<_>>>()?;
        self.put(key, filter, Expiry::Keep);
        done(are_new)
    }
}
