//! One instance. It keeps nothing of its own but copies.

use crate::catalog::{Catalog, Product};
use axum::extract::{ConnectInfo, Path, Request, State};
use axum::http::header::{COOKIE, RETRY_AFTER, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use larder_patterns::Quota;
use larder_redis::{Cache, RateLimiter, Remote, Session, Sessions, Tiered};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;

pub(crate) const REQUESTS_A_MINUTE: u64 = 30;
const MINUTE: Duration = Duration::from_secs(60);

#[derive(Clone)]
struct Service {
    sessions: Sessions,
    requests: RateLimiter,
    products: Cache<u64, Product>,
    catalog: Arc<Catalog>,
}

/// Serves on a free loopback port, and returns its address.
pub(crate) async fn start(remote: &Remote, catalog: Arc<Catalog>) -> anyhow::Result<SocketAddr> {
    let l1 = Tiered::builder(remote).build();
    let service = Service {
        sessions: Sessions::builder(remote, "web").idle(30 * MINUTE).build(),
        requests: RateLimiter::new(remote, "web", Quota::sliding_window(REQUESTS_A_MINUTE, MINUTE)),
        products: Cache::builder(&l1, "product")
            .ttl(10 * MINUTE)
            .jitter(0.1)
            .negative_ttl(MINUTE)
            .build(),
        catalog,
    };
    let routes = Router::new()
        .route("/login/{user}", post(log_in))
        .route("/logout", post(log_out))
        .route("/me", get(me))
        .route("/products/{id}", get(product))
        .route("/products/{id}/price/{cents}", put(set_price))
        .layer(middleware::from_fn_with_state(service.clone(), limit))
        .with_state(service);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let server = axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>());
    tokio::spawn(server.into_future());
    Ok(address)
}

async fn limit(
    State(service): State<Service>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    // Without Redis, this service would rather serve too much than nothing.
    let pause =
        service.requests.check(peer.ip()).await.ok().and_then(|decision| decision.retry_after());
    let Some(pause) = pause else { return next.run(request).await };
    let seconds = pause.as_millis().div_ceil(1_000).to_string();
    (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, seconds)]).into_response()
}

/// A real service would check a password first.
async fn log_in(
    State(service): State<Service>,
    Path(user): Path<String>,
) -> Result<impl IntoResponse, StatusCode> {
    let visitor = service.sessions.create_empty().await.map_err(unavailable)?;
    let session = visitor.login(user).await.map_err(unavailable)?;
    Ok([(SET_COOKIE, format!("session={}; HttpOnly; SameSite=Strict; Path=/", session.id()))])
}

async fn log_out(State(service): State<Service>, headers: HeaderMap) -> Result<(), StatusCode> {
    service.session(&headers).await?.logout().await.map(drop).map_err(unavailable)
}

async fn me(State(service): State<Service>, headers: HeaderMap) -> Result<String, StatusCode> {
    let session = service.session(&headers).await?;
    session.user().map(ToString::to_string).ok_or(StatusCode::UNAUTHORIZED)
}

async fn product(
    State(service): State<Service>,
    Path(id): Path<u64>,
) -> Result<Json<Product>, StatusCode> {
    let product =
        service.products.get_or_load(&id, service.catalog.find(id)).await.map_err(unavailable)?;
    product.map(|product| Json(Product::clone(&product))).ok_or(StatusCode::NOT_FOUND)
}

async fn set_price(
    State(service): State<Service>,
    Path((id, cents)): Path<(u64, u32)>,
    headers: HeaderMap,
) -> Result<(), StatusCode> {
    let _logged_in = service.session(&headers).await?;
    if !service.catalog.set_price(id, cents).await {
        return Err(StatusCode::NOT_FOUND);
    }
    service.products.invalidate(&id).await.map_err(unavailable)
}

impl Service {
    async fn session(&self, headers: &HeaderMap) -> Result<Session, StatusCode> {
        let cookies =
            headers.get(COOKIE).and_then(|cookies| cookies.to_str().ok()).unwrap_or_default();
        let id = cookies
            .split("; ")
            .find_map(|cookie| cookie.strip_prefix("session="))
            .unwrap_or_default();
        self.sessions.open(id).await.map_err(unavailable)?.ok_or(StatusCode::UNAUTHORIZED)
    }
}

fn unavailable(error: impl std::error::Error) -> StatusCode {
    eprintln!("{error}");
    StatusCode::SERVICE_UNAVAILABLE
}
