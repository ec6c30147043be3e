//! Reading a tree in order. A walk keeps no stack: it descends again for each leaf.

use std::collections::vec_deque;
use std::iter;

use super::{Node, Tree, WIDTH};

/// The way from the root to an item: an index for each level, in base `WIDTH`.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::stream) struct Finger(u32);

/// Some items of one leaf, and the label that parts them from the next leaf of the walk.
type Run<'a, K, V> = (vec_deque::Iter<'a, (K, V)>, Option<&'a K>);

impl<K: Ord + Clone, V: Clone> Tree<K, V> {
    #[inline]
    pub(in crate::stream) fn first(&self) -> Option<&(K, V)> {
        let mut node = self.root.as_deref()?;
        loop {
            match node {
                Node::Leaf(row) => return row.0.front(),
                Node::Branch(row) => node = &row.0.front()?.1,
            }
        }
    }

    /// The item that `finger` leads to, which after a change to the tree may be any or none.
    #[inline]
    pub(in crate::stream) fn at(&self, Finger(mut path): Finger) -> Option<&(K, V)> {
        let mut node = self.root.as_deref()?;
        loop {
            let index = path as usize % WIDTH;
            match node {
                Node::Leaf(row) => return row.0.get(index),
                Node::Branch(row) => node = &row.0.get(index)?.1,
            }
            path /= WIDTH as u32;
        }
    }

    /// A finger that leads to the item of `key`, unless that is missing or the tree is very deep.
    pub(in crate::stream) fn finger(&self, key: &K) -> Finger {
        let (mut next, mut path, mut weight) = (self.root.as_deref(), 0_u32, 1_u32);
        while let Some(node) = next {
            let index;
            (index, next) = match node {
                Node::Leaf(row) => (row.search(key).unwrap_or(0), None),
                Node::Branch(row) => (row.child(key), Some(&*row.0[row.child(key)].1)),
            };
            path |= weight.wrapping_mul(index as u32);
            weight = weight.wrapping_mul(WIDTH as u32);
        }
        Finger(path)
    }

    #[inline]
    pub(in crate::stream) fn last(&self) -> Option<&(K, V)> {
        self.run_before(None)?.0.next_back()
    }

    pub(in crate::stream) fn iter(&self) -> impl Iterator<Item = &(K, V)> {
        self.ascend(self.run_from(None))
    }

    /// The items from `key` on, ascending.
    #[inline]
    pub(in crate::stream) fn starting_at(&self, key: K) -> impl Iterator<Item = &(K, V)> {
        self.ascend(self.run_from(Some(&key)))
    }

    /// The items before `key`, descending.
    #[inline]
    pub(in crate::stream) fn before(&self, key: K) -> impl Iterator<Item = &(K, V)> {
        let mut run = self.run_before(Some(&key));
        iter::from_fn(move || {
            loop {
                let (items, label) = run.as_mut()?;
                match items.next_back() {
                    Some(item) => return Some(item),
                    None => run = self.run_before(Some((*label)?)),
                }
            }
        })
    }

    #[inline]
    fn ascend<'a>(&'a self, mut run: Option<Run<'a, K, V>>) -> impl Iterator<Item = &'a (K, V)> {
        iter::from_fn(move || {
            loop {
                let (items, label) = run.as_mut()?;
                match items.next() {
                    Some(item) => return Some(item),
                    None => run = self.run_from(Some((*label)?)),
                }
            }
        })
    }

    fn run_from(&self, key: Option<&K>) -> Option<Run<'_, K, V>> {
        let (mut node, mut label) = (self.root.as_deref()?, None);
        loop {
            match node {
                Node::Leaf(row) => {
                    let (Ok(start) | Err(start)) = key.map_or(Ok(0), |key| row.search(key));
                    return Some((row.0.range(start..), label));
                }
                Node::Branch(row) => {
                    let index = key.map_or(0, |key| row.child(key));
                    label = row.0.get(index + 1).map(|(label, _)| label).or(label);
                    node = &row.0[index].1;
                }
            }
        }
    }

    fn run_before(&self, key: Option<&K>) -> Option<Run<'_, K, V>> {
        let (mut node, mut label) = (self.root.as_deref()?, None);
        loop {
            match node {
                Node::Leaf(row) => {
                    let (Ok(end) | Err(end)) = key.map_or(Ok(row.0.len()), |key| row.search(key));
                    return Some((row.0.range(..end), label));
                }
                Node::Branch(row) => {
                    let mut index = key.map_or(row.0.len() - 1, |key| row.child(key));
                    // A child labelled with the key itself holds nothing before it.
                    index -= usize::from(index > 0 && Some(&row.0[index].0) == key);
                    if index > 0 {
                        label = Some(&row.0[index].0);
                    }
                    node = &row.0[index].1;
                }
            }
        }
    }
}
