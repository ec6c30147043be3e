//! What needs no server.

mod cache;
mod locks;
mod queues;
mod remote;
mod verbs;
