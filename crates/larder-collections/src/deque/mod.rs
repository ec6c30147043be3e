//! The deque structure.
