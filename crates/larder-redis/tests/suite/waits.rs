//! Messages, and the verbs that wait.

use anyhow::Result;
use larder::{End, StreamId, StreamStart};
use larder_redis::{Remote, Tiered};
use std::time::Duration;

pub(crate) async fn check_all([a, b]: [&Remote; 2]) -> Result<()> {
    let mut named = a.subscribe_many(["room:1", "room:2"]).await?;
    let mut matching = a.subscribe_matching("room:*").await?;
    for room in [3, 2] {
        b.channel(("room", room)).publish(b"hi\r\n\0").await?;
    }
    let message = named.recv().await?;
    assert!(
        message.channel == "room:2" && message.payload == "hi\r\n\0" && message.pattern.is_none()
    );
    let message = matching.recv().await?;
    assert!(message.channel == "room:3" && message.pattern.unwrap() == "room:*");

    let [here, there] = [a, b].map(|remote| Tiered::builder(remote).build());
    let (list, zset, stream) = (here.list("{w}list"), here.zset("{w}zset"), a.stream("{w}stream"));
    let group = stream.group("workers");
    group.create(StreamStart::End).await?;
    for timeout in [Duration::ZERO, Duration::from_millis(5)] {
        let waits = tokio::try_join!(
            list.next_back().timeout(timeout),
            zset.next_max().timeout(timeout),
            stream.next(StreamStart::End, 1).timeout(timeout),
            group.next("ann", 1).timeout(timeout),
        )?;
        assert_eq!(waits, (None, None, None, None));
    }

    let produce = async {
        there.list("{w}list").push_back_many(["a", "b", "c", "d"]).await?;
        there.zset("{w}zset").add_many([("ann", 1.0), ("bo", 2.0)]).await?;
        b.stream("{w}stream").add([("item", "tea")]).await
    };
    let (item, member, read, fetched, id) = tokio::try_join!(
        list.next_front(),
        zset.next_min(),
        stream.next(StreamId::MIN, 9),
        group.next("ann", 9),
        produce
    )?;
    assert_eq!((item, member), ("a".into(), ("ann".into(), 1.0)));
    assert!(read == fetched && read[0].id == id);

    assert_eq!(list.len().await?, 3);
    assert_eq!(list.next_move_to("{w}done", End::Front, End::Back).await?, "b");
    let popped = here.list("{w}none").next_back_or(["{w}list"], 5).timeout(Duration::MAX).await?;
    assert_eq!(popped.unwrap(), ("{w}list".into(), vec!["d".into(), "c".into()]));
    assert_eq!(list.len().await?, 0);
    assert_eq!(here.zset("{w}none").next_max_or(["{w}zset"], 0).await?.1, [("bo".into(), 2.0)]);
    Ok(())
}
