//! Both instances, over real HTTP.

use crate::catalog::Catalog;
use crate::client::{log_in, request};
use crate::connect;
use crate::service::{Instance, REQUESTS_A_MINUTE};
use anyhow::Result;
use larder::{ManualClock, Store};
use std::sync::Arc;
use std::time::Duration;

#[test]
fn two_instances_share_logins_rows_and_a_limit() -> Result<()> {
    let (runtime, clock) = (tokio::runtime::Runtime::new()?, ManualClock::new());
    let (store, catalog) =
        (Store::builder().clock(clock.clone()).build(), Arc::new(Catalog::new()));
    let start = async || Instance::start(connect(None, &store)?, catalog.clone()).await;
    let instances = [runtime.block_on(start())?, runtime.block_on(start())?];
    let [one, other] = instances.each_ref().map(|instance| instance.address);

    let cookie = &log_in(one, "ann")?;
    assert_eq!(request("GET", other, "/me", cookie)?.body(), "ann");
    assert_eq!(request("GET", other, "/me", "id=AAAAAAAAAAAAAAAAAAAAAA")?.status(), 401);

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
    instances.into_iter().try_for_each(|instance| runtime.block_on(instance.stop()))
}
