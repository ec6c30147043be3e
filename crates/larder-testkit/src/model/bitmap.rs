//! Strings as bits.

use super::text::{Text, check_len, is_backwards_from_end, string_places};
use super::{Model, Outcome, and, done, require, unknown};
use crate::op::{BitmapOp, Bits, Field, FieldStep};
use crate::perform::LONGEST_BIT_PAGE;
use crate::reply::list;
use larder::{BitOp, Blob, ErrorKind, Expiry, OnOverflow};
use std::collections::BTreeSet;
use std::ops::{Bound, Range};

const END_OF_BITS: u128 = 1 << 64;

impl Model {
    pub(super) fn on_bitmap(&mut self, key: &Blob, op: &BitmapOp) -> Outcome {
        let old = self.get::<Text>(key);
        let text = old.clone().map(Option::unwrap_or_default);
        match *op {
            BitmapOp::Get { ref offsets } => {
                let text = text?;
                Ok(list(offsets.iter().map(|&offset| text.bit(offset))))
            }
            BitmapOp::Set { ref offsets, value } => self.edit_bits(key, |text| {
                done(offsets.iter().filter(|&&offset| text.set_bit(offset, value) != value).count())
            }),
            BitmapOp::Count { ref range } => done(count(&text?, range)),
            BitmapOp::CountNot => {
                let text = text?;
                let zeros = u128::from(text.len) * 8 - count_ones(&text) as u128;
                done(u64::try_from(zeros).or(Err(ErrorKind::Overflow))?)
            }
            BitmapOp::Find { value, ref range } => done(find(old?, value, range)),
            BitmapOp::ScanPage { from, count } => {
                let text = text?;
                let mut ones = text.ones_from(from);
                let page = list(ones.by_ref().take(count.clamp(1, LONGEST_BIT_PAGE)));
                done((page, ones.next()))
            }
            BitmapOp::CountCombined { op, ref others } => {
                done(count_ones(&self.combine_bits(op, &and(key, others))?))
            }
            BitmapOp::StoreCombined { op, ref sources } => {
                self.store_bits(key, self.combine_bits(op, sources)?)
            }
            BitmapOp::StoreNot { ref source } => {
                let source = self.get_or_empty::<Text>(source)?;
                check_len(source.len)?;
                let flipped = Vec::from_iter(source.to_vec()?.iter().map(|byte| !byte));
                self.store_bits(key, Text::of(flipped))
            }
            BitmapOp::Field { ref step } => {
                check_field(step)?;
                self.edit_bits(key, |text| done(apply(text, step).ok_or(ErrorKind::Overflow)?))
            }
            BitmapOp::ApplyFields { ref steps } => {
                steps.iter().try_for_each(check_field)?;
                self.edit_bits(key, |text| Ok(list(steps.iter().map(|step| apply(text, step)))))
            }
        }
    }

    /// A missing key is created only if a bit is written.
    fn edit_bits(&mut self, key: &Blob, change: impl FnOnce(&mut Text) -> Outcome) -> Outcome {
        let mut text = self.get_or_empty(key)?;
        let reply = change(&mut text)?;
        if text.len > 0 {
            self.put(key, text, Expiry::Keep);
        }
        Ok(reply)
    }

    fn store_bits(&mut self, key: &Blob, text: Text) -> Outcome {
        let len = text.len;
        match len {
            0 => _ = self.keys.remove(key),
            _ => self.put(key, text, Expiry::Never),
        }
        done(len)
    }

    fn combine_bits(&self, op: BitOp, keys: &[Blob]) -> Outcome<Text> {
        let sets_first_apart =
            matches!(op, BitOp::OnlyFirst | BitOp::OnlyRest | BitOp::FirstAndAny);
        require(keys.len() > usize::from(sets_first_apart), ErrorKind::InvalidArgument)?;
        let texts: Vec<Text> =
            keys.iter().map(|key| self.get_or_empty(key)).collect::<Outcome<_>>()?;
        let len = texts.iter().map(|text| text.len).max().unwrap_or(0);
        let mut combined = Text { len, ..Text::default() };
        for &at in BTreeSet::from_iter(texts.iter().flat_map(|text| text.nonzero.keys())) {
            let first = texts[0].byte(at);
            let (mut all, mut odd, mut rest, mut twice) = (first, first, 0, 0);
            for byte in texts[1..].iter().map(|text| text.byte(at)) {
                twice |= (first | rest) & byte;
                (all, odd, rest) = (all & byte, odd ^ byte, rest | byte);
            }
            let byte = match op {
                BitOp::And => all,
                BitOp::Or => first | rest,
                BitOp::Xor => odd,
                BitOp::OnlyFirst => first & !rest,
                BitOp::OnlyRest => rest & !first,
                BitOp::FirstAndAny => first & rest,
                BitOp::ExactlyOne => odd & !twice,
                other => unknown(other),
            };
            combined.set_byte(at, byte);
        }
        Ok(combined)
    }
}

