//! Sweeps, a run at a time.

use std::ops::ControlFlow;
use std::path::PathBuf;

use pyo3::prelude::*;

use crate::signals::stoppable;
use crate::training::parse;
use crate::{detached, json};

#[pyclass(frozen)]
pub struct Sweep(firth::Sweep);

#[pymethods]
impl Sweep {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, settings: &str) -> PyResult<Self> {
        detached(py, || {
            let settings = parse(settings)?;
            firth::Sweep::open(path, |config| settings.iter().try_for_each(|(key, value)| config.set(key, value)))
                .map(Self)
        })
    }

    fn models(&self) -> Vec<PathBuf> {
        self.0.runs().iter().filter_map(|run| run.config.output.clone()).collect()
    }

    /// It does nothing if the run is finished.
    fn train(&self, py: Python<'_>, run: usize) -> PyResult<()> {
        let run = &self.0.runs()[run];
        let stop = &run.config.run.stop;
        let go_on = |_: &_| if stop.is_requested() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        stoppable(py, stop, || if run.is_finished() { Ok(()) } else { firth::train(&run.config, go_on).map(drop) })
    }

    fn save_scores(&self, py: Python<'_>, run: usize, scores: &str) -> PyResult<()> {
        detached(py, || self.0.runs()[run].save_scores(&parse(scores)?))
    }

    fn rank(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || self.0.rank().map(|ranking| json(&ranking)))
    }
}
