//! Two instances of a web service that share logins, a rate limit and cached rows.
//!
//! `cargo run --example web` needs no server. With `REDIS_URL` set, the instances share that Redis.

mod catalog;
#[cfg(test)]
mod client;
mod service;
#[cfg(test)]
mod tests;

use anyhow::Result;
use catalog::Catalog;
use larder::Store;
use larder_redis::Remote;
use service::Instance;
use std::sync::Arc;

/// Each instance has connections of its own, as it would on its own machine. It starts even if
/// Redis is down.
fn connect(redis_url: Option<&str>, stand_in: &Store) -> larder_redis::Result<Remote> {
    match redis_url {
        Some(url) => Remote::builder(url).connect_lazy(),
        None => Ok(Remote::in_process(stand_in)),
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let (redis_url, stand_in) = (std::env::var("REDIS_URL").ok(), Store::new());
    let catalog = Arc::new(Catalog::new());
    let start =
        async || Instance::start(connect(redis_url.as_deref(), &stand_in)?, catalog.clone()).await;
    let instances = [start().await?, start().await?];
    let [one, other] = instances.each_ref().map(|instance| instance.address);
    println!(
        "Log in at one instance, and the other knows you:
  curl -c cookies -X POST http://{one}/login/ann
  curl -b cookies http://{other}/me
A product is read from the database once, and a new price shows at both:
  curl http://{one}/products/1 http://{other}/products/1
  curl -b cookies -X PUT http://{one}/products/1/price/450
An address may make {} requests a minute to the two together. Ctrl-C ends this.",
        service::REQUESTS_A_MINUTE
    );
    tokio::signal::ctrl_c().await?;
    for instance in instances {
        instance.stop().await?;
    }
    println!("\nReads of the database: {}", catalog.reads());
    Ok(())
}
