//! Keys of any type, and the keyspace.

use super::time::{Time, invalid_time, millis};
use super::{checked_pattern, scan};
use crate::failure::{Failure, NO_SUCH_KEY, Outcome, Reword};
use crate::table::{Args, Keyword};
use crate::{Command, Reply, Step};
use larder::{Cursor, ErrorKind, KeyFilter, Scope, Store, Ttl, Txn, When};

pub(super) const ROWS: &[Command] = commands! { "generic":
    "DEL" -2 [Write] Range(1, -1, 1), direct(delete) "key [key ...]" "Deletes keys." "Key::delete Store::delete_many";
    "UNLINK" -2 [Write] Range(1, -1, 1), direct(delete) "key [key ...]" "The same as DEL, which never stalls on a big value." "Store::delete_many";
    "EXISTS" -2 [Read] Range(1, -1, 1), direct(exists) "key [key ...]" "Counts the keys that exist." "Key::exists Store::count_existing";
    "TOUCH" -2 [Read] Range(1, -1, 1), direct(exists) "key [key ...]" "The same as EXISTS." "Store::count_existing";
    "TYPE" 2 [Read] One, direct(kind) "key" "Gives the type of a key's value." "Key::kind" "Also `board`, `bloom`, `plane` and `object`.";
    "RENAME" 3 [Write; StoresLast] Range(1, 2, 1), direct(rename) "key newkey" "Moves a value to another key." "Key::rename";
    "RENAMENX" 3 [Write; StoresLast] Range(1, 2, 1), direct(rename_if_absent) "key newkey" "Renames a key, unless the new name exists." "Key::rename_if_absent";
    "EXPIRE" -3 [Write] One, direct(expire, Time::Ex) "key seconds [NX|XX|GT|LT]" "Sets how long a key has left." "Key::expire_with";
    "PEXPIRE" -3 [Write] One, direct(expire, Time::Px) "key ms [NX|XX|GT|LT]" "Sets how long a key has left, in milliseconds." "Key::expire_with";
    "EXPIREAT" -3 [Write] One, direct(expire, Time::ExAt) "key time [NX|XX|GT|LT]" "Sets when a key expires, in Unix time." "Key::expire_with";
    "PEXPIREAT" -3 [Write] One, direct(expire, Time::PxAt) "key time-ms [NX|XX|GT|LT]" "Sets when a key expires, in Unix milliseconds." "Key::expire_with";
    "PERSIST" 2 [Write] One, direct(persist) "key" "Removes a key's deadline." "Key::persist";
    "TTL" 2 [Read] One, direct(ttl, Time::Ex) "key" "Gives the seconds that a key has left." "Key::ttl";
    "PTTL" 2 [Read] One, direct(ttl, Time::Px) "key" "Gives the milliseconds that a key has left." "Key::ttl";
    "EXPIRETIME" 2 [Read] One, atomic(deadline, Time::ExAt) "key" "Gives a key's deadline in Unix time." "Key::deadline";
    "PEXPIRETIME" 2 [Read] One, atomic(deadline, Time::PxAt) "key" "Gives a key's deadline in Unix milliseconds." "Key::deadline";
    "KEYS" 2 [Read; Unbounded] Keyspace, atomic(keys) "pattern" "Lists the keys that match, at one instant." "Store::scan Txn::scan";
    "SCAN" -2 [Read] Keyspace, split(scan::keys, scan::keys_in) "cursor [MATCH pattern] [COUNT count] [TYPE type]" "Lists some keys, and gives the next cursor." "Store::scan_page_with";
    "RANDOMKEY" 1 [Read; Part] Keyspace, split(random_key, random_key_in) "" "Gives a key at random." "Store::random_key";
    "DBSIZE" 1 [Read; Part] Keyspace, atomic(len) "" "Counts the keys." "Txn::len";
};

fn delete(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(match args.rest() {
        [key] => db.key(key).delete()?.into(),
        keys => db.delete_many(keys)?.into(),
    })
}

fn exists(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(match args.rest() {
        [key] => db.key(key).exists()?.into(),
        keys => db.count_existing(keys)?.into(),
    })
}

fn kind(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(Reply::status(db.key(args.bytes()?).kind()?.map_or("none".into(), |kind| kind.to_string())))
}

fn rename(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.key(args.bytes()?).rename(args.bytes()?).on(ErrorKind::NotFound, NO_SUCH_KEY)?.into())
}

