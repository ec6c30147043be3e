//! Pages in order of their numbers: a B+ tree whose nodes are copied on write.
//!
//! Invariants, verified by `check_invariants`:
//! - No page and no node is empty, and no node has more than `FANOUT` entries.
//! - Numbers ascend. A branch's number for a child, unless it is the first child, is above all
//!   pages before that child and not above any within it.

use super::page::Page;
use crate::{Shed, allocation_bytes};
use smallvec::SmallVec;
use std::slice;
use triomphe::Arc;

const FANOUT: usize = if cfg!(test) { 4 } else { 48 };
/// Nodes grow by this many entries, since doubling would waste a third of a scattered bitmap.
const GROWTH: usize = 4;

type Entries<T> = Vec<(u64, T)>;
type Rest<'a, T> = slice::Iter<'a, (u64, T)>;

#[derive(Clone, Debug)]
enum Node {
    Leaf(Entries<Page>),
    Branch(Entries<Arc<Node>>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Totals {
    ones: u64,
    heap_bytes: usize,
}

/// A node, its allocation's overhead, and a little unused room. Most bitmaps have only one.
const NODE_BYTES: usize = allocation_bytes(8 + size_of::<Node>()) + 16 + GROWTH / 4 * ENTRY_BYTES;
const ENTRY_BYTES: usize = size_of::<(u64, Page)>();

impl Totals {
    fn add(&mut self, page: &Page) {
        self.ones += u64::from(page.ones());
        self.heap_bytes += ENTRY_BYTES + page.heap_bytes();
    }

    fn subtract(&mut self, page: &Page) {
        self.ones -= u64::from(page.ones());
        self.heap_bytes -= ENTRY_BYTES + page.heap_bytes();
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Directory {
    root: Option<Arc<Node>>,
    totals: Totals,
}

impl Directory {
    pub(super) fn ones(&self) -> u64 {
        self.totals.ones
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.totals.heap_bytes
    }

    #[inline]
    pub(super) fn get(&self, number: u64) -> Option<&Page> {
        let mut node = self.root.as_ref()?;
        loop {
            match &**node {
                Node::Branch(children) => node = &children[child_for(children, number)].1,
                Node::Leaf(pages) => return search(pages, number).ok().map(|at| &pages[at].1),
            }
        }
    }

    /// Changes a page. A missing one starts empty, and one that ends empty is dropped.
    #[inline]
    pub(super) fn update<R>(&mut self, number: u64, change: impl FnOnce(&mut Page) -> R) -> R {
        let totals = &mut self.totals;
        let root = self.root.get_or_insert_with(|| new_node(Node::Leaf(Vec::new()), totals));
        let node = Arc::make_mut(root);
        let result = node.update(number, totals, change);
        if node.len() > FANOUT {
            let right = node.split(number, totals);
            let children = vec![(0, root.clone()), right];
            *root = new_node(Node::Branch(children), totals);
        } else if node.len() <= 1 {
            self.drop_idle_roots();
        }
        result
    }

    fn drop_idle_roots(&mut self) {
        loop {
            self.root = match self.root.as_deref() {
                Some(node) if node.len() == 0 => None,
                Some(Node::Branch(children)) if children.len() == 1 => Some(children[0].1.clone()),
                _ => return,
            };
            self.totals.heap_bytes -= NODE_BYTES;
        }
    }

    pub(super) fn put(&mut self, number: u64, page: Page) {
        self.update(number, |old| *old = page);
    }

    /// The pages numbered `first` and up, with their numbers.
    pub(super) fn pages_from(&self, first: u64) -> Pages<'_> {
        let mut pages = Pages { branches: SmallVec::new(), leaf: [].iter() };
        if let Some(root) = &self.root {
            pages.descend(root, first);
        }
        pages
    }

    pub(super) fn shed(&mut self) -> Shed {
        self.root.as_mut().map_or(Shed::Done, shed)
    }

    pub(super) fn check_invariants(&self) {
        let mut totals = Totals::default();
        if let Some(root) = &self.root {
            root.check(0..u64::MAX, &mut totals);
        }
        assert_eq!(totals, self.totals);
    }
}

impl Node {
    fn len(&self) -> usize {
        match self {
            Self::Leaf(pages) => pages.len(),
            Self::Branch(children) => children.len(),
        }
    }

    /// Leaves it to the caller to split this node or to drop it.
    fn update<R>(
        &mut self,
        number: u64,
        totals: &mut Totals,
        change: impl FnOnce(&mut Page) -> R,
    ) -> R {
        match self {
            Self::Leaf(pages) => {
                let at = search(pages, number)
                    .inspect(|&at| totals.subtract(&pages[at].1))
                    .inspect_err(|&at| insert(pages, at, (number, Page::default())))
                    .unwrap_or_else(|at| at);
                let page = &mut pages[at].1;
                let result = change(page);
                match page.ones() {
                    0 => remove(pages, at),
                    _ => totals.add(page),
                }
                result
            }
            Self::Branch(children) => {
                let at = child_for(children, number);
                let child = Arc::make_mut(&mut children[at].1);
                let result = child.update(number, totals, change);
                if child.len() > FANOUT {
                    let right = child.split(number, totals);
                    insert(children, at + 1, right);
                } else if child.len() == 0 {
                    remove(children, at);
                    totals.heap_bytes -= NODE_BYTES;
                }
                result
            }
        }
    }

    /// Gives away the upper entries, after the page `newest` overfilled this node.
    #[cold]
    fn split(&mut self, newest: u64, totals: &mut Totals) -> (u64, Arc<Node>) {
        fn upper<T>(
            entries: &mut Entries<T>,
            newest: u64,
            node: fn(Entries<T>) -> Node,
        ) -> (u64, Node) {
            // Pages that arrive in order leave nearly full nodes behind them.
            let ascending = entries[FANOUT].0 <= newest;
            let upper = entries.split_off(if ascending { FANOUT - FANOUT / 4 } else { FANOUT / 2 });
            entries.shrink_to_fit();
            (upper[0].0, node(upper))
        }
        let (first, node) = match self {
            Self::Leaf(pages) => upper(pages, newest, Self::Leaf),
            Self::Branch(children) => upper(children, newest, Self::Branch),
        };
        (first, new_node(node, totals))
    }

    fn check(&self, numbers: std::ops::Range<u64>, totals: &mut Totals) {
        assert!((1..=FANOUT).contains(&self.len()));
        totals.heap_bytes += NODE_BYTES;
        match self {
            Self::Leaf(pages) => {
                assert!(pages.is_sorted_by(|a, b| a.0 < b.0));
                for (number, page) in pages {
                    assert!(numbers.contains(number) && page.ones() > 0);
                    page.check_invariants();
                    totals.add(page);
                }
            }
            Self::Branch(children) => {
                let mut start = numbers.start;
                for (at, (_, child)) in children.iter().enumerate() {
                    let end = children.get(at + 1).map_or(numbers.end, |next| next.0);
                    child.check(start..end, totals);
                    start = end;
                }
            }
        }
    }
}

fn new_node(node: Node, totals: &mut Totals) -> Arc<Node> {
    totals.heap_bytes += NODE_BYTES;
    Arc::new(node)
}

#[inline]
fn search(pages: &[(u64, Page)], number: u64) -> Result<usize, usize> {
    pages.binary_search_by_key(&number, |entry| entry.0)
}

#[inline]
fn child_for(children: &[(u64, Arc<Node>)], number: u64) -> usize {
    children[1..].partition_point(|entry| entry.0 <= number)
}

fn insert<T>(entries: &mut Vec<T>, at: usize, entry: T) {
    if entries.len() == entries.capacity() {
        entries.reserve_exact(GROWTH.min(entries.len() + 1));
    }
    entries.insert(at, entry);
}

fn remove<T>(entries: &mut Vec<T>, at: usize) {
    entries.remove(at);
    if entries.capacity() > entries.len() + GROWTH {
        entries.shrink_to_fit();
    }
}

/// Frees the last few pages under `node`, unless a clone shares it.
fn shed(node: &mut Arc<Node>) -> Shed {
    const PAGES_AT_ONCE: usize = 8;
    let Some(node) = Arc::get_mut(node) else { return Shed::Done };
    match node {
        Node::Leaf(pages) => pages.truncate(pages.len().saturating_sub(PAGES_AT_ONCE)),
        Node::Branch(children) => {
            children.pop_if(|last| shed(&mut last.1) == Shed::Done);
        }
    }
    if node.len() == 0 { Shed::Done } else { Shed::More }
}

pub(super) struct Pages<'a> {
    /// For each branch above `leaf`, the children yet to be visited.
    branches: SmallVec<[Rest<'a, Arc<Node>>; 4]>,
    leaf: Rest<'a, Page>,
}

impl<'a> Pages<'a> {
    fn descend(&mut self, node: &'a Node, first: u64) {
        match node {
            Node::Leaf(pages) => {
                self.leaf = pages[search(pages, first).unwrap_or_else(|at| at)..].iter();
            }
            Node::Branch(children) => {
                let at = child_for(children, first);
                self.branches.push(children[at + 1..].iter());
                self.descend(&children[at].1, first);
            }
        }
    }
}

impl<'a> Iterator for Pages<'a> {
    type Item = (u64, &'a Page);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some((number, page)) = self.leaf.next() {
                return Some((*number, page));
            }
            match self.branches.last_mut()?.next() {
                Some((_, child)) => self.descend(child, 0),
                None => drop(self.branches.pop()),
            }
        }
    }
}
