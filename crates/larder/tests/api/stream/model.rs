use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use larder::{References, Removal, Result, Scope, StreamId, Timestamp, Trim};
use proptest::prelude::*;

use super::{ALL, id, millis};
use crate::model::{Model, check_against};

const MIN_IDLE: Duration = Duration::from_millis(700);

#[derive(Clone, Debug)]
enum Op {
    Add { count: u64, value_len: usize },
    Remove(References),
    Trim(usize, References),
    TrimBefore(References),
    ToggleGroup,
    Seek,
    Fetch(usize),
    Redeliver,
    Claim,
    ClaimIdle(usize),
    Ack,
    AckAndRemove(References),
    RemoveConsumer,
}

#[derive(Clone, Debug)]
struct Call {
    op: Op,
    group: u8,
    consumer: u8,
    /// The id concerned, counted back from the last.
    back: u64,
}

#[derive(Clone, Default)]
struct Group {
    last_delivered: u64,
    /// Consumer, time and count of deliveries.
    pending: BTreeMap<u64, (u8, Timestamp, u64)>,
}

#[derive(Clone, Default)]
struct Log {
    last: u64,
    entries: BTreeSet<u64>,
    groups: BTreeMap<u8, Group>,
}

impl Log {
    fn remove(&mut self, n: u64, references: References) -> Removal {
        let needs = |group: &Group| group.last_delivered < n || group.pending.contains_key(&n);
        match references {
            References::Respect if self.groups.values().any(needs) => return Removal::Needed,
            References::Remove => self.groups.values_mut().for_each(|g| _ = g.pending.remove(&n)),
            _ => {}
        }
        if self.entries.remove(&n) { Removal::Removed } else { Removal::Missing }
    }

    fn trim(&mut self, references: References, goes: impl Fn(&Self, u64) -> bool) -> usize {
        let all = self.entries.clone().into_iter();
        all.filter(|&n| goes(self, n) && self.remove(n, references) == Removal::Removed).count()
    }

    fn on_stream(&mut self, call: &Call, n: u64, db: &impl Scope) -> Result<()> {
        let stream = db.stream("s");
        match call.op {
            Op::Add { count, value_len } => {
                for _ in 0..count {
                    self.last += 1;
                    self.entries.insert(self.last);
                    stream.add_with([(self.last % 5 / 4, vec![7; value_len])], id(self.last))?;
                }
            }
            Op::Remove(references) if self.last > 0 => {
                assert_eq!(
                    stream.remove_many_with([id(n)], references)?,
                    [self.remove(n, references)]
                );
            }
            Op::Trim(len, references) => {
                let removed = stream.trim(Trim::max_len(len).references(references))?;
                assert_eq!(removed, self.trim(references, |log, _| log.entries.len() > len));
            }
            Op::TrimBefore(references) => {
                let removed = stream.trim(Trim::min_id(id(n)).references(references))?;
                assert_eq!(removed, self.trim(references, |_, other| other < n));
            }
            Op::ToggleGroup if self.groups.remove(&call.group).is_some() => {
                assert!(stream.group(call.group).delete()?);
            }
            Op::AckAndRemove(references) => {
                let acked = self.groups.get_mut(&call.group).and_then(|g| g.pending.remove(&n));
                let expected = match acked.map(|_| self.remove(n, references)) {
                    None => Removal::Missing,
                    Some(Removal::Needed) => Removal::Needed,
                    Some(_) => Removal::Removed,
                };
                assert_eq!(
                    stream.group(call.group).ack_and_remove([id(n)], references)?,
                    [expected]
                );
            }
            _ if self.groups.contains_key(&call.group) => self.on_group(call, n, db)?,
            _ => {
                stream.group(call.group).create(id(n))?;
                self.groups.insert(call.group, Group { last_delivered: n, ..Group::default() });
            }
        }
        Ok(())
    }

