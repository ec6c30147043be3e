//! The store for tower-sessions.

use crate::store_with_clock;
use crate::suite::{HOUR, check_sessions, record};
use anyhow::Result;
use larder::Store;
use larder_redis::Remote;
use larder_tower::SessionStore;
use tower_sessions::SessionStore as _;

const FORMS: [fn(&Store, &str) -> SessionStore; 2] = [
    |store, name| SessionStore::local(store, name),
    |store, name| SessionStore::shared(&Remote::in_process(store), name),
];

#[tokio::test]
async fn both_forms_pass_the_suite() -> Result<()> {
    for form in FORMS {
        let store = Store::new();
        check_sessions(["web", "web", "admin"].map(|name| form(&store, name))).await?;
    }
    Ok(())
}

#[tokio::test]
async fn sessions_and_the_marks_of_ended_ones_expire() -> Result<()> {
    for form in FORMS {
        let ((store, clock), mut records) = (store_with_clock(), [record(), record()]);
        let sessions = form(&store, "web");
        for record in &mut records {
            sessions.create(record).await?;
        }
        sessions.delete(&records[1].id).await?;
        sessions.delete(&record().id).await?;
        assert_eq!(store.len(), 2);
        clock.advance(HOUR * 9 / 10);
        assert!(sessions.load(&records[0].id).await?.is_some());
        clock.advance(HOUR / 5);
        assert_eq!(sessions.load(&records[0].id).await?, None);
        assert_eq!(store.scan("*").count(), 0);
    }
    Ok(())
}

#[tokio::test]
async fn the_stored_form_is_read_and_no_error_shows_an_id_or_a_value() -> Result<()> {
    for form in FORMS {
        let (store, id) = (Store::new(), record().id);
        let (sessions, key) = (form(&store, "web"), format!("larder:tower-sessions:web:v1:{id}"));
        store.string(&key).set(r#"[4000000000000000000,{"user":"ann"}]"#)?;
        let found = sessions.load(&id).await?.expect("it is stored");
        assert_eq!(found.expiry_date.unix_timestamp(), 4_000_000_000);
        assert_eq!(found.data["user"], "ann");

        store.string(&key).set(r#"["s3cret"]"#)?;
        let damaged = sessions.load(&id).await.unwrap_err();
        store.key(&key).delete()?;
        store.list(&key).push_back("s3cret")?;
        let wrong_type = sessions.load(&id).await.unwrap_err();
        let shown = format!("{damaged} {damaged:?} {wrong_type} {wrong_type:?} {sessions:?}");
        assert!(shown.contains("WrongType"), "{shown}");
        assert!(!shown.contains("s3cret") && !shown.contains(&id.to_string()), "{shown}");
    }
    Ok(())
}
