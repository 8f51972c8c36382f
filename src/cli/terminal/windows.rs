//! The console's events, which Windows has in place of signals.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

#[derive(Clone)]
pub struct Listener {
    pub received: Arc<AtomicBool>,
    /// While this is set, Ctrl-C and Ctrl-Break end the process.
    pub interrupt_exits: Arc<AtomicBool>,
    /// While this is set, a closed console or a shutdown does.
    pub close_exits: Arc<AtomicBool>,
    pub exit_status: i32,
}

static LISTENER: Mutex<Option<Listener>> = Mutex::new(None);

pub fn listen(listener: Listener) -> io::Result<()> {
    *LISTENER.lock().unwrap_or_else(PoisonError::into_inner) = Some(listener);
    // SAFETY: the handler lives as long as the process, and Windows calls it on a thread of its own.
    match unsafe { SetConsoleCtrlHandler(Some(on_event), 1) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Returns whether it has dealt with the event.
extern "system" fn on_event(event: u32) -> i32 {
    let Some(listener) = LISTENER.lock().unwrap_or_else(PoisonError::into_inner).clone() else { return 0 };
    let is_interrupt = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    let exits = if is_interrupt { &listener.interrupt_exits } else { &listener.close_exits };
    if exits.load(Ordering::SeqCst) {
        std::process::exit(listener.exit_status);
    }
    listener.received.store(true, Ordering::SeqCst);
    if is_interrupt {
        // So that a second one does not wait for the checkpoint.
        exits.store(true, Ordering::SeqCst);
        return 1;
    }
    // Windows ends the process when this returns, or after five seconds. The run needs them for its checkpoint.
    loop {
        std::thread::park();
    }
}
