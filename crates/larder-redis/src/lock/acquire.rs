//! Trying for a lock, and waiting between tries.

use super::Lease;
use super::lease::Tenure;
use super::servers::{Answer, Answers, Servers};
use crate::wait::WaitLimit;
use crate::wakeup::Wakeup;
use crate::{Error, ErrorKind, Result};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use larder::{SteadyTime, ToBytes};
use larder_patterns::token::random_token;
use std::sync::Arc;
use std::time::Duration;

/// The pause of a Redlock while a server that is down may be what it waits for.
const OUTAGE_SLEEP: Duration = Duration::from_secs(1);
/// Callers that split a Redlock's servers among them pause for a random part of this.
const SPLIT_PAUSE: Duration = Duration::from_millis(20);

/// In place of an entry in line, asks for a number to make one with.
const NEW_PLACE: &[u8] = b"new";

pub(super) enum Outcome {
    Taken(Lease),
    Refused(Answers<Answer>),
}

pub(super) async fn attempt(servers: &Arc<Servers>, place: &[u8]) -> Result<Outcome> {
    let settings = &servers.settings;
    servers.check_open()?;
    // Each try has its own token, so that the removal of an earlier one's entry may come late.
    let owner = settings.owner.as_deref().unwrap_or_default();
    let entry = (settings.access.entry_prefix(), owner, random_token()).to_blob();
    let (tenure, asked_at) = (Tenure::new(servers, entry)?, servers.clock.now());
    let answers = servers.acquire(&tenure.entry, place).await?;

    let Some(fencing_token) = choose_fencing_token(servers, &answers) else {
        if answers.iter().all(is_refusal) {
            tenure.disown();
        } else {
            // If that fails, dropping it tries once more.
            _ = tenure.end().await;
        }
        return Ok(Outcome::Refused(answers));
    };
    // Any later majority shares a server with this one, and so draws a greater token.
    if servers.is_redlock() && !servers.renew(&tenure.entry, Some(fencing_token)).await? {
        return Err(settings.lease_lost().into());
    }
    servers.check_open()?;
    if servers.clock.now() >= servers.valid_until(asked_at) {
        let cause = format!("a lease of {:?} ran out while it was being taken", settings.lease);
        return Err(Error::new(ErrorKind::LeaseLost, cause));
    }
    Ok(Outcome::Taken(Lease::new(tenure, fencing_token, asked_at)))
}

/// `None` unless a majority has granted the lock.
fn choose_fencing_token(servers: &Servers, answers: &Answers<Answer>) -> Option<u64> {
    let greatest_of_majority = |token: fn(u64, u64) -> u64| {
        let tokens = answers.iter().filter_map(|answer| match answer {
            Some(Answer::Granted { fresh, inherited }) => Some(token(*fresh, *inherited)),
            _ => None,
        });
        let tokens = tokens.filter(|&token| token > 0);
        tokens.clone().max().filter(|_| tokens.count() >= servers.majority())
    };
    greatest_of_majority(|_, inherited| inherited).or(greatest_of_majority(|fresh, _| fresh))
}

fn is_refusal(answer: &Option<Answer>) -> bool {
    matches!(answer, Some(Answer::Refused { .. }))
}

pub(super) async fn wait(servers: Arc<Servers>, patience: WaitLimit) -> Result<Option<Lease>> {
    let settings = &servers.settings;
    // A lock that is free is spared the subscription.
    let answers = match attempt(&servers, if settings.is_fair { NEW_PLACE } else { b"" }).await? {
        Outcome::Taken(lease) => return Ok(Some(lease)),
        Outcome::Refused(answers) => answers,
    };
    let place = match answers[..] {
        [Some(Answer::Refused { number, .. })] if settings.is_fair => {
            Some(Tenure::new(&servers, settings.place_in_line(number))?)
        }
        _ => None,
    };
    let listen = servers.ask(|remote| Wakeup::on(remote, servers.topic(remote)), |_| true);
    let Some(mut wakeups) = patience.during(listen).await.transpose()? else { return Ok(None) };
    loop {
        // One try answers all the notices so far.
        wakeups.iter_mut().flatten().try_for_each(Wakeup::clear)?;
        let entry = place.as_ref().map_or(&[][..], |place| &place.entry);
        match attempt(&servers, entry).await? {
            Outcome::Taken(lease) => {
                place.iter().for_each(Tenure::disown);
                return Ok(Some(lease));
            }
            Outcome::Refused(answers) => {
                let now = servers.clock.now();
                let pause = pause(&servers, now, &answers, &mut wakeups);
                if patience.during(pause).await.transpose()?.is_none() {
                    return Ok(None);
                }
            }
        }
    }
}

/// Returns once a server that has refused may answer otherwise, or a place in line needs renewing.
async fn pause(
    servers: &Servers,
    now: SteadyTime,
    answers: &Answers<Answer>,
    wakeups: &mut Answers<Wakeup>,
) -> Result<()> {
    let mut longest = Duration::MAX;
    if servers.settings.is_fair {
        longest = longest.min(servers.settings.renewal_interval());
    }
    let mut notices = FuturesUnordered::new();
    for (answer, wakeup) in answers.iter().zip(wakeups) {
        if let Some(Answer::Refused { retry_after, .. }) = answer {
            longest = longest.min(*retry_after);
            notices.extend(wakeup.as_mut().map(Wakeup::next));
        }
    }
    if notices.len() <= servers.remotes.len() - servers.majority() {
        longest = longest.min(OUTAGE_SLEEP);
    }
    if answers.iter().any(|answer| matches!(answer, Some(Answer::Granted { .. }))) {
        servers.clock.sleep_until(now + SPLIT_PAUSE.mul_f64(fastrand::f64())).await;
    }
    tokio::select! {
        Some(notice) = notices.next() => notice,
        () = servers.clock.sleep_until(now + longest) => Ok(()),
        () = servers.closing() => Ok(()),
    }
}
