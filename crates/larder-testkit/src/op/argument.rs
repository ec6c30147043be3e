//! Printing the parts of an operation as Rust, and making them simpler.

use super::{
    Aggregate, BitOp, Blob, Bound, Deliveries, Duration, End, Expiry, Kind, OnOverflow, Point,
    References, Retention, StreamId, StreamStart, Timestamp, When,
};
use std::fmt::{self, Formatter};

pub(crate) trait Argument {
    /// Writes an expression with this value, on one line.
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result;

    /// Makes the `nth` of its possible simplifications, the boldest first. If it has no such one,
    /// it takes their number off `nth` and returns false.
    fn shrink(&mut self, _nth: &mut usize) -> bool {
        false
    }
}

/// Shows an argument in a format string.
struct Rust<'a>(&'a dyn Argument);

impl fmt::Display for Rust<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.print(f)
    }
}

pub(crate) fn print_fields(
    f: &mut Formatter<'_>,
    name: &str,
    fields: &[(&str, &dyn Argument)],
) -> fmt::Result {
    f.write_str(name)?;
    for (index, (field, value)) in fields.iter().enumerate() {
        write!(f, "{} {field}: {}", if index == 0 { " {" } else { "," }, Rust(*value))?;
    }
    f.write_str(if fields.is_empty() { "" } else { " }" })
}

pub(crate) fn print_call(
    f: &mut Formatter<'_>,
    name: &str,
    arguments: &[&dyn Argument],
) -> fmt::Result {
    write!(f, "{name}(")?;
    print_list(f, arguments.iter().copied())?;
    f.write_str(")")
}

fn print_list<'a>(
    f: &mut Formatter<'_>,
    items: impl Iterator<Item = &'a dyn Argument>,
) -> fmt::Result {
    items.enumerate().try_for_each(|(index, item)| {
        write!(f, "{}{}", if index > 0 { ", " } else { "" }, Rust(item))
    })
}

/// Whether the simplification that is next in line is the one asked for.
fn is_chosen(nth: &mut usize) -> bool {
    nth.checked_sub(1).map(|left| *nth = left).is_none()
}

/// Simplifies `value` to one of those of `ladder` that come before it there.
fn descend<T: PartialEq + Clone>(value: &mut T, nth: &mut usize, ladder: &[T]) -> bool {
    let simpler = ladder.iter().take_while(|rung| *rung != value).find(|_| is_chosen(nth));
    simpler.map(|simpler| *value = simpler.clone()).is_some()
}

macro_rules! integers {
    ($($type:ident),*) => {$(
        impl Argument for $type {
            fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
                match *self {
                    $type::MAX => write!(f, "{}::MAX", stringify!($type)),
                    number => write!(f, "{number}"),
                }
            }

            fn shrink(&mut self, nth: &mut usize) -> bool {
                // Half of a huge offset or count can be one that is allowed, and takes gigabytes.
                let half = if (*self as i128).abs() < 1 << 20 { *self / 2 } else { 1 };
                descend(self, nth, &[0, 1, half])
            }
        }
    )*};
}

integers!(i64, u32, u64, usize);

macro_rules! plain_enums {
    ($($type:ident $(= $simplest:ident)?),*) => {$(
        impl Argument for $type {
            fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
                write!(f, "{}::{self:?}", stringify!($type))
            }

            $(fn shrink(&mut self, nth: &mut usize) -> bool {
                descend(self, nth, &[Self::$simplest])
            })?
        }
    )*};
}

plain_enums!(Aggregate = Sum, BitOp, Deliveries = Increment, End = Front, Kind);
plain_enums!(OnOverflow = Wrap, References = Keep, Retention = Normal, When = Always);

impl Argument for bool {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }

    fn shrink(&mut self, nth: &mut usize) -> bool {
        descend(self, nth, &[false])
    }
}

macro_rules! floats {
    ($($type:ident),*) => {$(
        impl Argument for $type {
            fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
                match *self {
                    Self::INFINITY => write!(f, "{}::INFINITY", stringify!($type)),
                    Self::NEG_INFINITY => write!(f, "{}::NEG_INFINITY", stringify!($type)),
                    number if number.is_nan() => write!(f, "{}::NAN", stringify!($type)),
                    number => write!(f, "{number:?}"),
                }
            }

            fn shrink(&mut self, nth: &mut usize) -> bool {
                descend(self, nth, &[0.0, 1.0])
            }
        }
    )*};
}

floats!(f32, f64);

impl Argument for [f32; 2] {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "[{}, {}]", Rust(&self[0]), Rust(&self[1]))
    }

    fn shrink(&mut self, nth: &mut usize) -> bool {
        self.iter_mut().any(|coordinate| coordinate.shrink(nth))
    }
}

