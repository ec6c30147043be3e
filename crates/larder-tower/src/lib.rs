//! Larder in a web service that is built on tower, such as one of axum.
//!
//! | Feature | Adds |
//! |---|---|
//! | `limit` | `RateLimitLayer`, which answers 429 with `Retry-After` |
//! | `axum` | That layer, with the client's address from axum's `ConnectInfo` |
//! | `sessions` | `SessionStore`, for tower-sessions |
//! | `redis` | Both on Redis too, through `larder-redis` |
//!
//! `docs/services.md` in the repository shows them at work.

#[cfg(feature = "limit")]
mod limit;
#[cfg(feature = "sessions")]
mod sessions;

#[cfg(feature = "limit")]
pub use limit::{LimitFailure, Limiter, RateLimit, RateLimitLayer};
#[cfg(feature = "sessions")]
pub use sessions::SessionStore;
