//! `CLIENT`.

use super::Replies;
use super::unsupported::refuse;
use crate::clients::{Activity, Client, Interruption};
use crate::commands::help;
use crate::failure::{Failure, Outcome, SYNTAX, require};
use crate::table::{Args, Keyword};
use crate::{Command, Reply, Session};
use larder::{Scope, SteadyTime};
use std::net::SocketAddr;
use std::sync::atomic::Ordering::Relaxed;

pub(super) const ROWS: &[Command] = commands! { "connection":
    "CLIENT" -2 [] None, container(CLIENT) "subcommand" "Names and lists connections." "" "Has only the subcommands below.";
};

const CLIENT: &[Command] = commands! { sub "connection":
    "CLIENT ID" 2 [] None, session(id) "" "Gives the connection's number." "";
    "CLIENT GETNAME" 2 [] None, session(get_name) "" "Gives the connection's name." "";
    "CLIENT SETNAME" 3 [] None, session(set_name) "name" "Names the connection." "" "A name has at most 1 KiB.";
    "CLIENT SETINFO" 4 [] None, session(set_info) "LIB-NAME|LIB-VER value" "Notes which library the client uses." "" "A value has at most 1 KiB.";
    "CLIENT INFO" 2 [] None, session(info) "" "Describes the connection." "" "As for CLIENT LIST.";
    "CLIENT LIST" -2 [] None, session(list) "[TYPE type|ID id [id ...]]" "Describes every connection." "" "Has no fields on buffers and sockets, and `idle` only on a port.";
    "CLIENT KILL" -3 [Admin] None, session(kill) "address|[ID id] [TYPE type] [USER name] [ADDR address] [LADDR address] [SKIPME yes|no] [MAXAGE seconds]" "Closes connections." "Session::has_quit";
    "CLIENT UNBLOCK" -3 [Admin] None, session(unblock) "id [TIMEOUT|ERROR]" "Ends a connection's blocked command." "" "Cannot end a command that waits in `Session::run`.";
    "CLIENT REPLY" 3 [NoMulti] None, session(reply) "ON|OFF|SKIP" "Turns replies off, or skips the next." "" "Is refused inside MULTI.";
    "CLIENT NO-EVICT" 3 [] None, session(no_evict) "ON|OFF" "Does nothing, since no connection is closed to make room for another." "";
    "CLIENT TRACKING" -3 [] None, direct(tracking) "OFF" "Does nothing." "" "There is no client-side caching, so ON is refused.";
    "CLIENT TRACKINGINFO" 2 [] None, direct(tracking_info) "" "Says that tracking is off." "";
    "CLIENT GETREDIR" 2 [] None, direct(redirection) "" "Gives -1, since tracking is off." "";
    "CLIENT CACHING" 3 [] None, direct(refuse, TRACKING) "YES|NO" "Is refused." "" "There is no client-side caching.";
    "CLIENT HELP" 2 [] None, direct(help, CLIENT) "" "Lists the subcommands." "";
};

const TRACKING: &str = "client-side caching";

/// A name lasts as long as its connection, and `CLIENT LIST` repeats them all.
const MAX_NAME_BYTES: usize = 1 << 10;

impl Session {
    pub(super) fn update_client<R>(&self, update: impl FnOnce(&mut Client) -> R) -> R {
        let mut present = self.service.0.clients.present.lock();
        update(present.get_mut(&self.id).expect("a session is listed until it is dropped"))
    }
}

/// `name`, if it cannot break a line of `CLIENT LIST`.
pub(super) fn checked_name(what: &str, name: &[u8]) -> Outcome<String> {
    if name.len() > MAX_NAME_BYTES {
        return Err(
            format!("ERR {what} cannot be over the limit of {MAX_NAME_BYTES} bytes.").into()
        );
    }
    if !name.iter().all(u8::is_ascii_graphic) {
        return Err(
            format!("ERR {what} cannot contain spaces, newlines or special characters.").into()
        );
    }
    Ok(String::from_utf8_lossy(name).into())
}

fn id(session: &mut Session, _: Args<'_>) -> Outcome {
    Ok(session.id.into())
}

fn get_name(session: &mut Session, _: Args<'_>) -> Outcome {
    Ok(Some(session.update_client(|client| client.name.clone()))
        .filter(|name| !name.is_empty())
        .into())
}

fn set_name(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let name = checked_name("Client names", args.bytes()?)?;
    session.update_client(|client| client.name = name);
    Ok(Reply::ok())
}

