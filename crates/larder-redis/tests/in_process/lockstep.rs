//! Each shared pattern beside its local twin, on one manual clock. Every answer must be the same, to
//! the millisecond. The local ones are held to plain models in their own crate.

use crate::store_with_clock;
use anyhow::Result;
use fastrand::Rng;
use larder::{ManualClock, Store};
use larder_patterns::{self as local, JobOptions, Period, Quota};
use larder_redis::{self as shared, ErrorKind, Remote};
use std::time::Duration;

const SEEDS: u64 = 12;
const STEPS: usize = 150;

/// Makes one call on both twins, and compares the answers.
macro_rules! same {
    ($seed:ident, $twins:expr, $verb:ident($($arg:expr),*)) => {{
        let (local, shared) = &$twins;
        let expected = local.$verb($($arg),*).map_err(|error| ErrorKind::from(error.kind()));
        let actual = shared.$verb($($arg),*).await.map_err(|error| error.kind());
        assert_eq!(actual, expected, "{} with seed {}", stringify!($verb), $seed);
    }};
}

struct World {
    store: Store,
    behind_remote: Store,
    remote: Remote,
    clock: ManualClock,
    rng: Rng,
}

impl World {
    fn new(seed: u64) -> Self {
        let (store, clock) = store_with_clock();
        let behind_remote = Store::builder().clock(clock.clone()).build();
        let remote = Remote::in_process(&behind_remote);
        Self { store, behind_remote, remote, clock, rng: Rng::with_seed(seed) }
    }

    fn millis(&mut self, most: u64) -> Duration {
        Duration::from_millis(self.rng.u64(1..=most))
    }

    fn maybe_advance(&mut self, most_millis: u64) {
        let span = self.millis(most_millis);
        self.clock.advance(if self.rng.bool() { span } else { Duration::ZERO });
    }

    /// Now and then the date also steps by an hour, which no duration may notice.
    fn maybe_advance_and_step(&mut self, most_millis: u64) {
        self.maybe_advance(most_millis);
        let (date, step) = (self.clock.now(), Duration::from_hours(1));
        match self.rng.u8(..20) {
            0 => self.clock.set_wall(date + step),
            1 => self.clock.set_wall(date - step),
            _ => {}
        }
    }

    fn assert_no_key_outlasts(&self, span: Duration) {
        self.clock.advance(span);
        assert_eq!(self.behind_remote.scan("*").next(), None);
    }
}

#[tokio::test]
async fn limiters_decide_alike() {
    for seed in 0..3 * SEEDS {
        let mut world = World::new(seed);
        let (limit, period) = (world.rng.u64(1..8), world.millis(60));
        let quota = match seed % 3 {
            0 => Quota::fixed_window(limit, period),
            1 => Quota::sliding_window(limit, period),
            _ => Quota::token_bucket(limit, period).burst(world.rng.u64(1..12)),
        };
        let twins = (
            local::RateLimiter::new(&world.store, "l", quota),
            shared::RateLimiter::new(&world.remote, "l", quota),
        );
        for _ in 0..STEPS {
            world.maybe_advance_and_step(12);
            let (key, cost) = (world.rng.u8(..2), world.rng.u64(..4));
            same!(seed, twins, check_n(key, cost));
        }
        world.assert_no_key_outlasts(12 * period);
    }
}

