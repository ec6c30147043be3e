//! The shop under a crowd, an outage and a moving clock.

use crate::audit::{self, Books};
use crate::cart::Buyer;
use crate::database::{Database, Sku};
use crate::order::OrderId;
use crate::orders::{ORDER_STREAM, Refusal, TIME_TO_PAY};
use crate::shop::Shop;
use crate::{TEA, TEAPOT};
use anyhow::Result;
use larder::{ManualClock, Store};
use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;
use tempfile::TempDir;

const BUYERS: usize = 8;
const TEAPOTS: i64 = 20;
const TEA_CENTS: i64 = 450;
const TEAPOT_CENTS: i64 = 2_900;
const SECOND: Duration = Duration::from_secs(1);

fn open_shop() -> Result<(Shop, Store, ManualClock, TempDir)> {
    let (clock, directory) = (ManualClock::new(), tempfile::tempdir()?);
    let store = Store::builder().clock(clock.clone()).build();
    let database = Database::create(directory.path().join("shop.db"))?;
    database.add_product(TEA, "Tea", TEA_CENTS, 10_000)?;
    database.add_product(TEAPOT, "Teapot", TEAPOT_CENTS, TEAPOTS)?;
    Ok((Shop::open(&store, database)?, store, clock, directory))
}

/// Runs `act` for each of `actors` on a thread of its own, while the shop tries to catch up.
fn race<A: Sync, R: Send>(shop: &Shop, actors: &[A], act: impl Fn(&A) -> R + Sync) -> Vec<R> {
    thread::scope(|threads| {
        let actors = Vec::from_iter(actors.iter().map(|actor| threads.spawn(|| act(actor))));
        while actors.iter().any(|actor| !actor.is_finished()) {
            // It fails during the outage. The audit finds whatever that loses.
            _ = shop.catch_up();
            thread::yield_now();
        }
        actors.into_iter().map(|actor| actor.join().unwrap()).collect()
    })
}

/// Tries five times to buy one `sku`, with a double click each time, and returns the orders.
fn spree(shop: &Shop, buyer: &Buyer, sku: Sku, round: u32) -> Vec<OrderId> {
    let buy = |attempt| {
        shop.catalog.view(sku).unwrap().unwrap();
        shop.carts.add(buyer, sku, 1).unwrap();
        let click = || shop.orders.check_out(buyer, &format!("{round}-{attempt}"));
        let (first, second) = thread::scope(|threads| {
            let second = threads.spawn(click);
            (click(), second.join().unwrap())
        });
        assert_eq!(first, second);
        assert!(matches!(first, Ok(_) | Err(Refusal::TooFast { .. } | Refusal::SoldOut(_))));
        shop.carts.remove(buyer, sku).unwrap();
        first.ok()
    };
    (0..5).filter_map(buy).collect()
}

#[test]
fn the_books_balance_after_a_rush_an_outage_and_late_payments() -> Result<()> {
    let (shop, store, clock, _directory) = open_shop()?;
    let buyers = (0..BUYERS).map(|buyer| shop.carts.log_in(&format!("buyer {buyer}")));
    let buyers = buyers.collect::<Result<Vec<_>, _>>()?;
    let rush = |sku, round| race(&shop, &buyers, |buyer| spree(&shop, buyer, sku, round));

    // Their quotas allow 24 orders.
    let teapot_orders = rush(TEAPOT, 0).concat();
    assert_eq!(BTreeSet::from_iter(&teapot_orders).len() as i64, TEAPOTS);
    assert_eq!((shop.orders.stock(TEAPOT)?, shop.catalog.queries()), (0, 1));

    shop.catalog.page(TEA)?;
    let (outage, mut tea_orders) = (shop.database.lock_out()?, Vec::new());
    for round in 1..=5 {
        clock.advance(60 * SECOND);
        for orders in rush(TEA, round) {
            assert_eq!(orders.len(), 3);
            shop.orders.pay(orders[0])?;
            tea_orders.extend(orders);
        }
    }
    assert!(shop.catch_up().is_err());
    assert_eq!(shop.back_office.best_sellers(9)?, [(TEA, 40)], "the other groups go on");
    drop(outage);

    // The teapots' payments race with their cancellation. The tea is not yet due.
    clock.advance(TIME_TO_PAY - 300 * SECOND);
    let payments = race(&shop, &teapot_orders, |&order| shop.orders.pay(order).is_ok());
    let teapots_sold = payments.into_iter().map(i64::from).sum::<i64>();
    shop.catch_up()?;
    assert_eq!(audit::balance(&shop)?.open, 80);

    clock.advance(TIME_TO_PAY);
    shop.catch_up()?;
    let expected = Books {
        open: 0,
        paid: 40 + teapots_sold,
        cancelled: 80 + TEAPOTS - teapots_sold,
        revenue_cents: 40 * TEA_CENTS + teapots_sold * TEAPOT_CENTS,
    };
    assert_eq!(audit::balance(&shop)?, expected);
    assert_eq!(shop.orders.stock(TEAPOT)?, TEAPOTS - teapots_sold);
    assert_eq!((shop.database.views(TEAPOT)?, shop.database.views(TEA)?), (40, 200));
    assert!(tea_orders.into_iter().all(|id| shop.orders.pay(id) == Err(Refusal::NotOpen(id))));

    clock.advance(Duration::from_hours(24));
    assert_eq!(store.stream(ORDER_STREAM).len()?, 0);
    let left =
        Vec::from_iter(store.scan("*").filter(|key| !key.starts_with(b"larder:leaderboard")));
    assert_eq!(
        left.len(),
        5,
        "stock, prices, the order number, the stream and the outbox: {left:?}"
    );
    Ok(())
}

#[test]
fn a_refused_order_keeps_its_cart_and_goes_through_once_the_goods_are_back() -> Result<()> {
    let (shop, _, clock, _directory) = open_shop()?;
    let (ann, bo) = (shop.carts.log_in("ann")?, shop.carts.log_in("bo")?);
    assert_eq!(shop.orders.check_out(&ann, "form"), Err(Refusal::EmptyCart));
    shop.carts.add(&ann, TEAPOT, TEAPOTS.try_into()?)?;
    shop.orders.check_out(&ann, "form")?;
    for sku in [TEA, TEA, TEAPOT] {
        shop.carts.add(&bo, sku, 1)?;
    }

    clock.advance(TIME_TO_PAY - SECOND);
    shop.catch_up()?;
    assert_eq!(shop.orders.check_out(&bo, "form"), Err(Refusal::SoldOut(TEAPOT)));
    assert_eq!(shop.orders.stock(TEA)?, 10_000);

    clock.advance(SECOND);
    shop.catch_up()?;
    shop.orders.pay(shop.orders.check_out(&bo, "form")?)?;
    shop.catch_up()?;
    let revenue_cents = 2 * TEA_CENTS + TEAPOT_CENTS;
    assert_eq!(audit::balance(&shop)?, Books { open: 0, paid: 1, cancelled: 1, revenue_cents });
    Ok(())
}

#[test]
fn the_morning_ends_with_balanced_books() -> Result<()> {
    crate::main()
}
