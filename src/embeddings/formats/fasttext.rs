//! fastText's `.bin`: its settings, its dictionary, and its input and output matrices.
//!
//! Files from before 2017 lack the magic number and the version, the count of pruned n-grams, and
//! the flag in front of each matrix.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, bytes_of};

use super::rows::{LONGEST_KEY, check_finite};
use crate::basics::error::{Error, Result};
use crate::basics::files::{self, Opened};
use crate::basics::memory::host_memory;
use crate::basics::ranges::split;
use crate::basics::subwords::Hashing;
use crate::basics::words::{MOST_WORDS, Words};
use crate::config::{Method, Objective, Settings, Size};
use crate::embeddings::model::Matrix;
use crate::embeddings::vectors::{Values, Vectors};

pub const MAGIC: [u8; 4] = 793_712_314i32.to_le_bytes();
pub const VERSION: u32 = 12;
/// In place of the number of n-grams that pruning kept.
pub const NOT_PRUNED: i64 = -1;

/// fastText's numbers for its models and losses.
const CBOW: u32 = 1;
const SKIPGRAM: u32 = 2;
pub const SUPERVISED: u32 = 3;
pub const LOSSES: [(u32, Objective); 4] = [
    (1, Objective::HierarchicalSoftmax),
    (2, Objective::NegativeSampling),
    (3, Objective::Softmax),
    (4, Objective::OneVsAll),
];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Head {
    pub dim: u32,
    pub window: u32,
    pub epochs: u32,
    pub min_count: u32,
    pub negatives: u32,
    pub word_ngrams: u32,
    pub loss: u32,
    pub model: u32,
    pub buckets: u32,
    pub min: u32,
    pub max: u32,
    pub rate_interval: u32,
    pub sample: f64,
    pub entries: u32,
    pub words: u32,
    pub labels: u32,
    pub tokens: u64,
}

impl Head {
    /// For a model of this many words, and no labels.
    pub fn new(settings: &Settings, Hashing { min, max, buckets }: Hashing, words: usize, tokens: u64) -> Self {
        let has_own_loss = settings.model.has_labels() || settings.objective == Objective::HierarchicalSoftmax;
        let objective = if has_own_loss { settings.objective } else { Objective::NegativeSampling };
        Self {
            dim: settings.dim as u32,
            window: settings.window as u32,
            epochs: settings.epochs,
            min_count: settings.min_count as u32,
            negatives: settings.negatives as u32,
            word_ngrams: settings.word_ngrams as u32,
            loss: LOSSES.iter().find(|(_, own)| *own == objective).map_or(0, |(number, _)| *number),
            model: match settings.model {
                Method::Classifier => SUPERVISED,
                Method::Cbow => CBOW,
                _ => SKIPGRAM,
            },
            buckets,
            min,
            max,
            rate_interval: 100,
            sample: settings.resolve().sample,
            entries: words as u32,
            words: words as u32,
            labels: 0,
            tokens,
        }
    }

    /// With all that comes before the dictionary's entries.
    pub fn write(self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&MAGIC)?;
        out.write_all(bytes_of(&VERSION))?;
        out.write_all(bytes_of(&self))?;
        out.write_all(bytes_of(&NOT_PRUNED))
    }

    /// The head of a file that starts with these bytes, if it is fastText's.
    pub fn find(start: &[u8]) -> Option<Self> {
        let has_magic = start.starts_with(&MAGIC);
        let bytes = start.get(if has_magic { 8 } else { 0 }..)?.get(..size_of::<Self>())?;
        let head: Self = bytemuck::pod_read_unaligned(bytes);
        let Self { dim, loss, model, entries, words, labels, .. } = head;
        let makes_sense = (1..1 << 16).contains(&dim)
            && (1..=3).contains(&loss)
            && (CBOW..=SUPERVISED).contains(&model)
            && words.checked_add(labels) == Some(entries);
        (has_magic || makes_sense).then_some(head)
    }

    pub fn hashing(self) -> Hashing {
        Hashing { min: self.min, max: if self.buckets == 0 { 0 } else { self.max }, buckets: self.buckets }
    }
}

