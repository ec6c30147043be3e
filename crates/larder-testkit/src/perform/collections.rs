//! Hashes, lists and sets.

use super::members::{by_member, on_members, pattern, pick};
use super::{Answer, Repeats, all_pages, count_picks, sorted, undone};
use crate::Reply;
use crate::op::{Algebra, HashOp, ListOp, SetOp};
use crate::reply::list;
use larder::{Blob, End, ListSearch, Result, Scope, Txn};

pub(super) fn on_hash(db: &impl Scope, key: &Blob, op: &HashOp) -> Result<Reply> {
    let hash = db.hash(key);
    match *op {
        HashOp::Members { ref op } => {
            let scan = |prefix, len| {
                all_pages(|at| hash.scan_page_with(at, len, pattern(prefix))).map(by_member)
            };
            on_members!(hash, op, scan, expire_field_with, persist_field, field_ttl)
        }
        HashOp::Get { ref fields } if fields.len() == 1 => {
            hash.get(&fields[0]).map(|value| vec![value]).reply()
        }
        HashOp::Get { ref fields } => hash.get_many(fields).reply(),
        HashOp::GetAll => hash.get_all().map(sorted).reply(),
        HashOp::Fields => hash.fields().map(sorted).reply(),
        HashOp::Values => hash.values().map(sorted).reply(),
        HashOp::ValueLen { ref field } => hash.value_len(field).reply(),
        HashOp::FieldDeadline { ref field } => hash.field_deadline(field).reply(),
        HashOp::Set { ref pairs, expiry } => match &pairs[..] {
            [(field, value)] => hash.set_with(field, value, expiry).map(usize::from).reply(),
            _ => hash.set_many_with(pairs.clone(), expiry).reply(),
        },
        HashOp::SetIf { present: true, ref pairs, expiry } => {
            hash.set_many_if_present(pairs.clone(), expiry).reply()
        }
        HashOp::SetIf { ref pairs, expiry, .. } => {
            hash.set_many_if_absent(pairs.clone(), expiry).reply()
        }
        HashOp::GetAndDelete { ref fields } => hash.get_and_delete_many(fields).reply(),
        HashOp::GetAndExpire { ref fields, expiry } => {
            hash.get_and_expire_many(fields, expiry).reply()
        }
        HashOp::Incr { ref field, delta, if_present: true } => {
            hash.incr_if_present(field, delta).reply()
        }
        HashOp::Incr { ref field, delta, .. } => hash.incr(field, delta).reply(),
        HashOp::IncrFloat { ref field, delta } => hash.incr_float(field, delta).reply(),
        HashOp::Take { ref field, amount } => hash.take(field, amount).reply(),
        HashOp::Random { picks } => {
            db.transact(|tx| pick!(tx.hash(key), picks, tx.hash(key).get_all()?))
        }
    }
}

