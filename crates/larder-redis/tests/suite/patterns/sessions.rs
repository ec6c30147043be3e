use super::{Machines, Sessions, go};
use crate::suite::{BRIEF, LONG, Time, kind};
use anyhow::Result;
use larder_redis::ErrorKind;

pub(super) async fn check_all([a, b]: Machines<'_>, time: &Time) -> Result<()> {
    let [here, there] = [a, b].map(|machine| Sessions::builder(machine, "web").idle(LONG).build());
    let visitor = go(here.create([("cart", "tea"), ("user", "root")])).await?;
    assert_eq!(go(there.open(visitor.id())).await?.unwrap().user(), None);

    let ann = go(visitor.login("ann")).await?;
    assert!(go(there.open(visitor.id())).await?.is_none());
    assert_eq!(kind(go(visitor.set("cart", "rum")).await), ErrorKind::NotFound);
    let again = go(there.open(ann.id())).await?.unwrap();
    assert_eq!(again.user().unwrap(), "ann");
    go(again.set("visits", 2)).await?;
    assert_eq!(go(ann.remove("user")).await?.unwrap(), "root");
    assert_eq!(go(ann.get_as("visits")).await?, Some(2));
    assert_eq!(
        go(ann.get_all()).await?,
        [("cart".into(), "tea".into()), ("visits".into(), "2".into())]
    );

    let phone = go(go(there.create_empty()).await?.login("ann")).await?;
    let bo = go(go(there.create_empty()).await?.login("bo")).await?;
    assert_eq!(go(here.logout_all("ann")).await?, 2);
    assert!(!go(phone.logout()).await? && go(bo.logout()).await?);
    for forged in ["", "*", &"0".repeat(32), &"f".repeat(2 << 20), ann.id()] {
        assert!(go(here.open(forged)).await?.is_none());
    }

    let builder = || Sessions::builder(a, "brief").idle(LONG);
    for sessions in [builder().idle(BRIEF / 5).build(), builder().lifetime(BRIEF / 5).build()] {
        let session = go(sessions.create([("cart", "tea")])).await?;
        time.pass(BRIEF / 5).await;
        assert!(go(sessions.open(session.id())).await?.is_none());
        assert_eq!(go(session.get("cart")).await?, None);
    }
    Ok(())
}
