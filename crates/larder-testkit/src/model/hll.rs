//! HyperLogLogs, as strings in Redis's format that each call decodes.

use super::text::Text;
use super::{Model, Outcome, and, done, require};
use crate::op::HllOp;
use larder::{Blob, ErrorKind, Expiry};
use std::collections::BTreeMap;

const REGISTERS: usize = 16_384;
const REGISTER_BITS: usize = 6;
const HEADER_BYTES: usize = 16;
const LONGEST_SPARSE_BYTES: usize = 3_000;
/// What is left of a hash once it has picked a register.
const RANK_BITS: u8 = 50;

/// The registers that are not zero.
#[derive(Clone, Default, PartialEq)]
struct Sketch(BTreeMap<usize, u8>);

impl Model {
    pub(super) fn on_hll(&mut self, key: &Blob, op: &HllOp) -> Outcome {
        match op {
            HllOp::Add { items } => {
                let old = self.sketch(key)?;
                let mut sketch = old.clone().unwrap_or_default();
                items.iter().for_each(|item| sketch.add(item));
                let changes = old.as_ref() != Some(&sketch);
                if changes {
                    self.put(key, Text::of(sketch.encode()), Expiry::Keep);
                }
                done(changes)
            }
            HllOp::Count => done(self.union(&and(key, &[]))?.count()),
            HllOp::CountUnion { others } => done(self.union(&and(key, others))?.count()),
            HllOp::MergeFrom { sources } => {
                self.put(key, Text::of(self.union(&and(key, sources))?.encode()), Expiry::Keep);
                done(())
            }
            HllOp::RewriteAsBytes => done(self.string(key)?),
        }
    }

    fn sketch(&self, key: &Blob) -> Outcome<Option<Sketch>> {
        let Some(text) = self.get::<Text>(key)? else { return Ok(None) };
        // No run is shorter than a register or longer than two bytes, so a longer text is no sketch.
        let len = text.len.min((HEADER_BYTES + 2 * REGISTERS + 1) as u64);
        Sketch::decode(&text.part(0..len)?).map(Some)
    }

    fn union(&self, keys: &[Blob]) -> Outcome<Sketch> {
        let mut union = Sketch::default();
        for key in keys {
            let registers = self.sketch(key)?.unwrap_or_default().0;
            registers.into_iter().for_each(|(index, rank)| union.raise(index, rank));
        }
        Ok(union)
    }
}

impl Sketch {
    fn add(&mut self, item: &[u8]) {
        let hash = murmur2::murmur64a(item, 0xadc8_3b19);
        let zeros = (hash / REGISTERS as u64).trailing_zeros() as u8;
        self.raise(hash as usize % REGISTERS, zeros.min(RANK_BITS) + 1);
    }

    fn raise(&mut self, index: usize, rank: u8) {
        if rank > self.0.get(&index).copied().unwrap_or(0) {
            self.0.insert(index, rank);
        }
    }

    /// The improved raw estimator of Otmar Ertl, arXiv:1702.01284.
    fn count(&self) -> u64 {
        if self.0.is_empty() {
            return 0;
        }
        let mut with_rank = [0.0; 1 << REGISTER_BITS];
        self.0.values().for_each(|&rank| with_rank[usize::from(rank)] += 1.0);
        let m = REGISTERS as f64;
        let zeros = 1.0 - self.0.len() as f64 / m;
        let unsaturated = 1.0 - with_rank[usize::from(RANK_BITS) + 1] / m;
        let halved = |k: i32| 0.5_f64.powi(k);
        let sigma = zeros + (1..30).map(|k| zeros.powi(1 << k) / halved(k - 1)).sum::<f64>();
        let roots = (1..60).map(|k| (1.0 - unsaturated.powf(halved(k))).powi(2) * halved(k));
        let tau = (1.0 - unsaturated - roots.sum::<f64>()) / 3.0;
        let between = (1..=RANK_BITS).map(|k| with_rank[usize::from(k)] * halved(k.into()));
        let sum = m * sigma + between.sum::<f64>() + m * tau * halved(RANK_BITS.into());
        (m * m / (2.0 * std::f64::consts::LN_2) / sum).round() as u64
    }

    fn decode(bytes: &[u8]) -> Outcome<Self> {
        require(bytes.len() >= HEADER_BYTES && bytes.starts_with(b"HYLL"), ErrorKind::Parse)?;
        let (mut sketch, mut body) = (Self::default(), &bytes[HEADER_BYTES..]);
        if bytes[4] == 0 && body.len() * 8 == REGISTERS * REGISTER_BITS {
            for index in 0..REGISTERS {
                let bit = index * REGISTER_BITS;
                let window = [body[bit / 8], *body.get(bit / 8 + 1).unwrap_or(&0)];
                let rank = (u16::from_le_bytes(window) >> (bit % 8)) as u8 % 64;
                sketch.0.extend((rank > 0).then_some((index, rank)));
            }
            return Ok(sketch);
        }
        require(bytes[4] == 1, ErrorKind::Parse)?;
        let mut index = 0;
        while let Some(&byte) = body.split_off_first() {
            let (rank, len) = match byte {
                0..64 => (0, usize::from(byte) + 1),
                64..128 => {
                    let low = *body.split_off_first().ok_or(ErrorKind::Corrupt)?;
                    (0, usize::from(byte - 64) * 256 + usize::from(low) + 1)
                }
                128.. => ((byte - 128) / 4 + 1, usize::from(byte % 4) + 1),
            };
            if rank > 0 {
                sketch.0.extend((index..index + len).map(|index| (index, rank)));
            }
            index += len;
        }
        require(index == REGISTERS, ErrorKind::Corrupt)?;
        Ok(sketch)
    }

    fn encode(&self) -> Vec<u8> {
        let sparse =
            self.sparse_body().filter(|body| HEADER_BYTES + body.len() <= LONGEST_SPARSE_BYTES);
        let form = [u8::from(sparse.is_some()), 0, 0, 0];
        let body = sparse.unwrap_or_else(|| self.dense_body());
        [&b"HYLL"[..], &form, &self.count().to_le_bytes(), &body].concat()
    }

    fn dense_body(&self) -> Vec<u8> {
        let mut body = vec![0; REGISTERS * REGISTER_BITS / 8];
        for (index, rank) in &self.0 {
            for place in 0..REGISTER_BITS {
                let bit = index * REGISTER_BITS + place;
                body[bit / 8] |= (rank >> place & 1) << (bit % 8);
            }
        }
        body
    }

    fn sparse_body(&self) -> Option<Vec<u8>> {
        let zeros = |len: usize| match len {
            0 => vec![],
            1..=64 => vec![len as u8 - 1],
            _ => vec![64 + ((len - 1) / 256) as u8, (len - 1) as u8],
        };
        let registers = Vec::from_iter(self.0.iter().map(|(&index, &rank)| (index, rank)));
        let runs = registers.chunk_by(|one, next| (one.0 + 1, one.1) == *next);
        let (mut body, mut written) = (Vec::new(), 0);
        for run in runs.flat_map(|run| run.chunks(4)) {
            let (index, rank) = Some(run[0]).filter(|&(_, rank)| rank <= 32)?;
            body.extend(zeros(index - written));
            body.push(128 + (rank - 1) * 4 + (run.len() as u8 - 1));
            written = index + run.len();
        }
        Some([body, zeros(REGISTERS - written)].concat())
    }
}
