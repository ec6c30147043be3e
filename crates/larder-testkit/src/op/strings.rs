//! Operations on strings in all their forms, and on Bloom filters.

use super::dice::Dice;
use super::draw::{
    amount, bounds, count, deadline, expiry, few, flag, float, index, integer, key, many, maybe,
    member, retention, value,
};
use super::{BitOp, Blob, Bounds, Expiry, OnOverflow, Retention};
use larder::MAX_VALUE_BYTES;
use larder::ToBytes;

variants! {
    /// What a key must be like for a write to happen: a [`Condition`](larder::Condition).
    Expect {
        /// Nothing.
        8 Anything,
        /// It is missing.
        2 Absent,
        /// It exists.
        2 Present,
        /// It is this string.
        2 Equal { value: Blob = value },
        /// It is not.
        1 NotEqual { value: Blob = value },
        /// It has the checksum of this string.
        1 ChecksumOf { value: Blob = value },
        /// It has not.
        1 NotChecksumOf { value: Blob = value },
    }

    /// A call on a [`Str`](larder::Str).
    StringOp {
        /// Reads it.
        4 Get,
        /// Sets it.
        6 Set {
            value: Blob = value,
            expect: Expect = Expect::draw,
            expiry: Expiry = expiry,
            retention: Option<Retention> = maybe(retention),
        },
        /// Reads it and sets it.
        2 GetAndSet { value: Blob = value, expect: Expect = Expect::draw, expiry: Expiry = expiry },
        /// Reads it and sets its deadline.
        1 GetAndExpire { expiry: Expiry = deadline },
        /// Reads and deletes it.
        1 GetAndDelete,
        /// Deletes it.
        1 DeleteIf { expect: Expect = Expect::draw },
        /// Its hash.
        1 Checksum,
        /// Its length.
        1 Len,
        /// Reads a part.
        3 GetRange { range: Bounds<i64> = bounds(index) },
        /// Overwrites a part.
        4 SetRange { offset: u64 = byte_offset, value: Blob = value },
        /// Adds to its end.
        4 Append { value: Blob = value },
        /// What it shares with another. Nil if either is over 400 bytes, to spare the model.
        1 CommonSubsequence { other: Blob = key },
    }

    /// A call on a [`Counter`](larder::Counter).
    CounterOp {
        /// Reads it.
        2 Get,
        /// Sets it.
        3 Set { count: i64 = integer, expiry: Expiry = expiry },
        /// Adds to it.
        5 Incr { delta: i64 = integer },
        /// Adds a float to it.
        1 IncrFloat { delta: f64 = float },
        /// Subtracts, if that much is there.
        3 Take { amount: u64 = amount },
    }

    /// A call on a [`TypedValue`](larder::TypedValue) that is a `Vec<f64>`, as JSON.
    ValueOp {
        /// Reads it.
        3 Get,
        /// Sets it.
        3 Set { items: Vec<f64> = few(float), expiry: Expiry = expiry },
        /// Adds an item to it, and gives its new length.
        4 Update { item: f64 = float },
    }

    /// A call on a [`Bitmap`](larder::Bitmap).
    BitmapOp {
        /// Reads bits.
        2 Get { offsets: Vec<u64> = few(bit_offset) },
        /// Sets bits.
        8 Set { offsets: Vec<u64> = many(bit_offset), value: bool = mostly },
        /// Counts the set bits in a range.
        3 Count { range: Bits = Bits::draw },
        /// Counts the clear bits.
        1 CountNot,
        /// Finds a bit.
        3 Find { value: bool = flag, range: Bits = Bits::draw },
        /// One page of the offsets that are set, with the next. It takes at most 1,000.
        2 ScanPage { from: u64 = bit_offset, count: usize = count },
        /// Counts the bits of a combination.
        2 CountCombined { op: BitOp = bit_op, others: Vec<Blob> = few(key) },
        /// Stores a combination.
        2 StoreCombined { op: BitOp = bit_op, sources: Vec<Blob> = few(key) },
        /// Stores the opposite of another.
        1 StoreNot { source: Blob = key },
        /// Reads or changes a field.
        3 Field { step: FieldStep = FieldStep::draw },
        /// Reads and changes several.
        2 ApplyFields { steps: Vec<FieldStep> = few(FieldStep::draw) },
    }

    /// A [`BitRange`](larder::BitRange).
    Bits {
        /// Of offsets.
        2 Offsets { range: Bounds<u64> = bounds(bit_offset) },
        /// Of the string's bytes.
        1 BytesOfString { range: Bounds<i64> = bounds(index) },
        /// Of the string's bits.
        1 BitsOfString { range: Bounds<i64> = bounds(index) },
    }

    /// A [`FieldOp`](larder::FieldOp).
    FieldStep {
        /// Reads it.
        1 Get { field: Field = Field::draw },
        /// Sets it.
        2 Set { field: Field = Field::draw, value: i64 = integer },
        /// Adds to it.
        2 Incr { field: Field = Field::draw, delta: i64 = integer },
    }

    /// A call on an [`Hll`](larder::Hll).
    HllOp {
        /// Adds items.
        8 Add { items: Vec<Blob> = sketch_items },
        /// Estimates how many there are.
        3 Count,
        /// Estimates how many there are with others.
        2 CountUnion { others: Vec<Blob> = few(key) },
        /// Adds the items of others.
        2 MergeFrom { sources: Vec<Blob> = few(key) },
        /// Reads it as a string and sets it to that, as if it had come from Redis.
        2 RewriteAsBytes,
    }

    /// A call on a [`Bloom`](larder::Bloom) filter. It is made with an error rate of 10⁻¹², so that
    /// a set is its model.
    BloomOp {
        /// Creates it.
        1 Create { capacity: u64 = capacity, expansion: u32 = expansion },
        /// Adds items, creating it if need be.
        5 Add {
            items: Vec<Blob> = few(member),
            capacity: u64 = capacity,
            expansion: u32 = expansion,
        },
        /// Adds items, if it exists.
        2 AddIfPresent { items: Vec<Blob> = few(member) },
        /// Looks items up.
        4 Contains { items: Vec<Blob> = few(member) },
        /// Its length, capacity, expansion and number of layers.
        2 Info,
        /// Dumps it and loads the chunks into `target`, in one transaction.
        1 DumpTo { target: Blob = key },
    }
}

