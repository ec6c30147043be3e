//! A key of any type, which every typed handle wraps.

use super::deadline::{Deadline, Expirable};
use super::words;
use crate::remote::Feature;
use crate::{Command, FromReply, Remote, Result, Script};
use larder::{Blob, Expiry, FromBytes, Kind, Timestamp, ToBytes, Ttl, When};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::fmt;

/// A [`larder::Key`] in Redis, whatever it holds. Each of its methods takes a round trip.
///
/// # Errors
/// The methods of all handles fail as those of a store do, with the same kinds, and as
/// [`Remote::run`] does. What Redis cannot do, such as a deadline on a sorted set's member, is
/// [`Unsupported`](crate::ErrorKind::Unsupported). So is what needs a newer server, whose version the
/// error names. In a cluster, the keys of one call must share a slot.
#[derive(Clone)]
#[must_use = "a handle does nothing until a method is called"]
pub struct Key<'a> {
    pub(super) remote: Cow<'a, Remote>,
    name: SmallVec<[u8; 48]>,
}

impl<'a> Key<'a> {
    #[inline]
    pub(super) fn new(remote: &'a Remote, name: impl ToBytes) -> Self {
        Self { remote: Cow::Borrowed(remote), name: name.with_bytes(SmallVec::from_slice) }
    }

    /// The key's bytes.
    #[inline]
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// Whether the key exists.
    #[doc(alias = "EXISTS")]
    pub async fn exists(&self) -> Result<bool> {
        self.ask(self.command("EXISTS")).await
    }

    /// The type of the key's value. A module's own type is `Unsupported`.
    #[doc(alias = "TYPE")]
    pub async fn kind(&self) -> Result<Option<Kind>> {
        Ok(Some(match self.ask::<String>(self.command("TYPE")).await?.as_str() {
            "none" => return Ok(None),
            "string" => Kind::String,
            "hash" => Kind::Hash,
            "list" => Kind::List,
            "set" => Kind::Set,
            "zset" => Kind::Zset,
            "stream" => Kind::Stream,
            other => {
                let cause = format!("its type {other:?} has no handle");
                return self.about(Err(crate::Error::new(crate::ErrorKind::Unsupported, cause)));
            }
        }))
    }

    /// Deletes the key, and returns whether it existed.
    #[doc(alias = "DEL", alias = "UNLINK")]
    pub async fn delete(&self) -> Result<bool> {
        self.run(self.command("UNLINK")).await
    }

    /// Sets when the key expires, and returns whether it exists.
    #[doc(alias = "EXPIRE", alias = "PEXPIRE")]
    pub async fn expire(&self, expiry: impl Into<Expiry>) -> Result<bool> {
        self.expire_with(expiry, When::Always).await
    }

    /// Sets when the key expires if it exists and `when` allows, and returns whether it did.
    pub async fn expire_with(&self, expiry: impl Into<Expiry>, when: When) -> Result<bool> {
        self.whole().expire(Deadline::of(expiry)?, when).await
    }

    /// Removes the key's deadline, and returns whether it had one.
    #[doc(alias = "PERSIST")]
    pub async fn persist(&self) -> Result<bool> {
        self.expire_with(Expiry::Never, When::Present).await
    }

    /// How long the key has left.
    #[doc(alias = "TTL", alias = "PTTL")]
    pub async fn ttl(&self) -> Result<Ttl> {
        self.whole().ttl().await
    }

    /// When the key expires by the server's clock, if it exists and has a deadline.
    #[doc(alias = "PEXPIRETIME")]
    pub async fn deadline(&self) -> Result<Option<Timestamp>> {
        self.whole().deadline().await
    }

    /// Moves the value to `target`, replacing what is there.
    #[doc(alias = "RENAME")]
    pub async fn rename(&self, target: impl ToBytes) -> Result<()> {
        self.run(self.command("RENAME").key(target)).await
    }

    /// [`rename`](Self::rename), unless `target` exists. Returns whether it moved.
    #[doc(alias = "RENAMENX")]
    pub async fn rename_if_absent(&self, target: impl ToBytes) -> Result<bool> {
        self.run(self.command("RENAMENX").key(target)).await
    }

    /// Copies the value to `target`, replacing what is there. Returns whether this key exists.
    #[doc(alias = "COPY")]
    pub async fn copy_to(&self, target: impl ToBytes) -> Result<bool> {
        self.run(self.command("COPY").key(target).arg("REPLACE")).await
    }

    /// [`copy_to`](Self::copy_to), unless `target` exists. Returns whether it copied.
    pub async fn copy_to_if_absent(&self, target: impl ToBytes) -> Result<bool> {
        self.run(self.command("COPY").key(target)).await
    }

    /// A handle that borrows nothing.
    pub fn into_owned(self) -> Key<'static> {
        Key { remote: Cow::Owned(self.remote.into_owned()), name: self.name }
    }

    fn whole(&self) -> Expirable<'_> {
        Expirable { key: self, field: None }
    }
}

/// What the typed handles build on.
impl Key<'_> {
    pub(super) fn command(&self, name: &str) -> Command {
        Command::new(name).key(self.name())
    }

    pub(super) fn call(&self, script: &Script) -> Command {
        script.call().key(self.name())
    }

    pub(super) async fn supports(&self, feature: Feature) -> Result<bool> {
        self.remote.supports(self.name(), feature).await
    }

    pub(super) async fn require(&self, feature: Feature) -> Result<()> {
        if self.supports(feature).await? { Ok(()) } else { self.about(Err(feature.lack())) }
    }

    /// This key, and then `others`.
    pub(super) fn and(&self, others: impl IntoIterator<Item: ToBytes>) -> Vec<Blob> {
        [vec![self.name().into()], words::blobs(others)].concat()
    }

    pub(super) async fn run<T: FromReply>(&self, command: Command) -> Result<T> {
        self.remote.run(command).await
    }

    pub(super) async fn ask<T: FromReply>(&self, command: Command) -> Result<T> {
        self.remote.run(command.read_only()).await
    }

    pub(super) async fn atomic<T: FromReply, const N: usize>(
        &self,
        commands: [Command; N],
    ) -> Result<T> {
        self.remote.atomic(commands).await
    }

    /// Runs `name` on `items`. Redis refuses to be given none, so `otherwise` then only checks the
    /// key's type.
    pub(super) async fn run_on_all<T: FromReply + Default>(
        &self,
        name: &str,
        items: Vec<Blob>,
        otherwise: &str,
    ) -> Result<T> {
        if items.is_empty() {
            return self.ask(self.command(otherwise)).await.map(|()| T::default());
        }
        self.run(self.command(name).args(items)).await
    }

    /// Names this key in an error that arose on this machine.
    pub(super) fn about<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| error.on_key(self.name()))
    }

    pub(super) fn parse<T: FromBytes>(&self, bytes: Option<Blob>) -> Result<Option<T>> {
        self.about(bytes.map(|bytes| T::from_bytes(&bytes)).transpose().map_err(Into::into))
    }
}

impl fmt::Debug for Key<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Key").field(&Blob::from(self.name())).finish()
    }
}
