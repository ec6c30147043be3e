//! The stream structure.
