//! The layer for a limiter.

use crate::store_with_clock;
use axum::Router;
use axum::body::Body;
use axum::extract::ConnectInfo;
use axum::http::{Request, Response};
use larder::Store;
use larder_patterns::{Quota, RateLimiter};
use larder_redis::Remote;
use larder_tower::{LimitFailure, RateLimitLayer};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;
use tower_service::Service;

const ONE_A_MINUTE: Quota = Quota::fixed_window(1, Duration::from_secs(60));

fn local(store: &Store) -> RateLimitLayer {
    RateLimitLayer::new(RateLimiter::new(store, "api", ONE_A_MINUTE))
}

fn shared(remote: &Remote) -> RateLimitLayer {
    RateLimitLayer::new(larder_redis::RateLimiter::new(remote, "api", ONE_A_MINUTE))
}

/// Calls the layer directly: `peer` is only a label, and there is no connection.
async fn call(layer: &RateLimitLayer, peer: &str, headers: &[(&str, &str)]) -> Response<Body> {
    let mut request = headers
        .iter()
        .fold(Request::builder(), |request, &(name, value)| request.header(name, value.as_bytes()));
    if let Ok(address) = peer.parse::<IpAddr>() {
        request = request.extension(ConnectInfo(SocketAddr::new(address, 1)));
    }
    let mut routes = Router::new().fallback(async || "served").layer(layer.clone());
    routes.call(request.body(Body::empty()).unwrap()).await.unwrap()
}

async fn status(layer: &RateLimitLayer, peer: &str, headers: &[(&str, &str)]) -> u16 {
    call(layer, peer, headers).await.status().as_u16()
}

#[tokio::test]
async fn a_refusal_says_when_to_come_back() {
    let (store, clock) = store_with_clock();
    for layer in [local(&store), shared(&Remote::in_process(&store))] {
        assert_eq!(status(&layer, "192.0.2.1", &[]).await, 200);
        for (millis, seconds) in [(0, "60"), (999, "60"), (1, "59"), (58_999, "1")] {
            clock.advance(Duration::from_millis(millis));
            let refusal = call(&layer, "192.0.2.1", &[]).await;
            assert_eq!(refusal.status(), 429);
            assert_eq!(refusal.headers()["retry-after"], seconds);
        }
        assert_eq!(status(&layer, "192.0.2.2", &[]).await, 200);
        clock.advance(Duration::from_secs(1));
        assert_eq!(status(&layer, "192.0.2.1", &[]).await, 200);
    }
}

#[tokio::test]
async fn neither_a_header_nor_another_form_of_the_address_makes_a_new_client() {
    let layer = local(&Store::new());
    assert_eq!(status(&layer, "192.0.2.1", &[]).await, 200);
    let headers = [
        ("x-forwarded-for", "192.0.2.7"),
        ("x-real-ip", "192.0.2.7"),
        ("forwarded", "for=192.0.2.7"),
    ];
    assert_eq!(status(&layer, "192.0.2.1", &headers).await, 429);
    for (peer, expected) in [
        ("::ffff:192.0.2.1", 429),
        ("::ffff:192.0.2.2", 200),
        ("2001:db8:0:1::1", 200),
        ("2001:db8:0:1:ffff::2", 429),
        ("2001:db8:0:2::1", 200),
    ] {
        assert_eq!(status(&layer, peer, &[]).await, expected, "{peer}");
    }
}

#[tokio::test]
async fn only_what_trusted_proxies_wrote_is_believed() {
    const PROXY: &str = "198.51.100.1";
    let cases: [(&str, &[&str], &str); 9] = [
        (PROXY, &["192.0.2.1"], "192.0.2.1"),
        (PROXY, &["192.0.2.9, 192.0.2.1"], "192.0.2.1"),
        (PROXY, &["192.0.2.9", "\u{e9},192.0.2.1:443 , 198.51.100.2"], "192.0.2.1"),
        (PROXY, &["192.0.2.1", "198.51.100.2"], "192.0.2.1"),
        (PROXY, &["[2001:db8::5]:443"], "2001:db8::"),
        (PROXY, &["192.0.2.9, unknown"], PROXY),
        (PROXY, &[""], PROXY),
        (PROXY, &[], PROXY),
        ("192.0.2.1", &["192.0.2.9, 198.51.100.2"], "192.0.2.1"),
    ];
    for (peer, lines, client) in cases {
        let limiter = RateLimiter::new(&Store::new(), "api", ONE_A_MINUTE);
        let layer = RateLimitLayer::new(limiter.clone())
            .trust_proxies(|address| address.to_string().starts_with("198.51.100."));
        let headers = Vec::from_iter(lines.iter().map(|&line| ("x-forwarded-for", line)));
        assert_eq!(status(&layer, peer, &headers).await, 200);
        assert_eq!(
            limiter.reset(("address", client.parse::<IpAddr>().unwrap())),
            Ok(true),
            "{lines:?}"
        );
    }
}

#[tokio::test]
async fn a_key_has_its_own_quota_and_a_request_without_one_is_still_counted() {
    let layer = local(&Store::new())
        .by_key(|request| request.headers.get("user").map(|user| user.as_bytes().to_vec()));
    for expected in [200, 429] {
        assert_eq!(status(&layer, "", &[("user", "ann")]).await, expected);
        assert_eq!(status(&layer, "192.0.2.1", &[("user", "192.0.2.1")]).await, expected);
        assert_eq!(status(&layer, "192.0.2.1", &[]).await, expected);
    }
}

#[tokio::test]
async fn a_request_that_cannot_be_counted_is_refused_unless_an_outage_may_admit_it() {
    let closed = Remote::in_process(&Store::new());
    closed.close().await;
    let no_quota = RateLimiter::new(&Store::new(), "api", Quota::fixed_window(1, Duration::ZERO));
    for (layer, peer, expected, cause) in [
        (shared(&closed), "192.0.2.1", [503, 200], "Closed"),
        (local(&Store::builder().max_keys(0).build()), "192.0.2.1", [503, 200], "OutOfMemory"),
        (RateLimitLayer::new(no_quota), "192.0.2.1", [500, 500], "InvalidArgument"),
        (local(&Store::new()), "", [500, 500], "no address"),
    ] {
        for (layer, expected) in [layer.clone(), layer.admit_in_outage()].iter().zip(expected) {
            let response = call(layer, peer, &[]).await;
            assert_eq!(response.status(), expected, "{cause}");
            let failure = response.extensions().get::<LimitFailure>().unwrap().to_string();
            assert!(failure.contains(cause), "{failure}");
        }
    }
}
