//! A small ordered map, copied on write: the B+ tree behind a stream's chunks, groups, consumers
//! and pending lists. A write after a clone copies one path of nodes.
//!
//! Invariants, verified by `check_invariants`:
//! - Keys ascend, all leaves are equally deep, and no node is wider than `WIDTH`.
//! - Only a root leaf can be empty. It stays, since a pending list empties and fills all the time.
//! - Each child of a branch but the first holds keys from its label up to the next label.
//! - `len` and `bytes` match the nodes.

mod walk;

use std::borrow::Borrow;
use std::collections::VecDeque;
use std::{fmt, mem};

use triomphe::Arc;

pub(super) use self::walk::Finger;
use crate::blob::{Blob, eq_short};
use crate::{Shed, allocation_bytes};

/// Tests use narrow nodes, so that a few dozen keys make a deep tree.
const WIDTH: usize = if cfg!(test) { 4 } else { 32 };

/// A deque, because streams add at the back and remove at the front.
struct Row<K, V>(VecDeque<(K, V)>);

impl<K: Clone, V: Clone> Clone for Row<K, V> {
    /// Keeps the capacity, so that copying on write changes no accounts.
    fn clone(&self) -> Self {
        let mut items = VecDeque::with_capacity(self.0.capacity());
        items.extend(self.0.iter().cloned());
        Self(items)
    }
}

impl<K, V> Row<K, V> {
    fn bytes(&self) -> usize {
        allocation_bytes(self.0.capacity() * size_of::<(K, V)>())
    }

    #[inline]
    fn search<Q: Ord + ?Sized>(&self, key: &Q) -> Result<usize, usize>
    where
        K: Borrow<Q>,
    {
        match (self.0.front(), self.0.back()) {
            (Some((first, _)), _) if first.borrow() == key => Ok(0),
            (_, Some((last, _))) if last.borrow() < key => Err(self.0.len()),
            (None, _) => Err(0),
            _ => self.bisect(key),
        }
    }

    fn bisect<Q: Ord + ?Sized>(&self, key: &Q) -> Result<usize, usize>
    where
        K: Borrow<Q>,
    {
        self.0.binary_search_by(|(other, _)| other.borrow().cmp(key))
    }

    /// In a branch, the index of the child that would hold `key`.
    #[inline]
    fn child<Q: Ord + ?Sized>(&self, key: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        let (mut low, mut high) = (0, self.0.len() - 1);
        if high == 0 || self.0[high].0.borrow() <= key {
            return high;
        }
        let mut probe = 1;
        while high - low > 1 {
            *(if self.0[probe].0.borrow() <= key { &mut low } else { &mut high }) = probe;
            probe = low.midpoint(high);
        }
        low
    }

    /// Inserts `item`, and returns the upper part of the row if that had to be split off.
    fn insert(&mut self, index: usize, item: (K, V), bytes: &mut usize) -> Option<Self> {
        if self.0.len() < WIDTH {
            if self.0.len() == self.0.capacity() {
                self.grow_to((self.0.len() * 2).clamp(1, WIDTH), bytes);
            }
            self.0.insert(index, item);
            return None;
        }
        // Ascending keys leave full nodes behind them.
        let kept = if index == WIDTH { WIDTH } else { WIDTH / 2 };
        let mut upper = Self(VecDeque::with_capacity(WIDTH));
        upper.0.extend(self.0.drain(kept..));
        match index.checked_sub(kept) {
            Some(index) => upper.0.insert(index, item),
            None => self.0.insert(index, item),
        }
        Some(upper)
    }

    fn grow_to(&mut self, capacity: usize, bytes: &mut usize) {
        *bytes -= self.bytes();
        self.0.reserve_exact(capacity - self.0.len());
        *bytes += self.bytes();
    }

    fn append(&mut self, mut upper: Self, bytes: &mut usize) {
        self.grow_to(WIDTH, bytes);
        self.0.append(&mut upper.0);
    }
}

type Link<K, V> = Arc<Node<K, V>>;

#[derive(Clone)]
enum Node<K, V> {
    Leaf(Row<K, V>),
    Branch(Row<K, Link<K, V>>),
}

impl<K: Ord + Clone, V: Clone> Node<K, V> {
    fn width(&self) -> usize {
        match self {
            Self::Leaf(row) => row.0.len(),
            Self::Branch(row) => row.0.len(),
        }
    }

    fn bytes(&self) -> usize {
        super::arc_bytes::<Self>()
            + match self {
                Self::Leaf(row) => row.bytes(),
                Self::Branch(row) => row.bytes(),
            }
    }

    fn labelled(self) -> (K, Link<K, V>) {
        let label = match &self {
            Self::Leaf(row) => row.0[0].0.clone(),
            Self::Branch(row) => row.0[0].0.clone(),
        };
        (label, Arc::new(self))
    }

