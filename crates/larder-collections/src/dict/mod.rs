//! The dict structure.
