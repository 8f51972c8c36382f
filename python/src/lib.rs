//! The engine as the module `firth._engine`. Words cross as bytes, and records as JSON.

mod classifier;
mod encoders;
mod forks;
mod frames;
mod given;
mod recommending;
mod running;
mod signals;
mod sweeps;
mod tokens;
mod training;
mod vectors;

use std::io;

use firth::Error;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};
use tracing::Level;

#[pymodule]
mod _engine {
    #[pymodule_export]
    use super::classifier::{Classifier, fasttext_settings};
    #[pymodule_export]
    use super::encoders::Encoder;
    #[pymodule_export]
    use super::frames::names_of;
    #[pymodule_export]
    use super::given::{Sentences, Trainer};
    #[pymodule_export]
    use super::recommending::{OneAtATime, duplicates, recommend};
    #[pymodule_export]
    use super::running::{Pause, train};
    #[pymodule_export]
    use super::sweeps::Sweep;
    #[pymodule_export]
    use super::tokens::{fingerprint, tally};
    #[pymodule_export]
    use super::training::{reading_keys, resolve, spool};
    #[pymodule_export]
    use super::vectors::{Embedder, Model, Vectors};
    use super::*;

    /// The command line logs in its own way, so this waits for the package.
    #[pyfunction]
    fn log_to_python() {
        use tracing_subscriber::prelude::*;
        let layer = tracing_subscriber::fmt::layer()
            .without_time()
            .with_level(false)
            .with_target(false)
            .with_writer(Logging(Level::INFO));
        let own = tracing_subscriber::filter::Targets::new().with_target("firth", Level::INFO);
        // It fails only if the module was set up before.
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer).with(own));
    }

    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: usize) -> u8 {
        py.detach(|| firth::run_command(arguments))
    }

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        forks::note_import();
        if let Some(variable) = firth::headless_variable() {
            module.py().import("os")?.getattr("environ")?.call_method1("setdefault", variable)?;
        }
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }

    #[pyfunction]
    fn devices(py: Python<'_>) -> String {
        json(&py.detach(firth::devices))
    }
}

/// Runs work without the GIL.
fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> firth::Result<T> + Send) -> PyResult<T> {
    py.detach(|| forks::with_threads(work)).map_err(|error| raise(py, error))
}

/// The exception of `firth.errors` for an error, with its message.
fn raise(py: Python<'_>, error: Error) -> PyErr {
    let class = match &error {
        Error::Io { source, .. } if source.kind() == io::ErrorKind::NotFound => "MissingFileError",
        Error::Io { .. } => "FileError",
        Error::Format { .. } => "FormatError",
        Error::Setting(_) => "SettingError",
        Error::Data(_) => "DataError",
        Error::UnknownWord { .. } => "UnknownWordError",
        Error::Device(_) => "DeviceError",
        Error::TooBig(_) => "TooBigError",
        Error::Diverged(_) => "DivergedError",
        _ => "FirthError",
    };
    let raised = py.import("firth.errors").and_then(|errors| match error {
        Error::UnknownWord { .. } => errors.getattr(class)?.call1((Message(error),)),
        _ => errors.getattr(class)?.call1((error.to_string(),)),
    });
    raised.map_or_else(|failure| failure, PyErr::from_value)
}

/// One that takes time to make, which `except KeyError` should not wait for.
#[pyclass(frozen)]
struct Message(Error);

#[pymethods]
impl Message {
    fn __repr__(&self) -> String {
        self.0.to_string()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<PyString>(), (self.0.to_string(),))
    }
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::json!(value).to_string()
}

/// One of a flag's choices, by its name.
fn choice<T: clap::ValueEnum>(key: &str, name: &str) -> firth::Result<T> {
    T::from_str(name, true).map_err(|_| {
        let names: Vec<_> = T::value_variants()
            .iter()
            .filter_map(|value| Some(value.to_possible_value()?.get_name().to_owned()))
            .collect();
        Error::Setting(format!("{key} is {name:?}, but must be one of {}", names.join(", ")))
    })
}

/// Hands each message to Python's logger `firth`.
struct Logging(Level);

impl tracing_subscriber::fmt::MakeWriter<'_> for Logging {
    type Writer = Self;

    fn make_writer(&self) -> Self {
        Self(self.0)
    }

    fn make_writer_for(&self, event: &tracing::Metadata<'_>) -> Self {
        Self(*event.level())
    }
}

impl io::Write for Logging {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (method, message) =
            (if self.0 == Level::INFO { "info" } else { "warning" }, String::from_utf8_lossy(bytes.trim_ascii()));
        Python::attach(|py| {
            py.import("logging")?.call_method1("getLogger", ("firth",))?.call_method1(method, ("%s", message)).map(drop)
        })?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
