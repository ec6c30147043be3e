use crate::support::{
    HOUR, SECOND, crowd, crowded_store, error_kind, failure, open, seeded, store_with_clock,
};
use larder::{ErrorKind, Eviction, ManualClock, Result, Store};
use larder_patterns::{Job, JobOptions, Queue, Retry};
use larder_persist::simulation::SimulatedDisk;
use proptest::prelude::*;
use std::time::Duration;

const LEASE: Duration = Duration::from_secs(10);
const ATTEMPTS: u32 = 3;

fn mail(store: &Store) -> Queue {
    Queue::builder(store, "mail").lease(LEASE).max_attempts(ATTEMPTS).backoff(SECOND, HOUR).build()
}

#[test]
fn a_late_worker_cannot_settle_a_job_that_has_passed_to_another() -> Result<()> {
    let (store, clock) = store_with_clock();
    let mail = mail(&store);
    mail.push("welcome")?;
    let late = mail.claim().wait()?;
    clock.advance(LEASE);
    let second = mail.claim().wait()?;
    for refused in
        [mail.complete(&late), mail.renew(&late), mail.bury(&late), mail.retry(&late).map(drop)]
    {
        assert_eq!(error_kind(refused), ErrorKind::LeaseLost);
    }
    mail.complete(&second)?;
    assert!(store.is_empty());
    Ok(())
}

#[test]
fn a_worker_sleeps_until_its_job_is_due() -> Result<()> {
    let (store, clock) = store_with_clock();
    let mail = mail(&store);
    let mut claim = Box::pin(mail.claim());
    let mut poll = || futures_util::FutureExt::now_or_never(&mut claim);
    assert!(poll().is_none());
    mail.push_after("later", HOUR)?;
    mail.push_after("sooner", SECOND)?;
    assert!(poll().is_none());
    clock.advance(SECOND);
    assert_eq!(poll().unwrap()?.payload(), "sooner");
    Ok(())
}

#[test]
fn racing_workers_do_each_job_once() -> Result<()> {
    const WORKERS: u32 = 4;
    const JOBS: u32 = 2_000;
    let store = Store::new();
    let (mail, done) = (Queue::builder(&store, "mail").lease(HOUR).build(), store.set("done"));
    let work = || {
        (0..JOBS / WORKERS).try_for_each(|_| {
            let job = mail.claim().wait()?;
            assert!(done.add(job.payload())?);
            mail.complete(&job)
        })
    };
    std::thread::scope(|threads| {
        (0..WORKERS).for_each(|_| _ = threads.spawn(|| work().unwrap()));
        (0..JOBS).try_for_each(|job| mail.push(job).map(drop))
    })?;
    assert_eq!((done.len()?, store.len()), (JOBS as usize, 1));
    Ok(())
}

#[test]
fn jobs_and_leases_survive_a_crash_and_are_never_evicted() -> Result<()> {
    let (clock, disk) = (ManualClock::new(), SimulatedDisk::new(1));
    let db = open(&disk, &clock);
    mail(db.store()).push("under way")?;
    let job = mail(db.store()).claim().wait()?;
    mail(db.store()).push_after("later", HOUR)?;
    db.sync().unwrap();
    let db = open(&disk.after_power_loss(), &clock);
    assert_eq!(mail(db.store()).try_claim()?, None);
    mail(db.store()).complete(&job)?;
    clock.advance(HOUR);
    assert_eq!(mail(db.store()).claim().wait()?.payload(), "later");

    let store = crowded_store();
    (0..2).try_for_each(|job| mail(&store).push(job).map(drop))?;
    let job = mail(&store).claim().wait()?;
    crowd(&store)?;
    mail(&store).complete(&job)?;
    assert_eq!(mail(&store).claim().wait()?.payload(), "1");
    Ok(())
}

#[test]
fn a_queue_that_has_filled_its_store_can_be_drained() -> Result<()> {
    for limited in [Store::builder().max_memory(32 << 10), Store::builder().max_keys(2)] {
        let store = limited.eviction(Eviction::Refuse).clock(ManualClock::new()).build();
        let mail = Queue::builder(&store, "mail")
            .max_attempts(u32::MAX)
            .backoff(Duration::ZERO, Duration::ZERO)
            .build();
        let jobs = (0..1_000).take_while(|&job| mail.push(job).is_ok()).count();
        for _ in 0..jobs {
            mail.retry(&mail.try_claim()?.unwrap())?;
            let job = mail.try_claim()?.unwrap();
            mail.renew(&job)?;
            mail.complete(&job)?;
        }
        assert!(jobs > 50 && store.is_empty());
    }
    Ok(())
}

