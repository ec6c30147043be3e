//! The algorithms whose whole state is a number and its key's deadline.

use super::{Decision, Refill, Window};
use larder::{FromBytes, Result, Retention, Scope, SetOptions, Str, Timestamp, ToBytes};

/// A key's state. A missing key is zero in both.
#[derive(Clone, Copy, Default)]
pub(super) struct State {
    number: u64,
    millis_left: u64,
}

/// Decides on the state in `key`, and stores the next one if the call takes anything.
#[inline]
pub(super) fn check(
    key: &Str<'_, impl Scope>,
    cost: u64,
    decide: impl Fn(State) -> (Decision, State),
) -> Result<Decision> {
    key.update(|old, now| {
        let now = now.as_unix_millis();
        let (state, options) = match old {
            Some((number, Some(deadline))) => {
                let millis_left = deadline.as_unix_millis().saturating_sub(now);
                (State { number: u64::from_bytes(number)?, millis_left }, SetOptions::new())
            }
            _ => (State::default(), Retention::Pinned.into()),
        };
        let (decision, next) = decide(state);
        let written = (decision.is_allowed() && cost > 0).then(|| {
            let deadline = Timestamp::from_unix_millis(now + next.millis_left);
            (next.number.to_blob(), options.expiry(deadline))
        });
        Ok((decision, written))
    })
}

/// The number is the cost admitted so far, and the key expires when its window ends.
#[inline]
pub(super) fn fixed_window(window: Window, cost: u64, state: State) -> (Decision, State) {
    let remaining = window.limit.saturating_sub(state.number);
    if cost > remaining {
        return (Decision::new(remaining, state.millis_left, state.millis_left), state);
    }
    let opens = state.millis_left == 0 && cost > 0;
    let millis_left = if opens { window.millis } else { state.millis_left };
    let next = State { number: state.number + cost, millis_left };
    (Decision::new(remaining - cost, 0, millis_left), next)
}

/// The key expires when the bucket is full, and the number is what would overflow in that last
/// millisecond.
#[inline]
pub(super) fn token_bucket(refill: Refill, cost: u64, state: State) -> (Decision, State) {
    let Refill { burst, units_a_token, units_a_milli } = refill;
    let (capacity, price) = (burst * units_a_token, cost * units_a_token);
    let missing = state.millis_left.saturating_mul(units_a_milli).saturating_sub(state.number);
    let level = capacity.saturating_sub(missing);
    if price > level {
        let retry_millis = (missing - (capacity - price)).div_ceil(units_a_milli);
        return (Decision::new(level / units_a_token, retry_millis, state.millis_left), state);
    }
    let millis_left = (missing + price).div_ceil(units_a_milli);
    let number = millis_left.saturating_mul(units_a_milli) - (missing + price);
    (Decision::new((level - price) / units_a_token, 0, millis_left), State { number, millis_left })
}
