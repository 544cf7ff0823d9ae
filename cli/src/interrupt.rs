//! Lets Ctrl-C wait until there is nothing left to clean up.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// While this is set, a signal ends the process as usual. A signal first obeys the flag and then
/// sets it, so during a hold the first is only noted and a second does not wait.
static IS_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let is_fatal = Arc::new(AtomicBool::new(true));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, is_fatal.clone())
            .and_then(|_| flag::register(signal, is_fatal.clone()))
            .expect("these signals can be caught");
    }
    is_fatal
});

static HOLDS: AtomicUsize = AtomicUsize::new(0);

/// While one exists, Ctrl-C does not end the process. Its owner asks often whether it came.
pub struct Hold(());

impl Hold {
    pub fn begin() -> Self {
        if HOLDS.fetch_add(1, SeqCst) == 0 {
            IS_FATAL.store(false, SeqCst);
        }
        Self(())
    }

    pub fn is_interrupted(&self) -> bool {
        IS_FATAL.load(SeqCst)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if HOLDS.fetch_sub(1, SeqCst) == 1 {
            IS_FATAL.store(true, SeqCst);
        }
    }
}