#[tokio::test]
async fn queues_hand_out_alike() -> Result<()> {
    for seed in 0..SEEDS {
        let mut world = World::new(seed);
        let (lease, backoff, attempts) = (world.millis(30), world.millis(5), world.rng.u32(1..4));
        let twins = (
            local::Queue::builder(&world.store, "q")
                .lease(lease)
                .max_attempts(attempts)
                .backoff(backoff, 3 * backoff)
                .build(),
            shared::Queue::builder(&world.remote, "q")
                .lease(lease)
                .max_attempts(attempts)
                .backoff(backoff, 3 * backoff)
                .build(),
        );
        let mut jobs = Vec::new();
        for step in 0..STEPS {
            world.maybe_advance_and_step(4);
            let (id, delay) = (world.rng.u8(..6), world.millis(8) - Duration::from_millis(1));
            match world.rng.u8(..10) {
                0..3 => same!(seed, twins, push_with(step, JobOptions::new().id(id).after(delay))),
                3 => same!(seed, twins, cancel(id)),
                4 => same!(seed, twins, revive(id)),
                5..8 => {
                    let (one, other) = (twins.0.try_claim()?, twins.1.try_claim().await?);
                    let facts =
                        |job: &local::Job| (job.id().clone(), job.payload().clone(), job.attempt());
                    assert_eq!(other.as_ref().map(facts), one.as_ref().map(facts), "seed {seed}");
                    jobs.extend(one.zip(other));
                }
                _ => {
                    let Some((one, other)) = jobs.iter().rev().nth(world.rng.usize(..3)) else {
                        continue;
                    };
                    let (expected, actual) = match world.rng.u8(..4) {
                        0 => (twins.0.complete(one).is_ok(), twins.1.complete(other).await.is_ok()),
                        1 => (twins.0.renew(one).is_ok(), twins.1.renew(other).await.is_ok()),
                        2 => (twins.0.bury(one).is_ok(), twins.1.bury(other).await.is_ok()),
                        _ => (true, twins.0.retry(one).ok() == twins.1.retry(other).await.ok()),
                    };
                    assert_eq!(actual, expected, "seed {seed}");
                }
            }
            same!(seed, twins, counts());
            same!(seed, twins, dead_letters(4));
        }
        for id in 0..6 {
            same!(seed, twins, cancel(id));
        }
        world.assert_no_key_outlasts(Duration::ZERO);
    }
    Ok(())
}

#[tokio::test]
async fn a_job_is_due_at_its_date_after_the_date_has_stepped() -> Result<()> {
    let World { remote, clock, .. } = World::new(0);
    let (queue, minute) = (shared::Queue::builder(&remote, "q").build(), Duration::from_mins(1));
    clock.set_wall(clock.now() + Duration::from_hours(1));
    queue.push_with("job", JobOptions::new().at(clock.now() + minute)).await?;
    clock.advance(minute - Duration::from_millis(1));
    assert_eq!(queue.try_claim().await?, None);
    clock.advance(Duration::from_millis(1));
    assert!(queue.try_claim().await?.is_some());
    Ok(())
}

#[tokio::test]
async fn leaderboards_rank_and_turn_over_alike() -> Result<()> {
    const HOUR_MILLIS: u64 = 3_600_000;
    const KEEP: Duration = Duration::from_hours(50);
    fn set_up<L>(builder: local::LeaderboardBuilder<L>, seed: u64) -> larder::Result<L> {
        let builder = builder
            .periods([Period::Day, Period::Week])
            .time_zone("Europe/Paris")
            .turnover_hour(4)
            .keep(KEEP);
        if seed.is_multiple_of(2) { builder.build() } else { builder.lowest_first().build() }
    }
    for seed in 0..SEEDS / 2 {
        let mut world = World::new(seed);
        let twins = (
            set_up(local::Leaderboard::builder(&world.store, "b"), seed)?,
            set_up(shared::Leaderboard::builder(&world.remote, "b"), seed)?,
        );
        for _ in 0..STEPS {
            world.maybe_advance(8 * HOUR_MILLIS);
            let (member, amount, count) =
                (world.rng.u8(..6), world.rng.i64(-2..3), world.rng.usize(..4));
            match world.rng.u8(..7) {
                0..2 => same!(seed, twins, incr(member, amount)),
                2..4 => same!(seed, twins, submit(member, amount)),
                4..6 => same!(seed, twins, set(member, amount)),
                _ => same!(seed, twins, remove(member)),
            }
            let (period, back) =
                (if world.rng.bool() { Period::Day } else { Period::Week }, world.rng.u32(..4) / 2);
            let boards = (twins.0.previous(period, back)?, twins.1.previous(period, back).await?);
            assert_eq!(boards.1.label(), boards.0.label());
            same!(seed, boards, top_and_standing(usize::MAX, member));
            same!(seed, boards, page(count, 2));
            same!(seed, boards, count_by_score(amount..));
            same!(seed, boards, range_by_score(amount..amount + 2, count));
            same!(seed, boards, around(member, count));
            same!(seed, boards, among([member, 1, 2]));
        }
        world.assert_no_key_outlasts(Duration::from_hours(7 * 24 + 1) + KEEP);
    }
    Ok(())
}

