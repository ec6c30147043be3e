//! Redis's data structures as a library.
