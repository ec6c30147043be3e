//! Keys in every encoding that a server has.

use larder_test_servers::redis::{Cmd, Connection};
use larder_test_servers::{Release, Server};

/// Each is at the edge of a width that integers are packed in.
const INTEGERS: &str = "0 12 13 127 128 -1 -128 -129 4095 4096 -4096 -4097 32767 32768 -32768 -32769 \
    8388607 8388608 -8388608 -8388609 2147483647 2147483648 -2147483648 -2147483649 \
    9223372036854775807 -9223372036854775808 9223372036854775808 007 -0 +1";
/// The same for the lengths of texts, and of a listpack's entries.
const LENGTHS: [usize; 16] =
    [0, 20, 21, 63, 64, 125, 126, 253, 254, 4_095, 4_096, 16_377, 16_378, 16_379, 16_384, 70_000];
/// The start of the year 2100.
const LATER: u64 = 4_102_444_800_000;

struct Writer(Connection);

impl Writer {
    fn run(&mut self, line: &str) {
        self.run_with(line, [""; 0]);
    }

    fn run_with(&mut self, line: &str, more: impl IntoIterator<Item: AsRef<[u8]>>) {
        let mut command = Cmd::new();
        line.split_whitespace().for_each(|word| _ = command.arg(word));
        more.into_iter().for_each(|word| _ = command.arg(word.as_ref()));
        command.exec(&mut self.0).unwrap_or_else(|error| panic!("{line}: {error}"));
    }
}

fn numbered(count: usize) -> impl Iterator<Item = String> {
    (0..count).flat_map(|number| [(number * 7 % 100).to_string(), format!("item:{number}")])
}

pub(crate) fn write(server: &Server) {
    let (writer, release) = (&mut Writer(server.connect()), server.release());
    writer.run("DEBUG SET-ACTIVE-EXPIRE 0");
    if release >= Release::Redis7_4 {
        field_deadlines(writer);
    }
    writer.run("SET gone v PX 1");
    collections(writer, release);
    streams(writer, release);
    writer.run_with("PFADD hll:sparse", numbered(30));
    writer.run_with("PFADD hll:dense", numbered(3_000));
    writer.run("SETBIT bitmap 100001 1");
    writer.run("GEOADD geo 13.4 52.5 berlin 2.35 48.85 paris 14.4 50.1 prague -74 40.7 new-york");
    for key in ["string:12", "list", "set:table", "zset:packed", "hash:table", "stream"] {
        writer.run(&format!("PEXPIREAT {key} {LATER}"));
    }
    for database in [1, 15, 19] {
        writer.run(&format!("SELECT {database}"));
        writer.run(&format!("SET list {database}"));
    }
}

fn collections(writer: &mut Writer, release: Release) {
    // Redis 7 ends this entry in a way that Redis 8.8, which judges its files, cannot read.
    let is_redis_7 = (Release::Redis7_0..=Release::Redis7_4).contains(&release);
    let lengths = LENGTHS.iter().filter(|&&len| !(is_redis_7 && len == 16_378));
    let mut rng = fastrand::Rng::with_seed(1);
    let texts = lengths.flat_map(|&len| {
        let noise = (0..len).map(|_| rng.u8(..)).collect();
        [b"abc".iter().copied().cycle().take(len).collect::<Vec<u8>>(), noise]
    });
    let items: Vec<_> = INTEGERS.split(' ').map(Vec::from).chain(texts).collect();
    let (integers, pairs) = (INTEGERS.split(' '), items.iter().flat_map(|item| [item, item]));
    for (number, item) in items.iter().enumerate() {
        writer.run_with(&format!("SET string:{number}"), [item]);
        writer.run_with("SET", [item, &b"key".into()]);
    }
    writer.run_with("RPUSH list", &items);
    writer.run_with("RPUSH list:long", numbered(1_500));
    for (bits, most) in [(16, "-32768"), (32, "32768"), (64, "-2147483649")] {
        writer.run(&format!("SADD set:{bits} -5 0 7 {most}"));
    }
    writer.run_with("SADD set:packed", integers.clone());
    writer.run_with("SADD set:table", &items);
    writer.run_with("HSET hash:packed", integers);
    writer.run_with("HSET hash:table", pairs.clone());
    for key in ["zset:packed", "zset:table"] {
        writer.run(&format!(
            "ZADD {key} -inf a inf b 0.1 c 1e300 d -3 e 5e-324 f 9007199254740993 7"
        ));
    }
    writer.run_with("ZADD zset:table", numbered(700));
    writer.run("CONFIG SET hash-max-ziplist-value 100000");
    writer.run_with("HSET hash:packed:long", pairs);
}

fn field_deadlines(writer: &mut Writer) {
    writer.run_with("HSET timed:table", numbered(600).chain(["long".into(), "v".repeat(100)]));
    for key in ["timed:packed", "timed:table", "timed:gone"] {
        writer.run(&format!("HSET {key} a 1 b 2 c 3 d 4"));
        writer.run(&format!("HPEXPIREAT {key} {LATER} FIELDS 1 a"));
        writer.run(&format!("HPEXPIREAT {key} {} FIELDS 1 b", LATER + 100_000));
    }
    writer.run("HPEXPIRE timed:packed 1 FIELDS 1 c");
    writer.run("HPEXPIRE timed:table 1 FIELDS 1 c");
    writer.run("HPEXPIRE timed:gone 1 FIELDS 4 a b c d");
}

fn streams(writer: &mut Writer, release: Release) {
    for number in 1..=230 {
        let fields = if number % 9 == 0 { "other x other y" } else { "n 1 text hello" };
        writer.run(&format!("XADD stream {}-{} {fields}", 1 + number / 3 * 1_000, number % 3 * 70));
    }
    let lines = [
        "XGROUP CREATE stream fresh 0",
        "XGROUP CREATE stream done $",
        "XGROUP CREATE stream busy 0",
        "XGROUP CREATECONSUMER stream busy idle",
        "XREADGROUP GROUP busy ann COUNT 5 STREAMS stream >",
        "XREADGROUP GROUP busy bo COUNT 120 STREAMS stream >",
        "XACK stream busy 1001-0",
        "XCLAIM stream busy bo 0 1001-70 IDLE 90000 RETRYCOUNT 7",
        "XDEL stream 1001-140 40001-0",
        "XTRIM stream MINID 1-140",
        "XADD stream:emptied 5-5 a 1",
        "XDEL stream:emptied 5-5",
        "XGROUP CREATE stream:new g $ MKSTREAM",
        "XADD stream:far 1-18446744073709551615 a 1",
        "XADD stream:far 18446744073709551615-0 a 2",
        "XGROUP CREATE stream:far g 1-18446744073709551615",
    ];
    lines.into_iter().for_each(|line| writer.run(line));
    if release == Release::Redis8_8 {
        writer.run("XNACK stream busy FAIL IDS 1 2001-0");
        writer.run("XNACK stream busy FATAL IDS 1 2001-70");
        writer.run("XADD stream:retried IDMP producer first * a 1");
    }
}
