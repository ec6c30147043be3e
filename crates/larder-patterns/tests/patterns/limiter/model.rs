//! Each algorithm against its definition, over a plain log of the admitted calls.

use super::limiter_with_clock;
use larder_patterns::Quota;
use proptest::prelude::*;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
enum Algorithm {
    Fixed,
    Sliding,
    Bucket { burst: u64 },
}

struct Model {
    algorithm: Algorithm,
    limit: u64,
    period: u64,
    /// The time and cost of each.
    admitted: Vec<(u64, u64)>,
}

impl Model {
    fn quota(&self) -> Quota {
        let period = Duration::from_millis(self.period);
        match self.algorithm {
            Algorithm::Fixed => Quota::fixed_window(self.limit, period),
            Algorithm::Sliding => Quota::sliding_window(self.limit, period),
            Algorithm::Bucket { burst } => Quota::token_bucket(self.limit, period).burst(burst),
        }
    }

    fn capacity(&self) -> u64 {
        if let Algorithm::Bucket { burst } = self.algorithm { burst } else { self.limit }
    }

    fn used_since(&self, start: u64) -> u64 {
        self.admitted.iter().filter(|(time, _)| *time >= start).map(|(_, cost)| cost).sum()
    }

    fn remaining(&self, now: u64) -> u64 {
        let times = self.admitted.iter().map(|(time, _)| *time);
        match self.algorithm {
            Algorithm::Fixed => {
                let opened =
                    times.reduce(|at, time| if time < at + self.period { at } else { time });
                let open = opened.filter(|at| now < at + self.period);
                self.limit - open.map_or(0, |at| self.used_since(at))
            }
            Algorithm::Sliding => {
                self.limit - self.used_since((now + 1).saturating_sub(self.period))
            }
            // No span of time admits more than the burst and what flows in during it.
            Algorithm::Bucket { burst } => times
                .map(|at| burst + (now - at) * self.limit / self.period - self.used_since(at))
                .fold(burst, u64::min),
        }
    }

    fn time_until(&self, now: u64, cost: u64) -> Duration {
        Duration::from_millis((0..).find(|wait| self.remaining(now + wait) >= cost).unwrap())
    }
}

fn algorithm() -> impl Strategy<Value = Algorithm> {
    let bucket = (1..12_u64).prop_map(|burst| Algorithm::Bucket { burst });
    prop_oneof![Just(Algorithm::Fixed), Just(Algorithm::Sliding), bucket]
}

proptest! {
    #[test]
    fn a_limiter_admits_exactly_what_its_algorithm_allows(
        algorithm in algorithm(),
        limit in 1..20_u64,
        period in 1..30_u64,
        calls in prop::collection::vec(
            (prop_oneof![4 => 0..3_u64, 1 => 0..40_u64], prop_oneof![Just(1), 0..20_u64]),
            1..50,
        ),
    ) {
        let mut model = Model { algorithm, limit, period, admitted: Vec::new() };
        let ((limiter, store, clock), mut now) = (limiter_with_clock(model.quota()), 0);
        for (pause, cost) in calls {
            clock.advance(Duration::from_millis(pause));
            now += pause;
            let cost = cost % (model.capacity() + 1);
            let wait = Some(model.time_until(now, cost)).filter(|wait| !wait.is_zero());
            if wait.is_none() && cost > 0 {
                model.admitted.push((now, cost));
            }
            let decision = limiter.check_n("ann", cost)?;
            prop_assert_eq!(decision.retry_after(), wait);
            prop_assert_eq!(decision.is_allowed(), wait.is_none());
            prop_assert_eq!(decision.remaining(), model.remaining(now));
            prop_assert_eq!(decision.reset_after(), model.time_until(now, model.capacity()));
        }
        store.check_invariants();
    }
}
