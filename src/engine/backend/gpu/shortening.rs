//! A batch's longest lists in half their bytes, where its numbers allow. `parts/batch.wgsl` and `parts/tile_pass.wgsl`
//! read both forms.

use crate::config::Side;
use crate::engine::batch::{Batch, NEGATIVE, Slots, TILE};

const SHORT_NEGATIVE: u32 = 1 << 15;

/// A list is empty where it cannot be shortened.
#[derive(Default)]
pub struct Shortened {
    /// They fill whole words.
    pub uses: [Vec<u16>; 2],
    /// From the lowest byte up: the centre's place in the band, the gap, and the outputs before and after.
    pub windows: Vec<u32>,
}

impl Shortened {
    #[inline(always)]
    pub fn fill(&mut self, batch: &Batch, slots: &Slots) {
        for (side, short) in Side::BOTH.into_iter().zip(&mut self.uses) {
            let long = if slots[side].rows.len() <= SHORT_NEGATIVE as usize { &slots[side].uses[..] } else { &[] };
            short.resize(long.len().next_multiple_of(2), 0);
            for (short, &long) in short.iter_mut().zip(long) {
                *short = (long | if long & NEGATIVE == 0 { 0 } else { SHORT_NEGATIVE }) as u16;
            }
        }

        let fits = batch.widest() - batch.negative_count <= usize::from(u8::MAX);
        self.windows.resize(if fits { batch.windows.len() } else { 0 }, 0);
        let by_tile = self.windows.as_chunks_mut::<TILE>().0.iter_mut().zip(batch.windows.as_chunks::<TILE>().0);
        for ((short, windows), tile) in by_tile.zip(&batch.tiles) {
            for (short, window) in short.iter_mut().zip(windows) {
                let (before, after) = (window.before(), window.after());
                let gap = after.start - before.end;
                *short = (before.end - tile.band)
                    | gap << 8
                    | (before.end - before.start) << 16
                    | (after.end - after.start) << 24;
            }
        }
    }
}
