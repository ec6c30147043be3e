//! Strings, counters and typed values.

use super::text::{Text, check_len, is_backwards_from_end, string_places};
use super::{Model, Outcome, decimal, done, require};
use crate::Reply;
use crate::op::{CounterOp, Expect, StringOp, ValueOp};
use crate::perform::LONGEST_COMPARED_BYTES;
use crate::reply::{list, record};
use larder::{Blob, ErrorKind, Expiry, When};
use xxhash_rust::xxh3::xxh3_64;

impl Model {
    pub(super) fn string(&self, key: &Blob) -> Outcome<Option<Vec<u8>>> {
        self.get::<Text>(key)?.map(|text| text.to_vec()).transpose()
    }

    pub(super) fn meets(&self, key: &Blob, expect: &Expect) -> Outcome<bool> {
        let equals = |value: &Blob| Ok(self.get(key)? == Some(Text::of(value)));
        let hashes_like =
            |value: &Blob| Ok(self.string(key)?.is_some_and(|own| xxh3_64(&own) == xxh3_64(value)));
        match expect {
            Expect::Anything => Ok(true),
            Expect::Absent => Ok(!self.keys.contains_key(key)),
            Expect::Present => Ok(self.keys.contains_key(key)),
            Expect::Equal { value } => equals(value),
            Expect::NotEqual { value } => Ok(!equals(value)?),
            Expect::ChecksumOf { value } => hashes_like(value),
            Expect::NotChecksumOf { value } => Ok(!hashes_like(value)?),
        }
    }

    pub(super) fn on_string(&mut self, key: &Blob, op: &StringOp) -> Outcome {
        match *op {
            StringOp::Get => done(self.string(key)?),
            StringOp::Set { ref value, ref expect, expiry, retention } => {
                let sets = self.set_if(key, value, expect, expiry)?;
                if let (true, Some(retention), Some(entry)) =
                    (sets, retention, self.keys.get_mut(key))
                {
                    entry.set_retention(retention);
                }
                done(sets)
            }
            StringOp::GetAndSet { ref value, ref expect, expiry } => {
                done((self.string(key)?, self.set_if(key, value, expect, expiry)?))
            }
            StringOp::GetAndExpire { expiry } => {
                self.expire(key, expiry, When::Always);
                done(self.string(key)?)
            }
            StringOp::GetAndDelete => {
                let old = self.string(key)?;
                self.keys.remove(key);
                done(old)
            }
            StringOp::DeleteIf { ref expect } => {
                done(self.meets(key, expect)? && self.keys.remove(key).is_some())
            }
            StringOp::Checksum => done(self.string(key)?.map(|bytes| xxh3_64(&bytes))),
            StringOp::Len => done(self.get_or_empty::<Text>(key)?.len),
            StringOp::GetRange { range } => {
                let text = self.get_or_empty::<Text>(key)?;
                let len = if is_backwards_from_end(range) { 0 } else { text.len };
                let places = string_places(range, len.into());
                done(text.part(places.start as u64..places.end as u64)?)
            }
            StringOp::SetRange { ref value, .. } if value.is_empty() => {
                self.on_string(key, &StringOp::Len)
            }
            StringOp::SetRange { offset, ref value } => {
                self.edit(key, |text| write(text, offset, value))
            }
            StringOp::Append { ref value } => {
                self.edit(key, |text: &mut Text| write(text, text.len, value))
            }
            StringOp::CommonSubsequence { ref other } => {
                let (one, other) =
                    (self.get_or_empty::<Text>(key)?, self.get_or_empty::<Text>(other)?);
                if one.len.max(other.len) > LONGEST_COMPARED_BYTES {
                    return Ok(Reply::Nil);
                }
                Ok(common_subsequence(&one.to_vec()?, &other.to_vec()?))
            }
        }
    }

    fn set_if(
        &mut self,
        key: &Blob,
        value: &Blob,
        expect: &Expect,
        expiry: Expiry,
    ) -> Outcome<bool> {
        let sets = self.meets(key, expect)?;
        if sets {
            self.put(key, Text::of(value), expiry);
        }
        Ok(sets)
    }

    pub(super) fn on_value(&mut self, key: &Blob, op: &ValueOp) -> Outcome {
        match *op {
            ValueOp::Get => done(self.floats(key)?.map(list)),
            ValueOp::Set { ref items, expiry } => done(self.put_floats(key, items, expiry)?),
            ValueOp::Update { item } => {
                let Some(mut items) = self.floats(key)? else { return Ok(Reply::Nil) };
                items.push(item);
                self.put_floats(key, &items, Expiry::Keep)?;
                done(items.len())
            }
        }
    }

