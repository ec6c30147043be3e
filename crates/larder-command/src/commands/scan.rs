//! `SCAN` and its kin.

use crate::failure::{Outcome, SYNTAX, require};
use crate::number::{clamped, parse_unsigned};
use crate::table::Args;
use crate::{Reply, Step, format_double};
use larder::{Blob, Cursor, KeyFilter, Kind, Page, Scope, Store, Txn};

const KINDS: [(&str, Kind); 10] = [
    ("string", Kind::String),
    ("hash", Kind::Hash),
    ("list", Kind::List),
    ("set", Kind::Set),
    ("zset", Kind::Zset),
    ("stream", Kind::Stream),
    ("board", Kind::Board),
    ("bloom", Kind::Bloom),
    ("plane", Kind::Plane),
    ("object", Kind::Object),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Over {
    Keys,
    Fields,
    Members,
}

struct Options<'a> {
    count: usize,
    pattern: &'a [u8],
    /// `Some(None)` for a type that no key has.
    kind: Option<Option<Kind>>,
    values: bool,
}

fn cursor(args: &mut Args<'_>) -> Outcome<Cursor> {
    Ok(parse_unsigned(args.bytes()?).ok_or("ERR invalid cursor")?.into())
}

fn options(mut args: Args<'_>, over: Over) -> Outcome<Options<'_>> {
    let mut options = Options { count: 10, pattern: b"*", kind: None, values: true };
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"COUNT" => {
                options.count = args.budget.clip(clamped(args.integer()?));
                require(options.count > 0, SYNTAX)?;
            }
            b"MATCH" => options.pattern = super::checked_pattern(args.bytes()?)?,
            b"TYPE" if over == Over::Keys => options.kind = Some(args.split(1)?.accept_any(&KINDS)),
            b"NOVALUES" => {
                require(over == Over::Fields, "ERR NOVALUES option can only be used in HSCAN")?;
                options.values = false;
            }
            _ => return Err(SYNTAX),
        }
    }
    Ok(options)
}

fn reply(next: Option<Cursor>, items: impl Into<Reply>) -> Reply {
    (Reply::bulk(next.map_or(0, u64::from)), items).into()
}

fn scan_keys(
    mut args: Args<'_>,
    fetch: impl FnOnce(Cursor, usize, &KeyFilter) -> larder::Result<Page<Blob>>,
) -> Outcome {
    let (cursor, options) = (cursor(&mut args)?, options(args, Over::Keys)?);
    let filter = KeyFilter::new().matching(options.pattern);
    let page = match options.kind {
        None => fetch(cursor, options.count, &filter)?,
        Some(Some(kind)) => fetch(cursor, options.count, &filter.kind(kind))?,
        Some(None) => Page::default(),
    };
    Ok(reply(page.next, page.items))
}

pub(super) fn keys(store: &Store, args: Args<'_>) -> Outcome<Step> {
    scan_keys(args, |cursor, count, filter| Ok(store.scan_page_with(cursor, count, filter)))
        .map(Step::Done)
}

pub(super) fn keys_in(tx: &Txn<'_>, args: Args<'_>) -> Outcome {
    scan_keys(args, |cursor, count, filter| tx.scan_page_with(cursor, count, filter))
}

/// Scans inside a key. Redis answers for a missing one before it reads the options.
fn scan_inside(
    mut args: Args<'_>,
    over: Over,
    len: impl FnOnce() -> larder::Result<usize>,
    scan: impl FnOnce(Cursor, Options<'_>) -> Outcome,
) -> Outcome {
    let cursor = cursor(&mut args)?;
    match options(args, over) {
        Ok(options) => scan(cursor, options),
        Err(_) if len()? == 0 => Ok(reply(None, Reply::Array(Vec::new()))),
        Err(failure) => Err(failure),
    }
}

pub(super) fn hash(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let hash = db.hash(args.bytes()?);
    scan_inside(
        args,
        Over::Fields,
        || hash.len(),
        |cursor, options| {
            let Page { next, items, .. } =
                hash.scan_page_with(cursor, options.count, options.pattern)?;
            Ok(reply(next, if options.values { Reply::flat(items) } else { super::names(items) }))
        },
    )
}

pub(super) fn set(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let set = db.set(args.bytes()?);
    scan_inside(
        args,
        Over::Members,
        || set.len(),
        |cursor, options| {
            let page = set.scan_page_with(cursor, options.count, options.pattern)?;
            Ok(reply(page.next, page.items))
        },
    )
}

pub(super) fn zset(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let zset = db.zset(args.bytes()?);
    scan_inside(
        args,
        Over::Members,
        || zset.len(),
        |cursor, options| {
            let page = zset.scan_page_with(cursor, options.count, options.pattern)?;
            let items =
                page.items.into_iter().map(|(member, score)| (member, format_double(score)));
            Ok(reply(page.next, Reply::flat(items.collect())))
        },
    )
}
