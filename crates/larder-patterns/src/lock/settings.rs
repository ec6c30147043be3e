//! What a lock's builder collects, on a store or on another backend.

use crate::limiter::{checked_count, checked_millis};
use larder::{Blob, Error, ErrorKind, Result, ToBytes};
use std::time::Duration;

const LONGEST_OWNER_BYTES: usize = 1_024;

/// How a lock is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LockAccess {
    /// By one owner alone.
    Exclusive,
    /// Beside any number of others who share it.
    Shared,
    /// Shared, by this many at most.
    Permits(u64),
}

impl LockAccess {
    /// Starts the stored entries of those who take the lock this way: `w` if exclusive, or else `r`.
    pub fn entry_prefix(self) -> &'static str {
        if self == Self::Exclusive { "w" } else { "r" }
    }

    /// How many permits there are, if the lock is a semaphore.
    pub fn permits(self) -> Option<u64> {
        if let Self::Permits(permits) = self { Some(permits) } else { None }
    }
}

/// What a lock's builder has collected. [`LockBuilder`](crate::LockBuilder) explains each setting.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LockSettings {
    /// Locks with one name are the same lock.
    pub name: Blob,
    /// How long a lease lasts from its start or its last renewal.
    pub lease: Duration,
    /// Whether a watchdog renews a lease.
    pub renews: bool,
    /// For whom the lock is reentrant.
    pub owner: Option<Blob>,
    /// Whether waiters stand in line.
    pub is_fair: bool,
    /// Who may hold it at the same time.
    pub access: LockAccess,
}

impl LockSettings {
    /// The defaults for the lock called `name`.
    pub fn new(name: impl ToBytes) -> Self {
        Self {
            name: name.to_blob(),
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
        if let Some(permits) = self.access.permits() {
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
        format!("q{}:{number:020}", self.access.entry_prefix()).as_bytes().into()
    }

    /// The [`ErrorKind::Busy`] for an attempt that finds the lock taken.
    pub fn busy(&self) -> Error {
        Error::new(ErrorKind::Busy, format!("the lock {:?} is taken", self.shown_name()))
    }

    /// The [`ErrorKind::LeaseLost`] for a use of a lease after its end.
    pub fn lease_lost(&self) -> Error {
        let cause = format!("the lease on the lock {:?} has ended", self.shown_name());
        Error::new(ErrorKind::LeaseLost, cause)
    }

    fn shown_name(&self) -> Blob {
        const SHOWN_BYTES: usize = 128;
        self.name.get(..SHOWN_BYTES).unwrap_or(&self.name).into()
    }
}

/// Defines the setters of [`LockBuilder`](crate::LockBuilder) in the `impl` of another lock's builder.
///
/// The builder needs a field `settings` of type [`LockSettings`], and its crate must depend on `larder`.
#[macro_export]
macro_rules! lock_settings {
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
            self.settings.access = $crate::backend::LockAccess::Shared;
            self
        }

        /// Makes the lock a semaphore: [`shared`](Self::shared) by at most `permits` leases.
        #[doc(alias = "Semaphore")]
        pub fn permits(mut self, permits: u64) -> Self {
            self.settings.access = $crate::backend::LockAccess::Permits(permits);
            self
        }
    };
}
