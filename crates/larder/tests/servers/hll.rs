use crate::Outcome;
use larder::Store;
use larder_test_servers::Server;
use larder_test_servers::redis::Commands;

/// Sizes on both sides of where Redis, and then Larder, stop keeping a sketch sparse.
const SIZES: [u32; 10] = [0, 1, 10, 300, 1_500, 1_700, 2_100, 2_300, 20_000, 300_000];

fn items(size: u32) -> Vec<String> {
    // Their lengths vary, since the hash reads eight bytes at a time and then the rest.
    (0..size).map(|item| format!("{item:0width$}", width = item as usize % 20)).collect()
}

#[test]
fn adds_counts_and_merges_answer_as_in_redis() -> Outcome {
    let (server, store) = (Server::redis(), Store::new());
    let mut redis = server.connect();
    for item in items(3_000).iter().chain(&items(100)) {
        assert_eq!(store.hll("each").add(item)?, redis.pfadd::<_, _, bool>("each", item)?);
        assert_eq!(store.hll("each").count()?, redis.pfcount::<_, u64>("each")?);
    }
    for size in SIZES {
        let items: Vec<_> = items(size).iter().map(|item| format!("{size}{item}")).collect();
        assert_eq!(store.hll(size).add_many(&items)?, redis.pfadd::<_, _, bool>(size, &items)?);
        assert_eq!(store.hll(size).count()?, redis.pfcount::<_, u64>(size)?);
        assert_eq!(store.hll("all").count_union([size])?, {
            redis.pfcount::<_, u64>(&["all".to_owned(), size.to_string()])?
        });
        store.hll("all").merge_from([size])?;
        redis.pfmerge::<_, _, ()>("all", size)?;
        assert_eq!(store.hll("all").count()?, redis.pfcount::<_, u64>("all")?);
    }
    Ok(())
}

#[test]
fn bytes_move_both_ways() -> Outcome {
    let (server, store) = (Server::redis(), Store::new());
    let mut redis = server.connect();
    for size in SIZES {
        store.delete_many(["ours", "theirs"])?;
        redis.del::<_, ()>(&["ours", "theirs"])?;
        store.hll("ours").add_many(items(size))?;
        redis.pfadd::<_, _, ()>("theirs", items(size))?;
        redis.set::<_, _, ()>("ours", &*store.string("ours").get()?.unwrap())?;
        store.string("theirs").set(redis.get::<_, Vec<u8>>("theirs")?)?;

        // A change makes Redis count the registers, and not trust the header.
        let more = ["some", "more", "items", "than", "before"];
        for key in ["ours", "theirs"] {
            assert_eq!(store.hll(key).count()?, redis.pfcount::<_, u64>(key)?);
            assert_eq!(store.hll(key).add_many(more)?, redis.pfadd::<_, _, bool>(key, &more)?);
            assert_eq!(store.hll(key).count()?, redis.pfcount::<_, u64>(&[key, "none"])?);
            store.hll(key).merge_from(["none"])?;
        }
        let ours = store.string("ours").get()?.unwrap();
        assert_eq!(store.string("theirs").get()?.unwrap(), ours);
        redis.pfcount::<_, u64>("theirs")?;
        assert_eq!(redis.get::<_, Vec<u8>>("theirs")?, *ours, "{size} items");
    }
    Ok(())
}
