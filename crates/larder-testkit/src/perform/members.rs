//! What the handles to collections of members have in common, though they share no trait.

use crate::Reply;
use crate::op::{BoardOp, GeoOp, HashOp, MemberOp, Op, SetOp, ZsetOp};
use crate::reply::{ToReply, list};
use larder::{Blob, escape_pattern};

/// Does a `MemberOp`. From a prefix and the length of a page, `$scan` makes its reply.
macro_rules! on_members {
    ($handle:expr, $op:expr, $scan:expr) => {
        on_members!($handle, $op, $scan, expire_member_with, persist_member, member_ttl)
    };
    ($handle:expr, $op:expr, $scan:expr, $expire:ident, $persist:ident, $ttl:ident) => {{
        use $crate::op::MemberOp;
        match $op {
            MemberOp::Len => $handle.len().reply(),
            MemberOp::Contains { member } => $handle.contains(member).reply(),
            MemberOp::Remove { members } if members.len() == 1 => {
                $handle.remove(&members[0]).map(usize::from).reply()
            }
            MemberOp::Remove { members } => $handle.remove_many(members).reply(),
            MemberOp::Expire { member, expiry, when } => {
                $handle.$expire(member, *expiry, *when).reply()
            }
            MemberOp::Persist { member } => $handle.$persist(member).reply(),
            MemberOp::Ttl { member } => $handle.$ttl(member).reply(),
            MemberOp::Scan { prefix, page_len } => $scan(prefix, *page_len),
        }
    }};
}
pub(super) use on_members;

/// Makes random `Picks` through `$handle`, and checks them against `$all`.
macro_rules! pick {
    ($handle:expr, $picks:expr, $all:expr) => {{
        use super::Repeats;
        let (picks, repeats) = match $picks {
            $crate::op::Picks::One => (Vec::from_iter($handle.random()?), Repeats::Impossible),
            $crate::op::Picks::Distinct { count } => {
                ($handle.random_many(count)?, Repeats::Impossible)
            }
            $crate::op::Picks::WithRepeats { count } => {
                ($handle.random_with_repeats(count)?, Repeats::Allowed)
            }
        };
        Ok(super::count_picks(picks, $all, repeats))
    }};
}
pub(super) use pick;

pub(super) fn by_member(mut items: Vec<(Blob, impl ToReply)>) -> Reply {
    items.sort_by(|one, other| one.0.cmp(&other.0));
    list(items)
}

pub(super) fn pattern(prefix: &Blob) -> Vec<u8> {
    [&escape_pattern(prefix)[..], b"*"].concat()
}

pub(super) fn is_scan(op: &Op) -> bool {
    let (Op::Hash(_, HashOp::Members { op })
    | Op::Set(_, SetOp::Members { op })
    | Op::Zset(_, ZsetOp::Members { op })
    | Op::Board(.., BoardOp::Members { op })
    | Op::Geo(_, GeoOp::Members { op })) = op
    else {
        return false;
    };
    matches!(op, MemberOp::Scan { .. })
}
