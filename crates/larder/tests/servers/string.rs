use fastrand::Rng;
use larder::{BitField, BitOp, BitRange, Condition, Expiry, FieldOp, OnOverflow, Result, Store};
use larder_test_servers::Server;
use larder_test_servers::redis::{self, Connection, FromRedisValue, ToRedisArgs};

/// A store and a Redis that are given the same calls.
struct Pair {
    store: Store,
    redis: Connection,
    rng: Rng,
}

type Step = fn(&mut Pair, &str) -> Result<()>;

const KEYS: [&str; 3] = ["a", "b", "c"];

impl Pair {
    #[track_caller]
    fn expect<T>(&mut self, command: impl ToRedisArgs, ours: T)
    where
        T: FromRedisValue + PartialEq + std::fmt::Debug,
    {
        let theirs: T = redis::Cmd::new().arg(&command).query(&mut self.redis).unwrap();
        let shown = command.to_redis_args().join(&b' ');
        assert_eq!(ours, theirs, "{}", shown.escape_ascii());
    }

    fn pick<T>(&mut self, choices: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> T {
        self.rng.choice(choices).unwrap()
    }

    fn value(&mut self) -> Vec<u8> {
        let longest = self.pick([1, 3, 3, 90]);
        (0..self.rng.usize(..=longest)).map(|_| self.pick([0, 0xff, 0xff, b'a'])).collect()
    }

    fn index(&mut self) -> i64 {
        let reach = self.pick([4, 40, 3_000]);
        self.rng.i64(-reach..reach)
    }

    fn write_bytes(&mut self, key: &str) -> Result<()> {
        let (value, offset) = (self.value(), self.index().unsigned_abs() / 8);
        let string = self.store.string(key);
        if self.rng.bool() {
            let len = string.append(&value)?;
            self.expect(("APPEND", key, value), len);
        } else {
            let len = string.set_range(offset, &value)?;
            self.expect(("SETRANGE", key, offset, value), len);
        }
        Ok(())
    }

    fn conditions(&mut self, key: &str) -> Result<()> {
        let (value, other, hashed) = (self.value(), self.value(), self.pick(KEYS));
        let checksum = self.store.string(hashed).checksum()?.unwrap_or(0);
        let hex = format!("{checksum:016x}").into_bytes();
        let (condition, words) = self.pick([
            (Condition::equal(&other), ("IFEQ", &other)),
            (Condition::not_equal(&other), ("IFNE", &other)),
            (Condition::checksum_equal(checksum), ("IFDEQ", &hex)),
            (Condition::checksum_not_equal(checksum), ("IFDNE", &hex)),
        ]);
        if self.rng.bool() {
            let deleted = self.store.string(key).delete_if(condition)?;
            self.expect(("DELEX", key, words), deleted);
        } else {
            let set = self.store.string(key).set_if(&value, condition, Expiry::Never)?;
            self.expect(("SET", key, value, words), set);
        }
        Ok(())
    }

    fn ranges(&mut self, key: &str) -> Result<()> {
        let (start, end, value) = (self.index(), self.index(), self.rng.bool());
        let (range, unit) = self
            .pick([(BitRange::bytes(start..=end), "BYTE"), (BitRange::bits(start..=end), "BIT")]);
        let store = self.store.clone();
        let bitmap = store.bitmap(key);
        let position =
            |range| bitmap.find(value, range).map(|found| found.map_or(-1, u64::cast_signed));
        self.expect(
            ("GETRANGE", key, start, end),
            store.string(key).get_range(start..=end)?.to_vec(),
        );
        self.expect(("BITCOUNT", key, start, end, unit), bitmap.count_in(range.clone())?);
        self.expect(("BITPOS", key, value, start, end, unit), position(range)?);
        self.expect(("BITPOS", key, value, start), position(BitRange::bytes(start..))?);
        Ok(())
    }

    fn fields(&mut self, key: &str) -> Result<()> {
        let (width, offset) = (self.pick([1, 3, 8, 31, 62, 63]), self.index().unsigned_abs());
        let (field, name) = self.pick([
            (BitField::unsigned(width), format!("u{width}")),
            (BitField::signed(width + 1), format!("i{}", width + 1)),
        ]);
        let (on_overflow, policy) = self.pick([
            (OnOverflow::Wrap, "WRAP"),
            (OnOverflow::Saturate, "SAT"),
            (OnOverflow::Fail, "FAIL"),
        ]);
        let (field, number) = (
            field.at(offset).on_overflow(on_overflow),
            self.rng.i64(..) >> self.pick([0, 1, 30, 55, 61]),
        );
        // Redis's check of a `SET` overflows below about -2^62, and saturates at the wrong end.
        let (op, verb, number) = self.pick([
            (FieldOp::Set(field, number / 2), "SET", number / 2),
            (FieldOp::Incr(field, number), "INCRBY", number),
        ]);
        let answers = self.store.bitmap(key).apply_fields([op, FieldOp::Get(field)])?;
        let (write, read) = ((verb, &name, offset, number), ("GET", &name, offset));
        self.expect(("BITFIELD", key, "OVERFLOW", policy, write, read), answers);
        Ok(())
    }

    fn algebra(&mut self, key: &str) -> Result<()> {
        let (op, name) = self.pick([
            (BitOp::And, "AND"),
            (BitOp::Or, "OR"),
            (BitOp::Xor, "XOR"),
            (BitOp::OnlyFirst, "DIFF"),
            (BitOp::OnlyRest, "DIFF1"),
            (BitOp::FirstAndAny, "ANDOR"),
            (BitOp::ExactlyOne, "ONE"),
        ]);
        let sources: Vec<_> = (0..self.rng.usize(2..5)).map(|_| self.pick(KEYS)).collect();
        if self.rng.u8(..8) == 0 {
            let len = self.store.bitmap(key).store_not(sources[0])?;
            self.expect(("BITOP", "NOT", key, sources[0]), len);
        } else {
            let len = self.store.bitmap(key).store_combined(op, &sources)?;
            self.expect(("BITOP", name, key, sources), len);
        }
        Ok(())
    }

    fn subsequence(&mut self, key: &str) -> Result<()> {
        let other = self.pick(KEYS);
        let common = self.store.string(key).common_subsequence(other)?;
        self.expect(("LCS", key, other), common.bytes.to_vec());
        let ends = |range: &std::ops::Range<usize>| vec![range.start, range.end - 1];
        let runs: Vec<_> =
            common.runs.iter().rev().map(|run| vec![ends(&run.first), ends(&run.second)]).collect();
        self.expect(
            ("LCS", key, other, "IDX"),
            ("matches".to_owned(), runs, "len".to_owned(), common.bytes.len()),
        );
        Ok(())
    }
}

#[test]
fn random_calls_on_bytes_and_bits_answer_as_redis_does() -> Result<()> {
    const STEPS: [Step; 6] = [
        Pair::write_bytes,
        Pair::conditions,
        Pair::ranges,
        Pair::fields,
        Pair::algebra,
        Pair::subsequence,
    ];
    let server = Server::redis();
    let mut pair = Pair { store: Store::new(), redis: server.connect(), rng: Rng::with_seed(1) };
    for _ in 0..6_000 {
        let (step, key) = (pair.pick(STEPS), pair.pick(KEYS));
        step(&mut pair, key)?;
        let string = pair.store.string(key).get()?;
        pair.expect(("GET", key), string.map(Vec::from));
    }
    pair.store.check_invariants();
    Ok(())
}
