//! Starting to load memory whose address is not yet known for sure.

/// Where something lay, in the six bytes that an address takes on today's machines.
///
/// A wrong one costs only time.
#[derive(Clone, Copy, Debug)]
pub struct AddressHint([u8; 6]);

impl AddressHint {
    /// The hint for `address`.
    pub fn of(address: usize) -> Self {
        let [low @ .., _, _] = (address as u64).to_le_bytes();
        Self(low)
    }

    /// Starts to load the cache line at the address.
    #[inline(always)]
    pub fn warm(self) {
        let mut bytes = [0; 8];
        bytes[..6].copy_from_slice(&self.0);
        crate::table::prefetch(std::ptr::without_provenance(u64::from_le_bytes(bytes) as usize));
    }
}
