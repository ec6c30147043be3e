//! Every kind of lock against plain lists of holders and waiters.

use super::{LEASE, builder_with_clock};
use futures_util::FutureExt;
use larder::{ErrorKind, Wait};
use larder_patterns::{Lease, Lock, LockBuilder};
use proptest::prelude::*;
use proptest::sample::Index;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
struct Asker {
    /// `None` for exclusive access.
    permits: Option<usize>,
    owner: Option<u8>,
    is_fair: bool,
}

const UNLIMITED: usize = usize::MAX;

impl Asker {
    fn lock(self, builder: &LockBuilder) -> Lock {
        let builder = builder.clone().renew(false);
        let builder = match self.permits {
            None => builder,
            Some(UNLIMITED) => builder.shared(),
            Some(permits) => builder.permits(permits as u64),
        };
        let builder = self.owner.into_iter().fold(builder, LockBuilder::owner);
        if self.is_fair { builder.fair().build() } else { builder.build() }
    }

    fn is_kin(self, other: Self) -> bool {
        self.owner.is_some() && self.owner == other.owner
    }
}

#[derive(Clone, Debug)]
enum Step {
    Try(Asker),
    Arrive(Asker),
    Poll(Index),
    Cancel(Index),
    Release(Index),
    Renew(Index),
    Pass { seconds: u64 },
}

fn step() -> impl Strategy<Value = Step> {
    let permits = prop::sample::select(&[None, None, Some(UNLIMITED), Some(2), Some(3)][..]);
    let asker = (permits, prop::option::of(0..3_u8), any::<bool>())
        .prop_map(|(permits, owner, is_fair)| Asker { permits, owner, is_fair });
    prop_oneof![
        2 => asker.clone().prop_map(Step::Try),
        3 => asker.prop_map(Step::Arrive),
        4 => any::<Index>().prop_map(Step::Poll),
        1 => any::<Index>().prop_map(Step::Cancel),
        3 => any::<Index>().prop_map(Step::Release),
        1 => any::<Index>().prop_map(Step::Renew),
        1 => (0..4_u64).prop_map(|tens| Step::Pass { seconds: 10 * tens }),
    ]
}

struct Holder {
    asker: Asker,
    ends: Duration,
    lease: Lease,
}

#[derive(Default)]
struct Model {
    now: Duration,
    holders: Vec<Holder>,
    waiters: Vec<(Asker, Wait<Lease>)>,
    last_token: u64,
}

impl Model {
    fn live(&self) -> impl Iterator<Item = &Holder> {
        self.holders.iter().filter(|holder| holder.ends > self.now)
    }

    fn admits(&self, asker: Asker, waiters_ahead: usize) -> bool {
        let holders: Vec<Asker> = self.live().map(|holder| holder.asker).collect();
        let is_inside = holders.iter().any(|holder| holder.is_kin(asker));
        let line = self.waiters[..waiters_ahead].iter().map(|(waiter, _)| *waiter);
        let line: Vec<Asker> = line.filter(|waiter| waiter.is_fair && !is_inside).collect();
        let mut rivals = holders.iter().filter(|holder| !holder.is_kin(asker)).chain(&line);
        let readers = holders.iter().chain(&line).filter(|other| other.permits.is_some()).count();
        match asker.permits {
            None => rivals.next().is_none(),
            Some(permits) => rivals.all(|rival| rival.permits.is_some()) && readers < permits,
        }
    }

    fn hold(&mut self, asker: Asker, lease: Lease) {
        let outer = self.live().find(|holder| holder.asker.permits.is_none());
        match outer {
            Some(outer) => assert_eq!(lease.fencing_token(), outer.lease.fencing_token()),
            None => assert!(lease.fencing_token() > self.last_token),
        }
        self.last_token = lease.fencing_token();
        self.holders.push(Holder { asker, ends: self.now + LEASE, lease });
    }

    fn poll(&mut self, at: usize) {
        let asker = self.waiters[at].0;
        let expected = self.admits(asker, if asker.is_fair { at } else { self.waiters.len() });
        let outcome = (&mut self.waiters[at].1).now_or_never();
        assert_eq!(outcome.is_some(), expected);
        if let Some(lease) = outcome {
            drop(self.waiters.remove(at));
            self.hold(asker, lease.unwrap());
        }
    }

    /// Leaves no waiter woken, since one that stays so while time passes has been set aside.
    fn poll_all(&mut self) {
        for _ in 0..=self.waiters.len() {
            (0..self.waiters.len()).rev().for_each(|at| self.poll(at));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(100))]

    #[test]
    fn a_lock_admits_exactly_whom_its_rules_allow(steps in prop::collection::vec(step(), 1..60)) {
        let ((builder, store, clock), mut model) = (builder_with_clock(), Model::default());
        for step in steps {
            let (holders, waiters) = (model.holders.len(), model.waiters.len());
            match step {
                Step::Try(asker) => {
                    let outcome = asker.lock(&builder).try_acquire();
                    prop_assert_eq!(outcome.is_ok(), model.admits(asker, waiters));
                    match outcome {
                        Ok(lease) => model.hold(asker, lease),
                        Err(error) => prop_assert_eq!(error.kind(), ErrorKind::Busy),
                    }
                }
                Step::Arrive(asker) => {
                    model.waiters.push((asker, asker.lock(&builder).acquire()));
                    model.poll(waiters);
                }
                Step::Poll(at) if waiters > 0 => model.poll(at.index(waiters)),
                Step::Cancel(at) if waiters > 0 => drop(model.waiters.remove(at.index(waiters))),
                Step::Release(at) if holders > 0 => {
                    let holder = model.holders.remove(at.index(holders));
                    prop_assert_eq!(holder.lease.release()?, holder.ends > model.now);
                }
                Step::Renew(at) if holders > 0 => {
                    let holder = &mut model.holders[at.index(holders)];
                    prop_assert_eq!(holder.lease.renew().is_ok(), holder.ends > model.now);
                    if holder.ends > model.now {
                        holder.ends = model.now + LEASE;
                    }
                }
                Step::Pass { seconds } => {
                    model.poll_all();
                    clock.advance(Duration::from_secs(seconds));
                    model.now += Duration::from_secs(seconds);
                }
                _ => {}
            }
            for holder in &model.holders {
                prop_assert_eq!(holder.lease.is_held(), holder.ends > model.now);
            }
        }
        drop(model);
        prop_assert!(!store.key("larder:lock:job:v1").exists()?);
        store.check_invariants();
    }
}
