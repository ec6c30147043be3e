//! Idempotency keys that machines share.

mod attempt;
mod record;

use crate::eviction::Risk;
use crate::{Error, Remote, Result, naming};
use attempt::Turn;
use larder::{FromBytes, ToBytes};
use larder_patterns::OnceOutcome;
use larder_patterns::backend::OnceSettings;
use larder_patterns::calendar::{LONGEST_SPAN, checked_span, whole_millis};
use larder_patterns::namespace::Namespace;
use record::Record;
use std::time::Duration;

/// Below the default `max_wait`, so that a call which waits for a machine that has died takes over.
const DEFAULT_LEASE: Duration = Duration::from_secs(10);

/// A [`larder_patterns::Once`] in Redis: the first call with a key runs its operation, and later
/// ones on any machine get that result.
///
/// Only a success is remembered. Put the user into the key, as in `(user, request)`, so that no one
/// can ask for another's result.
///
/// # Errors
/// Every method fails as [`Remote::run`] does, and with
/// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for an empty key or a bad setting.
///
/// # Examples
/// ```
/// use larder_redis::{Once, Remote};
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> anyhow::Result<()> {
/// let payments = Once::builder(&Remote::in_process(&larder::Store::new()), "payment").build();
/// let charge = |cents: u32| payments.run(("ann", "f81d"), async move { anyhow::Ok(cents) });
/// assert!(!charge(500).await?.is_repeat());
/// assert_eq!(charge(900).await?.into_value(), 500);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Once {
    remote: Remote,
    namespace: Namespace,
    terms: Terms,
}

#[derive(Clone, Copy, Debug)]
struct Terms {
    settings: OnceSettings,
    lease: Duration,
    risk: Risk,
}

/// Settings for a shared [`Once`].
#[derive(Clone, Debug)]
#[must_use]
pub struct OnceBuilder(Once);

impl OnceBuilder {
    /// How long a result is remembered, from when it is stored. The default is 24 hours, and
    /// anything over 1,000 years counts as that.
    pub fn keep(mut self, keep: Duration) -> Self {
        self.0.terms.settings.keep = Duration::from_millis(whole_millis(keep.min(LONGEST_SPAN)));
        self
    }

    /// How long a call waits for one that is running with the same key, before it fails with
    /// [`Busy`](crate::ErrorKind::Busy). The default is 30 seconds, and zero refuses at once.
    pub fn max_wait(mut self, max_wait: Duration) -> Self {
        self.0.terms.settings.max_wait = max_wait;
        self
    }

    /// How long after its machine was last heard from an operation is taken over. The default is
    /// 10 seconds. The lease is renewed in the background, so an operation may take longer.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.0.terms.lease = Duration::from_millis(whole_millis(lease));
        self
    }

    /// Runs operations even on a server whose policy is `allkeys-*`, which is otherwise refused.
    /// When such a server is full it may evict a result, and so let its operation run again.
    pub fn accept_eviction(mut self) -> Self {
        self.0.terms.risk = Risk::Accepted;
        self
    }

    /// The idempotency keys. If a setting is out of range, every use says so.
    pub fn build(self) -> Once {
        self.0
    }
}

impl Once {
    /// Settings for the idempotency keys called `name`.
    pub fn builder(remote: &Remote, name: impl ToBytes) -> OnceBuilder {
        let terms =
            Terms { settings: OnceSettings::default(), lease: DEFAULT_LEASE, risk: Risk::Refused };
        let namespace = naming::spread(remote, "once", name);
        OnceBuilder(Self { remote: remote.clone(), namespace, terms })
    }

    /// Runs `operation`, unless `key` has a result. If another call is running with `key`, this
    /// waits for its result, and takes over if it fails, is cancelled or loses its
    /// [`lease`](OnceBuilder::lease). A first call takes two round trips, and a repeat one.
    ///
    /// If a machine dies or is cut off before its result is stored, the operation runs again.
    /// One that outlasts the wait of [`Remote::close`] is cancelled, with
    /// [`Closed`](crate::ErrorKind::Closed).
    ///
    /// # Errors
    /// What `operation` returns, [`Busy`](crate::ErrorKind::Busy) after
    /// [`max_wait`](OnceBuilder::max_wait), [`Parse`](crate::ErrorKind::Parse) if the result that is
    /// remembered is no `T`, and [`Unsupported`](crate::ErrorKind::Unsupported) if the server
    /// [may evict any key](OnceBuilder::accept_eviction).
    ///
    /// An error that comes after the operation says that it did run. It is
    /// [`LeaseLost`](crate::ErrorKind::LeaseLost) if another call's result was stored first, and
    /// [`FateUnknown`](crate::ErrorKind::FateUnknown) if Redis stays down for a lease. The result is
    /// then sent again in the background until Redis takes it, for at most [`keep`](OnceBuilder::keep).
    #[doc(alias = "run_async")]
    pub fn run<T: ToBytes + FromBytes, E: From<Error>>(
        &self,
        key: impl ToBytes,
        operation: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<OnceOutcome<T>, E>> {
        let (record, terms) = (self.record(key), self.terms);
        async move {
            let run = match attempt::wait_for_turn(record?, terms).await? {
                Turn::Run(run) => run,
                Turn::Repeat(result) => {
                    return Ok(OnceOutcome::repeat(&result).map_err(Error::from)?);
                }
            };
            match run.perform(operation).await.unwrap_or_else(|closed| Err(closed.into())) {
                Ok(value) => {
                    run.finish(value.to_blob()).await?;
                    Ok(OnceOutcome::first(value))
                }
                Err(error) => {
                    run.abandon().await;
                    Err(error)
                }
            }
        }
    }

    /// The result that is remembered for `key`. There is none while its operation runs.
    ///
    /// # Errors
    /// [`Parse`](crate::ErrorKind::Parse) if it is no `T`.
    pub fn get<T: FromBytes>(
        &self,
        key: impl ToBytes,
    ) -> impl Future<Output = Result<Option<T>>> + Send {
        let record = self.record(key);
        async { Ok(record?.result().await?.map(|result| T::from_bytes(&result)).transpose()?) }
    }

    /// Forgets the result for `key`, so that the next call runs, and returns whether there was one.
    /// It leaves a running operation alone.
    ///
    /// # Errors
    /// Only the type's.
    pub fn forget(&self, key: impl ToBytes) -> impl Future<Output = Result<bool>> + Send {
        let record = self.record(key);
        async { record?.forget().await }
    }

    fn record(&self, key: impl ToBytes) -> Result<Record> {
        key.with_bytes(|key| self.terms.settings.check(key))?;
        checked_span("the lease of an operation", self.terms.lease)?;
        Ok(Record::new(&self.remote, (&self.namespace, key).to_blob()))
    }
}
