//! Connections, and ways to wait for a server.

use larder_redis::{Remote, RemoteBuilder, Tiered};
use larder_test_servers::Server;
use std::time::{Duration, Instant};

pub(crate) type Outcome<T = ()> = anyhow::Result<T>;

/// No heartbeat and no timeout comes between the steps of a test, however loaded the machine.
pub(crate) fn unhurried(url: &str) -> RemoteBuilder {
    Remote::builder(url)
        .timeout(Duration::from_secs(60))
        .max_staleness(Duration::from_secs(3_600))
        .max_backoff(Duration::from_millis(20))
}

/// For the tests of heartbeats and timeouts.
pub(crate) fn hasty(url: &str) -> RemoteBuilder {
    unhurried(url).timeout(Duration::from_secs(1)).max_staleness(BOUND)
}

pub(crate) const BOUND: Duration = Duration::from_millis(200);

/// A short timeout can strike while connecting, on a loaded machine.
pub(crate) async fn connect(builder: RemoteBuilder) -> Remote {
    until("it connects", async || builder.clone().connect().await.ok()).await
}

pub(crate) async fn l1_under(url: &str) -> Outcome<Tiered> {
    Ok(Tiered::builder(&unhurried(url).connect().await?).build())
}

pub(crate) async fn until<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = attempt().await {
            return found;
        }
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

/// Reads the string at `key` until L1 has it as `value`; where L1 is off, until Redis has.
pub(crate) async fn until_copied(l1: &Tiered, key: &str, value: &str) {
    until("the key is copied", async || {
        let read = l1.string(key).get().await.ok()?;
        let copy =
            if l1.stats().off.is_some() { read } else { l1.peek(l1.string(key).get()).ok()?? };
        copy.filter(|copy| copy == value)
    })
    .await;
}

/// A number that `INFO` shows after `label`, or 0.
pub(crate) fn info(server: &Server, label: &str) -> u64 {
    let info: String = server.run(&["INFO", "everything"]);
    let rest = info.split_once(label).map_or("0", |(_, rest)| rest);
    rest.split(|c: char| !c.is_ascii_digit()).next().and_then(|n| n.parse().ok()).unwrap()
}

pub(crate) fn calls(server: &Server, command: &str) -> u64 {
    info(server, &format!("cmdstat_{command}:calls="))
}