    fn on_group(&mut self, call: &Call, n: u64, db: &impl Scope) -> Result<()> {
        let (group, consumer, now) = (db.stream("s").group(call.group), call.consumer, db.now());
        let Group { last_delivered, pending } = self.groups.get_mut(&call.group).unwrap();
        let mut claim = |n: u64| {
            if !self.entries.contains(&n) {
                pending.remove(&n);
            }
            let held = pending.get_mut(&n).filter(|held| now.duration_since(held.1) >= MIN_IDLE);
            held.map(|held| *held = (consumer, now, held.2 + 1)).is_some()
        };
        match call.op {
            Op::Claim => {
                assert_eq!(group.claim(consumer, MIN_IDLE, [id(n)])?.len(), usize::from(claim(n)));
            }
            Op::ClaimIdle(limit) => {
                let expected: Vec<_> = (0..=self.last).filter(|&n| claim(n)).take(limit).collect();
                assert_eq!(millis(group.claim_idle(consumer, MIN_IDLE, limit)?), expected);
            }
            Op::Seek => {
                *last_delivered = n;
                group.seek(id(n))?;
            }
            Op::Fetch(limit) => {
                let new: Vec<_> =
                    self.entries.range(*last_delivered + 1..).take(limit).copied().collect();
                pending.extend(new.iter().map(|&n| (n, (consumer, now, 1))));
                *last_delivered = *new.last().unwrap_or(last_delivered);
                assert_eq!(millis(group.fetch(consumer, limit)?), new);
            }
            Op::Redeliver => {
                let own = pending.range_mut(n + 1..).filter(|(_, held)| held.0 == consumer);
                let expected = own.map(|(n, held)| {
                    (
                        id(*n),
                        self.entries.get(n).map(|_| *held = (consumer, now, held.2 + 1)).is_some(),
                    )
                });
                let again = group.redeliver(consumer, id(n), ALL)?;
                assert!(again.iter().map(|(id, entry)| (*id, entry.is_some())).eq(expected));
            }
            Op::RemoveConsumer => {
                let own = pending.extract_if(.., |_, held| held.0 == consumer);
                assert_eq!(group.remove_consumer(consumer)?, own.count());
            }
            _ => assert_eq!(group.ack(id(n))?, pending.remove(&n).is_some()),
        }
        Ok(())
    }

    fn compare(&self, n: u64, db: &impl Scope) -> Result<()> {
        let stream = db.stream("s");
        assert!(millis(stream.range(.., ALL)?).iter().eq(&self.entries));
        assert!(
            millis(stream.rev_range(..id(n), 3)?).iter().eq(self.entries.range(..n).rev().take(3))
        );
        assert_eq!(stream.groups()?.len(), self.groups.len());
        for (name, expected) in &self.groups {
            let pending = stream.group(name).pending(StreamId::MIN.., ALL)?.into_iter();
            let pending = pending
                .map(|p| (p.id.millis(), (p.consumer[0] - b'0', p.delivered_at, p.deliveries)));
            assert_eq!(pending.collect::<BTreeMap<_, _>>(), expected.pending);
        }
        Ok(())
    }
}

impl Model for Log {
    type Op = Call;

    fn check(&mut self, call: &Call, db: &impl Scope) {
        let n = self.last.saturating_sub(call.back);
        self.on_stream(call, n, db).and_then(|()| self.compare(n, db)).unwrap();
    }
}

#[test]
fn streams_agree_with_plain_maps() {
    let references =
        || prop::sample::select(&[References::Keep, References::Remove, References::Respect]);
    let value_len = prop::sample::select(&[0, 1, 1_500, 9_000]);
    let op = prop_oneof![
        5 => (1..8_u64, value_len).prop_map(|(count, value_len)| Op::Add { count, value_len }),
        2 => references().prop_map(Op::Remove),
        1 => (0..20_usize, references()).prop_map(|(len, references)| Op::Trim(len, references)),
        1 => references().prop_map(Op::TrimBefore),
        6 => (0..12_usize).prop_map(Op::Fetch),
        2 => (0..4_usize).prop_map(Op::ClaimIdle),
        2 => references().prop_map(Op::AckAndRemove),
        4 => prop::sample::select(&[Op::Redeliver, Op::Claim, Op::Ack]),
        2 => prop::sample::select(&[Op::ToggleGroup, Op::Seek, Op::RemoveConsumer]),
    ];
    let call = (op, 0..2_u8, 0..3_u8, 0..14_u64).prop_map(|(op, group, consumer, back)| Call {
        op,
        group,
        consumer,
        back,
    });
    check_against::<Log>(24, 80, call);
}
