//! What a sink is given.

use larder::Blob;

/// Counts to add to a database, in one of its transactions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CountBatch {
    pub(super) id: String,
    pub(super) counts: Vec<(Blob, i64)>,
}

impl CountBatch {
    /// 32 random hexadecimal digits. A batch that comes again has the same id and the same counts,
    /// even after a crash, and no other batch has that id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Each key with the amount to add to it. There is at least one, and no amount is zero.
    ///
    /// Keys ascend by their bytes, so that two writers lock the database's rows in one order.
    pub fn counts(&self) -> &[(Blob, i64)] {
        &self.counts
    }
}
