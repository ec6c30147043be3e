//! From lookups to answers: who is served at once, who leads, who follows, and what a failure gives.

use super::deadlock::Waiting;
use super::flights::{Failure, Flight, Outcome, Role, State};
use super::lead::{Led, before, lead, report_timeout, time_limit};
use super::{Answer, Count, Found, Lead, Tier, nesting};
use crate::cache::LoadError;
use futures_util::TryFutureExt;
use futures_util::future::{Map, join_all};
use hashbrown::HashMap;
use larder::{Blob, Error, ErrorKind, SteadyTime, ToBytes};
use std::sync::Arc;

type Loaded<T, R, E> = Result<R, LoadError<E, <T as Tier>::Error>>;

/// The answer for `key`, whose lookup gave `found`.
///
/// # Errors
/// Those of `get_or_load`.
pub async fn load<T: Tier, E: Send + Sync + 'static>(
    tier: &T,
    key: T::Key,
    found: Found<T::Value>,
    loader: impl Future<Output = Result<Option<T::Value>, E>>,
) -> Loaded<T, Answer<T::Value>, E> {
    Ok(resolve(tier, vec![(key, found)], for_one_key(loader)).await?.pop().flatten())
}

/// The answers for several keys, in their order.
///
/// # Errors
/// Those of `get_or_load`.
pub async fn load_many<T, E, F, R>(
    tier: &T,
    lookups: Vec<(T::Key, Found<T::Value>)>,
    mut loader: impl FnMut(Vec<T::Key>) -> F,
) -> Loaded<T, Vec<Answer<T::Value>>, E>
where
    T: Tier,
    E: Send + Sync + 'static,
    F: Future<Output = Result<R, E>>,
    R: IntoIterator<Item = (T::Key, T::Value)>,
{
    let in_order = move |keys: Vec<T::Key>| {
        let asked: Vec<Blob> = keys.iter().map(ToBytes::to_blob).collect();
        loader(keys).map_ok(move |rows| {
            let mut rows: HashMap<_, _, ahash::RandomState> =
                rows.into_iter().map(|(key, value)| (key.to_blob(), value)).collect();
            asked.iter().map(|key| rows.remove(key)).collect()
        })
    };
    let (mut distinct, mut seen) = (Vec::new(), HashMap::<_, _, ahash::RandomState>::default());
    let mut places = Vec::with_capacity(lookups.len());
    for lookup in lookups {
        places.push(*seen.entry(lookup.0.to_blob()).or_insert_with(|| {
            distinct.push(lookup);
            distinct.len() - 1
        }));
    }
    let answers = resolve(tier, distinct, in_order).await?;
    Ok(places.into_iter().map(|place| answers[place].clone()).collect())
}

/// Carries out a reload that [`Tier::delegate`] was given.
///
/// # Errors
/// Those of `get_or_load`, whether or not an old value is left.
pub async fn refresh<T: Tier, E: Send + Sync + 'static>(
    tier: &T,
    key: T::Key,
    duty: Lead<T::Value>,
    loader: impl Future<Output = Result<Option<T::Value>, E>>,
) -> Loaded<T, (), E> {
    let name = duty.name().clone();
    let outcomes = lead(tier, vec![(0, key, duty)], &mut for_one_key(loader)).await;
    match outcomes.map_err(LoadError::Cache)?.pop() {
        Some((_, Outcome::Failed(failure))) => typed(tier, &name, failure).map_or(Ok(()), Err),
        _ => Ok(()),
    }
}

type Listing<V, E> = fn(Result<Option<V>, E>) -> Result<Vec<Option<V>>, E>;

fn for_one_key<K, V, E, F: Future<Output = Result<Option<V>, E>>>(
    loader: F,
) -> impl FnMut(Vec<K>) -> Map<F, Listing<V, E>> {
    let mut loader = Some(loader);
    move |_| {
        let loader = loader.take().expect("a key that its caller has loaded is answered");
        futures_util::FutureExt::map(loader, (|loaded| Ok(vec![loaded?])) as fn(_) -> _)
    }
}

