//! Strings of bytes.

use super::deadline::Deadline;
use super::words;
use crate::remote::Feature;
use crate::{Command, Result, Script};
use larder::{Blob, Condition, Expiry, FromBytes, SetOptions, ToBytes};
use std::ops::RangeBounds;
use xxhash_rust::xxh3::xxh3_64;

static IF_EQUAL: Script = script!("verbs/if_equal");

handle! {
    /// # Examples
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
    /// # let l1 = larder_redis::Tiered::builder(&larder_redis::Remote::in_process(&larder::Store::new())).build();
    /// l1.string("motd").set_with("welcome", std::time::Duration::from_secs(60)).await?;
    /// assert_eq!(l1.string("motd").get().await?.unwrap(), "welcome");
    /// # Ok(()) }
    /// ```
    Str, string, String
}

/// The deadline that `options` give a string.
pub(super) fn deadline_of(options: impl Into<SetOptions>) -> Result<Deadline> {
    match options.into() {
        SetOptions { expiry, retention: None, .. } => Deadline::of(expiry),
        _ => Err(words::unsupported("a key's retention")),
    }
}

impl Str<'_> {
    /// The string.
    #[doc(alias = "GET")]
    pub async fn get(&self) -> Result<Option<Blob>> {
        find!(self, |string| string.get(), self.key.command("GET"))
    }

    /// The string, parsed.
    pub async fn get_as<T: FromBytes>(&self) -> Result<Option<T>> {
        self.key.parse(self.get().await?)
    }

    /// The length in bytes, which is zero for a missing key.
    #[doc(alias = "STRLEN")]
    pub async fn len(&self) -> Result<u64> {
        self.l1.bitmap(self.key.name()).len_bytes().await
    }

    /// Whether the string is empty or missing.
    pub async fn is_empty(&self) -> Result<bool> {
        Ok(self.len().await? == 0)
    }

    /// The bytes of `range` that exist. A negative bound counts from the end.
    #[doc(alias = "GETRANGE")]
    pub async fn get_range(&self, range: impl RangeBounds<i64>) -> Result<Blob> {
        let range = (range.start_bound().cloned(), range.end_bound().cloned());
        self.l1.bitmap(self.key.name()).bytes_in(range).await
    }

    /// The string's 64-bit XXH3 hash, which stands in for it in a [`Condition`].
    pub async fn checksum(&self) -> Result<Option<u64>> {
        Ok(self.get().await?.map(|bytes| xxh3_64(&bytes)))
    }

    /// Makes the key hold `value`, whatever it held, with no deadline.
    #[doc(alias = "SET")]
    pub async fn set(&self, value: impl ToBytes) -> Result<()> {
        self.set_with(value, Expiry::Never).await
    }

    /// [`set`](Self::set) with a deadline.
    #[doc(alias = "SETEX")]
    pub async fn set_with(
        &self,
        value: impl ToBytes,
        options: impl Into<SetOptions>,
    ) -> Result<()> {
        self.set_if(value, Condition::ALWAYS, options).await.map(drop)
    }

    /// [`set_with`](Self::set_with), unless the key exists. Returns whether it set.
    #[doc(alias = "SETNX")]
    pub async fn set_if_absent(
        &self,
        value: impl ToBytes,
        options: impl Into<SetOptions>,
    ) -> Result<bool> {
        self.set_if(value, Condition::ABSENT, options).await
    }

    /// [`set_with`](Self::set_with), if the key exists. Returns whether it set.
    pub async fn set_if_present(
        &self,
        value: impl ToBytes,
        options: impl Into<SetOptions>,
    ) -> Result<bool> {
        self.set_if(value, Condition::PRESENT, options).await
    }

    /// [`set_with`](Self::set_with), if the string is `expected`. Returns whether it set.
    pub async fn compare_and_set(
        &self,
        expected: impl ToBytes,
        value: impl ToBytes,
        options: impl Into<SetOptions>,
    ) -> Result<bool> {
        self.set_if(value, Condition::equal(expected), options).await
    }

    /// [`set_with`](Self::set_with), if the key meets `condition`. Returns whether it set.
    pub async fn set_if(
        &self,
        value: impl ToBytes,
        condition: Condition,
        options: impl Into<SetOptions>,
    ) -> Result<bool> {
        let value = value.to_blob();
        let deadline = self.key.about(deadline_of(options))?;
        match self.plain_set(&value, &condition, deadline) {
            Some(set) => self.key.run(set).await,
            None => Ok(self.set_by_script(&value, &condition, deadline).await?.1),
        }
    }

    /// [`set_with`](Self::set_with), returning the string that was there.
    #[doc(alias = "GETSET")]
    pub async fn get_and_set(
        &self,
        value: impl ToBytes,
        options: impl Into<SetOptions>,
    ) -> Result<Option<Blob>> {
        Ok(self.get_and_set_if(value, Condition::ALWAYS, options).await?.0)
    }

    /// [`set_if`](Self::set_if), returning the string that was there and whether it set.
    pub async fn get_and_set_if(
        &self,
        value: impl ToBytes,
        condition: Condition,
        options: impl Into<SetOptions>,
    ) -> Result<(Option<Blob>, bool)> {
        let value = value.to_blob();
        let deadline = self.key.about(deadline_of(options))?;
        // `GET` and `NX` go together only since Redis 7.0.
        if condition == Condition::Absent && !self.key.supports(Feature::Redis7).await? {
            let call = self.key.call(&IF_EQUAL).args(["missing", "", "SET"]).arg(value);
            return self.key.run(deadline.on_set(call)).await;
        }
        let Some(set) = self.plain_set(&value, &condition, deadline) else {
            return self.set_by_script(&value, &condition, deadline).await;
        };
        let old: Option<Blob> = self.key.run(set.arg("GET")).await?;
        let is_set =
            condition == Condition::Always || old.is_some() == (condition == Condition::Present);
        Ok((old, is_set))
    }

    /// Returns the string and sets when it expires. It asks Redis.
    #[doc(alias = "GETEX")]
    pub async fn get_and_expire(&self, expiry: impl Into<Expiry>) -> Result<Option<Blob>> {
        self.key.run(Deadline::of(expiry)?.on_get(self.key.command("GETEX"))).await
    }

    /// Returns the string and deletes it.
    #[doc(alias = "GETDEL")]
    pub async fn get_and_delete(&self) -> Result<Option<Blob>> {
        self.key.run(self.key.command("GETDEL")).await
    }

    /// Deletes the string if it is `expected`, and returns whether it did.
    pub async fn compare_and_delete(&self, expected: impl ToBytes) -> Result<bool> {
        self.delete_if(Condition::equal(expected)).await
    }

    /// Deletes the key if it meets `condition`, and returns whether it did.
    #[doc(alias = "DELEX")]
    pub async fn delete_if(&self, condition: Condition) -> Result<bool> {
        match condition {
            Condition::Absent => Ok(false),
            Condition::Always | Condition::Present => self.delete().await,
            compared => {
                let (old, holds) = self.by_script(&compared, |call| call.arg("UNLINK")).await?;
                Ok(holds && old.is_some())
            }
        }
    }

    /// Overwrites the string from `offset` on, and returns its length.
    #[doc(alias = "SETRANGE")]
    pub async fn set_range(&self, offset: u64, value: impl ToBytes) -> Result<u64> {
        self.key.run(self.key.command("SETRANGE").arg(offset.min(u32::MAX.into())).arg(value)).await
    }

    /// Adds `value` at the end, and returns the string's length.
    #[doc(alias = "APPEND")]
    pub async fn append(&self, value: impl ToBytes) -> Result<u64> {
        self.key.run(self.key.command("APPEND").arg(value)).await
    }

    /// `None` if the condition has to look at the string.
    fn plain_set(
        &self,
        value: &Blob,
        condition: &Condition,
        deadline: Deadline,
    ) -> Option<Command> {
        let flag = match condition {
            Condition::Always => None,
            Condition::Absent => Some("NX"),
            Condition::Present => Some("XX"),
            _ => return None,
        };
        Some(deadline.on_set(self.key.command("SET").arg(value)).args(flag))
    }

    async fn set_by_script(
        &self,
        value: &Blob,
        condition: &Condition,
        deadline: Deadline,
    ) -> Result<(Option<Blob>, bool)> {
        self.by_script(condition, |call| deadline.on_set(call.arg("SET").arg(value))).await
    }

    /// Runs the command that `add` spells if `condition` holds. Returns the string, and whether it did.
    async fn by_script(
        &self,
        condition: &Condition,
        add: impl Fn(Command) -> Command,
    ) -> Result<(Option<Blob>, bool)> {
        let run = |outcome, bytes: &Blob| {
            let sense = if outcome { "is" } else { "not" };
            self.key.run::<(Option<Blob>, bool)>(add(self
                .key
                .call(&IF_EQUAL)
                .arg(sense)
                .arg(bytes)))
        };
        let (checksum, must_match) = match condition {
            Condition::Equal(bytes) => return run(true, bytes).await,
            Condition::NotEqual(bytes) => return run(false, bytes).await,
            Condition::ChecksumEqual(checksum) => (*checksum, true),
            Condition::ChecksumNotEqual(checksum) => (*checksum, false),
            _ => return self.key.about(Err(words::unsupported("this condition"))),
        };
        // Valkey has no checksums, so the string is fetched, and must not have changed since.
        let mut old: Option<Blob> = self.key.ask(self.key.command("GET")).await?;
        while old.as_ref().is_some_and(|old| xxh3_64(old) == checksum) == must_match {
            let (found, has_run) = match &old {
                Some(old) => run(true, old).await?,
                None => self.key.run(add(self.key.call(&IF_EQUAL).args(["missing", ""]))).await?,
            };
            if has_run {
                return Ok((found, true));
            }
            old = found;
        }
        Ok((old, false))
    }
}
