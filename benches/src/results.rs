//! What a run has measured, as plain data.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// By the name of the group.
pub type Results = IndexMap<String, Measurements>;

#[derive(Debug, Default, Deserialize, Serialize)]
pub struct Measurements {
    /// What the group ran on.
    pub processor: String,
    pub comparisons: Vec<Comparison>,
    /// For each kind of work, its cost at several sizes.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub curves: IndexMap<String, Vec<Point>>,
}

impl Measurements {
    pub fn is_empty(&self) -> bool {
        self.comparisons.is_empty() && self.curves.is_empty()
    }

    /// For each piece of work, the ratio to its best peer and then to each baseline.
    pub fn ratios(&self) -> impl Iterator<Item = Ratio<'_>> {
        self.comparisons.chunk_by(|one, next| one.work == next.work).flat_map(|work| {
            let sides = |role| work.iter().filter(move |side| side.role == role);
            let best = sides(Role::Peer).min_by(|a, b| a.peer_cost.total_cmp(&b.peer_cost));
            let cache_misses = sides(Role::CacheMiss).next().map(|miss| miss.ratio().recip());
            let shown = best.into_iter().chain(sides(Role::Baseline));
            shown.map(move |comparison| Ratio { comparison, cache_misses })
        })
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

/// How the other side of a comparison is shown.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Of a work's peers, only the best is shown.
    #[default]
    Peer,
    /// It is always shown, in a row of its own: Larder in another setting, or a physical limit.
    Baseline,
    /// It is the unit in which a lookup's time is also given.
    CacheMiss,
}

/// A row of a table or chart.
#[derive(Clone, Copy, Debug)]
pub struct Ratio<'a> {
    pub comparison: &'a Comparison,
    /// How many cache misses Larder's time equals, for a lookup.
    pub cache_misses: Option<f64>,
}

/// What the same work cost Larder and one peer.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Comparison {
    pub work: String,
    pub unit: Unit,
    pub larder_cost: f64,
    pub peer: String,
    pub role: Role,
    pub peer_cost: f64,
    /// The least [`ratio`](Self::ratio) that Larder should reach, if there is one.
    pub target: Option<f64>,
}

impl Comparison {
    /// The peer's cost over Larder's: above 1, Larder is ahead.
    pub fn ratio(&self) -> f64 {
        self.peer_cost / self.larder_cost
    }

    pub fn misses_target(&self) -> bool {
        self.target.is_some_and(|target| self.ratio() < target)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Point {
    /// Keys or members.
    pub size: u64,
    pub nanos: f64,
}