    /// Leaves a replaced value in `old`, and returns a new right sibling if the node split.
    fn insert(&mut self, key: K, value: V, old: &mut Option<V>, bytes: &mut usize) -> Option<Self> {
        let sibling = match self {
            Self::Leaf(row) => match row.search(&key) {
                Ok(index) => {
                    *old = Some(mem::replace(&mut row.0[index].1, value));
                    return None;
                }
                Err(index) => Self::Leaf(row.insert(index, (key, value), bytes)?),
            },
            Self::Branch(row) => {
                let index = row.child(&key);
                let split = Arc::make_mut(&mut row.0[index].1).insert(key, value, old, bytes)?;
                Self::Branch(row.insert(index + 1, split.labelled(), bytes)?)
            }
        };
        *bytes += sibling.bytes();
        Some(sibling)
    }

    fn remove<Q: Ord + ?Sized>(&mut self, key: &Q, bytes: &mut usize) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let row = match self {
            Self::Leaf(row) => return Some(row.0.remove(row.search(key).ok()?)?.1),
            Self::Branch(row) => row,
        };
        let index = row.child(key);
        let child = Arc::make_mut(&mut row.0[index].1);
        let removed = child.remove(key, bytes)?;
        match child.width() {
            0 => {
                *bytes -= child.bytes();
                row.0.remove(index);
            }
            width if width <= WIDTH / 4 => Self::merge_with_a_neighbour(row, index, bytes),
            _ => {}
        }
        Some(removed)
    }

    fn merge_with_a_neighbour(row: &mut Row<K, Link<K, V>>, index: usize, bytes: &mut usize) {
        let fits = |&upper: &usize| {
            (1..row.0.len()).contains(&upper)
                && row.0[upper - 1].1.width() + row.0[upper].1.width() <= WIDTH * 3 / 4
        };
        let Some(at) = [index, index + 1].into_iter().find(fits) else { return };
        let (label, upper) = row.0.remove(at).expect("the index was checked");
        *bytes -= upper.bytes();
        match (Arc::make_mut(&mut row.0[at - 1].1), Arc::unwrap_or_clone(upper)) {
            (Self::Leaf(lower), Self::Leaf(upper)) => lower.append(upper, bytes),
            (Self::Branch(lower), Self::Branch(mut upper)) => {
                // A first label is never consulted, so it may be out of date.
                upper.0[0].0 = label;
                lower.append(upper, bytes);
            }
            _ => unreachable!("siblings are equally deep"),
        }
    }

    /// Frees the last leaf. Values that `shed_value` finds large are freed a part a call.
    fn shed(link: &mut Link<K, V>, shed_value: &mut impl FnMut(&mut V) -> Shed) -> Shed {
        match Arc::get_mut(link) {
            None => Shed::Done,
            Some(Self::Leaf(row)) => {
                while let Some((_, value)) = row.0.back_mut() {
                    if shed_value(value) == Shed::More {
                        return Shed::More;
                    }
                    row.0.pop_back();
                }
                Shed::Done
            }
            Some(Self::Branch(row)) => {
                let Some((_, child)) = row.0.back_mut() else { return Shed::Done };
                if Self::shed(child, shed_value) == Shed::Done {
                    row.0.pop_back();
                }
                Shed::More
            }
        }
    }

    /// Returns the node's depth and bytes.
    fn check(&self, low: Option<&K>, high: Option<&K>) -> (usize, usize) {
        assert!(self.width() <= WIDTH, "a node is too wide");
        let row = match self {
            Self::Leaf(row) => {
                let within = |key| low.is_none_or(|low| low <= key) && high.is_none_or(|h| key < h);
                assert!(row.0.iter().all(|(key, _)| within(key)), "a key is under a wrong label");
                return (0, self.bytes());
            }
            Self::Branch(row) => row,
        };
        let (mut depth, mut bytes) = (None, self.bytes());
        for (index, (label, child)) in row.0.iter().enumerate() {
            assert!(child.width() > 0, "a node is empty");
            let next_label = row.0.get(index + 1).map(|(label, _)| label);
            let below =
                child.check(if index == 0 { low } else { Some(label) }, next_label.or(high));
            assert_eq!(*depth.get_or_insert(below.0 + 1), below.0 + 1, "leaves differ in depth");
            bytes += below.1;
        }
        (depth.unwrap_or(0), bytes)
    }
}

#[derive(Clone)]
pub(super) struct Tree<K, V> {
    root: Option<Link<K, V>>,
    len: usize,
    bytes: usize,
}

impl<K, V> Tree<K, V> {
    pub(super) const EMPTY: Self = Self { root: None, len: 0, bytes: 0 };
}

