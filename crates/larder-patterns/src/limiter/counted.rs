//! The algorithms whose whole state is a number and its key's deadline.

use super::{Bucket, Decision, Window};
use larder::{FromBytes, Result, Retention, Scope, SetOptions, SteadyTime, Str};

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
    key.update(|update| {
        let now = update.now.as_millis();
        let (state, options) = match update.value.zip(update.deadline) {
            Some((number, deadline)) => {
                let millis_left = deadline.as_millis().saturating_sub(now);
                (State { number: u64::from_bytes(number)?, millis_left }, SetOptions::new())
            }
            None => (State::default(), Retention::Pinned.into()),
        };
        let (decision, next) = decide(state);
        if decision.is_allowed() && cost > 0 {
            let deadline = SteadyTime::from_millis(now + next.millis_left);
            update.set_with(next.number, options.expiry(deadline));
        }
        Ok(decision)
    })
}

/// The number is the cost admitted so far, and the key expires when its window ends.
#[inline]
pub(super) fn fixed_window(window: Window, cost: u64, state: State) -> (Decision, State) {
    let remaining = window.limit.saturating_sub(state.number);
    if cost > remaining {
        return (Decision::from_millis(remaining, state.millis_left, state.millis_left), state);
    }
    let opens = state.millis_left == 0 && cost > 0;
    let millis_left = if opens { window.period_millis } else { state.millis_left };
    let next = State { number: state.number + cost, millis_left };
    (Decision::from_millis(remaining - cost, 0, millis_left), next)
}

/// The key expires when the bucket is full, and the number is what would overflow in that last
/// millisecond.
#[inline]
pub(super) fn token_bucket(bucket: Bucket, cost: u64, state: State) -> (Decision, State) {
    let Bucket { burst, units_per_token, units_per_milli } = bucket;
    let (capacity, price) = (burst * units_per_token, cost * units_per_token);
    let missing = state.millis_left.saturating_mul(units_per_milli).saturating_sub(state.number);
    let level = capacity.saturating_sub(missing);
    if price > level {
        let retry_millis = (missing - (capacity - price)).div_ceil(units_per_milli);
        return (
            Decision::from_millis(level / units_per_token, retry_millis, state.millis_left),
            state,
        );
    }
    let millis_left = (missing + price).div_ceil(units_per_milli);
    let number = millis_left.saturating_mul(units_per_milli) - (missing + price);
    (
        Decision::from_millis((level - price) / units_per_token, 0, millis_left),
        State { number, millis_left },
    )
}