fn rename_if_absent(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    let moved = db.key(args.bytes()?).rename_if_absent(args.bytes()?);
    Ok(moved.on(ErrorKind::NotFound, NO_SUCH_KEY)?.into())
}

/// The flags `NX`, `XX`, `GT` and `LT`, which `EXPIRE` and `ZADD` share.
#[derive(Default)]
pub(super) struct Conditions {
    pub(super) absent: bool,
    pub(super) present: bool,
    pub(super) greater: bool,
    pub(super) less: bool,
}

impl Conditions {
    /// Notes `word` if it is one of the four.
    #[inline]
    pub(super) fn note(&mut self, word: &[u8]) -> bool {
        let flag = match &*Keyword::new(word) {
            b"NX" => &mut self.absent,
            b"XX" => &mut self.present,
            b"GT" => &mut self.greater,
            b"LT" => &mut self.less,
            _ => return false,
        };
        *flag = true;
        true
    }

    /// `None` if they contradict each other.
    pub(super) fn when(&self) -> Option<When> {
        Some(match (self.absent, self.present, self.greater, self.less) {
            (false, false, false, false) => When::Always,
            (true, false, false, false) => When::Absent,
            (false, true, false, false) => When::Present,
            (false, false, true, false) => When::Greater,
            (false, false, false, true) => When::Less,
            (false, true, true, false) => When::PresentAndGreater,
            (false, true, false, true) => When::PresentAndLess,
            _ => return None,
        })
    }
}

fn expire(db: &impl Scope, mut args: Args<'_>, time: Time) -> Outcome {
    let (key, mut number) = (db.key(args.bytes()?), args.split(1)?);
    let mut conditions = Conditions::default();
    if let Some(unknown) = args.rest().iter().find(|word| !conditions.note(word)) {
        return Err(Failure::quoting("ERR Unsupported option ", unknown, ""));
    }
    let when = conditions.when().ok_or(if conditions.absent {
        "ERR NX and XX, GT or LT options at the same time are not compatible"
    } else {
        "ERR GT and LT options at the same time are not compatible"
    })?;
    let now = db.now();
    let deadline = time.deadline(number.integer()?, now).ok_or_else(|| invalid_time(&args))?;
    Ok(key.expire_with(time.expiry_at(deadline, now), when)?.into())
}

fn persist(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(db.key(args.bytes()?).persist()?.into())
}

/// Redis's codes for what is missing or has no deadline, or else `measure` of the milliseconds left.
pub(super) fn ttl_reply(ttl: Ttl, measure: impl FnOnce(u64) -> u64) -> Reply {
    match ttl {
        Ttl::Missing => Reply::Integer(-2),
        Ttl::Never => Reply::Integer(-1),
        Ttl::In(left) => measure(millis(left)).into(),
    }
}

fn rounded(millis: u64, time: Time) -> u64 {
    (millis + time.unit_millis() / 2) / time.unit_millis()
}

fn ttl(db: &impl Scope, mut args: Args<'_>, time: Time) -> Outcome {
    Ok(ttl_reply(db.key(args.bytes()?).ttl()?, |left| rounded(left, time)))
}

fn deadline(tx: &Txn<'_>, mut args: Args<'_>, time: Time) -> Outcome {
    Ok(ttl_reply(tx.key(args.bytes()?).ttl()?, |left| {
        rounded(tx.now().as_unix_millis() + left, time)
    }))
}

fn keys(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    const KEYS_A_PAGE: usize = 1_024;
    let filter = KeyFilter::new().matching(checked_pattern(args.bytes()?)?);
    let (mut budget, mut keys, mut next) = (*args.budget, Vec::new(), Some(Cursor::START));
    while let Some(cursor) = next {
        let page = tx.scan_page_with(cursor, KEYS_A_PAGE, &filter)?;
        budget.spend_elements(page.items.iter().map(|key| key.len()))?;
        keys.extend(page.items.into_iter().map(Reply::Bulk));
        next = page.next;
    }
    Ok(Reply::Array(keys))
}

fn random_key(store: &Store, _: Args<'_>) -> Outcome<Step> {
    Ok(Step::Done(store.random_key().into()))
}

fn random_key_in(tx: &Txn<'_>, _: Args<'_>) -> Outcome {
    Ok(tx.random_key()?.into())
}

fn len(tx: &Txn<'_>, _: Args<'_>) -> Outcome {
    Ok(tx.len()?.into())
}
