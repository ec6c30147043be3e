//! A set as a value. Its primitives are those of [`Members`], and one to add.

use super::{Beside, Digester, Editor, Keyed, Members, Recording};
use crate::{Blob, Kind};
use larder_collections::rows::Piece;
use larder_collections::set::Set;

pub(crate) type SetValue = Members<Set>;

impl Keyed for Set {
    const KIND: Kind = Kind::Set;

    type Item = ();
    type Settings = ();
    type Parts = Beside<Self>;

    #[inline]
    fn len(&self) -> usize {
        self.len()
    }

    #[inline]
    fn contains(&self, member: &[u8]) -> bool {
        self.contains(member)
    }

    fn put(&mut self, member: &[u8], (): ()) -> Option<()> {
        (!self.insert(member)).then_some(())
    }

    #[inline]
    fn take(&mut self, member: &[u8]) -> Option<()> {
        self.remove(member).then_some(())
    }

    fn show((): &()) -> Option<Blob> {
        None
    }

    fn digest(&self, digester: &mut Digester) {
        digester.unordered(self.iter(), Digester::bytes);
    }
}

impl<R: Recording> Editor<'_, SetValue, R> {
    /// Adds `member` and returns whether it is new. Unlike `put`, it records nothing otherwise.
    #[inline]
    pub(crate) fn add(&mut self, member: Piece<'_>) -> bool {
        self.prepare(&member);
        let is_new = self.items.items_mut().insert_piece(member);
        if is_new {
            self.record_item(&member, Some(&()), None);
        }
        is_new
    }
}