pub fn recognises(start: &[u8]) -> bool {
    start.starts_with(&MAGIC) || Head::find(start).is_some()
}

/// The dim and the n-grams of a file that starts with these bytes, if it is fastText's.
pub fn describe(start: &[u8]) -> Option<(usize, Hashing)> {
    Head::find(start).map(|head| (head.dim as usize, head.hashing()))
}

struct Reader<'a> {
    name: &'a Path,
    stream: BufReader<Box<dyn Read>>,
}

impl Reader<'_> {
    fn truncated(&self) -> Error {
        Error::format(self.name, "this fastText model is truncated")
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.stream.read_exact(bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.truncated(),
            _ => Error::io("read", self.name)(error),
        })
    }

    fn take<T: Pod>(&mut self) -> Result<T> {
        let mut value = T::zeroed();
        self.fill(bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    /// The first `limit` of the dictionary's words, and their counts.
    fn words(&mut self, entries: usize, limit: usize) -> Result<(Words, Vec<u64>)> {
        let (mut words, mut counts, mut word) = (Words::default(), Vec::new(), Vec::new());
        for id in 0..entries {
            word.clear();
            let read = self.stream.by_ref().take(LONGEST_KEY as u64).read_until(0, &mut word);
            read.map_err(Error::io("read", self.name))?;
            if word.pop() != Some(0) {
                return Err(self.truncated());
            }
            if word.is_empty() && id > 0 && words.iter().take(1000).any(<[u8]>::is_empty) {
                return Err(Error::format(
                    self.name,
                    "this fastText model is truncated or damaged: its words are empty",
                ));
            }
            let count: i64 = self.take()?;
            let _is_label: u8 = self.take()?;
            if id < limit {
                words.push(&word);
                // Their sum must fit too.
                counts.push(count.clamp(0, i64::MAX / entries as i64) as u64);
            }
        }
        Ok((words, counts))
    }

    fn skip(&mut self, len: usize) -> Result<()> {
        let mut buffer = vec![0; 1 << 20];
        split(0..len, buffer.len()).try_for_each(|piece| self.fill(&mut buffer[..piece.len()]))
    }
}

pub fn read(input: Opened, limit: usize) -> Result<Vectors> {
    let has_magic = input.start.starts_with(&MAGIC);
    let name = &input.name;
    let mut reader = Reader { name, stream: BufReader::new(input.stream) };
    let refuse = |problem: &str| Err(Error::format(name, problem));
    let quantised = "this fastText model is damaged: it is quantised, but no classifier";

    if has_magic {
        let [_, version] = reader.take::<[u32; 2]>()?;
        if !(11..=VERSION).contains(&version) {
            return refuse(&format!("this fastText model has version {version}, but firth reads 11 and 12"));
        }
    }
    let head: Head = reader.take()?;
    if has_magic && reader.take::<i64>()? != NOT_PRUNED {
        return refuse(quantised);
    }
    if head.model == SUPERVISED || head.labels > 0 {
        return refuse(
            "this fastText classifier is from before 2017, or damaged; give its .vec file for the word vectors",
        );
    }
    let (entries, buckets, dim) = (head.entries as usize, head.buckets as usize, head.dim as usize);
    let damaged = "this fastText model is damaged: its matrix does not match its words, buckets and dim";
    if entries == 0 || dim == 0 || entries + buckets > MOST_WORDS {
        return refuse(damaged);
    }
    let (words, counts) = reader.words(entries, limit)?;
    if has_magic && reader.take::<u8>()? != 0 {
        return refuse(quantised);
    }
    if reader.take::<[u64; 2]>()? != [(entries + buckets) as u64, dim as u64] {
        return refuse(damaged);
    }

    let row_bytes = 4 * dim;
    // Only the rows that are wanted are kept, and the output matrix is never reached.
    let needed = (words.len() + buckets).saturating_mul(row_bytes);
    if needed as u64 > host_memory() {
        return refuse(&format!("its matrix has {}, which does not fit in memory", Size::rounded(needed as u64)));
    }
    let rows = files::in_memory(name, needed, |bytes| {
        let (of_words, of_buckets) = bytes.split_at_mut(words.len() * row_bytes);
        reader.fill(of_words)?;
        reader.skip((entries - words.len()) * row_bytes)?;
        reader.fill(of_buckets)
    })?;
    let rows = Values::Unaligned(Arc::new(rows), 0);
    let vectors = Vectors::from_ngrams(words.len(), words.into(), dim, head.hashing(), rows);
    check_finite(name, &vectors.words, vectors.rows(0..vectors.len(), &mut Vec::new()))?;
    vectors.with_counts(&counts)
}

/// What a file is written from. Where there are no context vectors, its output matrix is zero.
pub struct Export<'a> {
    vectors: &'a Vectors,
    contexts: Option<Vectors>,
}

