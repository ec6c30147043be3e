//! Integers.

use super::string::deadline_of;
use super::{Key, words};
use crate::{Error, ErrorKind, Result, Script};
use larder::{Blob, Expiry, SetOptions};

static TAKE: Script = script!("verbs/take");

handle! {
    /// # Examples
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> larder_redis::Result<()> {
    /// # let l1 = larder_redis::Tiered::builder(&larder_redis::Remote::in_process(&larder::Store::new())).build();
    /// l1.counter("stock").incr(5).await?;
    /// assert_eq!(l1.counter("stock").take(2).await?, 3);
    /// # Ok(()) }
    /// ```
    Counter, counter, String
}

impl Counter<'_> {
    /// The count, which is zero for a missing key.
    pub async fn get(&self) -> Result<i64> {
        let through = || async {
            let count: Option<i64> = self.key.ask(self.key.command("GET")).await?;
            Ok(count.unwrap_or(0))
        };
        self.read_or(|counter| counter.get(), through).await
    }

    /// Makes the key hold `count`, whatever it held, with no deadline.
    pub async fn set(&self, count: i64) -> Result<()> {
        self.set_with(count, Expiry::Never).await
    }

    /// [`set`](Self::set) with a deadline.
    pub async fn set_with(&self, count: i64, options: impl Into<SetOptions>) -> Result<()> {
        let deadline = self.key.about(deadline_of(options))?;
        self.key.run(deadline.on_set(self.key.command("SET").arg(count))).await
    }

    /// Adds `delta`, which may be negative, and returns the new count.
    #[doc(alias = "INCR", alias = "INCRBY", alias = "DECRBY")]
    pub async fn incr(&self, delta: i64) -> Result<i64> {
        self.key.run(self.key.command("INCRBY").arg(delta)).await
    }

    /// Adds `delta` to the number that the string spells, and returns the sum.
    #[doc(alias = "INCRBYFLOAT")]
    pub async fn incr_float(&self, delta: f64) -> Result<f64> {
        let delta = self.key.about(words::number("the increment", delta))?;
        self.key.run(self.key.command("INCRBYFLOAT").arg(delta)).await
    }

    /// Subtracts `amount` if that much is there, and returns what is left.
    pub async fn take(&self, amount: u64) -> Result<i64> {
        take(&self.key, None, amount).await
    }
}

/// Takes from the counter at `key`, or from a field of the hash there.
pub(super) async fn take(key: &Key<'_>, field: Option<Blob>, amount: u64) -> Result<i64> {
    let (is_taken, count): (bool, i64) = key.run(key.call(&TAKE).arg(amount).args(field)).await?;
    if is_taken {
        return Ok(count.saturating_sub_unsigned(amount));
    }
    let cause = format!("{amount} cannot be taken from {count}");
    key.about(Err(Error::new(ErrorKind::Insufficient, cause)))
}
