//! Checkout, payment and cancellation. Each is one transaction, which also tells the order stream.

use crate::cart::Buyer;
use crate::database::{Product, Sku};
use crate::order::{Line, Order, OrderId, Status};
use larder::{ErrorKind, Expiry, Store, Txn};
use larder_patterns::{JobOptions, Once, Queue, Quota, RateLimiter};
use std::fmt;
use std::time::Duration;

pub(crate) const TIME_TO_PAY: Duration = Duration::from_mins(30);

/// The key of a stream that gets each order whenever its status changes.
pub(crate) const ORDER_STREAM: &str = "orders";

/// The keys of two hashes, by product.
const STOCK: &str = "stock";
const PRICES: &str = "prices";

pub(crate) struct Orders {
    store: Store,
    submissions: Once,
    limiter: RateLimiter,
    unpaid: Queue,
}

/// Why nothing was changed.
#[derive(Debug, PartialEq)]
pub(crate) enum Refusal {
    TooFast { retry_after: Duration },
    EmptyCart,
    SoldOut(Sku),
    NotOpen(OrderId),
    Store(larder::Error),
}

impl Orders {
    pub(crate) fn new(store: &Store, products: &[Product]) -> larder::Result<Self> {
        for product in products {
            store.hash(PRICES).set(product.sku, product.cents)?;
            // A store that has been selling already knows better than the books.
            store.hash(STOCK).set_if_absent(product.sku, product.stock, Expiry::Never)?;
        }
        let three_a_second = Quota::sliding_window(3, Duration::from_secs(1));
        Ok(Self {
            store: store.clone(),
            submissions: Once::builder(store, "checkout").build(),
            limiter: RateLimiter::new(store, "checkout", three_a_second),
            unpaid: Queue::builder(store, "unpaid").build(),
        })
    }

    pub(crate) fn stock(&self, sku: Sku) -> larder::Result<i64> {
        Ok(self.store.hash(STOCK).get_as(sku)?.unwrap_or(0))
    }

    /// Turns the cart into an order. Sending the same `form` again gives the same order.
    ///
    /// A refusal rolls everything back: the cart, the stock and the buyer's quota.
    pub(crate) fn check_out(&self, buyer: &Buyer, form: &str) -> Result<OrderId, Refusal> {
        let outcome = self.store.try_transact(|tx| {
            self.submissions.within(tx).try_run((&buyer.name, form), |tx| self.place(tx, buyer))
        });
        Ok(outcome?.into_value())
    }

    /// Takes the payment for an order, unless it has been paid or cancelled.
    pub(crate) fn pay(&self, id: OrderId) -> Result<(), Refusal> {
        self.store.try_transact(|tx| {
            self.unpaid.within(tx).cancel(id)?;
            close(tx, id, Status::Paid)?.map(drop).ok_or(Refusal::NotOpen(id))
        })
    }

    /// Cancels each order whose time to pay is up, restocks its goods, and returns how many.
    pub(crate) fn cancel_overdue(&self) -> larder::Result<usize> {
        let mut cancelled = 0;
        while self.store.transact(|tx| self.cancel_next(tx))? {
            cancelled += 1;
        }
        Ok(cancelled)
    }

    fn place(&self, tx: &Txn<'_>, buyer: &Buyer) -> Result<OrderId, Refusal> {
        if let Some(retry_after) = self.limiter.within(tx).check(&buyer.name)?.retry_after() {
            return Err(Refusal::TooFast { retry_after });
        }
        let lines = buyer.take_cart(tx)?;
        if lines.is_empty() {
            return Err(Refusal::EmptyCart);
        }
        let cents = lines.iter().map(|line| reserve(tx, line)).sum::<Result<_, _>>()?;
        let id = tx.counter("order:next").incr(1)?;
        let order = Order { id, buyer: buyer.name.clone(), status: Status::Placed, cents, lines };
        tx.hash(("order", id)).set_many(order.to_fields())?;
        tx.stream(ORDER_STREAM).add(order.to_fields())?;
        self.unpaid.within(tx).push_with(id, JobOptions::new().id(id).after(TIME_TO_PAY))?;
        Ok(id)
    }

    fn cancel_next(&self, tx: &Txn<'_>) -> larder::Result<bool> {
        let unpaid = self.unpaid.within(tx);
        let Some(job) = unpaid.try_claim()? else { return Ok(false) };
        if let Some(order) = close(tx, job.payload_as()?, Status::Cancelled)? {
            for line in order.lines {
                tx.hash(STOCK).incr(line.sku, line.quantity.into())?;
            }
        }
        unpaid.complete(&job)?;
        Ok(true)
    }
}

/// Takes a line's goods out of stock, and returns their price in cents.
fn reserve(tx: &Txn<'_>, line: &Line) -> Result<i64, Refusal> {
    tx.hash(STOCK).take(line.sku, line.quantity.into()).map_err(|error| match error.kind() {
        ErrorKind::Insufficient => Refusal::SoldOut(line.sku),
        _ => Refusal::Store(error),
    })?;
    let cents: i64 = tx.hash(PRICES).get_as(line.sku)?.ok_or(Refusal::SoldOut(line.sku))?;
    Ok(cents * i64::from(line.quantity))
}

/// Ends an order, if it is open. Of a payment and a cancellation that race, one finds it.
fn close(tx: &Txn<'_>, id: OrderId, status: Status) -> larder::Result<Option<Order>> {
    let open = tx.hash(("order", id));
    let Some(order) = open.read(|fields| Order::from_fields(fields.iter()))? else {
        return Ok(None);
    };
    let order = Order { status, ..order? };
    open.delete()?;
    tx.stream(ORDER_STREAM).add(order.to_fields())?;
    Ok(Some(order))
}

impl From<larder::Error> for Refusal {
    fn from(error: larder::Error) -> Self {
        Self::Store(error)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooFast { retry_after } => write!(f, "too fast, try again in {retry_after:?}"),
            Self::EmptyCart => f.write_str("the cart is empty"),
            Self::SoldOut(sku) => write!(f, "product {sku} is sold out"),
            Self::NotOpen(id) => write!(f, "order {id} is not open"),
            Self::Store(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Refusal {}
