//! The parts of a pattern, for one whose state lies outside a store, as those of `larder-redis` do.
//!
//! Such a backend takes the same settings and gives the same answers, so its users meet the same
//! defaults, limits and errors.
//!
//! | Pattern | Reads | Answers with |
//! |---|---|---|
//! | Lock | [`LockSettings`], filled in by [`lock_settings!`](crate::lock_settings) | [`LockSettings::busy`], [`LockSettings::lease_lost`], [`LeaseReport`] |
//! | Limiter | The [`Algorithm`] of a [`Quota`](crate::Quota) | [`Decision`](crate::Decision) |
//! | Queue | [`QueueSettings`] from [`QueueBuilder::new`](crate::QueueBuilder::new), and each job's [`Due`] | [`Job`](crate::Job), [`DeadLetter`](crate::DeadLetter), [`QueueCounts`](crate::QueueCounts) |
//! | Once | [`OnceSettings`] | [`OnceOutcome`](crate::OnceOutcome), [`OnceSettings::busy`] |
//! | Attendance, uniques | [`Days`] from [`AttendanceBuilder::new`](crate::AttendanceBuilder::new) or [`UniquesBuilder::new`](crate::UniquesBuilder::new) | [`Day`](crate::Day) |
//!
//! The parts of a cache are in [`loading`](crate::loading).
//!
//! # Examples
//! ```
//! use larder_patterns::backend::Algorithm;
//! use larder_patterns::{Decision, Quota};
//! use std::time::Duration;
//!
//! let minute = Duration::from_secs(60);
//! let algorithm = Quota::fixed_window(5, minute).algorithm()?;
//! assert!(algorithm.check_cost(6).is_err());
//!
//! let Algorithm::FixedWindow(window) = algorithm else { unreachable!() };
//! let first = Decision::allowed(window.limit - 1, Duration::from_millis(window.period_millis));
//! assert_eq!((first.remaining(), first.retry_after(), first.reset_after()), (4, None, minute));
//! assert!(!Decision::refused(0, Duration::ZERO, minute).is_allowed());
//! # Ok::<(), larder::Error>(())
//! ```

pub use crate::attendance::days::Days;
pub use crate::limiter::{Algorithm, Bucket, Window};
pub use crate::lock::{LockAccess, LockSettings};
pub use crate::once::OnceSettings;
pub use crate::queue::{Due, QueueSettings};
pub use crate::report::LeaseReport;