async fn resolve<T, E, F>(
    tier: &T,
    lookups: Vec<(T::Key, Found<T::Value>)>,
    mut loader: impl FnMut(Vec<T::Key>) -> F,
) -> Loaded<T, Vec<Answer<T::Value>>, E>
where
    T: Tier,
    E: Send + Sync + 'static,
    F: Future<Output = Result<Vec<Option<T::Value>>, E>>,
{
    let mut answers = vec![None; lookups.len()];
    let (mut led, wanted) = serve(tier, lookups, &mut answers);
    let mut wanted = admitted(tier, wanted).await.map_err(LoadError::Cache)?;
    let mut is_first_round = true;
    while !(led.is_empty() && wanted.is_empty()) {
        let mut followed = Vec::new();
        for (place, key) in std::mem::take(&mut wanted) {
            match enter(tier, &key) {
                Role::Lead(lead) => led.push((place, key, lead)),
                Role::Follow(flight) => followed.push((place, key, flight)),
            }
        }

        // Leading comes first, or two bulk calls could each wait for a key that the other leads.
        let names: HashMap<_, _, ahash::RandomState> =
            led.iter().map(|(place, _, lead)| (*place, lead.name().clone())).collect();
        let outcomes = lead(tier, std::mem::take(&mut led), &mut loader).await;
        for (place, outcome) in outcomes.map_err(LoadError::Cache)? {
            answers[place] = conclude(tier, &names[&place], outcome).await?.flatten();
        }

        for (place, key, flight) in followed {
            let outcome = match follow(tier, &flight).await.map_err(LoadError::Cache)? {
                Followed::Ended(outcome) => outcome,
                Followed::Relieving(lead) => {
                    led.push((place, key, lead));
                    continue;
                }
            };
            let answer = match outcome {
                // A flight of a later round began after this call did, and so is new enough.
                Outcome::Superseded(_) if is_first_round => None,
                outcome => conclude(tier, &flight.name, outcome).await?,
            };
            match answer {
                Some(answer) => answers[place] = answer,
                None => wanted.push((place, key)),
            }
        }
        is_first_round = false;
    }
    Ok(answers)
}

/// Keys that have no answer yet, each with its place among the answers.
type Wanted<T> = Vec<(usize, <T as Tier>::Key)>;

/// Answers from what was found. Returns the reloads that fall to this caller, and the misses.
fn serve<T: Tier>(
    tier: &T,
    lookups: Vec<(T::Key, Found<T::Value>)>,
    answers: &mut [Answer<T::Value>],
) -> (Led<T>, Wanted<T>) {
    let (counts, mut led, mut wanted) = (&tier.loads().counts, Vec::new(), Vec::new());
    for (place, (key, found)) in lookups.into_iter().enumerate() {
        if let Found::Expired(_) | Found::Missing = found {
            counts.add(Count::Miss);
            wanted.push((place, key));
        } else if !matches!(found, Found::Fresh(_))
            && let Some(lead) = take_reload(tier, &key)
        {
            counts.add(Count::Miss);
            led.push((place, key, lead));
        } else {
            counts.add(Count::Hit);
            if let Found::Stale(_) = found {
                counts.add(Count::Stale);
            }
            answers[place] = found.into_value();
        }
    }
    (led, wanted)
}

/// The duty to reload `key`, unless someone else has it or the breaker is open.
fn take_reload<T: Tier>(tier: &T, key: &T::Key) -> Option<Lead<T::Value>> {
    if tier.loads().source.refusal(|| tier.now()).is_some() {
        return None;
    }
    let Role::Lead(lead) = enter(tier, key) else { return None };
    // A refresher that never runs the reload must not hold the key for ever.
    lead.limit(time_limit(tier));
    tier.delegate(key, lead).inspect(|lead| lead.limit(None))
}

/// Those of `wanted` that the Bloom guard lets through.
async fn admitted<T: Tier>(tier: &T, wanted: Wanted<T>) -> Result<Wanted<T>, T::Error> {
    let verdicts = join_all(wanted.iter().map(|(_, key)| tier.admits(key)));
    let (verdicts, mut admitted) = (verdicts.await, Vec::new());
    for (wanted, verdict) in wanted.into_iter().zip(verdicts) {
        if verdict? {
            admitted.push(wanted);
        } else {
            tier.loads().counts.add(Count::Guarded);
        }
    }
    Ok(admitted)
}

