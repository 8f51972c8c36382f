//! W and C on the device.

use std::ops::Range;

use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;
use wgpu::Buffer;

use super::layout::Layout;
use super::shaders::Variant;
use crate::basics::error::Result;
use crate::basics::ranges::overlap;
use crate::basics::simd::largest_entry;
use crate::config::{Side, Storage};
use crate::device::Context;

/// What is written at once passes through the heap that the host maps, which may be small.
pub const MOST_WRITTEN_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Shard {
    /// Those of its rows, by [`Layout::period`]. Except for GloVe, these are the rows themselves.
    pub remainders: Range<usize>,
    pub buffer: Buffer,
    /// Where its rows start in the `row_peaks` of the same index.
    pub peaks_start: usize,
}

#[derive(Clone)]
pub struct Matrices {
    pub shards: [Vec<Shard>; 2],
    /// The size of each row's largest entry, for a shard of W and then the shard of C with the same index.
    /// These bound a step's sums without a look at the rows.
    pub row_peaks: Vec<Buffer>,
}

/// Consecutive rows that lie together in a shard.
pub struct Run<'a> {
    pub shard: &'a Shard,
    row_peaks: &'a Buffer,
    /// The first one's number within the shard.
    pub first_in_shard: usize,
    /// Counted from the first row that was asked for.
    pub rows: Range<usize>,
}

impl Matrices {
    pub fn new(context: &Context, layout: &Layout) -> Self {
        let mut rows_at_index: Vec<usize> = Vec::new();
        let shards = Side::BOTH.map(|side| {
            let allocate = |(index, remainders): (usize, Range<usize>)| {
                let rows = remainders.len() * layout.rows_per_remainder(side);
                rows_at_index.resize(rows_at_index.len().max(index + 1), 0);
                let peaks_start = rows_at_index[index];
                rows_at_index[index] += rows;
                Shard { remainders, buffer: context.storage("shard", rows * layout.row_bytes()), peaks_start }
            };
            layout.shards(side).enumerate().map(allocate).collect()
        });
        let row_peaks = rows_at_index.iter().map(|rows| context.storage("row peaks", 4 * rows)).collect();
        Self { shards, row_peaks }
    }

    pub fn locate(&self, layout: &Layout, side: Side, rows: Range<usize>) -> Vec<Run<'_>> {
        let period = layout.period(side);
        let mut runs = Vec::new();
        for (shard, row_peaks) in self.shards[side as usize].iter().zip(&self.row_peaks) {
            for quotient in rows.start / period..rows.end.div_ceil(period) {
                let held = quotient * period + shard.remainders.start..quotient * period + shard.remainders.end;
                if let Some(shared) = overlap(&held, &rows) {
                    runs.push(Run {
                        shard,
                        row_peaks,
                        first_in_shard: quotient * shard.remainders.len() + shared.start - held.start,
                        rows: shared.start - rows.start..shared.end - rows.start,
                    });
                }
            }
        }
        runs
    }

    /// Records a copy of some rows to the start of `destination`.
    pub fn copy(&self, encoder: &mut wgpu::CommandEncoder, layout: &Layout, from: (Side, Range<usize>), to: &Buffer) {
        let bytes = |rows: usize| (rows * layout.row_bytes()) as u64;
        for run in self.locate(layout, from.0, from.1) {
            let (source, len) = (&run.shard.buffer, bytes(run.rows.len()));
            encoder.copy_buffer_to_buffer(source, bytes(run.first_in_shard), to, bytes(run.rows.start), len);
        }
    }

    pub fn write(&self, context: &Context, layout: &Layout, side: Side, first: usize, values: &[f32]) -> Result<()> {
        let rows = (MOST_WRITTEN_BYTES / layout.row_bytes()).max(1);
        let mut pieces = (first..).step_by(rows).zip(values.chunks(rows * layout.variant.dim));
        pieces.try_for_each(|(first, values)| self.write_piece(context, layout, side, first, values))
    }

    fn write_piece(&self, context: &Context, layout: &Layout, side: Side, first: usize, values: &[f32]) -> Result<()> {
        let row_words = layout.row_bytes() / 4;
        let (stored, peaks) = store(layout, values);
        for run in self.locate(layout, side, first..first + peaks.len()) {
            let words = &stored[run.rows.start * row_words..run.rows.end * row_words];
            let offset = run.first_in_shard * layout.row_bytes();
            context.queue.write_buffer(&run.shard.buffer, offset as u64, bytemuck::cast_slice(words));
            let offset = 4 * (run.shard.peaks_start + run.first_in_shard);
            context.queue.write_buffer(run.row_peaks, offset as u64, bytemuck::cast_slice(&peaks[run.rows]));
        }
        // Waiting frees the staging memory; running out of that would lose the device.
        context.redeem(context.submit_stamped(context.encoder())?, [])
    }

    pub fn read(&self, context: &Context, layout: &Layout, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        let mut values = vec![0.0; rows.len() * layout.variant.dim];
        let readback = context.readback(rows.len() * layout.row_bytes());
        let mut encoder = context.encoder();
        self.copy(&mut encoder, layout, (side, rows), &readback);
        let receipt = context.submit_stamped(encoder)?;
        context.redeem(receipt, [context.map(&readback, wgpu::MapMode::Read)])?;
        context.take(&readback, |bytes| widen(layout, bytes, &mut values))?;
        Ok(values)
    }
}

/// Rows as the device holds them, and the size of each one's largest entry.
pub fn store(layout: &Layout, values: &[f32]) -> (Vec<u32>, Vec<f32>) {
    let Variant { dim, precision, .. } = layout.variant;
    let row_words = layout.row_bytes() / 4;
    let mut stored = vec![0u32; values.len() / dim * row_words];
    let store_row = |(stored, values): (&mut [u32], &[f32])| {
        match precision {
            Storage::F32 => bytemuck::cast_slice_mut(stored)[..dim].copy_from_slice(values),
            Storage::F16 => bytemuck::cast_slice_mut::<_, f16>(stored)[..dim].convert_from_f32_slice(values),
        }
        precision.round(largest_entry(values))
    };
    let peaks = stored.par_chunks_mut(row_words).zip(values.par_chunks(dim)).map(store_row).collect();
    (stored, peaks)
}

/// Fills `values` from rows as the device holds them.
pub fn widen(layout: &Layout, stored: &[u8], values: &mut [f32]) {
    let Variant { dim, precision, .. } = layout.variant;
    let widen_row = |(values, stored): (&mut [f32], &[u8])| match precision {
        Storage::F32 => values.copy_from_slice(&bytemuck::cast_slice(stored)[..dim]),
        Storage::F16 => bytemuck::cast_slice::<_, f16>(stored)[..dim].convert_to_f32_slice(values),
    };
    values.par_chunks_mut(dim).zip(stored.par_chunks(layout.row_bytes())).for_each(widen_row);
}