/// The byte of which generated long values consist.
pub(crate) const FILLER: u8 = b'x';

/// The byte that `blob` repeats, if it is long enough for that to be worth saying.
fn repeated(blob: &Blob) -> Option<u8> {
    blob.get(16).copied().filter(|first| blob.iter().all(|byte| byte == first))
}

impl Argument for Blob {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (repeated(self), self.as_str()) {
            (Some(byte), Some(text)) => {
                write!(f, "{:?}.repeat({}).into()", char::from(byte).to_string(), text.len())
            }
            (_, Some(text)) => write!(f, "{text:?}.into()"),
            (_, None) => write!(f, "b\"{}\".into()", self.escape_ascii()),
        }
    }

    /// Only filler shrinks: a key or a member matters by being the same as another.
    fn shrink(&mut self, nth: &mut usize) -> bool {
        repeated(self) == Some(FILLER) && {
            let ladder = [1, self.len() / 2].map(|len| Self::from(&self[..len]));
            descend(self, nth, &ladder)
        }
    }
}

impl Argument for Duration {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match u64::try_from(self.as_millis()) {
            Ok(millis) if Self::from_millis(millis) == *self => {
                write!(f, "Duration::from_millis({millis})")
            }
            _ if *self == Self::MAX => f.write_str("Duration::MAX"),
            _ => write!(f, "Duration::new({}, {})", self.as_secs(), self.subsec_nanos()),
        }
    }

    fn shrink(&mut self, nth: &mut usize) -> bool {
        descend(self, nth, &[Self::ZERO])
    }
}

impl Argument for Timestamp {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print_call(f, "Timestamp::from_unix_millis", &[&self.as_unix_millis()])
    }
}

impl Argument for Expiry {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::After(ttl) => print_call(f, "Expiry::After", &[ttl]),
            Self::At(time) => print_call(f, "Expiry::At", &[time]),
            Self::Between(one, other) => print_call(f, "Expiry::Between", &[one, other]),
            plain => write!(f, "Expiry::{plain:?}"),
        }
    }

    fn shrink(&mut self, nth: &mut usize) -> bool {
        descend(self, nth, &[Self::Never])
    }
}

impl Argument for StreamId {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print_call(f, "StreamId::new", &[&self.millis(), &self.sequence()])
    }
}

impl Argument for StreamStart {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::After(id) => print_call(f, "StreamStart::After", &[id]),
            plain => write!(f, "StreamStart::{plain:?}"),
        }
    }
}

impl Argument for Point {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print_call(f, "Point::lon_lat", &[&self.lon(), &self.lat()])
    }
}

impl<T: Argument> Argument for Option<T> {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Some(value) => print_call(f, "Some", &[value]),
            None => f.write_str("None"),
        }
    }

    fn shrink(&mut self, nth: &mut usize) -> bool {
        self.take_if(|_| is_chosen(nth)).is_some()
            || self.as_mut().is_some_and(|value| value.shrink(nth))
    }
}

impl<T: Argument> Argument for Bound<T> {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Included(value) => print_call(f, "Bound::Included", &[value]),
            Self::Excluded(value) => print_call(f, "Bound::Excluded", &[value]),
            Self::Unbounded => f.write_str("Bound::Unbounded"),
        }
    }

    fn shrink(&mut self, nth: &mut usize) -> bool {
        let (Self::Included(value) | Self::Excluded(value)) = self else { return false };
        if !is_chosen(nth) {
            return value.shrink(nth);
        }
        *self = Self::Unbounded;
        true
    }
}

impl<A: Argument, B: Argument> Argument for (A, B) {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print_call(f, "", &[&self.0, &self.1])
    }

    fn shrink(&mut self, nth: &mut usize) -> bool {
        self.0.shrink(nth) || self.1.shrink(nth)
    }
}

impl<T: Argument> Argument for Box<T> {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print_call(f, "Box::new", &[&**self])
    }

    fn shrink(&mut self, nth: &mut usize) -> bool {
        T::shrink(self, nth)
    }
}

impl<T: Argument> Argument for Vec<T> {
    fn print(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("vec![")?;
        print_list(f, self.iter().map(|item| item as &dyn Argument))?;
        f.write_str("]")
    }

    /// Drops the whole, then each half, each quarter and so on, and then simplifies what is left.
    fn shrink(&mut self, nth: &mut usize) -> bool {
        let len = self.len();
        let sizes = std::iter::successors(Some(len), |size| Some(size / 2));
        let mut parts = sizes
            .take_while(|&size| size > 0)
            .flat_map(|size| (0..len).step_by(size).map(move |start| start..len.min(start + size)));
        match parts.find(|_| is_chosen(nth)) {
            Some(part) => self.drain(part).count() > 0,
            None => self.iter_mut().any(|item| item.shrink(nth)),
        }
    }
}
