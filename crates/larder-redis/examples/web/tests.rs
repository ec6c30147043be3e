//! Both instances, over real HTTP.

use crate::catalog::Catalog;
use crate::connect;
use crate::service::{self, REQUESTS_A_MINUTE};
use anyhow::Result;
use larder::{ManualClock, Store};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use ureq::http::{Request, Response};

fn request(
    method: &str,
    instance: SocketAddr,
    path: &str,
    cookie: &str,
) -> Result<Response<String>> {
    let agent =
        ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let request = Request::builder().method(method).uri(format!("http://{instance}{path}"));
    let (head, mut body) = agent.run(request.header("cookie", cookie).body("")?)?.into_parts();
    Ok(Response::from_parts(head, body.read_to_string()?))
}

#[test]
fn two_instances_share_logins_rows_and_a_limit() -> Result<()> {
    let (runtime, clock) = (tokio::runtime::Runtime::new()?, ManualClock::new());
    let (store, catalog) =
        (Store::builder().clock(clock.clone()).build(), Arc::new(Catalog::new()));
    let start = async || service::start(&connect(None, &store).await?, catalog.clone()).await;
    let (one, other) = (runtime.block_on(start())?, runtime.block_on(start())?);

    let login = request("POST", one, "/login/ann", "")?;
    let cookie = login.headers()["set-cookie"].to_str()?.split(';').next().unwrap();
    assert_eq!(request("GET", other, "/me", cookie)?.body(), "ann");
    assert_eq!(request("GET", other, "/me", "session=forged")?.status(), 401);

    for instance in [one, other] {
        assert_eq!(
            request("GET", instance, "/products/1", "")?.body(),
            r#"{"name":"tea","cents":400}"#
        );
        assert_eq!(request("GET", instance, "/products/9", "")?.status(), 404);
    }
    assert_eq!(catalog.reads(), 2);
    assert_eq!(request("PUT", one, "/products/1/price/450", cookie)?.status(), 200);
    assert!(request("GET", other, "/products/1", "")?.body().contains("450"));

    request("POST", other, "/logout", cookie)?;
    assert_eq!(request("GET", one, "/me", cookie)?.status(), 401);

    clock.advance(Duration::from_secs(60));
    for instance in [one, other].into_iter().cycle().take(REQUESTS_A_MINUTE as usize) {
        assert_eq!(request("GET", instance, "/products/2", "")?.status(), 200);
    }
    clock.advance(Duration::from_millis(20_500));
    let refusal = request("GET", one, "/products/2", "")?;
    assert_eq!(
        (refusal.status().as_u16(), refusal.headers()["retry-after"].to_str()?),
        (429, "40")
    );
    Ok(())
}
