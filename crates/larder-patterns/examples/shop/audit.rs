//! Checks that the store and the database tell the same story.

use crate::order::Status;
use crate::shop::Shop;
use anyhow::{Result, ensure};
use std::collections::BTreeMap;
use std::fmt;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Books {
    pub(crate) open: i64,
    pub(crate) paid: i64,
    pub(crate) cancelled: i64,
    pub(crate) revenue_cents: i64,
}

/// The books of a shop that has caught up, or else the first thing that does not add up.
pub(crate) fn balance(shop: &Shop) -> Result<Books> {
    let database = &shop.database;
    let books = Books {
        open: database.order_count(Status::Placed)?,
        paid: database.order_count(Status::Paid)?,
        cancelled: database.order_count(Status::Cancelled)?,
        revenue_cents: database.revenue_cents()?,
    };

    let products = database.products()?;
    let board = BTreeMap::from_iter(shop.back_office.best_sellers(products.len())?);
    let mut sold_cents = 0;
    for product in products {
        let (name, sold) = (product.name, database.sold(product.sku)?);
        ensure!(product.stock >= 0, "{name} is oversold");
        ensure!(shop.orders.stock(product.sku)? == product.stock, "the stock of {name} is off");
        ensure!(board.get(&product.sku).unwrap_or(&0) == &sold, "the board is off for {name}");
        sold_cents += sold * product.cents;
    }
    ensure!(sold_cents == books.revenue_cents, "the revenue is not that of the goods sold");

    let events = books.open + 2 * (books.paid + books.cancelled);
    ensure!(events == i64::try_from(shop.back_office.letters()?)?, "not one letter for each event");
    Ok(books)
}

impl fmt::Display for Books {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { open, paid, cancelled, revenue_cents } = self;
        write!(f, "{paid} orders paid, {cancelled} cancelled, {open} open, {revenue_cents} cents")
    }
}
