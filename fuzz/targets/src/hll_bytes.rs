//! Bytes are refused, or give a sound sketch that survives encoding, merging and adding.

use arbitrary::Arbitrary;
use larder_collections::Structure;
use larder_collections::hll::Hll;

const REGISTERS: usize = 1 << 14;

/// Random bytes are almost never a sketch, so two forms supply the header and the length.
#[derive(Arbitrary, Debug)]
pub(crate) enum Input<'a> {
    Raw(&'a [u8]),
    Dense { repeated: &'a [u8] },
    Sparse { runs: &'a [u8], final_zeros: u16 },
}

impl Input<'_> {
    fn bytes(&self) -> Vec<u8> {
        let header = |form| [&b"HYLL"[..], &[form], &[0; 11]].concat();
        match *self {
            Self::Raw(bytes) => bytes.to_vec(),
            Self::Dense { repeated } => {
                let body = repeated.iter().copied().cycle().take(REGISTERS * 6 / 8);
                header(0).into_iter().chain(body).collect()
            }
            Self::Sparse { runs, final_zeros } => {
                let long_run = 0x4000 | (final_zeros % REGISTERS as u16);
                [&header(1), runs, &long_run.to_be_bytes()].concat()
            }
        }
    }
}

pub(crate) fn check(input: Input<'_>) {
    let Ok(mut sketch) = Hll::from_bytes(&input.bytes()) else { return };
    sketch.check_invariants();

    let encoded = sketch.to_bytes();
    let decoded = Hll::from_bytes(&encoded).expect("its own bytes are a sketch");
    assert_eq!(decoded.count(), sketch.count());
    assert_eq!(Hll::union([&sketch, &decoded]).to_bytes(), encoded);

    if let Some(before) = sketch.add(b"item") {
        sketch.check_invariants();
        sketch.set(before);
    }
    assert_eq!(sketch.to_bytes(), encoded);
}
