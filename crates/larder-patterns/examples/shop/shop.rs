//! The parts of the shop, on one store and one database.

use crate::back_office::BackOffice;
use crate::cart::Carts;
use crate::catalog::Catalog;
use crate::database::Database;
use crate::orders::Orders;
use anyhow::Result;
use larder::Store;
use std::sync::Arc;

/// Any number of threads may share it.
pub(crate) struct Shop {
    pub(crate) database: Arc<Database>,
    pub(crate) catalog: Catalog,
    pub(crate) carts: Carts,
    pub(crate) orders: Orders,
    pub(crate) back_office: BackOffice,
}

impl Shop {
    /// For carts and open orders to survive a restart, pass the store of a `larder_persist::Durable`.
    pub(crate) fn open(store: &Store, database: Database) -> Result<Self> {
        let database = Arc::new(database);
        Ok(Self {
            catalog: Catalog::new(store, database.clone()),
            carts: Carts::new(store),
            orders: Orders::new(store, &database.products()?)?,
            back_office: BackOffice::new(store, database.clone())?,
            database,
        })
    }

    /// Does the work that no buyer waits for. A part that fails does not hold up the others.
    ///
    /// A server would give each part a thread, asleep in `Queue::claim`, `ConsumerGroup::next` or
    /// `Counters::due`.
    pub(crate) fn catch_up(&self) -> Result<()> {
        let outcomes = [
            self.orders.cancel_overdue().map(drop).map_err(Into::into),
            self.back_office.keep_books(),
            self.back_office.write_letters(),
            self.back_office.rank_sales(),
            self.catalog.flush_views(),
        ];
        outcomes.into_iter().collect()
    }
}
