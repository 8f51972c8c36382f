//! The device's buffers: shards of the matrices, and a workspace sized by the batch.

use std::ops::Range;

use wgpu::Buffer;

use super::shaders::{Geometry, Variant};
use crate::basics::ranges::split;
use crate::config::{Shape, Side};
use crate::device::Context;
use crate::engine::batch::{Batch, Slots, TILE};

/// The most workgroups along one axis of a dispatch, on every API.
const MAX_WORKGROUPS: usize = 65_535;
/// Room for gradients. A batch that needs more goes through it in parts.
const MAX_GRADIENT_BYTES: usize = 64 << 20;
/// Room for bags' means, likewise. With a thread for each value, it fits one dispatch.
const MAX_MEAN_BYTES: usize = 32 << 20;

/// Consecutive rows, or slots, in a buffer of their own.
pub struct Shard {
    pub range: Range<usize>,
    pub buffer: Buffer,
}

/// A part of the working set, with the sums for the same slots.
pub struct Page {
    pub slots: Range<usize>,
    pub working: Buffer,
    pub sums: Buffer,
}

/// The parts of a batch as they lie in its buffer, one after another.
pub fn sections<'a>(batch: &'a Batch, slots: &'a Slots) -> [&'a [u8]; 11] {
    use bytemuck::cast_slice;
    let (inputs, outputs) = (&slots[Side::Input], &slots[Side::Output]);
    [
        cast_slice(&batch.tiles),
        cast_slice(&batch.windows),
        cast_slice(&inputs.uses),
        cast_slice(&outputs.uses),
        cast_slice(&inputs.rows),
        cast_slice(&outputs.rows),
        cast_slice(&inputs.weights),
        cast_slice(&outputs.weights),
        cast_slice(&batch.bags),
        cast_slice(&inputs.frozen),
        cast_slice(&outputs.frozen),
    ]
}

/// What a batch needs from the workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Needs {
    pub slots: [usize; 2],
    pub batch_bytes: usize,
    pub tiles: usize,
    pub columns: usize,
}

impl Needs {
    pub fn of(batch: &Batch, slots: &Slots) -> Self {
        Self {
            slots: Side::BOTH.map(|side| slots[side].rows.len()),
            batch_bytes: sections(batch, slots).iter().map(|section| section.len()).sum(),
            tiles: batch.tiles.len(),
            columns: batch.widest().max(1),
        }
    }

    fn combine(self, other: Self, with: impl Fn(usize, usize) -> usize) -> Self {
        Self {
            slots: [with(self.slots[0], other.slots[0]), with(self.slots[1], other.slots[1])],
            batch_bytes: with(self.batch_bytes, other.batch_bytes),
            tiles: with(self.tiles, other.tiles),
            columns: with(self.columns, other.columns),
        }
    }

    pub fn max(self, other: Self) -> Self {
        self.combine(other, usize::max)
    }

    /// With room for batches to vary, so that the workspace seldom has to grow.
    pub fn with_slack(self) -> Self {
        self.combine(self, |size, _| (size + size / 4 + 1).next_multiple_of(4))
    }
}

/// The sizes of everything on the device.
#[derive(Clone, Copy)]
pub struct Layout {
    pub shape: Shape,
    pub geometry: Geometry,
    pub variant: Variant,
    /// The bytes that one binding holds.
    pub binding: usize,
}

impl Layout {
    pub fn new(shape: Shape, variant: Variant, binding: usize) -> Self {
        Self { shape, variant, geometry: Geometry::new(shape.dim), binding }
    }

    pub fn row_bytes(&self) -> usize {
        self.geometry.stride * self.shape.precision.bytes()
    }

    pub fn shards(&self, side: Side) -> impl Iterator<Item = Range<usize>> + use<> {
        split(0..self.shape.rows[side as usize], (self.binding / self.row_bytes()).max(1))
    }

    fn pages(&self, slots: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let fit = self.binding / (4 * self.geometry.stride);
        split(0..slots, fit.clamp(1, MAX_WORKGROUPS * self.geometry.rows_per_workgroup()))
    }

    /// Tiles whose gradients are held at once.
    pub fn tiles_at_once(&self, columns: usize) -> usize {
        let most = if self.variant.bags { self.tiles_of_means() } else { MAX_WORKGROUPS };
        (self.binding.min(MAX_GRADIENT_BYTES) / (4 * TILE * columns)).clamp(1, most)
    }

    fn tiles_of_means(&self) -> usize {
        (self.binding.min(MAX_MEAN_BYTES) / (4 * TILE * self.geometry.stride)).clamp(1, MAX_WORKGROUPS)
    }

    /// The bags whose means are held at once.
    fn bags(&self, needs: &Needs) -> usize {
        usize::from(self.variant.bags) * TILE * needs.tiles.min(self.tiles_of_means())
    }

    fn gradient_bytes(&self, needs: &Needs) -> usize {
        let tile = 4 * TILE * needs.columns;
        (tile * needs.tiles).min(self.binding.min(MAX_GRADIENT_BYTES).max(tile))
    }

    /// The matrices and the workspace together.
    pub fn bytes(&self, needs: &Needs) -> u64 {
        let matrices = self.shape.rows.iter().sum::<usize>() * self.row_bytes();
        let pages = 2 * (needs.slots.iter().sum::<usize>() + self.bags(needs)) * 4 * self.geometry.stride;
        (matrices + pages + needs.batch_bytes + self.gradient_bytes(needs) + 4 * needs.tiles) as u64
    }
}

/// Scratch memory for a step. Nothing in it outlives the step, so a larger one can take over at any time.
pub struct Workspace {
    pub room: Needs,
    pub batch: Buffer,
    pub pages: [Vec<Page>; 2],
    /// Bags' means, which stand in for a page of inputs.
    pub bags: Page,
    pub gradients: Buffer,
    pub losses: Buffer,
    pub peaks: Buffer,
    pub means: Buffer,
}

impl Workspace {
    pub fn new(context: &Context, layout: &Layout, room: Needs) -> Self {
        let storage = |label, bytes: usize| context.storage(label, bytes as u64);
        let row = 4 * layout.geometry.stride;
        let page = |slots: Range<usize>| Page {
            working: storage("working set", slots.len() * row),
            sums: storage("sums", slots.len() * row),
            slots,
        };
        Self {
            room,
            batch: storage("batch", room.batch_bytes),
            pages: room.slots.map(|slots| layout.pages(slots).map(page).collect()),
            bags: page(0..layout.bags(&room)),
            gradients: storage("gradients", layout.gradient_bytes(&room)),
            losses: storage("losses", 4 * room.tiles),
            peaks: storage("peaks", 8),
            means: storage("means", 2 * row),
        }
    }
}
