//! What hashes and sets do alike, being rows of two strings and of one.

use crate::base::{Action, check_len};
use crate::engine::{Slot, View};
use crate::value::{Collection, Keyed, LiveMembers, Members};
use crate::{Blob, Cursor, Key, Page, Result, Scope, ToBytes};
use larder_collections::rows::{Row, Rows};

/// Removes `members`, and returns how many were there.
#[inline]
pub(super) fn remove<K: Keyed>(slot: &mut Slot<'_>, members: &[impl AsRef<[u8]>]) -> Result<usize> {
    slot.stand_for(Action::RemoveMembers);
    let Some(mut present) = slot.edit::<Members<K>>()? else { return Ok(0) };
    Ok(members.iter().filter_map(|member| present.remove(member.as_ref())).count())
}

/// What `reader` makes of the key's rows. A missing key gives the default.
#[inline]
pub(super) fn look<K: Keyed, R: Default>(
    view: View<'_>,
    reader: impl FnOnce(&K) -> R,
) -> Result<R> {
    Ok(view.get::<Members<K>>()?.map(|rows| reader(rows)).unwrap_or_default())
}

/// The number of live members.
#[inline]
pub(super) fn len<K: Keyed>(view: View<'_>) -> Result<usize> {
    Ok(view.live::<K>()?.as_ref().map_or(0, LiveMembers::len))
}

/// What `reader` finds out about `member`. If that or the key is gone, it gives the default.
#[inline]
pub(super) fn look_up<K: Keyed, R: Default>(
    key: &Key<'_, impl Scope>,
    member: impl ToBytes,
    reader: impl Fn(&Members<K>, &[u8]) -> R,
) -> Result<R> {
    member.with_bytes(|member| {
        key.peek(|view| Ok(view.about(member)?.map_or_else(R::default, |all| reader(all, member))))
    })
}

/// `look_up` for each of `members`, at one instant.
pub(super) fn look_up_many<K: Keyed, R: Default>(
    key: &Key<'_, impl Scope>,
    members: &[Blob],
    reader: impl Fn(&Members<K>, &[u8]) -> R,
) -> Result<Vec<R>> {
    key.peek(|view| {
        let live = view.live::<K>()?;
        let find = |member: &Blob| Some(reader(live.as_ref()?.about(member)?, member));
        Ok(members.iter().map(|member| find(member).unwrap_or_default()).collect())
    })
}

