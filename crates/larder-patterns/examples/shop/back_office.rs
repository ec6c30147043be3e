//! Three consumer groups, each of which reads every order event at its own pace.

use crate::database::{Database, Sku};
use crate::order::{Order, Status};
use crate::orders::ORDER_STREAM;
use anyhow::Result;
use larder::{ErrorKind, FromBytes, References, Store, StreamId, Txn};
use larder_patterns::{Leaderboard, Period};
use std::sync::Arc;

const BOOKS: &str = "books";
const MAIL: &str = "mail";
const SALES: &str = "sales";

/// Each group has one consumer, so it sees an order's events in order.
const CONSUMER: &str = "clerk";
const BATCH_EVENTS: usize = 100;

/// The key of a list of letters, for a mail server to take.
const OUTBOX: &str = "outbox";

pub(crate) struct BackOffice {
    store: Store,
    database: Arc<Database>,
    sales: Leaderboard,
}

impl BackOffice {
    pub(crate) fn new(store: &Store, database: Arc<Database>) -> Result<Self> {
        for group in [BOOKS, MAIL, SALES] {
            match store.stream(ORDER_STREAM).group(group).create(StreamId::MIN) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => created?,
            }
        }
        let sales =
            Leaderboard::builder(store, "sales").periods([Period::Day, Period::AllTime]).build()?;
        Ok(Self { store: store.clone(), database, sales })
    }

    /// Records the events in the database.
    ///
    /// That is outside the store, so an event is acknowledged only afterwards. If the write fails
    /// it stays pending and comes again, and the database ignores what it has seen.
    pub(crate) fn keep_books(&self) -> Result<()> {
        let stream = self.store.stream(ORDER_STREAM);
        let group = stream.group(BOOKS);
        loop {
            let pending = group.redeliver(CONSUMER, StreamId::MIN, BATCH_EVENTS)?;
            let mut entries = Vec::from_iter(pending.into_iter().filter_map(|(_, entry)| entry));
            if entries.is_empty() {
                entries = group.fetch(CONSUMER, BATCH_EVENTS)?;
            }
            if entries.is_empty() {
                return Ok(());
            }
            let events = entries.iter().map(|entry| Order::from_fields(entry.fields()));
            self.database.record(&events.collect::<Result<Vec<_>, _>>()?)?;
            group.ack_and_remove(entries.iter().map(|entry| entry.id), References::Respect)?;
        }
    }

    /// Tells each buyer what became of their order.
    pub(crate) fn write_letters(&self) -> Result<()> {
        self.consume(MAIL, |tx, Order { id, buyer, status, .. }| {
            let letter = format!("Dear {buyer}, order {id} is {}.", status.as_str());
            tx.list(OUTBOX).push_back(letter).map(drop)
        })
    }

    /// Adds what was paid for to the sales board.
    pub(crate) fn rank_sales(&self) -> Result<()> {
        self.consume(SALES, |tx, order| {
            if order.status == Status::Paid {
                for line in order.lines {
                    self.sales.within(tx).incr(line.sku, line.quantity.into())?;
                }
            }
            Ok(())
        })
    }

    /// The `count` products that have sold best, with how many of each.
    pub(crate) fn best_sellers(&self, count: usize) -> larder::Result<Vec<(Sku, i64)>> {
        let top = self.sales.current(Period::AllTime)?.top(count)?;
        top.into_iter().map(|row| Ok((Sku::from_bytes(&row.member)?, row.score))).collect()
    }

    pub(crate) fn letters(&self) -> larder::Result<usize> {
        self.store.list(OUTBOX).len()
    }

    /// Handles each new event exactly once, since the work is in the store and commits along with
    /// the acknowledgement. The last group to acknowledge an event removes it.
    fn consume(
        &self,
        group: &str,
        handle: impl Fn(&Txn<'_>, Order) -> larder::Result<()>,
    ) -> Result<()> {
        let handle_next = |tx: &Txn<'_>| {
            let group = tx.stream(ORDER_STREAM).group(group);
            let Some(entry) = group.fetch(CONSUMER, 1)?.pop() else { return Ok(false) };
            handle(tx, Order::from_fields(entry.fields())?)?;
            group.ack_and_remove([entry.id], References::Respect)?;
            Ok(true)
        };
        while self.store.transact(handle_next)? {}
        Ok(())
    }
}
