//! The hll structure.
