//! A training run on another thread, with its callbacks and signals on Python's.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use firth::{Config, Error, Next, Progress, Report};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::frames::{self, Columns};
use crate::signals::INTERVAL;
use crate::training::config;
use crate::{detached, json, raise};

/// A run that has taken no step has nothing to save. After this long, it is left to end by itself.
const PATIENCE: Duration = Duration::from_millis(400);

/// What the run tells Python's thread. It then waits for a [`Request`].
enum Event {
    Step(Progress),
    Epoch(Progress),
}

enum Request {
    Save(PathBuf, Sender<firth::Result<()>>),
    Go(Next),
}

/// A run that is resting after an epoch. It may be used only until the callback returns.
#[pyclass(frozen)]
pub struct Pause(Sender<Request>);

#[pymethods]
impl Pause {
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || {
            let (reply, replied) = mpsc::channel();
            let _ = self.0.send(Request::Save(path, reply));
            replied.recv().unwrap_or_else(|_| Err(Error::Data("the run has ended".into())))
        })
    }
}

fn run(config: &Config, pauses: bool, tell: &Sender<(Event, Sender<Request>)>) -> firth::Result<Report> {
    // An empty channel is the answer if nobody listens any more.
    let ask = |event: Event| -> Receiver<Request> {
        let (request, requests) = mpsc::channel();
        let _ = tell.send((event, request));
        requests
    };
    let (mut shown, mut has_begun) = (Instant::now(), false);
    let on_step = |progress: &Progress| {
        if has_begun && !progress.epoch_done && shown.elapsed() < INTERVAL {
            return ControlFlow::Continue(());
        }
        has_begun = true;
        shown = Instant::now();
        match ask(Event::Step(progress.clone())).recv() {
            Ok(Request::Go(Next::Continue)) => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        }
    };
    if !pauses {
        return firth::train(config, on_step);
    }
    firth::train_with_pauses(config, on_step, |pause| {
        for request in ask(Event::Epoch(pause.progress.clone())) {
            match request {
                Request::Save(path, reply) => drop(reply.send(pause.save(path))),
                Request::Go(next) => return next,
            }
        }
        Next::Interrupt
    })
}

/// `on_step` gets progress as JSON. `on_epoch` gets that and a `Pause`, and returns whether to finish.
#[pyfunction]
pub fn train(
    py: Python<'_>,
    file: Option<PathBuf>,
    settings: &str,
    frame: Option<Columns>,
    is_verbatim: bool,
    on_step: Py<PyAny>,
    on_epoch: Option<Py<PyAny>>,
) -> PyResult<String> {
    let mut config = detached(py, || config(file, settings))?;
    frames::attach(&mut config, frame);
    if is_verbatim {
        config.read_verbatim();
    }
    let (stop, pauses) = (config.run.stop.clone(), on_epoch.is_some());
    let answer = |py: Python<'_>, event: &Event, request: &Sender<Request>| -> PyResult<Next> {
        py.check_signals()?;
        let finishes = match (event, &on_epoch) {
            (Event::Epoch(now), Some(call)) => call.call1(py, (json(now), Pause(request.clone())))?.is_truthy(py)?,
            (Event::Step(now) | Event::Epoch(now), _) => on_step.call1(py, (json(now),)).map(|_| false)?,
        };
        py.check_signals()?;
        Ok(if finishes { Next::Finish } else { Next::Continue })
    };

    let (result, exception) = py.detach(|| {
        let (tell, told) = mpsc::channel();
        let running = std::thread::spawn(move || run(&config, pauses, &tell));
        let (mut exception, mut has_begun): (Option<PyErr>, _) = (None, false);
        loop {
            let is_abandoned = exception.is_some() && !has_begun;
            match told.recv_timeout(if is_abandoned { PATIENCE } else { INTERVAL }) {
                Ok((event, request)) => {
                    has_begun = true;
                    let mut next = Next::Interrupt;
                    if exception.is_none() {
                        match Python::attach(|py| answer(py, &event, &request)) {
                            Ok(chosen) => next = chosen,
                            Err(raised) => exception = Some(raised),
                        }
                    }
                    let _ = request.send(Request::Go(next));
                }
                Err(RecvTimeoutError::Timeout) if is_abandoned => {
                    return (Err(Error::Interrupted("interrupted; nothing was saved".into())), exception);
                }
                Err(RecvTimeoutError::Timeout) if exception.is_some() => {}
                Err(RecvTimeoutError::Timeout) => {
                    exception = Python::attach(|py| py.check_signals()).inspect_err(|_| stop.request()).err();
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return (running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), exception);
                }
            }
        }
    });
    match (result, exception) {
        (Err(Error::Interrupted(advice)), Some(cause)) if cause.is_instance_of::<PyKeyboardInterrupt>(py) => {
            Err(PyKeyboardInterrupt::new_err(advice))
        }
        (_, Some(cause)) => Err(cause),
        (result, None) => result.map(|report| json(&report)).map_err(|error| raise(py, error)),
    }
}
