//! What only old releases, previews and modules write.

use crate::file::{File, listpack};
use crate::{Outcome, new_store, refusal};
use larder::{Timestamp, Ttl};
use larder_rdb::{ErrorKind, Import, load};
use std::io;
use std::time::Duration;

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn the_encodings_of_redis_2_are_read() -> Outcome {
    let store = new_store();
    let seconds = |date: Timestamp| ((date.as_unix_millis() / 1_000) as i32).to_le_bytes();
    let long = [b'v'; 300];
    let zipmap =
        File::new("").raw(b"\x02\x01a\x01\x02b..\x01c\xfe\x2c\x01\0\0\0").raw(long).raw([255]);
    let ziplist = b"\x12\0\0\0\x0d\0\0\0\x02\0\0\x01a\x03\xc0\xfe\xff\xff";
    let file = (File::new("REDIS0002").database(0))
        .raw([253])
        .raw(seconds(store.now() + MINUTE))
        .key(1, "list")
        .length(2)
        .text("a")
        .raw([0xc0, 0xff])
        .raw([253])
        .raw(seconds(store.now() - MINUTE))
        .string("gone", "v")
        .key(3, "zset")
        .length(3)
        .text("a")
        .text("1.5e3")
        .text("b")
        .raw([254])
        .text("c")
        .raw([255])
        .key(9, "zipmap")
        .text(zipmap.0)
        .key(10, "ziplist")
        .text(ziplist)
        .key(2, "empty")
        .length(0)
        .raw([255]);
    let summary = load(&store, &file.0[..])?;

    assert_eq!((summary.keys(), summary.expired_keys, store.len()), (4, 1, 4));
    assert_eq!(store.key("list").ttl()?, Ttl::In(MINUTE));
    assert_eq!(store.list("list").range(..)?, ["a", "-1"]);
    assert_eq!(store.list("ziplist").range(..)?, ["a", "-2"]);
    let scores = store.zset("zset").range(..)?.into_iter().map(|(_, score)| score);
    assert_eq!(Vec::from_iter(scores), [f64::NEG_INFINITY, 1_500.0, f64::INFINITY]);
    assert_eq!(store.hash("zipmap").get("a")?.unwrap(), "b");
    assert_eq!(store.hash("zipmap").get("c")?.unwrap()[..], long);
    Ok(())
}

#[test]
fn the_previews_of_field_deadlines_and_functions_are_read() -> Outcome {
    let store = new_store();
    let soon = (store.now() + MINUTE).as_unix_millis();
    let packed = listpack(&["a", "1", &soon.to_string(), "b", "2", "0", "c", "3", "1"]);
    let file = (File::new("REDIS0012").key(22, "table").length(3))
        .length(soon)
        .text("a")
        .text("1")
        .length(0)
        .text("b")
        .text("2")
        .length(1)
        .text("c")
        .text("3")
        .key(23, "packed")
        .text(packed)
        .key(23, "gone")
        .text(listpack(&["c", "3", "1"]))
        .raw([246])
        .text("library")
        .text("LUA")
        .length(1)
        .text("about")
        .text("code");
    let summary = load(&store, &file.end()[..])?;

    assert_eq!((summary.keys(), summary.expired_keys, summary.skipped_functions), (2, 1, 1));
    for key in ["table", "packed"] {
        let ttls = ["a", "b", "c"].map(|field| store.hash(key).field_ttl(field).unwrap());
        assert_eq!(ttls, [Ttl::In(MINUTE), Ttl::Never, Ttl::Missing]);
    }
    Ok(())
}

