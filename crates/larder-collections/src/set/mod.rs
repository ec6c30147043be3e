//! The set structure.
