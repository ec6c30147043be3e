//! The table structure.
