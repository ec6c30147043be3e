//! A shop on a Larder store and a SQLite database: `cargo run -p larder-patterns --example shop`.
//!
//! The store has what must be quick or atomic: sessions, stock and open orders. SQLite has the
//! catalogue and the books, and hears of the rest afterwards, so buyers are served while it is down.
//!
//! | Module | Its job | With |
//! |---|---|---|
//! | `catalog` | Product pages, and how often they are seen | `Cache`, `Counters` |
//! | `cart` | Logins and carts | `Sessions` |
//! | `orders` | Checkout, payment and cancellation | `Once`, `RateLimiter`, `Queue`, transactions |
//! | `back_office` | The books, the mail and the sales board | consumer groups, `Leaderboard` |
//!
//! This file plays one morning on a manual clock.

mod audit;
mod back_office;
mod cart;
mod catalog;
mod database;
mod order;
mod orders;
mod shop;
#[cfg(test)]
mod tests;

use anyhow::Result;
use database::{Database, Sku};
use larder::{ManualClock, Store};
use orders::TIME_TO_PAY;
use shop::Shop;
use std::time::Duration;

const TEA: Sku = 1;
const TEAPOT: Sku = 2;

fn main() -> Result<()> {
    let (clock, directory) = (ManualClock::new(), tempfile::tempdir()?);
    let store = Store::builder().clock(clock.clone()).build();
    let database = Database::create(directory.path().join("shop.db"))?;
    database.add_product(TEA, "Tea", 450, 100)?;
    database.add_product(TEAPOT, "Teapot", 2_900, 1)?;
    let shop = Shop::open(&store, database)?;

    browse(&shop)?;
    sell_the_last_teapot(&shop)?;
    sell_through_an_outage(&shop, &clock)?;

    clock.advance(TIME_TO_PAY);
    let cancelled = shop.orders.cancel_overdue()?;
    let teapots = shop.orders.stock(TEAPOT)?;
    println!("Half an hour on: {cancelled} unpaid order cancelled, {teapots} teapot in stock.");

    shop.catch_up()?;
    for (sku, sold) in shop.back_office.best_sellers(3)? {
        let page = shop.catalog.page(sku)?.unwrap_or_default();
        println!("Best seller: {page}, {sold} sold, {} views.", shop.database.views(sku)?);
    }
    let (books, letters) = (audit::balance(&shop)?, shop.back_office.letters()?);
    println!("The books balance: {books}. {letters} letters are in the outbox.");
    Ok(())
}

fn browse(shop: &Shop) -> Result<()> {
    const NO_SUCH_PRODUCT: Sku = 404;
    for sku in [TEA, TEAPOT, NO_SUCH_PRODUCT].repeat(1_000) {
        shop.catalog.view(sku)?;
    }
    println!("3000 page views took {} queries.", shop.catalog.queries());
    Ok(())
}

fn sell_the_last_teapot(shop: &Shop) -> Result<()> {
    let (ann, bo) = (shop.carts.log_in("ann")?, shop.carts.log_in("bo")?);
    for buyer in [&ann, &bo] {
        shop.carts.add(buyer, TEAPOT, 1)?;
    }
    for (buyer, attempt) in
        [(&ann, "Ann checks out"), (&ann, "Ann clicks again"), (&bo, "Bo tries")]
    {
        match shop.orders.check_out(buyer, "form-1") {
            Ok(order) => println!("{attempt}: order {order}."),
            Err(refusal) => println!("{attempt}: {refusal}."),
        }
    }
    Ok(shop.carts.remove(&bo, TEAPOT)?)
}

fn sell_through_an_outage(shop: &Shop, clock: &ManualClock) -> Result<()> {
    let outage = shop.database.lock_out()?;
    clock.advance(Duration::from_mins(2));
    let page = shop.catalog.view(TEA)?.unwrap_or_default();
    println!("The database goes down. A page still shows: {page}.");

    let cy = shop.carts.log_in("cy")?;
    for form in ["form-1", "form-2", "form-3", "form-4"] {
        shop.carts.add(&cy, TEA, 2)?;
        match shop.orders.check_out(&cy, form) {
            Ok(order) => {
                shop.orders.pay(order)?;
                println!("Cy checks out: order {order}, paid.");
            }
            Err(refusal) => println!("Cy checks out: {refusal}."),
        }
    }
    if let Err(error) = shop.catch_up() {
        println!("The books have to wait: {error}.");
    }
    drop(outage);
    println!("The database is back.");
    Ok(())
}
