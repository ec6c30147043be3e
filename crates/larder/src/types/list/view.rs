//! A list on loan.

use larder_collections::deque::Deque;

/// The list that [`List::read`](crate::List::read) lends. It is never empty.
#[derive(Clone, Copy, Debug)]
pub struct ListView<'a>(pub(super) &'a Deque);

#[expect(clippy::len_without_is_empty, reason = "it is never empty")]
impl<'a> ListView<'a> {
    /// The number of items.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The item at `index` from the front. Takes O(1) time.
    pub fn get(&self, index: usize) -> Option<&'a [u8]> {
        self.0.get(index).map(|item| item.as_bytes())
    }

    /// The items, from front to back.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &'a [u8]> + ExactSizeIterator + use<'a> {
        self.0.iter()
    }
}