fn count_ones(text: &Text) -> usize {
    text.nonzero.values().map(|byte| byte.count_ones() as usize).sum()
}

fn offsets(text: &Text, bits: &Bits) -> Range<u128> {
    match *bits {
        Bits::BitsOfString { range } => string_places(range, u128::from(text.len) * 8),
        Bits::BytesOfString { range } => {
            let bytes = string_places(range, text.len.into());
            bytes.start * 8..bytes.end * 8
        }
        Bits::Offsets { range: (start, end) } => {
            let start = match start {
                Bound::Included(offset) => offset.into(),
                Bound::Excluded(offset) => u128::from(offset) + 1,
                Bound::Unbounded => 0,
            };
            match end {
                Bound::Included(offset) => start..u128::from(offset) + 1,
                Bound::Excluded(offset) => start..offset.into(),
                Bound::Unbounded => start..END_OF_BITS,
            }
        }
    }
}

fn string_range(bits: &Bits) -> Option<(Bound<i64>, Bound<i64>)> {
    match *bits {
        Bits::BitsOfString { range } | Bits::BytesOfString { range } => Some(range),
        Bits::Offsets { .. } => None,
    }
}

fn count(text: &Text, bits: &Bits) -> usize {
    if string_range(bits).is_some_and(is_backwards_from_end) {
        return 0;
    }
    let offsets = offsets(text, bits);
    text.ones_from(0).filter(|&one| offsets.contains(&one.into())).count()
}

fn find(text: Option<Text>, value: bool, bits: &Bits) -> Option<u64> {
    if text.is_none() && string_range(bits).is_some() {
        return (!value).then_some(0);
    }
    let text = text.unwrap_or_default();
    let mut offsets = offsets(&text, bits);
    if !offsets.is_empty() && matches!(string_range(bits), Some((_, Bound::Unbounded))) {
        offsets.end = END_OF_BITS;
    }
    match value {
        true => text.ones_from(0).find(|&one| offsets.contains(&one.into())),
        false => offsets.map(|offset| offset as u64).find(|&offset| !text.bit(offset)),
    }
}

fn field_of(step: &FieldStep) -> &Field {
    let (FieldStep::Get { field } | FieldStep::Set { field, .. } | FieldStep::Incr { field, .. }) =
        step;
    field
}

fn check_field(step: &FieldStep) -> Outcome<()> {
    let &Field { is_signed, width_bits, offset, .. } = field_of(step);
    require(width_bits > 0 && width_bits < 64 + u32::from(is_signed), ErrorKind::InvalidArgument)?;
    require(u128::from(offset) + u128::from(width_bits) <= END_OF_BITS, ErrorKind::OutOfRange)
}

/// `None` if it overflows and fails, which still extends the string.
fn apply(text: &mut Text, step: &FieldStep) -> Option<i64> {
    let &Field { is_signed, width_bits, offset, on_overflow } = field_of(step);
    let offsets = offset..=offset + u64::from(width_bits - 1);
    let values = 1_i128 << width_bits;
    let lowest = if is_signed { -values / 2 } else { 0 };
    let wrap = |number: i128| (number - lowest).rem_euclid(values) + lowest;
    let old = wrap(offsets.clone().fold(0, |sum, offset| sum * 2 + i128::from(text.bit(offset))));
    let wanted = match *step {
        FieldStep::Get { .. } => return Some(old as i64),
        FieldStep::Set { value, .. } if is_signed => value.into(),
        FieldStep::Set { value, .. } => value.cast_unsigned().into(),
        FieldStep::Incr { delta, .. } => old + i128::from(delta),
    };
    let new = match on_overflow {
        OnOverflow::Wrap => Some(wrap(wanted)),
        OnOverflow::Saturate => Some(wanted.clamp(lowest, lowest + values - 1)),
        OnOverflow::Fail => Some(wanted).filter(|&wanted| wrap(wanted) == wanted),
        other => unknown(other),
    };
    for (place, offset) in offsets.rev().enumerate() {
        text.set_bit(offset, new.unwrap_or(old) >> place & 1 == 1);
    }
    new.map(|new| if matches!(step, FieldStep::Set { .. }) { old } else { new } as i64)
}
