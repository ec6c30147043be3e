//! What a run has measured, as plain data.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// By the name of the group.
pub type Results = IndexMap<String, Measurements>;

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Measurements {
    pub comparisons: Vec<Comparison>,
    /// For each kind of work, its cost at several sizes.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub curves: IndexMap<String, Vec<Point>>,
}

impl Measurements {
    pub fn is_empty(&self) -> bool {
        self.comparisons.is_empty() && self.curves.is_empty()
    }

    /// The comparisons of each piece of work.
    pub fn rows(&self) -> impl Iterator<Item = &[Comparison]> {
        self.comparisons.chunk_by(|one, next| one.work == next.work)
    }
}

/// What a cost is counted in. Less is better.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Nanoseconds,
    Bytes,
    Percent,
}

/// What the same work cost Larder and one peer.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Comparison {
    pub work: String,
    pub unit: Unit,
    pub larder_cost: f64,
    pub peer: String,
    pub peer_cost: f64,
    /// The least [`ratio`](Self::ratio) that Larder should reach, if there is one.
    pub target: Option<f64>,
}

impl Comparison {
    /// The peer's cost over Larder's: above 1, Larder is ahead.
    pub fn ratio(&self) -> f64 {
        self.peer_cost / self.larder_cost
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Point {
    /// Keys or members.
    pub size: u64,
    pub nanos: f64,
}
