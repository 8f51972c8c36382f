//! Models, their vectors, and queries on them.

use std::path::PathBuf;

use firth::{
    Benchmark, Config, Finder, Format, Metric, Neighbour, Probe, Protocol, Quantisation, Search, Stop, SubwordRows,
};
use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::classifier::Classifier;
use crate::frames::{self, Columns};
use crate::signals::stoppable;
use crate::training::config;
use crate::{choice, detached, json};

type Floats<'py> = Bound<'py, PyArray1<f32>>;
/// The settings that read a table, and perhaps a frame.
pub type Table = (String, Option<Columns>);
type Found = Vec<(String, f32)>;

fn found(neighbours: Vec<Neighbour>) -> Found {
    neighbours.into_iter().map(|near| (near.word, near.score)).collect()
}

#[pyclass(frozen)]
pub struct Vectors(pub firth::Vectors);

impl Vectors {
    /// What reads events or edges as these vectors' corpus was read, but for what `settings` say.
    pub fn config(&self, py: Python<'_>, settings: &str, frame: Option<Columns>) -> PyResult<Config> {
        let mut config = detached(py, || config(None, settings))?;
        config.drop_default_hold_out();
        self.0.lend_layout(&mut config);
        frames::attach(&mut config, frame);
        Ok(config)
    }
}

#[pymethods]
impl Vectors {
    /// With the `lengths` of n-grams, the buckets' rows follow the words' own.
    #[new]
    #[pyo3(signature = (words, dim, values, lengths=None))]
    fn new(
        py: Python<'_>,
        words: Vec<Vec<u8>>,
        dim: usize,
        values: PyReadonlyArray1<'_, f32>,
        lengths: Option<(u32, u32)>,
    ) -> PyResult<Self> {
        let values = values.to_vec()?;
        detached(py, || match lengths {
            Some(lengths) => firth::Vectors::with_subwords(words, dim, SubwordRows { lengths, values }).map(Self),
            None => firth::Vectors::new(words, dim, values).map(Self),
        })
    }

    fn with_counts(&self, py: Python<'_>, counts: Vec<u64>) -> PyResult<Self> {
        detached(py, || self.0.clone().with_counts(&counts).map(Self))
    }

