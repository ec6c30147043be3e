//! Returning freed memory to the system.
//!
//! glibc returns only what lies at the end of a heap unless it is asked, and one live allocation
//! there keeps all the rest resident. No safe interface asks it.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(super) fn trim() {
    // SAFETY: This is glibc's signature. The function takes no pointer, accepts any `pad`, may be
    // called from any thread, and touches only memory that is free. Under another global allocator
    // it finds little to do.
    #[expect(unsafe_code, reason = "it declares a C function")]
    unsafe extern "C" {
        safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
    }
    malloc_trim(0);
}

/// Other systems' allocators return memory by themselves.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(super) fn trim() {}
