use super::Group;
use anyhow::{Context, Result, ensure};
use larder::Store;
use larder_benches::runner::{Bench, Sample};
use larder_command::Port;
use larder_test_servers::redis::{Client, cmd};
use larder_test_servers::{Server, tool};

pub const GROUP: Group = Group {
    name: "port",
    about: "redis-benchmark's default tests, with 50 connections to a `Port` with one thread. The cost is the inverse of the rate",
    run: |bench| run(bench, 1, 12_000),
    jobs: &[],
};

pub const PIPELINED_GROUP: Group = Group {
    name: "port-pipelined",
    about: "The same with `-P 16`",
    run: |bench| run(bench, 16, 96_000),
    jobs: &[],
};

/// In redis-benchmark's order, so that each pop finds what was pushed.
const TESTS: &str = "PING_INLINE PING_MBULK SET GET INCR LPUSH RPUSH LPOP RPOP SADD HSET SPOP ZADD \
                     ZPOPMIN LRANGE_100 LRANGE_300 LRANGE_500 LRANGE_600 MSET XADD";
const ROUNDS: usize = 3;

fn run(bench: &mut Bench, depth: u32, requests: u32) -> Result<()> {
    let (port, redis) = (Port::open(&Store::new(), 0)?, Server::redis());
    for test in TESTS.split(' ') {
        // These are far slower, mostly in the client.
        let requests = if test.starts_with("LRANGE") { 4_000 } else { requests };
        let measure = |port| benchmark(port, test, depth, requests);
        bench
            .row(format!("{test} over the port, -P {depth}"), |_| measure(port.address().port()))
            .peer("Redis", 0.8, |_| measure(redis.port()))
            .run(ROUNDS)?;
    }
    Ok(())
}

/// The answer is the number of keys and of list items afterwards.
fn benchmark(port: u16, test: &str, depth: u32, requests: u32) -> Result<Sample> {
    let output = tool("redis-benchmark", port)
        .args(["--csv", "-t", test, "-P", &depth.to_string(), "-n", &requests.to_string()])
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report = String::from_utf8(output.stdout)?;
    let rate = report.lines().last().and_then(|line| line.split('"').nth(3));
    let rate: f64 = rate.with_context(|| format!("no rate in {report}"))?.parse()?;

    let mut connection = Client::open(("127.0.0.1", port))?.get_connection()?;
    let keys: u64 = cmd("DBSIZE").query(&mut connection)?;
    let items: u64 = cmd("LLEN").arg("mylist").query(&mut connection)?;
    Ok(Sample { cost: 1e9 / rate, answer: keys + items })
}
