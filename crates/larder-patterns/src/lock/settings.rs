//! What a lock's builder collects, here and in `larder-redis`.

use crate::limiter::{checked_count, checked_millis};
use larder::{Blob, Error, ErrorKind, Result};
use std::time::Duration;

const LONGEST_OWNER_BYTES: usize = 1_024;

/// How a lock is taken.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockAccess {
    Exclusive,
    Shared,
    /// Shared, by this many at most.
    Permits(u64),
}

impl LockAccess {
    /// Starts the entries of those who take the lock this way.
    pub fn letter(self) -> &'static str {
        if self == Self::Exclusive { "w" } else { "r" }
    }
}

#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct LockSettings {
    pub name: Blob,
    pub lease: Duration,
    pub renews: bool,
    pub owner: Option<Blob>,
    pub is_fair: bool,
    pub access: LockAccess,
}

impl LockSettings {
    pub fn new(name: Blob) -> Self {
        Self {
            name,
            lease: Duration::from_secs(30),
            renews: true,
            owner: None,
            is_fair: false,
            access: LockAccess::Exclusive,
        }
    }

    /// The settings, with the lease in whole milliseconds.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if one is out of range.
    pub fn checked(self) -> Result<Self> {
        if let LockAccess::Permits(permits) = self.access {
            checked_count("number of permits", permits)?;
        }
        if let Some(bytes) = self.owner.as_ref().map(|owner| owner.len())
            && !(1..=LONGEST_OWNER_BYTES).contains(&bytes)
        {
            let cause = format!("an owner must have 1 to {LONGEST_OWNER_BYTES} bytes, not {bytes}");
            return Err(Error::new(ErrorKind::InvalidArgument, cause));
        }
        Ok(Self { lease: Duration::from_millis(checked_millis("lease", self.lease)?), ..self })
    }

    /// The time between renewals, which lets one fail without the lease running out.
    pub fn renewal_interval(&self) -> Duration {
        self.lease / 3
    }

    /// The entry of a waiter in line. Such entries sort by their numbers.
    pub fn place_in_line(&self, number: u64) -> Blob {
        format!("q{}:{number:020}", self.access.letter()).as_bytes().into()
    }

    pub fn busy(&self) -> Error {
        Error::new(ErrorKind::Busy, format!("the lock {:?} is taken", self.shown_name()))
    }

    pub fn lease_lost(&self) -> Error {
        let cause = format!("the lease on the lock {:?} has ended", self.shown_name());
        Error::new(ErrorKind::LeaseLost, cause)
    }

    fn shown_name(&self) -> Blob {
        const SHOWN_BYTES: usize = 128;
        self.name.get(..SHOWN_BYTES).unwrap_or(&self.name).into()
    }
}

/// Gives a builder with a field `settings` the methods that set them.
#[doc(hidden)]
#[macro_export]
macro_rules! lock_setters {
    () => {
        /// Sets how long a lease lasts from its start or its last renewal: from a millisecond to
        /// 100 years, and 30 seconds by default. A holder that dies keeps others out this long.
        pub fn lease(mut self, lease: ::std::time::Duration) -> Self {
            self.settings.lease = lease;
            self
        }

        /// Sets whether a watchdog renews a lease every third of its length, until it is released
        /// or dropped. By default one does.
        pub fn renew(mut self, renew: bool) -> Self {
            self.settings.renews = renew;
            self
        }

        /// Makes the lock reentrant for `owner`, of 1 to 1,024 bytes, such as a request's id.
        ///
        /// Leases of one owner do not keep each other out, but for each taking one of a
        /// semaphore's permits. The lock is free once all of them have ended.
        #[doc(alias = "reentrant")]
        pub fn owner(mut self, owner: impl ::larder::ToBytes) -> Self {
            self.settings.owner = Some(owner.to_blob());
            self
        }

        /// Has `acquire` wait in line. No one passes a waiter in line, unless there is room for
        /// both, or its owner holds the lock already.
        pub fn fair(mut self) -> Self {
            self.settings.is_fair = true;
            self
        }

        /// Takes the lock as a reader: beside other readers, but not beside an exclusive holder.
        ///
        /// A writer is a lock of the same name without this setting. Unless that is
        /// [`fair`](Self::fair), readers can keep it waiting forever.
        #[doc(alias = "RwLock", alias = "read")]
        pub fn shared(mut self) -> Self {
            self.settings.access = $crate::LockAccess::Shared;
            self
        }

        /// Makes the lock a semaphore: [`shared`](Self::shared) by at most `permits` leases.
        #[doc(alias = "Semaphore")]
        pub fn permits(mut self, permits: u64) -> Self {
            self.settings.access = $crate::LockAccess::Permits(permits);
            self
        }
    };
}
