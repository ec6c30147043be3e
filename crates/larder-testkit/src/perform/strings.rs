//! Strings in all their forms, and Bloom filters.

use super::{Answer, LONGEST_BIT_PAGE, LONGEST_COMPARED_BYTES, all_pages};
use crate::Reply;
use crate::op::{
    BitmapOp, Bits, BloomOp, CounterOp, Expect, Field, FieldStep, HllOp, StringOp, ValueOp,
};
use crate::reply::{ToReply, list, record};
use larder::{
    BitField, BitRange, Blob, BloomInfo, BloomOptions, Condition, Expiry, FieldOp, Result, Scope,
    SetOptions,
};
use xxhash_rust::xxh3::xxh3_64;

pub(super) fn condition(expect: &Expect) -> Condition {
    match expect {
        Expect::Anything => Condition::ALWAYS,
        Expect::Absent => Condition::ABSENT,
        Expect::Present => Condition::PRESENT,
        Expect::Equal { value } => Condition::equal(value),
        Expect::NotEqual { value } => Condition::not_equal(value),
        Expect::ChecksumOf { value } => Condition::checksum_equal(xxh3_64(value)),
        Expect::NotChecksumOf { value } => Condition::checksum_not_equal(xxh3_64(value)),
    }
}

pub(super) fn on_string(db: &impl Scope, key: &Blob, op: &StringOp) -> Result<Reply> {
    let string = db.string(key);
    match *op {
        StringOp::Get => string.get().reply(),
        StringOp::Set { ref value, ref expect, expiry, retention } => {
            let options = retention.into_iter().fold(expiry.into(), SetOptions::retention);
            match expect {
                Expect::Anything => string.set_with(value, options).map(|()| true),
                Expect::Absent => string.set_if_absent(value, options),
                Expect::Present => string.set_if_present(value, options),
                Expect::Equal { value: old } => string.compare_and_set(old, value, options),
                _ => string.set_if(value, condition(expect), options),
            }
            .reply()
        }
        StringOp::GetAndSet { ref value, expect: Expect::Anything, expiry } => {
            string.get_and_set(value, expiry).map(|old| (old, true)).reply()
        }
        StringOp::GetAndSet { ref value, ref expect, expiry } => {
            string.get_and_set_if(value, condition(expect), expiry).reply()
        }
        StringOp::GetAndExpire { expiry } => string.get_and_expire(expiry).reply(),
        StringOp::GetAndDelete => string.get_and_delete().reply(),
        StringOp::DeleteIf { expect: Expect::Equal { ref value } } => {
            string.compare_and_delete(value).reply()
        }
        StringOp::DeleteIf { ref expect } => string.delete_if(condition(expect)).reply(),
        StringOp::Checksum => string.checksum().reply(),
        StringOp::Len => string.len().reply(),
        StringOp::GetRange { range } => string.get_range(range).reply(),
        StringOp::SetRange { offset, ref value } => string.set_range(offset, value).reply(),
        StringOp::Append { ref value } => string.append(value).reply(),
        StringOp::CommonSubsequence { ref other } => db.transact(|tx| {
            if tx.string(key).len()?.max(tx.string(other).len()?) > LONGEST_COMPARED_BYTES {
                return Ok(Reply::Nil);
            }
            let common = tx.string(key).common_subsequence(other)?;
            Ok(record![
                common.bytes,
                list(common.runs.into_iter().flat_map(|run| run.first.zip(run.second)))
            ])
        }),
    }
}

pub(super) fn on_counter(db: &impl Scope, key: &Blob, op: &CounterOp) -> Result<Reply> {
    let counter = db.counter(key);
    match *op {
        CounterOp::Get => counter.get().reply(),
        CounterOp::Set { count, expiry } => counter.set_with(count, expiry).reply(),
        CounterOp::Incr { delta } => counter.incr(delta).reply(),
        CounterOp::IncrFloat { delta } => counter.incr_float(delta).reply(),
        CounterOp::Take { amount } => counter.take(amount).reply(),
    }
}

pub(super) fn on_value(db: &impl Scope, key: &Blob, op: &ValueOp) -> Result<Reply> {
    let value = db.value::<Vec<f64>>(key);
    match *op {
        ValueOp::Get => value.get().map(|items| items.map(list)).reply(),
        ValueOp::Set { ref items, expiry: Expiry::Never } => value.set(items).reply(),
        ValueOp::Set { ref items, expiry } => value.set_with(items, expiry).reply(),
        ValueOp::Update { item } => {
            let push = |items: &mut Vec<f64>| {
                items.push(item);
                items.len()
            };
            value.update(push).reply()
        }
    }
}

fn bit_range(bits: &Bits) -> BitRange {
    match *bits {
        Bits::Offsets { range } => range.into(),
        Bits::BytesOfString { range } => BitRange::bytes(range),
        Bits::BitsOfString { range } => BitRange::bits(range),
    }
}

