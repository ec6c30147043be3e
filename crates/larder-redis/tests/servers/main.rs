//! What needs real servers.

mod cache;
mod locks;
mod queues;
mod remote;
mod verbs;