fn set_info(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let (option, value) = (args.bytes()?, args.bytes()?);
    session.update_client(|client| {
        let field = match &*Keyword::new(option) {
            b"LIB-NAME" => &mut client.library,
            b"LIB-VER" => &mut client.library_version,
            _ => return Err(Failure::quoting("ERR Unrecognized option '", option, "'")),
        };
        *field = checked_name(&String::from_utf8_lossy(option), value)?;
        Ok(Reply::ok())
    })
}

fn shown(address: Option<SocketAddr>) -> String {
    address.map(|address| address.to_string()).unwrap_or_default()
}

fn flags(activity: &Activity) -> String {
    let flags = [
        ('P', activity.is_subscribed()),
        ('x', activity.queued.load(Relaxed) > 0),
        ('b', activity.is_blocked.load(Relaxed)),
    ];
    let flags: String = flags.iter().filter(|flag| flag.1).map(|flag| flag.0).collect();
    if flags.is_empty() { "N".into() } else { flags }
}

fn line(id: u64, client: &Client, commands: &[&Command], now: SteadyTime) -> String {
    let Client { name, library, library_version, activity, .. } = client;
    let [channels, patterns, shards] =
        activity.subscriptions.each_ref().map(|count| count.load(Relaxed));
    let input = SteadyTime::from_millis(activity.input_millis.load(Relaxed));
    let idle =
        client.local_address.map(|_| format!(" idle={}", now.duration_since(input).as_secs()));
    let command = activity.command.load(Relaxed).checked_sub(1);
    format!(
        "id={id} addr={} laddr={} name={name} age={}{} flags={} db={} sub={channels} psub={patterns} \
         ssub={shards} multi={} watch={} cmd={} user=default redir=-1 resp={} lib-name={library} \
         lib-ver={library_version}\n",
        shown(client.address),
        shown(client.local_address),
        now.duration_since(client.since).as_secs(),
        idle.unwrap_or_default(),
        flags(activity),
        activity.db.load(Relaxed),
        activity.queued.load(Relaxed) as i64 - 1,
        activity.watches.load(Relaxed),
        command.map_or("NULL".into(), |number| commands[number].lower_name()),
        client.protocol.version(),
    )
}

fn describe(session: &Session, wanted: impl Fn(u64, &Client) -> bool) -> Reply {
    let (service, now) = (&session.service.0, session.service.store().steady_now());
    let (commands, present) =
        (Vec::from_iter(service.numbered_commands()), service.clients.present.lock());
    let alive = present.iter().filter(|(_, client)| !client.activity.is_killed.load(Relaxed));
    let lines = alive
        .filter(|(id, client)| wanted(**id, client))
        .map(|(id, client)| line(*id, client, &commands, now));
    Reply::Text(lines.collect::<String>().into())
}

fn info(session: &mut Session, _: Args<'_>) -> Outcome {
    Ok(describe(session, |id, _| id == session.id))
}

/// Reads a type of client, as a test for it.
fn client_type(args: &mut Args<'_>) -> Outcome<fn(&Client) -> bool> {
    let name = args.bytes()?;
    Ok(match &*Keyword::new(name) {
        b"NORMAL" => |client| !client.activity.is_subscribed(),
        b"PUBSUB" => |client| client.activity.is_subscribed(),
        b"MASTER" | b"REPLICA" | b"SLAVE" => |_| false,
        _ => return Err(Failure::quoting("ERR Unknown client type '", name, "'")),
    })
}

fn list(session: &mut Session, mut args: Args<'_>) -> Outcome {
    if args.is_empty() {
        return Ok(describe(session, |_, _| true));
    }
    if args.len() == 2 && args.accept("TYPE") {
        let is_of_type = client_type(&mut args)?;
        return Ok(describe(session, |_, client| is_of_type(client)));
    }
    require(args.accept("ID") && !args.is_empty(), SYNTAX)?;
    let ids = (0..args.len()).map(|_| args.integer_or("ERR Invalid client ID"));
    let ids = ids.collect::<Outcome<std::collections::HashSet<_>>>()?;
    Ok(describe(session, |id, _| ids.contains(&id.cast_signed())))
}

/// The filters of `CLIENT KILL`, all of which a client must pass.
#[derive(Default)]
struct Victims<'a> {
    id: Option<u64>,
    is_of_type: Option<fn(&Client) -> bool>,
    address: Option<&'a [u8]>,
    local_address: Option<&'a [u8]>,
    least_age_seconds: u64,
    includes_caller: bool,
}

