//! Bits, and other parts of a string that may be too long to copy.

use super::words;
use crate::remote::Feature;
use crate::tiered::Shape;
use crate::{Command, Error, ErrorKind, Result, Script};
use larder::{BitField, BitOp, BitRange, Blob, FieldOp, OnOverflow, ToBytes};
use larder_patterns::token::random_token;
use std::ops::Bound;

/// The bits of Redis's longest string.
const MOST_BITS: u64 = 1 << 32;

static BIT_RANGE: Script = script!("verbs/bit_range");

handle! {
    /// Redis has no bits from offset 2^32 on: they read as zero, and cannot be set.
    ///
    /// # Examples
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
    /// # let l1 = larder_redis::Tiered::builder(&larder_redis::Remote::in_process(&larder::Store::new())).build();
    /// l1.bitmap("online").set_many([7, 1_000], true).await?;
    /// assert_eq!(l1.bitmap("online").count_in(..100).await?, 1);
    /// # Ok(()) }
    /// ```
    Bitmap, bitmap, Bitmap
}

impl Bitmap<'_> {
    /// The bit at `offset`.
    #[doc(alias = "GETBIT")]
    pub async fn get(&self, offset: u64) -> Result<bool> {
        let through = || async { Ok(self.ask_for_bits(&[offset]).await? == [true]) };
        self.read_or(|bitmap| bitmap.get(offset), through).await
    }

    /// The bits at `offsets`.
    pub async fn get_many(&self, offsets: impl IntoIterator<Item = u64>) -> Result<Vec<bool>> {
        let offsets = Vec::from_iter(offsets);
        self.read_or(
            |bitmap| bitmap.get_many(offsets.iter().copied()),
            || self.ask_for_bits(&offsets),
        )
        .await
    }

    /// How many bits are set.
    #[doc(alias = "BITCOUNT")]
    pub async fn count(&self) -> Result<u64> {
        read!(self, |bitmap| bitmap.count(), self.key.command("BITCOUNT"))
    }

    /// How many bits are set in `range`.
    pub async fn count_in(&self, range: impl Into<BitRange>) -> Result<u64> {
        let range = range.into();
        let through = || async {
            let (_, len, count) = self.ask_in(None, &range).await?;
            Ok(if selects_nothing(&range, len) { 0 } else { count })
        };
        self.read_or(|bitmap| bitmap.count_in(range.clone()), through).await
    }

    /// The first offset in `range` whose bit is `value`.
    #[doc(alias = "BITPOS")]
    pub async fn find(&self, value: bool, range: impl Into<BitRange>) -> Result<Option<u64>> {
        let range = range.into();
        let through = || self.ask_for_position(value, &range);
        self.read_or(|bitmap| bitmap.find(value, range.clone()), through).await
    }

    /// The value of `field`.
    #[doc(alias = "BITFIELD_RO")]
    pub async fn get_field(&self, field: BitField) -> Result<i64> {
        let through = || async {
            let get = with_op(self.key.command("BITFIELD_RO"), FieldOp::Get(field))?;
            self.key.ask(get).await.map(|(value,)| value)
        };
        self.read_or(|bitmap| bitmap.get_field(field), through).await
    }

    pub(super) async fn len_bytes(&self) -> Result<u64> {
        let through = || self.key.ask(self.key.command("STRLEN"));
        self.read_as_string(|string| string.len(), through).await
    }

    pub(super) async fn bytes_in(&self, range: (Bound<i64>, Bound<i64>)) -> Result<Blob> {
        let through = || async {
            let (len, bytes) =
                self.beside_len(self.key.command("GETRANGE").args(words::indices(range))).await?;
            let is_empty = selects_nothing(&BitRange::bytes(range), len);
            Ok(if is_empty { Blob::default() } else { bytes })
        };
        self.read_as_string(|string| string.get_range(range), through).await
    }

    /// Like `read_or`, with a string's verbs on the bitmap's copy.
    fn read_as_string<T, F: Future<Output = Result<T>>>(
        &self,
        local: impl Fn(larder::Str<'_>) -> larder::Result<T>,
        through: impl FnOnce() -> F,
    ) -> impl Future<Output = Result<T>> {
        let local = move |store: &larder::Store, name: &[u8]| local(store.string(name));
        self.l1.read(self.key.name(), Shape::Bitmap, local, |_| false, through)
    }

    /// To Redis, an end that lies before the string means its start. The length shows when it does.
    async fn beside_len<T: crate::FromReply>(&self, read: Command) -> Result<(u64, T)> {
        self.key.atomic([self.key.command("STRLEN"), read].map(Command::read_only)).await
    }

    /// Whether the key exists, its length, and where `wanted` is in `range` or else its count of ones.
    async fn ask_in<T: crate::FromReply>(
        &self,
        wanted: Option<bool>,
        range: &BitRange,
    ) -> Result<(bool, u64, T)> {
        let (ends, is_in_bits) = match *range {
            BitRange::Offsets(ref offsets) => {
                ([*offsets.start(), *offsets.end()].map(|end| end.min(MOST_BITS) as i64), true)
            }
            BitRange::Bytes(start, end) => (words::indices((start, end)), false),
            BitRange::Bits(start, end) => (words::indices((start, end)), true),
            _ => return self.key.about(Err(words::unsupported("this range of bits"))),
        };
        let with_range = |command: Command| command.args(wanted.map(u8::from)).args(ends);
        if is_in_bits && !self.key.supports(Feature::Redis7).await? {
            return self.key.ask(with_range(self.key.call(&BIT_RANGE))).await;
        }
        let name = if wanted.is_some() { "BITPOS" } else { "BITCOUNT" };
        let read = with_range(self.key.command(name)).args(is_in_bits.then_some("BIT"));
        let commands = [self.key.command("EXISTS"), self.key.command("STRLEN"), read];
        self.key.atomic(commands.map(Command::read_only)).await
    }

    async fn ask_for_bits(&self, offsets: &[u64]) -> Result<Vec<bool>> {
        let get = |read: Command, offset: &u64| read.args(["GET", "u1"]).arg(offset % MOST_BITS);
        let bits: Vec<bool> =
            self.key.ask(offsets.iter().fold(self.key.command("BITFIELD_RO"), get)).await?;
        Ok(bits.into_iter().zip(offsets).map(|(bit, &offset)| bit && offset < MOST_BITS).collect())
    }

    async fn ask_for_position(&self, value: bool, range: &BitRange) -> Result<Option<u64>> {
        let (exists, len, found): (_, _, i64) = self.ask_in(Some(value), range).await?;
        let bits = len.saturating_mul(8);
        let passes_the_end = match range {
            BitRange::Offsets(offsets) => *offsets.end() >= bits,
            _ if !exists => return Ok((!value).then_some(0)),
            BitRange::Bytes(_, Bound::Unbounded) | BitRange::Bits(_, Bound::Unbounded) => true,
            _ => false,
        };
        let Some(offsets) = range.offsets(len) else { return Ok(None) };
        let inside = u64::try_from(found).ok().filter(|_| *offsets.start() < bits);
        Ok(inside.or((!value && passes_the_end).then(|| bits.max(*offsets.start()))))
    }
}