impl<K, V> Default for Tree<K, V> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<K: Ord + Clone, V: Clone> Tree<K, V> {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The bytes of the nodes, without what keys and values point to.
    pub(super) fn heap_bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub(super) fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        let mut node = self.root.as_deref()?;
        loop {
            match node {
                Node::Leaf(row) => return Some(&row.0[row.search(key).ok()?].1),
                Node::Branch(row) => node = &row.0[row.child(key)].1,
            }
        }
    }

    pub(super) fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        let mut link = self.root.as_mut()?;
        loop {
            match Arc::make_mut(link) {
                Node::Leaf(row) => return row.search(key).ok().map(|index| &mut row.0[index].1),
                Node::Branch(row) => {
                    let index = row.child(key);
                    link = &mut row.0[index].1;
                }
            }
        }
    }

    #[inline]
    pub(super) fn insert(&mut self, key: K, value: V) -> Option<V> {
        if let Some(row) = self.last_leaf()
            && row.0.len() < row.0.capacity().min(WIDTH)
            && row.0.back().is_none_or(|(last, _)| *last < key)
        {
            row.0.push_back((key, value));
            self.len += 1;
            return None;
        }
        self.insert_anywhere(key, value)
    }

    /// `None` also if that would take a copy.
    #[inline]
    fn last_leaf(&mut self) -> Option<&mut Row<K, V>> {
        let mut link = self.root.as_mut()?;
        loop {
            match Arc::get_mut(link)? {
                Node::Leaf(row) => return Some(row),
                Node::Branch(row) => link = &mut row.0.back_mut()?.1,
            }
        }
    }

    fn insert_anywhere(&mut self, key: K, value: V) -> Option<V> {
        let root = self.root.get_or_insert_with(|| {
            let leaf = Node::Leaf(Row(VecDeque::new()));
            self.bytes = leaf.bytes();
            Arc::new(leaf)
        });
        let mut old = None;
        if let Some(sibling) = Arc::make_mut(root).insert(key, value, &mut old, &mut self.bytes) {
            let upper = sibling.labelled();
            let branch = Node::Branch(Row([(upper.0.clone(), root.clone()), upper].into()));
            self.bytes += branch.bytes();
            *root = Arc::new(branch);
        }
        self.len += usize::from(old.is_none());
        old
    }

    #[inline]
    pub(super) fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        if let Some(Node::Leaf(row)) = Arc::get_mut(self.root.as_mut()?)
            && row.0.front()?.0.borrow() == key
        {
            self.len -= 1;
            return row.0.pop_front().map(|(_, value)| value);
        }
        self.remove_anywhere(key)
    }

    fn remove_anywhere<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let root = self.root.as_mut()?;
        let removed = Arc::make_mut(root).remove(key, &mut self.bytes)?;
        while let Node::Branch(row) = &**root
            && row.0.len() == 1
        {
            self.bytes -= root.bytes();
            *root = row.0[0].1.clone();
        }
        self.len -= 1;
        Some(removed)
    }

    pub(super) fn shed(&mut self, mut shed_value: impl FnMut(&mut V) -> Shed) -> Shed {
        if let Some(root) = &mut self.root
            && Node::shed(root, &mut shed_value) == Shed::More
        {
            return Shed::More;
        }
        self.root = None;
        Shed::Done
    }

    pub(super) fn check_invariants(&self) {
        let bytes = self.root.as_ref().map_or(0, |root| root.check(None, None).1);
        assert_eq!(self.bytes, bytes, "a tree's bytes are miscounted");
        assert_eq!(self.len, self.iter().count(), "a tree's keys are miscounted");
        assert!(self.iter().is_sorted_by(|a, b| a.0 < b.0), "keys do not ascend");
    }
}

/// Groups and consumers are mostly few. Testing each name for equality then beats ordering them.
impl<V: Clone> Tree<Blob, V> {
    #[inline(always)]
    pub(super) fn named(&self, name: &[u8]) -> Option<&V> {
        match self.root.as_deref()? {
            Node::Leaf(row) => {
                row.0.iter().find(|item| eq_short(&item.0, name)).map(|item| &item.1)
            }
            Node::Branch(_) => self.get(name),
        }
    }

    #[inline(always)]
    pub(super) fn named_mut(&mut self, name: &[u8]) -> Option<&mut V> {
        if !self
            .root
            .as_ref()
            .is_some_and(|root| matches!(**root, Node::Leaf(_)) && root.is_unique())
        {
            return self.get_mut(name);
        }
        let Node::Leaf(row) = Arc::get_mut(self.root.as_mut()?)? else { return None };
        row.0.iter_mut().find(|item| eq_short(&item.0, name)).map(|item| &mut item.1)
    }
}

impl<K: Ord + Clone + fmt::Debug, V: Clone + fmt::Debug> fmt::Debug for Tree<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(key, value)| (key, value))).finish()
    }
}
