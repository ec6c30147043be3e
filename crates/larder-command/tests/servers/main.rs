//! Tests that need a real Redis, or its tools.

mod differential;