/// Joins or starts the flight of `key`, replacing one that is past its time.
fn enter<T: Tier>(tier: &T, key: &T::Key) -> Role<T::Value> {
    loop {
        let role = tier.loads().flights.enter(tier.name(key));
        if let Role::Lead(lead) = &role {
            term_ends(tier, &lead.flight);
        }
        if !matches!(&role, Role::Follow(flight) if end_if_overdue(tier, flight)) {
            return role;
        }
    }
}

fn end_if_overdue<T: Tier>(tier: &T, flight: &Arc<Flight<T::Value>>) -> bool {
    let State::Running(Some(limit)) = flight.state() else { return false };
    let is_overdue = limit.until <= tier.now();
    if is_overdue {
        report_timeout(tier, &limit);
        tier.loads().flights.end(flight, Outcome::Failed(Failure::TimedOut));
    }
    is_overdue
}

fn term_ends<T: Tier>(tier: &T, flight: &Flight<T::Value>) -> Option<SteadyTime> {
    tier.term().map(|term| flight.term_ends(tier.now() + term))
}

enum Followed<V> {
    Ended(Outcome<V>),
    /// The load has outlasted its term, and the caller is to load too.
    Relieving(Lead<V>),
}

/// Waits for the outcome of `flight`, unless that is waiting for the caller.
async fn follow<T: Tier>(
    tier: &T,
    flight: &Arc<Flight<T::Value>>,
) -> Result<Followed<T::Value>, T::Error> {
    let held = nesting::held();
    let can_deadlock = !held.is_empty() && matches!(flight.state(), State::Running(_));
    let wait = || Waiting::for_flight(held, flight.node).ok_or_else(|| needs_itself(&flight.name));
    let _waiting = can_deadlock.then(wait).transpose()?;
    loop {
        let change = flight.next_change();
        let until = match flight.state() {
            State::Ended(outcome) => return Ok(Followed::Ended(outcome)),
            State::Running(limit) => limit.map(|limit| limit.until),
        };
        let until = until.into_iter().chain(term_ends(tier, flight)).min();
        if before(tier, until, change).await.is_none()
            && !end_if_overdue(tier, flight)
            && let Some(term) = tier.term()
            && let Some(lead) = tier.loads().flights.relieve(flight, tier.now(), term)
        {
            return Ok(Followed::Relieving(lead));
        }
    }
}

fn needs_itself(name: &Blob) -> Error {
    let cause =
        format!("the loader of {name:?} needs that same key, itself or through other loads");
    Error::new(ErrorKind::InvalidArgument, cause)
}

/// What `outcome` gives this caller, or `None` if it must try again.
async fn conclude<T: Tier, E: Send + Sync + 'static>(
    tier: &T,
    name: &Blob,
    outcome: Outcome<T::Value>,
) -> Loaded<T, Option<Answer<T::Value>>, E> {
    let failure = match outcome {
        Outcome::Answered(answer) | Outcome::Superseded(answer) => return Ok(Some(answer)),
        Outcome::Abandoned => return Ok(None),
        Outcome::Failed(failure) => failure,
    };
    // Looked up afresh, as the old value may have been invalidated or have run out meanwhile.
    let (count, fallback) = match (tier.last_value(name).await, &tier.loads().default) {
        (Some(value), _) => (Count::Stale, value),
        (None, Some(default)) => (Count::Default, default.clone()),
        (None, None) => return typed(tier, name, failure).map_or(Ok(None), Err),
    };
    tier.loads().counts.add(count);
    Ok(Some(Some(fallback)))
}

/// `None` for the error of another caller's loader, if it has another type than this caller's.
fn typed<T: Tier, E: Send + Sync + 'static>(
    tier: &T,
    name: &Blob,
    failure: Failure,
) -> Option<LoadError<E, T::Error>> {
    let key = name.clone();
    Some(match failure {
        Failure::Loader(error) => LoadError::Loader(error.downcast().ok()?),
        Failure::CircuitOpen { retry_after } => LoadError::CircuitOpen { key, retry_after },
        Failure::TimedOut => {
            LoadError::TimedOut { key, timeout: tier.loads().source.timeout.unwrap_or_default() }
        }
    })
}
