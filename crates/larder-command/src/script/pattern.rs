//! Lua 5.1's patterns, matched under a script's limits.
//!
//! Lua's own matcher cannot be interrupted while it backtracks, and recurses without bound.

use super::guard::Meter;
use mlua::{Error, Result};
use std::ops::Range;

const MAX_CAPTURES: usize = 32;
const MAX_RECURSION: usize = 200;

#[derive(Clone)]
pub(super) enum Capture {
    Open(usize),
    Text(Range<usize>),
    /// What `()` gives.
    Position(usize),
}

pub(super) struct Matcher<'a> {
    pub(super) meter: Meter<'a>,
    pub(super) subject: &'a [u8],
    /// Those of the last match.
    pub(super) captures: Vec<Capture>,
}

fn malformed<T>(cause: &str) -> Result<T> {
    Err(Error::runtime(cause))
}

impl Matcher<'_> {
    /// The first match that starts within `starts`.
    pub(super) fn search(
        &mut self,
        pattern: &[u8],
        starts: Range<usize>,
    ) -> Result<Option<Range<usize>>> {
        for start in starts {
            self.captures.clear();
            if let Some(end) = self.rest(pattern, start, 0)? {
                return Ok(Some(start..end));
            }
        }
        Ok(None)
    }

    /// Where `pattern` ends if it matches at `at`. A failure leaves the captures as they were.
    fn rest(&mut self, mut pattern: &[u8], mut at: usize, depth: usize) -> Result<Option<usize>> {
        if depth > MAX_RECURSION {
            return malformed("pattern too complex");
        }
        loop {
            self.meter.work(1)?;
            let (next, after) = match pattern {
                [] => return Ok(Some(at)),
                [b'$'] => return Ok((at == self.subject.len()).then_some(at)),
                [b'(', b')', after @ ..] => {
                    return self.open(Capture::Position(at), after, at, depth);
                }
                [b'(', after @ ..] => return self.open(Capture::Open(at), after, at, depth),
                [b')', after @ ..] => return self.close(after, at, depth),
                [b'%', b'b', open, close, after @ ..] => {
                    (self.balanced([*open, *close], at)?, after)
                }
                [b'%', b'b', ..] => return malformed("unbalanced pattern"),
                [b'%', b'f', after @ ..] => self.frontier(after, at)?,
                [b'%', digit @ b'0'..=b'9', after @ ..] => (self.repeated(*digit, at)?, after),
                _ => match split_class(pattern)? {
                    (class, [times @ (b'?' | b'*' | b'+' | b'-'), after @ ..]) => {
                        return self.several(class, *times, after, at, depth + 1);
                    }
                    (class, after) => (self.fits(class, at)?.then_some(at + 1), after),
                },
            };
            let Some(next) = next else { return Ok(None) };
            (pattern, at) = (after, next);
        }
    }

    fn fits(&mut self, class: &[u8], at: usize) -> Result<bool> {
        self.meter.work(class.len())?;
        Ok(self.subject.get(at).is_some_and(|&byte| in_class(class, byte)))
    }

    fn several(
        &mut self,
        class: &[u8],
        times: u8,
        after: &[u8],
        at: usize,
        depth: usize,
    ) -> Result<Option<usize>> {
        let mut end = at;
        if times == b'-' {
            loop {
                let found = self.rest(after, end, depth)?;
                if found.is_some() || !self.fits(class, end)? {
                    return Ok(found);
                }
                end += 1;
            }
        }
        while (times != b'?' || end == at) && self.fits(class, end)? {
            end += 1;
        }
        let ends = at + usize::from(times == b'+')..=end;
        ends.rev().find_map(|end| self.rest(after, end, depth).transpose()).transpose()
    }

    fn open(
        &mut self,
        capture: Capture,
        after: &[u8],
        at: usize,
        depth: usize,
    ) -> Result<Option<usize>> {
        if self.captures.len() == MAX_CAPTURES {
            return malformed("too many captures");
        }
        self.captures.push(capture);
        let found = self.rest(after, at, depth + 1)?;
        self.captures.pop_if(|_| found.is_none());
        Ok(found)
    }

    fn close(&mut self, after: &[u8], at: usize, depth: usize) -> Result<Option<usize>> {
        let open =
            self.captures.iter().enumerate().rev().find_map(|(index, capture)| match capture {
                Capture::Open(start) => Some((index, *start)),
                _ => None,
            });
        let Some((index, start)) = open else { return malformed("invalid pattern capture") };
        self.captures[index] = Capture::Text(start..at);
        let found = self.rest(after, at, depth + 1)?;
        if found.is_none() {
            self.captures[index] = Capture::Open(start);
        }
        Ok(found)
    }

    fn balanced(&mut self, [open, close]: [u8; 2], at: usize) -> Result<Option<usize>> {
        let Some(inside) = self.subject[at..].strip_prefix(&[open]) else { return Ok(None) };
        let mut unclosed = 1_isize;
        let length = inside.iter().position(|&byte| {
            unclosed += if byte == close { -1 } else { isize::from(byte == open) };
            unclosed == 0
        });
        self.meter.work(length.unwrap_or(inside.len()))?;
        Ok(length.map(|length| at + length + 2))
    }

    fn frontier<'p>(&mut self, pattern: &'p [u8], at: usize) -> Result<(Option<usize>, &'p [u8])> {
        if !pattern.starts_with(b"[") {
            return malformed("missing '[' after '%f' in pattern");
        }
        let (class, after) = split_class(pattern)?;
        self.meter.work(class.len())?;
        let inside = |byte: Option<&u8>| in_class(class, byte.copied().unwrap_or(0));
        let enters = !inside(self.subject[..at].last()) && inside(self.subject.get(at));
        Ok((enters.then_some(at), after))
    }

    /// Matches the text of an earlier capture again.
    fn repeated(&mut self, digit: u8, at: usize) -> Result<Option<usize>> {
        match self.captures.get(usize::from(digit.wrapping_sub(b'1'))).cloned() {
            Some(Capture::Text(span)) => {
                self.meter.work(span.len())?;
                let end = at + span.len();
                Ok(self.subject[at..].starts_with(&self.subject[span]).then_some(end))
            }
            Some(Capture::Position(_)) => Ok(None),
            _ => malformed("invalid capture index"),
        }
    }
}

