//! Encoding vectors in a byte for each value, or in a byte for each few.

use fearless_simd::{Level, f32x16, prelude::*};
use rayon::prelude::*;

use crate::basics::error::{Error, Result};
use crate::basics::simd::{LINE, add_scaled, dispatch, dot, largest_entry};
use crate::config::Weighting;
use crate::embeddings::model::quantised::{CENTRES, Encoded, decode, part};
use crate::embeddings::vectors::{Classifier, Vectors, unit};

/// Rows that a codebook is learned from, and the rounds of k-means.
const SAMPLE: usize = 128 * CENTRES;
const ROUNDS: usize = 15;

/// How a model is made small.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Quantisation {
    /// A byte for each value.
    Int8,
    /// This many bytes for each vector, by default a quarter of its dims. Each chooses among 256 learned parts.
    Product(Option<usize>),
}

pub fn encode(vectors: &Vectors, quantisation: Quantisation) -> Result<Encoded> {
    let (len, dim) = (vectors.len(), vectors.dim());
    let ngrams = vectors.ngrams.as_ref().filter(|_| vectors.has_subwords());
    let buckets_of = |id: usize| {
        let mut buckets = Vec::new();
        ngrams.iter().for_each(|ngrams| ngrams.hashing.rows(vectors.words.get(id), None, 0, &mut buckets));
        buckets
    };
    // A bucket that no word has was never trained.
    let mut buckets: Vec<u32> = (0..len).into_par_iter().flat_map_iter(buckets_of).collect();
    buckets.par_sort_unstable();
    buckets.dedup();
    let row = |at: usize| match ngrams {
        Some(ngrams) => ngrams.row(at.checked_sub(len).map_or(at, |place| ngrams.words + buckets[place] as usize)),
        None => vectors.row(at),
    };

    let rows = len + buckets.len();
    let coder = Coder::new(quantisation, rows, dim, row)?;
    let of_buckets: Vec<(f32, Vec<u8>)> = (len..rows).into_par_iter().map(|at| coder.encode(&row(at))).collect();
    // A word's own row takes up the errors of its n-grams' rows, so that only its own is left in their mean.
    let encode_word = |id: usize| {
        let (mut own, mut decoded) = (row(id), vec![0.0; dim]);
        for place in buckets_of(id).iter().filter_map(|bucket| buckets.binary_search(bucket).ok()) {
            decode(&of_buckets[place].1, of_buckets[place].0, &coder.codebook, &mut decoded);
            add_scaled(&mut own, 1.0, &row(len + place));
            add_scaled(&mut own, -1.0, &decoded);
        }
        coder.encode(&own)
    };
    let of_words: Vec<(f32, Vec<u8>)> = (0..len).into_par_iter().map(encode_word).collect();
    Ok(coder.finish(buckets, of_words.into_iter().chain(of_buckets)))
}

/// W, without the buckets whose values are no larger than at the start of training.
pub fn encode_classifier(classifier: &Classifier, quantisation: Quantisation) -> Result<Encoded> {
    let (settings, words) = (classifier.settings(), classifier.words().len());
    let input = |row: usize| classifier.parts.inputs.rows(settings.dim, row..row + 1, &mut Vec::new()).to_vec();
    let starts_at_zero = settings.weighting == Some(Weighting::Tfidf);
    let start_width = if starts_at_zero { 0.0 } else { settings.start_width as f32 / settings.dim as f32 };
    let has_learned = |&bucket: &u32| largest_entry(&input(words + bucket as usize)) > start_width;
    let all_buckets = settings.hashing().map_or(0, |hashing| hashing.buckets);
    let buckets: Vec<u32> = (0..all_buckets).into_par_iter().filter(has_learned).collect();
    let row = |at: usize| input(at.checked_sub(words).map_or(at, |place| words + buckets[place] as usize));
    let rows = words + buckets.len();
    let coder = Coder::new(quantisation, rows, settings.dim, row)?;
    let coded: Vec<_> = (0..rows).into_par_iter().map(|at| coder.encode(&row(at))).collect();
    Ok(coder.finish(buckets, coded))
}

/// Without parts, it makes signed bytes.
struct Coder {
    parts: Vec<Centres>,
    codebook: Vec<f32>,
}

