//! What Redis calls each kind of write, in its keyspace notifications.

use super::Kind;

/// A group of [notifications](crate::Notifications), with its letter in Redis's
/// `notify-keyspace-events`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NotificationClass {
    /// `g`: what can happen to any type, such as `del`, `expire` and `rename_from`.
    Generic,
    /// `$`: writes to strings, counters, bitmaps, sketches and objects.
    String,
    /// `l`: writes to lists.
    List,
    /// `s`: writes to sets.
    Set,
    /// `h`: writes to hashes.
    Hash,
    /// `z`: writes to sorted sets and geo sets.
    Zset,
    /// `t`: writes to streams.
    Stream,
    /// `d`: writes to boards, planes and Bloom filters, which in Redis would be a module's.
    Module,
    /// `x`: `expired`, when a key is reclaimed after its deadline.
    Expired,
    /// `e`: `evicted`, when a key makes room.
    Evicted,
    /// `n`: `new`, when a key is created.
    New,
    /// `o`: `overwritten`, when a key's whole value is replaced.
    Overwritten,
    /// `c`: `type_changed`, when that value is of another type.
    TypeChanged,
}

impl NotificationClass {
    pub(crate) fn of(kind: Kind) -> Self {
        match kind {
            Kind::String | Kind::Object => Self::String,
            Kind::List => Self::List,
            Kind::Set => Self::Set,
            Kind::Hash => Self::Hash,
            Kind::Zset => Self::Zset,
            Kind::Stream => Self::Stream,
            Kind::Board | Kind::Bloom | Kind::Plane => Self::Module,
        }
    }
}

macro_rules! actions {
    (
        generic: $($generic:ident $generic_name:literal)*;
        replacing: $($replacing:ident $replacing_name:literal)*;
        typed: $($typed:ident $typed_name:literal)*;
        members: $($members:ident $names:expr,)*
    ) => {
        /// The command that a write stands for. It is one byte, since every write stores it.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Action {
            Unnamed,
            $($generic,)* $($replacing,)* $($typed,)* $($members,)*
        }

        impl Action {
            /// Its class and name, on a key of this `kind`.
            pub(crate) fn notification(self, kind: Kind) -> Option<(NotificationClass, &'static str)> {
                let name = match self {
                    Self::Unnamed => return None,
                    $(Self::$generic => return Some((NotificationClass::Generic, $generic_name)),)*
                    $(Self::$replacing => $replacing_name,)*
                    $(Self::$typed => $typed_name,)*
                    $(Self::$members => by_kind(kind, $names)?,)*
                };
                Some((NotificationClass::of(kind), name))
            }

            /// Whether it sets the key's whole value, whatever that was.
            pub(crate) fn replaces(self) -> bool {
                matches!(self, $(Self::$replacing)|*)
            }
        }
    };
}

actions! {
    generic:
        Expire "expire" Persist "persist" RenameFrom "rename_from" RenameTo "rename_to"
        MoveFrom "move_from" MoveTo "move_to" CopyTo "copy_to" Restore "restore";
    replacing:
        Set "set" SInterStore "sinterstore" SUnionStore "sunionstore" SDiffStore "sdiffstore"
        ZInterStore "zinterstore" ZUnionStore "zunionstore" ZDiffStore "zdiffstore"
        ZRangeStore "zrangestore" GeoSearchStore "geosearchstore";
    typed:
        Append "append" SetRange "setrange" IncrBy "incrby" IncrByFloat "incrbyfloat"
        SetBit "setbit" PfAdd "pfadd"
        LPush "lpush" RPush "rpush" LPop "lpop" RPop "rpop" LInsert "linsert" LSet "lset"
        LRem "lrem" LTrim "ltrim"
        HSet "hset" HIncrBy "hincrby" HIncrByFloat "hincrbyfloat"
        SAdd "sadd" SPop "spop"
        ZAdd "zadd" ZIncr "zincr" ZPopMin "zpopmin" ZPopMax "zpopmax"
        ZRemRangeByRank "zremrangebyrank" ZRemRangeByScore "zremrangebyscore"
        ZRemRangeByLex "zremrangebylex"
        XAdd "xadd" XTrim "xtrim" XDel "xdel" XSetId "xsetid"
        XGroupCreate "xgroup-create" XGroupDestroy "xgroup-destroy" XGroupSetId "xgroup-setid"
        XGroupCreateConsumer "xgroup-createconsumer" XGroupDelConsumer "xgroup-delconsumer"
        BfReserve "bf.reserve" BfAdd "bf.add" BfLoadChunk "bf.loadchunk"
        BoardSet "board.set" BoardSubmit "board.submit" BoardIncrBy "board.incrby"
        PlaneSet "plane.set";
    members:
        RemoveMembers ["hdel", "srem", "zrem", "board.rem", "plane.rem"],
        ExpireMembers ["hexpire", "sexpire", "zexpire", "board.expire", "plane.expire"],
        PersistMembers ["hpersist", "spersist", "zpersist", "board.persist", "plane.persist"],
        MembersExpired ["hexpired", "sexpired", "zexpired", "board.expired", "plane.expired"],
}

fn by_kind(kind: Kind, names: [&'static str; 5]) -> Option<&'static str> {
    let kinds = [Kind::Hash, Kind::Set, Kind::Zset, Kind::Board, Kind::Plane];
    kinds.iter().position(|&known| known == kind).map(|at| names[at])
}
