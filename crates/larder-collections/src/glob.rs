//! Redis's glob patterns, over bytes.
//!
//! A pattern is cut at its stars into runs of fixed length. The first and last runs are anchored,
//! and each one between takes its leftmost match, which is never worse than a later one. So
//! nothing backtracks.

use memchr::memmem;

/// A compiled pattern. Every byte string is a valid one.
///
/// | Syntax | Matches |
/// |---|---|
/// | `*` | any bytes, or none |
/// | `?` | one byte |
/// | `[abc]`, `[a-c]`, `[c-a]` | one of these bytes; an unclosed class runs to the pattern's end |
/// | `[^abc]` | one byte that is none of these |
/// | `\x` | `x` itself, in a class too; a final `\` stands for itself |
///
/// Ranges order bytes from 0 to 255 on every platform, whereas Redis follows the sign of C's `char`.
#[derive(Clone, Debug)]
pub struct Glob {
    /// What comes before the first star.
    head: Run,
    /// What follows each star. Only the last can be empty.
    starred: Vec<Run>,
    /// In Redis the empty text matches only `` and `*`, not `**`.
    matches_empty: bool,
}

impl Glob {
    /// Compiles `pattern`, in time and memory proportional to its length.
    pub fn new(pattern: &[u8]) -> Self {
        let mut rest = pattern;
        let head = Run::parse(&mut rest);
        let mut starred = Vec::new();
        while !rest.is_empty() {
            while let [b'*', after @ ..] = rest {
                rest = after;
            }
            starred.push(Run::parse(&mut rest));
        }
        Self { head, starred, matches_empty: matches!(pattern, b"" | b"*") }
    }

    /// Whether the whole of `text` matches.
    ///
    /// Takes time linear in the text, times the length of the longest run between two stars that
    /// has a `?` or a class.
    pub fn matches(&self, text: &[u8]) -> bool {
        if text.is_empty() { self.matches_empty } else { self.leftover(text).is_some() }
    }

    /// The bytes that every match starts with.
    pub fn literal_prefix(&self) -> &[u8] {
        &self.head.prefix
    }

    /// If `text` matches, the part of it that the last star covers.
    fn leftover<'t>(&self, text: &'t [u8]) -> Option<&'t [u8]> {
        let rest = self.head.strip_from(text)?;
        let Some((tail, between)) = self.starred.split_last() else {
            return rest.is_empty().then_some(rest);
        };
        let (rest, ending) = rest.split_at(rest.len().checked_sub(tail.len())?);
        tail.strip_from(ending)?;
        between.iter().try_fold(rest, |rest, run| run.skip_past(rest))
    }
}

/// A part of a pattern without stars: plain bytes, then one class for each further position.
#[derive(Clone, Debug, Default)]
struct Run {
    prefix: Vec<u8>,
    classes: Vec<Class>,
}

impl Run {
    /// Consumes `pattern` up to its next star.
    fn parse(pattern: &mut &[u8]) -> Self {
        let mut run = Self::default();
        loop {
            match *pattern {
                [] | [b'*', ..] => return run,
                [b'?', rest @ ..] => {
                    run.classes.push(Class::NONE.inverted());
                    *pattern = rest;
                }
                [b'[', b'^', rest @ ..] => {
                    *pattern = rest;
                    run.classes.push(Class::parse(pattern).inverted());
                }
                [b'[', rest @ ..] => {
                    *pattern = rest;
                    run.classes.push(Class::parse(pattern));
                }
                [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                    if run.classes.is_empty() {
                        run.prefix.push(*byte);
                    } else {
                        run.classes.push(Class::NONE.with_range(*byte, *byte));
                    }
                    *pattern = rest;
                }
            }
        }
    }

    fn len(&self) -> usize {
        self.prefix.len() + self.classes.len()
    }

    /// What follows this run, if `text` starts with it.
    fn strip_from<'t>(&self, text: &'t [u8]) -> Option<&'t [u8]> {
        let (bytes, rest) =
            text.strip_prefix(&*self.prefix)?.split_at_checked(self.classes.len())?;
        self.classes.iter().zip(bytes).all(|(class, &byte)| class.contains(byte)).then_some(rest)
    }

    /// What follows the leftmost match of this run in `text`.
    fn skip_past<'t>(&self, text: &'t [u8]) -> Option<&'t [u8]> {
        if self.classes.is_empty() {
            return memmem::find(text, &self.prefix).map(|start| &text[start + self.len()..]);
        }
        (0..=text.len().checked_sub(self.len())?).find_map(|start| self.strip_from(&text[start..]))
    }
}

