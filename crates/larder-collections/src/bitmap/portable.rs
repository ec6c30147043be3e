//! A bitmap's stored form: its length, then each page as a list of bits or as plain bytes.

use super::{Bitmap, PAGE_BITS, PAGE_BYTES, Page};
use crate::portable::{Malformed, Portable, Sink, Source};

const END: u8 = 0;
const LISTED: u8 = 1;
const PLAIN: u8 = 2;
const OUTSIDE: Malformed = Malformed("a bit lies outside its bitmap");

impl Portable for Bitmap {
    fn encode(&self, out: &mut impl Sink) {
        out.put(&self.len_bytes);
        let mut next_page = 0;
        for (number, page) in self.pages.pages_from(0) {
            // A list is no shorter once one bit in 64 is set and zeros are compressed, and is slower.
            let plain = match page {
                Page::Dense(dense) if dense.bytes().len() <= dense.ones() as usize * 8 => {
                    Some(dense.bytes())
                }
                _ => None,
            };
            out.byte(if plain.is_some() { PLAIN } else { LISTED });
            out.number(number - next_page);
            next_page = number + 1;
            if let Some(bytes) = plain {
                out.put(&bytes.len());
                out.raw(bytes);
            } else {
                out.put(&page.ones());
                page.view().to_bits().iter().fold(0, |next, bit| {
                    out.put(&(bit - next));
                    bit + 1
                });
            }
        }
        out.byte(END);
    }

    fn decode(input: &mut Source<'_>) -> Result<Self, Malformed> {
        let mut bitmap = Self { len_bytes: input.get()?, ..Self::new() };
        Malformed::unless(bitmap.len_bytes <= Self::MAX_BYTES, "a bitmap is too long")?;
        let mut next_page = 0_u64;
        while let form @ 1.. = input.get::<u8>()? {
            let number = next_page.saturating_add(input.get()?);
            if number >= bitmap.len_bytes.div_ceil(PAGE_BYTES as u64) {
                return Err(OUTSIDE);
            }
            next_page = number + 1;
            let page = match form {
                LISTED => listed_page(input)?,
                PLAIN => plain_page(input)?,
                _ => return Err(Malformed("a bitmap's page has an unknown form")),
            };
            bitmap.pages.put(number, page);
        }
        let end = bitmap.len_bytes.checked_mul(8);
        end.and_then(|end| bitmap.find(true, end..=u64::MAX)).map_or(Ok(bitmap), |_| Err(OUTSIDE))
    }
}

fn listed_page(input: &mut Source<'_>) -> Result<Page, Malformed> {
    let (mut bits, mut next) = (Vec::new(), 0_u32);
    for _ in 0..input.get::<u32>()? {
        let bit = next.checked_add(input.get()?).filter(|&bit| bit < PAGE_BITS).ok_or(OUTSIDE)?;
        bits.push(bit);
        next = bit + 1;
    }
    Ok(Page::from_bits(&bits))
}

fn plain_page(input: &mut Source<'_>) -> Result<Page, Malformed> {
    let len = input.get()?;
    if len > PAGE_BYTES as u64 {
        return Err(OUTSIDE);
    }
    let mut page = Page::default();
    page.write(0, &input.raw(len)?);
    Ok(page)
}
