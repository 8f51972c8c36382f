//! Encoders: pretrained ones, and Python objects.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use firth::{Benchmark, Distillation, EncoderOptions, Error, Passage, Protocol, Stop};
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::forks::with_threads;
use crate::signals::stoppable;
use crate::training::config;
use crate::{choice, detached, json, raise};

type Floats<'py> = Bound<'py, PyArray1<f32>>;

/// An exception on its way through the engine, to be raised as it was.
#[derive(Clone, Default)]
struct Pending(Arc<Mutex<Option<PyErr>>>);

impl Pending {
    fn hold(&self, exception: PyErr) -> Error {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(exception);
        Error::Interrupted("Python raised an exception".into())
    }

    /// Runs work without the GIL.
    fn detached<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> firth::Result<T> + Send) -> PyResult<T> {
        let result = py.detach(|| with_threads(work));
        match self.0.lock().unwrap_or_else(PoisonError::into_inner).take() {
            Some(exception) => Err(exception),
            None => result.map_err(|error| raise(py, error)),
        }
    }
}

#[pyclass(frozen)]
pub struct Encoder {
    inner: firth::Encoder,
    pending: Pending,
    /// `None` for a Python object, which runs on the caller's thread and hears Ctrl-C by itself.
    stop: Option<Stop>,
}

/// A static model encodes this many bytes in milliseconds, and fewer are not worth a thread that listens for Ctrl-C.
const BRIEF_BYTES: usize = 1 << 16;

impl Encoder {
    fn stoppable<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> firth::Result<T> + Send) -> PyResult<T> {
        let Some(stop) = &self.stop else { return self.pending.detached(py, work) };
        let outcome = stoppable(py, stop, work);
        stop.withdraw();
        outcome
    }
}

#[pymethods]
impl Encoder {
    #[staticmethod]
    fn open(
        py: Python<'_>,
        name: PathBuf,
        layer: Option<usize>,
        threads: Option<usize>,
        prompt: Option<String>,
        prompt_name: Option<String>,
    ) -> PyResult<Self> {
        let mut options = EncoderOptions::default();
        options.layer = layer;
        options.threads = threads;
        options.prompt = prompt;
        options.prompt_name = prompt_name;
        let inner = stoppable(py, &options.stop, || firth::Encoder::open(name, &options))?;
        Ok(Self { inner, pending: Pending::default(), stop: Some(options.stop) })
    }

    /// `encode` takes a list of strings, and returns a matrix of 32-bit floats.
    #[staticmethod]
    fn calling(py: Python<'_>, name: String, encode: Py<PyAny>) -> PyResult<Self> {
        let pending = Pending::default();
        let holder = pending.clone();
        let call = move |texts: &[&str]| {
            let rows = Python::attach(|py| {
                let matrix: PyReadonlyArray2<f32> = encode.bind(py).call1((texts,))?.extract()?;
                Ok(matrix.as_array().outer_iter().map(|row| row.to_vec()).collect())
            });
            rows.map_err(|exception| holder.hold(exception))
        };
        let inner = pending.detached(py, || firth::Encoder::from_fn(name, call))?;
        Ok(Self { inner, pending, stop: None })
    }

    fn name(&self) -> &str {
        self.inner.name()
    }

    /// Those for queries and for documents, if it has any.
    fn search_prompts(&self) -> Option<[&str; 2]> {
        self.inner.search_prompts()
    }

    fn dim(&self) -> usize {
        self.inner.dim()
    }

    fn prompt_named(&self, py: Python<'_>, name: &str) -> PyResult<&str> {
        self.inner.prompt_named(name).map_err(|error| raise(py, error))
    }

    fn texts<'py>(&self, py: Python<'py>, texts: Vec<PyBackedStr>, prompt: Option<&str>) -> PyResult<Floats<'py>> {
        let encode = || self.inner.matrix_after(prompt.unwrap_or(self.inner.prompt()), &texts);
        let is_brief = !self.inner.is_contextual() && texts.iter().map(|text| text.len()).sum::<usize>() < BRIEF_BYTES;
        let values = if is_brief { self.pending.detached(py, encode) } else { self.stoppable(py, encode) };
        Ok(PyArray1::from_vec(py, values?))
    }

    fn word<'py>(&self, py: Python<'py>, word: &str, sentence: &str) -> PyResult<Floats<'py>> {
        let rows = detached(py, || self.inner.in_context(&[Passage::marking(word, sentence)?]))?;
        Ok(PyArray1::from_vec(py, rows.concat()))
    }

    fn evaluate(&self, py: Python<'_>, path: PathBuf) -> PyResult<String> {
        let scored = || Benchmark::open(path)?.evaluate_encoder(&self.inner, &Protocol::default());
        Ok(json(&self.stoppable(py, scored)?))
    }

    /// `listener` gets the texts done and the texts in all. An exception from it, or Ctrl-C, stops the run.
    fn distil(&self, py: Python<'_>, settings: &str, options: Options, listener: Py<PyAny>) -> PyResult<String> {
        self.pending.detached(py, || {
            let mut distillation = Distillation::default();
            distillation.mode = choice("mode", &options.mode)?;
            distillation.contexts = options.contexts.unwrap_or(distillation.contexts);
            distillation.whiten = options.whiten;
            distillation.join = options.join;
            distillation.join_share = options.join_share.unwrap_or(distillation.join_share);
            let made = distillation.run(&self.inner, &config(None, settings)?, |now| {
                match Python::attach(|py| py.check_signals().and_then(|()| listener.call1(py, (now.done, now.total)))) {
                    Ok(_) => ControlFlow::Continue(()),
                    Err(exception) => {
                        self.pending.hold(exception);
                        ControlFlow::Break(())
                    }
                }
            })?;
            Ok(json(&made))
        })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    mode: String,
    contexts: Option<u32>,
    whiten: Option<f64>,
    join: Option<PathBuf>,
    join_share: Option<f64>,
}
