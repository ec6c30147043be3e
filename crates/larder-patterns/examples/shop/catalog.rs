//! Product pages, and how often they are seen.

use crate::database::{Database, Product, Sku};
use anyhow::Result;
use larder::Store;
use larder_patterns::{Cache, Counters};
use std::sync::Arc;
use std::time::Duration;

pub(crate) struct Catalog {
    database: Arc<Database>,
    pages: Cache<Sku, String>,
    views: Counters,
}

impl Catalog {
    pub(crate) fn new(store: &Store, database: Arc<Database>) -> Self {
        let pages = Cache::builder(store, "page")
            .ttl(Duration::from_mins(1))
            .jitter(0.1)
            .negative_ttl(Duration::from_secs(10))
            .stale_on_error(Duration::from_hours(1))
            .circuit_breaker(5, Duration::from_secs(1))
            .build();
        Self { database, pages, views: Counters::builder(store, "views").build() }
    }

    /// The page of a product, if there is such a product. Only a miss asks the database.
    pub(crate) fn page(&self, sku: Sku) -> Result<Option<Arc<String>>> {
        let load = || self.database.product(sku).map(|product| product.as_ref().map(render));
        Ok(self.pages.get_or_load(&sku, load)?)
    }

    /// [`page`](Self::page), counted as a view.
    pub(crate) fn view(&self, sku: Sku) -> Result<Option<Arc<String>>> {
        let page = self.page(sku)?;
        if page.is_some() {
            self.views.incr(sku, 1)?;
        }
        Ok(page)
    }

    /// Adds the views since the last flush to the database. If that fails, they wait for the next.
    pub(crate) fn flush_views(&self) -> Result<()> {
        self.views.flush(|batch| self.database.add_views(&batch)).map(drop)
    }

    /// How many times a page was asked of the database.
    pub(crate) fn queries(&self) -> u64 {
        self.pages.stats().loads
    }
}

fn render(Product { name, cents, .. }: &Product) -> String {
    format!("{name} at ${}.{:02}", cents / 100, cents % 100)
}
