use crate::support::{error_kind, store_with_clock};
use larder::{ErrorKind, Result, ToBytes};
use larder::{MAX_KEY_BYTES, MAX_VALUE_BYTES};
use std::net::{IpAddr, Ipv4Addr};

#[test]
fn later_parts_of_a_tuple_are_escaped_at_any_length() {
    assert_eq!(("a:b", "c:d", "50%", 7).to_blob(), "a:b:c%3Ad:50%25:7");
    assert_ne!(("k", "%3A").to_blob(), ("k", ":").to_blob());
    for len in 0..200 {
        let (plain, colons) = ("x".repeat(len), ":".repeat(len));
        assert_eq!((&plain, &colons, 1).to_blob(), format!("{plain}:{}:1", "%3A".repeat(len)));
    }
}

#[test]
fn values_come_back_as_the_types_that_went_in() -> Result<()> {
    let (store, _) = store_with_clock();
    let key = store.string("k");
    key.set(-0.25)?;
    assert_eq!(key.get_as::<f64>()?, Some(-0.25));
    key.set(Ipv4Addr::LOCALHOST)?;
    assert_eq!(key.get_as::<IpAddr>()?, Some(Ipv4Addr::LOCALHOST.into()));
    key.set(true)?;
    assert_eq!(key.get_as::<bool>()?, Some(true));
    key.set(300)?;
    assert_eq!(key.get_as::<u8>().unwrap_err().to_string(), r#"key "k": "300" is not a valid u8"#);
    Ok(())
}

#[cfg(feature = "uuid")]
#[test]
fn a_uuid_is_its_usual_text() {
    use larder::FromBytes;
    let id = uuid::Uuid::from_u128(0xABC);
    assert_eq!(id.to_blob(), "00000000-0000-0000-0000-000000000abc");
    assert_eq!(
        uuid::Uuid::from_bytes_ref(id.as_bytes()),
        &<uuid::Uuid as FromBytes>::from_bytes(&id.to_blob()).unwrap()
    );
}

#[test]
fn every_pairing_of_key_and_value_length_survives_overwrites() -> Result<()> {
    let (store, _) = store_with_clock();
    for key_len in 0..70 {
        let key = store.string("k".repeat(key_len));
        for len in (0..30).chain((0..30).rev()) {
            let value: Vec<u8> = (1..=len).collect();
            key.set(&value)?;
            assert_eq!(key.get()?.unwrap(), value);
        }
    }
    assert_eq!(store.len(), 70);
    store.check_invariants();
    Ok(())
}

#[test]
fn a_key_or_value_over_its_limit_is_refused_in_a_short_message() -> Result<()> {
    let (store, _) = store_with_clock();
    let mut key = vec![b'k'; MAX_KEY_BYTES];
    store.string(&key).set("fits")?;
    key.push(b'k');
    let error = store.string(&key).set("v").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
    assert!(error.to_string().len() < 300 && error.to_string().contains("1 MiB"));
    assert_eq!(error_kind(store.string(&key).get()), ErrorKind::TooLarge);
    assert_eq!(error_kind(store.transact_on([&key], |_| Ok(()))), ErrorKind::TooLarge);
    assert_eq!(
        error_kind(store.string("v").set(vec![0_u8; MAX_VALUE_BYTES + 1])),
        ErrorKind::TooLarge
    );
    assert_eq!(store.len(), 1);
    Ok(())
}

#[test]
fn a_tuple_reads_back_whatever_its_parts_hold() -> Result<()> {
    use larder::FromBytes;
    let parts = ["", ":", "%", "%3A", "a:b%25:"].map(String::from);
    for first in &parts {
        for last in &parts {
            let tuple = (first.clone(), -7, last.clone());
            assert_eq!(<(String, i32, String)>::from_bytes(&tuple.to_blob())?, tuple);
        }
    }
    for bytes in ["a", "a:%", "a:%3", "a:%41"] {
        assert_eq!(error_kind(<(String, String)>::from_bytes(bytes.as_bytes())), ErrorKind::Parse);
    }
    Ok(())
}
