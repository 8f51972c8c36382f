//! Drawing negative samples in proportion to a power of their counts.

use crate::basics::random::{Key, below};

/// Consecutive words with equal counts.
#[derive(Clone, Copy)]
struct Run {
    first: u32,
    len: u32,
}

#[derive(Clone, Copy)]
struct Bucket {
    /// Coins below this choose the first run.
    threshold: u32,
    runs: [Run; 2],
}

/// Walker's alias method over runs of equal counts. A corpus has only thousands of different
/// counts, so the table stays in cache however large the vocabulary is.
pub struct NegativeSampler {
    buckets: Vec<Bucket>,
}

impl NegativeSampler {
    pub fn new(counts: &[u64], exponent: f64) -> Self {
        let (mut buckets, mut masses, mut first) = (Vec::new(), Vec::new(), 0);
        for equal in counts.chunk_by(|a, b| a == b) {
            let run = Run { first, len: equal.len() as u32 };
            first += run.len;
            if equal[0] > 0 {
                buckets.push(Bucket { threshold: 0, runs: [run; 2] });
                masses.push(f64::from(run.len) * (equal[0] as f64).powf(exponent));
            }
        }
        let mean = masses.iter().sum::<f64>() / masses.len() as f64;
        let (mut light, mut heavy): (Vec<usize>, Vec<usize>) = (0..masses.len()).partition(|&i| masses[i] < mean);
        while let (Some(small), Some(&large)) = (light.pop(), heavy.last()) {
            buckets[small].threshold = (masses[small] / mean * 2f64.powi(32)) as u32;
            buckets[small].runs[1] = buckets[large].runs[0];
            masses[large] -= mean - masses[small];
            if masses[large] < mean {
                light.extend(heavy.pop());
            }
        }
        Self { buckets }
    }

    /// Fills `words` with independent draws.
    #[inline(always)]
    pub fn draw(&self, key: Key, words: &mut [u32]) {
        const GROUP: usize = 32;
        let buckets = &self.buckets[..];
        for (group, words) in words.chunks_mut(GROUP).enumerate() {
            let bits: [u32; 2 * GROUP] = key.draws((2 * GROUP * group) as u32);
            for (word, &[choice, within]) in words.iter_mut().zip(bits.as_chunks().0) {
                // What is left of the bits after choosing a bucket is still uniform, and is the coin.
                let scaled = u64::from(choice) * buckets.len() as u64;
                let bucket = &buckets[(scaled >> 32) as usize];
                let run = bucket.runs[usize::from(scaled as u32 >= bucket.threshold)];
                *word = run.first + below(within, run.len);
            }
        }
    }
}
