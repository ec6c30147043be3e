//! Redis's commands on a Larder [`Store`](larder::Store): arguments in, reply out, no socket.
//!
//! ```
//! use larder_command::{Reply, Service};
//!
//! let store = larder::Store::new();
//! let mut session = Service::new(&store).session();
//! assert_eq!(session.run(&["SET", "greeting", "hello", "EX", "60"]), Reply::ok());
//! assert_eq!(store.string("greeting").get()?.unwrap(), "hello");
//! # Ok::<(), larder::Error>(())
//! ```
//!
//! A [`Service`] holds what all connections share, and a [`Session`] is one connection. Replies and
//! error texts are those of Redis 8; `docs/commands.md` lists each command and any difference.

// First, so that the others see its macro.
#[macro_use]
mod table;

mod blocked;
mod budget;
mod builder;
mod client_memory;
mod clients;
mod commands;
mod counts;
mod databases;
mod execution;
mod failure;
mod forking;
mod line;
mod notifications;
mod number;
#[cfg(feature = "port")]
mod port;
mod reply;
#[cfg(feature = "lua")]
mod script;
mod service;
mod session;

pub use blocked::{Blocked, Step};
pub use builder::ServiceBuilder;
pub use line::{LineError, quote, split_line};
pub use number::format_double;
#[cfg(feature = "port")]
pub use port::{Port, PortBuilder, ProtocolError, RequestReader};
pub use reply::{Protocol, Reply};
pub use service::Service;
pub use session::Session;
pub use table::{Arity, Command, Flag};
