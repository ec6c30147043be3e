//! The public API's behaviour, in one binary so that it links once.

mod model;
mod support;

mod counter;

// Strings, bitmaps and Bloom filters.

mod hash;
mod list;
mod set;

// Sorted sets and boards.

mod hll;

mod stream;
