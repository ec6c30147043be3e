//! One command of a round.

use larder::Blob;
use std::fmt;

#[derive(Clone)]
pub(super) struct Call {
    /// The first word, in upper case.
    pub(super) name: String,
    pub(super) words: Vec<Vec<u8>>,
}

impl Call {
    pub(super) fn new(words: &[impl AsRef<[u8]>]) -> Self {
        let words: Vec<_> = words.iter().map(|word| word.as_ref().to_vec()).collect();
        Self { name: String::from_utf8_lossy(&words[0]).to_uppercase(), words }
    }

    /// The words of `line`, with `key` in place of each `_`.
    pub(super) fn on(key: &[u8], line: &str) -> Self {
        let words = line.split(' ').map(|word| if word == "_" { key } else { word.as_bytes() });
        Self::new(&words.collect::<Vec<_>>())
    }

    pub(super) fn plain(line: &str) -> Self {
        Self::on(b"", line)
    }

    /// The word at `index`, which is empty past the end.
    pub(super) fn word(&self, index: usize) -> &[u8] {
        self.words.get(index).map_or(&[], Vec::as_slice)
    }

    pub(super) fn has(&self, keyword: &str) -> bool {
        self.after(keyword).next().is_some()
    }

    /// The index of each word that follows `keyword`.
    pub(super) fn after(&self, keyword: &str) -> impl Iterator<Item = usize> {
        let is_keyword = |word: &[u8]| word.eq_ignore_ascii_case(keyword.as_bytes());
        (2..=self.words.len()).filter(move |index| is_keyword(&self.words[index - 1]))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.words.iter().map(|word| shown(word));
        f.write_str(&words.collect::<Vec<_>>().join(" "))
    }
}

/// `word` as redis-cli would read it.
pub(super) fn shown(word: &[u8]) -> String {
    if !word.is_empty() && word.iter().all(u8::is_ascii_graphic) {
        Blob::from(word).to_string()
    } else {
        larder_command::quote(word).to_string()
    }
}

pub(super) fn number<T: std::str::FromStr>(word: &[u8]) -> Option<T> {
    str::from_utf8(word).ok()?.parse().ok()
}
