//! An RDB file is refused and leaves nothing, or gives a sound store that can be saved and loaded,
//! and a sound directory.

use larder::{ManualClock, Store};
use larder_rdb::Import;

pub(crate) fn check(bytes: &[u8]) {
    import(bytes);
    // Hardly any change keeps a checksum right, and zero stands for none.
    import(&[&bytes[..bytes.len().saturating_sub(8)], &[0; 8]].concat());
}

fn import(file: &[u8]) {
    let settings = Store::builder().stripes(1).seed(1).clock(ManualClock::new());
    let store = settings.clone().build();
    let import = Import::new().skip_modules().skip_arrays();
    match import.load(&store, file) {
        Ok(summary) => {
            let dir = tempfile::tempdir().unwrap();
            import.convert(file, &dir).unwrap();
            let directory = larder_persist::Durable::builder().store(Store::builder().stripes(1));
            directory.check(&dir).unwrap().0.check_invariants();

            assert_eq!(summary.keys(), store.stats().keys as u64);
            store.check_invariants();
            let mut saved = Vec::new();
            larder_persist::save(&store, &mut saved).unwrap();
            assert_eq!(
                larder_persist::load(settings, &saved[..]).unwrap().digest(),
                store.digest()
            );
        }
        Err(error) => {
            assert_eq!(store.stats().keys, 0);
            assert!(!error.to_string().contains(char::is_control), "{error:?}");
        }
    }
}
