//! `XGROUP`.

use super::id;
use crate::Command;
use crate::commands::help;
use crate::failure::{Failure, Outcome, Reword, before_zero, require};
use crate::table::Args;
use larder::{ConsumerGroup, ErrorKind, GroupStart, StreamId, StreamStart, Txn};

pub(crate) const ROWS: &[Command] = commands! { "stream":
    "XGROUP" -2 [] None, container(XGROUP) "subcommand" "Manages consumer groups." "Stream::group";
};

const XGROUP: &[Command] = commands! { sub "stream":
    "XGROUP CREATE" -5 [Write] Range(2, 2, 1), atomic(create) "key group id|$ [MKSTREAM] [ENTRIESREAD count]" "Creates a group." "ConsumerGroup::create ConsumerGroup::create_on_existing";
    "XGROUP SETID" -5 [Write] Range(2, 2, 1), atomic(seek) "key group id|$ [ENTRIESREAD count]" "Moves a group to another id." "ConsumerGroup::seek";
    "XGROUP DESTROY" 4 [Write] Range(2, 2, 1), atomic(delete) "key group" "Deletes a group." "ConsumerGroup::delete";
    "XGROUP CREATECONSUMER" 5 [Write] Range(2, 2, 1), atomic(add_consumer) "key group consumer" "Adds a consumer." "ConsumerGroup::add_consumer";
    "XGROUP DELCONSUMER" 5 [Write] Range(2, 2, 1), atomic(remove_consumer) "key group consumer" "Removes a consumer and what is pending for it." "ConsumerGroup::remove_consumer";
    "XGROUP HELP" 2 [] None, direct(help, XGROUP) "" "Lists the subcommands." "";
};

/// The error for a missing group on a stream that exists.
pub(super) fn no_group(key: &[u8], group: &[u8]) -> Failure {
    let (key, group) = (before_zero(key), before_zero(group));
    Failure::Composed(
        [b"NOGROUP No such consumer group '", group, b"' for key name '", key, b"'"].concat(),
    )
}

/// The error for a missing stream or group.
pub(super) fn no_key_or_group(key: &[u8], group: &[u8], context: &str) -> Failure {
    let (key, group) = (before_zero(key), before_zero(group));
    Failure::Composed(
        [b"NOGROUP No such key '", key, b"' or consumer group '", group, b"'", context.as_bytes()]
            .concat(),
    )
}

fn require_stream(tx: &Txn<'_>, key: &[u8]) -> Outcome<()> {
    require(
        tx.stream(key).info()?.is_some(),
        "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to \
         use the MKSTREAM option to create an empty stream automatically.",
    )
}

/// Reads a key and the name of a group, which must both exist.
fn existing<'a, 's>(tx: &'a Txn<'s>, args: &mut Args<'_>) -> Outcome<ConsumerGroup<'a, Txn<'s>>> {
    let (key, name) = (args.bytes()?, args.bytes()?);
    require_stream(tx, key)?;
    let group = tx.stream(key).group(name);
    group.info()?.map(|_| group).ok_or_else(|| no_group(key, name))
}

#[derive(Default)]
struct Options {
    make_stream: bool,
    entries_read: Option<u64>,
}

impl Options {
    fn parse(mut args: Args<'_>) -> Outcome<Self> {
        let mut options = Self::default();
        while let Some(keyword) = args.keyword() {
            match &*keyword {
                b"MKSTREAM" if args.command.name == "XGROUP CREATE" => options.make_stream = true,
                b"ENTRIESREAD" if !args.is_empty() => {
                    let count = args.integer()?;
                    require(count >= -1, "ERR value for ENTRIESREAD must be positive or -1")?;
                    options.entries_read = count.try_into().ok();
                }
                _ => return Err(args.unknown_options()),
            }
        }
        Ok(options)
    }

    fn start(&self, text: &[u8], parse: fn(&[u8]) -> Outcome<StreamId>) -> Outcome<GroupStart> {
        let start =
            GroupStart::new(if text == b"$" { StreamStart::End } else { parse(text)?.into() });
        Ok(self.entries_read.map_or(start, |count| start.entries_read(count)))
    }
}

fn create(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    let (key, name, start, options) =
        (args.bytes()?, args.bytes()?, args.bytes()?, Options::parse(args)?);
    if !options.make_stream {
        require_stream(tx, key)?;
    }
    let stream = tx.stream(key);
    require(args.len() <= 3, args.unknown_options()).after(|| stream.len())?;
    let created =
        stream.group(name).create(options.start(start, id::exact).after(|| stream.len())?);
    Ok(created.on(ErrorKind::AlreadyExists, "BUSYGROUP Consumer Group name already exists")?.into())
}

fn seek(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    let (mut names, start, options) = (args.split(2)?, args.bytes()?, Options::parse(args)?);
    let group = existing(tx, &mut names)?;
    require(args.len() <= 2, args.unknown_options())?;
    Ok(group.seek(options.start(start, |text| id::or_extreme(text, 0))?)?.into())
}

fn delete(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    let key = args.bytes()?;
    require_stream(tx, key)?;
    Ok(tx.stream(key).group(args.bytes()?).delete()?.into())
}

fn add_consumer(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    Ok(existing(tx, &mut args)?.add_consumer(args.bytes()?)?.into())
}

fn remove_consumer(tx: &Txn<'_>, mut args: Args<'_>) -> Outcome {
    Ok(existing(tx, &mut args)?.remove_consumer(args.bytes()?)?.into())
}
