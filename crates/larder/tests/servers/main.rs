//! Larder beside a real Redis. `scripts/test --servers` runs these.

mod geo;
mod hll;
mod string;

type Outcome = Result<(), Box<dyn std::error::Error>>;
