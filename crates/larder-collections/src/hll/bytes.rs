//! The string that Redis keeps a sketch in.
//!
//! A header of 16 bytes holds `HYLL`, the form, three zeros and the count (little-endian). Then:
//! - The dense form packs every register in six bits, the least significant bit first.
//! - The sparse form is a series of runs, with each number stored less one: `00llllll` and
//!   `01llllll llllllll` are `l` zeros, and `1vvvvvll` is `l` registers of value `v`.

use super::{Array, Hll, MAX_VALUE, REGISTERS, Register, Registers, non_zero, to_array, zeros};
use std::fmt;

const MAGIC: &[u8; 4] = b"HYLL";
const HEADER_BYTES: usize = 16;
const DENSE: u8 = 0;
const SPARSE: u8 = 1;
const DENSE_BYTES: usize = REGISTERS * 6 / 8;
/// Redis's default `hll-sparse-max-bytes`, which counts the header.
const MAX_SPARSE_BYTES: usize = 3000;

/// The length of the longest string that is a sketch: a two-byte run for every register.
pub const MAX_BYTES: usize = HEADER_BYTES + 2 * REGISTERS;

const LONG_ZEROS: u8 = 0b0100_0000;
const VALUES: u8 = 0b1000_0000;
const MAX_SHORT_ZEROS: usize = 64;
const MAX_VALUE_RUN: usize = 4;
const MAX_SPARSE_VALUE: u8 = 32;

/// Why bytes could not be read as a sketch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// They lack a sketch's header or length. Redis answers `WRONGTYPE`.
    NotASketch,
    /// Their runs do not add up to a sketch's registers. Redis answers `INVALIDOBJ`.
    Corrupt,
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotASketch => "the string is not a HyperLogLog",
            Self::Corrupt => "the HyperLogLog is corrupt",
        })
    }
}

impl std::error::Error for DecodeError {}

impl Hll {
    /// The sketch as Redis stores it. The bytes depend on the registers alone, not on their history.
    pub fn to_bytes(&self) -> Vec<u8> {
        let runs = match &self.registers {
            Registers::List(list) => write_sparse(list.iter().copied()),
            Registers::Array(array) => write_sparse(non_zero(array)),
        };
        let (form, body) = match (runs, &self.registers) {
            (Some(runs), _) => (SPARSE, runs),
            (None, Registers::List(list)) => (DENSE, write_dense(&to_array(list))),
            (None, Registers::Array(array)) => (DENSE, write_dense(array)),
        };
        [MAGIC, &[form, 0, 0, 0][..], &self.count().to_le_bytes(), &body].concat()
    }

    /// Reads either of Redis's forms. The count in the header is not trusted.
    ///
    /// # Errors
    /// If the bytes are not a sketch, or are a damaged one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        match bytes.split_at_checked(HEADER_BYTES) {
            Some((header, body)) if header.starts_with(MAGIC) => match header[MAGIC.len()] {
                DENSE if body.len() == DENSE_BYTES => Ok(Self::from_array(read_dense(body))),
                SPARSE => read_sparse(body).map(Self::from_list).ok_or(DecodeError::Corrupt),
                _ => Err(DecodeError::NotASketch),
            },
            _ => Err(DecodeError::NotASketch),
        }
    }
}

fn write_dense(array: &Array) -> Vec<u8> {
    let mut body = vec![0; DENSE_BYTES];
    for (packed, [a, b, c, d]) in body.as_chunks_mut().0.iter_mut().zip(array.as_chunks().0) {
        *packed = [a | b << 6, b >> 2 | c << 4, c >> 4 | d << 2];
    }
    body
}

fn read_dense(body: &[u8]) -> Box<Array> {
    let mut array = zeros();
    for (values, &[x, y, z]) in array.as_chunks_mut().0.iter_mut().zip(body.as_chunks().0) {
        *values = [x, x >> 6 | y << 2, y >> 4 | z << 4, z >> 2].map(|bits| bits & MAX_VALUE);
    }
    array
}

/// The runs for these non-zero registers, unless the sparse form cannot hold them.
fn write_sparse(registers: impl Iterator<Item = Register>) -> Option<Vec<u8>> {
    let fits = |body: &[u8]| HEADER_BYTES + body.len() <= MAX_SPARSE_BYTES;
    let mut registers = registers.peekable();
    let mut body = Vec::new();
    let mut written = 0;
    while let Some(Register { index, value }) = registers.next() {
        if value > MAX_SPARSE_VALUE || !fits(&body) {
            return None;
        }
        write_zeros(&mut body, usize::from(index) - written);
        let more = (1..MAX_VALUE_RUN as u16)
            .map_while(|step| registers.next_if_eq(&Register { index: index + step, value }))
            .count();
        body.push(VALUES | (value - 1) << 2 | more as u8);
        written = usize::from(index) + 1 + more;
    }
    write_zeros(&mut body, REGISTERS - written);
    fits(&body).then_some(body)
}

fn write_zeros(body: &mut Vec<u8>, run: usize) {
    match run {
        0 => {}
        1..=MAX_SHORT_ZEROS => body.push(run as u8 - 1),
        _ => body.extend([LONG_ZEROS | ((run - 1) >> 8) as u8, (run - 1) as u8]),
    }
}

fn read_sparse(body: &[u8]) -> Option<Vec<Register>> {
    let mut bytes = body.iter().copied();
    let mut list = Vec::new();
    let mut start = 0;
    while let Some(byte) = bytes.next() {
        let (value, more) = match byte {
            VALUES.. => ((byte - VALUES) / 4 + 1, u16::from(byte % 4)),
            LONG_ZEROS.. => (0, u16::from_be_bytes([byte - LONG_ZEROS, bytes.next()?])),
            _ => (0, u16::from(byte)),
        };
        let end = start + 1 + more;
        if usize::from(end) > REGISTERS {
            return None;
        }
        if value != 0 {
            list.extend((start..end).map(|index| Register { index, value }));
        }
        start = end;
    }
    (usize::from(start) == REGISTERS).then_some(list)
}
