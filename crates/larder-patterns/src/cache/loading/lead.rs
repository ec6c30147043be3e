//! The leader's side of a load: claim, call the loader, keep the result, tell the followers.

use super::deadlock::{self, Node};
use super::flights::{Failure, Outcome, TimeLimit};
use super::{Claim, Count, Kept, Lead, Tier, nesting};
use futures_util::future::{Either, join_all, select};
use larder::SteadyTime;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

/// The pause between looks at a key that another machine is loading doubles from the first to the
/// second.
const LOOK_AGAIN: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(100));

/// Keys that one caller leads, each with its place among the caller's answers.
pub(super) type Led<T> = Vec<(usize, <T as Tier>::Key, Lead<<T as Tier>::Value>)>;

/// Ends the flights of `led`. `loader` gives one value for each key, and gets each key at most once.
pub(super) async fn lead<T, E, F>(
    tier: &T,
    mut led: Led<T>,
    loader: &mut impl FnMut(Vec<T::Key>) -> F,
) -> Result<Vec<(usize, Outcome<T::Value>)>, T::Error>
where
    T: Tier,
    E: Send + Sync + 'static,
    F: Future<Output = Result<Vec<Option<T::Value>>, E>>,
{
    let (mut outcomes, mut pause, mut patience) = (Vec::new(), LOOK_AGAIN.0, None);
    let mut waited = Duration::ZERO;
    let mut end = |place, lead: &Lead<_>, outcome: Outcome<_>| {
        lead.end(outcome.clone());
        outcomes.push((place, outcome));
    };
    while !led.is_empty() {
        let claims = join_all(led.iter().map(|(_, _, lead)| tier.claim(lead.name())));
        let claims = claims.await;
        let (mut granted, mut rights) = (Vec::new(), Vec::new());
        for ((place, key, lead), claim) in std::mem::take(&mut led).into_iter().zip(claims) {
            match claim? {
                Claim::Needless(answer) => end(place, &lead, Outcome::Answered(answer)),
                Claim::Elsewhere => match tier.stop_waiting(waited).filter(|_| is_needed(&lead)) {
                    None => led.push((place, key, lead)),
                    Some(right) => {
                        granted.push((place, key, lead));
                        rights.push(right);
                    }
                },
                Claim::Granted(right) => {
                    granted.push((place, key, lead));
                    rights.push(right);
                }
            }
        }
        if !granted.is_empty() {
            let flights = granted.iter().chain(&led).map(|(_, _, lead)| lead.flight.node).collect();
            let results = match call(tier, &granted, flights, loader).await {
                Ok(values) => keep_all(tier, &granted, rights, values).await?,
                Err(failure) => vec![Outcome::Failed(failure); granted.len()],
            };
            for ((place, _, lead), outcome) in granted.iter().zip(results) {
                end(*place, lead, outcome);
            }
        } else if !led.is_empty() {
            patience = patience.or_else(|| time_limit(tier));
            if let Some(limit) = patience.as_ref().filter(|limit| limit.until <= tier.now()) {
                report_timeout(tier, limit);
                for (place, _, lead) in led.drain(..) {
                    end(place, &lead, Outcome::Failed(Failure::TimedOut));
                }
            } else {
                tier.pause(pause).await;
                waited += pause;
                pause = (pause * 2).min(LOOK_AGAIN.1);
            }
        }
    }
    Ok(outcomes)
}

/// Whether a loader is waiting for the flight of `lead`.
fn is_needed<V>(lead: &Lead<V>) -> bool {
    !nesting::held().is_empty() || deadlock::is_awaited(lead.flight.node)
}

