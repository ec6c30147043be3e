//! What a key can hold, with a folder for each data type.
//!
//! A type implements [`Collection`], has its primitive changes as methods of [`Editor`], and takes a
//! row in the table below. Every match over types is made from that table.

#[macro_use]
mod collection;
#[macro_use]
mod table;

mod bitmap;
mod bloom;
mod board;
mod digest;
mod editor;
mod hash;
mod hll;
mod holder;
mod list;
mod members;
mod object;
mod plane;
mod recording;
mod set;
mod stream;
mod string;
mod zset;

pub(crate) use bitmap::with_bit;
pub(crate) use board::{BoardSettings, BoardValue, Ranking, Rules, SortKey};
pub(crate) use collection::{Collection, Effect, Notice, UNKNOWN_CHANGE};
pub use digest::Digest;
pub(crate) use digest::Digester;
pub(crate) use editor::{Editor, may_outgrow, most_growth_bytes};
pub(crate) use hash::HashValue;
pub(crate) use holder::Holder;
pub(crate) use members::{Beside, Folded, Keyed, LiveMembers, MemberChange, Members};
pub(crate) use object::AnyObject;
pub(crate) use plane::PlaneValue;
pub(crate) use recording::{Cause, OpenKey, Recording, Untold};
pub(crate) use set::SetValue;
pub(crate) use string::{Patch, Text, end_by, write_plain};
pub(crate) use table::{Stored, TEXT_FORM};
pub(crate) use zset::{ZsetValue, check_room};

use crate::base::{Deadline, Due, Reading};
use crate::{Kind, Result, ToBytes};
use holder::InPlace;
use larder_collections::blob::SharedBytes;
use larder_collections::portable::{Malformed, Sink, Source};
use larder_collections::{Seed, Shed, Structure};
use table::{INTEGER_FORM, arc_bytes};
use triomphe::Arc;

// Each type with its form, the number that the files give it. Forms 0 and 1 are plain strings, and
// 15 is kept as the escape to further numbers.
value_table! {
    2 => Bitmap(Arc<larder_collections::bitmap::Bitmap>),
    3 => Hll(Arc<larder_collections::hll::Hll>),
    4 => Hash(InPlace<hash::HashValue>),
    5 => List(Arc<larder_collections::deque::Deque>),
    6 => Set(Arc<set::SetValue>),
    7 => Zset(Arc<zset::ZsetValue>),
    8 => Board(Arc<board::BoardValue>),
    9 => Stream(Arc<larder_collections::stream::Stream>),
    10 => Bloom(Arc<larder_collections::bloom::Bloom>),
    11 => Plane(Arc<plane::PlaneValue>),
}