/// The part of `pattern` that matches one byte, and what follows it.
fn split_class(pattern: &[u8]) -> Result<(&[u8], &[u8])> {
    let length = match pattern {
        [b'%'] => return malformed("malformed pattern (ends with '%')"),
        [b'%', ..] => 2,
        [b'[', set @ ..] => {
            // The first member may be a `]`.
            let mut at = if set.starts_with(b"^") { 2 } else { 1 };
            loop {
                let Some(&byte) = pattern.get(at) else {
                    return malformed("malformed pattern (missing ']')");
                };
                at += if byte == b'%' { 2 } else { 1 };
                if pattern.get(at) == Some(&b']') {
                    break at + 1;
                }
            }
        }
        _ => 1,
    };
    Ok(pattern.split_at(length))
}

fn in_class(class: &[u8], byte: u8) -> bool {
    match class {
        [b'.'] => true,
        [b'%', letter] => in_named_class(*letter, byte),
        [b'[', b'^', set @ .., b']'] => !in_set(set, byte),
        [b'[', set @ .., b']'] => in_set(set, byte),
        literal => literal == [byte],
    }
}

fn in_set(mut set: &[u8], byte: u8) -> bool {
    loop {
        set = match set {
            [] => return false,
            [b'%', letter, rest @ ..] if !in_named_class(*letter, byte) => rest,
            [b'%', _, ..] => return true,
            [low, b'-', high, rest @ ..] if !(*low..=*high).contains(&byte) => rest,
            [_, b'-', _, ..] => return true,
            [single, rest @ ..] if *single != byte => rest,
            _ => return true,
        };
    }
}

fn in_named_class(letter: u8, byte: u8) -> bool {
    let inside = match letter.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => byte.is_ascii_whitespace() || byte == 0x0b,
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        b'z' => byte == 0,
        _ => return letter == byte,
    };
    inside != letter.is_ascii_uppercase()
}
