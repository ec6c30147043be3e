//! What callers match on.

macro_rules! kinds {
    (
        ours { $($(#[$our_meta:meta])* $ours:ident,)* }
        larder { $($(#[$meta:meta])* $shared:ident,)* }
    ) => {
        /// The kinds of [`Error`](crate::Error). Those of [`larder::ErrorKind`] keep their names.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $($(#[$our_meta])* $ours,)*
            $($(#[$meta])* $shared,)*
        }

        impl From<larder::ErrorKind> for ErrorKind {
            fn from(kind: larder::ErrorKind) -> Self {
                match kind {
                    $(larder::ErrorKind::$shared => Self::$shared,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

kinds! {
    ours {
        /// Redis is down, silent or not ready. The call changed nothing.
        Unavailable,
        /// A write was sent and no answer came: it **may or may not** have been made, and may yet
        /// be. It has not been sent again.
        FateUnknown,
        /// The call's keys are in a slot that is moving between two nodes of a cluster, and neither
        /// has them all. The call changed nothing.
        Migrating,
        /// The password is wrong or missing, or the user may not do this.
        Denied,
        /// The server lacks what is needed, such as RESP3 or a newer version's command.
        Unsupported,
        /// A stored value or a reply does not have the form that was asked for.
        Decode,
        /// A value could not be turned into bytes.
        Encode,
        /// A cache's loader failed.
        Loader,
        /// Any other refusal, such as a script's own. See [`Error::code`](crate::Error::code).
        Other,
    }
    larder {
        /// The key holds another type.
        WrongType,
        /// The stored bytes are not the number or text that was asked for.
        Parse,
        /// An argument is NaN, or the result would be.
        NotANumber,
        /// The result would not fit its number type.
        Overflow,
        /// An index, offset, coordinate or id lies outside what is allowed.
        OutOfRange,
        /// A key, value or result is over its size limit.
        TooLarge,
        /// An argument or a setting makes no sense, alone or with the others.
        InvalidArgument,
        /// The key, member or group that the call needs is missing.
        NotFound,
        /// What the call would create is already there.
        AlreadyExists,
        /// Stored bytes claim a format and break it.
        Corrupt,
        /// Less is left than the call would take.
        Insufficient,
        /// What the call depends on has been dropped or closed.
        Closed,
        /// The server is a replica, or cannot write to its disk.
        ReadOnly,
        /// The change **was made**, but did not reach the disk and may be lost.
        NotDurable,
        /// The write does not fit within the server's memory limit.
        OutOfMemory,
        /// A subscriber missed some messages.
        Lagged,
        /// Another holder has the lock.
        Busy,
        /// The lease has run out, or has passed to another holder.
        LeaseLost,
    }
}
