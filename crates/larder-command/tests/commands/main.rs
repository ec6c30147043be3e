//! Commands as a client sees them, in process.

mod blocking;
mod connection;
mod docs;
mod expected;
mod extensions;
mod hostile;
mod odd_arguments;
#[cfg(feature = "port")]
mod port;
mod pubsub;
mod recorded;
#[cfg(feature = "lua")]
mod scripts;
mod server;
mod support;
mod transactions;