    fn floats(&self, key: &Blob) -> Outcome<Option<Vec<f64>>> {
        let parse = |json: Vec<u8>| serde_json::from_slice(&json).map_err(|_| ErrorKind::Parse);
        self.string(key)?.map(parse).transpose()
    }

    fn put_floats(&mut self, key: &Blob, items: &[f64], expiry: Expiry) -> Outcome<()> {
        require(items.iter().all(|item| item.is_finite()), ErrorKind::InvalidArgument)?;
        self.put(key, Text::of(serde_json::json!(items).to_string()), expiry);
        Ok(())
    }

    pub(super) fn on_counter(&mut self, key: &Blob, op: &CounterOp) -> Outcome {
        // A string that is too large to be read is no number either.
        let no_number = |kind| if kind == ErrorKind::TooLarge { ErrorKind::Parse } else { kind };
        let old = self.string(key).map(|old| old.unwrap_or(b"0".into())).map_err(no_number);
        let (text, reply) = match *op {
            CounterOp::Get => return done(integer(&old?)?),
            CounterOp::Set { count, expiry } => {
                self.put(key, Text::of(count.to_string()), expiry);
                return done(());
            }
            CounterOp::Incr { delta } => plus(&old?, delta)?,
            CounterOp::IncrFloat { delta } => plus_float(&old?, delta)?,
            CounterOp::Take { amount: 0 } => return Ok(minus(&old?, 0)?.1),
            CounterOp::Take { amount } => minus(&old?, amount)?,
        };
        self.put(key, Text::of(text), Expiry::Keep);
        Ok(reply)
    }
}

fn write(text: &mut Text, offset: u64, bytes: &[u8]) -> Outcome {
    if !bytes.is_empty() {
        check_len(u128::from(offset) + bytes.len() as u128)?;
    }
    bytes.iter().zip(offset..).for_each(|(&byte, at)| text.set_byte(at, byte));
    done(text.len)
}

fn parse<T: std::str::FromStr>(text: &[u8]) -> Outcome<T> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or(ErrorKind::Parse)
}

/// Only the one spelling that an integer would be written in counts.
fn integer(text: &[u8]) -> Outcome<i64> {
    let number: i64 = parse(text)?;
    require(number.to_string().as_bytes() == text, ErrorKind::Parse)?;
    Ok(number)
}

/// The new text, and the reply. So it is for `minus` and `plus_float`.
pub(super) fn plus(text: &[u8], delta: i64) -> Outcome<(String, Reply)> {
    let sum = i128::from(integer(text)?) + i128::from(delta);
    require(i64::try_from(sum).is_ok(), ErrorKind::Overflow)?;
    Ok((sum.to_string(), Reply::Integer(sum)))
}

pub(super) fn minus(text: &[u8], amount: u64) -> Outcome<(String, Reply)> {
    let left = i128::from(integer(text)?) - i128::from(amount);
    require(left >= 0, ErrorKind::Insufficient)?;
    Ok((left.to_string(), Reply::Integer(left)))
}

pub(super) fn plus_float(text: &[u8], delta: f64) -> Outcome<(String, Reply)> {
    let number: f64 = parse(text)?;
    require(!number.is_nan() && text.len() < 5_120, ErrorKind::Parse)?;
    require(text.iter().any(u8::is_ascii_digit), ErrorKind::NotANumber)?;
    let stored = decimal::digits(&String::from_utf8_lossy(text)).ok_or(ErrorKind::Parse)?;
    require(delta.is_finite(), ErrorKind::NotANumber)?;
    let sum = decimal::sum(&[stored, decimal::digits(&delta.to_string()).unwrap_or_default()]);
    let nearest: f64 = parse(sum.as_bytes())?;
    require(nearest.is_finite(), ErrorKind::NotANumber)?;
    Ok((sum, Reply::Float(nearest)))
}

/// The bytes, and the place of each in both strings. Of equally long ones, that which Redis finds.
fn common_subsequence(one: &[u8], other: &[u8]) -> Reply {
    let mut longest = vec![vec![0; other.len() + 1]; one.len() + 1];
    for i in 0..one.len() {
        for j in 0..other.len() {
            let without_both = longest[i][j] + usize::from(one[i] == other[j]);
            longest[i + 1][j + 1] = without_both.max(longest[i][j + 1]).max(longest[i + 1][j]);
        }
    }
    let (mut i, mut j, mut places) = (one.len(), other.len(), Vec::new());
    while i > 0 && j > 0 {
        if one[i - 1] == other[j - 1] {
            (i, j) = (i - 1, j - 1);
            places.insert(0, (i, j));
        } else if longest[i - 1][j] > longest[i][j - 1] {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    record![Vec::from_iter(places.iter().map(|&(i, _)| one[i])), list(places)]
}