    fn subword_rows<'py>(&self, py: Python<'py>) -> PyResult<Option<((u32, u32), Floats<'py>)>> {
        let rows = detached(py, || Ok(self.0.subword_rows()))?;
        Ok(rows.map(|rows| (rows.lengths, PyArray1::from_vec(py, rows.values))))
    }

    #[pyo3(signature = (mean=None))]
    fn embedder(&self, py: Python<'_>, mean: Option<&str>) -> PyResult<Embedder> {
        detached(py, || match mean {
            Some(mean) => Ok(Embedder(firth::Embedder::by_mean(self.0.clone(), choice("mean", mean)?))),
            None => Ok(Embedder(firth::Embedder::usual(self.0.clone()))),
        })
    }

    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf, matrix: Option<&str>, limit: Option<usize>) -> PyResult<Self> {
        detached(py, || {
            firth::Vectors::open_part(path, matrix.map(|name| choice("matrix", name)).transpose()?, limit).map(Self)
        })
    }

    fn classifier(&self) -> Option<Classifier> {
        self.0.shared_classifier().map(Classifier)
    }

    fn hashing(&self) -> [u32; 3] {
        self.0.hashing()
    }

    fn input_rows<'py>(&self, py: Python<'py>, start: usize, end: usize) -> PyResult<Floats<'py>> {
        Ok(PyArray1::from_vec(py, detached(py, || self.0.input_rows(start..end))?))
    }

    fn word_vector<'py>(&self, py: Python<'py>, word: &[u8]) -> Floats<'py> {
        PyArray1::from_vec(py, self.0.vector_or_zeros(word))
    }

    fn text_vector<'py>(&self, py: Python<'py>, text: &[u8]) -> Floats<'py> {
        PyArray1::from_vec(py, py.detach(|| self.0.fasttext_sentence(text)))
    }

    fn shape(&self) -> (usize, usize) {
        (self.0.len(), self.0.dim())
    }

    fn words(&self) -> Vec<&[u8]> {
        self.0.words().collect()
    }

    fn normalized(&self, py: Python<'_>) -> PyResult<Self> {
        detached(py, || self.0.normalized().map(Self))
    }

    fn has_text_ids(&self) -> bool {
        self.0.has_text_ids()
    }

    fn counts(&self) -> Option<Vec<u64>> {
        self.0.counts().map(<[u64]>::to_vec)
    }

    /// Read-only, and a view wherever they are stored as 32-bit floats.
    fn values<'py>(this: &Bound<'py, Self>) -> PyResult<Floats<'py>> {
        let vectors = &this.get().0;
        let array = match vectors.as_slice() {
            // SAFETY: the array keeps `this` alive, which is frozen, so the values never move or change.
            Some(values) => unsafe { PyArray1::borrow_from_array(&ArrayView1::from(values), this.clone().into_any()) },
            None => PyArray1::from_vec(this.py(), detached(this.py(), || vectors.to_vec())?),
        };
        array.try_readwrite()?.make_nonwriteable();
        Ok(array)
    }

    fn position(&self, word: &[u8]) -> Option<usize> {
        self.0.position(word)
    }

    fn vector<'py>(&self, py: Python<'py>, word: &[u8]) -> PyResult<Floats<'py>> {
        Ok(PyArray1::from_vec(py, detached(py, || self.0.vector(word))?))
    }

    fn search(
        &self,
        py: Python<'_>,
        words: [Vec<Vec<u8>>; 2],
        top: usize,
        metric: &str,
        rules: [bool; 2],
        among: Option<Vec<String>>,
    ) -> PyResult<Found> {
        detached(py, || {
            let mut search = Search::top(top);
            (search.metric, [search.multiply, search.allow_given]) = (choice("metric", metric)?, rules);
            search.among = among.map(|words| self.0.positions(&words)).transpose()?;
            self.0.search(&words[0], &words[1], &search).map(found)
        })
    }

    /// Of the words given, of the rows of a matrix, or else of every word. Each list is filled up with -1 and NaN.
    fn neighbours<'py>(
        &self,
        py: Python<'py>,
        words: Option<Vec<PyBackedBytes>>,
        rows: Option<PyReadonlyArray1<'py, f32>>,
        top: usize,
        metric: &str,
        device: &str,
    ) -> PyResult<(Bound<'py, PyArray1<i64>>, Floats<'py>)> {
        let (vectors, rows) = (&self.0, rows.as_ref().map(|rows| rows.as_slice()).transpose()?);
        let count =
            words.as_ref().map(Vec::len).or(rows.map(|rows| rows.len() / vectors.dim())).unwrap_or(vectors.len());
        let stop = Stop::default();
        let (positions, scores) = stoppable(py, &stop, || {
            let mut search = Search::top(top);
            search.metric = choice("metric", metric)?;
            let finder = Finder::new(vectors, &search, &device.parse().map_err(firth::Error::Setting)?)?;
            let probe = |at: usize| match (&words, rows.unwrap_or_default()) {
                (Some(words), _) => vectors.probe(&words[at..=at], &[], search.metric),
                (None, rows) => Ok(Probe {
                    terms: vec![(rows[at * vectors.dim()..][..vectors.dim()].to_vec(), 1.0)],
                    given: Vec::new(),
                }),
            };
            let (mut positions, mut scores) = (Vec::new(), Vec::new());
            for queries in finder.stretches(count)?.take_while(|_| !stop.is_requested()) {
                let found = match (&words, rows) {
                    (None, None) => finder.of_words(queries)?,
                    _ => finder.find(&queries.map(probe).collect::<firth::Result<Vec<_>>>()?)?,
                };
                for hits in found {
                    positions.extend((0..top).map(|rank| hits.get(rank).map_or(-1, |hit| hit.position as i64)));
                    scores.extend((0..top).map(|rank| hits.get(rank).map_or(f32::NAN, |hit| hit.score)));
                }
            }
            Ok((positions, scores))
        })?;
        Ok((PyArray1::from_vec(py, positions), PyArray1::from_vec(py, scores)))
    }

    fn top_contexts(&self, py: Python<'_>, word: &[u8], top: usize) -> PyResult<Found> {
        detached(py, || self.0.top_contexts(word, top).map(found))
    }

    fn top_terms(&self, py: Python<'_>, document: &[u8], top: usize) -> PyResult<Found> {
        detached(py, || self.0.top_terms(document, top).map(found))
    }

    fn recall_against(&self, py: Python<'_>, full: &Self, top: usize) -> PyResult<f64> {
        detached(py, || self.0.recall_against(&full.0, top))
    }

    fn export_product(&self, py: Python<'_>, path: PathBuf, bytes: usize) -> PyResult<()> {
        detached(py, || self.0.export_quantised(path, Quantisation::Product(Some(bytes))))
    }

    fn evaluate_labelled(&self, py: Python<'_>, table: Table) -> PyResult<String> {
        let mut config = detached(py, || config(None, &table.0))?;
        frames::attach(&mut config, table.1);
        detached(py, || Ok(json(&Benchmark::labelled(&config)?.evaluate(&self.0, &Protocol::default()))))
    }

    fn evaluate_held_out(&self, py: Python<'_>, table: Table, future: Option<Table>, top: usize) -> PyResult<String> {
        let config = self.config(py, &table.0, table.1)?;
        let later = future.map(|(settings, frame)| self.config(py, &settings, frame)).transpose()?;
        detached(py, || {
            let mut protocol = Protocol::default();
            protocol.top = top;
            let set = match &later {
                Some(later) => Benchmark::future(later, &config)?,
                None => Benchmark::held_out(&config)?,
            };
            Ok(json(&set.evaluate(&self.0, &protocol)))
        })
    }

    /// Each is a word, or else a text.
    fn score(&self, py: Python<'_>, a: &[u8], b: &[u8], metric: &str) -> PyResult<f32> {
        let vector = |text: &[u8]| {
            let is_text = text.trim_ascii().iter().any(u8::is_ascii_whitespace) && self.0.position(text).is_none();
            let mean = is_text.then(|| firth::Embedder::centroids(self.0.clone()).text(text));
            mean.filter(|mean| mean.iter().any(|&value| value != 0.0)).map_or_else(|| self.0.vector(text), Ok)
        };
        detached(py, || Ok(choice::<Metric>("metric", metric)?.between(&vector(a)?, &vector(b)?)))
    }

    fn odd_one_out(&self, py: Python<'_>, words: Vec<Vec<u8>>) -> PyResult<Found> {
        detached(py, || self.0.odd_one_out(&words).map(found))
    }

    fn evaluate(
        &self,
        py: Python<'_>,
        path: PathBuf,
        cut_off: Option<usize>,
        multiply: bool,
        baselines: bool,
    ) -> PyResult<String> {
        detached(py, || {
            let (set, mut protocol) = (Benchmark::open(path)?, Protocol::default());
            (protocol.cut_off, protocol.multiply, protocol.baselines) =
                (cut_off.unwrap_or(protocol.cut_off), multiply, baselines);
            Ok(json(&set.evaluate(&self.0, &protocol)))
        })
    }

    fn export(&self, py: Python<'_>, path: PathBuf, format: Option<&str>) -> PyResult<()> {
        detached(py, || {
            let format = match format {
                Some(name) => choice("format", name)?,
                None => Format::of_output(&path, None)?.ok_or_else(|| Format::unnamed(&path))?.suited_to(&self.0),
            };
            self.0.export(&path, format)
        })
    }

    fn save_with_record(&self, py: Python<'_>, path: PathBuf, record: &[u8]) -> PyResult<()> {
        detached(py, || self.0.save_with_record(&path, record))
    }
}

