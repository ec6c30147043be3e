//! The slow database that the instances have in common.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Product {
    name: String,
    cents: u32,
}

pub(crate) struct Catalog {
    rows: Mutex<HashMap<u64, Product>>,
    reads: AtomicUsize,
}

impl Catalog {
    pub(crate) fn new() -> Self {
        let product =
            |(id, name, cents): (u64, &str, u32)| (id, Product { name: name.into(), cents });
        let rows = [(1, "tea", 400), (2, "honey", 750)].map(product);
        Self { rows: Mutex::new(rows.into()), reads: AtomicUsize::new(0) }
    }

    pub(crate) async fn find(&self, id: u64) -> Result<Option<Product>, Infallible> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        Ok(self.rows.lock().get(&id).cloned())
    }

    /// Returns whether there is such a product.
    pub(crate) async fn set_price(&self, id: u64, cents: u32) -> bool {
        self.rows.lock().get_mut(&id).map(|product| product.cents = cents).is_some()
    }

    pub(crate) fn reads(&self) -> usize {
        self.reads.load(Ordering::Relaxed)
    }
}
