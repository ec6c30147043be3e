//! What every form of the store does.

use anyhow::Result;
use larder_tower::SessionStore;
use serde_json::json;
use std::time::Duration;
use time::OffsetDateTime;
use tower_sessions::SessionStore as _;
use tower_sessions::session::{Id, Record};

pub(crate) const HOUR: Duration = Duration::from_hours(1);

pub(crate) fn record() -> Record {
    let data = [("card".to_owned(), json!({ "number": "s3cret", "rate": 0.1 + 0.2 }))].into();
    Record { id: Id::default(), data, expiry_date: OffsetDateTime::now_utc() + HOUR }
}

/// `here` and `there` have one name, and `other` another.
pub(crate) async fn check_sessions([here, there, other]: [SessionStore; 3]) -> Result<()> {
    let mut first = record();
    here.create(&mut first).await?;
    assert_eq!(there.load(&first.id).await?.as_ref(), Some(&first));
    assert_eq!(other.load(&first.id).await?, None);

    let mut second = Record { id: first.id, ..record() };
    there.create(&mut second).await?;
    assert_ne!(second.id, first.id);
    second.data.clear();
    second.expiry_date = time::Date::MAX.midnight().assume_utc();
    here.save(&second).await?;
    assert_eq!(there.load(&second.id).await?.as_ref(), Some(&second));
    assert_eq!(there.load(&first.id).await?.as_ref(), Some(&first));

    // A request that was running during the logout saves what it had read.
    there.delete(&first.id).await?;
    here.save(&first).await?;
    assert_eq!(here.load(&first.id).await?, None);

    second.expiry_date = OffsetDateTime::now_utc() - HOUR;
    here.save(&second).await?;
    assert_eq!(here.load(&second.id).await?, None);

    let mut unknown = record();
    here.delete(&unknown.id).await?;
    here.save(&unknown).await?;
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
    unknown.data.insert("deep".into(), nested(125));
    here.save(&unknown).await?;
    let too_deep = Record { data: [("deep".to_owned(), nested(126))].into(), ..unknown.clone() };
    assert!(here.save(&too_deep).await.is_err());
    assert_eq!(there.load(&unknown.id).await?, Some(unknown));
    Ok(())
}