fn bit_field(&Field { is_signed, width_bits, offset, on_overflow }: &Field) -> BitField {
    let field = if is_signed { BitField::signed } else { BitField::unsigned };
    field(width_bits).at(offset).on_overflow(on_overflow)
}

pub(super) fn on_bitmap(db: &impl Scope, key: &Blob, op: &BitmapOp) -> Result<Reply> {
    let bitmap = db.bitmap(key);
    match *op {
        BitmapOp::Get { ref offsets } => match offsets[..] {
            [offset] => bitmap.get(offset).map(|bit| vec![bit]).reply(),
            _ => bitmap.get_many(offsets.clone()).reply(),
        },
        BitmapOp::Set { ref offsets, value } => match offsets[..] {
            [offset] => bitmap.set(offset, value).map(|old| usize::from(old != value)).reply(),
            _ => bitmap.set_many(offsets.clone(), value).reply(),
        },
        BitmapOp::Count { ref range } => bitmap.count_in(bit_range(range)).reply(),
        BitmapOp::CountNot => bitmap.count_not().reply(),
        BitmapOp::Find { value, ref range } => bitmap.find(value, bit_range(range)).reply(),
        BitmapOp::ScanPage { from, count } => {
            let page = bitmap.scan_page(from.into(), count.min(LONGEST_BIT_PAGE))?;
            Ok(record![page.items, page.next.map(u64::from)])
        }
        BitmapOp::CountCombined { op, ref others } => bitmap.count_combined(op, others).reply(),
        BitmapOp::StoreCombined { op, ref sources } => bitmap.store_combined(op, sources).reply(),
        BitmapOp::StoreNot { ref source } => bitmap.store_not(source).reply(),
        BitmapOp::Field { ref step } => match step {
            FieldStep::Get { field } => bitmap.get_field(bit_field(field)).reply(),
            FieldStep::Set { field, value } => bitmap.set_field(bit_field(field), *value).reply(),
            FieldStep::Incr { field, delta } => bitmap.incr_field(bit_field(field), *delta).reply(),
        },
        BitmapOp::ApplyFields { ref steps } => {
            let ops = steps.iter().map(|step| match step {
                FieldStep::Get { field } => FieldOp::Get(bit_field(field)),
                FieldStep::Set { field, value } => FieldOp::Set(bit_field(field), *value),
                FieldStep::Incr { field, delta } => FieldOp::Incr(bit_field(field), *delta),
            });
            bitmap.apply_fields(ops).reply()
        }
    }
}

pub(super) fn on_hll(db: &impl Scope, key: &Blob, op: &HllOp) -> Result<Reply> {
    let hll = db.hll(key);
    match op {
        HllOp::Add { items } if items.len() == 1 => hll.add(&items[0]).reply(),
        HllOp::Add { items } => hll.add_many(items).reply(),
        HllOp::Count => hll.count().reply(),
        HllOp::CountUnion { others } => hll.count_union(others).reply(),
        HllOp::MergeFrom { sources } => hll.merge_from(sources).reply(),
        HllOp::RewriteAsBytes => db.transact(|tx| {
            let bytes = tx.string(key).get()?;
            bytes.iter().try_for_each(|bytes| tx.string(key).set_with(bytes, Expiry::Keep))?;
            Ok(bytes.to_reply())
        }),
    }
}

impl ToReply for BloomInfo {
    fn to_reply(self) -> Reply {
        record![self.len, self.capacity, self.expansion.unwrap_or(0), self.layers]
    }
}

pub(super) fn on_bloom(db: &impl Scope, key: &Blob, op: &BloomOp) -> Result<Reply> {
    let bloom = db.bloom(key);
    let options = |capacity, expansion| {
        BloomOptions::new().error_rate(1e-12).capacity(capacity).expansion(expansion)
    };
    match *op {
        BloomOp::Create { capacity, expansion } => {
            bloom.create(options(capacity, expansion)).reply()
        }
        BloomOp::Add { ref items, capacity, expansion } => {
            bloom.add_many_with(items, options(capacity, expansion)).reply()
        }
        // `add` would make a missing filter with the default error rate.
        BloomOp::AddIfPresent { ref items } if items.len() == 1 => db.transact(|tx| {
            tx.bloom(key)
                .exists()?
                .then(|| Ok(vec![tx.bloom(key).add(&items[0])?]))
                .transpose()
                .reply()
        }),
        BloomOp::AddIfPresent { ref items } => bloom.add_many_if_present(items).reply(),
        BloomOp::Contains { ref items } if items.len() == 1 => {
            bloom.contains(&items[0]).map(|is_there| vec![is_there]).reply()
        }
        BloomOp::Contains { ref items } => bloom.contains_many(items).reply(),
        BloomOp::Info => bloom.info().reply(),
        BloomOp::DumpTo { ref target } => db.transact(|tx| {
            let chunks = all_pages(|cursor| tx.bloom(key).dump_page(cursor))?;
            chunks.iter().try_for_each(|chunk| tx.bloom(target).load_chunk(chunk))?;
            Ok(Reply::Bool(!chunks.is_empty()))
        }),
    }
}
