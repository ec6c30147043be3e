//! The `redis` crate and redis-py.

use crate::support::Served;
use larder_test_servers::redis::{self, Commands, RedisResult};
use std::collections::HashMap;

#[test]
fn the_redis_crate_works_on_both_protocols() -> RedisResult<()> {
    for protocol in [2, 3] {
        let served = Served::start(&[]);
        let (mut first, mut second) = (served.connect(protocol), served.connect(protocol));
        type Fields = HashMap<String, Vec<u8>>;
        let (scores, fields): (Vec<(String, f64)>, Fields) = redis::pipe()
            .atomic()
            .zadd("z", "ann", 1.5)
            .ignore()
            .hset("h", "f", b"\0\r\n")
            .ignore()
            .zrange_withscores("z", 0, -1)
            .hgetall("h")
            .query(&mut first)?;
        assert_eq!((scores, &fields["f"][..]), (vec![("ann".into(), 1.5)], &b"\0\r\n"[..]));
        assert_eq!(first.llen::<_, u8>("z").unwrap_err().code(), Some("WRONGTYPE"));
        assert_eq!(first.blpop::<_, Option<(String, String)>>("none", 0.01)?, None);

        redis::cmd("WATCH").arg("k").exec(&mut first)?;
        second.set::<_, _, ()>("k", 1)?;
        assert_eq!(redis::pipe().atomic().incr("k", 1).query::<Option<(u8,)>>(&mut first)?, None);

        let mut subscriber = first.as_pubsub();
        subscriber.psubscribe("news:*")?;
        assert_eq!(second.publish::<_, _, u8>("news:1", "hello")?, 1);
        assert_eq!(subscriber.get_message()?.get_payload::<String>()?, "hello");
    }
    Ok(())
}

#[test]
#[cfg(feature = "lua")]
fn redis_py_locks_and_pipelines() {
    use std::process::Command;
    let here = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut find = Command::new(here.join("../../scripts/conda-program"));
    let found = find.args(["redis-py", "7.4", "python"]).output().unwrap();
    assert!(found.status.success(), "{}", String::from_utf8_lossy(&found.stderr));
    for protocol in ["2", "3"] {
        let served = Served::start(&[]);
        let mut python = Command::new(str::from_utf8(&found.stdout).unwrap().trim_end());
        python
            .arg(here.join("tests/servers/redis_py.py"))
            .args([&served.port.to_string(), protocol]);
        crate::output_of(&mut python, "");
        assert_eq!(served.connect(2).get("count"), Ok(2_000));
    }
}
