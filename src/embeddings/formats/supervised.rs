//! fastText's classifiers: its supervised `.bin`, and the `.ftz` that its `quantize` makes of one.

use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::{Pod, pod_read_unaligned};
use memmap2::Mmap;
use rayon::prelude::*;

use super::fasttext::{Head, LOSSES, MAGIC, NOT_PRUNED, SUPERVISED, VERSION, write_matrix};
use crate::basics::error::{Error, Result, quote};
use crate::basics::files::{self, Opened, Spill};
use crate::basics::memory::host_memory;
use crate::basics::subwords::Hashing;
use crate::basics::words::{MOST_WORDS, Words};
use crate::config::{Input, LABEL_PREFIX, Method, Objective, Settings};
use crate::embeddings::vectors::classifier::pruning::KeptBuckets;
use crate::embeddings::vectors::classifier::{FastText, Parts};
use crate::embeddings::vectors::{Classifier, Values};

/// The choices for each part of a quantised row.
const CENTRES: usize = 256;
const MOST_BUCKETS: usize = 500_000_000;

pub fn recognises(start: &[u8]) -> bool {
    start.starts_with(&MAGIC) && Head::find(start).is_some_and(|head| head.model == SUPERVISED)
}

struct Cursor<'a> {
    name: &'a Path,
    map: &'a Arc<Mmap>,
    at: usize,
}

impl<'a> Cursor<'a> {
    fn damaged(&self, what: &str) -> Error {
        Error::format(self.name, format!("this fastText model is damaged: {what}"))
    }

    fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        let rest: &'a [u8] = &self.map[self.at..];
        let bytes = rest.get(..len).ok_or_else(|| Error::format(self.name, "this fastText model is truncated"))?;
        self.at += len;
        Ok(bytes)
    }

    fn take<T: Pod>(&mut self) -> Result<T> {
        self.bytes(size_of::<T>()).map(pod_read_unaligned)
    }

    fn floats(&mut self, len: usize) -> Result<&'a [[u8; 4]]> {
        let floats = self.bytes(len.saturating_mul(4))?.as_chunks().0;
        let are_finite =
            |part: &[[u8; 4]]| part.iter().fold(true, |all, &own| all & f32::from_le_bytes(own).is_finite());
        match floats.par_chunks(1 << 16).all(are_finite) {
            true => Ok(floats),
            false => Err(self.damaged("some of its values are not finite")),
        }
    }

    /// Some entries of the dictionary, with their counts.
    fn entries(&mut self, len: usize, are_labels: bool) -> Result<(Words, Vec<u64>)> {
        let (mut words, mut counts) = (Words::default(), Vec::new());
        for _ in 0..len {
            let word_len = memchr::memchr(0, &self.map[self.at..]).unwrap_or(usize::MAX);
            words.push(self.bytes(word_len)?);
            self.bytes(1)?;
            // Their sum must fit too.
            counts.push(self.take::<i64>()?.clamp(0, i64::MAX / len as i64) as u64);
            if self.take::<u8>()? != u8::from(are_labels) || word_len == 0 {
                return Err(self.damaged("its words and labels are mixed up"));
            }
        }
        Ok((words, counts))
    }

    /// Each kept bucket and its row among the buckets' rows, by rising bucket.
    fn pruning(&mut self, len: usize, buckets: usize) -> Result<Vec<[u32; 2]>> {
        let mut kept: Vec<[u32; 2]> = self.bytes(len.saturating_mul(8))?.chunks(8).map(pod_read_unaligned).collect();
        kept.sort_unstable();
        let is_in_range = |&[bucket, row]: &[u32; 2]| (bucket as usize) < buckets && (row as usize) < len;
        if kept.iter().all(is_in_range) && kept.is_sorted_by(|a, b| a[0] < b[0]) {
            return Ok(kept);
        }
        Err(self.damaged("its list of kept n-grams makes no sense"))
    }

    fn matrix(&mut self, is_quantised: bool, rows: usize, dim: usize) -> Result<Values> {
        let has_norms = is_quantised && self.take::<u8>()? != 0;
        if self.take::<[u64; 2]>()? != [rows as u64, dim as u64] {
            return Err(self.damaged("a matrix does not match its words, buckets, labels and dim"));
        }
        if !is_quantised {
            let start = self.at;
            self.floats(rows * dim)?;
            return Ok(Values::Unaligned(Arc::clone(self.map), start));
        }
        let len = self.take::<u32>()? as usize;
        let codes = self.bytes(len)?;
        let mut values = self.decode(codes, rows, dim)?;
        if has_norms {
            let codes = self.bytes(rows)?;
            for (row, norm) in values.chunks_mut(dim).zip(self.decode(codes, rows, 1)?) {
                row.iter_mut().for_each(|value| *value *= norm);
            }
        }
        Ok(Values::Owned(values.into()))
    }

    /// Reads a codebook. It has all centres of the first part of a row, and then those of the next. The last part may be short.
    fn decode(&mut self, codes: &[u8], rows: usize, dim: usize) -> Result<Vec<f32>> {
        let [own_dim, parts, part_len, _] = self.take::<[u32; 4]>()?.map(|number| number as usize);
        if own_dim != dim || part_len == 0 || parts != dim.div_ceil(part_len) || codes.len() != rows * parts {
            return Err(self.damaged("its codes do not match its dim"));
        }
        let centres = self.floats(CENTRES * dim)?;
        if (4 * rows * dim) as u64 > host_memory() / 2 {
            return Err(Error::TooBig(format!("{} would not fit in memory once it is decoded", self.name.display())));
        }
        let mut values = vec![0.0; rows * dim];
        values.par_chunks_mut(dim).zip(codes.par_chunks(parts)).for_each(|(row, codes)| {
            for (at, (part, &code)) in row.chunks_mut(part_len).zip(codes).enumerate() {
                let centre = &centres[CENTRES * at * part_len + usize::from(code) * part.len()..];
                part.iter_mut().zip(centre).for_each(|(value, &own)| *value = f32::from_le_bytes(own));
            }
        });
        Ok(values)
    }
}

