//! fastText's `.bin`: its settings, its dictionary, and its input and output matrices.

use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of};
use memmap2::Mmap;

use super::check_finite;
use crate::backend::split;
use crate::model::Matrix;
use crate::settings::{Method, Objective, Settings};
use crate::subwords::Hashing;
use crate::vectors::{Values, Vectors};
use crate::words::Words;
use crate::{Error, Result};

pub const MAGIC: [u8; 4] = 793_712_314i32.to_le_bytes();
const VERSION: u32 = 12;
const SUPERVISED: u32 = 3;
/// In place of the number of n-grams that pruning kept.
const NOT_PRUNED: i64 = -1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Head {
    magic: [u8; 4],
    version: u32,
    dim: u32,
    window: u32,
    epochs: u32,
    min_count: u32,
    negatives: u32,
    word_ngrams: u32,
    loss: u32,
    model: u32,
    buckets: u32,
    min: u32,
    max: u32,
    rate_interval: u32,
    sample: f64,
    entries: u32,
    words: u32,
    labels: u32,
    tokens: u64,
    pruned: i64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct MatrixHead {
    quantised: u8,
    rows: u64,
    columns: u64,
}

fn take<T: Pod>(rest: &mut &[u8]) -> Option<T> {
    rest.split_off(..size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

pub fn read(path: &Path, map: Mmap, limit: usize) -> Result<Vectors> {
    let refuse = |problem: &str| Error::format(path, problem);
    let truncated = || refuse("this fastText model is truncated");
    let mut rest = &map[..];
    let Head { version, dim, model, buckets, min, max, entries, labels, pruned, .. } =
        take(&mut rest).ok_or_else(truncated)?;
    if !(11..=VERSION).contains(&version) {
        return Err(refuse(&format!("this fastText model has version {version}, but firth reads 11 and 12")));
    }
    if pruned != NOT_PRUNED {
        return Err(refuse(
            "this is a quantised fastText model; firth reads those of skipgram and cbow that are not quantised",
        ));
    }
    if model == SUPERVISED || labels > 0 {
        return Err(refuse(
            "this is a supervised fastText model, a classifier; give its .vec file for the word vectors",
        ));
    }
    let mut words = Words::default();
    for id in 0..entries as usize {
        // A word, a zero byte, its count and its kind.
        let len = rest.iter().position(|&byte| byte == 0).ok_or_else(truncated)?;
        let entry = rest.split_off(..len + 10).ok_or_else(truncated)?;
        if id < limit {
            words.push(&entry[..len]);
        }
    }
    let MatrixHead { quantised, rows, columns } = take(&mut rest).ok_or_else(truncated)?;
    if quantised != 0 {
        return Err(refuse(
            "this is a quantised fastText model; firth reads those of skipgram and cbow that are not quantised",
        ));
    }
    if words.is_empty()
        || dim == 0
        || columns != u64::from(dim)
        || rows != u64::from(entries) + u64::from(buckets)
        || rows > u64::from(u32::MAX)
    {
        return Err(refuse("this fastText model is damaged: its matrix does not match its words, buckets and dim"));
    }
    if u128::from(rows) * u128::from(columns) * 4 > rest.len() as u128 {
        return Err(truncated());
    }
    let hashing = Hashing { min, max: if buckets == 0 { 0 } else { max }, buckets };
    let start = map.len() - rest.len();
    let vectors = Vectors::from_ngrams(
        entries as usize,
        words.into(),
        dim as usize,
        hashing,
        Values::Unaligned(Arc::new(map), start),
    );
    check_finite(path, &vectors.words, vectors.rows(0..vectors.len(), &mut Vec::new()))?;
    Ok(vectors)
}

/// What a file is written from. Where there are no context vectors, its output matrix is zero.
pub struct Export<'a> {
    vectors: &'a Vectors,
    contexts: Option<Vectors>,
}

impl<'a> Export<'a> {
    pub fn of(vectors: &'a Vectors) -> Result<Self> {
        let contexts = vectors
            .model
            .as_ref()
            .filter(|model| model.has_contexts())
            .map(|model| Vectors::of(model, Matrix::Context));
        Ok(Self { vectors, contexts: contexts.transpose()? })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let vectors = self.vectors;
        let (len, dim) = (vectors.len(), vectors.dim());
        let settings = vectors.model.as_ref().map_or_else(Settings::default, |model| model.settings().clone());
        // Readers sort by count, so words without counts get falling ones.
        let counts: Vec<u64> = match vectors.counts() {
            Some(counts) => counts.iter().map(|&count| count.max(1)).collect(),
            None => (1..=len as u64).rev().collect(),
        };
        let Hashing { min, max, buckets } =
            vectors.ngrams.as_ref().map_or(Hashing { min: 0, max: 0, buckets: 0 }, |ngrams| ngrams.hashing);
        let head = Head {
            magic: MAGIC,
            version: VERSION,
            dim: dim as u32,
            window: settings.window as u32,
            epochs: settings.epochs,
            min_count: settings.min_count as u32,
            negatives: settings.negatives as u32,
            word_ngrams: 1,
            loss: if settings.objective == Objective::HierarchicalSoftmax { 1 } else { 2 },
            model: if settings.model == Method::Cbow { 1 } else { 2 },
            buckets,
            min,
            max,
            rate_interval: 100,
            sample: settings.sample(),
            entries: len as u32,
            words: len as u32,
            labels: 0,
            tokens: counts.iter().sum(),
            pruned: NOT_PRUNED,
        };
        out.write_all(bytes_of(&head))?;
        for (word, count) in vectors.words().zip(counts) {
            out.write_all(&[word, &[0], &count.to_le_bytes(), &[0]].concat())?;
        }
        let mut matrix = |values: Option<&Values>, parts: &[Range<usize>]| {
            let rows = parts.iter().map(|part| part.len() as u64).sum();
            out.write_all(bytes_of(&MatrixHead { quantised: 0, rows, columns: dim as u64 }))?;
            parts.iter().flat_map(|part| split(part.clone(), 1024)).try_for_each(|rows| match values {
                Some(values) => out.write_all(bytemuck::cast_slice(values.rows(dim, rows, &mut Vec::new()))),
                None => out.write_all(&vec![0; 4 * dim * rows.len()]),
            })
        };
        match &vectors.ngrams {
            Some(ngrams) => matrix(Some(&ngrams.rows), &[0..len, ngrams.words..ngrams.words + buckets as usize])?,
            None => matrix(Some(&vectors.values), std::slice::from_ref(&(0..len)))?,
        }
        matrix(self.contexts.as_ref().map(|contexts| &contexts.values), std::slice::from_ref(&(0..len)))
    }
}
