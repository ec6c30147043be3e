//! Emptying databases, and passing keys between them.

use crate::Command;
use crate::databases::{Db, Held};
use crate::failure::{Outcome, SYNTAX, require};
use crate::table::Args;
use larder::Txn;

pub(super) const ROWS: &[Command] = commands! { "generic":
    "COPY" -3 [Write; StoresFirst] Range(1, 2, 1), across(copy) "source destination [DB index] [REPLACE]" "Copies a value to another key." "Key::copy_to Key::copy_to_if_absent Key::copy_into";
    "MOVE" 3 [Write] One, across(move_key) "key index" "Moves a key to another database, unless it exists there." "Key::move_into_if_absent";
    "SWAPDB" 3 [Write] None, across(swap) "index1 index2" "Exchanges the keys of two databases." "Txn::swap_own_keys" "A durable store logs every key of both.";
    "FLUSHALL" -1 [Write] None, across(clear_all) "[ASYNC|SYNC]" "Deletes every key, in every database and namespace." "Store::clear";
    "FLUSHDB" -1 [Write] Keyspace, atomic(clear) "[ASYNC|SYNC]" "Deletes every key of the database, but none in the namespaces inside." "Txn::clear_own_keys";
};

const SAME_KEY: &str = "ERR source and destination objects are the same";

/// Lends the transaction in the selected database, and in `target`.
fn towards<R>(
    held: &Held<'_, '_>,
    target: Db,
    body: impl FnOnce(&Txn<'_>, &Txn<'_>) -> larder::Result<R>,
) -> Outcome<R> {
    let source = held.selected.get();
    if target != source {
        held.require(&[target])?;
    }
    Ok(held.within(source, |from| held.within(target, |to| body(from, to)))?)
}

fn copy(held: &Held<'_, '_>, mut args: Args<'_>) -> Outcome {
    let (source, target) = (args.bytes()?, args.bytes()?);
    let (mut db, mut replace) = (held.selected.get(), false);
    while let Some(keyword) = args.keyword() {
        match &*keyword {
            b"REPLACE" => replace = true,
            b"DB" => db = args.database()?,
            _ => return Err(SYNTAX),
        }
    }
    require(db != held.selected.get() || source != target, SAME_KEY)?;
    let copied = towards(held, db, |from, to| match replace {
        true => from.key(source).copy_into(&to.key(target)),
        false => from.key(source).copy_into_if_absent(&to.key(target)),
    });
    Ok(copied?.into())
}

fn move_key(held: &Held<'_, '_>, mut args: Args<'_>) -> Outcome {
    let (key, db) = (args.bytes()?, args.database()?);
    require(db != held.selected.get(), SAME_KEY)?;
    Ok(towards(held, db, |from, to| from.key(key).move_into_if_absent(&to.key(key)))?.into())
}

fn swap(held: &Held<'_, '_>, mut args: Args<'_>) -> Outcome {
    let mut number = |refusal: &'static str| -> Outcome<_> {
        Ok(Db::new(i32::try_from(args.integer_or(refusal)?).or(Err(refusal))?.into()))
    };
    let both = number("ERR invalid first DB index")?.zip(number("ERR invalid second DB index")?);
    let (one, other) = both.ok_or("ERR DB index is out of range")?;
    held.require(&[one, other])?;
    Ok(held.within(one, |one| held.within(other, |other| one.swap_own_keys(other)))?.into())
}

fn clear_all(held: &Held<'_, '_>, args: Args<'_>) -> Outcome {
    check_flush_mode(args)?;
    Ok(held.require_store()?.clear()?.into())
}

fn clear(tx: &Txn<'_>, args: Args<'_>) -> Outcome {
    check_flush_mode(args)?;
    Ok(tx.clear_own_keys()?.into())
}

fn check_flush_mode(mut args: Args<'_>) -> Outcome<()> {
    args.accept_any(&[("ASYNC", ()), ("SYNC", ())]);
    require(args.is_empty(), SYNTAX)
}
