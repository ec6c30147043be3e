//! `CLIENT`, and the list of a service's sessions.

use crate::args::{Args, Keyword};
use crate::commands::help;
use crate::failure::{Failure, Outcome, SYNTAX, require};
use crate::{Command, Protocol, Reply, Session};
use larder::Timestamp;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU64, Ordering};

pub(super) const ROWS: &[Command] = commands! { "connection":
    "CLIENT" -2 [] None, container(CLIENT) "subcommand" "Names and lists connections." "" "Has only the subcommands below.";
};

const CLIENT: &[Command] = commands! { sub "connection":
    "CLIENT ID" 2 [] None, session(id) "" "Gives the connection's number." "";
    "CLIENT GETNAME" 2 [] None, session(get_name) "" "Gives the connection's name." "";
    "CLIENT SETNAME" 3 [] None, session(set_name) "name" "Names the connection." "";
    "CLIENT SETINFO" 4 [] None, session(set_info) "LIB-NAME|LIB-VER value" "Notes which library the client uses." "";
    "CLIENT INFO" 2 [] None, session(info) "" "Describes the connection." "" "Has fewer fields.";
    "CLIENT LIST" -2 [] None, session(list) "[ID id [id ...]]" "Describes every connection." "" "Has fewer fields, and no TYPE.";
    "CLIENT HELP" 2 [] None, direct(help) "" "Lists the subcommands." "";
};

#[derive(Default)]
pub(crate) struct Clients {
    joined: AtomicU64,
    present: Mutex<BTreeMap<u64, Client>>,
}

pub(super) struct Client {
    since: Timestamp,
    pub(super) address: Option<SocketAddr>,
    pub(super) protocol: Protocol,
    pub(super) name: String,
    library: String,
    library_version: String,
}

impl Clients {
    /// Adds a client, and returns its id.
    pub(super) fn join(&self, now: Timestamp) -> u64 {
        let id = self.joined.fetch_add(1, Ordering::Relaxed) + 1;
        let client = Client {
            since: now,
            address: None,
            protocol: Protocol::Resp2,
            name: String::new(),
            library: String::new(),
            library_version: String::new(),
        };
        self.present.lock().insert(id, client);
        id
    }

    pub(super) fn leave(&self, id: u64) {
        self.present.lock().remove(&id);
    }

    pub(super) fn count_present(&self) -> usize {
        self.present.lock().len()
    }

    pub(super) fn count_joined(&self) -> u64 {
        self.joined.load(Ordering::Relaxed)
    }
}

impl Session {
    pub(super) fn update_client<R>(&self, update: impl FnOnce(&mut Client) -> R) -> R {
        let mut present = self.service.0.clients.present.lock();
        update(present.get_mut(&self.id).expect("a session is listed until it is dropped"))
    }
}

/// `name`, if it cannot break a line of `CLIENT LIST`.
pub(super) fn checked_name(what: &str, name: &[u8]) -> Outcome<String> {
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

fn describe(session: &Session, wanted: impl Fn(u64) -> bool) -> Reply {
    let now = session.service.store().now();
    let present = session.service.0.clients.present.lock();
    let lines = present.iter().filter(|(id, _)| wanted(**id)).map(|(id, client)| {
        let Client { name, library, library_version, .. } = client;
        format!(
            "id={id} addr={} name={name} age={} db=0 user=default resp={} lib-name={library} lib-ver={library_version}\n",
            client.address.map(|address| address.to_string()).unwrap_or_default(),
            now.duration_since(client.since).as_secs(),
            client.protocol.version(),
        )
    });
    Reply::Text(lines.collect::<String>().into())
}

fn info(session: &mut Session, _: Args<'_>) -> Outcome {
    Ok(describe(session, |id| id == session.id))
}

fn list(session: &mut Session, mut args: Args<'_>) -> Outcome {
    if args.is_empty() {
        return Ok(describe(session, |_| true));
    }
    require(args.accept("ID") && !args.is_empty(), SYNTAX)?;
    let ids = (0..args.len()).map(|_| args.integer_or("ERR Invalid client ID"));
    let ids = ids.collect::<Outcome<std::collections::HashSet<_>>>()?;
    Ok(describe(session, |id| ids.contains(&id.cast_signed())))
}
