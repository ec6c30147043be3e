//! What clients send when they connect and leave.

use super::client::checked_name;
use super::info::REDIS_VERSION;
use crate::databases::Db;
use crate::failure::{Failure, Outcome, require};
use crate::table::{Args, Keyword};
use crate::{Command, Protocol, Reply, Session};
use larder::Scope;

pub(super) const ROWS: &[Command] = commands! { "connection":
    "PING" -1 [WhileSubscribed] None, direct(ping) "[message]" "Answers PONG, or the message." "";
    "ECHO" 2 [] None, direct(echo) "message" "Answers the message." "";
    "SELECT" 2 [] None, select() "index" "Picks one of the 16 databases." "Store::namespace";
    "HELLO" -1 [NoAuth] None, session(hello) "[2|3 [AUTH username password] [SETNAME name]]" "Picks the protocol, and describes the server." "";
    "AUTH" -2 [NoAuth] None, session(auth) "[username] password" "Gives the password." "ServiceBuilder::password" "The only user is `default`.";
    "RESET" 1 [NoAuth WhileSubscribed Unqueued] None, session(reset) "" "Resets the connection." "";
    "QUIT" -1 [NoAuth WhileSubscribed Unqueued] None, session(quit) "" "Closes the connection." "";
};

fn ping(_: &impl Scope, mut args: Args<'_>) -> Outcome {
    match args.rest() {
        [] => Ok(Reply::Status("PONG".into())),
        [message] => Ok(Reply::bulk(message)),
        _ => Err(args.wrong_arity()),
    }
}

fn echo(_: &impl Scope, mut args: Args<'_>) -> Outcome {
    Ok(args.bytes()?.into())
}

fn authenticate(session: &mut Session, user: &[u8], password: &[u8]) -> Outcome<()> {
    let wanted = session.service.0.password.as_ref();
    let right = wanted.is_none_or(|wanted| constant_time_eq::constant_time_eq(wanted, password));
    require(
        right && user == b"default",
        "WRONGPASS invalid username-password pair or user is disabled.",
    )?;
    session.authenticated = true;
    Ok(())
}

fn auth(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let user = if args.len() == 2 { Some(args.bytes()?) } else { None };
    let password = args.bytes()?;
    args.end()?;
    require(
        user.is_some() || session.service.0.password.is_some(),
        "ERR AUTH <password> called without any password configured for the default user. \
         Are you sure your configuration is correct?",
    )?;
    Ok(authenticate(session, user.unwrap_or(b"default"), password)?.into())
}

fn hello(session: &mut Session, mut args: Args<'_>) -> Outcome {
    let mut protocol = session.protocol;
    if !args.is_empty() {
        protocol =
            match args.integer_or("ERR Protocol version is not an integer or out of range")? {
                2 => Protocol::Resp2,
                3 => Protocol::Resp3,
                _ => return Err("NOPROTO unsupported protocol version".into()),
            };
    }
    let (mut login, mut name) = (None, None);
    while let Some(option) = args.optional() {
        match &*Keyword::new(option) {
            b"AUTH" if args.len() >= 2 => login = Some((args.bytes()?, args.bytes()?)),
            b"SETNAME" if !args.is_empty() => {
                name = Some(checked_name("Client names", args.bytes()?)?)
            }
            _ => return Err(Failure::quoting("ERR Syntax error in HELLO option '", option, "'")),
        }
    }
    if let Some((user, password)) = login {
        authenticate(session, user, password)?;
    }
    require(
        session.authenticated,
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the \
         HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and \
         select the RESP protocol version at the same time",
    )?;
    session.protocol = protocol;
    session.update_client(|client| {
        client.protocol = protocol;
        if let Some(name) = name {
            client.name = name;
        }
    });
    Ok(Reply::map([
        ("server", Reply::from("redis")),
        ("version", REDIS_VERSION.into()),
        ("proto", protocol.version().into()),
        ("id", session.id.into()),
        ("mode", "standalone".into()),
        ("role", "master".into()),
        ("modules", Reply::Array(Vec::new())),
    ]))
}

fn reset(session: &mut Session, _: Args<'_>) -> Outcome {
    session.end_transaction();
    session.subscribers = super::Subscribers::default();
    (session.protocol, session.db, session.replies) =
        (Protocol::Resp2, Db::ROOT, super::Replies::On);
    session.authenticated = session.service.0.password.is_none();
    session.update_client(|client| {
        client.protocol = Protocol::Resp2;
        client.name.clear();
    });
    Ok(Reply::status("RESET"))
}

fn quit(session: &mut Session, _: Args<'_>) -> Outcome {
    session.has_quit = true;
    Ok(Reply::ok())
}
