//! Where a collection keeps the deadlines of its members.

use crate::base::Deadline;
use larder_collections::sorted::SortedSet;
use larder_collections::{Structure, allocation_bytes};
use triomphe::Arc;

pub(super) type Deadlines = SortedSet<Deadline>;

/// A structure, and an index of deadlines if it has any.
pub(crate) trait Parts<K>: Clone {
    fn new(items: K, deadlines: Option<Deadlines>) -> Self;

    fn items(&self) -> &K;

    fn items_mut(&mut self) -> &mut K;

    fn deadlines(&self) -> Option<&Deadlines>;

    fn deadlines_mut(&mut self) -> Option<&mut Deadlines>;

    fn set_deadlines(&mut self, deadlines: Option<Deadlines>);

    /// Whether a change would first copy both parts.
    fn is_shared(&self) -> bool;

    fn heap_bytes(&self) -> usize;
}

/// The index takes a word beside the structure.
#[derive(Clone)]
pub(crate) struct Beside<K> {
    items: K,
    deadlines: Option<Box<Deadlines>>,
}

impl<K: Structure + Clone> Parts<K> for Beside<K> {
    #[inline]
    fn new(items: K, deadlines: Option<Deadlines>) -> Self {
        Self { items, deadlines: deadlines.map(Box::new) }
    }

    #[inline]
    fn items(&self) -> &K {
        &self.items
    }

    #[inline]
    fn items_mut(&mut self) -> &mut K {
        &mut self.items
    }

    #[inline]
    fn deadlines(&self) -> Option<&Deadlines> {
        self.deadlines.as_deref()
    }

    fn deadlines_mut(&mut self) -> Option<&mut Deadlines> {
        self.deadlines.as_deref_mut()
    }

    fn set_deadlines(&mut self, deadlines: Option<Deadlines>) {
        self.deadlines = deadlines.map(Box::new);
    }

    fn is_shared(&self) -> bool {
        false
    }

    #[inline(always)]
    fn heap_bytes(&self) -> usize {
        #[inline(never)]
        fn index_bytes(index: &Deadlines) -> usize {
            allocation_bytes(size_of_val(index)) + index.heap_bytes()
        }
        self.items.heap_bytes() + self.deadlines().map_or(0, index_bytes)
    }
}

/// No larger than the structure, which moves to the heap while it has an index.
#[derive(Clone)]
pub(crate) enum Folded<K> {
    Plain(K),
    Timed(Arc<(K, Deadlines)>),
}

impl<K: Structure + Clone> Parts<K> for Folded<K> {
    #[inline]
    fn new(items: K, deadlines: Option<Deadlines>) -> Self {
        match deadlines {
            None => Self::Plain(items),
            Some(deadlines) => Self::Timed(Arc::new((items, deadlines))),
        }
    }

    #[inline]
    fn items(&self) -> &K {
        match self {
            Self::Plain(items) => items,
            Self::Timed(both) => &both.0,
        }
    }

    #[inline]
    fn items_mut(&mut self) -> &mut K {
        match self {
            Self::Plain(items) => items,
            Self::Timed(both) => &mut Arc::make_mut(both).0,
        }
    }

    #[inline]
    fn deadlines(&self) -> Option<&Deadlines> {
        if let Self::Timed(both) = self { Some(&both.1) } else { None }
    }

    fn deadlines_mut(&mut self) -> Option<&mut Deadlines> {
        if let Self::Timed(both) = self { Some(&mut Arc::make_mut(both).1) } else { None }
    }

    fn set_deadlines(&mut self, deadlines: Option<Deadlines>) {
        *self = Self::new(self.items().clone(), deadlines);
    }

    fn is_shared(&self) -> bool {
        matches!(self, Self::Timed(both) if !both.is_unique())
    }

    #[inline(always)]
    fn heap_bytes(&self) -> usize {
        #[inline(never)]
        fn timed_bytes<K: Structure>(both: &(K, Deadlines)) -> usize {
            allocation_bytes(size_of::<usize>() + size_of_val(both))
                + both.0.heap_bytes()
                + both.1.heap_bytes()
        }
        match self {
            Self::Plain(items) => items.heap_bytes(),
            Self::Timed(both) => timed_bytes(both),
        }
    }
}