#[test]
fn a_step_that_is_refused_or_rolled_back_changes_nothing() -> Result<()> {
    let (store, _) = store_with_clock();
    let builder = || Queue::builder(&store, "mail");
    for (builder, cause) in [
        (builder().lease(Duration::ZERO), "lease"),
        (builder().lease(Duration::MAX), "lease"),
        (builder().max_attempts(0), "max_attempts"),
        (builder().backoff(HOUR, SECOND), "backoff"),
    ] {
        assert!(builder.build().push("a").unwrap_err().to_string().contains(cause));
    }
    let mail = mail(&store);
    assert_eq!(error_kind(mail.push_after("a", Duration::MAX)), ErrorKind::InvalidArgument);
    assert!(store.transact(|tx| mail.within(tx).push("a").and(failure::<()>())).is_err());
    assert!(store.is_empty());

    mail.push("a")?;
    assert!(store.transact(|tx| mail.within(tx).try_claim().and(failure::<()>())).is_err());
    assert_eq!(mail.claim().wait()?.attempt(), 1);
    Ok(())
}

#[derive(Clone, Debug)]
enum Step {
    Push { id: u8, delay: u32 },
    Claim,
    Complete { back: usize },
    Retry { back: usize },
    Cancel { id: u8 },
    Wait { seconds: u32 },
}

/// A job in a plain list, which is in order of arrival at its present stage.
struct Plain {
    id: u8,
    /// When it is due, or its lease ends.
    time: u32,
    attempts: u32,
    claim: Option<Job>,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => (0..6_u8, 0..4_u32).prop_map(|(id, delay)| Step::Push { id, delay }),
        4 => Just(Step::Claim),
        1 => (0..3_usize).prop_map(|back| Step::Complete { back }),
        3 => (0..3_usize).prop_map(|back| Step::Retry { back }),
        1 => (0..6_u8).prop_map(|id| Step::Cancel { id }),
        3 => (0..7_u32).prop_map(|seconds| Step::Wait { seconds }),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_queue_agrees_with_a_plain_list(steps in prop::collection::vec(step(), 0..120)) {
        let (store, clock) = store_with_clock();
        let (mail, mut now, mut jobs, mut claims) = (mail(&store), 0, Vec::<Plain>::new(), Vec::new());
        for step in steps {
            let holding = |jobs: &[Plain], claim: &Job| {
                jobs.iter().position(|job| job.claim.as_ref() == Some(claim) && job.time > now)
            };
            match step {
                Step::Push { id, delay } => {
                    let is_new = jobs.iter().all(|job| job.id != id);
                    let pushed = mail.push_with(id, JobOptions::new().id(id).after(delay * SECOND))?;
                    prop_assert_eq!(pushed.is_some(), is_new);
                    jobs.extend(is_new.then_some(Plain { id, time: now + delay, attempts: 0, claim: None }));
                }
                Step::Claim => {
                    let due = (0..jobs.len()).filter(|&n| jobs[n].time <= now && jobs[n].attempts < ATTEMPTS);
                    let first = due.min_by_key(|&n| (jobs[n].time, jobs[n].claim.is_none()));
                    let (expected, claim) = (first.map(|n| jobs.remove(n)), mail.try_claim()?);
                    prop_assert_eq!(
                        claim.as_ref().map(|claim| (claim.payload_as().unwrap(), claim.attempt())),
                        expected.as_ref().map(|job| (job.id, job.attempts + 1))
                    );
                    claims.extend(claim.clone());
                    let time = now + LEASE.as_secs() as u32;
                    jobs.extend(expected.map(|job| Plain { time, attempts: job.attempts + 1, claim, ..job }));
                }
                Step::Complete { back } => {
                    let Some(claim) = claims.iter().nth_back(back) else { continue };
                    let held = holding(&jobs, claim).map(|n| jobs.remove(n));
                    prop_assert_eq!(mail.complete(claim).is_ok(), held.is_some());
                }
                Step::Retry { back } => {
                    let Some(claim) = claims.iter().nth_back(back) else { continue };
                    let held = holding(&jobs, claim).map(|n| jobs.remove(n));
                    let pause = if claim.attempt() == ATTEMPTS { 0 } else { 1 << (claim.attempt() - 1) };
                    let fate = if pause == 0 { Retry::Dead } else { Retry::After(pause * SECOND) };
                    prop_assert_eq!(mail.retry(claim).ok(), held.is_some().then_some(fate));
                    jobs.extend(held.map(|job| Plain { time: now + pause, claim: None, ..job }));
                }
                Step::Cancel { id } => {
                    prop_assert_eq!(mail.cancel(id)?, jobs.iter().any(|job| job.id == id));
                    jobs.retain(|job| job.id != id);
                }
                Step::Wait { seconds } => {
                    now += seconds;
                    clock.advance(seconds * SECOND);
                }
            }
            let count = |test: &dyn Fn(&Plain) -> bool| jobs.iter().filter(|job| test(job)).count();
            let counts = mail.counts()?;
            prop_assert_eq!(counts.dead, count(&|job| job.time <= now && job.attempts == ATTEMPTS));
            prop_assert_eq!(counts.claimed, count(&|job| job.time > now && job.claim.is_some()));
            prop_assert_eq!(counts.delayed, count(&|job| job.time > now && job.claim.is_none()));
            prop_assert_eq!(counts.ready + counts.delayed + counts.claimed + counts.dead, jobs.len());
            prop_assert_eq!(mail.dead_letters(usize::MAX)?.len(), counts.dead);
            prop_assert_eq!(store.is_empty(), jobs.is_empty());
        }
    }
}
