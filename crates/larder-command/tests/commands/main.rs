//! Commands as a client sees them, in process.

mod blocking;
mod connection;
mod databases;
mod docs;
mod expected;
mod extensions;
mod forks;
mod hostile;
mod limits;
mod namespaces;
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