impl<'a> Export<'a> {
    pub fn of(vectors: &'a Vectors) -> Result<Self> {
        let contexts = match &vectors.model {
            Some(model) if model.has_contexts() => Some(Vectors::of(model, Matrix::Context)?),
            _ => None,
        };
        Ok(Self { vectors, contexts })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let vectors = self.vectors;
        let (len, dim) = (vectors.len(), vectors.dim());
        // Readers sort by count, so words without counts get falling ones.
        let counts: Vec<u64> = match vectors.counts() {
            Some(counts) => counts.iter().map(|&count| count.max(1)).collect(),
            None => (1..=len as u64).rev().collect(),
        };
        self.head(counts.iter().sum()).write(out)?;
        for (word, count) in vectors.words().zip(counts) {
            let (end_of_word, is_label) = ([0], [0]);
            out.write_all(&[word, &end_of_word, &count.to_le_bytes(), &is_label].concat())?;
        }

        let all_words = [Range { start: 0, end: len }];
        match &vectors.ngrams {
            Some(ngrams) => write_matrix(out, dim, Some(&ngrams.rows), &[0..len, ngrams.bucket_rows()])?,
            None => write_matrix(out, dim, Some(&vectors.values), &all_words)?,
        }
        write_matrix(out, dim, self.contexts.as_ref().map(|contexts| &contexts.values), &all_words)
    }

    fn head(&self, tokens: u64) -> Head {
        let vectors = self.vectors;
        let of_words = vectors.model.as_ref().filter(|model| !model.settings().model.has_labels());
        let settings = of_words.map_or_else(Settings::default, |model| model.settings().clone());
        let hashing = vectors.ngrams.as_ref().map_or(Hashing::NONE, |ngrams| ngrams.hashing);
        Head::new(&Settings { dim: vectors.dim(), ..settings }, hashing, vectors.len(), tokens)
    }
}

/// Writes some ranges of the rows of `values` as one matrix, or as many rows of zeros.
pub fn write_matrix(
    out: &mut dyn Write,
    dim: usize,
    values: Option<&Values>,
    ranges: &[Range<usize>],
) -> io::Result<()> {
    let is_quantised = [0];
    let height: usize = ranges.iter().map(Range::len).sum();
    out.write_all(&is_quantised)?;
    out.write_all(bytes_of(&[height as u64, dim as u64]))?;
    for rows in ranges.iter().flat_map(|range| split(range.clone(), 1024)) {
        match values {
            Some(values) => out.write_all(bytemuck::cast_slice(values.rows(dim, rows, &mut Vec::new())))?,
            None => out.write_all(&vec![0; 4 * dim * rows.len()])?,
        }
    }
    Ok(())
}
