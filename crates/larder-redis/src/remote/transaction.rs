//! A transaction as a script. Redis before 7.4 refuses every `MULTI` while it is full, even one that
//! only reads or frees memory.

use crate::{Command, Script};

static TRANSACTION: Script = script!("verbs/transaction");

/// These need no memory, and their replies decode alike when they have been through Lua.
const SCRIPTABLE: &str = "BITCOUNT BITPOS DEL EXISTS GEOSEARCH GET GETRANGE LLEN LTRIM PERSIST PTTL \
    STRLEN TIME UNLINK XPENDING ZRANK ZREVRANK ZSCORE";

pub(super) fn as_script(commands: &[Command]) -> Option<Command> {
    let add = |call: Command, command: &Command| {
        let words = command.words();
        let call = call.keys(command.named_keys()).arg(words.len()).args(words);
        command.is_among(SCRIPTABLE).then_some(call)
    };
    let call = commands.iter().try_fold(TRANSACTION.call(), add)?;
    Some(if commands.iter().all(Command::is_read_only) { call.read_only() } else { call })
}
