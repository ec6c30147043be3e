//! Fields with values.

use super::deadline::{Deadline, Expirable};
use super::{counter, words};
use crate::remote::Feature;
use crate::{Command, Reply, Result, Script};
use larder::{Blob, Cursor, Expiry, FromBytes, Page, Timestamp, ToBytes, Ttl, When};

static FIELDS: Script = script!("verbs/fields", "migration");
static INCR_IF_PRESENT: Script = script!("verbs/incr_if_present");

handle! {
    /// # Examples
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
    /// # let l1 = larder_redis::Tiered::builder(&larder_redis::Remote::in_process(&larder::Store::new())).build();
    /// let ann = l1.hash(("player", "ann"));
    /// ann.set_many([("level", 3), ("gold", 90)]).await?;
    /// assert_eq!(ann.get_as::<u32>("gold").await?, Some(90));
    /// # Ok(()) }
    /// ```
    Hash, hash, Hash
}

impl Hash<'_> {
    /// How many fields there are.
    #[doc(alias = "HLEN")]
    pub async fn len(&self) -> Result<usize> {
        read!(self, |hash| hash.len(), self.key.command("HLEN"))
    }

    /// Whether there are no fields.
    pub async fn is_empty(&self) -> Result<bool> {
        Ok(self.len().await? == 0)
    }

    /// Whether `field` is there.
    #[doc(alias = "HEXISTS")]
    pub async fn contains(&self, field: impl ToBytes) -> Result<bool> {
        let field = field.to_blob();
        read!(self, |hash| hash.contains(&field), self.key.command("HEXISTS").arg(&field))
    }

    /// The value of `field`.
    #[doc(alias = "HGET")]
    pub async fn get(&self, field: impl ToBytes) -> Result<Option<Blob>> {
        let field = field.to_blob();
        find!(self, |hash| hash.get(&field), self.key.command("HGET").arg(&field))
    }

    /// The value of `field`, parsed.
    pub async fn get_as<T: FromBytes>(&self, field: impl ToBytes) -> Result<Option<T>> {
        self.key.parse(self.get(field).await?)
    }

    /// The value of each of `fields`.
    #[doc(alias = "HMGET")]
    pub async fn get_many(
        &self,
        fields: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<Option<Blob>>> {
        let fields = words::blobs(fields);
        if fields.is_empty() {
            return self.len().await.map(|_| Vec::new());
        }
        read!(self, |hash| hash.get_many(&fields), self.key.command("HMGET").args(&fields))
    }

    /// Every field with its value.
    #[doc(alias = "HGETALL")]
    pub async fn get_all(&self) -> Result<Vec<(Blob, Blob)>> {
        read!(self, |hash| hash.get_all(), self.key.command("HGETALL"))
    }

    /// Every field.
    #[doc(alias = "HKEYS")]
    pub async fn fields(&self) -> Result<Vec<Blob>> {
        read!(self, |hash| hash.fields(), self.key.command("HKEYS"))
    }

    /// Every value.
    #[doc(alias = "HVALS")]
    pub async fn values(&self) -> Result<Vec<Blob>> {
        read!(self, |hash| hash.values(), self.key.command("HVALS"))
    }

    /// The length in bytes of the value of `field`, or 0 if it is missing.
    #[doc(alias = "HSTRLEN")]
    pub async fn value_len(&self, field: impl ToBytes) -> Result<usize> {
        let field = field.to_blob();
        read!(self, |hash| hash.value_len(&field), self.key.command("HSTRLEN").arg(&field))
    }

    /// A field at random, with its value.
    #[doc(alias = "HRANDFIELD")]
    pub async fn random(&self) -> Result<Option<(Blob, Blob)>> {
        Ok(self.random_many(1).await?.pop())
    }

    /// `count` different fields at random, or all if there are fewer.
    pub async fn random_many(&self, count: usize) -> Result<Vec<(Blob, Blob)>> {
        read!(self, |hash| hash.random_many(count), self.picks(words::count(count).into()))
    }

    /// `count` independent picks, up to 2^24.
    pub async fn random_with_repeats(&self, count: usize) -> Result<Vec<(Blob, Blob)>> {
        let repeats = self.key.about(words::repeats(count))?;
        read!(self, |hash| hash.random_with_repeats(count), self.picks(repeats))
    }

    /// About `count` fields from `cursor` on. It asks Redis.
    #[doc(alias = "HSCAN")]
    pub async fn scan_page(&self, cursor: Cursor, count: usize) -> Result<Page<(Blob, Blob)>> {
        self.scan_page_with(cursor, count, "*").await
    }

    /// [`scan_page`](Self::scan_page), keeping only fields that match the glob `pattern`.
    pub async fn scan_page_with(
        &self,
        cursor: Cursor,
        count: usize,
        pattern: impl ToBytes,
    ) -> Result<Page<(Blob, Blob)>> {
        let scan = words::scan(self.key.command("HSCAN"), cursor, count, pattern);
        let (next, items): (_, Reply) = self.key.ask(scan).await?;
        Ok(words::page(next, items.into_pairs()?))
    }

    fn picks(&self, count: i64) -> Command {
        self.key.command("HRANDFIELD").arg(count).arg("WITHVALUES")
    }
}

