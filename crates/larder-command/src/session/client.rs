//! `CLIENT`.

use crate::clients::Client;
use crate::commands::help;
use crate::failure::{Failure, Outcome, SYNTAX, require};
use crate::table::{Args, Keyword};
use crate::{Command, Reply, Session};

pub(super) const ROWS: &[Command] = commands! { "connection":
    "CLIENT" -2 [] None, container(CLIENT) "subcommand" "Names and lists connections." "" "Has only the subcommands below.";
};

const CLIENT: &[Command] = commands! { sub "connection":
    "CLIENT ID" 2 [] None, session(id) "" "Gives the connection's number." "";
    "CLIENT GETNAME" 2 [] None, session(get_name) "" "Gives the connection's name." "";
    "CLIENT SETNAME" 3 [] None, session(set_name) "name" "Names the connection." "" "A name has at most 1 KiB.";
    "CLIENT SETINFO" 4 [] None, session(set_info) "LIB-NAME|LIB-VER value" "Notes which library the client uses." "" "A value has at most 1 KiB.";
    "CLIENT INFO" 2 [] None, session(info) "" "Describes the connection." "" "Has fewer fields.";
    "CLIENT LIST" -2 [] None, session(list) "[ID id [id ...]]" "Describes every connection." "" "Has fewer fields, and no TYPE.";
    "CLIENT HELP" 2 [] None, direct(help, CLIENT) "" "Lists the subcommands." "";
};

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

fn describe(session: &Session, wanted: impl Fn(u64) -> bool) -> Reply {
    let now = session.service.store().steady_now();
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
