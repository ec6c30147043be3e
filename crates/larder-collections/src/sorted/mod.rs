//! The sorted structure.