#[pyclass(frozen)]
pub struct Model(firth::Model);

#[pymethods]
impl Model {
    /// `None` for another tool's file.
    #[staticmethod]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Option<Self>> {
        detached(py, || firth::Model::recognises(&path)?.then(|| firth::Model::open(path).map(Self)).transpose())
    }

    /// Its settings, and how it was trained.
    fn facts(&self) -> String {
        json(&(self.0.settings(), self.0.training()))
    }

    fn vectors(&self, py: Python<'_>, matrix: Option<&str>, limit: Option<usize>) -> PyResult<Vectors> {
        detached(py, || {
            let matrix = matrix.map_or(Ok(self.0.default_matrix()), |name| choice("matrix", name))?;
            Ok(Vectors(firth::Vectors::of(&self.0, matrix)?.first(limit.unwrap_or(usize::MAX))))
        })
    }

    fn classifier(&self, py: Python<'_>) -> PyResult<Classifier> {
        detached(py, || Ok(Classifier(firth::Classifier::of(&self.0)?.into())))
    }

    fn embedder(&self, py: Python<'_>, epochs: Option<u32>, rate: Option<f64>) -> PyResult<Embedder> {
        detached(py, || {
            let mut embedder = firth::Embedder::of(&self.0)?;
            embedder.set_inference(epochs, rate).map(|()| Embedder(embedder))
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.save(path))
    }

    fn record(&self, py: Python<'_>) -> PyResult<Option<Vec<u8>>> {
        detached(py, || Ok(self.0.labels()?.iter().next().map(<[u8]>::to_vec)))
    }

    fn notes(&self) -> Option<&str> {
        self.0.notes()
    }

    fn vocabulary(&self, py: Python<'_>) -> PyResult<usize> {
        detached(py, || Ok(self.0.counts()?.len()))
    }
}

#[pyclass(frozen)]
pub struct Embedder(firth::Embedder);

#[derive(FromPyObject)]
enum Text {
    Raw(PyBackedBytes),
    Tokens(Vec<PyBackedBytes>),
}

#[pymethods]
impl Embedder {
    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn knows(&self, token: &[u8]) -> bool {
        self.0.knows(token)
    }

    /// Row after row.
    fn each<'py>(&self, py: Python<'py>, texts: Vec<Text>) -> PyResult<Floats<'py>> {
        let embed = |embedder: &firth::Embedder, text: &Text| match text {
            Text::Raw(text) => embedder.text(text),
            Text::Tokens(tokens) => embedder.tokens(tokens),
        };
        Ok(PyArray1::from_vec(py, detached(py, || Ok(self.0.each(&texts, embed)))?))
    }
}
