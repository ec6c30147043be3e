//! A cache on keys that another program uses too.

use super::cache::{not_asked, row};
use super::tags::{read, tagged};
use super::{BRIEF, LONG, Time, kind};
use anyhow::Result;
use larder::{Blob, ToBytes};
use larder_redis::{Cache, Command, ErrorKind, Remote, Tiered};
use std::io;

/// The other program.
struct Neighbour<'a> {
    l1s: &'a [Tiered; 2],
    prefix: Blob,
}

impl<'a> Neighbour<'a> {
    /// Its keys lie within the patterns' prefix, which is all that some of the suite's users may name.
    fn new(l1s: &'a [Tiered; 2], name: &str) -> Self {
        Self { l1s, prefix: [l1s[0].remote().pattern_prefix(), name.as_bytes()].concat().into() }
    }

    fn key(&self, id: impl ToBytes) -> Vec<u8> {
        [&self.prefix[..], &id.to_blob()].concat()
    }

    async fn get(&self, id: impl ToBytes) -> Result<Option<String>> {
        Ok(self.l1s[0].remote().run(Command::new("GET").key(self.key(id))).await?)
    }

    async fn set(&self, id: impl ToBytes, bytes: &str) -> Result<()> {
        self.l1s[0].remote().run::<()>(Command::new("SET").key(self.key(id)).arg(bytes)).await?;
        Ok(self.l1s[1].barrier().await?)
    }
}

pub(crate) async fn check_all(machines: [&Remote; 2], time: &Time) -> Result<()> {
    let l1s = machines.map(Tiered::new);
    any_key_is_read_and_written_as_it_is(&l1s).await?;
    a_load_replaces_nothing_of_anothers(&l1s).await?;
    misses_and_ages_leave_no_trace_in_the_keys(&l1s, time).await?;
    anothers_value_has_tags_once_it_is_read(&l1s).await
}

async fn any_key_is_read_and_written_as_it_is(l1s: &[Tiered; 2]) -> Result<()> {
    let theirs = Neighbour::new(l1s, "");
    let [here, there]: [Cache<String, u32>; 2] =
        l1s.each_ref().map(|l1| Cache::builder(l1, "price").keys_under(&theirs.prefix).build());
    for id in ["product:42", "a%b:c", "{user7}:cart", "{}x", "a{b", "a}b", ""] {
        theirs.set(id, "1250").await?;
        assert_eq!(*there.get(id).await?.unwrap(), 1_250);
        here.insert(id, 900).await?;
        assert_eq!(theirs.get(id).await?.unwrap(), "900");
        there.invalidate(id).await?;
        assert_eq!(theirs.get(id).await?, None);
        let overtaken = async { here.invalidate(id).await.map(|()| Some(1)) };
        there.get_or_load(id, overtaken).await?;
        there.get_or_load(id, async { io::Result::Ok(Some(2)) }).await?;
        assert_eq!(theirs.get(id).await?.unwrap(), "2");
    }
    assert_eq!(kind(here.invalidate_all().await), ErrorKind::InvalidArgument);
    assert_eq!(*there.get("product:42").await?.unwrap(), 2);

    let a_patterns = "larder:once:pay:v1:k";
    assert_eq!(kind(here.get(a_patterns).await), ErrorKind::InvalidArgument);
    assert_eq!(kind(here.insert(a_patterns, 1).await), ErrorKind::InvalidArgument);
    assert_eq!(kind(here.invalidate(a_patterns).await), ErrorKind::InvalidArgument);
    Ok(())
}

async fn a_load_replaces_nothing_of_anothers(l1s: &[Tiered; 2]) -> Result<()> {
    let theirs = Neighbour::new(l1s, "user:");
    let names: Cache<u64, String> =
        Cache::builder(&l1s[1], "user").keys_under(&theirs.prefix).build();
    let overtaken = async { theirs.set(1, r#""new""#).await.map(|()| Some("old".to_owned())) };
    names.get_or_load(&1, overtaken).await?;
    assert_eq!(*names.get_or_load(&1, not_asked()).await?.unwrap(), "new");

    theirs.set(2, "not JSON").await?;
    assert_eq!(*names.get_or_load(&2, row("Bo")).await?.unwrap(), "Bo");
    assert_eq!(theirs.get(2).await?.unwrap(), "not JSON");
    Ok(())
}

async fn misses_and_ages_leave_no_trace_in_the_keys(l1s: &[Tiered; 2], time: &Time) -> Result<()> {
    let theirs = Neighbour::new(l1s, "author:");
    let [here, there]: [Cache<u64, String>; 2] = l1s.each_ref().map(|l1| {
        let builder = Cache::builder(l1, "author").keys_under(&theirs.prefix);
        builder.ttl(BRIEF / 5).stale_on_error(LONG).negative_ttl(LONG).build()
    });
    for id in 1..=3 {
        here.insert(&id, "Ann".to_owned()).await?;
    }
    assert_eq!(theirs.get(1).await?.unwrap(), r#""Ann""#);
    time.pass(BRIEF / 5).await;
    for id in 1..=3 {
        assert_eq!(here.get_or_load(&id, async { io::Result::Ok(None) }).await?, None);
        assert_eq!(there.get_or_load(&id, not_asked()).await?, None);
        assert_eq!(theirs.get(id).await?, None);
    }
    assert_eq!(there.stats().hits, 3);
    theirs.set(1, r#""Bo""#).await?;
    assert_eq!(*there.get_or_load(&1, not_asked()).await?.unwrap(), "Bo");
    there.invalidate(&2).await?;
    assert_eq!(*there.get_or_load(&2, row("Cy")).await?.unwrap(), "Cy");
    Ok(())
}

async fn anothers_value_has_tags_once_it_is_read(l1s: &[Tiered; 2]) -> Result<()> {
    let theirs = Neighbour::new(l1s, "item:");
    let [here, there] =
        l1s.each_ref().map(|l1| tagged(l1, "item").keys_under(&theirs.prefix).build());
    for (id, text) in [(1, "tea"), (2, "tea"), (2, "milk")] {
        theirs.set(id, &format!("{text:?}")).await?;
        assert_eq!(read(&there, id).await?.unwrap(), text);
    }
    theirs.set(4, r#""tea""#).await?;
    theirs.set(5, r#""milk""#).await?;
    here.insert(&3, "green tea".to_owned()).await?;
    here.invalidate_tag("tea").await?;
    let left = [theirs.get(1).await?, theirs.get(2).await?, theirs.get(3).await?];
    assert_eq!(left, [None, Some(r#""milk""#.to_owned()), None]);

    // Nobody had read these two, so the index did not know their tags.
    assert_eq!((read(&there, 4).await?, read(&there, 5).await?), (None, Some("milk".into())));
    assert_eq!(*there.get_or_load(&4, row("black tea")).await?.unwrap(), "black tea");
    assert_eq!(read(&here, 4).await?.unwrap(), "black tea");
    Ok(())
}
