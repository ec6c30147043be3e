//! A layer that refuses requests over a quota.

mod client;
mod limiter;

pub use limiter::{LimitFailure, Limiter};

use http::header::RETRY_AFTER;
use http::request::Parts;
use http::{Request, Response, StatusCode};
use larder::{Blob, ToBytes};
use std::fmt;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use tower_layer::Layer;
use tower_service::Service;

type IsProxy = Arc<dyn Fn(IpAddr) -> bool + Send + Sync>;
type FindKey = Arc<dyn Fn(&Parts) -> Option<Blob> + Send + Sync>;

/// Counts each client's requests, and answers those over the quota itself.
///
/// | Answer | When |
/// |---|---|
/// | 429, with `Retry-After` in whole seconds, rounded up | The quota is used up. |
/// | 503 | Redis is down, or it or the store is full or read-only. See [`admit_in_outage`](Self::admit_in_outage). |
/// | 500 | The request has no address, or the limiter is set up wrongly. |
///
/// The last two carry a [`LimitFailure`]. A client is the address at the other end of the connection,
/// or for IPv6 its /64. That is the request's extension `SocketAddr`, or with the feature `axum` its
/// `ConnectInfo<SocketAddr>`. No header counts unless you [say so](Self::trust_proxies).
///
/// # Examples
/// ```
/// use larder_patterns::{Quota, RateLimiter};
/// use larder_tower::RateLimitLayer;
/// use std::time::Duration;
///
/// let quota = Quota::sliding_window(100, Duration::from_secs(60));
/// let limiter = RateLimiter::new(&larder::Store::new(), "api", quota);
/// let routes: axum::Router = axum::Router::new().layer(RateLimitLayer::new(limiter));
/// ```
#[derive(Clone)]
#[must_use]
pub struct RateLimitLayer {
    limiter: Limiter,
    is_proxy: Option<IsProxy>,
    find_key: Option<FindKey>,
    admits_in_outage: bool,
}

impl RateLimitLayer {
    /// Counts in `limiter`, under the keys `("address", ip)`.
    pub fn new(limiter: impl Into<Limiter>) -> Self {
        Self { limiter: limiter.into(), is_proxy: None, find_key: None, admits_in_outage: false }
    }

    /// Believes `X-Forwarded-For` as far as it was written by addresses for which `is_proxy` holds.
    ///
    /// The header is read from its end, and the first address that is no proxy is the client. So a
    /// client gains nothing by sending the header itself.
    #[doc(alias = "X-Forwarded-For")]
    pub fn trust_proxies(self, is_proxy: impl Fn(IpAddr) -> bool + Send + Sync + 'static) -> Self {
        Self { is_proxy: Some(Arc::new(is_proxy)), ..self }
    }

    /// Counts a request under `("key", key)` if `find_key` gives one, and else by its address.
    ///
    /// Give only what has been checked, such as a user that an outer layer has put among the
    /// extensions. A client that may pick its key has as many quotas as it likes.
    pub fn by_key<K: ToBytes>(
        self,
        find_key: impl Fn(&Parts) -> Option<K> + Send + Sync + 'static,
    ) -> Self {
        let find_key = move |request: &Parts| find_key(request).map(|key| ("key", key).to_blob());
        Self { find_key: Some(Arc::new(find_key)), ..self }
    }

    /// Lets requests through uncounted where they would get a 503.
    #[doc(alias = "fail_open")]
    pub fn admit_in_outage(self) -> Self {
        Self { admits_in_outage: true, ..self }
    }

    fn key_of(&self, request: &Parts) -> Result<Blob, LimitFailure> {
        if let Some(key) = self.find_key.as_ref().and_then(|find_key| find_key(request)) {
            return Ok(key);
        }
        let peer = client::peer(request).ok_or_else(LimitFailure::no_address)?;
        let client = (self.is_proxy.as_ref())
            .map_or(peer, |is_proxy| client::behind(peer, request, &**is_proxy));
        Ok(("address", client::network_of(client)).to_blob())
    }
}

impl fmt::Debug for RateLimitLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimitLayer").field("limiter", &self.limiter).finish_non_exhaustive()
    }
}

impl<S> Layer<S> for RateLimitLayer {
    type Service = RateLimit<S>;

    fn layer(&self, inner: S) -> RateLimit<S> {
        RateLimit { inner, layer: Arc::new(self.clone()) }
    }
}

/// The service that a [`RateLimitLayer`] makes of `S`.
#[derive(Clone, Debug)]
pub struct RateLimit<S> {
    inner: S,
    layer: Arc<RateLimitLayer>,
}

impl<S, In, Out> Service<Request<In>> for RateLimit<S>
where
    S: Service<Request<In>, Response = Response<Out>, Future: Send> + Clone + Send + 'static,
    In: Send + 'static,
    Out: Default,
{
    type Response = Response<Out>;
    type Error = S::Error;
    type Future = Pin<Box<dyn Future<Output = Result<Response<Out>, S::Error>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        // It is this one that has been made ready, and not its clone.
        let spare = self.inner.clone();
        let (mut inner, layer) = (std::mem::replace(&mut self.inner, spare), self.layer.clone());
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let decision = match layer.key_of(&head) {
                Ok(key) => layer.limiter.check(key).await,
                Err(failure) => Err(failure),
            };
            let failure = match decision.map(|decision| decision.retry_after()) {
                Ok(None) => None,
                Ok(Some(pause)) => return Ok(too_many(pause)),
                Err(failure) if failure.is_outage && layer.admits_in_outage => Some(failure),
                Err(failure) => return Ok(uncounted(failure)),
            };
            let mut response = inner.call(Request::from_parts(head, body)).await?;
            if let Some(failure) = failure {
                response.extensions_mut().insert(failure);
            }
            Ok(response)
        })
    }
}

fn too_many<B: Default>(pause: Duration) -> Response<B> {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::TOO_MANY_REQUESTS;
    let seconds = pause.as_secs() + u64::from(pause.subsec_nanos() > 0);
    response.headers_mut().insert(RETRY_AFTER, seconds.into());
    response
}

fn uncounted<B: Default>(failure: LimitFailure) -> Response<B> {
    let mut response = Response::default();
    *response.status_mut() = match failure.is_outage {
        true => StatusCode::SERVICE_UNAVAILABLE,
        false => StatusCode::INTERNAL_SERVER_ERROR,
    };
    response.extensions_mut().insert(failure);
    response
}