pub(super) fn on_list(db: &impl Scope, key: &Blob, op: &ListOp) -> Result<Reply> {
    let list = db.list(key);
    match *op {
        ListOp::Push { end, ref items, if_present } => match (end, &items[..]) {
            _ if if_present => list.push_many_if_present(end, items).reply(),
            (End::Front, [item]) => list.push_front(item).reply(),
            (End::Back, [item]) => list.push_back(item).reply(),
            (End::Front, _) => list.push_front_many(items).reply(),
            (End::Back, _) => list.push_back_many(items).reply(),
        },
        ListOp::Pop { end: End::Front, count: 1 } => list.pop_front().map(Vec::from_iter).reply(),
        ListOp::Pop { end: End::Back, count: 1 } => list.pop_back().map(Vec::from_iter).reply(),
        ListOp::Pop { end: End::Front, count } => list.pop_front_many(count).reply(),
        ListOp::Pop { end: End::Back, count } => list.pop_back_many(count).reply(),
        ListOp::PopOr { end: End::Front, ref others, count } => {
            list.pop_front_or(others, count).reply()
        }
        ListOp::PopOr { end: End::Back, ref others, count } => {
            list.pop_back_or(others, count).reply()
        }
        ListOp::MoveTo { ref target, from, to } => list.move_to(target, from, to).reply(),
        ListOp::Len => list.len().reply(),
        ListOp::Get { index } => list.get(index).reply(),
        ListOp::Range { indices } => list.range(indices).reply(),
        ListOp::IterBack => list.iter().rev().collect::<Result<Vec<_>>>().reply(),
        ListOp::Set { index, ref item } => list.set(index, item).reply(),
        ListOp::Trim { indices } => list.trim(indices).reply(),
        ListOp::Search { ref item, start, skip, limit, within, removes } => {
            let search =
                ListSearch::new().starting_at(start).skip(skip).limit(limit).within(within);
            if removes {
                list.remove_with(item, search).reply()
            } else {
                list.positions(item, search).reply()
            }
        }
        ListOp::Insert { side: End::Front, ref pivot, ref item } => {
            list.insert_before(pivot, item).reply()
        }
        ListOp::Insert { side: End::Back, ref pivot, ref item } => {
            list.insert_after(pivot, item).reply()
        }
    }
}

pub(super) fn on_set(db: &impl Scope, key: &Blob, op: &SetOp) -> Result<Reply> {
    let set = db.set(key);
    match *op {
        SetOp::Members { ref op } => on_members!(set, op, |prefix, len| {
            let members = all_pages(|cursor| set.scan_page_with(cursor, len, pattern(prefix)))?;
            Ok(list(sorted(members).into_iter().map(|member| (member, ()))))
        }),
        SetOp::Add { ref members, expiry } => match &members[..] {
            [member] => set.add_with(member, expiry).map(usize::from).reply(),
            _ => set.add_many_with(members, expiry).reply(),
        },
        SetOp::ContainsMany { ref members } => set.contains_many(members).reply(),
        SetOp::GetAll => set.members().map(sorted).reply(),
        SetOp::Random { picks } => {
            db.transact(|tx| pick!(tx.set(key), picks, tx.set(key).members()?))
        }
        SetOp::Pop { count } => db.transact(|tx| pop(tx, key, count)),
        SetOp::MoveTo { ref target, ref member } => set.move_to(target, member).reply(),
        SetOp::Combine { algebra, ref others } => match algebra {
            Algebra::Union => set.union(others).map(sorted).reply(),
            Algebra::Intersection => set.intersection(others).map(sorted).reply(),
            Algebra::Difference => set.difference(others).map(sorted).reply(),
        },
        SetOp::CountIntersection { ref others, limit } => {
            set.count_intersection_up_to(others, limit).reply()
        }
        SetOp::Store { algebra, ref sources } => match algebra {
            Algebra::Union => set.store_union(sources).reply(),
            Algebra::Intersection => set.store_intersection(sources).reply(),
            Algebra::Difference => set.store_difference(sources).reply(),
        },
    }
}

/// Pops at random, checks that, and then removes the least members instead.
fn pop(tx: &Txn<'_>, key: &Blob, count: usize) -> Result<Reply> {
    let set = tx.set(key);
    let before = sorted(set.members()?);
    let pop = || {
        let popped = if count == 1 { Vec::from_iter(set.pop()?) } else { set.pop_many(count)? };
        let left = sorted(set.members()?);
        let gone = before.iter().filter(|member| left.binary_search(member).is_err());
        let gone = Vec::from_iter(gone.cloned());
        Ok(match gone.len() == popped.len() {
            true => count_picks(popped, gone, Repeats::Impossible),
            false => Reply::Impossible(Box::new(list(gone))),
        })
    };
    if count >= before.len() {
        return pop();
    }
    let reply = undone(tx, pop)?;
    set.remove_many(&before[..count])?;
    Ok(reply)
}
