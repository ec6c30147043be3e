//! The geo structure.
