//! Signals: those that stop a run, and those that would end the process without a word.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[cfg(unix)]
use signal_hook::flag;

const INTERRUPTED: i32 = 130;

/// Ctrl-C, SIGTERM, SIGHUP, SIGUSR1 and a closed console. They end the process at once, unless a run is taking steps.
pub struct StopSignals {
    received: Arc<AtomicBool>,
    /// While these are set, an interrupt or a hangup ends the process.
    interrupt_exits: Arc<AtomicBool>,
    hangup_exits: Arc<AtomicBool>,
}

impl StopSignals {
    pub fn catch() -> io::Result<Self> {
        let [received, interrupt_exits, hangup_exits] = [false, true, true].map(|set| Arc::new(AtomicBool::new(set)));
        let signals = Self { received, interrupt_exits, hangup_exits };
        signals.listen()?;
        Ok(signals)
    }

    #[cfg(unix)]
    fn listen(&self) -> io::Result<()> {
        for signal in [libc::SIGINT, libc::SIGTERM] {
            flag::register_conditional_shutdown(signal, INTERRUPTED, Arc::clone(&self.interrupt_exits))?;
            // So that a second one does not wait for the checkpoint.
            flag::register(signal, Arc::clone(&self.interrupt_exits))?;
            flag::register(signal, Arc::clone(&self.received))?;
        }
        // A closing terminal often hangs up twice, so a second hangup does wait. Under nohup, none is heard.
        // SIGUSR1 is the one that launchers pass on without killing their ranks a moment later.
        for signal in [libc::SIGHUP, libc::SIGUSR1].into_iter().filter(|&signal| !is_ignored(signal)) {
            flag::register_conditional_shutdown(signal, INTERRUPTED, Arc::clone(&self.hangup_exits))?;
            flag::register(signal, Arc::clone(&self.received))?;
        }
        Ok(())
    }

    #[cfg(windows)]
    fn listen(&self) -> io::Result<()> {
        super::windows::listen(super::windows::Listener {
            received: Arc::clone(&self.received),
            interrupt_exits: Arc::clone(&self.interrupt_exits),
            close_exits: Arc::clone(&self.hangup_exits),
            exit_status: INTERRUPTED,
        })
    }

    /// From now on a first signal is only noted, so that the run can save a checkpoint.
    pub fn defer(&self) {
        self.interrupt_exits.store(false, Ordering::SeqCst);
        self.hangup_exits.store(false, Ordering::SeqCst);
    }

    pub fn stop_deferring(&self) {
        self.interrupt_exits.store(true, Ordering::SeqCst);
        self.hangup_exits.store(true, Ordering::SeqCst);
    }

    pub fn received(&self) -> bool {
        self.received.load(Ordering::SeqCst)
    }
}

#[cfg(unix)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Turns the signals that a file can cause into messages.
#[cfg(unix)]
pub fn explain_file_faults() {
    extern "C" fn on_bus_error(_: i32) {
        const MESSAGE: &str = "error: a file was cut short or became unreadable while firth had it mapped (bus error); \
                               replace a file that is in use with mv, not with cp or >, and run the command again\n";
        // SAFETY: both calls are allowed in a signal handler.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
    }
    // SAFETY: the handler only makes those two calls. With SIGXFSZ ignored, a write past `ulimit -f` is an ordinary error.
    unsafe {
        libc::signal(libc::SIGBUS, on_bus_error as *const () as libc::sighandler_t);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

#[cfg(not(unix))]
pub fn explain_file_faults() {}
