//! Commands as a client sees them, in process.

mod blocking;
mod connection;
mod docs;
mod expected;
mod extensions;
mod hostile;
mod pubsub;
mod recorded;
mod server;
mod support;
mod transactions;
