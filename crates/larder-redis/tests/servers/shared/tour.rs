//! A service on several machines, beside other programs in one Redis.
use larder::Store;
use larder_redis::{Attendance, Cache, Lock, Once, Remote, Tiered, Uniques};
use larder_test_servers::Server;
use std::time::Duration;

type Result = anyhow::Result<()>;

async fn machine(server: &Server) -> anyhow::Result<Remote> {
    Ok(Remote::builder(server.url()).pattern_prefix("shop:").connect().await?)
}

#[tokio::test]
async fn two_machines_share_payments_and_visits_under_one_prefix() -> Result {
    let server = Server::redis();
    let (here, there) = (machine(&server).await?, machine(&server).await?);
    let charge = async |remote: &Remote, cents: u32| {
        Once::builder(remote, "payment").build().run("f81d", async { anyhow::Ok(cents) }).await
    };
    assert!(!charge(&here, 500).await?.is_repeat());
    assert_eq!(*charge(&there, 900).await?.value(), 500);

    let big_id = 1 << 40;
    assert!(Attendance::builder(&here, "logins").build()?.check_in(big_id).await?);
    assert_eq!(Attendance::builder(&there, "logins").build()?.streak(big_id).await?, 1);

    Uniques::builder(&here, "site").build()?.add("ann").await?;
    let visitors = Uniques::builder(&there, "site").build()?;
    assert_eq!(visitors.count(visitors.today().await?).await?, 1);

    assert!(server.run::<Vec<String>>(&["KEYS", "*"]).iter().all(|key| key.starts_with("shop:")));
    Ok(())
}

#[tokio::test]
async fn a_cache_adopts_existing_keys_and_drops_a_tag_everywhere() -> Result {
    let server = Server::redis();
    server.run::<()>(&["SET", "product:42", "1250"]);
    let l1 = Tiered::new(&machine(&server).await?);
    let theirs: Cache<u64, u32> = Cache::builder(&l1, "product").keys_under("product:").build();
    assert_eq!(theirs.get(&42).await?.as_deref(), Some(&1_250));

    let names = |l1: &Tiered| -> Cache<u64, String> {
        Cache::builder(l1, "name").tags(|_name: &String| ["names"]).build()
    };
    let other = Tiered::new(&machine(&server).await?);
    names(&l1).insert(&1, String::from("Tea")).await?;
    assert!(names(&other).get(&1).await?.is_some());
    names(&l1).invalidate_tag("names").await?;
    other.barrier().await?;
    assert_eq!(names(&other).get(&1).await?, None);
    Ok(())
}

#[tokio::test]
async fn closing_gives_back_every_lease() -> Result {
    let server = Server::redis();
    let here = machine(&server).await?;
    let _lease = Lock::builder(&here, "payout").build().acquire().await?;
    here.close().await;
    assert!(Lock::builder(&machine(&server).await?, "payout").build().try_acquire().await.is_ok());
    Ok(())
}

#[tokio::test]
async fn a_service_starts_while_redis_is_down() -> Result {
    let silent = std::net::TcpListener::bind("127.0.0.1:0")?;
    let remote = Remote::builder(&format!("redis://{}", silent.local_addr()?)).connect_lazy()?;
    let rows: Cache<u8, u8> = Cache::builder(&Tiered::new(&remote), "row").build();
    assert_eq!(rows.get_or_load(&1, async { anyhow::Ok(Some(7)) }).await?.as_deref(), Some(&7));
    Ok(())
}

#[test]
fn a_local_cache_has_its_own_capacity() -> Result {
    let store = Store::new();
    let rows: larder_patterns::Cache<u32, u32> = larder_patterns::Cache::builder(&store, "row")
        .max_entries(100)
        .idle(Duration::from_secs(60))
        .build();
    (0..1_000).try_for_each(|id| rows.insert(&id, id))?;
    assert!((90..=100).contains(&rows.len()));
    Ok(())
}
