//! One instance. It keeps nothing of its own but copies.

use crate::catalog::{Catalog, Product};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post, put};
use axum::{Json, Router};
use larder_redis::{Cache, Quota, RateLimiter, Remote, Tiered};
use larder_tower::{RateLimitLayer, SessionStore};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tower_sessions::{Expiry, Session, SessionManagerLayer};

pub(crate) const REQUESTS_A_MINUTE: u64 = 30;
const MINUTE: Duration = Duration::from_secs(60);

pub(crate) struct Instance {
    pub(crate) address: SocketAddr,
    remote: Remote,
    stop: oneshot::Sender<()>,
    server: JoinHandle<std::io::Result<()>>,
}

#[derive(Clone)]
struct Shop {
    products: Cache<u64, Product>,
    catalog: Arc<Catalog>,
}

impl Instance {
    /// Serves on a free loopback port.
    pub(crate) async fn start(remote: Remote, catalog: Arc<Catalog>) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, (stop, stopped)) = (listener.local_addr()?, oneshot::channel());
        let routes = routes(&remote, catalog)?.into_make_service_with_connect_info::<SocketAddr>();
        let server = axum::serve(listener, routes).with_graceful_shutdown(async {
            _ = stopped.await;
        });
        Ok(Self { address, remote, stop, server: tokio::spawn(server.into_future()) })
    }

    /// The requests that are under way still need Redis, so they end first.
    pub(crate) async fn stop(self) -> anyhow::Result<()> {
        drop(self.stop);
        self.server.await??;
        self.remote.close().await;
        Ok(())
    }
}

fn routes(remote: &Remote, catalog: Arc<Catalog>) -> anyhow::Result<Router> {
    let products = Cache::builder(&Tiered::new(remote), "product")
        .ttl(10 * MINUTE)
        .jitter(0.1)
        .negative_ttl(MINUTE)
        .build();
    let sessions = SessionManagerLayer::new(SessionStore::shared(remote, "web"))
        .with_expiry(Expiry::OnInactivity((30 * MINUTE).try_into()?))
        // This example has no TLS.
        .with_secure(false);
    let quota = Quota::sliding_window(REQUESTS_A_MINUTE, MINUTE);
    // Without Redis, this service would rather serve too much than nothing.
    let limit = RateLimitLayer::new(RateLimiter::new(remote, "web", quota)).admit_in_outage();
    Ok(Router::new()
        .route("/login/{user}", post(log_in))
        .route("/logout", post(log_out))
        .route("/me", get(me))
        .route("/products/{id}", get(product))
        .route("/products/{id}/price/{cents}", put(set_price))
        .layer(sessions)
        .layer(limit)
        .with_state(Shop { products, catalog }))
}

/// A real service would check a password first.
async fn log_in(session: Session, Path(user): Path<String>) -> Result<(), StatusCode> {
    // An id that someone else knew before the login is of no use after it.
    session.cycle_id().await.map_err(unavailable)?;
    session.insert("user", user).await.map_err(unavailable)
}

async fn log_out(session: Session) -> Result<(), StatusCode> {
    session.flush().await.map_err(unavailable)
}

async fn me(session: Session) -> Result<String, StatusCode> {
    session.get("user").await.map_err(unavailable)?.ok_or(StatusCode::UNAUTHORIZED)
}

async fn product(
    State(shop): State<Shop>,
    Path(id): Path<u64>,
) -> Result<Json<Product>, StatusCode> {
    let product =
        shop.products.get_or_load(&id, shop.catalog.find(id)).await.map_err(unavailable)?;
    product.map(|product| Json(Product::clone(&product))).ok_or(StatusCode::NOT_FOUND)
}

async fn set_price(
    State(shop): State<Shop>,
    Path((id, cents)): Path<(u64, u32)>,
    session: Session,
) -> Result<(), StatusCode> {
    let _user = me(session).await?;
    if !shop.catalog.set_price(id, cents).await {
        return Err(StatusCode::NOT_FOUND);
    }
    shop.products.invalidate(&id).await.map_err(unavailable)
}

fn unavailable(error: impl std::error::Error) -> StatusCode {
    eprintln!("{error}");
    StatusCode::SERVICE_UNAVAILABLE
}
