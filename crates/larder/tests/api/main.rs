//! The public API's behaviour, in one binary so that it links once.

mod model;
mod support;

mod counter;

mod bitmap;
mod bloom;
mod string;

mod hash;
mod list;
mod set;

mod board;
mod zset;

mod geo;
mod hll;

mod stream;