#[test]
fn each_record_of_a_module_is_refused_by_name_or_skipped() -> Outcome {
    const JSON: u64 = 0x45e2_5238_df91_2c03;
    let parts = |file: File| {
        let file = file.length(1).length(7).length(2).length(1 << 40);
        file.length(3).raw([1; 4]).length(4).raw([1; 8]).length(5).text("text").length(0)
    };
    let class = (10_u32 << 18 | 12 << 12 | 19 << 6 | 53) << 8;
    let records = [
        (File::redis().key(7, "doc").length(JSON), "ReJSON-RL"),
        (File::redis().raw([247]).length(JSON).length(2).length(1), "ReJSON-RL"),
        (File::redis().raw([243]).length(1).raw(class.to_le_bytes()), "META-KMT1"),
    ];
    for (start, module) in records {
        let file = parts(start).string("after", "v").end();
        let (kind, message) = refusal(&file);
        assert!(kind == ErrorKind::Module && message.contains(module), "{message}");
        let summary = Import::new().skip_modules().load(&new_store(), &file[..])?;
        assert_eq!((summary.keys(), summary.skipped_modules), (1, [(module.into(), 1)].into()));
    }
    let early = File::redis().key(6, "doc").length(JSON).end();
    let error = Import::new().skip_modules().load(&new_store(), &early[..]).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("ReJSON-RL"));
    Ok(())
}

#[test]
fn a_file_may_come_a_byte_at_a_time_and_end_with_the_mark_of_a_transfer() -> Outcome {
    struct Trickle<'a>(&'a [u8]);
    impl io::Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(&mut buffer[..1])
        }
    }
    // Two literal bytes, and a copy of nine that overlaps itself.
    let compressed = b"\xc3\x06\x0b\x01ab\xe0\x00\x01";
    let file = File::redis().raw([0]).raw(compressed).raw(compressed).end();
    let store = new_store();
    load(&store, Trickle(&[file, vec![b'f'; 40]].concat()))?;
    assert_eq!(store.string("abababababa").get()?.unwrap(), "abababababa");
    Ok(())
}

#[test]
fn an_entry_of_16_383_bytes_may_end_as_in_redis_7_or_as_in_later_ones() -> Outcome {
    for ending in [&b"\x00\xff\xff"[..], b"\x7f\xff"] {
        let entries = [b"\xf0\xfa\x3f\0\0", &[b'a'; 16_378][..], ending, b"\x07\x01\xff"].concat();
        let size = (entries.len() as u32 + 6).to_le_bytes();
        let file = File::redis().key(20, "set").text([&size[..], &[2, 0], &entries].concat());
        let store = new_store();
        load(&store, &file.end()[..])?;
        assert!(store.set("set").contains(7)? && store.set("set").contains([b'a'; 16_378])?);
    }
    Ok(())
}

#[test]
fn a_read_that_a_signal_interrupts_is_made_again() -> Outcome {
    struct Signalled<'a>(&'a [u8], bool);
    impl io::Read for Signalled<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.1 = !self.1;
            if self.1 { Err(io::ErrorKind::Interrupted.into()) } else { self.0.read(buffer) }
        }
    }
    let file = File::redis().string("a", "1").end();
    assert_eq!(load(&new_store(), Signalled(&file, false))?.keys(), 1);
    Ok(())
}

#[test]
fn the_first_layout_with_producers_is_read_past_them() -> Outcome {
    // No nodes, a length and a last id, a first and a deleted id, a count of entries, and no groups.
    let stream = File::redis().key(26, "stream").raw([0, 0, 5, 0, 0, 0, 5, 0, 1, 0]);
    let producers = stream.raw([60, 10, 1]).text("producer").length(1).text("id").raw([5, 0, 1, 0]);
    let summary = load(&new_store(), &producers.string("after", "v").end()[..])?;
    assert_eq!((summary.keys(), summary.skipped_idempotent_ids), (2, 1));
    Ok(())
}

#[test]
fn a_database_whose_keys_have_all_expired_is_not_listed() -> Outcome {
    let file = File::redis().string("a", "1").database(1).key(23, "gone");
    let summary = load(&new_store(), &file.text(listpack(&["f", "v", "1"])).end()[..])?;
    assert_eq!((summary.databases, summary.expired_keys), ([(0, 1)].into(), 1));
    Ok(())
}
