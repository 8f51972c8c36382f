//! Training NumPy's arrays in place, on sentences of any hashable keys.

use firth::Stop;
use firth::given::{self, Matrices, Pass, Vocabulary};
use numpy::{PyReadonlyArray1, PyReadwriteArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::signals::stoppable;
use crate::tokens::{self, Memo, SENTENCES_PER_CHECK};
use crate::training::config;
use crate::{detached, json, raise};

/// Lists end to end, and their lengths.
type Lists<'py> = (PyReadonlyArray1<'py, u32>, Vec<usize>);

fn cut<T: Clone>(mut items: &[T], lengths: &[usize]) -> Vec<Vec<T>> {
    lengths.iter().map(|&len| items.split_off(..len).unwrap_or_default().to_vec()).collect()
}

#[pyclass]
pub struct Trainer {
    inner: std::sync::Mutex<given::Trainer>,
    stop: Stop,
}

#[pyclass(frozen)]
pub struct Sentences {
    inner: given::Sentences,
    /// The sentences, their tokens with the unknown ones, and their tags.
    #[pyo3(get)]
    totals: (usize, usize, usize),
}

#[pymethods]
impl Trainer {
    /// `paths` has the rows, and for each whether it is to score low.
    #[new]
    fn new(
        py: Python<'_>,
        settings: &str,
        counts: Vec<u64>,
        keep: Option<Vec<f64>>,
        subwords: Option<Lists<'_>>,
        paths: Option<(Lists<'_>, PyReadonlyArray1<'_, u32>)>,
        has_both_objectives: bool,
    ) -> PyResult<Self> {
        let mut vocabulary = Vocabulary::new(counts);
        vocabulary.keep = keep;
        vocabulary.has_both_objectives = has_both_objectives;
        if let Some((rows, lengths)) = subwords {
            vocabulary.subwords = Some(cut(rows.as_slice()?, &lengths));
        }
        if let Some(((rows, lengths), codes)) = paths {
            let turns: Vec<_> =
                rows.as_slice()?.iter().zip(codes.as_slice()?).map(|(&row, &code)| (row, code != 0)).collect();
            vocabulary.paths = Some(cut(&turns, &lengths));
        }
        detached(py, || {
            let config = config(None, settings)?;
            Ok(Self { inner: given::Trainer::new(&config, &vocabulary)?.into(), stop: config.run.stop })
        })
    }

    /// `rows` has each known key's row. If `tagged`, each sentence comes in a tuple before its tags' rows.
    fn read(&mut self, sentences: &Bound<'_, PyAny>, rows: &Bound<'_, PyDict>, tagged: bool) -> PyResult<Sentences> {
        let py = sentences.py();
        let fail = |error: firth::Error| raise(py, error);
        let mut writer = self.trainer().writer().map_err(fail)?;
        let (mut words, mut tags, mut memo) = (Vec::new(), Vec::<u32>::new(), Memo::default());
        let (mut all_sentences, mut all_tokens, mut all_tags) = (0, 0, 0);
        for item in sentences.try_iter()? {
            let mut sentence = item?;
            if tagged {
                (sentence, tags) = sentence.extract()?;
            }
            words.clear();
            tokens::for_each(&sentence, |token| {
                all_tokens += 1;
                words.extend(memo.get(&token, || rows.get_item(&token)?.map(|row| row.extract()).transpose())?);
                Ok(())
            })?;
            writer.push(&words, &tags).map_err(fail)?;
            all_sentences += 1;
            all_tags += tags.len();
            if all_sentences % SENTENCES_PER_CHECK == 0 {
                py.check_signals()?;
            }
        }
        Ok(Sentences { inner: writer.finish().map_err(fail)?, totals: (all_sentences, all_tokens, all_tags) })
    }

    /// The arrays are the words, the contexts, the extra rows and the nodes. The factors are those of the words and
    /// the extra rows. The schedule is the epoch, the two rates, and the share of the pass between them.
    fn train(
        &mut self,
        py: Python<'_>,
        sentences: &Sentences,
        mut arrays: [PyReadwriteArray2<'_, f32>; 4],
        factors: [Option<PyReadonlyArray1<'_, f32>>; 2],
        schedule: (u32, f64, f64, f64),
        words_too: bool,
    ) -> PyResult<String> {
        let [words, contexts, extra, nodes] = &mut arrays;
        let mut matrices = Matrices::new(words.as_slice_mut()?, contexts.as_slice_mut()?);
        matrices.extra = extra.as_slice_mut()?;
        matrices.nodes = nodes.as_slice_mut()?;
        matrices.word_factors = factors[0].as_ref().map(|all| all.as_slice()).transpose()?;
        matrices.extra_factors = factors[1].as_ref().map(|all| all.as_slice()).transpose()?;
        let mut pass = Pass::new(schedule.0, schedule.1, schedule.2);
        pass.falling_share = schedule.3;
        pass.words_too = words_too;
        let stop = self.stop.clone();
        let trainer = self.trainer();
        let trained = stoppable(py, &stop, || trainer.train(&sentences.inner, matrices, &pass));
        stop.withdraw();
        Ok(json(&trained?))
    }
}

impl Trainer {
    fn trainer(&mut self) -> &mut given::Trainer {
        self.inner.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}
