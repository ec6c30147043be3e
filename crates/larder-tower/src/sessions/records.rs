//! The strings that hold sessions, in a store or in Redis. An empty one marks a session as ended.
//!
//! No error names a key, since tower-sessions logs errors and a key holds a session's id.

use larder::{Blob, Condition, Store};
#[cfg(feature = "redis")]
use larder_redis::{Command, FromReply, Remote, Script};
use std::fmt::Debug;
use std::time::Duration;
use tower_sessions_core::session_store::{Error, Result};

/// How long a session stays marked as ended. No request that began before should still be running.
const MARK_KEPT: Duration = Duration::from_hours(1);

#[cfg(feature = "redis")]
static SAVE: Script = Script::new(
    "return redis.call('GET', KEYS[1]) == '' or redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])",
);
/// `GETEX` counts as a write, after which a full server lets a script go on. `DEL` does too, but a
/// node whose slot is migrating would then refuse the mark.
#[cfg(feature = "redis")]
static END: Script = Script::new(
    "return redis.call('GETEX', KEYS[1]) and redis.call('SET', KEYS[1], '', 'PX', ARGV[1])",
);

#[derive(Clone, Debug)]
pub(super) enum Records {
    Local(Store),
    #[cfg(feature = "redis")]
    Shared(Remote),
}

impl Records {
    pub(super) async fn get(&self, key: &Blob) -> Result<Option<Blob>> {
        let found = match self {
            Self::Local(store) => local(store.string(key).get()),
            #[cfg(feature = "redis")]
            Self::Shared(remote) => run(remote, Command::new("GET").key(key).read_only()).await,
        };
        Ok(found?.filter(|bytes| !bytes.is_empty()))
    }

    /// Returns false if `key` is taken.
    pub(super) async fn add(&self, key: &Blob, bytes: &[u8], life: Duration) -> Result<bool> {
        match self {
            Self::Local(store) => local(store.string(key).set_if_absent(bytes, life)),
            #[cfg(feature = "redis")]
            Self::Shared(remote) => {
                let set = Command::new("SET").key(key).arg(bytes).args(["NX", "PX"]);
                run(remote, set.arg(life.as_millis())).await
            }
        }
    }

    pub(super) async fn set_unless_ended(
        &self,
        key: &Blob,
        bytes: &[u8],
        life: Duration,
    ) -> Result<()> {
        match self {
            Self::Local(store) => {
                local(store.string(key).set_if(bytes, Condition::not_equal(""), life)).map(drop)
            }
            #[cfg(feature = "redis")]
            Self::Shared(remote) => {
                run(remote, SAVE.call().key(key).arg(bytes).arg(life.as_millis())).await
            }
        }
    }

    /// A key that is missing gets no mark, so forged ids take no memory.
    pub(super) async fn end(&self, key: &Blob) -> Result<()> {
        match self {
            Self::Local(store) => local(store.string(key).set_if_present("", MARK_KEPT)).map(drop),
            #[cfg(feature = "redis")]
            Self::Shared(remote) => {
                run(remote, END.call().key(key).arg(MARK_KEPT.as_millis())).await
            }
        }
    }
}

fn local<T>(result: larder::Result<T>) -> Result<T> {
    result.map_err(|error| failure(error.kind()))
}

#[cfg(feature = "redis")]
async fn run<T: FromReply>(remote: &Remote, command: Command) -> Result<T> {
    remote.run(command).await.map_err(|error| failure(error.kind()))
}

fn failure(kind: impl Debug) -> Error {
    Error::Backend(format!("the store of sessions failed with {kind:?}"))
}
