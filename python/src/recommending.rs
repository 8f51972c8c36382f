//! Recommendations, and near-duplicates.

use firth::recommend::{Recommender, Rule};
use firth::{Collection, Device, Error};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::detached;
use crate::signals::stoppable;
use crate::training::config;
use crate::vectors::Vectors;

type Positions<'py> = Bound<'py, PyArray1<usize>>;
type Floats<'py> = Bound<'py, PyArray1<f32>>;

fn device_named(name: &str) -> firth::Result<Device> {
    name.parse().map_err(Error::Setting)
}

/// `changes` are JSON: any entries of the rule that are not to be the vectors' own.
fn recommender(vectors: &Vectors, changes: &str, top: usize, device: &str) -> firth::Result<Recommender> {
    let refuse = |error: serde_json::Error| Error::Setting(format!("this is no way to recommend: {error}"));
    let mut entries = serde_json::json!(vectors.0.rule());
    for (key, value) in serde_json::from_str::<serde_json::Map<_, _>>(changes).map_err(refuse)? {
        entries[key] = value;
    }
    let rule: Rule = serde_json::from_value(entries).map_err(refuse)?;
    Recommender::new(&vectors.0, &rule, top, &device_named(device)?)
}

#[pyfunction]
pub fn recommend_after(
    py: Python<'_>,
    vectors: &Vectors,
    history: Vec<Vec<u8>>,
    rule: &str,
    top: usize,
) -> PyResult<Vec<(String, f32)>> {
    let found = detached(py, || recommender(vectors, rule, top, "cpu")?.after(&history))?;
    Ok(found.into_iter().map(|own| (own.word, own.score)).collect())
}

/// The users, how many items each has, and then all items' positions and scores. `settings` say how the events are read.
#[pyfunction]
pub fn recommend<'py>(
    py: Python<'py>,
    vectors: &Vectors,
    settings: &str,
    rule: &str,
    top: usize,
    device: &str,
) -> PyResult<(Vec<Vec<u8>>, Positions<'py>, Positions<'py>, Floats<'py>)> {
    let config = detached(py, || config(None, settings))?;
    let (mut users, mut lens, mut items, mut scores) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    stoppable(py, &config.run.stop, || {
        recommender(vectors, rule, top, device)?.each_user(&config, |user, hits| {
            users.push(user.to_vec());
            lens.push(hits.len());
            items.extend(hits.iter().map(|hit| hit.position));
            scores.extend(hits.iter().map(|hit| hit.score));
            Ok(())
        })
    })?;
    Ok((users, PyArray1::from_vec(py, lens), PyArray1::from_vec(py, items), PyArray1::from_vec(py, scores)))
}

/// Each pair's two positions and its cosine.
#[pyfunction]
pub fn duplicates<'py>(
    py: Python<'py>,
    vectors: &Vectors,
    threshold: f32,
    top: usize,
    device: &str,
) -> PyResult<(Positions<'py>, Positions<'py>, Floats<'py>)> {
    let pairs =
        detached(py, || Collection::of_vectors(vectors.0.clone()).duplicates(threshold, top, &device_named(device)?))?;
    Ok((
        PyArray1::from_iter(py, pairs.iter().map(|pair| pair.first)),
        PyArray1::from_iter(py, pairs.iter().map(|pair| pair.second)),
        PyArray1::from_iter(py, pairs.iter().map(|pair| pair.score)),
    ))
}
