//! Putting a file together.

use crc::{CRC_64_REDIS, Crc};

#[derive(Clone)]
pub(crate) struct File(pub(crate) Vec<u8>);

impl File {
    pub(crate) fn new(header: &str) -> Self {
        Self(header.into())
    }

    pub(crate) fn redis() -> Self {
        Self::new("REDIS0014")
    }

    pub(crate) fn raw(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    pub(crate) fn length(self, len: u64) -> Self {
        if len < 64 { self.raw([len as u8]) } else { self.raw([0x81]).raw(len.to_be_bytes()) }
    }

    pub(crate) fn text(self, text: impl AsRef<[u8]>) -> Self {
        self.length(text.as_ref().len() as u64).raw(text)
    }

    pub(crate) fn key(self, encoding: u8, name: impl AsRef<[u8]>) -> Self {
        self.raw([encoding]).text(name)
    }

    pub(crate) fn string(self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Self {
        self.key(0, name).text(value)
    }

    pub(crate) fn database(self, number: u64) -> Self {
        self.raw([254]).length(number)
    }

    /// Enough strings for several batches.
    pub(crate) fn many_strings(self) -> Self {
        (0..MANY).fold(self, |file, number| file.string(format!("many:{number}"), [b'x'; 500]))
    }

    pub(crate) fn end(self) -> Vec<u8> {
        let file = self.raw([255]);
        let checksum = Crc::<u64>::new(&CRC_64_REDIS).checksum(&file.0);
        file.raw(checksum.to_le_bytes()).0
    }
}

pub(crate) const MANY: usize = 600;

/// A listpack of integers, and of texts of up to 4,095 bytes.
pub(crate) fn listpack(items: &[&str]) -> Vec<u8> {
    let entry = |item: &&str| {
        let body = match item.parse::<i64>() {
            Ok(number) => [&[0xf4], &number.to_le_bytes()[..]].concat(),
            Err(_) => [&(0xe000 | item.len() as u16).to_be_bytes(), item.as_bytes()].concat(),
        };
        let len = body.len();
        [body, if len < 128 { vec![len as u8] } else { vec![(len >> 7) as u8, len as u8 | 0x80] }]
    };
    let entries: Vec<u8> = items.iter().flat_map(entry).flatten().collect();
    let (size, count) = (entries.len() as u32 + 7, items.len().min(0xffff) as u16);
    [&size.to_le_bytes()[..], &count.to_le_bytes(), &entries, &[0xff]].concat()
}