records! {
    /// A [`BitField`](larder::BitField).
    Field {
        /// Whether it is in two's complement.
        is_signed: bool = flag,
        /// How many bits it has.
        width_bits: u32 = width_bits,
        /// Its first bit.
        offset: u64 = bit_offset,
        /// What becomes of a number that does not fit.
        on_overflow: OnOverflow = on_overflow,
    }
}

/// An offset gives a string that is small, or too large to be read: those between are slow.
fn byte_offset(dice: &mut Dice<'_>) -> u64 {
    dice.one_of(&[
        (20, |dice| dice.below(40) as u64),
        (6, |dice| dice.below(600) as u64),
        (1, |_| 70_000),
        (1, |dice| dice.pick(&[MAX_VALUE_BYTES as u64, u64::MAX])),
    ])
}

fn bit_offset(dice: &mut Dice<'_>) -> u64 {
    if dice.is_bulk {
        return dice.below(if dice.is_odd_key { 2_000 } else { 30_000 }) as u64;
    }
    dice.one_of(&[
        (60, |dice| dice.below(200) as u64),
        // Around the longest plain string, the end of a page, and far beyond any string.
        (10, |dice| 2_000 + dice.below(100) as u64),
        (1, |dice| (1 << 20) - 40 + dice.below(80) as u64),
        (2, |dice| (1 << 60) - 40 + dice.below(80) as u64),
        (1, |dice| u64::MAX - dice.below(70) as u64),
    ])
}

fn mostly(dice: &mut Dice<'_>) -> bool {
    !dice.one_in(4)
}

fn bit_op(dice: &mut Dice<'_>) -> BitOp {
    use BitOp::{And, ExactlyOne, FirstAndAny, OnlyFirst, OnlyRest, Or, Xor};
    dice.pick(&[Or, And, Xor, OnlyFirst, OnlyRest, FirstAndAny, ExactlyOne])
}

fn width_bits(dice: &mut Dice<'_>) -> u32 {
    if flag(dice) { dice.below(66) as u32 } else { dice.pick(&[1, 2, 3, 8, 63, 64]) }
}

fn on_overflow(dice: &mut Dice<'_>) -> OnOverflow {
    dice.pick(&[OnOverflow::Wrap, OnOverflow::Saturate, OnOverflow::Fail])
}

/// Now and then enough for the dense form.
fn sketch_items(dice: &mut Dice<'_>) -> Vec<Blob> {
    if dice.one_in(24) {
        return dice.bulk(2_400, |dice| dice.below(100_000).to_blob());
    }
    few(member)(dice)
}

fn capacity(dice: &mut Dice<'_>) -> u64 {
    dice.pick(&[2, 2, 1, 3, 10, 100, 1 << 40, 0, u64::MAX])
}

fn expansion(dice: &mut Dice<'_>) -> u32 {
    dice.pick(&[2, 1, 0, 5])
}
