//! Redis's numbered databases, and transactions on several of them.
//!
//! Database 0 is the store, and database n is its namespace `("db", n)`. A transaction locks only the
//! databases that its commands are known to need. One that turns out to need more, as a script can, is
//! rolled back and runs again with those too. So the store's other namespaces cost it nothing.

use crate::failure::{Failure, Outcome};
use larder::{AllKeys, DeclaredKeys, NamespaceOptions, OwnKeys, Stats, Store, Txn};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::cell::Cell;
use std::fmt;
use std::sync::OnceLock;

/// The number of a database.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Db(u8);

impl Db {
    pub(crate) const COUNT: usize = 16;
    pub(crate) const ROOT: Self = Self(0);

    pub(crate) fn new(number: i64) -> Option<Self> {
        u8::try_from(number).ok().filter(|&number| usize::from(number) < Self::COUNT).map(Self)
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    pub(crate) fn number(self) -> usize {
        self.0.into()
    }

    fn namespace(self) -> (&'static str, u32) {
        ("db", self.0.into())
    }

    fn bit(self) -> u16 {
        1 << self.0
    }
}

impl fmt::Display for Db {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The stores behind the numbers. Each is opened when it is first used.
pub(crate) struct Databases {
    root: Store,
    others: [OnceLock<Store>; Db::COUNT - 1],
    /// A namespace gets other stripes only while nobody has it, so a look must not overlap an opening.
    opening: Mutex<()>,
}

/// The databases that a transaction locks whole.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Whole {
    databases: u16,
    /// All of them, and every other namespace too.
    is_store: bool,
}

impl Whole {
    const STORE: Self = Self { databases: u16::MAX, is_store: true };

    fn and(self, other: Self) -> Self {
        Self {
            databases: self.databases | other.databases,
            is_store: self.is_store | other.is_store,
        }
    }
}

/// What a transaction is to lock.
pub(crate) struct Claim<'k> {
    /// The database that is selected when it starts.
    first: Db,
    /// Those that it runs any command in.
    used: u16,
    whole: Whole,
    keys: SmallVec<[(Db, &'k [u8]); 16]>,
}

impl<'k> Claim<'k> {
    pub(crate) fn new(first: Db) -> Self {
        Self { first, used: first.bit(), whole: Whole::default(), keys: SmallVec::new() }
    }

    pub(crate) fn add_keys(&mut self, db: Db, keys: impl IntoIterator<Item = &'k [u8]>) {
        self.used |= db.bit();
        // A key that is too large fails its own command, and must not fail the others.
        let keys = keys.into_iter().filter(|key| key.len() <= larder::MAX_KEY_BYTES);
        self.keys.extend(keys.map(|key| (db, key)));
    }

    pub(crate) fn add_whole(&mut self, db: Db) {
        self.used |= db.bit();
        self.whole.databases |= db.bit();
    }

    fn keys_in(&self, db: Db) -> impl Iterator<Item = &'k [u8]> {
        self.keys.iter().filter(move |(of, _)| *of == db).map(|&(_, key)| key)
    }

    fn is_whole(&self, db: Db) -> bool {
        self.whole.databases & db.bit() != 0
    }

    fn is_in_one_database(&self) -> bool {
        self.used == self.first.bit() && !self.whole.is_store
    }
}

/// Where a transaction runs.
#[derive(Clone, Copy)]
pub(crate) enum Site {
    Store,
    Fork,
}

impl Databases {
    pub(crate) fn new(root: &Store) -> Self {
        Self { root: root.clone(), others: Default::default(), opening: Mutex::default() }
    }

    /// It must not be called under the store's locks.
    #[inline]
    pub(crate) fn get(&self, db: Db) -> &Store {
        let Some(index) = db.number().checked_sub(1) else { return &self.root };
        self.others[index].get_or_init(|| {
            let _opening = self.opening.lock();
            let options = NamespaceOptions::new().stripes(self.root.stripes());
            // If the program is using it with other stripes, those will do.
            (self.root.namespace_with(db.namespace(), options))
                .unwrap_or_else(|_| self.root.namespace(db.namespace()))
        })
    }

    /// The counters of a database other than 0. An unused one stays as it is.
    pub(crate) fn stats(&self, db: Db) -> Stats {
        let _opening = self.opening.lock();
        self.root.namespace(db.namespace()).stats()
    }