impl<'a> Victims<'a> {
    fn parse(mut args: Args<'a>) -> Outcome<Self> {
        let mut victims = Self::default();
        while let Some(keyword) = args.keyword() {
            match &*keyword {
                b"ID" => {
                    victims.id =
                        Some(args.at_least(1, "ERR client-id should be greater than 0")? as u64)
                }
                b"TYPE" => victims.is_of_type = Some(client_type(&mut args)?),
                b"ADDR" => victims.address = Some(args.bytes()?),
                b"LADDR" => victims.local_address = Some(args.bytes()?),
                b"MAXAGE" => {
                    victims.least_age_seconds =
                        args.at_least(1, "ERR maxage should be greater than 0")? as u64
                }
                b"SKIPME" => {
                    victims.includes_caller = args.one_of(&[("YES", false), ("NO", true)])?
                }
                b"USER" => {
                    let user = args.bytes()?;
                    require(user == b"default", Failure::quoting("ERR No such user '", user, "'"))?;
                }
                _ => return Err(SYNTAX),
            }
        }
        Ok(victims)
    }

    fn include(&self, id: u64, client: &Client, now: SteadyTime) -> bool {
        let is_at = |wanted: Option<&[u8]>, address: Option<SocketAddr>| {
            wanted.is_none_or(|wanted| address.is_some() && wanted == shown(address).as_bytes())
        };
        self.id.is_none_or(|wanted| wanted == id)
            && self.is_of_type.is_none_or(|is_of_type| is_of_type(client))
            && is_at(self.address, client.address)
            && is_at(self.local_address, client.local_address)
            && now.duration_since(client.since).as_secs() >= self.least_age_seconds
            && !client.activity.is_killed.load(Relaxed)
    }
}

fn kill(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let is_old_form = args.len() == 1;
    let victims = match is_old_form {
        true => Victims { address: args.optional(), includes_caller: true, ..Victims::default() },
        false => Victims::parse(args)?,
    };
    let (now, present) =
        (session.service.store().steady_now(), session.service.0.clients.present.lock());
    let chosen: Vec<_> = (present.iter())
        .filter(|(id, client)| {
            (**id != session.id || victims.includes_caller) && victims.include(**id, client, now)
        })
        .map(|(id, client)| (*id, client.activity.clone()))
        .collect();
    drop(present);
    for (id, activity) in &chosen {
        // The caller still gets its reply.
        if *id == session.id { session.has_quit = true } else { activity.kill() }
    }
    if is_old_form {
        return require(!chosen.is_empty(), "ERR No such client").map(Reply::from);
    }
    Ok(chosen.len().into())
}

fn unblock(session: &mut Session, mut args: Args<'_>) -> Outcome {
    const REASONS: [(&str, Interruption); 2] =
        [("TIMEOUT", Interruption::Timeout), ("ERROR", Interruption::Error)];
    require(args.len() <= 2, args.unknown_options())?;
    let mut id = args.split(1)?;
    let how = args.last(|args| {
        Ok(args
            .accept_any(&REASONS)
            .ok_or("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")?)
    })?;
    let id = id.integer()?.cast_unsigned();
    let activity =
        session.service.0.clients.present.lock().get(&id).map(|client| client.activity.clone());
    Ok(activity.is_some_and(|one| one.interrupt(how.unwrap_or(Interruption::Timeout))).into())
}

fn reply(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let asked =
        args.one_of(&[("ON", Replies::On), ("OFF", Replies::Off), ("SKIP", Replies::SkipNext)])?;
    if (session.replies, asked) != (Replies::Off, Replies::SkipNext) {
        session.replies = asked;
    }
    Ok(Reply::ok())
}

fn tracking(db: &impl Scope, mut args: Args<'_>) -> Outcome {
    if args.accept("OFF") { Ok(Reply::ok()) } else { refuse(db, args, TRACKING) }
}

fn tracking_info(_: &impl Scope, _: Args<'_>) -> Outcome {
    Ok(Reply::map([
        ("flags", Reply::Set(vec!["off".into()])),
        ("redirect", Reply::Integer(-1)),
        ("prefixes", Reply::Array(Vec::new())),
    ]))
}

fn redirection(_: &impl Scope, _: Args<'_>) -> Outcome {
    Ok(Reply::Integer(-1))
}

fn no_evict(_: &mut Session, mut args: Args<'_>) -> Outcome {
    Ok(args.one_of(&[("ON", ()), ("OFF", ())])?.into())
}
