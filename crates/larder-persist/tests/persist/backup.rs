//! Saving to a stream, and loading from one.

use crate::support::{Outcome, noise};
use larder::Store;
use larder_persist::{ErrorKind, load, save};
use std::io::{self, Write};

#[test]
fn huge_values_are_written_in_bounded_pieces_and_come_back() -> Outcome {
    struct Bounded(Vec<u8>);
    impl Write for Bounded {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            assert!(bytes.len() < 300 << 10);
            self.0.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let store = Store::new();
    store.string("text").set(noise(1 << 20, 0))?;
    store.list("list").push_back_many((0..10_000).map(|item| noise(60, item)))?;
    store.bitmap("far").set(u64::MAX, true)?;
    let mut saved = Bounded(Vec::new());
    save(&store, &mut saved)?;
    saved.0.extend(b"the game's own data");

    let mut input = &saved.0[..];
    assert_eq!(load(Store::builder().stripes(1), &mut input)?.digest(), store.digest());
    assert_eq!(input, b"the game's own data");
    Ok(())
}

#[test]
fn any_flipped_bit_or_cut_is_an_error() -> Outcome {
    let (store, mut saved) = (Store::new(), Vec::new());
    store.hash("user").set("name", "ann")?;
    save(&store, &mut saved)?;
    let fault = |bytes: &[u8]| load(Store::builder().stripes(1), bytes).unwrap_err();
    for at in 0..saved.len() {
        assert_eq!(fault(&saved[..at]).kind(), ErrorKind::Damaged);
        let mut flipped = saved.clone();
        flipped[at] ^= 1 << (at % 8);
        assert!(fault(&flipped).offset().is_some_and(|offset| offset <= at as u64));
    }
    assert_eq!(fault(b"REDIS0012").kind(), ErrorKind::NotAStore);
    Ok(())
}

#[test]
fn a_failing_output_is_an_error() {
    let error = save(&Store::new(), &mut [0; 60][..]).unwrap_err();
    assert_eq!(error.io_kind(), Some(io::ErrorKind::WriteZero));
}
