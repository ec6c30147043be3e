//! Intersections, unions and differences of sets.

use super::{PlainSet, Set};
use crate::base::Action;
use crate::keyspace::KeyName;
use crate::scope::Access;
use crate::value::{SetValue, Stored};
use crate::{Blob, Result, Scope, SetOptions, ToBytes};
use larder_collections::set::{Operation, combine, intersection};

/// A missing key counts as an empty set. An intersection takes time for its smallest set, once
/// for each set; a union or difference takes at most time for all the members.
#[expect(clippy::missing_errors_doc, reason = "the type's docs give the common errors")]
impl<S: Scope> Set<'_, S> {
    /// The members that are in this set and in all of `others`.
    #[doc(alias = "SINTER")]
    pub fn intersection(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<Vec<Blob>> {
        members(self.key.scope(), &self.key.and(others), Operation::Intersection)
    }

    /// The members that are in this set or in any of `others`.
    #[doc(alias = "SUNION")]
    pub fn union(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<Vec<Blob>> {
        members(self.key.scope(), &self.key.and(others), Operation::Union)
    }

    /// The members that are in this set and in none of `others`.
    #[doc(alias = "SDIFF")]
    pub fn difference(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<Vec<Blob>> {
        members(self.key.scope(), &self.key.and(others), Operation::Difference)
    }

    /// The size of the [`intersection`](Self::intersection).
    #[doc(alias = "SINTERCARD")]
    pub fn count_intersection(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.count_intersection_up_to(others, usize::MAX)
    }

    /// [`count_intersection`](Self::count_intersection), which stops on reaching `limit`.
    pub fn count_intersection_up_to(
        &self,
        others: impl IntoIterator<Item: ToBytes>,
        limit: usize,
    ) -> Result<usize> {
        with_sets(self.key.scope(), &self.key.and(others), |sets| {
            intersection(sets).take(limit).count()
        })
    }

    /// Makes this key hold the intersection of `sources`, and returns its size.
    ///
    /// Whatever the key held goes, with its deadline. The new members have no deadlines.
    #[doc(alias = "SINTERSTORE")]
    pub fn store_intersection(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        store(self.key.scope(), &self.key.and(sources), Operation::Intersection)
    }

    /// Like [`store_intersection`](Self::store_intersection), for the union.
    #[doc(alias = "SUNIONSTORE")]
    pub fn store_union(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        store(self.key.scope(), &self.key.and(sources), Operation::Union)
    }

    /// Like [`store_intersection`](Self::store_intersection), for the first source less the rest.
    #[doc(alias = "SDIFFSTORE")]
    pub fn store_difference(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        store(self.key.scope(), &self.key.and(sources), Operation::Difference)
    }
}

fn with_sets<R>(
    scope: &impl Access,
    keys: &[KeyName],
    reader: impl FnOnce(&[&PlainSet]) -> R,
) -> Result<R> {
    let empty = PlainSet::new(scope.shared().seed);
    scope.read_many(keys, |views| {
        let sets = views.iter().zip(keys).map(|(view, key)| {
            let set = view.get::<SetValue>().map_err(|error| error.on_key(key.bytes()))?;
            Ok(set.map_or(&empty, |set| set))
        });
        Ok(reader(&sets.collect::<Result<Vec<_>>>()?))
    })
}

fn members(scope: &impl Access, keys: &[KeyName], operation: Operation) -> Result<Vec<Blob>> {
    with_sets(scope, keys, |sets| {
        let mut members = Vec::new();
        combine(operation, sets, |member| members.push(member.into()));
        members
    })
}

/// Stores in `keys[0]` the result for the other keys.
fn store(scope: &impl Access, keys: &[KeyName], operation: Operation) -> Result<usize> {
    scope.write_many(keys, |tx| {
        let mut result = PlainSet::new(scope.shared().seed);
        with_sets(tx, &keys[1..], |sets| {
            combine(operation, sets, |member| _ = result.insert_piece(member));
        })?;
        tx.write(&keys[0], |slot| {
            slot.stand_for(match operation {
                Operation::Intersection => Action::SInterStore,
                Operation::Union => Action::SUnionStore,
                Operation::Difference => Action::SDiffStore,
            });
            slot.put_value(SetValue::new(result.clone()).into_value(), SetOptions::new());
            Ok(result.len())
        })
    })
}
