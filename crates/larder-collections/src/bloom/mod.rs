//! The bloom structure.
