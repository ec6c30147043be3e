//! Logins and carts. A cart is its session's fields, one for each product.

use crate::database::Sku;
use crate::order::Line;
use larder::{Blob, Store, Txn};
use larder_patterns::{Session, Sessions};
use std::time::Duration;

/// Someone who has logged in. A web server would find them with `Sessions::open(cookie)`.
pub(crate) struct Buyer {
    pub(crate) name: String,
    session: Session,
}

pub(crate) struct Carts {
    store: Store,
    sessions: Sessions,
}

impl Carts {
    pub(crate) fn new(store: &Store) -> Self {
        let sessions = Sessions::builder(store, "buyer").idle(Duration::from_hours(2)).build();
        Self { store: store.clone(), sessions }
    }

    pub(crate) fn log_in(&self, name: &str) -> larder::Result<Buyer> {
        Ok(Buyer { name: name.into(), session: self.sessions.create_empty()?.login(name)? })
    }

    /// Takes a product out of the cart.
    pub(crate) fn remove(&self, buyer: &Buyer, sku: Sku) -> larder::Result<()> {
        buyer.session.remove(sku).map(drop)
    }

    /// Puts `quantity` more of a product into the cart. It reserves no stock.
    pub(crate) fn add(&self, buyer: &Buyer, sku: Sku, quantity: u32) -> larder::Result<()> {
        self.store.transact(|tx| {
            let cart = buyer.session.within(tx);
            cart.set(sku, quantity.saturating_add(cart.get_as(sku)?.unwrap_or(0)))
        })
    }
}

impl Buyer {
    /// Empties the cart, and returns what was in it.
    pub(crate) fn take_cart(&self, tx: &Txn<'_>) -> larder::Result<Vec<Line>> {
        let cart = self.session.within(tx);
        let take = |(sku, quantity): (Blob, Blob)| {
            cart.remove(&sku)?;
            Line::parse(&sku, &quantity)
        };
        cart.get_all()?.into_iter().map(take).collect()
    }
}
