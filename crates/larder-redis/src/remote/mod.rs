//! The way to Redis: commands, scripts and subscriptions, over the network or in process.
//!
//! - Replies have RESP3's shapes. Decode into [`Reply`] to see them as they are.
//! - Every key of a command that is not `read_only` is dropped from each L1 over this `Remote` when
//!   the call ends, however it ends. So a writer reads its own writes, scripts included.
//! - Such a command is never sent twice: a lost answer is [`ErrorKind::FateUnknown`].
//!   [`Error::is_outage`] covers that and [`ErrorKind::Unavailable`].
//! - A lease is noted with `hold` before it is asked for, and work in the background is a duty, so
//!   that [`Remote::close`] sees both through.
//! - To wait without polling: listen, then try, then wait for a notice, and try again after a gap
//!   too. Scripts wake listeners with `PUBLISH`, which reaches every node of a cluster.
//!
//! [`Error::is_outage`]: crate::Error::is_outage
//! [`ErrorKind::FateUnknown`]: crate::ErrorKind::FateUnknown
//! [`ErrorKind::Unavailable`]: crate::ErrorKind::Unavailable

mod builder;
mod cancellation;
mod capabilities;
mod client;
mod closing;
mod cluster;
mod coherence;
mod command;
mod credentials;
mod dispatch;
mod handshake;
mod holdings;
#[cfg(feature = "in-process")]
mod in_process;
mod lifecycle;
mod link;
mod listener;
mod network;
mod node;
mod peek;
mod pop;
mod relay;
mod reply;
mod request;
mod returns;
mod routes;
mod sanitizer;
mod sentinel;
mod socket;
mod subscriber;
mod target;
mod timing;
mod topic;
mod transaction;

pub use builder::RemoteBuilder;
pub use capabilities::L1Off;
pub use client::Remote;
pub use command::{Command, Script};
pub use credentials::Credentials;
pub use reply::{FromReply, Reply};

pub(crate) use capabilities::Feature;
pub(crate) use closing::Holding;
pub(crate) use coherence::{Coherence, Freshness, Observer, cluster_slot, hash_tag};
pub(crate) use listener::Listener;
pub(crate) use peek::{leave_process, peek};
pub(crate) use pop::seconds;
pub(crate) use request::Request;
pub(crate) use topic::{Notice, Topic};