/// A set of bytes, one bit each.
#[derive(Clone, Copy, Debug)]
struct Class([u64; 4]);

impl Class {
    const NONE: Self = Self([0; 4]);

    /// Consumes the inside of a class and its closing bracket.
    fn parse(pattern: &mut &[u8]) -> Self {
        let mut class = Self::NONE;
        loop {
            let (one_end, other_end, rest) = match *pattern {
                [] => return class,
                [b']', rest @ ..] => {
                    *pattern = rest;
                    return class;
                }
                [b'\\', byte, rest @ ..] => (byte, byte, rest),
                [one_end, b'-', other_end, rest @ ..] => (one_end, other_end, rest),
                [byte, rest @ ..] => (byte, byte, rest),
            };
            class = class.with_range(*one_end, *other_end);
            *pattern = rest;
        }
    }

    fn with_range(mut self, one_end: u8, other_end: u8) -> Self {
        for byte in one_end.min(other_end)..=one_end.max(other_end) {
            self.0[usize::from(byte / 64)] |= 1 << (byte % 64);
        }
        self
    }

    fn inverted(self) -> Self {
        Self(self.0.map(|word| !word))
    }

    fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] & (1 << (byte % 64)) != 0
    }
}

#[cfg(test)]
mod tests {
    use super::Glob;
    use proptest::{collection::vec, prelude::*, sample::select};

    fn matches(pattern: &str, text: &str) -> bool {
        Glob::new(pattern.as_bytes()).matches(text.as_bytes())
    }

    #[test]
    fn odd_patterns_mean_what_they_do_in_redis() {
        for (pattern, accepted, refused) in [
            ("", "", "a"),
            ("**", "a", ""),
            ("a**", "a", "ba"),
            ("a*a", "aa", "a"),
            ("[c-a]", "b", "d"),
            ("[!a]", "!", "b"),
            ("[^]", "]", "ab"),
            ("[^", "x", ""),
            ("[ab", "b", "[ab"),
            ("[a-", "-", "b"),
            ("[a-]", "^", "-"),
            ("[*]", "*", "a"),
            (r"[\]]", "]", r"\"),
            (r"[\a-c]", "-", "b"),
            (r"[a\", r"\", "b"),
            (r"a\", r"a\", "a"),
            (r"\*?", "*a", "aa"),
        ] {
            assert!(matches(pattern, accepted), "{pattern} should match {accepted}");
            assert!(!matches(pattern, refused), "{pattern} should not match {refused}");
        }
        assert!(matches("*", ""));
        assert!(!matches("[]", "]") && !matches("[", "["));
    }

    #[test]
    fn the_literal_prefix_is_unescaped_and_ends_at_the_first_wildcard() {
        assert_eq!(Glob::new(br"user\*:?x*").literal_prefix(), b"user*:");
        assert_eq!(Glob::new(b"*a").literal_prefix(), b"");
    }

    #[test]
    fn many_stars_and_long_near_misses_finish() {
        let text = "a".repeat(200_000);
        assert!(!matches(&format!("{}b*", "a*".repeat(50_000)), &text));
        assert!(!matches(&format!("*{}b*", "a".repeat(100_000)), &text));
    }

    fn backtrack(tokens: &[&str], text: &[u8]) -> bool {
        match (tokens, text) {
            ([], _) => text.is_empty(),
            (["*", rest @ ..], _) => (0..=text.len()).any(|skip| backtrack(rest, &text[skip..])),
            ([token, rest @ ..], [byte, text @ ..]) => {
                (*token == "?" || token.as_bytes().contains(byte)) && backtrack(rest, text)
            }
            (_, []) => false,
        }
    }

    proptest! {
        #[test]
        fn agrees_with_backtracking(
            tokens in vec(select(&["*", "*", "?", "a", "b", "[bc]"][..]), 0..8),
            texts in vec("[abc]{1,8}", 20),
        ) {
            for text in texts {
                prop_assert_eq!(matches(&tokens.concat(), &text), backtrack(&tokens, text.as_bytes()));
            }
        }
    }
}
