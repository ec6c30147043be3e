//! Bitwise operations between bitmaps, a page at a time.

use super::dense::{BLOCK_BITS, Dense};
use super::kernel::{self, Block};
use super::page::Page;
use super::{Bitmap, PAGE_BYTES};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Up to this many bits a page, sorting them together is cheaper than a pass over all the words.
const SORTED_MAX: usize = 256;

/// Which bits a combination of bitmaps keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BitOp {
    /// Those set in all.
    And,
    /// Those set in any.
    Or,
    /// Those set in an odd number.
    Xor,
    /// Those set in the first and in no other: Redis's `DIFF`.
    OnlyFirst,
    /// Those set in any other but not in the first: Redis's `DIFF1`.
    OnlyRest,
    /// Those set in the first and in any other: Redis's `ANDOR`.
    FirstAndAny,
    /// Those set in exactly one: Redis's `ONE`.
    ExactlyOne,
}

impl BitOp {
    /// Whether it keeps a bit, given its value in the first source and how many others have it.
    fn keeps(self, first: bool, others: usize, sources: usize) -> bool {
        let all = usize::from(first) + others;
        match self {
            Self::And => all == sources,
            Self::Or => all > 0,
            Self::Xor => all % 2 == 1,
            Self::OnlyFirst => first && others == 0,
            Self::OnlyRest => !first && others > 0,
            Self::FirstAndAny => first && others > 0,
            Self::ExactlyOne => all == 1,
        }
    }

    fn needs_first(self) -> bool {
        matches!(self, Self::And | Self::OnlyFirst | Self::FirstAndAny)
    }
}

impl Bitmap {
    /// Combines `sources` into a bitmap as long as the longest. Pages that pass through
    /// unchanged are shared, not copied.
    pub fn combine(operation: BitOp, sources: &[&Self]) -> Self {
        let len_bytes = sources.iter().map(|source| source.len_bytes).max().unwrap_or(0);
        let mut result = Self { len_bytes, ..Self::new() };
        for_each_outcome(operation, sources, |number, outcome| {
            let page = match outcome {
                Outcome::Same(page) => page.clone(),
                Outcome::Listed(bits) => Page::from_bits(&bits),
                Outcome::Dense(pages) => {
                    let mut blocks = Vec::new();
                    let ones = combine_words(operation, pages, Some(&mut blocks));
                    Page::from_dense(Dense::new(blocks, ones))
                }
            };
            if page.ones() > 0 {
                result.pages.put(number, page);
            }
        });
        result
    }

    /// Counts the set bits of what [`Bitmap::combine`] would give, without building it.
    pub fn count_combined(operation: BitOp, sources: &[&Self]) -> u64 {
        let mut ones = 0;
        for_each_outcome(operation, sources, |_, outcome| {
            ones += match outcome {
                Outcome::Same(page) => page.ones().into(),
                Outcome::Listed(bits) => bits.len() as u64,
                Outcome::Dense(pages) => combine_words(operation, pages, None).into(),
            };
        });
        ones
    }

    /// The bitmap of the same length with every bit flipped.
    ///
    /// Takes time and memory in proportion to the length, which the caller must bound.
    pub fn inverted(&self) -> Self {
        let mut result = Self { len_bytes: self.len_bytes, ..Self::new() };
        let mut full = None;
        for (number, _, within) in super::byte_spans(0..self.len_bytes) {
            let page = match self.pages.get(number) {
                Some(page) => invert(page, within.len()),
                None if within.len() < PAGE_BYTES => invert(&Page::default(), within.len()),
                None => full.get_or_insert_with(|| invert(&Page::default(), PAGE_BYTES)).clone(),
            };
            result.pages.put(number, page);
        }
        result
    }
}

fn invert(page: &Page, len_bytes: usize) -> Page {
    let len_bits = len_bytes as u32 * 8;
    let mut blocks = vec![[u64::MAX; _]; len_bits.div_ceil(BLOCK_BITS) as usize];
    let words = blocks.as_flattened_mut();
    for (word, old) in words.iter_mut().zip(page.view().to_dense().words()) {
        *word = !old;
    }
    bytemuck::cast_slice_mut::<u64, u8>(words)[len_bytes..].fill(0);
    Page::from_dense(Dense::new(blocks, len_bits - page.ones()))
}

/// One page of a result, or the pages whose words are still to be combined into it.
enum Outcome<'a> {
    Same(&'a Page),
    Listed(Vec<u32>),
    Dense(&'a [&'a Page]),
}

