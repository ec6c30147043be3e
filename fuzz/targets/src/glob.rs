//! Any bytes are a pattern, and a pattern written from known tokens matches what they mean.

use arbitrary::Arbitrary;
use larder_collections::glob::Glob;

#[derive(Arbitrary, Debug)]
pub(crate) enum Input<'a> {
    Bytes { pattern: &'a [u8], text: &'a [u8] },
    Tokens { tokens: Vec<Token>, text: &'a [u8] },
}

#[derive(Arbitrary, Debug)]
pub(crate) enum Token {
    Star,
    AnyByte,
    Byte(u8),
    Class { negated: bool, bytes: Vec<u8>, range: Option<(u8, u8)> },
}

/// Bytes that mean something in a pattern or a class, so they are escaped, and never end a range.
const SPECIAL: &[u8] = br"*?[]^-\";

impl Token {
    fn write(&self, pattern: &mut Vec<u8>) {
        match self {
            Self::Star => pattern.push(b'*'),
            Self::AnyByte => pattern.push(b'?'),
            Self::Byte(byte) if SPECIAL.contains(byte) => pattern.extend([b'\\', *byte]),
            Self::Byte(byte) => pattern.push(*byte),
            Self::Class { negated, bytes, range } => {
                pattern.extend(if *negated { &b"[^"[..] } else { b"[" });
                bytes.iter().for_each(|&byte| Self::Byte(byte).write(pattern));
                pattern.extend(plain(*range).into_iter().flat_map(|(from, to)| [from, b'-', to]));
                pattern.push(b']');
            }
        }
    }

    fn accepts(&self, byte: u8) -> bool {
        match self {
            Self::Star | Self::AnyByte => true,
            Self::Byte(wanted) => byte == *wanted,
            Self::Class { negated, bytes, range } => {
                let ranged =
                    plain(*range).is_some_and(|(a, b)| (a.min(b)..=a.max(b)).contains(&byte));
                (ranged || bytes.contains(&byte)) != *negated
            }
        }
    }
}

fn plain(range: Option<(u8, u8)>) -> Option<(u8, u8)> {
    range.filter(|(from, to)| !SPECIAL.contains(from) && !SPECIAL.contains(to))
}

fn model_matches(tokens: &[Token], text: &[u8]) -> bool {
    if text.is_empty() {
        return matches!(tokens, [] | [Token::Star]);
    }
    // Whether the tokens so far match the first n bytes, for each n.
    let mut matched = vec![false; text.len() + 1];
    matched[0] = true;
    for token in tokens {
        if let Token::Star = token {
            (1..matched.len()).for_each(|n| matched[n] |= matched[n - 1]);
        } else {
            for n in (1..matched.len()).rev() {
                matched[n] = matched[n - 1] && token.accepts(text[n - 1]);
            }
            matched[0] = false;
        }
    }
    matched[text.len()]
}

pub(crate) fn check(input: Input<'_>) {
    match input {
        Input::Bytes { pattern, text } => {
            let glob = Glob::new(pattern);
            assert!(!glob.matches(text) || text.starts_with(glob.literal_prefix()));
        }
        Input::Tokens { tokens, text } => {
            let mut pattern = Vec::new();
            tokens.iter().for_each(|token| token.write(&mut pattern));
            assert_eq!(Glob::new(&pattern).matches(text), model_matches(&tokens, text));
        }
    }
}
