//! Operations on hashes, lists and sets, and those that all collections of members share.

use super::dice::Dice;
use super::draw::{
    amount, both, bounds, count, deadline, end, expiry, few, float, index, integer, key, limit,
    many, member, prefix, rarely, skip, value, when,
};
use super::{Blob, Bounds, End, Expiry, When};

variants! {
    /// A call that hashes, sets, sorted sets, boards and geo sets all have.
    MemberOp {
        /// How many members there are.
        2 Len,
        /// Whether one is there.
        2 Contains { member: Blob = member },
        /// Removes members.
        4 Remove { members: Vec<Blob> = many(member) },
        /// Sets a member's deadline.
        4 Expire { member: Blob = member, expiry: Expiry = deadline, when: When = when },
        /// Removes a member's deadline.
        1 Persist { member: Blob = member },
        /// How long a member has left.
        2 Ttl { member: Blob = member },
        /// The members that start with `prefix`, read `page_len` at a time.
        2 Scan { prefix: Blob = prefix, page_len: usize = count },
    }

    /// Which random members to pick.
    #[derive(Copy)]
    Picks {
        /// One.
        1 One,
        /// So many different ones.
        1 Distinct { count: usize = count },
        /// So many, each independent of the others.
        1 WithRepeats { count: usize = count },
    }

    /// How sets are combined.
    #[derive(Copy)]
    Algebra {
        /// What is in any.
        1 Union,
        /// What is in all.
        1 Intersection,
        /// What is in the first and in no other.
        1 Difference,
    }

    /// A call on a [`Hash`](larder::Hash).
    HashOp {
        /// One that other collections have too.
        8 Members { op: MemberOp = MemberOp::draw },
        /// Reads fields.
        3 Get { fields: Vec<Blob> = few(member) },
        /// Reads every field with its value.
        1 GetAll,
        /// Every field.
        1 Fields,
        /// Every value.
        1 Values,
        /// The length of a value.
        1 ValueLen { field: Blob = member },
        /// When a field expires.
        1 FieldDeadline { field: Blob = member },
        /// Sets fields.
        9 Set { pairs: Vec<(Blob, Blob)> = many(both(member, value)), expiry: Expiry = expiry },
        /// Sets fields if all are present, or else if all are absent.
        3 SetIf {
            present: bool = rarely,
            pairs: Vec<(Blob, Blob)> = few(both(member, value)),
            expiry: Expiry = expiry,
        },
        /// Reads and removes fields.
        2 GetAndDelete { fields: Vec<Blob> = few(member) },
        /// Reads fields and sets their deadlines.
        2 GetAndExpire { fields: Vec<Blob> = few(member), expiry: Expiry = deadline },
        /// Adds to a value.
        3 Incr { field: Blob = member, delta: i64 = integer, if_present: bool = rarely },
        /// Adds a float to a value.
        1 IncrFloat { field: Blob = member, delta: f64 = float },
        /// Subtracts from a value, if that much is there.
        1 Take { field: Blob = member, amount: u64 = amount },
        /// Picks fields.
        1 Random { picks: Picks = Picks::draw },
    }

    /// A call on a [`List`](larder::List).
    ListOp {
        /// Adds items at an end.
        12 Push { end: End = end, items: Vec<Blob> = many(value), if_present: bool = rarely },
        /// Removes items from an end.
        4 Pop { end: End = end, count: usize = count },
        /// Removes items from the first of several lists that has any.
        2 PopOr { end: End = end, others: Vec<Blob> = few(key), count: usize = count },
        /// Moves an item.
        3 MoveTo { target: Blob = key, from: End = end, to: End = end },
        /// Its length.
        1 Len,
        /// Reads an item.
        2 Get { index: i64 = index },
        /// Reads items.
        2 Range { indices: Bounds<i64> = bounds(index) },
        /// Reads every item, from the back.
        1 IterBack,
        /// Replaces an item.
        2 Set { index: i64 = index, item: Blob = value },
        /// Keeps only some items.
        1 Trim { indices: Bounds<i64> = bounds(index) },
        /// Finds equal items, and removes them if `removes`.
        5 Search {
            item: Blob = usual_item,
            start: End = end,
            skip: usize = skip,
            limit: usize = limit,
            within: usize = limit,
            removes: bool = super::draw::flag,
        },
        /// Puts an item on a side of another.
        3 Insert { side: End = end, pivot: Blob = usual_item, item: Blob = value },
    }

    /// A call on a [`Set`](larder::Set).
    SetOp {
        /// One that other collections have too.
        8 Members { op: MemberOp = MemberOp::draw },
        /// Adds members.
        10 Add { members: Vec<Blob> = many(member), expiry: Expiry = expiry },
        /// Whether each is there.
        1 ContainsMany { members: Vec<Blob> = few(member) },
        /// Every member.
        1 GetAll,
        /// Picks members.
        1 Random { picks: Picks = Picks::draw },
        /// Removes members at random.
        2 Pop { count: usize = count },
        /// Moves a member.
        2 MoveTo { target: Blob = key, member: Blob = member },
        /// Combines it with others.
        2 Combine { algebra: Algebra = Algebra::draw, others: Vec<Blob> = few(key) },
        /// Counts what it shares with others.
        1 CountIntersection { others: Vec<Blob> = few(key), limit: usize = limit },
        /// Stores a combination.
        2 Store { algebra: Algebra = Algebra::draw, sources: Vec<Blob> = few(key) },
    }
}

fn usual_item(dice: &mut Dice<'_>) -> Blob {
    if rarely(dice) { value(dice) } else { dice.pick(&["a", "b", "c"]).into() }
}
