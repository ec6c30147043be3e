//! Files that are refused, each with its cause.

use crate::file::{File, listpack};
use crate::{new_store, refusal};
use larder_rdb::{ErrorKind, Import, load};

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, kind: ErrorKind, cause: &str) {
    let (found, message) = refusal(bytes.as_ref());
    assert!(found == kind && message.contains(cause), "{found:?}: {message}");
}

/// A stream with one node, no groups, and `len` entries of which the last is `len-0`.
fn stream(node: &[&str], len: u64) -> Vec<u8> {
    let file = File::redis().key(15, "stream").length(1).text([0; 16]).text(listpack(node));
    file.length(len).length(len).length(0).length(0).end()
}

/// An empty stream whose group has these pending ids, and consumers that hold some of them.
fn group(pending: &[u8], consumers: &[&[u8]]) -> Vec<u8> {
    let file = File::redis().key(15, "stream").raw([0, 0, 9, 0, 1]).text("group").raw([9, 0]);
    let id = |&millis: &u8| (u128::from(millis) << 64).to_be_bytes();
    let file = file.length(pending.len() as u64);
    let file = pending.iter().fold(file, |file, one| file.raw(id(one)).raw([0; 8]).length(1));
    let consumer = |file: File, (name, held): (u8, &&[u8])| {
        let file = file.text([name]).raw([0; 8]).length(held.len() as u64);
        held.iter().map(id).fold(file, File::raw)
    };
    (b'a'..).zip(consumers).fold(file.length(consumers.len() as u64), consumer).end()
}

#[test]
fn any_cut_or_flipped_bit_is_an_error() {
    let file = File::redis().string("a", "1").database(1).key(16, "h").text(listpack(&["f", "2"]));
    let file = file.key(5, "z").length(1).text("m").raw(1_f64.to_le_bytes()).end();
    assert_eq!(load(&new_store(), &file[..]).unwrap().keys(), 3);
    for at in 1..file.len() {
        assert_refused(&file[..at], ErrorKind::Truncated, &format!("cut off after {at} bytes"));
        for bit in 0..8 {
            let mut flipped = file.clone();
            flipped[at] ^= 1 << bit;
            refusal(&flipped);
        }
    }
    let (body, checksum) = file.split_at(file.len() - 8);
    assert_refused([body, &[1; 8]].concat(), ErrorKind::Damaged, "checksum is wrong");
    assert_refused([body, checksum, &file].concat(), ErrorKind::Damaged, "after its end");
    assert_refused([body, checksum, &[b'x'; 40]].concat(), ErrorKind::Damaged, "after its end");
    assert_eq!(load(&new_store(), &[body, &[0; 8]].concat()[..]).unwrap().keys(), 3);
}

#[test]
fn what_is_no_snapshot_is_told_for_what_it_is() {
    for header in ["REDIS0000", "REDIS0015", "REDIS0080", "VALKEY011", "VALKEY081"] {
        assert_refused(File::new(header).end(), ErrorKind::UnknownVersion, "Redis 8.8");
    }
    assert_refused("", ErrorKind::NotRdb, "empty");
    assert_refused("REDIS is a server", ErrorKind::NotRdb, "no RDB file");
    assert_refused(b"\x1f\x8b\x08\0", ErrorKind::NotRdb, "`gzip -dc`");

    let command = b"*2\r\n$3\r\nDEL\r\n$1\r\na\r\n";
    let with_tail = [File::redis().string("a", "1").end(), command.into()].concat();
    let base = File::redis().raw([250]).text("aof-base").raw([0xc0, 1]).end();
    for file in [&command[..], &with_tail, &base, b"file appendonly.aof.1.base.rdb seq 1 type b"] {
        assert_refused(file, ErrorKind::AppendOnly, "redis-cli --rdb");
    }
    assert_refused(File::new("VALKEY080").raw([243]).end(), ErrorKind::Unsupported, "slots");
    assert_refused(File::new("VALKEY080").key(25, "k").end(), ErrorKind::Damaged, "type 25");
}