/// Calls `loader` once, under the cap, the timeout and the breaker. `flights` wait for that.
async fn call<T, E, F>(
    tier: &T,
    granted: &Led<T>,
    flights: Vec<Node>,
    loader: &mut impl FnMut(Vec<T::Key>) -> F,
) -> Result<Vec<Option<T::Value>>, Failure>
where
    T: Tier,
    E: Send + Sync + 'static,
    F: Future<Output = Result<Vec<Option<T::Value>>, E>>,
{
    let (source, counts) = (&tier.loads().source, &tier.loads().counts);
    let refuse = |retry_after| {
        counts.add(Count::Refused);
        Err(Failure::CircuitOpen { retry_after })
    };
    if let Some(retry_after) = source.refusal(|| tier.now()) {
        return refuse(retry_after);
    }
    let limit = time_limit(tier);
    let until = limit.as_ref().map(|limit| limit.until);
    if limit.is_some() {
        granted.iter().for_each(|(_, _, lead)| lead.limit(limit.clone()));
    }
    let attempt = async {
        let (_permit, frame) = source.permit(flights).await;
        // A permit and the deadline can come together, as when the load ahead has timed out.
        if until.is_some_and(|until| until <= tier.now()) {
            return Err(Failure::TimedOut);
        }
        if let Some(retry_after) = source.start(|| tier.now()) {
            return refuse(retry_after);
        }
        counts.add(Count::Load);
        let keys = granted.iter().map(|(_, key, _)| key.clone()).collect();
        let began = source.epoch();
        let load = nesting::inside(frame, async { loader(keys).await });
        let loaded = counts.report.load(granted.len(), || tier.now(), load).await;
        // The breaker hears of it before the permit goes to the next in line.
        if limit.as_ref().is_none_or(|limit| limit.take_report()) {
            if loaded.is_ok() {
                source.succeeded();
            } else {
                counts.add(Count::Failure);
                source.failed(began, tier.now());
            }
        }
        loaded.map_err(|error| Failure::Loader(Arc::new(error)))
    };
    let result = before(tier, until, attempt).await.unwrap_or(Err(Failure::TimedOut));
    match (&limit, &result) {
        (Some(limit), Err(Failure::TimedOut)) => report_timeout(tier, limit),
        (Some(_), Ok(_)) => granted.iter().for_each(|(_, _, lead)| lead.limit(None)),
        _ => {}
    }
    result
}

async fn keep_all<T: Tier>(
    tier: &T,
    granted: &Led<T>,
    rights: Vec<T::Right>,
    values: Vec<Option<T::Value>>,
) -> Result<Vec<Outcome<T::Value>>, T::Error> {
    let mut keeps = Vec::with_capacity(granted.len());
    for (((_, _, lead), right), value) in granted.iter().zip(rights).zip(values) {
        let answer = value.map(Arc::new);
        keeps.push(async move {
            Ok(match tier.keep(lead, right, answer.clone()).await? {
                Kept::Stored => Outcome::Answered(answer),
                Kept::Superseded => Outcome::Superseded(answer),
                Kept::Refused => {
                    tier.loads().counts.add(Count::Unstored);
                    Outcome::Answered(answer)
                }
            })
        });
    }
    join_all(keeps).await.into_iter().collect()
}

/// The limit of a load that starts now.
pub(super) fn time_limit(tier: &impl Tier) -> Option<Arc<TimeLimit>> {
    let source = &tier.loads().source;
    source.timeout.map(|timeout| TimeLimit::new(tier.now() + timeout, source.epoch()))
}

/// Counts one failure, however many notice the timeout.
pub(super) fn report_timeout(tier: &impl Tier, limit: &TimeLimit) {
    if limit.take_report() {
        tier.loads().counts.add(Count::Timeout);
        tier.loads().source.failed(limit.began, tier.now());
    }
}

/// The result of `work`, or `None` if `until` comes first.
pub(super) async fn before<R>(
    tier: &impl Tier,
    until: Option<SteadyTime>,
    work: impl Future<Output = R>,
) -> Option<R> {
    let Some(until) = until else { return Some(work.await) };
    match select(pin!(work), pin!(tier.sleep_until(until))).await {
        Either::Left((result, _)) => Some(result),
        Either::Right(_) => None,
    }
}
