//! Keys of any type, and objects.

use super::members::pattern;
use super::strings::condition;
use super::{Answer, Repeats, all_pages, count_picks, sorted};
use crate::Reply;
use crate::op::{KeyOp, KeyspaceOp, ObjectOp};
use crate::reply::ToReply;
use larder::{Blob, Expiry, KeyFilter, Kind, Result, Scope, Store, Txn, When};
use std::sync::Arc;
use std::time::Duration;

pub(super) fn on_key(db: &impl Scope, name: &Blob, op: &KeyOp) -> Result<Reply> {
    let key = db.key(name);
    match *op {
        KeyOp::Exists => key.exists().reply(),
        KeyOp::Kind => key.kind().reply(),
        KeyOp::Delete => key.delete().reply(),
        KeyOp::Expire { expiry: Expiry::Between(one, other), when } => {
            db.transact(|tx| expire_between(tx, name, [one.min(other), one.max(other)], when))
        }
        KeyOp::Expire { expiry, when: When::Always } => key.expire(expiry).reply(),
        KeyOp::Expire { expiry, when } => key.expire_with(expiry, when).reply(),
        KeyOp::Persist => key.persist().reply(),
        KeyOp::Ttl => key.ttl().reply(),
        KeyOp::Deadline => key.deadline().reply(),
        KeyOp::Retention => key.retention().reply(),
        KeyOp::SetRetention { retention } => key.set_retention(retention).reply(),
        KeyOp::Rename { ref target, if_absent: true } => key.rename_if_absent(target).reply(),
        KeyOp::Rename { ref target, .. } => key.rename(target).map(|()| true).reply(),
        KeyOp::CopyTo { ref target, if_absent: true } => key.copy_to_if_absent(target).reply(),
        KeyOp::CopyTo { ref target, .. } => key.copy_to(target).reply(),
    }
}

fn expire_between(
    tx: &Txn<'_>,
    name: &Blob,
    [least, most]: [Duration; 2],
    when: When,
) -> Result<Reply> {
    let key = tx.key(name);
    let drawn = super::undone(tx, || {
        // A key is gone at once if the deadline that is drawn is now.
        key.expire(Expiry::Between(most, least))?
            .then(|| Ok(key.deadline()?.unwrap_or(tx.now())))
            .transpose()
    })?;
    match drawn {
        Some(time) if time < tx.now() + least || time > tx.now() + most => {
            Ok(Reply::Impossible(Box::new(time.to_reply())))
        }
        _ => key.expire_with(least, when).reply(),
    }
}

fn filter(prefix: &Blob, kind: Option<Kind>) -> KeyFilter {
    kind.into_iter().fold(KeyFilter::new().matching(pattern(prefix)), KeyFilter::kind)
}

/// By a store's own methods, not all of which are atomic.
pub(super) fn on_whole_store(store: &Store, op: &KeyspaceOp) -> Result<Reply> {
    match *op {
        KeyspaceOp::Clear => store.clear().reply(),
        KeyspaceOp::RandomKey => Ok(count_picks(
            Vec::from_iter(store.random_key()),
            store.scan("*").collect(),
            Repeats::Allowed,
        )),
        KeyspaceOp::Scan { ref prefix, kind, page_len } => {
            let filter = filter(prefix, kind);
            all_pages(|cursor| Ok(store.scan_page_with(cursor, page_len, &filter)))
                .map(sorted)
                .reply()
        }
        _ => on_keyspace(store, op),
    }
}

pub(super) fn on_keyspace(db: &impl Scope, op: &KeyspaceOp) -> Result<Reply> {
    match op {
        KeyspaceOp::Len => db.transact(|tx| tx.len()).reply(),
        KeyspaceOp::Clear => db.transact(|tx| tx.clear()).reply(),
        KeyspaceOp::ClearOwnKeys => db.transact(|tx| tx.clear_own_keys()).reply(),
        KeyspaceOp::RandomKey => db.transact(|tx| {
            Ok(count_picks(Vec::from_iter(tx.random_key()?), tx.scan("*")?, Repeats::Allowed))
        }),
        KeyspaceOp::Scan { prefix, kind, page_len } => db.transact(|tx| {
            let filter = filter(prefix, *kind);
            all_pages(|cursor| tx.scan_page_with(cursor, *page_len, &filter)).map(sorted).reply()
        }),
        KeyspaceOp::DeleteMany { keys } => db.delete_many(keys).reply(),
        KeyspaceOp::CountExisting { keys } => db.count_existing(keys).reply(),
        KeyspaceOp::GetMany { keys } => db.get_many(keys).reply(),
        KeyspaceOp::SetMany { pairs, expect, expiry } => {
            db.set_many_if(pairs.iter().cloned(), condition(expect), *expiry).reply()
        }
    }
}

pub(super) fn on_object(db: &impl Scope, key: &Blob, op: &ObjectOp) -> Result<Reply> {
    let object = db.object(key);
    let options = |expiry| larder::ObjectOptions::from(expiry).transient();
    let found: Option<Arc<u64>> = match *op {
        ObjectOp::Set { value, expiry, if_absent: true } => {
            return object.set_if_absent(Arc::new(value), options(expiry)).reply();
        }
        ObjectOp::Set { value, expiry, .. } => {
            return object.set_with(Arc::new(value), options(expiry)).map(|()| true).reply();
        }
        ObjectOp::Get => object.get()?,
        ObjectOp::GetAndExpire { expiry } => object.get_and_expire(expiry)?,
        ObjectOp::GetAndDelete => object.get_and_delete()?,
    };
    Ok(found.map(|number| *number).to_reply())
}