/// Whether a count or a read of `range` finds nothing in a string of `len_bytes`.
fn selects_nothing(range: &BitRange, len_bytes: u64) -> bool {
    range.is_reversed() || range.offsets(len_bytes).is_none()
}

/// Writes.
impl Bitmap<'_> {
    /// Sets the bit at `offset`, and returns what it was.
    #[doc(alias = "SETBIT")]
    pub async fn set(&self, offset: u64, value: bool) -> Result<bool> {
        let offset = self.key.about(checked_offset(offset.into()))?;
        self.key.run(self.key.command("SETBIT").arg(offset).arg(u8::from(value))).await
    }

    /// Sets the bits at `offsets` in one step, and returns how many of them changed.
    pub async fn set_many(
        &self,
        offsets: impl IntoIterator<Item = u64>,
        value: bool,
    ) -> Result<usize> {
        let set = |offset| FieldOp::Set(BitField::unsigned(1).at(offset), value.into());
        let ops = Vec::from_iter(offsets.into_iter().map(set));
        Ok(self
            .apply_fields(ops)
            .await?
            .into_iter()
            .filter(|&old| old != Some(value.into()))
            .count())
    }

    /// Sets `field`, and returns its old value.
    pub async fn set_field(&self, field: BitField, value: i64) -> Result<i64> {
        self.apply_one(FieldOp::Set(field, value)).await
    }

    /// Adds `delta` to `field`, and returns its new value.
    pub async fn incr_field(&self, field: BitField, delta: i64) -> Result<i64> {
        self.apply_one(FieldOp::Incr(field, delta)).await
    }

    /// Does `ops` in order and in one step, and returns what each gives. It asks Redis.
    #[doc(alias = "BITFIELD")]
    pub async fn apply_fields(
        &self,
        ops: impl IntoIterator<Item = FieldOp>,
    ) -> Result<Vec<Option<i64>>> {
        let command = ops.into_iter().try_fold(self.key.command("BITFIELD"), with_op);
        self.key.run(self.key.about(command)?).await
    }

    async fn apply_one(&self, op: FieldOp) -> Result<i64> {
        let overflow = || Error::new(ErrorKind::Overflow, "the value does not fit the field");
        self.key.about(self.apply_fields([op]).await?.pop().flatten().ok_or_else(overflow))
    }
}