/// Writes.
impl Hash<'_> {
    /// Sets `field`, with no deadline, and returns whether it is new.
    #[doc(alias = "HSET")]
    pub async fn set(&self, field: impl ToBytes, value: impl ToBytes) -> Result<bool> {
        self.key.run(self.key.command("HSET").arg(field).arg(value)).await
    }

    /// [`set`](Self::set) with a deadline for the field.
    pub async fn set_with(
        &self,
        field: impl ToBytes,
        value: impl ToBytes,
        expiry: impl Into<Expiry>,
    ) -> Result<bool> {
        Ok(self.set_many_with([(field, value)], expiry).await? > 0)
    }

    /// [`set_with`](Self::set_with), unless `field` exists. Returns whether it set.
    #[doc(alias = "HSETNX")]
    pub async fn set_if_absent(
        &self,
        field: impl ToBytes,
        value: impl ToBytes,
        expiry: impl Into<Expiry>,
    ) -> Result<bool> {
        match Deadline::of(expiry)? {
            // Older servers have this command, and not the other.
            Deadline::Never => self.key.run(self.key.command("HSETNX").arg(field).arg(value)).await,
            deadline => self.set_if("FNX", words::flat_pairs([(field, value)]), deadline).await,
        }
    }

    /// [`set_with`](Self::set_with), if `field` exists. Returns whether it set.
    pub async fn set_if_present(
        &self,
        field: impl ToBytes,
        value: impl ToBytes,
        expiry: impl Into<Expiry>,
    ) -> Result<bool> {
        self.set_many_if_present([(field, value)], expiry).await
    }

    /// Sets each field, with no deadline, and returns how many are new.
    #[doc(alias = "HMSET")]
    pub async fn set_many(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
    ) -> Result<usize> {
        self.key.run_on_all("HSET", words::flat_pairs(pairs), "HLEN").await
    }

    /// [`set_many`](Self::set_many) with a deadline for each field.
    #[doc(alias = "HSETEX")]
    pub async fn set_many_with(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
        expiry: impl Into<Expiry>,
    ) -> Result<usize> {
        let (pairs, deadline) = (words::flat_pairs(pairs), Deadline::of(expiry)?);
        if pairs.is_empty() || matches!(deadline, Deadline::Never) {
            return self.key.run_on_all("HSET", pairs, "HLEN").await;
        }
        if !self.key.supports(Feature::FieldExpiryOptions).await? {
            return self.key.run(self.by_script("SET", deadline).await?.args(pairs)).await;
        }
        let mut fields = Vec::from_iter(pairs.iter().step_by(2).cloned());
        fields.sort_unstable();
        fields.dedup();
        let before = self.key.command("HTTL").arg("FIELDS").arg(fields.len()).args(fields);
        let set = with_pairs(deadline.on_set(self.key.command("HSETEX")), pairs);
        let (ttls, ()): (Vec<i64>, ()) = self.key.atomic([before, set]).await?;
        Ok(ttls.into_iter().filter(|&ttl| ttl == -2).count())
    }

    /// [`set_many_with`](Self::set_many_with), if none of the fields exists. Returns whether it set.
    pub async fn set_many_if_absent(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
        expiry: impl Into<Expiry>,
    ) -> Result<bool> {
        self.set_if("FNX", words::flat_pairs(pairs), Deadline::of(expiry)?).await
    }

    /// [`set_many_with`](Self::set_many_with), if all of the fields exist. Returns whether it set.
    pub async fn set_many_if_present(
        &self,
        pairs: impl IntoIterator<Item = (impl ToBytes, impl ToBytes)>,
        expiry: impl Into<Expiry>,
    ) -> Result<bool> {
        self.set_if("FXX", words::flat_pairs(pairs), Deadline::of(expiry)?).await
    }

    /// Removes `field`, and returns whether it was there.
    #[doc(alias = "HDEL")]
    pub async fn remove(&self, field: impl ToBytes) -> Result<bool> {
        self.key.run(self.key.command("HDEL").arg(field)).await
    }

    /// Removes `fields`, and returns how many were there.
    pub async fn remove_many(&self, fields: impl IntoIterator<Item: ToBytes>) -> Result<usize> {
        self.key.run_on_all("HDEL", words::blobs(fields), "HLEN").await
    }

    /// Removes `field`, and returns its value.
    pub async fn get_and_delete(&self, field: impl ToBytes) -> Result<Option<Blob>> {
        Ok(self.get_and_delete_many([field]).await?.pop().flatten())
    }

    /// Removes each of `fields`, and returns their values.
    #[doc(alias = "HGETDEL")]
    pub async fn get_and_delete_many(
        &self,
        fields: impl IntoIterator<Item: ToBytes>,
    ) -> Result<Vec<Option<Blob>>> {
        let command = if self.key.supports(Feature::FieldGetAndDelete).await? {
            self.key.command("HGETDEL")
        } else {
            self.by_script("GETDEL", Deadline::Keep).await?
        };
        self.get_and(command, words::blobs(fields)).await
    }

    /// Returns the value of `field`, and sets when the field expires.
    pub async fn get_and_expire(
        &self,
        field: impl ToBytes,
        expiry: impl Into<Expiry>,
    ) -> Result<Option<Blob>> {
        Ok(self.get_and_expire_many([field], expiry).await?.pop().flatten())
    }

    /// Returns the value of each of `fields`, and sets when they expire.
    #[doc(alias = "HGETEX")]
    pub async fn get_and_expire_many(
        &self,
        fields: impl IntoIterator<Item: ToBytes>,
        expiry: impl Into<Expiry>,
    ) -> Result<Vec<Option<Blob>>> {
        let deadline = Deadline::of(expiry)?;
        let command = if self.key.supports(Feature::FieldExpiryOptions).await? {
            deadline.on_get(self.key.command("HGETEX"))
        } else {
            self.by_script("GET", deadline).await?
        };
        self.get_and(command, words::blobs(fields)).await
    }

    /// Adds `delta` to the integer in `field`, which starts at zero, and returns the sum.
    #[doc(alias = "HINCRBY")]
    pub async fn incr(&self, field: impl ToBytes, delta: i64) -> Result<i64> {
        self.key.run(self.key.command("HINCRBY").arg(field).arg(delta)).await
    }

    /// [`incr`](Self::incr), if `field` exists.
    pub async fn incr_if_present(&self, field: impl ToBytes, delta: i64) -> Result<Option<i64>> {
        self.key.run(self.key.call(&INCR_IF_PRESENT).arg(field).arg(delta)).await
    }

    /// Subtracts `amount` from the integer in `field` if that much is there, and returns the rest.
    pub async fn take(&self, field: impl ToBytes, amount: u64) -> Result<i64> {
        counter::take(&self.key, Some(field.to_blob()), amount).await
    }

    /// Adds `delta` to the number in `field`, which starts at zero, and returns the sum.
    #[doc(alias = "HINCRBYFLOAT")]
    pub async fn incr_float(&self, field: impl ToBytes, delta: f64) -> Result<f64> {
        let delta = self.key.about(words::number("the increment", delta))?;
        self.key.run(self.key.command("HINCRBYFLOAT").arg(field).arg(delta)).await
    }

    async fn set_if(&self, flag: &str, pairs: Vec<Blob>, deadline: Deadline) -> Result<bool> {
        if pairs.is_empty() {
            return self.len().await.map(|_| true);
        }
        if !self.key.supports(Feature::FieldExpiryOptions).await? {
            return self.key.run(self.by_script(flag, deadline).await?.args(pairs)).await;
        }
        self.key.run(with_pairs(deadline.on_set(self.key.command("HSETEX").arg(flag)), pairs)).await
    }

    async fn get_and(&self, command: Command, fields: Vec<Blob>) -> Result<Vec<Option<Blob>>> {
        if fields.is_empty() {
            return self.get_many(fields).await;
        }
        let command =
            if command.is_script() { command } else { command.arg("FIELDS").arg(fields.len()) };
        self.key.run(command.args(fields)).await
    }

    /// The start of a call that stands in for `HSETEX`, `HGETEX` or `HGETDEL`.
    async fn by_script(&self, verb: &str, deadline: Deadline) -> Result<Command> {
        let (is_read, has_deadlines) =
            (verb.starts_with("GET"), self.key.supports(Feature::FieldDeadlines).await?);
        let (change, millis) = match deadline {
            Deadline::Never if is_read && has_deadlines => ("HPERSIST", 0),
            Deadline::Keep if !is_read && has_deadlines => ("KEEP", 0),
            Deadline::Never | Deadline::Keep => ("", 0),
            _ if !has_deadlines => return self.key.about(Err(Feature::FieldDeadlines.lack())),
            Deadline::InMillis(millis) => ("HPEXPIRE", millis),
            Deadline::AtMillis(millis) => ("HPEXPIREAT", millis),
        };
        Ok(self.key.call(&FIELDS).args([verb, change]).arg(millis))
    }
}