/// Visits, in order, each page number at which the result may have bits.
fn for_each_outcome(
    operation: BitOp,
    sources: &[&Bitmap],
    mut visit: impl FnMut(u64, Outcome<'_>),
) {
    let empty = Page::default();
    let mut visit = |number, pages: &[&Page]| {
        if operation != BitOp::And || pages.len() == sources.len() {
            visit(number, outcome(operation, pages));
        }
    };
    // The first source's page, even if it is empty, and then the other pages that exist.
    let mut pages = Vec::with_capacity(sources.len());
    if operation.needs_first() {
        // The work follows the one source that bounds the result, however big the others are.
        let guide = match operation {
            BitOp::And => sources.iter().min_by_key(|source| source.count()),
            _ => sources.first(),
        };
        for (number, _) in guide.iter().flat_map(|guide| guide.pages.pages_from(0)) {
            pages.clear();
            pages.extend(sources.iter().filter_map(|source| source.pages.get(number)));
            visit(number, &pages);
        }
        return;
    }
    let mut cursors: Vec<_> =
        sources.iter().map(|source| source.pages.pages_from(0).peekable()).collect();
    let mut upcoming: BinaryHeap<_> = (cursors.iter_mut().enumerate())
        .filter_map(|(source, cursor)| Some(Reverse((cursor.peek()?.0, source))))
        .collect();
    while let Some(Reverse((number, source))) = upcoming.pop() {
        if pages.is_empty() && source > 0 {
            pages.push(&empty);
        }
        pages.extend(cursors[source].next().map(|(_, page)| page));
        upcoming.extend(cursors[source].peek().map(|next| Reverse((next.0, source))));
        if upcoming.peek().is_none_or(|Reverse(next)| next.0 != number) {
            visit(number, &pages);
            pages.clear();
        }
    }
}

/// Chooses the cheapest way to combine `pages`.
fn outcome<'a>(operation: BitOp, pages: &'a [&'a Page]) -> Outcome<'a> {
    let is_dense = |page: &&Page| matches!(page, Page::Dense(_));
    let whole = |page, kept| if kept { Outcome::Same(page) } else { Outcome::Listed(Vec::new()) };
    match *pages {
        [first] => return whole(first, operation.keeps(true, 0, 1)),
        [first, other] if first.ones() == 0 => return whole(other, operation.keeps(false, 1, 2)),
        _ => {}
    }
    let smallest = pages.iter().min_by_key(|page| page.ones()).expect("there are two or more");
    let ones: usize = pages.iter().map(|page| page.ones() as usize).sum();
    match operation {
        BitOp::And if !is_dense(smallest) => {
            let others = pages.iter().filter(|page| !std::ptr::eq(**page, *smallest));
            Outcome::Listed(others.fold(to_list(smallest), |bits, page| sift(bits, page, true)))
        }
        BitOp::OnlyFirst if !is_dense(&pages[0]) => {
            let others = pages[1..].iter();
            Outcome::Listed(others.fold(to_list(pages[0]), |bits, page| sift(bits, page, false)))
        }
        _ if ones <= SORTED_MAX * pages.len() => Outcome::Listed(combine_lists(operation, pages)),
        _ => Outcome::Dense(pages),
    }
}

fn to_list(page: &Page) -> Vec<u32> {
    page.view().to_bits().into_owned()
}

/// Keeps those of `bits` that have `value` in `page`.
fn sift(mut bits: Vec<u32>, page: &Page, value: bool) -> Vec<u32> {
    // Listing a page costs about a search for each 16 of its bits.
    if matches!(page, Page::Dense(_)) || bits.len() <= page.ones() as usize / 16 + 4 {
        bits.retain(|&bit| page.view().get(bit) == value);
        return bits;
    }
    // A merge would mispredict every other step. A table that fits the first-level cache rules
    // out most bits first, so the list is walked in long strides.
    let listed = page.view().to_bits();
    let mut table = vec![0_u64; listed.len().next_power_of_two().min(4096)];
    let mask = table.len() - 1;
    for &bit in listed.iter() {
        table[(bit as usize / 64) & mask] |= 1 << (bit % 64);
    }
    let mut rest = &listed[..];
    bits.retain(|&bit| {
        let found = table[(bit as usize / 64) & mask] >> (bit % 64) & 1 == 1 && {
            rest = &rest[rest.iter().take_while(|&&other| other < bit).count()..];
            rest.first() == Some(&bit)
        };
        found == value
    });
    bits
}

fn combine_lists(operation: BitOp, pages: &[&Page]) -> Vec<u32> {
    // The lowest bit of each number is clear if it comes from the first page.
    let mut tagged = Vec::new();
    for (source, page) in pages.iter().enumerate() {
        tagged.extend(page.view().to_bits().iter().map(|bit| bit << 1 | u32::from(source > 0)));
    }
    tagged.sort();
    let kept = tagged.chunk_by(|a, b| a >> 1 == b >> 1).filter(|same| {
        let first = same[0] & 1 == 0;
        operation.keeps(first, same.len() - usize::from(first), pages.len())
    });
    kept.map(|same| same[0] >> 1).collect()
}

fn combine_words(operation: BitOp, pages: &[&Page], mut output: Option<&mut Vec<Block>>) -> u32 {
    let dense: SmallVec<[_; 4]> = pages.iter().map(|page| page.view().to_dense()).collect();
    let sources: SmallVec<[_; 4]> = dense.iter().map(|dense| dense.blocks()).collect();
    let lens = sources.iter().map(|blocks| blocks.len());
    let len = if operation == BitOp::And { lens.min() } else { lens.max() }.unwrap_or(0);
    if let Some(output) = &mut output {
        output.reserve_exact(len);
    }
    kernel::combine(operation, &sources, len, output)
}
