//! The OpenBLAS boundary.

use std::ffi::c_int;
use std::sync::Once;

unsafe extern "C" {
    fn openblas_set_num_threads(count: c_int);
}

/// Holds OpenBLAS to one thread. Our products are too thin to gain from more, its spinning workers would
/// starve the codecs, and results would depend on the number of cores.
pub(super) fn use_one_thread() {
    static ONCE: Once = Once::new();
    // SAFETY: the function takes a plain integer, and `Once` keeps two calls from racing.
    ONCE.call_once(|| unsafe { openblas_set_num_threads(1) });
}
