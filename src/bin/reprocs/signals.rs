//! Ctrl-C, a scheduler's SIGTERM and a closed terminal: the run ends tidily, and then the program dies of the signal.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use nix::sys::signal::{SigHandler, Signal, signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From here on, these signals set `stop`. A second Ctrl-C ends the program at once.
pub fn catch(stop: &Arc<AtomicBool>) {
    // SAFETY: to ignore a signal runs no code of ours.
    let ignore = |which| unsafe { signal(which, SigHandler::SigIgn) };
    // A file past `ulimit -f` is then a failed write like any other.
    let _ = ignore(Signal::SIGXFSZ);
    let under_nohup = matches!(ignore(Signal::SIGHUP), Ok(SigHandler::SigIgn));

    // Registration fails only for signals that cannot be caught.
    let pressed = Arc::new(AtomicBool::new(false));
    let _ = flag::register_conditional_default(SIGINT, pressed.clone());
    let _ = flag::register(SIGINT, pressed);
    for number in [SIGINT, SIGTERM].into_iter().chain((!under_nohup).then_some(SIGHUP)) {
        let _ = flag::register_usize(number, CAUGHT.clone(), number as usize);
        let _ = flag::register(number, stop.clone());
    }
}

/// A shell ends its loop only if the program died of the signal, and not for an exit code.
pub fn die_if_caught() {
    if let number @ 1.. = CAUGHT.load(Ordering::Relaxed) {
        let _ = low_level::emulate_default_handler(number as i32);
    }
}
