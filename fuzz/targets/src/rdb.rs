//! An RDB file is refused and leaves nothing, or gives a sound store that can be saved and loaded.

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
    match Import::new().skip_modules().skip_arrays().load(&store, file) {
        Ok(summary) => {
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
