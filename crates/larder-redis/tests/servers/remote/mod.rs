//! `Remote` and the engine of `Tiered`, against real servers.

mod cluster;
mod commands;
mod connecting;
mod filling;
mod outages;
mod sentinel;
mod tour;
mod versions;
