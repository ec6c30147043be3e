//! Generating whole operations.

use super::dice::{Dice, Entropy};
use super::draw::{BEAT, few, flag};
use super::shrink::OpTree;
use super::{
    BitmapOp, BloomOp, BoardHandle, BoardOp, CounterOp, Duration, GeoOp, GroupOp, HashOp, HllOp,
    KeyOp, KeyspaceOp, ListOp, Locks, ObjectOp, Op, PlaneOp, SetOp, StreamOp, StringOp, ValueOp,
    ZsetOp,
};
use arbitrary::Unstructured;
use larder::{Blob, ToBytes};
use proptest::prelude::{Rng as _, Strategy};
use proptest::strategy::NewTree;
use proptest::test_runner::TestRunner;
use std::sync::LazyLock;

/// A part of all operations, for [`Ops::only`] and [`Ops::without`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// [`Op::Key`] and [`Op::Keyspace`].
    Key,
    /// [`Op::String`].
    String,
    /// [`Op::Counter`].
    Counter,
    /// [`Op::Bitmap`].
    Bitmap,
    /// [`Op::Hll`].
    Hll,
    /// [`Op::Bloom`].
    Bloom,
    /// [`Op::Hash`].
    Hash,
    /// [`Op::List`].
    List,
    /// [`Op::Set`].
    Set,
    /// [`Op::Zset`].
    Zset,
    /// [`Op::Board`].
    Board,
    /// [`Op::Geo`].
    Geo,
    /// [`Op::Stream`] and [`Op::Group`].
    Stream,
    /// [`Op::Object`].
    Object,
    /// [`Op::Transaction`] and [`Op::Rollback`], of the other families.
    Transaction,
    /// [`Op::Wait`], for one of the other families.
    Wait,
    /// [`Op::Advance`] and [`Op::Tick`].
    Time,
    /// [`Op::Namespace`] around the other families, in transactions and waits too, and clearing one.
    Namespace,
    /// [`Op::Checkpoint`] and [`Op::Restore`].
    Checkpoint,
    /// [`Op::Value`].
    Value,
    /// [`Op::Plane`].
    Plane,
}

/// Each family with its weight, which follows how many operations it has, and its usual keys.
const FAMILIES: &[(Family, usize, &[&str])] = &[
    (Family::String, 8, &["string", "string too long to share an entry"]),
    (Family::Counter, 4, &["counter", "string"]),
    (Family::Value, 2, &["value", "string"]),
    (Family::Bitmap, 8, &["bitmap", "string"]),
    (Family::Hll, 4, &["hll", "hll2"]),
    (Family::Bloom, 4, &["bloom", "bloom2"]),
    (
        Family::Hash,
        8,
        &["hash", "hash with a key too long for a handle to hold without allocating"],
    ),
    (Family::List, 8, &["list", "list2"]),
    (Family::Set, 8, &["set", "set2", "set3"]),
    (Family::Zset, 10, &["zset", "zset2"]),
    (Family::Board, 8, &["board", "board2"]),
    (Family::Geo, 6, &["geo", "geo2"]),
    (Family::Plane, 6, &["plane", "plane2"]),
    (Family::Stream, 16, &["stream", "stream2"]),
    (Family::Object, 2, &["object", ""]),
    (Family::Key, 1, &[]),
    (Family::Transaction, 2, &[]),
    (Family::Wait, 1, &[]),
    (Family::Time, 1, &[]),
    (Family::Namespace, 1, &[]),
    (Family::Checkpoint, 1, &[]),
];

/// A generator of operations, and a proptest strategy whose failures shrink.
///
/// It uses a few keys for each type, and now and then another type's. Values are mostly plain, so
/// that they collide, and otherwise on an edge. Some batches are large enough to change a
/// collection's encoding.
///
/// # Examples
/// ```
/// use larder_testkit::{Family, Op, Ops};
///
/// let ops = Ops::new().only([Family::Hash, Family::Time]).keys(["cart:1", "cart:2"]);
/// for op in ops.seeded(1).take(50) {
///     assert!(matches!(op, Op::Hash(..) | Op::Advance(_) | Op::Tick));
/// }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Ops {
    /// Each with its weight.
    families: Vec<(usize, Family)>,
    /// The families that can stand in a transaction, with the index of their usual keys.
    calls: Vec<(usize, (Family, usize))>,
    usual_keys: Vec<Vec<Blob>>,
    all_keys: Vec<Blob>,
    chosen_keys: Vec<Blob>,
}

