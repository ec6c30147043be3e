//! The bitmap structure.