fn copy(path: &Path, mut input: Opened) -> Result<Mmap> {
    if input.is_plain_file(path) {
        let fail = Error::io("read", path);
        let len = path.metadata().map_err(fail)?.len() as usize;
        return files::in_memory(path, len, |bytes| input.stream.read_exact(bytes).map_err(fail));
    }
    let (mut spill, mut buffer) = (Spill::new(&std::env::temp_dir())?, vec![0; 1 << 20]);
    let mut stream = input.stream.take(host_memory());
    loop {
        match stream.read(&mut buffer).map_err(Error::io("read", &input.name))? {
            0 => return spill.finish(),
            len => spill.write(&buffer[..len])?,
        }
    }
}

pub fn read(path: &Path, input: Opened) -> Result<Classifier> {
    let name = &input.name.clone();
    let map = &Arc::new(copy(path, input)?);
    let mut cursor = Cursor { name, map, at: 0 };
    let [_, version] = cursor.take::<[u32; 2]>()?;
    if !(11..=VERSION).contains(&version) {
        return Err(Error::format(
            name,
            format!("this fastText model has version {version}, but firth reads 11 and 12"),
        ));
    }
    let head: Head = cursor.take()?;
    let (settings, hashing) = settings_of(head, version).ok_or_else(|| cursor.damaged("its settings make no sense"))?;
    let (dim, buckets) = (settings.dim, hashing.buckets as usize);
    let kept_len: i64 = cursor.take()?;
    let (words, counts) = cursor.entries(head.words as usize, false)?;
    let (labels, label_counts) = cursor.entries(head.labels as usize, true)?;
    let kept = (kept_len != NOT_PRUNED).then(|| cursor.pruning(kept_len as usize, buckets)).transpose()?;

    let is_quantised = cursor.take::<u8>()? != 0;
    let mut inputs = cursor.matrix(is_quantised, words.len() + kept.as_ref().map_or(buckets, Vec::len), dim)?;
    if let Some(kept) = &kept {
        let rows = (0..words.len()).chain(kept.iter().map(|&[_, row]| words.len() + row as usize));
        let in_order = rows.flat_map(|row| inputs.rows(dim, row..row + 1, &mut Vec::new()).to_vec());
        inputs = Values::Owned(Arc::new(in_order.collect()));
    }
    let are_outputs_quantised = cursor.take::<u8>()? != 0 && is_quantised;
    let outputs = cursor.matrix(are_outputs_quantised, labels.len(), dim)?;
    let outputs = reverse_tree(outputs.rows(dim, 0..labels.len(), &mut Vec::new()), &settings);

    let prefix = prefix_of(&labels).to_owned();
    let kept = kept.map(|kept| KeptBuckets::new(words.len(), buckets, kept.iter().map(|&[own, _]| own as usize)));
    Ok(Classifier::new(Parts {
        settings,
        words: words.into(),
        counts,
        labels: labels.iter().map(|label| label.strip_prefix(prefix.as_bytes()).unwrap_or(label)).collect(),
        input: Input { label_prefix: Some(prefix), ..Input::default() },
        label_counts,
        inputs,
        outputs,
        usual_rows: None,
        origin: Some(FastText { hashing, kept, is_quantised }),
    }))
}

