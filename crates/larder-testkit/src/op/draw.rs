//! Generators of arguments: mostly a few plain values, so that they collide, and else the edges.

use super::argument::FILLER;
use super::dice::Dice;
use super::{Blob, Bound, Bounds, Duration, End, Expiry, Retention, Timestamp, When};
use crate::simulation::START;
use larder::ToBytes;

/// Deadlines and clock steps are multiples of this, so that the clock often stops right on one.
pub(super) const BEAT: Duration = Duration::from_millis(500);

pub(super) fn key(dice: &mut Dice<'_>) -> Blob {
    let keys = if dice.one_in(16) { dice.all_keys } else { dice.usual_keys };
    dice.pick(keys)
}

pub(super) fn filler(len: usize) -> Blob {
    vec![FILLER; len].into()
}

/// One of enough names to outgrow every packed form, and to split a table.
fn numbered(dice: &mut Dice<'_>) -> Blob {
    let number = dice.below(900);
    format!("{number:0width$}", width = number % 3 * 12).into()
}

pub(super) fn member(dice: &mut Dice<'_>) -> Blob {
    if dice.is_bulk {
        return numbered(dice);
    }
    dice.one_of(&[
        (30, |dice| dice.pick(&["a", "b", "c", "d", "e"]).into()),
        (6, numbered),
        (2, |dice| dice.pick::<&[u8]>(&[b"", b"0", b"a*", b"\xff\0"]).into()),
        (1, |dice| filler(dice.pick(&[18, 19, 22, 23, 64, 65]))),
    ])
}

pub(super) fn value(dice: &mut Dice<'_>) -> Blob {
    if dice.is_bulk {
        return dice.pick(&["a", "b", "c", "1", "longer than what a blob holds inline"]).into();
    }
    dice.one_of(&[
        (14, |dice| dice.pick(&["a", "b", "c", "abcab"]).into()),
        (8, |dice| integer(dice).to_blob()),
        (3, |dice| dice.pick(&["", "2.5", "01", "-0", "+1", "1e3", "inf", "nan"]).into()),
        (2, |dice| (0..dice.below(90)).map(|_| dice.below(256) as u8).collect::<Vec<_>>().into()),
        // Around what a blob, an entry with its key, a packed row and a small bitmap hold.
        (4, |dice| filler(dice.pick(&[22, 23, 30, 31, 32, 37, 38, 64, 65, 256, 257]))),
    ])
}

pub(super) fn prefix(dice: &mut Dice<'_>) -> Blob {
    dice.pick(&["", "", "", "a", "a*", "s", "00"]).into()
}

pub(super) fn integer(dice: &mut Dice<'_>) -> i64 {
    if !dice.is_bulk && dice.one_in(8) {
        return dice.pick(&[i64::MAX, i64::MIN, i64::MAX - 1, i64::MIN + 1, 1 << 53, -1_000]);
    }
    dice.within(-3..8)
}

pub(super) fn amount(dice: &mut Dice<'_>) -> u64 {
    integer(dice).cast_unsigned()
}

pub(super) fn float(dice: &mut Dice<'_>) -> f64 {
    if !dice.is_bulk && dice.one_in(8) {
        return dice.pick(&[
            0.1,
            -0.0,
            f64::INFINITY,
            f64::NEG_INFINITY,
            f64::NAN,
            f64::MAX,
            1e-300,
        ]);
    }
    dice.within(-8..9) as f64 / 2.0
}

pub(super) fn count(dice: &mut Dice<'_>) -> usize {
    dice.one_of(&[
        (4, |_| 1),
        (8, |dice| dice.below(6)),
        (3, |dice| dice.below(300)),
        (1, |_| usize::MAX),
    ])
}

/// A count that often does not limit.
pub(super) fn limit(dice: &mut Dice<'_>) -> usize {
    if flag(dice) { count(dice) } else { usize::MAX }
}

/// A count that is mostly zero.
pub(super) fn skip(dice: &mut Dice<'_>) -> usize {
    if rarely(dice) { count(dice) } else { 0 }
}

