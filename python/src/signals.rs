//! Long work that Ctrl-C can stop. Only Python's main thread sees signals, so the work runs on another.

use std::sync::mpsc;
use std::time::Duration;

use firth::Stop;
use pyo3::prelude::*;

use crate::forks::with_threads;
use crate::raise;

/// How often signals are looked at.
pub const INTERVAL: Duration = Duration::from_millis(100);

/// Runs work that heeds `stop`, without the GIL.
pub fn stoppable<T: Send>(py: Python<'_>, stop: &Stop, work: impl FnOnce() -> firth::Result<T> + Send) -> PyResult<T> {
    let (result, signalled) = py.detach(|| {
        std::thread::scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            let working = scope.spawn(move || {
                let _running = running;
                with_threads(work)
            });
            let mut signalled = Ok(());
            while signalled.is_ok() && ended.recv_timeout(INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                signalled = Python::attach(|py| py.check_signals()).inspect_err(|_| stop.request());
            }
            (working.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), signalled)
        })
    });
    signalled?;
    result.map_err(|error| raise(py, error))
}