fn settings_of(head: Head, version: u32) -> Option<(Settings, Hashing)> {
    // Classifiers of version 11 name subwords that they do not have.
    let hashing = if version == 11 { Hashing { max: 0, ..head.hashing() } } else { head.hashing() };
    let (loss, buckets) = (head.loss, hashing.buckets as usize);
    let mut settings = Settings {
        model: Method::Classifier,
        objective: LOSSES.iter().find(|(number, _)| *number == loss)?.1,
        dim: head.dim as usize,
        epochs: head.epochs.clamp(1, 100_000),
        min_count: head.min_count.into(),
        word_ngrams: if buckets == 0 { 1 } else { head.word_ngrams.max(1) as usize },
        buckets: hashing.buckets.max(1),
        ..Settings::default()
    };
    if hashing.has_ngrams() {
        settings.set_hashing(hashing).ok()?;
    }
    let makes_sense = (1..1 << 16).contains(&settings.dim)
        && settings.word_ngrams <= 100
        && head.labels > 0
        && buckets <= MOST_BUCKETS
        && head.words as usize + buckets <= MOST_WORDS;
    makes_sense.then_some((settings, hashing))
}

/// The file does not say it. It is the usual one, or else what all labels start with, up to its last sign.
fn prefix_of(labels: &Words) -> &str {
    let first = labels.get(0).utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let is_shared = |prefix: &&str| labels.iter().all(|label| label.starts_with(prefix.as_bytes()));
    let starts = || first.char_indices().skip(1).map(|(end, _)| &first[..end]).take_while(is_shared);
    let up_to_sign = starts().filter(|start| !start.ends_with(char::is_alphanumeric)).last();
    Some(LABEL_PREFIX).filter(is_shared).or(up_to_sign).or(starts().last()).unwrap_or(LABEL_PREFIX)
}

/// fastText has a tree's root last, and firth has it first. Both end in a row that is not used.
pub fn reverse_tree(outputs: &[f32], settings: &Settings) -> Vec<f32> {
    let mut rows: Vec<&[f32]> = outputs.chunks(settings.dim).collect();
    if let Some((_, nodes)) = rows.split_last_mut().filter(|_| settings.objective == Objective::HierarchicalSoftmax) {
        nodes.reverse();
    }
    rows.concat()
}

/// The classifier must not be pruned.
pub fn write(classifier: &Classifier, out: &mut dyn Write) -> io::Result<()> {
    let Parts { settings, words, counts, labels, label_counts, inputs, outputs, .. } = &classifier.parts;
    let (hashing, tokens) = (classifier.hashing(), counts.iter().chain(label_counts).sum());
    let head = Head::new(settings, hashing, words.len(), tokens);
    Head { entries: (words.len() + labels.len()) as u32, labels: labels.len() as u32, ..head }.write(out)?;
    let of_words = words.iter().zip(counts).map(|entry| ("", entry, false));
    let joined: Words = labels.iter().map(|label| files::fields(label).collect::<Vec<_>>().join(&b'_')).collect();
    if let Some((label, _)) = labels.iter().zip(joined.iter()).find(|(label, joined)| label != joined) {
        tracing::warn!("fastText's labels have no spaces, so those such as {} get underscores", quote(label));
    }
    let of_labels = joined.iter().zip(label_counts).map(|entry| (classifier.label_prefix(), entry, true));
    for (prefix, (name, &count), is_label) in of_words.chain(of_labels) {
        out.write_all(&[prefix.as_bytes(), name, &[0], &count.max(1).to_le_bytes(), &[u8::from(is_label)]].concat())?;
    }
    let all = |end: usize| [Range { start: 0, end }];
    write_matrix(out, settings.dim, Some(inputs), &all(words.len() + hashing.buckets as usize))?;
    let outputs = Values::Owned(reverse_tree(outputs, settings).into());
    write_matrix(out, settings.dim, Some(&outputs), &all(labels.len()))
}
