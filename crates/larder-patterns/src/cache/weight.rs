//! The memory that values of the standard types own.

use larder::Blob;
use std::any::Any;
use std::borrow::Cow;
use std::ffi::{CString, OsString};
use std::path::PathBuf;
use std::sync::Arc;

/// Tells the bytes that a value owns beyond its own size.
pub(super) type Weigher<V> = Box<dyn Fn(&V) -> usize + Send + Sync>;

trait Weigh {
    fn owned_bytes(&self) -> usize;
}

macro_rules! weigh {
    ($($($type:ty),+ => $bytes:expr;)*) => {$($(
        impl Weigh for $type {
            fn owned_bytes(&self) -> usize {
                let bytes: fn(&Self) -> usize = $bytes;
                bytes(self)
            }
        }
    )+)*};
}

weigh! {
    String, OsString, PathBuf => |text| text.capacity();
    Box<str>, Box<[u8]>, Arc<str>, Arc<[u8]>, Blob => |bytes| bytes.len();
    CString => |text| text.as_bytes_with_nul().len();
    Cow<'static, str> => |text| if let Cow::Owned(text) = text { text.capacity() } else { 0 };
    Cow<'static, [u8]> => |bytes| if let Cow::Owned(bytes) = bytes { bytes.capacity() } else { 0 };
    Vec<u8>, Vec<u16>, Vec<u32>, Vec<u64>, Vec<usize>, Vec<i8>, Vec<i16>, Vec<i32>, Vec<i64>,
    Vec<f32>, Vec<f64> => |numbers| buffer_bytes(numbers);
}

fn buffer_bytes<T>(items: &Vec<T>) -> usize {
    items.capacity() * size_of::<T>()
}

/// The weigher of a `V` that is a `T`, or holds some in one of the usual ways.
fn weigher_around<V: Any, T: Weigh + Any>() -> Option<Weigher<V>> {
    fn if_same<V: Any, T: Any>(weigh: fn(&T) -> usize) -> Option<Weigher<V>> {
        let weigh = *(&weigh as &dyn Any).downcast_ref::<fn(&V) -> usize>()?;
        Some(Box::new(weigh))
    }
    if_same(T::owned_bytes)
        .or_else(|| if_same(|one: &Option<T>| one.as_ref().map_or(0, T::owned_bytes)))
        .or_else(|| if_same(|one: &Arc<T>| size_of::<T>() + T::owned_bytes(one)))
        .or_else(|| {
            if_same(|all: &Vec<T>| {
                buffer_bytes(all) + all.iter().map(T::owned_bytes).sum::<usize>()
            })
        })
}

/// A weigher for `V`, if its size can be known without the user's help.
pub(super) fn standard_weigher<V: Any>() -> Option<Weigher<V>> {
    if !std::mem::needs_drop::<V>() {
        return Some(Box::new(|_| 0));
    }
    macro_rules! first_of {
        ($($type:ty),*) => { None$(.or_else(weigher_around::<V, $type>))* };
    }
    first_of!(
        String,
        OsString,
        PathBuf,
        CString,
        Box<str>,
        Arc<str>,
        Cow<'static, str>,
        Blob,
        Box<[u8]>,
        Arc<[u8]>,
        Cow<'static, [u8]>,
        Vec<u8>,
        Vec<u16>,
        Vec<u32>,
        Vec<u64>,
        Vec<usize>,
        Vec<i8>,
        Vec<i16>,
        Vec<i32>,
        Vec<i64>,
        Vec<f32>,
        Vec<f64>
    )
}
