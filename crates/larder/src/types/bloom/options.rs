//! What a Bloom filter is made with, and what it has become.

use super::Filter;
use crate::{Error, ErrorKind, Result};
use larder_collections::Structure;
use larder_collections::bloom::{MAX_CAPACITY, MAX_LAYERS, MIN_ERROR_RATE, Refusal, Shape};

/// How a [`Bloom`](crate::Bloom) filter is made. The defaults are Redis's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct BloomOptions(Shape);

impl BloomOptions {
    /// A capacity of 100, an error rate of 0.01 and an expansion of 2.
    pub const fn new() -> Self {
        Self(Shape { capacity: 100, error_rate: 0.01, expansion: 2 })
    }

    /// Sets how many items it holds before it first grows: from 1 to 2^48.
    pub const fn capacity(self, items: u64) -> Self {
        Self(Shape { capacity: items, ..self.0 })
    }

    /// Sets the chance that it claims an item that was never added: from 1e-20 to below 1.
    pub const fn error_rate(self, error_rate: f64) -> Self {
        Self(Shape { error_rate, ..self.0 })
    }

    /// Sets how many times larger each new layer is than the one before. It grows up to 1,024
    /// layers and 2^48 items. A factor of 0 is [`fixed`](Self::fixed).
    pub const fn expansion(self, factor: u32) -> Self {
        Self(Shape { expansion: factor, ..self.0 })
    }

    /// Makes it refuse new items when full, instead of growing. That saves a bit or two an item.
    #[doc(alias = "NONSCALING")]
    pub const fn fixed(self) -> Self {
        self.expansion(0)
    }

    pub(super) fn check(self) -> Result<()> {
        self.0.check().map_err(refused)
    }

    pub(super) fn build(self) -> Result<Filter> {
        Filter::new(self.0).map_err(refused)
    }
}

impl Default for BloomOptions {
    fn default() -> Self {
        Self::new()
    }
}

#[cold]
pub(super) fn refused(refusal: Refusal) -> Error {
    let (kind, cause) = match refusal {
        Refusal::Capacity => {
            (ErrorKind::OutOfRange, format!("a filter's capacity must be from 1 to {MAX_CAPACITY}"))
        }
        Refusal::ErrorRate => (
            ErrorKind::OutOfRange,
            format!("an error rate must be from {MIN_ERROR_RATE:e} to below 1"),
        ),
        Refusal::Full => (
            ErrorKind::TooLarge,
            format!("the filter is full, and is fixed or has its {MAX_LAYERS} layers"),
        ),
    };
    Error::new(kind, cause)
}

/// The size and settings of a [`Bloom`](crate::Bloom) filter.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BloomInfo {
    /// How many items were new when they were added.
    pub len: u64,
    /// How many items it holds before it next grows.
    pub capacity: u64,
    /// The error rate that it keeps.
    pub error_rate: f64,
    /// How many times larger each new layer is, or `None` if it is fixed.
    pub expansion: Option<u32>,
    /// How many layers it has.
    pub layers: usize,
    /// The memory that it takes now.
    pub memory_bytes: usize,
}

impl BloomInfo {
    pub(super) fn of(filter: &Filter) -> Self {
        let Shape { error_rate, expansion, .. } = filter.shape();
        Self {
            len: filter.len(),
            capacity: filter.capacity(),
            error_rate,
            expansion: (expansion > 0).then_some(expansion),
            layers: filter.layers(),
            memory_bytes: filter.heap_bytes(),
        }
    }
}