#[test]
fn a_false_length_ends_with_the_file() {
    for encoding in [1, 2, 3, 4, 5, 14, 15, 18, 22, 27] {
        let file = File::redis().key(encoding, "k").length(u64::MAX);
        assert_refused(file.0, ErrorKind::Truncated, "key \"k\"");
    }
    let string = || File::redis().key(0, "k");
    assert_refused(string().length(1 << 30).end(), ErrorKind::Truncated, "cut off");
    assert_refused(string().length(u64::MAX).end(), ErrorKind::Damaged, "over 1 GiB");
    let compressed = string().raw([0xc3]).length(2).length(1 << 30).raw(b"\0a");
    assert_refused(compressed.end(), ErrorKind::Damaged, "does not expand");
    let intset = File::redis().key(11, "k").text(b"\x08\0\0\0\xff\xff\xff\xff");
    assert_refused(intset.end(), ErrorKind::Damaged, "intset");
}

#[test]
fn a_value_that_contradicts_itself_is_damage_even_with_a_right_checksum() {
    let packed = |encoding, items| File::redis().key(encoding, "k").text(listpack(items)).end();
    let miscounted = |encoding, items| {
        let mut items = listpack(items);
        items[4] += 1;
        File::redis().key(encoding, "k").text(items).end()
    };
    let list = File::redis().key(18, "k").raw([2, 1]).text("a").length(2).text("bad").end();
    assert_eq!(load(&new_store(), &group(&[1, 2], &[&[2], &[1]])[..]).unwrap().keys(), 1);
    let files = [
        (miscounted(20, &["a", "b"]), "listpack"),
        (miscounted(16, &["a", "1"]), "listpack"),
        (miscounted(17, &["a", "1"]), "listpack"),
        (list, "listpack"),
        (packed(17, &["a", "1", "b"]), "lacks its value"),
        (group(&[2, 1], &[&[1]]), "out of order"),
        (group(&[1], &[&[1], &[1]]), "is another's"),
        (group(&[1], &[&[1, 2]]), "not pending"),
        (group(&[1, 2], &[&[1]]), "has no consumer"),
        (packed(20, &["a", "a"]), "occurs twice"),
        (packed(16, &["a", "1", "a", "2"]), "occurs twice"),
        (packed(16, &["a", "1", "b"]), "lacks its value"),
        (packed(17, &["a", "nan"]), "no number"),
        (stream(&["1", "0", "1", "f", "0", "2", "1", "0", "v", "4"], 2), "number of entries"),
        (stream(&["1", "0", "1", "f", "0", "2", "5", "0", "v", "4"], 1), "after its last id"),
        (stream(&["1", "0", "1", "f", "0", "0", "1", "0", "0", "4"], 1), "is empty"),
        (stream(&["1", "0", "9", "f"], 1), "ends too soon"),
    ];
    for (file, cause) in files {
        assert_refused(&file, ErrorKind::Damaged, cause);
        let converted = Import::new().convert(&file[..], tempfile::tempdir().unwrap());
        assert!(converted.unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn a_node_cannot_repeat_long_names_without_bound() {
    let name = "n".repeat(4_000);
    let mut node = [&["0", "9000", "9"][..], &[&*name; 9], &["0"]].concat();
    (0..9_000).for_each(|_| node.extend(["3", "1", "0"].into_iter().chain([""; 9]).chain(["4"])));
    assert_refused(stream(&node, 0), ErrorKind::Unsupported, "1000 times");
}

#[test]
fn the_first_fault_is_reported_with_its_key_escaped() {
    let start = File::redis().many_strings();
    let file = start.clone().key(20, b"\x1b[2J\xff").text("bad");
    let file = file.database(1).many_strings().key(20, "later").text("bad").end();
    let expected = format!(r#"at byte {}, key "\u{{1b}}[2J\xff": "#, start.0.len());
    assert_refused(file, ErrorKind::Damaged, &expected);
    assert_refused(start.many_strings().end(), ErrorKind::DuplicateKey, "\"many:0\"");
    let long = File::redis().string(vec![b'k'; larder::MAX_KEY_BYTES + 1], "v").end();
    assert_refused(long, ErrorKind::Store(larder::ErrorKind::TooLarge), "limit of 1 MiB");
}