fn checked_offset(offset: u128) -> Result<u32> {
    offset.try_into().map_err(|_| {
        Error::new(
            ErrorKind::OutOfRange,
            format!("Redis has no bit {offset}: its last is 2^32 - 1"),
        )
    })
}

fn with_op(command: Command, op: FieldOp) -> Result<Command> {
    let (name, field, operand) = match op {
        FieldOp::Get(field) => ("GET", field, None),
        FieldOp::Set(field, value) => ("SET", field, Some(value)),
        FieldOp::Incr(field, delta) => ("INCRBY", field, Some(delta)),
        _ => return Err(words::unsupported("this operation on a field")),
    };
    let BitField { offset, width_bits, is_signed, on_overflow, .. } = field;
    let overflow = match on_overflow {
        OnOverflow::Wrap => "WRAP",
        OnOverflow::Saturate => "SAT",
        OnOverflow::Fail => "FAIL",
        _ => return Err(words::unsupported("this handling of overflow")),
    };
    let command = command.args(operand.iter().flat_map(|_| ["OVERFLOW", overflow]));
    let kind = format!("{}{width_bits}", if is_signed { 'i' } else { 'u' });
    Ok(command.arg(name).arg(kind).arg(checked_offset(offset)?).args(operand))
}

/// Several bitmaps at one instant. Each asks Redis. Any but `And`, `Or` and `Xor` needs Redis 8.2.
impl Bitmap<'_> {
    /// How many bits are set in this bitmap and in all `others`.
    pub async fn count_and(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.count_combined(BitOp::And, others).await
    }

    /// How many bits are set in this bitmap or in any of `others`.
    pub async fn count_or(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.count_combined(BitOp::Or, others).await
    }

    /// How many bits are set in an odd number of this bitmap and `others`.
    pub async fn count_xor(&self, others: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.count_combined(BitOp::Xor, others).await
    }

    /// How many bits `op` keeps of this bitmap and `others`. Redis builds the result under a key that
    /// starts like this one, and deletes it in the same step.
    pub async fn count_combined(
        &self,
        op: BitOp,
        others: impl IntoIterator<Item: ToBytes>,
    ) -> Result<u64> {
        let result = (self.key.name(), random_token()).to_blob();
        // It leaves the sources as they are, so L1 may keep them.
        let combine = Command::new("BITOP")
            .arg(self.word_for(op).await?)
            .arg(&result)
            .keys(self.key.and(others));
        let [count, delete] = ["BITCOUNT", "UNLINK"].map(|name| Command::new(name).arg(&result));
        self.key
            .atomic([combine, count, delete].map(Command::read_only))
            .await
            .map(|((), count, ())| count)
    }

    /// Makes the key hold the bits that are set in all `sources`, and returns its length in bytes.
    pub async fn store_and(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.store_combined(BitOp::And, sources).await
    }

    /// Like [`store_and`](Self::store_and), with the bits that are set in any of `sources`.
    pub async fn store_or(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.store_combined(BitOp::Or, sources).await
    }

    /// Like [`store_and`](Self::store_and), with the bits set in an odd number of `sources`.
    pub async fn store_xor(&self, sources: impl IntoIterator<Item: ToBytes>) -> Result<u64> {
        self.store_combined(BitOp::Xor, sources).await
    }

    /// Like [`store_and`](Self::store_and), with the bits that `op` keeps of `sources`.
    #[doc(alias = "BITOP")]
    pub async fn store_combined(
        &self,
        op: BitOp,
        sources: impl IntoIterator<Item: ToBytes>,
    ) -> Result<u64> {
        self.key
            .run(Command::new("BITOP").arg(self.word_for(op).await?).keys(self.key.and(sources)))
            .await
    }

    /// Like [`store_and`](Self::store_and), with every bit of the string `source` flipped.
    pub async fn store_not(&self, source: impl ToBytes) -> Result<u64> {
        self.key.run(Command::new("BITOP").arg("NOT").keys(self.key.and([source]))).await
    }

    async fn word_for(&self, op: BitOp) -> Result<&'static str> {
        if !matches!(op, BitOp::And | BitOp::Or | BitOp::Xor) {
            self.key.require(Feature::MoreBitOps).await?;
        }
        Ok(match op {
            BitOp::And => "AND",
            BitOp::Or => "OR",
            BitOp::Xor => "XOR",
            BitOp::OnlyFirst => "DIFF",
            BitOp::OnlyRest => "DIFF1",
            BitOp::FirstAndAny => "ANDOR",
            BitOp::ExactlyOne => "ONE",
            _ => return Err(words::unsupported("this operation on bitmaps")),
        })
    }
}
