//! Going through Python's lists of tokens. A dict costs several cache misses for each, so strings go by their hashes.

use foldhash::HashMap;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};

/// Sentences between two looks at the signals.
pub const SENTENCES_PER_CHECK: usize = 1024;

pub fn for_each<'py>(
    sentence: &Bound<'py, PyAny>,
    mut take: impl FnMut(Bound<'py, PyAny>) -> PyResult<()>,
) -> PyResult<()> {
    match sentence.cast_exact::<PyList>() {
        Ok(list) => list.iter().try_for_each(take),
        Err(_) => sentence.try_iter()?.try_for_each(|token| take(token?)),
    }
}

/// Remembers a number for each string. Two of ten million words share a 64-bit hash in one run of 300,000.
#[derive(Default)]
pub struct Memo(HashMap<isize, Option<u32>>);

impl Memo {
    pub fn get(
        &mut self,
        token: &Bound<'_, PyAny>,
        look_up: impl FnOnce() -> PyResult<Option<u32>>,
    ) -> PyResult<Option<u32>> {
        if isize::BITS < 64 || !token.is_exact_instance_of::<PyString>() {
            return look_up();
        }
        let hash = token.hash()?;
        if let Some(&known) = self.0.get(&hash) {
            return Ok(known);
        }
        look_up().inspect(|&found| _ = self.0.insert(hash, found))
    }
}

/// The different tokens in the order in which they first occur, and their counts.
#[pyfunction]
pub fn tally<'py>(sentences: &Bound<'py, PyAny>) -> PyResult<(Bound<'py, PyList>, Vec<u64>)> {
    let py = sentences.py();
    let (places, mut memo, mut counts) = (PyDict::new(py), Memo::default(), Vec::new());
    for (number, sentence) in sentences.try_iter()?.enumerate() {
        for_each(&sentence?, |token| {
            let place = memo.get(&token, || match places.get_item(&token)? {
                Some(place) => place.extract().map(Some),
                None => places.set_item(&token, counts.len()).map(|()| Some(counts.len() as u32)),
            })?;
            match place.and_then(|place| counts.get_mut(place as usize)) {
                Some(count) => *count += 1,
                None => counts.push(1),
            }
            Ok(())
        })?;
        if number % SENTENCES_PER_CHECK == 0 {
            py.check_signals()?;
        }
    }
    Ok((places.keys(), counts))
}

/// A digest of some lists' tokens. `None` unless all are plain lists or tuples.
#[pyfunction]
pub fn fingerprint(lists: &Bound<'_, PyAny>) -> PyResult<Option<u64>> {
    let mut digest = 0u64;
    let mut add = |value: u64| digest = (digest.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    for list in lists.try_iter()? {
        let list = list?;
        if !list.is_exact_instance_of::<PyList>() && !list.is_exact_instance_of::<PyTuple>() {
            return Ok(None);
        }
        for_each(&list, |token| token.hash().map(|hash| add(hash as u64)))?;
        add(list.len()? as u64);
    }
    Ok(Some(digest))
}
