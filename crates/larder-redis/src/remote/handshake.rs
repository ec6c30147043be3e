//! Asking a server what it is and what it allows.

use super::capabilities::{Capabilities, Feature, L1Off, Version};
use super::link::Link;
use super::target::Address;
use crate::{ErrorKind, Reply, Result};
use std::time::Duration;

/// What a server says of itself.
pub(super) struct Greeting {
    pub(super) mode: String,
    pub(super) is_replica: bool,
    /// The server's number for this connection.
    pub(super) client_id: String,
    version: Version,
}

/// This is the heartbeat too. Unlike `PING`, it is answered after a failed save and to any user, and
/// it shows a primary that has been demoted.
pub(super) async fn greet(link: &Link, address: &Address, patience: Duration) -> Result<Greeting> {
    let facts: Vec<(String, Reply)> = link.ask(address, patience, &["HELLO", "3"]).await?;
    let fact = |wanted| {
        let found = facts.iter().find(|(name, _)| name == wanted);
        found.and_then(|(_, value)| value.clone().decode::<String>().ok()).unwrap_or_default()
    };
    Ok(Greeting {
        mode: fact("mode"),
        is_replica: fact("role") == "replica",
        client_id: fact("id"),
        version: Version::new(&fact("server"), &fact("version")),
    })
}

/// Starts tracking if that is safe and allowed, and tries what else a server or a user may lack.
pub(super) async fn negotiate(
    link: &Link,
    address: &Address,
    patience: Duration,
    Greeting { version, client_id, .. }: Greeting,
) -> Result<Capabilities> {
    let l1_off = if version.has(Feature::Redis7) {
        let commands = [&["CLIENT", "TRACKING", "ON", "OPTIN"][..], &["CLIENT", "CACHING", "YES"]];
        let [tracking, caching] = link.ask_each(address, patience, commands).await?;
        is_refused(tracking.and(caching))?.then_some(L1Off::TrackingRefused)
    } else {
        Some(L1Off::OldServer)
    };
    let commands = [&["PING"][..], &["CLIENT", "UNBLOCK", &client_id], &["MULTI"], &["EXEC"]];
    let [ping, unblock, multi, _] = link.ask_each(address, patience, commands).await?;
    // A server that is still loading its data is an outage. One that cannot save still serves reads.
    is_refused(ping)?;
    let has_field_deadlines = version.has(Feature::FieldDeadlines) || {
        let [bare] = link.ask_each(address, patience, [&["HPTTL"]]).await?;
        bare.is_err_and(|error| error.kind() == ErrorKind::InvalidArgument)
    };
    Ok(Capabilities {
        version,
        has_field_deadlines,
        l1_off,
        refuses_multi: is_refused(multi)?,
        refuses_unblock: is_refused(unblock)?,
    })
}

/// An outage says nothing of what is allowed.
fn is_refused(reply: Result<Reply>) -> Result<bool> {
    match reply {
        Err(error) if error.is_outage() => Err(error),
        reply => Ok(reply.is_err()),
    }
}
