//! Blobs keep their bytes while they are cloned, converted, changed through a copy, and dropped.

use arbitrary::Arbitrary;
use larder_collections::blob::{self, Blob, INLINE_BYTES, SharedBytes};

#[derive(Arbitrary, Debug)]
pub(crate) enum Step<'a> {
    Copy(&'a [u8]),
    Words([u8; INLINE_BYTES + 1], u8),
    Prefixed(&'a [u8], &'a [u8]),
    Clone(u8),
    Drop(u8),
    Resize(u8, u8),
    Overwrite(u8, &'a [u8]),
}

pub(crate) fn check(steps: Vec<Step<'_>>) {
    let mut blobs = vec![(Blob::default(), Vec::new())];
    for step in steps {
        let pick = |index: u8| blobs[usize::from(index) % blobs.len()].clone();
        let made = match step {
            Step::Copy(bytes) => (bytes.into(), bytes.to_vec()),
            Step::Words(words, len) => {
                (blob::from_words(&words, len), words[..INLINE_BYTES.min(len.into())].to_vec())
            }
            Step::Prefixed(prefix, bytes) => {
                let prefix = &prefix[..prefix.len().min(1_024)];
                (SharedBytes::with_prefix(prefix, bytes).into(), bytes.to_vec())
            }
            Step::Clone(index) => pick(index),
            Step::Drop(index) => {
                blobs.swap_remove(usize::from(index) % blobs.len());
                (Blob::default(), Vec::new())
            }
            Step::Resize(index, len) => {
                let (blob, mut model) = pick(index);
                let mut shared = SharedBytes::from(blob);
                shared.resize_and_edit(len.into(), |bytes| bytes.reverse());
                model.resize(len.into(), 0);
                model.reverse();
                (shared.into(), model)
            }
            Step::Overwrite(index, bytes) => {
                let mut shared = SharedBytes::from(pick(index).0);
                if !shared.suits(bytes.len()) {
                    continue;
                }
                shared.overwrite(bytes);
                (shared.to_blob(), bytes.to_vec())
            }
        };
        assert!(blob::holds(&made.0, &made.1));
        blobs.push(made);
    }
    assert!(blobs.iter().all(|(blob, model)| blob == model));
}
