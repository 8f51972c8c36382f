//! Going through Python's lists of tokens.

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

/// Remembers a number for each string, with fewer cache misses than a dict.
#[derive(Default)]
pub struct Memo<'py>(HashMap<isize, (Bound<'py, PyAny>, Option<u32>)>);

impl<'py> Memo<'py> {
    pub fn get(
        &mut self,
        token: &Bound<'py, PyAny>,
        look_up: impl FnOnce() -> PyResult<Option<u32>>,
    ) -> PyResult<Option<u32>> {
        if !token.is_exact_instance_of::<PyString>() {
            return look_up();
        }
        let hash = token.hash()?;
        match self.0.get(&hash) {
            Some((known, number)) if known.is(token) || known.eq(token)? => Ok(*number),
            // Python hashes a string's bytes, which "of" and "景" share.
            Some(_) => look_up(),
            None => look_up().inspect(|&found| _ = self.0.insert(hash, (token.clone(), found))),
        }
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

/// A digest of some lists' tokens, by their addresses too, since two words may share a hash.
/// `None` unless all are plain lists or tuples.
#[pyfunction]
pub fn fingerprint(lists: &Bound<'_, PyAny>) -> PyResult<Option<u64>> {
    let mut digest = 0u64;
    let mut add = |value: u64| digest = (digest.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    for list in lists.try_iter()? {
        let list = list?;
        if !list.is_exact_instance_of::<PyList>() && !list.is_exact_instance_of::<PyTuple>() {
            return Ok(None);
        }
        for_each(&list, |token| token.hash().map(|hash| add(hash as u64 ^ token.as_ptr() as u64)))?;
        add(list.len()? as u64);
    }
    Ok(Some(digest))
}