#[tokio::test]
async fn seasons_that_are_not_kept_leave_no_key() -> Result<()> {
    let store = larder::Store::new();
    let remote = shared::Remote::in_process(&store);
    let ladder = |keep| {
        shared::Leaderboard::builder(&remote, "b")
            .periods([Period::Season])
            .keep_seasons(keep)
            .build()
    };
    // More than one ending drops.
    for season in 1..=122 {
        let ladder = ladder(if season <= 120 { u32::MAX } else { 1 })?;
        ladder.incr("ann", 1).await?;
        assert!(ladder.end_season(season).await?);
    }
    // The settings, the seasons, and the two keys of one board.
    assert_eq!(store.len(), 4);
    Ok(())
}

#[tokio::test]
async fn a_score_that_redis_would_round_is_refused() -> Result<()> {
    let board = shared::Leaderboard::builder(&World::new(0).remote, "b").build()?;
    board.set("ann", 1 << 53).await?;
    for refused in [board.incr("ann", 1).await, board.set("bo", -(1 << 53) - 1).await] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::Overflow);
    }
    assert_eq!(board.current(Period::Day).await?.top(9).await?[0].score, 1 << 53);
    Ok(())
}

#[tokio::test]
async fn sessions_end_alike() -> Result<()> {
    for seed in 0..SEEDS {
        let mut world = World::new(seed);
        let (idle, lifetime) = (world.millis(40), world.millis(90));
        let twins = (
            local::Sessions::builder(&world.store, "s").idle(idle).lifetime(lifetime).build(),
            shared::Sessions::builder(&world.remote, "s").idle(idle).lifetime(lifetime).build(),
        );
        let mut sessions = vec![(twins.0.create_empty()?, twins.1.create_empty().await?)];
        for step in 0..STEPS {
            world.maybe_advance_and_step(6);
            let (pair, user) = (
                sessions.iter().rev().cycle().nth(world.rng.usize(..4)).unwrap().clone(),
                world.rng.u8(..2),
            );
            match world.rng.u8(..12) {
                0..2 => sessions
                    .push((twins.0.create([("n", step)])?, twins.1.create([("n", step)]).await?)),
                2..4 => {
                    let (one, other) = (pair.0.login(user).ok(), pair.1.login(user).await.ok());
                    assert_eq!(other.is_some(), one.is_some(), "seed {seed}");
                    sessions.extend(one.zip(other));
                }
                4 => same!(seed, pair, logout()),
                5 => same!(seed, twins, logout_all(user)),
                6 => same!(seed, pair, set(user, step)),
                _ => {
                    let (one, other) =
                        (twins.0.open(pair.0.id())?, twins.1.open(pair.1.id()).await?);
                    assert_eq!(
                        other.map(|it| it.user().cloned()),
                        one.map(|it| it.user().cloned()),
                        "seed {seed}"
                    );
                }
            }
            same!(seed, pair, get_all());
        }
        world.assert_no_key_outlasts(idle);
    }
    Ok(())
}

#[tokio::test]
async fn locks_admit_alike() -> Result<()> {
    /// Both builders have these settings.
    macro_rules! set_up {
        ($builder:expr, $lease:ident, $access:ident, $owner:ident) => {{
            let builder = $builder.lease($lease).renew(false);
            let builder = if $owner > 0 { builder.owner($owner) } else { builder };
            [builder.clone(), builder.clone().shared(), builder.permits(2)][$access].clone().build()
        }};
    }
    for seed in 0..SEEDS {
        let (mut world, mut leases) = (World::new(seed), Vec::new());
        for _ in 0..STEPS {
            world.maybe_advance_and_step(6);
            let (lease, access, owner) =
                (world.millis(30), world.rng.usize(..3), world.rng.u8(..3));
            let one = set_up!(local::Lock::builder(&world.store, "l"), lease, access, owner)
                .try_acquire()
                .ok();
            let other = set_up!(shared::Lock::builder(&world.remote, "l"), lease, access, owner)
                .try_acquire()
                .await
                .ok();
            assert_eq!(other.is_some(), one.is_some(), "seed {seed}");
            leases.extend(one.zip(other));
            assert!(
                leases.iter().all(|(one, other)| one.is_held() == other.is_held()),
                "seed {seed}"
            );
            if let Some(pair) = leases.last().filter(|_| world.rng.bool()) {
                same!(seed, pair, renew());
            } else if !leases.is_empty() {
                let (one, other) = leases.remove(world.rng.usize(..leases.len()));
                assert_eq!(other.release().await?, one.release()?, "seed {seed}");
            }
        }
        world.assert_no_key_outlasts(Duration::from_hours(25));
    }
    Ok(())
}
