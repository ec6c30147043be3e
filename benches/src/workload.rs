//! Inputs, made from seeds so that every side and every run gets the same.

use fastrand::Rng;
use std::hint::black_box;

/// A key or member.
pub type Name = [u8; 15];
/// A string's value.
pub type Value = [u8; 16];

/// `user:` and ten digits.
pub fn name(id: u64) -> Name {
    let mut name = *b"user:0000000000";
    let mut rest = id;
    for digit in name[5..].iter_mut().rev() {
        *digit += (rest % 10) as u8;
        rest /= 10;
    }
    name
}

pub fn value(id: u64) -> Value {
    (u128::from(id) * 0x9e37_79b9_7f4a_7c15).to_le_bytes()
}

/// A key as sessions and cached pages have them: `session:` and 36 characters.
pub fn long_name(id: u64) -> [u8; 44] {
    let mut key = *b"session:3f2b8c1e-9d4a-4e67-b5c0-7a0000000000";
    key[34..].copy_from_slice(&name(id)[5..]);
    key
}

pub fn long_value(id: u64) -> [u8; 200] {
    let mut long = [b'v'; 200];
    long[184..].copy_from_slice(&value(id));
    long
}

/// Hides the length from the compiler, which in most programs cannot know it.
#[inline]
pub fn any_len(bytes: &impl AsRef<[u8]>) -> &[u8] {
    black_box(bytes.as_ref())
}

/// `count` numbers drawn uniformly from the first `among`.
pub fn random_ids(count: usize, among: u64, seed: u64) -> impl Iterator<Item = u64> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(move |_| rng.u64(..among))
}

/// `count` numbers from the first `among`, where the k-th is about 1/k as likely as the first.
pub fn zipf_ids(count: usize, among: u64, seed: u64) -> impl Iterator<Item = u64> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(move |_| (among as f64 + 1.0).powf(rng.f64()) as u64 - 1)
}

/// `count` names drawn uniformly from the first `among`. They lie side by side, so that reading
/// the next input costs no cache miss of its own.
pub fn random_names(count: usize, among: u64, seed: u64) -> Vec<Name> {
    random_ids(count, among, seed).map(name).collect()
}

/// The names of [`zipf_ids`].
pub fn zipf_names(count: usize, among: u64, seed: u64) -> Vec<Name> {
    zipf_ids(count, among, seed).map(name).collect()
}

/// Scores are a multiple of this plus the member's number, so no two tie however they change.
const SCORE_STEP: u64 = 1 << 24;

/// The first `count` names, each with a whole score.
pub fn scored_members(count: u64) -> impl Iterator<Item = (Name, f64)> {
    let mut rng = Rng::with_seed(count);
    (0..count).map(move |id| (name(id), (rng.u64(..10_000_000) * SCORE_STEP + id) as f64))
}

/// Random members of [`scored_members`], each with a change that moves it by up to a tenth of all ranks.
pub fn score_changes(count: usize, among: u64, seed: u64) -> Vec<(Name, f64)> {
    let mut rng = Rng::with_seed(seed);
    let mut change = || {
        let steps = f64::from(rng.i32(-1_000_000..1_000_000));
        (name(rng.u64(..among)), steps * SCORE_STEP as f64)
    };
    (0..count).map(|_| change()).collect()
}

/// Longitudes and latitudes, spread evenly over one square degree: about 103 by 111 km.
pub fn places(count: usize, seed: u64) -> Vec<(f64, f64)> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(|_| (113.5 + rng.f64(), 22.0 + rng.f64())).collect()
}

/// Tells names or values apart at almost no cost: their last eight bytes.
#[inline]
pub fn checksum(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*bytes.last_chunk().expect("names and values have at least eight bytes"))
}