impl Coder {
    fn new(quantisation: Quantisation, rows: usize, dim: usize, row: impl Fn(usize) -> Vec<f32>) -> Result<Self> {
        match quantisation {
            _ if rows == 0 => Err(Error::Data("there are no vectors to quantise".into())),
            Quantisation::Int8 => Ok(Self { parts: Vec::new(), codebook: Vec::new() }),
            Quantisation::Product(bytes) => {
                let sample: Vec<Vec<f32>> = (0..rows).step_by(rows.div_ceil(SAMPLE)).map(|at| unit(row(at))).collect();
                Self::learn(&sample, bytes.unwrap_or(dim.div_ceil(4)))
            }
        }
    }

    /// `rows` are each one's scale and codes.
    fn finish(self, buckets: Vec<u32>, rows: impl IntoIterator<Item = (f32, Vec<u8>)>) -> Encoded {
        let mut encoded = Encoded { buckets, codebook: self.codebook, ..Encoded::default() };
        for (scale, codes) in rows {
            encoded.scales.push(scale);
            encoded.codes.extend(codes);
        }
        encoded
    }

    fn learn(sample: &[Vec<f32>], parts: usize) -> Result<Self> {
        let dim = sample[0].len();
        if !(1..=dim).contains(&parts) {
            return Err(Error::Setting(format!("bytes is {parts}, but must be from 1 to the {dim} dims")));
        }
        let learn =
            |at: usize| Centres::learn(&sample.iter().map(|row| &row[part(dim, parts, at)]).collect::<Vec<_>>());
        let parts: Vec<Centres> = (0..parts).into_par_iter().map(learn).collect();
        let centre =
            |code: usize| parts.iter().flat_map(move |part| part.by_dim.iter().map(move |values| values[code]));
        Ok(Self { codebook: (0..CENTRES).flat_map(centre).collect(), parts })
    }

    fn encode(&self, row: &[f32]) -> (f32, Vec<u8>) {
        if self.parts.is_empty() {
            let scale = largest_entry(row) / 127.0;
            // A zero row gives NaN, which becomes 0.
            return (scale, row.iter().map(|value| (value / scale).round() as i8 as u8).collect());
        }
        let (direction, mut decoded) = (unit(row.to_vec()), vec![0.0; row.len()]);
        let nearest =
            |(at, centres): (usize, &Centres)| centres.nearest(&direction[part(row.len(), self.parts.len(), at)]) as u8;
        let codes: Vec<u8> = self.parts.iter().enumerate().map(nearest).collect();
        decode(&codes, 1.0, &self.codebook, &mut decoded);
        (dot(row, &decoded) / dot(&decoded, &decoded).max(f32::MIN_POSITIVE), codes)
    }
}

/// Those of one part.
struct Centres {
    by_dim: Vec<[f32; CENTRES]>,
}

impl Centres {
    fn learn(points: &[&[f32]]) -> Self {
        let dims = 0..points[0].len();
        let first = |dim: usize| std::array::from_fn(|code| points[code * points.len() / CENTRES][dim]);
        let mut centres = Self { by_dim: dims.clone().map(first).collect() };
        for _ in 0..ROUNDS {
            let (mut sums, mut counts) = (vec![vec![0.0; dims.len()]; CENTRES], [0u32; CENTRES]);
            for point in points {
                let code = centres.nearest(point);
                add_scaled(&mut sums[code], 1.0, point);
                counts[code] += 1;
            }
            for code in (0..CENTRES).filter(|&code| counts[code] > 0) {
                dims.clone().for_each(|dim| centres.by_dim[dim][code] = sums[code][dim] / counts[code] as f32);
            }
        }
        centres
    }

    /// Without fused operations, so that every processor chooses alike.
    fn nearest(&self, point: &[f32]) -> usize {
        dispatch!(Level::new(), simd => {
            let mut distances = [0.0; CENTRES];
            let mut lowest = f32x16::splat(simd, f32::INFINITY);
            for at in (0..CENTRES).step_by(LINE) {
                let mut sum = f32x16::splat(simd, 0.0);
                for (centres, &value) in self.by_dim.iter().zip(point) {
                    let difference = f32x16::from_slice(simd, &centres[at..at + LINE]) - value;
                    sum += difference * difference;
                }
                sum.store_slice(&mut distances[at..at + LINE]);
                lowest = lowest.min(sum);
            }
            let lowest = lowest.reduce_min();
            for at in (0..CENTRES).step_by(LINE) {
                let lanes = f32x16::from_slice(simd, &distances[at..at + LINE]).simd_eq(lowest).to_bitmask();
                if lanes != 0 {
                    return at + lanes.trailing_zeros() as usize;
                }
            }
            0
        })
    }
}
