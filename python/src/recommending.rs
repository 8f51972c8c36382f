//! Recommendations, and near-duplicates.

use firth::frame::CellKind;
use firth::{Collection, Device, Error, Recommender, Rule};
use numpy::PyArray1;
use pyo3::prelude::*;

use crate::detached;
use crate::signals::stoppable;
use crate::vectors::{Table, Vectors};

type Positions<'py> = Bound<'py, PyArray1<usize>>;
type Floats<'py> = Bound<'py, PyArray1<f32>>;

fn device_named(name: &str) -> firth::Result<Device> {
    name.parse().map_err(Error::Setting)
}

/// `changes` are JSON: any entries of the rule that are not to be the vectors' own.
fn recommender(vectors: &Vectors, changes: &str, top: usize, device: &str) -> firth::Result<Recommender> {
    let refuse = |error: serde_json::Error| Error::Setting(format!("this is no way to recommend: {error}"));
    let changes: serde_json::Map<_, _> = serde_json::from_str(changes).map_err(refuse)?;
    let repeats = changes.get("repeats").and_then(serde_json::Value::as_bool);
    let mut entries = serde_json::json!(repeats.map_or(vectors.0.rule(), |own| vectors.0.rule_with_repeats(own)));
    for (key, value) in changes {
        entries[key] = value;
    }
    let rule: Rule = serde_json::from_value(entries).map_err(refuse)?;
    Recommender::new(&vectors.0, &rule, top, &device_named(device)?)
}

/// For one history at a time.
#[pyclass(frozen, name = "Recommender")]
pub struct OneAtATime(Recommender);

#[pymethods]
impl OneAtATime {
    #[new]
    fn new(py: Python<'_>, vectors: &Vectors, rule: &str, top: usize) -> PyResult<Self> {
        detached(py, || recommender(vectors, rule, top, "cpu").map(Self))
    }

    fn after(&self, py: Python<'_>, history: Vec<Vec<u8>>) -> PyResult<Vec<(String, f32)>> {
        Ok(detached(py, || self.0.after(&history))?.into_iter().map(|own| (own.word, own.score)).collect())
    }
}

/// Some ids, each row's place among them, and whether they may be integers.
type Ids<'py> = (Vec<Vec<u8>>, Positions<'py>, bool);

/// The users, the items, the ranks and the scores.
#[pyfunction]
pub fn recommend<'py>(
    py: Python<'py>,
    vectors: &Vectors,
    events: Table,
    rule: &str,
    top: usize,
    device: &str,
) -> PyResult<([Ids<'py>; 2], Positions<'py>, Floats<'py>)> {
    let config = vectors.config(py, &events.0, events.1)?;
    let (mut users, mut items, mut places_of_items) = (Vec::new(), Vec::new(), foldhash::HashMap::default());
    let (mut user_places, mut item_places, mut ranks, mut scores) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let kinds = stoppable(py, &config.run.stop, || {
        recommender(vectors, rule, top, device)?.each_user(&config, |user, best| {
            for (rank, (item, score)) in (1..).zip(best) {
                let place = *places_of_items.entry(item.text().into_owned()).or_insert(items.len());
                if place == items.len() {
                    items.push(item.text().into_owned());
                }
                user_places.push(users.len());
                item_places.push(place);
                ranks.push(rank);
                scores.push(*score);
            }
            users.push(user.text().into_owned());
            Ok(())
        })
    })?;
    let ids = |names, places, kind| (names, PyArray1::from_vec(py, places), kind != CellKind::Text);
    let ids = [ids(users, user_places, kinds[0]), ids(items, item_places, kinds[1])];
    Ok((ids, PyArray1::from_vec(py, ranks), PyArray1::from_vec(py, scores)))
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
