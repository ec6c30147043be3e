//! Test your own code against a Larder store.
