//! Classifiers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use firth::{Benchmark, Choice, Format, Method, Prediction, Protocol};
use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::training::config;
use crate::vectors::{Table, Vectors};
use crate::{choice, detached, frames, json};

#[pyclass(frozen)]
pub struct Classifier(pub Arc<firth::Classifier>);

/// A text's labels, by their positions, and their probabilities.
type Labels = (Vec<usize>, Vec<f32>);

fn labels(predictions: Vec<Prediction>) -> Labels {
    predictions.iter().map(|own| (own.position, own.probability)).unzip()
}

#[pymethods]
impl Classifier {
    /// `None` for a file of word vectors.
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Option<Self>> {
        detached(py, || match path.is_file() && !firth::Classifier::recognises(&path)? {
            true => Ok(None),
            false => Ok(Some(Self(firth::Classifier::open(path)?.into()))),
        })
    }

    fn vectors(&self, py: Python<'_>) -> PyResult<Vectors> {
        detached(py, || Ok(Vectors(firth::Vectors::of_classifier(Arc::clone(&self.0)))))
    }

    fn labels(&self) -> Vec<&[u8]> {
        self.0.labels().collect()
    }

    fn label_prefix(&self) -> &str {
        self.0.label_prefix()
    }

    fn label_counts(&self) -> &[u64] {
        self.0.label_counts()
    }

    fn is_quantised(&self) -> bool {
        self.0.is_quantised()
    }

    fn output_matrix<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f32>> {
        PyArray1::from_vec(py, self.0.output_matrix())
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

    /// `None` for a text in which it knows nothing.
    fn predict_known(&self, py: Python<'_>, texts: Vec<PyBackedBytes>) -> PyResult<Vec<Option<usize>>> {
        let found = detached(py, || Ok(self.0.predict_known(&texts, &Choice::default())))?;
        Ok(found.into_iter().map(|labels| Some(labels?.first()?.position)).collect())
    }

    fn probabilities<'py>(&self, py: Python<'py>, texts: Vec<PyBackedBytes>) -> PyResult<Bound<'py, PyArray1<f32>>> {
        Ok(PyArray1::from_vec(py, detached(py, || Ok(self.0.probabilities(&texts)))?))
    }

    fn text_vector<'py>(&self, py: Python<'py>, text: &[u8]) -> Bound<'py, PyArray1<f32>> {
        PyArray1::from_vec(py, py.detach(|| self.0.text_vector(text)))
    }

    fn word_vector<'py>(&self, py: Python<'py>, word: &[u8]) -> Bound<'py, PyArray1<f32>> {
        PyArray1::from_vec(py, self.0.word_vector(word))
    }

    fn evaluate(&self, py: Python<'_>, table: Table) -> PyResult<String> {
        let (settings, frame) = table;
        let given = detached(py, || config(None, &settings))?;
        let mut config = self.0.config_for(&given.input);
        config.corpus = given.corpus;
        config.settings.hold_out = given.settings.hold_out;
        frames::attach(&mut config, frame);
        detached(py, || Ok(json(&Benchmark::held_out(&config)?.evaluate_classifier(&self.0, &Protocol::default())?)))
    }

    fn test(&self, py: Python<'_>, path: PathBuf, top: usize, threshold: f32) -> PyResult<String> {
        let scores = || {
            Benchmark::held_out(&self.0.config_as_fasttext().with_corpus(path))?
                .label_scores(&self.0, &Choice::new(top, threshold))
        };
        detached(py, scores).map(|scores| json(&scores))
    }

    /// Whether a `.bin` would give the same labels and probabilities.
    fn is_whole_in_fasttext(&self) -> bool {
        self.0.has_plain_mean() && !self.0.labels().flatten().any(u8::is_ascii_whitespace)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.export(path, Format::Firth))
    }

    fn save_for_fasttext(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.export(path, Format::Fasttext))
    }
}

/// The settings, as JSON, for the flags of one of fastText's commands that train.
#[pyfunction]
pub fn fasttext_settings(py: Python<'_>, model: &str, flags: BTreeMap<String, String>) -> PyResult<String> {
    let flags = flags.iter().map(|(flag, value)| (flag.as_str(), value.as_str())).collect();
    detached(py, || firth::fasttext::keys(choice::<Method>("model", model)?, &flags)).map(|settings| json(&settings))
}
