//! Numbers that never go back.

use crate::support::{abort, error_kind, store_with_clock};
use larder::{ErrorKind, Result};

#[test]
fn they_grow_past_a_rollback_and_the_end_of_a_block_until_none_is_left() -> Result<()> {
    let (store, _) = store_with_clock();
    let next = |at_least| store.transact(|tx| tx.next_serial(at_least));
    let first = next(0)?;
    assert_eq!(first, store.now().as_unix_millis() * 1_000);
    assert!(store.transact(|tx| tx.next_serial(0).and(abort::<()>())).is_err());
    let end = first + (1 << 20);
    assert_eq!([next(0)?, next(end - 1)?, next(0)?, next(1)?], [first + 2, end - 1, end, end + 1]);
    assert_eq!(error_kind(next(u64::MAX)), ErrorKind::Overflow);
    assert!(next(0)? > end + 1);
    Ok(())
}