static EVERY_OP: LazyLock<Ops> = LazyLock::new(Ops::new);

impl Ops {
    /// Every operation.
    pub fn new() -> Self {
        Self::of(|_| true, Vec::new())
    }

    /// Keeps only these families.
    ///
    /// # Panics
    /// If that leaves neither a data type nor [`Family::Key`].
    pub fn only(self, families: impl IntoIterator<Item = Family>) -> Self {
        let kept = Vec::from_iter(families);
        Self::of(|family| self.has(family) && kept.contains(&family), self.chosen_keys.clone())
    }

    /// Leaves out these families.
    ///
    /// # Panics
    /// As for [`only`](Self::only).
    pub fn without(self, families: impl IntoIterator<Item = Family>) -> Self {
        let gone = Vec::from_iter(families);
        Self::of(|family| self.has(family) && !gone.contains(&family), self.chosen_keys.clone())
    }

    /// Uses these keys for every type. With none, it goes back to its own.
    pub fn keys(self, keys: impl IntoIterator<Item: ToBytes>) -> Self {
        Self::of(|family| self.has(family), keys.into_iter().map(|key| key.to_blob()).collect())
    }

    /// Operations without end. The same seed gives the same ones, under one version of this crate.
    pub fn seeded(&self, seed: u64) -> impl Iterator<Item = Op> + use<> {
        let (ops, mut rng) = (self.clone(), fastrand::Rng::with_seed(seed));
        std::iter::repeat_with(move || ops.draw(&mut rng))
    }

    /// The operation that a fuzzer's next bytes stand for. Any bytes will do.
    pub fn arbitrary(&self, input: &mut Unstructured<'_>) -> Op {
        self.draw(input)
    }

    fn has(&self, family: Family) -> bool {
        self.families.iter().any(|(_, other)| *other == family)
    }

    fn of(is_wanted: impl Fn(Family) -> bool, chosen_keys: Vec<Blob>) -> Self {
        let wanted = || FAMILIES.iter().filter(|(family, ..)| is_wanted(*family));
        let own_keys = |keys: &[&str]| match chosen_keys.is_empty() {
            true => keys.iter().map(|&key| key.into()).collect(),
            false => chosen_keys.clone(),
        };
        let types: Vec<_> = wanted().filter(|(.., keys)| !keys.is_empty()).collect();
        let mut usual_keys: Vec<Vec<Blob>> =
            types.iter().map(|(.., keys)| own_keys(keys)).collect();
        if types.is_empty() {
            assert!(is_wanted(Family::Key), "operations need a data type, or `Family::Key`");
            usual_keys.push(own_keys(FAMILIES[0].2));
        }
        // However few the types, the rest keep their share: so many twelfths of the types' weight.
        let twelfth = types.iter().map(|(_, weight, _)| weight).sum::<usize>().max(1);
        let weight = |&(_, weight, keys): &(_, usize, &[&str])| {
            weight * if keys.is_empty() { twelfth } else { 12 }
        };
        let families: Vec<_> = wanted().map(|row| (weight(row), row.0)).collect();
        let calls =
            families.iter().enumerate().take(types.len() + usize::from(is_wanted(Family::Key)));
        let calls = calls.map(|(index, &(weight, family))| (weight, (family, index))).collect();
        Self { families, calls, all_keys: usual_keys.concat(), usual_keys, chosen_keys }
    }

    fn draw(&self, entropy: &mut dyn Entropy) -> Op {
        let dice = &mut Dice::new(entropy, &self.all_keys);
        let op = match dice.weighted(&self.families) {
            Family::Transaction => self.transaction(dice),
            Family::Wait => {
                let op = self.waited_for(dice);
                Op::Wait(Box::new(self.placed(dice, op)))
            }
            Family::Namespace if dice.one_in(4) => {
                Op::Keyspace(dice.pick(&[KeyspaceOp::Clear, KeyspaceOp::ClearOwnKeys]))
            }
            Family::Checkpoint => dice.pick(&[Op::Checkpoint, Op::Restore]),
            Family::Time if dice.one_in(4) => Op::Tick,
            Family::Time if dice.one_in(6) => {
                Op::Advance(Duration::from_micros(dice.pick(&[400, 1_000, 499_000])))
            }
            Family::Time => Op::Advance(BEAT * dice.pick(&[1, 1, 2, 4])),
            _ => self.call(dice),
        };
        self.placed(dice, op)
    }

