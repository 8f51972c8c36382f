//! Sparing the device atomics. Most rows that a batch touches are used only a few times. Each such use gets a
//! row of the workspace's `changes` to itself, and `apply` adds them up.

use crate::config::Side;
use crate::engine::batch::{Batch, Slots, TILE, inputs_of};

/// A higher limit spares more atomics, but adds traffic, since every change is written and then read.
const MOST_USES: u8 = 8;

/// The lists that `parts/batch.wgsl` describes. All are empty where there are no rows of changes.
#[derive(Default)]
pub struct RareRows {
    pub first_changes: [Vec<u32>; 2],
    pub ordinals: Vec<u8>,
    pub first_ordinals: Vec<u32>,
    /// Each slot's uses, up to 255.
    uses: [Vec<u8>; 2],
}

impl RareRows {
    /// Shares out `room` rows of changes, for tiles that are taken `block` columns at a time.
    pub fn assign(&mut self, batch: &Batch, slots: &Slots, block: usize, room: usize) {
        self.first_changes.iter_mut().for_each(Vec::clear);
        self.ordinals.clear();
        self.first_ordinals.clear();
        if room == 0 {
            return;
        }
        self.count_uses(batch, slots, block);

        // The rows of a bag take their changes from `spread`, which always uses atomics.
        let sides: &[Side] = if batch.bags.is_empty() { &Side::BOTH } else { &[Side::Output] };
        let mut taken = 0;
        for &side in sides {
            let first_changes = &mut self.first_changes[side as usize];
            first_changes.push(taken as u32);
            first_changes.extend(self.uses[side as usize].iter().map(|&uses| {
                let is_rare = uses <= MOST_USES && taken + usize::from(uses) <= room;
                taken += if is_rare { usize::from(uses) } else { 0 };
                taken as u32
            }));
        }
    }

    /// For the log. The device's traffic and atomics follow from these numbers.
    pub fn census(&self) -> String {
        let rows: usize = self.uses.iter().map(Vec::len).sum();
        let starts = self.first_changes.iter().flat_map(|starts| starts.windows(2));
        let (rare_rows, rare_uses) = starts
            .map(|pair| pair[1] - pair[0])
            .filter(|&uses| uses > 0)
            .fold((0, 0), |(rows, all), uses| (rows + 1, all + uses));
        let (tiles, uses) = (self.first_ordinals.len(), self.ordinals.len());
        format!("{tiles} tiles use {rows} rows {uses} times; {rare_uses} uses of {rare_rows} rare rows need no atomics")
    }

    fn count_uses(&mut self, batch: &Batch, slots: &Slots, block: usize) {
        for side in Side::BOTH {
            self.uses[side as usize].clear();
            self.uses[side as usize].resize(slots[side].rows.len(), 0);
        }
        let [input_uses, output_uses] = self.uses.each_mut().map(Vec::as_mut_slice);
        let count = |uses: &mut u8, more: u8| std::mem::replace(uses, uses.saturating_add(more));
        for tile in 0..batch.tiles.len() {
            let [noise, band] = batch.columns(tile);
            self.first_ordinals.push(self.ordinals.len() as u32);
            if batch.bags.is_empty() {
                // An input has a change for each block, unless it only pads the tile.
                let blocks = u8::try_from((noise.len() + band.len()).div_ceil(block)).unwrap_or(u8::MAX);
                self.ordinals.extend(inputs_of(tile).map(|place| {
                    let changes = if batch.windows[place].len() > 0 { blocks } else { 0 };
                    count(&mut input_uses[slots[Side::Input].slot_at(place)], changes)
                }));
            } else {
                self.ordinals.extend([0; TILE]);
            }
            for places in [noise, band] {
                self.ordinals
                    .extend(places.map(|place| count(&mut output_uses[slots[Side::Output].slot_at(place)], 1)));
            }
        }
        self.ordinals.resize(self.ordinals.len().next_multiple_of(4), 0);
    }
}
