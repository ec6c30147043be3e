//! The catalogue and the books, in SQLite. Each write can be repeated without harm.

use crate::order::{Order, Status};
use anyhow::Result;
use larder::FromBytes;
use larder_patterns::CountBatch;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use std::path::PathBuf;
use std::time::Duration;

const SCHEMA: &str = "
    CREATE TABLE products (
        sku INTEGER PRIMARY KEY, name TEXT, cents INTEGER, received INTEGER, views INTEGER DEFAULT 0
    );
    CREATE TABLE orders (id INTEGER PRIMARY KEY, buyer TEXT, status TEXT, cents INTEGER);
    CREATE TABLE lines (order_id INTEGER, sku INTEGER, quantity INTEGER, UNIQUE (sku, order_id));
    CREATE TABLE view_batches (id TEXT PRIMARY KEY);
    CREATE VIEW shelf AS SELECT sku, name, cents, received - (
        SELECT coalesce(sum(quantity), 0) FROM lines JOIN orders ON id = order_id
        WHERE lines.sku = products.sku AND status <> 'cancelled'
    ) AS stock FROM products;
";

/// A product's number.
pub(crate) type Sku = u32;

pub(crate) struct Product {
    pub(crate) sku: Sku,
    pub(crate) name: String,
    pub(crate) cents: i64,
    /// What was received, less what the orders in the books hold.
    pub(crate) stock: i64,
}

pub(crate) struct Database {
    path: PathBuf,
    connection: Mutex<Connection>,
}

impl Database {
    pub(crate) fn create(path: PathBuf) -> Result<Self> {
        let connection = Connection::open(&path)?;
        // A query that finds the file locked fails at once, so that a page is served stale instead.
        connection.busy_timeout(Duration::ZERO)?;
        connection.execute_batch(&format!("BEGIN; {SCHEMA} COMMIT;"))?;
        Ok(Self { path, connection: Mutex::new(connection) })
    }

    pub(crate) fn add_product(&self, sku: Sku, name: &str, cents: i64, stock: i64) -> Result<()> {
        let insert = "INSERT INTO products (sku, name, cents, received) VALUES (?1, ?2, ?3, ?4)";
        self.connection.lock().execute(insert, (sku, name, cents, stock))?;
        Ok(())
    }

    pub(crate) fn product(&self, sku: Sku) -> rusqlite::Result<Option<Product>> {
        let select = "SELECT * FROM shelf WHERE sku = ?1";
        self.connection.lock().query_one(select, [sku], read_product).optional()
    }

    pub(crate) fn products(&self) -> rusqlite::Result<Vec<Product>> {
        self.connection
            .lock()
            .prepare("SELECT * FROM shelf")?
            .query_map([], read_product)?
            .collect()
    }

    /// Adds a batch of views, unless it has been added before.
    pub(crate) fn add_views(&self, batch: &CountBatch) -> Result<()> {
        let mut connection = self.connection.lock();
        let tx = connection.transaction()?;
        if tx.execute("INSERT OR IGNORE INTO view_batches VALUES (?1)", [batch.id()])? == 1 {
            for (sku, views) in batch.counts() {
                let add = "UPDATE products SET views = views + ?2 WHERE sku = ?1";
                tx.execute(add, (Sku::from_bytes(sku)?, views))?;
            }
        }
        Ok(tx.commit()?)
    }

    /// Records new orders and changes of status. A paid or cancelled order stays as it is.
    pub(crate) fn record(&self, orders: &[Order]) -> rusqlite::Result<()> {
        let mut connection = self.connection.lock();
        let tx = connection.transaction()?;
        for Order { id, buyer, status, cents, lines } in orders {
            let upsert = "INSERT INTO orders VALUES (?1, ?2, ?3, ?4)
                ON CONFLICT DO UPDATE SET status = ?3 WHERE status = 'placed'";
            tx.execute(upsert, (id, buyer, status.as_str(), cents))?;
            for line in lines {
                let insert = "INSERT OR IGNORE INTO lines VALUES (?1, ?2, ?3)";
                tx.execute(insert, (id, line.sku, line.quantity))?;
            }
        }
        tx.commit()
    }

    pub(crate) fn views(&self, sku: Sku) -> rusqlite::Result<i64> {
        self.number("SELECT views FROM products WHERE sku = ?1", [sku])
    }

    /// How many of a product have been paid for.
    pub(crate) fn sold(&self, sku: Sku) -> rusqlite::Result<i64> {
        let select = "SELECT sum(quantity) FROM lines JOIN orders ON id = order_id
            WHERE sku = ?1 AND status = 'paid'";
        self.number(select, [sku])
    }

    pub(crate) fn order_count(&self, status: Status) -> rusqlite::Result<i64> {
        self.number("SELECT count(*) FROM orders WHERE status = ?1", [status.as_str()])
    }

    pub(crate) fn revenue_cents(&self) -> rusqlite::Result<i64> {
        self.number("SELECT sum(cents) FROM orders WHERE status = 'paid'", [])
    }

    /// An outage: another connection locks the file, and every query fails until it is dropped.
    pub(crate) fn lock_out(&self) -> rusqlite::Result<Connection> {
        let (_idle, other) = (self.connection.lock(), Connection::open(&self.path)?);
        other.execute_batch("BEGIN EXCLUSIVE")?;
        Ok(other)
    }

    /// The one number that `select` gives, where SQL's sum of no rows is zero.
    fn number(&self, select: &str, params: impl Params) -> rusqlite::Result<i64> {
        let number = self.connection.lock().query_one(select, params, |row| row.get(0));
        number.map(Option::unwrap_or_default)
    }
}

fn read_product(row: &Row<'_>) -> rusqlite::Result<Product> {
    let (sku, name, cents, stock) = row.try_into()?;
    Ok(Product { sku, name, cents, stock })
}