    /// `op`, or now and then `op` in one of a few namespaces.
    fn placed(&self, dice: &mut Dice<'_>, op: Op) -> Op {
        if op.is_on_time() || !self.has(Family::Namespace) || !dice.one_in(2) {
            return op;
        }
        let path = dice.pick::<&[&str]>(&[&["a"], &["a"], &["a"], &["a", "a"], &[""]]);
        path.iter().rfold(op, |op, &name| Op::Namespace(name.into(), Box::new(op)))
    }

    fn transaction<'a>(&'a self, dice: &mut Dice<'a>) -> Op {
        let len = few(|_| ())(dice).len();
        // Only calls are placed, so that no path grows with the nesting of transactions.
        let step = |_| {
            if dice.one_in(12) {
                return self.transaction(dice);
            }
            let call = self.call(dice);
            self.placed(dice, call)
        };
        let ops = (0..len).map(step).collect();
        (if flag(dice) { Op::Rollback } else { Op::Transaction })(Locks::draw(dice), ops)
    }

    /// Mostly a call that has a blocking form, if the families allow one.
    fn waited_for<'a>(&'a self, dice: &mut Dice<'a>) -> Op {
        const TRIES: usize = 12;
        let mut tries = (0..TRIES).map(|_| self.call(dice));
        tries.find(crate::perform::has_blocking_form).unwrap_or_else(|| self.call(dice))
    }

    fn call<'a>(&'a self, dice: &mut Dice<'a>) -> Op {
        let (family, index) = dice.weighted(&self.calls);
        let index = if family == Family::Key { dice.below(self.usual_keys.len()) } else { index };
        dice.usual_keys = &self.usual_keys[index];
        let key = super::draw::key(dice);
        dice.is_odd_key = dice.usual_keys.iter().skip(1).step_by(2).any(|odd| *odd == key);
        match family {
            Family::String => Op::String(key, StringOp::draw(dice)),
            Family::Counter => Op::Counter(key, CounterOp::draw(dice)),
            Family::Value => Op::Value(key, ValueOp::draw(dice)),
            Family::Bitmap => Op::Bitmap(key, BitmapOp::draw(dice)),
            Family::Hll => Op::Hll(key, HllOp::draw(dice)),
            Family::Bloom => Op::Bloom(key, BloomOp::draw(dice)),
            Family::Hash => Op::Hash(key, HashOp::draw(dice)),
            Family::List => Op::List(key, ListOp::draw(dice)),
            Family::Set => Op::Set(key, SetOp::draw(dice)),
            Family::Zset => Op::Zset(key, ZsetOp::draw(dice)),
            Family::Board => Op::Board(key, BoardHandle::draw(dice), BoardOp::draw(dice)),
            Family::Geo => Op::Geo(key, GeoOp::draw(dice)),
            Family::Plane => Op::Plane(key, PlaneOp::draw(dice)),
            Family::Stream if dice.below(5) < 2 => Op::Stream(key, StreamOp::draw(dice)),
            Family::Stream => {
                Op::Group(key, dice.pick(&["g", "g", "g", "h"]).into(), GroupOp::draw(dice))
            }
            Family::Object => Op::Object(key, ObjectOp::draw(dice)),
            _ if dice.one_in(4) => Op::Keyspace(KeyspaceOp::draw(dice)),
            _ => Op::Key(key, KeyOp::draw(dice)),
        }
    }
}

impl Default for Ops {
    fn default() -> Self {
        Self::new()
    }
}

impl Strategy for Ops {
    type Tree = OpTree;
    type Value = Op;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        Ok(OpTree::new(self.draw(&mut fastrand::Rng::with_seed(runner.rng().next_u64()))))
    }
}

impl proptest::arbitrary::Arbitrary for Op {
    type Parameters = Ops;
    type Strategy = Ops;

    fn arbitrary_with(ops: Ops) -> Ops {
        ops
    }
}

impl arbitrary::Arbitrary<'_> for Op {
    fn arbitrary(input: &mut Unstructured<'_>) -> arbitrary::Result<Self> {
        Ok(EVERY_OP.arbitrary(input))
    }
}