fn with_pairs(command: Command, pairs: Vec<Blob>) -> Command {
    command.arg("FIELDS").arg(pairs.len() / 2).args(pairs)
}

/// Deadlines of fields. Each asks Redis, and setting one needs Redis 7.4 or Valkey 9.0.
impl Hash<'_> {
    /// Sets when `field` expires, and returns whether it exists.
    #[doc(alias = "HEXPIRE", alias = "HPEXPIRE")]
    pub async fn expire_field(
        &self,
        field: impl ToBytes,
        expiry: impl Into<Expiry>,
    ) -> Result<bool> {
        self.expire_field_with(field, expiry, When::Always).await
    }

    /// Sets when `field` expires if `when` allows, and returns whether it did. Redis has no
    /// [`When::PresentAndLess`] for this.
    pub async fn expire_field_with(
        &self,
        field: impl ToBytes,
        expiry: impl Into<Expiry>,
        when: When,
    ) -> Result<bool> {
        self.key.about(self.field(field).expire(Deadline::of(expiry)?, when).await)
    }

    /// Removes the deadline of `field`, and returns whether it had one.
    #[doc(alias = "HPERSIST")]
    pub async fn persist_field(&self, field: impl ToBytes) -> Result<bool> {
        self.expire_field_with(field, Expiry::Never, When::Present).await
    }

    /// How long `field` has left.
    #[doc(alias = "HTTL", alias = "HPTTL")]
    pub async fn field_ttl(&self, field: impl ToBytes) -> Result<Ttl> {
        self.field(field).ttl().await
    }

    /// When `field` expires by the server's clock, if it exists and has a deadline.
    #[doc(alias = "HPEXPIRETIME")]
    pub async fn field_deadline(&self, field: impl ToBytes) -> Result<Option<Timestamp>> {
        self.field(field).deadline().await
    }

    fn field(&self, field: impl ToBytes) -> Expirable<'_> {
        Expirable { key: &self.key, field: Some(field.to_blob()) }
    }
}
