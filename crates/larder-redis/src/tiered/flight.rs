//! One fill for all who miss a key together.

use super::Shared;
use super::copies::EpochKey;
use super::draft::Draft;
use super::fetch::{Content, Fetched, Lifetime, Shape};
use super::name::{Form, Name};
use crate::Result;
use larder::{Blob, Expiry, Retention, SetOptions, SteadyTime};
use tokio::sync::watch;

/// Stands for a fill that no change has overtaken.
pub(super) struct Token {
    started: SteadyTime,
    result: watch::Receiver<Option<Result<FillResult>>>,
}

/// What a fill has for those who waited, in case it left no copy.
#[derive(Clone)]
pub(super) enum FillResult {
    Absent,
    String(Blob, Lifetime),
    Nothing,
}

/// The right to fill a key. Dropping it hands that to one of those who wait.
struct Leader<'a> {
    place: EpochKey<'a>,
    name: Name,
    result: watch::Sender<Option<Result<FillResult>>>,
}

enum Role<'a> {
    Leader(Leader<'a>),
    Follower(watch::Receiver<Option<Result<FillResult>>>),
    Done,
}

impl Shared {
    pub(super) async fn fill(&self, place: EpochKey<'_>, shape: Shape) -> Result<FillResult> {
        loop {
            match take_part(place, shape) {
                Role::Done => return Ok(FillResult::Nothing),
                Role::Leader(lead) => {
                    let fetched = self.fetch(place.key, shape).await;
                    let result = fetched.map(|fetched| self.land(&lead, shape, fetched));
                    lead.result.send_replace(Some(result.clone()));
                    return result;
                }
                Role::Follower(mut result) => {
                    // The leader's future may have been left unpolled.
                    let patience = place.copies.coherence.bound();
                    match tokio::time::timeout(patience, result.wait_for(Option::is_some)).await {
                        Ok(Ok(landed)) => return landed.clone().unwrap_or(Ok(FillResult::Nothing)),
                        Ok(Err(_)) => {}
                        Err(_) => return Ok(FillResult::Nothing),
                    }
                }
            }
        }
    }

    fn land(&self, lead: &Leader<'_>, shape: Shape, fetched: Fetched) -> FillResult {
        let EpochKey { copies, hash, .. } = lead.place;
        let content = &fetched.content;
        if matches!(content, Content::TooLarge) || content.bytes() > self.caps.bytes {
            copies.churn.too_large(hash);
        } else {
            self.counts.fills.add_one();
            if shape != Shape::String {
                copies.churn.fetched(hash, content.break_even());
            }
            match lead.keep(shape, &fetched) {
                Ok(true) => {}
                Ok(false) => copies.churn.changed(hash),
                // The store has no room for it, or it is no sketch.
                Err(_) => copies.churn.too_large(hash),
            }
        }
        // Only these are the answer of a single command, and so hold even if the key has changed.
        match (fetched.content, shape) {
            (Content::Absent, _) => FillResult::Absent,
            (Content::String(bytes), Shape::String | Shape::Hll) => {
                FillResult::String(bytes, fetched.life)
            }
            _ => FillResult::Nothing,
        }
    }
}

fn take_part(place: EpochKey<'_>, shape: Shape) -> Role<'_> {
    let (name, coherence) = (place.name(Form::Value), &place.copies.coherence);
    let mut tokens = place.lock();
    match tokens.get(&*name) {
        // An older fill may bring a value that is staler than the bound.
        Some(token) if coherence.now() < token.started + coherence.bound() => {
            Role::Follower(token.result.clone())
        }
        Some(_) => Role::Done,
        None if place.has(shape.form()) => Role::Done,
        None => {
            let (result, receiver) = watch::channel(None);
            tokens.insert((*name).into(), Token { started: coherence.now(), result: receiver });
            Role::Leader(Leader { place, name, result })
        }
    }
}

impl Leader<'_> {
    /// Stores the copy, and returns false if a change has overtaken it.
    fn keep(&self, shape: Shape, Fetched { content, life }: &Fetched) -> larder::Result<bool> {
        let EpochKey { copies, .. } = self.place;
        let (store, name) = (&copies.store, self.place.name(shape.form()));
        let expiry = life.deadline().map_or(Expiry::Never, Expiry::from);
        let options = SetOptions::new().expiry(expiry).retention(Retention::Evictable);
        match content {
            _ if *life == Lifetime::Over => Ok(false),
            // A key can come to be on the node that imports its slot, and no one would tell.
            Content::Absent if copies.coherence.is_cluster() => Ok(true),
            Content::Absent => self
                .install(|| store.string(&*self.place.name(Form::Absence)).set_with("", options)),
            Content::String(bytes) if shape != Shape::Hll => {
                self.install(|| store.string(&*name).set_with(bytes, options))
            }
            _ => {
                let draft = Draft::new(store);
                if !draft.build(content)? {
                    return Ok(false);
                }
                self.install(|| {
                    store.transact_on([&*draft.name, &*name], |tx| {
                        let draft = tx.key(&*draft.name);
                        if draft.set_retention(Retention::Evictable)? {
                            draft.rename(&*name)?;
                            life.deadline().map(|at| tx.key(&*name).expire(at)).transpose()?;
                        }
                        Ok(())
                    })
                })
            }
        }
    }

    fn install(&self, write: impl FnOnce() -> larder::Result<()>) -> larder::Result<bool> {
        let tokens = self.place.lock();
        if !self.owns(tokens.get(&*self.name)) {
            return Ok(false);
        }
        self.place.install(&tokens, write).map(|()| true)
    }

    fn owns(&self, token: Option<&Token>) -> bool {
        token.is_some_and(|token| token.result.same_channel(&self.result.subscribe()))
    }
}

impl Drop for Leader<'_> {
    fn drop(&mut self) {
        let mut tokens = self.place.lock();
        if self.owns(tokens.get(&*self.name)) {
            tokens.remove(&*self.name);
        }
    }
}