pub(super) fn index(dice: &mut Dice<'_>) -> i64 {
    dice.one_of(&[
        (10, |dice| dice.within(-4..5)),
        (5, |dice| dice.within(-300..300)),
        (1, |dice| dice.pick(&[i64::MIN, i64::MAX])),
    ])
}

pub(super) fn flag(dice: &mut Dice<'_>) -> bool {
    dice.one_in(2)
}

pub(super) fn rarely(dice: &mut Dice<'_>) -> bool {
    dice.one_in(5)
}

pub(super) fn end(dice: &mut Dice<'_>) -> End {
    dice.pick(&[End::Front, End::Back])
}

pub(super) fn duration(dice: &mut Dice<'_>) -> Duration {
    if dice.one_in(8) {
        return dice.pick(&[
            Duration::from_nanos(1),
            BEAT - Duration::from_millis(1),
            Duration::MAX,
        ]);
    }
    BEAT * dice.below(7) as u32
}

pub(super) fn time(dice: &mut Dice<'_>) -> Timestamp {
    if dice.one_in(8) {
        return dice.pick(&[Timestamp::EPOCH, Timestamp::MAX]);
    }
    START + BEAT * dice.below(30) as u32
}

/// An expiry that mostly sets a deadline.
pub(super) fn deadline(dice: &mut Dice<'_>) -> Expiry {
    dice.one_of(&[
        (1, |_| Expiry::Never),
        (1, |_| Expiry::Keep),
        (6, |dice| Expiry::After(duration(dice))),
        (2, |dice| Expiry::At(time(dice))),
    ])
}

pub(super) fn expiry(dice: &mut Dice<'_>) -> Expiry {
    dice.one_of(&[(5, |_| Expiry::Never), (1, |_| Expiry::Keep), (3, deadline)])
}

pub(super) fn when(dice: &mut Dice<'_>) -> When {
    use When::{Absent, Always, Greater, Less, Present, PresentAndGreater, PresentAndLess};
    if flag(dice) {
        return dice.pick(&[Absent, Present, Greater, Less, PresentAndGreater, PresentAndLess]);
    }
    Always
}

pub(super) fn retention(dice: &mut Dice<'_>) -> Retention {
    dice.pick(&[Retention::Normal, Retention::Evictable, Retention::Pinned])
}

pub(super) fn maybe<T>(draw: impl Fn(&mut Dice<'_>) -> T) -> impl Fn(&mut Dice<'_>) -> Option<T> {
    move |dice| dice.one_in(3).then(|| draw(dice))
}

pub(super) fn both<A, B>(
    first: impl Fn(&mut Dice<'_>) -> A,
    second: impl Fn(&mut Dice<'_>) -> B,
) -> impl Fn(&mut Dice<'_>) -> (A, B) {
    move |dice| (first(dice), second(dice))
}

pub(super) fn few<T>(draw: impl Fn(&mut Dice<'_>) -> T) -> impl Fn(&mut Dice<'_>) -> Vec<T> {
    move |dice| {
        let len = dice.weighted(&[(9, 1), (6, 2), (3, 3), (1, 5), (1, 0)]);
        (0..len).map(|_| draw(dice)).collect()
    }
}

/// Like `few`, but now and then enough to cross the size at which a structure changes its form.
pub(super) fn many<T>(draw: impl Fn(&mut Dice<'_>) -> T) -> impl Fn(&mut Dice<'_>) -> Vec<T> {
    move |dice| {
        if !dice.one_in(8) {
            return few(&draw)(dice);
        }
        let len = dice.pick(&[20, 65, 127, 129, 140, 300, 800]);
        dice.bulk(len, &draw)
    }
}

/// The two ends of a range, which are mostly in order.
pub(super) fn bounds<T: PartialOrd>(
    draw: impl Fn(&mut Dice<'_>) -> T,
) -> impl Fn(&mut Dice<'_>) -> Bounds<T> {
    move |dice| {
        let mut ends = [draw(dice), draw(dice)];
        if ends[0] > ends[1] && flag(dice) {
            ends.reverse();
        }
        let bound = |end| match dice.below(4) {
            0 => Bound::Unbounded,
            1 => Bound::Excluded(end),
            _ => Bound::Included(end),
        };
        ends.map(bound).into()
    }
}