pub(super) fn page<const N: usize, T>(
    rows: &Rows<N>,
    cursor: Cursor,
    count: usize,
    own: fn(Row<'_, N>) -> T,
) -> Page<T> {
    Page::of_table(cursor, |from, items| rows.scan(from, count, |row| items.push(own(row))))
}

pub(super) fn random_with_repeats<const N: usize, T>(
    view: View<'_>,
    count: usize,
    own: fn(Row<'_, N>) -> T,
) -> Result<Vec<T>>
where
    Rows<N>: Keyed,
    Members<Rows<N>>: Collection,
{
    let Some(rows) = view.get::<Members<Rows<N>>>()? else { return Ok(Vec::new()) };
    let mut rng = view.rng();
    let len = |row: &Row<'_, N>| row.iter().map(|piece| piece.len()).sum();
    collect_picks(count, || rows.random(&mut rng), len, own)
}

/// Owns `count` picks of `len` bytes each, unless they take more memory than the largest value.
pub(super) fn collect_picks<P, T>(
    count: usize,
    pick: impl FnMut() -> Option<P>,
    len: impl Fn(&P) -> usize,
    own: impl Fn(P) -> T,
) -> Result<Vec<T>> {
    let mut bytes = (count as u64).saturating_mul(size_of::<T>() as u64);
    check_len("result", bytes)?;
    let picks = std::iter::from_fn(pick).take(count).map(|pick| {
        bytes += len(&pick) as u64;
        check_len("result", bytes).map(|()| own(pick))
    });
    picks.collect()
}

/// Gives `$handle`, whose key holds `Members<$rows>`, the methods that hashes and sets share.
///
/// `$own` makes an `$item` of a row, and `$name_of` finds the field or member in that.
macro_rules! row_methods {
    (
        $handle:ident, $rows:ty, $view:ident, $one:ident, $many:ident, $item:ty, $own:expr, $name_of:expr,
        $len:literal, $contains:literal, $remove:literal, $random:literal, $scan:literal
    ) => {
        #[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
        impl<S: $crate::Scope> $handle<'_, S> {
            #[doc = concat!("The number of ", stringify!($many), ".")]
            #[doc(alias = $len)]
            pub fn len(&self) -> $crate::Result<usize> {
                self.key.peek($crate::types::rows::len::<$rows>)
            }

            #[doc = concat!("Whether there are no ", stringify!($many), ", which is to say that the key is missing.")]
            pub fn is_empty(&self) -> $crate::Result<bool> {
                Ok(self.len()? == 0)
            }

            #[doc = concat!("Whether `", stringify!($one), "` is there.")]
            #[doc(alias = $contains)]
            #[inline]
            pub fn contains(&self, $one: impl $crate::ToBytes) -> $crate::Result<bool> {
                $crate::types::rows::look_up::<$rows, _>(&self.key, $one, |rows, name| rows.contains(name))
            }

            #[doc = concat!("Removes `", stringify!($one), "`, and returns whether it was there.")]
            #[doc(alias = $remove)]
            #[inline]
            pub fn remove(&self, $one: impl $crate::ToBytes) -> $crate::Result<bool> {
                $one.with_bytes(|name| Ok(self.key.remove(|slot| $crate::types::rows::remove::<$rows>(slot, &[name]))? == 1))
            }

            #[doc = concat!("Removes `", stringify!($many), "`, and returns how many were there.")]
            pub fn remove_many(&self, $many: impl IntoIterator<Item: $crate::ToBytes>) -> $crate::Result<usize> {
                let names = $crate::base::blobs($many);
                self.key.remove(|slot| $crate::types::rows::remove::<$rows>(slot, &names))
            }

            #[doc = concat!("A ", stringify!($one), ", each as likely as any other.")]
            #[doc(alias = $random)]
            pub fn random(&self) -> $crate::Result<Option<$item>> {
                self.key.read(|view| $crate::types::rows::look(view, |rows: &$rows| rows.random(&mut view.rng()).map($own)))
            }

            #[doc = concat!("`count` different ", stringify!($many), " at random, or all if there are fewer.")]
            pub fn random_many(&self, count: usize) -> $crate::Result<Vec<$item>> {
                self.key.read(|view| {
                    $crate::types::rows::look(view, |rows: &$rows| rows.sample(count, &mut view.rng()).into_iter().map($own).collect())
                })
            }

            /// `count` independent picks, or none from a missing key.
            ///
            /// # Errors
            /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if the picks would take more
            /// memory than the largest value may.
            pub fn random_with_repeats(&self, count: usize) -> $crate::Result<Vec<$item>> {
                self.key.read(|view| $crate::types::rows::random_with_repeats(view, count, $own))
            }

            #[doc = concat!("Every ", stringify!($one), " that is there throughout, read a page at a time.")]
            ///
            /// It holds no lock between pages, and ends after an error.
            pub fn iter(&self) -> impl Iterator<Item = $crate::Result<$item>> {
                $crate::base::Pages::new(|cursor, count| self.scan_page(cursor, count))
            }

            #[doc = concat!("About `count` ", stringify!($many), " from `cursor` on, as for [`iter`](Self::iter).")]
            ///
            /// Up to 128 short ones may come in a single page, whatever `count` is.
            #[doc(alias = $scan)]
            pub fn scan_page(&self, cursor: $crate::Cursor, count: usize) -> $crate::Result<$crate::Page<$item>> {
                self.look(|rows| $crate::types::rows::page(rows, cursor, count, $own))
            }

            #[doc = concat!("[`scan_page`](Self::scan_page), keeping only ", stringify!($many), " that match the glob `pattern`.")]
            pub fn scan_page_with(
                &self,
                cursor: $crate::Cursor,
                count: usize,
                pattern: impl $crate::ToBytes,
            ) -> $crate::Result<$crate::Page<$item>> {
                Ok(self.scan_page(cursor, count)?.matching(pattern, $name_of))
            }

            #[doc = concat!("Lends the ", stringify!($many), " to `reader`, if the key exists. Its writers wait meanwhile.")]
            ///
            /// # Panics
            /// If `reader` uses the store.
            pub fn read<R>(&self, reader: impl FnOnce($view<'_>) -> R) -> $crate::Result<Option<R>> {
                self.key.lend(|view| $crate::types::rows::look(view, |rows| Some(reader($view(rows)))))
            }

            #[inline]
            fn look<R: Default>(&self, reader: impl FnOnce(&$rows) -> R) -> $crate::Result<R> {
                self.key.read(|view| $crate::types::rows::look(view, reader))
            }
        }

        #[doc = concat!("What [`", stringify!($handle), "::read`] lends. It is never empty.")]
        #[derive(Clone, Copy, Debug)]
        pub struct $view<'a>(&'a $rows);

        #[expect(clippy::len_without_is_empty, reason = "it is never empty")]
        impl $view<'_> {
            #[doc = concat!("The number of ", stringify!($many), ".")]
            pub fn len(&self) -> usize {
                self.0.len()
            }

            #[doc = concat!("Whether `", stringify!($one), "` is there.")]
            pub fn contains(&self, $one: impl $crate::ToBytes) -> bool {
                $one.with_bytes(|name| self.0.contains(name))
            }
        }
    };
}
