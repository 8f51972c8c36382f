//! Thinning out frequent words.

use std::ops::Range;

use crate::corpus::{LEFT_OUT, LINE_START};
use crate::random::Key;

/// Keeps a token with probability √(t/f) + t/f. The draw is keyed by the token's position,
/// so two chunks agree on the tokens near their common edge.
pub struct Subsampler {
    /// The highest draw that keeps each id. Ids past the end share the last entry, which keeps all.
    thresholds: Vec<u32>,
    /// Tokens that an epoch keeps, on average.
    pub expected_kept: f64,
}

/// Tokens judged at once.
const GROUP: usize = 64;

impl Subsampler {
    pub fn new(counts: &[u64], sample: f64) -> Self {
        let cut = sample * counts.iter().sum::<u64>() as f64;
        let probability = |count: u64| {
            let ratio = cut / count as f64;
            if sample == 0.0 { 1.0 } else { (ratio.sqrt() + ratio).min(1.0) }
        };
        let thinned = counts.iter().rposition(|&count| probability(count) < 1.0).map_or(0, |last| last + 1);
        let threshold = |&count: &u64| (probability(count) * f64::from(u32::MAX)) as u32;
        Self {
            thresholds: counts[..thinned].iter().map(threshold).chain([u32::MAX]).collect(),
            expected_kept: counts.iter().map(|&count| count as f64 * probability(count)).sum(),
        }
    }

    /// Replaces `kept` with the kept tokens of `range`, and up to `reach` more of the same line on
    /// each side. Returns where those of `range` are. A kept token inherits [`LINE_START`] from
    /// the dropped ones before it.
    #[inline(always)]
    pub fn keep(&self, tokens: &[u32], key: Key, range: Range<usize>, reach: usize, kept: &mut Vec<u32>) -> Range<usize> {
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
            self.keep_group(group, block_key(key, at), at as u32, &mut line_ended, kept);
            at += group.len();
        }

        let last = kept.len();
        while last > first && !line_ended && kept.len() < last + reach && tokens.get(at).is_some_and(|token| token & LINE_START == 0) {
            if self.keeps(tokens, key, at) {
                kept.push(tokens[at]);
            }
            at += 1;
        }
        first..last
    }

    #[inline(always)]
    fn keep_group(&self, group: &[u32], key: Key, position: u32, line_ended: &mut bool, kept: &mut Vec<u32>) {
        let mut draws = [0; GROUP];
        for (offset, draw) in draws.iter_mut().enumerate() {
            *draw = key.at(position.wrapping_add(offset as u32));
        }
        // Every token is written and only a kept one is passed, so no branch depends on a draw.
        let (mut out, mut len) = ([0; GROUP], 0);
        let mut flag = if *line_ended { LINE_START } else { 0 };
        for (&token, &draw) in group.iter().zip(&draws) {
            let keep = self.passes(token, draw);
            out[len % GROUP] = token | flag;
            len += usize::from(keep);
            flag = (token | flag) & LINE_START & u32::from(keep).wrapping_sub(1);
        }
        *line_ended = flag != 0;
        let end = kept.len() + len;
        kept.extend_from_slice(&out);
        kept.truncate(end);
    }

    #[inline(always)]
    fn keeps(&self, tokens: &[u32], key: Key, at: usize) -> bool {
        self.passes(tokens[at], block_key(key, at).at(at as u32))
    }

    #[inline(always)]
    fn passes(&self, token: u32, draw: u32) -> bool {
        let id = token & !LINE_START;
        (id != LEFT_OUT) & (draw <= self.thresholds[(id as usize).min(self.thresholds.len() - 1)])
    }
}

#[inline(always)]
fn block_key(key: Key, position: usize) -> Key {
    key.with(position as u64 >> 32)
}
