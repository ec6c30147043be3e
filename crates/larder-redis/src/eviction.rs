//! Servers that may evict any key. Locks, queues and idempotency keys are kept off them.

use crate::{Command, Error, ErrorKind, FromReply, Remote, Result};
use larder::{Eviction, Store};

/// What a call does on such a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Risk {
    Refused,
    Accepted,
}

impl Risk {
    /// Tells a script whether to look at the server's policy.
    pub(crate) fn word(self) -> &'static str {
        if self == Self::Refused { "check" } else { "" }
    }
}

/// Runs a script that has been given the [`word`](Risk::word) of `risk`.
pub(crate) async fn run<T: FromReply>(remote: &Remote, risk: Risk, call: Command) -> Result<T> {
    // A store does not tell a script its policy.
    if risk == Risk::Refused
        && remote.local_store().is_some_and(|store| store.eviction() == Eviction::AnyKey)
    {
        return Err(refusal("Eviction::AnyKey"));
    }
    remote.run(call).await.map_err(|error| {
        if error.code() != Some("EVICTS") {
            return error;
        }
        let refusal = refusal(error.to_string().rsplit(' ').next().unwrap_or_default());
        error.key().into_iter().fold(refusal, Error::on_key)
    })
}

/// Tells a script whether the store that answers in process may evict any key.
pub(crate) fn reach(remote: &Remote) -> &'static str {
    match remote.local_store().map(Store::eviction) {
        Some(Eviction::AnyKey) => "any",
        Some(_) => "some",
        None => "",
    }
}

fn refusal(policy: &str) -> Error {
    let cause = format!(
        "under the policy {policy}, a held lock, a queued job or an operation's result may be \
         evicted: set maxmemory-policy to noeviction or a volatile-* policy, or call \
         `accept_eviction`"
    );
    Error::new(ErrorKind::Unsupported, cause)
}
