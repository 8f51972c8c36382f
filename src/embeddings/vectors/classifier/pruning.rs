//! The buckets that fastText's `quantize` has kept, or that training has reached. An n-gram in any other bucket counts for nothing.

/// A bit for each row of the whole W, which is small enough to stay in the cache.
pub struct KeptBuckets {
    /// For 64 rows: which are kept, and how many are kept before them.
    groups: Vec<(u64, u32)>,
}

impl KeptBuckets {
    /// All words are kept, and the `kept` buckets, which are all different and below `buckets`.
    pub fn new(words: usize, buckets: usize, kept: impl Iterator<Item = usize>) -> Self {
        let mut groups = vec![(0u64, 0); (words + buckets).div_ceil(64)];
        for row in (0..words).chain(kept.map(|bucket| words + bucket)) {
            groups[row / 64].0 |= 1 << (row % 64);
        }
        let mut total = 0;
        for (bits, before) in &mut groups {
            *before = total;
            total += bits.count_ones();
        }
        Self { groups }
    }

    /// Drops the rows that are not kept, and gives the others their places among the kept ones.
    #[inline(always)]
    pub fn renumber(&self, rows: &mut Vec<u32>) {
        let mut len = 0;
        for at in 0..rows.len() {
            let (bits, before) = self.groups[rows[at] as usize / 64];
            let bit = 1 << (rows[at] % 64);
            // Always written, and kept only if the bit is set: a branch would often be mispredicted.
            rows[len] = before + (bits & (bit - 1)).count_ones();
            len += usize::from(bits & bit != 0);
        }
        rows.truncate(len);
    }
}
