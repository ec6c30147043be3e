//! What a `Remote` does alike in process and on a server.

use anyhow::Result;
use larder::Blob;
use larder_redis::{Command, ErrorKind, Remote, Reply, Script};
use std::time::Duration;

pub(crate) async fn check_all(remote: &Remote) -> Result<()> {
    replies_decode(remote).await?;
    refusals_have_kinds(remote).await?;
    scripts_keep_keys_and_arguments_apart(remote).await?;
    transactions_run_whole_or_not_at_all(remote).await?;
    a_blocked_command_holds_up_no_other(remote).await?;
    the_shared_connection_is_left_as_it_is(remote).await
}

fn command(line: &str) -> Command {
    let mut words = line.split(' ');
    Command::new(words.next().unwrap()).keys(words.next()).args(words)
}

async fn replies_decode(remote: &Remote) -> Result<()> {
    let bytes = b"\0\xff\r\n";
    assert!(remote.run::<bool>(Command::new("SET").key(bytes).arg(bytes)).await?);
    assert_eq!(remote.run::<Blob>(Command::new("GET").key(bytes)).await?, Blob::from(bytes));
    assert_eq!(remote.run::<Option<String>>(command("GET missing")).await?, None);

    remote.run::<()>(command("HSET hash a -1")).await?;
    assert_eq!(
        remote.run::<Vec<(String, i64)>>(command("HGETALL hash")).await?,
        [("a".into(), -1)]
    );
    remote.run::<()>(command("ZADD zset 1.5 a inf b")).await?;
    let rows = remote.run::<Reply>(command("ZRANGE zset 0 -1 WITHSCORES")).await?;
    assert_eq!(rows.into_pairs()?, [(Blob::from("a"), 1.5), ("b".into(), f64::INFINITY)]);

    let errors = [
        (remote.run::<(i64, i64)>(command("HVALS hash")).await.unwrap_err(), ErrorKind::Decode),
        (remote.run::<i64>(command("HGET hash b")).await.unwrap_err(), ErrorKind::Decode),
        (remote.run::<u64>(command("HINCRBY hash a 0")).await.unwrap_err(), ErrorKind::Parse),
    ];
    for (error, kind) in errors {
        assert_eq!((error.kind(), error.key().unwrap()), (kind, &"hash".into()));
    }
    Ok(())
}

async fn refusals_have_kinds(remote: &Remote) -> Result<()> {
    remote.run::<()>(command("MSET text a most 9223372036854775807")).await?;
    for (line, kind) in [
        ("GET hash", ErrorKind::WrongType),
        ("INCR text", ErrorKind::Parse),
        ("INCR most", ErrorKind::Overflow),
        ("ZINCRBY zset -inf b", ErrorKind::NotANumber),
        ("LSET missing 0 a", ErrorKind::NotFound),
        ("SETBIT bits 1 2", ErrorKind::Parse),
        ("GEOADD places 200 0 a", ErrorKind::OutOfRange),
        ("SET k v EX 0", ErrorKind::InvalidArgument),
        ("GET a b", ErrorKind::InvalidArgument),
        ("NOSUCH NaN", ErrorKind::Unsupported),
    ] {
        let error = remote.run::<()>(command(line)).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{line}: {error}");
    }
    Ok(())
}

async fn scripts_keep_keys_and_arguments_apart(remote: &Remote) -> Result<()> {
    static ECHO: Script = Script::new("return {KEYS, ARGV, false, true}");
    let call = ECHO.call().arg(1).key("a").arg(2).key("b");
    let echo: (Vec<String>, Vec<u32>, bool, bool) = remote.run(call).await?;
    assert_eq!(echo, (vec!["a".into(), "b".into()], vec![1, 2], false, true));

    let refuse = Script::from(String::from("return redis.error_reply('SOLDOUT no tea')"));
    let error = remote.run::<()>(refuse.call().key("tea")).await.unwrap_err();
    assert_eq!((error.kind(), error.code()), (ErrorKind::Other, Some("SOLDOUT")));
    assert_eq!(error.to_string(), "key \"tea\": Redis answered: SOLDOUT no tea");
    Ok(())
}

async fn transactions_run_whole_or_not_at_all(remote: &Remote) -> Result<()> {
    static NEVER_SEEN: Script = Script::new("return redis.call('INCRBY', KEYS[1], 10)");
    let both: (i64, i64) = remote.atomic([command("INCR n"), NEVER_SEEN.call().key("n")]).await?;
    assert_eq!(both, (1, 11));
    assert_eq!(remote.atomic::<Vec<Reply>>([]).await?, []);

    let malformed = remote.atomic::<()>([command("INCR n"), command("GET a b")]).await;
    assert_eq!(malformed.unwrap_err().kind(), ErrorKind::InvalidArgument);
    assert_eq!(remote.run::<i64>(command("GET n")).await?, 11);

    let failed = remote.atomic::<()>([command("GET hash"), command("INCR n")]).await;
    assert_eq!(failed.unwrap_err().kind(), ErrorKind::WrongType);
    assert_eq!(remote.run::<i64>(command("GET n")).await?, 12, "Redis does not roll back");
    Ok(())
}

async fn a_blocked_command_holds_up_no_other(remote: &Remote) -> Result<()> {
    let pop = remote.run::<(String, String)>(command("BLPOP jobs 0").blocking(Duration::MAX));
    let (popped, ()) = tokio::try_join!(pop, remote.run(command("RPUSH jobs a")))?;
    assert_eq!(popped.1, "a");
    let brief = command("BLPOP jobs 0.01").blocking(Duration::from_millis(10));
    assert_eq!(remote.run::<Reply>(brief).await?, Reply::Nil);
    Ok(())
}

async fn the_shared_connection_is_left_as_it_is(remote: &Remote) -> Result<()> {
    for line in [
        "select 1",
        "MULTI",
        "WATCH k",
        "SUBSCRIBE news",
        "CLIENT tracking off",
        "SCRIPT DEBUG YES",
        "BLPOP jobs 0",
        "XREAD BLOCK 0 STREAMS s $",
    ] {
        let error = remote.run::<()>(command(line)).await.unwrap_err();
        assert_eq!((error.kind(), error.code()), (ErrorKind::InvalidArgument, None), "{line}");
    }
    assert_eq!(remote.run::<Reply>(command("XREAD STREAMS BLOCK 0")).await?, Reply::Nil);
    Ok(())
}
