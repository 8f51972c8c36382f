//! Thinning out frequent words.

use std::ops::Range;

use fearless_simd::{mask32x16, prelude::*, u32x16};

use crate::basics::random::Key;
use crate::basics::simd::LINE;
use crate::reading::corpus::{LEFT_OUT, LINE_START};

/// Keeps a token with probability √(t/f) + t/f. The draw is keyed by the token's position,
/// so two chunks agree on the tokens near their common edge.
pub struct Subsampler {
    /// The highest draw that keeps each id. Ids past the end share the last entry, which keeps all.
    thresholds: Vec<u32>,
    /// Ids from here on are not in the vocabulary.
    words: u32,
    /// Tokens that an epoch keeps, on average.
    pub expected_kept: f64,
}

/// Tokens judged at once.
const GROUP: usize = 64;

/// For a word that occurs `count` times among `tokens`.
pub fn keep_probability(count: u64, tokens: f64, sample: f64) -> f64 {
    let ratio = sample * tokens / count as f64;
    if sample == 0.0 { 1.0 } else { (ratio.sqrt() + ratio).min(1.0) }
}

impl Subsampler {
    pub fn new(counts: &[u64], sample: f64) -> Self {
        let tokens = counts.iter().sum::<u64>() as f64;
        Self::with_chances(counts, |id| keep_probability(counts[id], tokens, sample))
    }

    /// `chance` is that of keeping a token with this id.
    pub fn with_chances(counts: &[u64], chance: impl Fn(usize) -> f64) -> Self {
        let thinned = (0..counts.len()).rposition(|id| chance(id) < 1.0).map_or(0, |last| last + 1);
        let threshold = |id: usize| (chance(id) * f64::from(u32::MAX)) as u32;
        let kept = counts.iter().enumerate().map(|(id, &count)| count as f64 * chance(id));
        Self {
            thresholds: (0..thinned).map(threshold).chain([u32::MAX]).collect(),
            words: counts.len() as u32,
            expected_kept: kept.sum(),
        }
    }

    /// Replaces `kept` with the kept tokens of `range`, and up to `reach` more of the same line on
    /// each side. Returns where those of `range` are. A kept token inherits [`LINE_START`] from
    /// the dropped ones before it.
    #[inline(always)]
    pub fn keep<S: Simd>(
        &self,
        simd: S,
        tokens: &[u32],
        key: Key,
        range: Range<usize>,
        reach: usize,
        kept: &mut Vec<u32>,
    ) -> Range<usize> {
        kept.clear();
        let mut at = range.start;
        while kept.len() < reach && at > 0 && tokens[at] & LINE_START == 0 {
            at -= 1;
            if self.keeps(tokens, key, at) {
                kept.push(tokens[at] & !LINE_START);
            }
        }
        kept.reverse();

        let first = kept.len();
        let mut line_ended = false;
        let mut at = range.start;
        while at < range.end {
            // A group never crosses a multiple of 2³², where the key changes.
            let group = &tokens[at..range.end.min((at + 1).next_multiple_of(GROUP))];
            self.keep_group(simd, group, block_key(key, at), at as u32, &mut line_ended, kept);
            at += group.len();
        }

        let last = kept.len();
        while last > first
            && !line_ended
            && kept.len() < last + reach
            && tokens.get(at).is_some_and(|token| token & LINE_START == 0)
        {
            if self.keeps(tokens, key, at) {
                kept.push(tokens[at]);
            }
            at += 1;
        }
        first..last
    }

    /// No branch here depends on a draw.
    #[inline(always)]
    fn keep_group<S: Simd>(
        &self,
        simd: S,
        group: &[u32],
        key: Key,
        position: u32,
        line_ended: &mut bool,
        kept: &mut Vec<u32>,
    ) {
        let tokens = group.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [LEFT_OUT; GROUP];
            padded[..group.len()].copy_from_slice(group);
            padded
        });
        let draws: [u32; GROUP] = key.draws(position);
        let mut thresholds = [0; GROUP];
        let by_id = &self.thresholds[..];
        let last = by_id.len() as u32 - 1;
        let ids = tokens.map(|token| (token & !LINE_START).min(last));
        for (threshold, &id) in thresholds.iter_mut().zip(&ids) {
            *threshold = by_id[id as usize];
        }
        let (mut keep, mut starts) = (0, 0);
        for at in (0..GROUP).step_by(LINE) {
            let part = u32x16::from_slice(simd, &tokens[at..at + LINE]);
            let lucky = u32x16::from_slice(simd, &draws[at..at + LINE])
                .simd_le(u32x16::from_slice(simd, &thresholds[at..at + LINE]));
            keep |= (lucky & (part & !LINE_START).simd_lt(self.words)).to_bitmask() << at;
            starts |= part.simd_ge(LINE_START).to_bitmask() << at;
        }
        // A carry runs from a dropped line start through the dropped tokens to the next kept one.
        let (carried, pending) = (!keep).carrying_add(starts & !keep, *line_ended);
        *line_ended = pending;

        let mut len = kept.len();
        kept.extend_from_slice(&[0; GROUP]);
        for at in (0..GROUP).step_by(LINE) {
            let part = u32x16::from_slice(simd, &tokens[at..at + LINE]);
            let flagged = mask32x16::from_bitmask(simd, carried >> at & 0xffff).select(part | LINE_START, part);
            flagged
                .compress(mask32x16::from_bitmask(simd, keep >> at & 0xffff))
                .store_slice(&mut kept[len..len + LINE]);
            len += ((keep >> at) as u16).count_ones() as usize;
        }
        kept.truncate(len);
    }

    /// Whether the token at a position is kept.
    #[inline(always)]
    pub fn keeps(&self, tokens: &[u32], key: Key, at: usize) -> bool {
        tokens[at] & !LINE_START < self.words && block_key(key, at).at(at as u32) <= self.threshold(tokens[at])
    }

    /// One that keeps every word of the same vocabulary.
    pub fn keeping_all(&self) -> Self {
        Self { thresholds: vec![u32::MAX], ..*self }
    }

    #[inline(always)]
    fn threshold(&self, token: u32) -> u32 {
        self.thresholds[((token & !LINE_START) as usize).min(self.thresholds.len() - 1)]
    }
}

#[inline(always)]
fn block_key(key: Key, position: usize) -> Key {
    key.with(position as u64 >> 32)
}