    /// Runs `body` as a transaction, and again if it needs more than it has claimed.
    pub(crate) fn transact<R>(
        &self,
        site: Site,
        mut claim: Claim<'_>,
        mut body: impl FnMut(&Held<'_, '_>) -> Outcome<R>,
    ) -> Outcome<R> {
        /// After so many runs it takes everything, so that a script is not repeated for each database.
        const FRUGAL_RUNS: u32 = 2;
        let mut runs = 0;
        loop {
            let lack = Cell::new(Whole::default());
            let base = if claim.is_in_one_database() { claim.first } else { Db::ROOT };
            let outcome = self.run_once(site, &claim, |tx| {
                let selected = Cell::new(claim.first);
                let held = Held { tx, base, whole: claim.whole, selected, lack: Some(&lack) };
                body(&held).and_then(|result| held.check().map(|()| result))
            });
            let lack = lack.get();
            if lack == Whole::default() {
                return outcome;
            }
            runs += 1;
            claim.used |= lack.databases;
            let is_frugal = runs < FRUGAL_RUNS && !lack.is_store;
            claim.whole = if is_frugal { claim.whole.and(lack) } else { Whole::STORE };
        }
    }

    fn run_once<R>(
        &self,
        site: Site,
        claim: &Claim<'_>,
        body: impl FnOnce(&Txn<'_>) -> Outcome<R>,
    ) -> Outcome<R> {
        if claim.is_in_one_database() {
            let store = self.get(claim.first);
            return match site {
                Site::Fork => store.transact_on_own_fork(body),
                Site::Store if claim.is_whole(claim.first) => store.try_transact_on(OwnKeys, body),
                Site::Store => store.try_transact_on(claim.keys_in(claim.first), body),
            };
        }
        let used = Db::all().filter(|db| claim.used & db.bit() != 0);
        let keys = used.fold(DeclaredKeys::new(), |keys, db| match claim.is_whole(db) {
            true => keys.with(self.get(db), OwnKeys),
            false => keys.with(self.get(db), claim.keys_in(db)),
        });
        match site {
            Site::Fork => self.root.transact_on_fork(body),
            Site::Store if claim.whole.is_store => self.root.try_transact_on(AllKeys, body),
            Site::Store => self.root.try_transact_on(keys, body),
        }
    }
}

/// A transaction, with the database that its commands have selected.
pub(crate) struct Held<'a, 's> {
    tx: &'a Txn<'s>,
    /// The database that `tx` is in. It can reach others only if that is the root.
    base: Db,
    whole: Whole,
    pub(crate) selected: Cell<Db>,
    /// What it has needed beyond its claim. `None` if it has made none.
    lack: Option<&'a Cell<Whole>>,
}

impl<'a, 's> Held<'a, 's> {
    /// A transaction in `db` whose locks are not this module's concern.
    pub(crate) fn unclaimed(tx: &'a Txn<'s>, db: Db) -> Self {
        Self { tx, base: db, whole: Whole::STORE, selected: Cell::new(db), lack: None }
    }

    /// The transaction, for what is the same in every database.
    pub(crate) fn tx(&self) -> &'a Txn<'s> {
        self.tx
    }

    /// Lends the transaction in `db`, which has been claimed or required.
    #[inline]
    pub(crate) fn within<R>(&self, db: Db, body: impl FnOnce(&Txn<'s>) -> R) -> R {
        if db == self.base { body(self.tx) } else { body(&self.tx.namespace(db.namespace())) }
    }

    /// Makes sure that every key of `databases` may be used.
    pub(crate) fn require(&self, databases: &[Db]) -> Outcome<()> {
        let databases = databases.iter().fold(0, |all, db| all | db.bit());
        self.note(Whole { databases: databases & !self.whole.databases, is_store: false })
    }

    /// The transaction in the store itself, in which every key of every namespace may be used.
    pub(crate) fn require_store(&self) -> Outcome<&'a Txn<'s>> {
        self.note(Whole { databases: 0, is_store: !self.whole.is_store }).map(|()| self.tx)
    }

    fn note(&self, more: Whole) -> Outcome<()> {
        self.lack.inspect(|lack| lack.set(lack.get().and(more)));
        self.check()
    }

    /// Fails once the transaction can only run again. No client sees that failure.
    #[inline]
    pub(crate) fn check(&self) -> Outcome<()> {
        match self.lack.is_some_and(|lack| lack.get() != Whole::default()) {
            true => Err(Failure::Fixed("ERR the transaction needs more databases")),
            false => Ok(()),
        }
    }
}
