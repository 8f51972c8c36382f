//! Classifiers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use firth::{Benchmark, Choice, Format, Prediction};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::{detached, json};

#[pyclass(frozen)]
pub struct Classifier(firth::Classifier);

/// A text's labels, by their positions, and their probabilities.
type Labels = (Vec<usize>, Vec<f32>);

fn labels(predictions: Vec<Prediction>) -> Labels {
    predictions.iter().map(|own| (own.position, own.probability)).unzip()
}

#[pymethods]
impl Classifier {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        detached(py, || firth::Classifier::open(path).map(Self))
    }

    /// With their prefix.
    fn labels(&self) -> Vec<Vec<u8>> {
        self.0.labels().map(|label| [self.0.label_prefix().as_bytes(), label].concat()).collect()
    }

    fn words(&self) -> Vec<&[u8]> {
        self.0.words().collect()
    }

    fn dim(&self) -> usize {
        self.0.settings().dim
    }

    fn predict(&self, py: Python<'_>, text: &[u8], top: usize, threshold: f32) -> Labels {
        py.detach(|| labels(self.0.predict(text, &Choice::new(top, threshold))))
    }

    fn predict_many(
        &self,
        py: Python<'_>,
        texts: Vec<PyBackedBytes>,
        top: usize,
        threshold: f32,
    ) -> PyResult<Vec<Labels>> {
        detached(py, || Ok(self.0.predict_many(&texts, &Choice::new(top, threshold)).into_iter().map(labels).collect()))
    }

    fn text_vector<'py>(&self, py: Python<'py>, text: &[u8]) -> Bound<'py, PyArray1<f32>> {
        PyArray1::from_vec(py, py.detach(|| self.0.text_vector(text)))
    }

    fn word_vector<'py>(&self, py: Python<'py>, word: &[u8]) -> Bound<'py, PyArray1<f32>> {
        PyArray1::from_vec(py, self.0.word_vector(word))
    }

    fn test(&self, py: Python<'_>, path: PathBuf, top: usize, threshold: f32) -> PyResult<String> {
        let scores = || {
            Benchmark::held_out(&self.0.config_as_fasttext().with_corpus(path))?
                .label_scores(&self.0, &Choice::new(top, threshold))
        };
        detached(py, scores).map(|scores| json(&scores))
    }

    /// Whether a `.bin` would give the same labels.
    fn is_whole_in_fasttext(&self) -> bool {
        self.0.takes_plain_tokens() && !self.0.labels().flatten().any(u8::is_ascii_whitespace)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.export(path, Format::Firth))
    }

    fn save_for_fasttext(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.export(path, Format::Fasttext))
    }
}

/// The settings, as JSON, for the flags of fastText's `supervised`.
#[pyfunction]
pub fn supervised_settings(py: Python<'_>, flags: BTreeMap<String, String>) -> PyResult<String> {
    let flags = flags.iter().map(|(flag, value)| (flag.as_str(), value.as_str())).collect();
    detached(py, || firth::fasttext::supervised(&flags)).map(|settings| json(&settings))
}
