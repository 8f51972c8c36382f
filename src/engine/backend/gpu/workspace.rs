//! The buffers that steps use besides W and C.

use std::ops::Range;

use wgpu::{Buffer, BufferUsages};

use super::layout::Layout;
use crate::config::Side;
use crate::device::Context;

/// The bytes of the peaks that `Summary` in `parts/batch.wgsl` starts with, padded as its means need.
pub const PEAK_BYTES: usize = 16;

/// The sums of some slots, and then the counters of their uses.
pub struct Page {
    pub slots: Range<usize>,
    pub sums: Buffer,
}

/// Some dims of the rows that tiles read.
pub struct Slice {
    pub vectors: Range<usize>,
    /// The gathered rows of W and of C.
    pub working: [Buffer; 2],
    /// The means of bags.
    pub means: Buffer,
}

/// Between steps the pages are zero and nothing else matters, so a new workspace can take over at any time.
pub struct Workspace {
    /// Steps take turns with them, so that one can be filled while the other is read.
    pub batches: [Buffer; 2],
    pub summary: Buffer,
    /// See [`Layout::frequent_bytes`].
    pub frequent: [Buffer; 2],
    pub slices: Vec<Slice>,
    pub pages: [Vec<Page>; 2],
    pub mean_sums: Buffer,
    pub changes: Buffer,
    pub gradients: Buffer,
    pub results: Buffer,
}

impl Workspace {
    pub fn new(context: &Context, layout: &Layout) -> Self {
        let wide_rows = |label, rows: usize| context.storage(label, rows * layout.wide_row_bytes());
        let page =
            |slots: Range<usize>| Page { sums: context.storage("sums", slots.len() * layout.slot_bytes()), slots };
        let slice = |vectors: Range<usize>| {
            let values = 4 * vectors.len();
            let working_bytes = |side| layout.gathered_rows(side) * values * layout.variant.precision.bytes();
            Slice {
                vectors,
                working: Side::BOTH.map(|side| context.storage("working set", working_bytes(side))),
                means: context.storage("means", layout.bags() * values * size_of::<f32>()),
            }
        };
        Self {
            batches: [(); 2].map(|()| context.storage("batch", layout.room.upload_bytes)),
            summary: context.storage("summary", PEAK_BYTES + 2 * layout.wide_row_bytes()),
            frequent: Side::BOTH.map(|side| context.storage("frequent rows", layout.frequent_bytes(side))),
            slices: layout.slices().map(slice).collect(),
            pages: Side::BOTH.map(|side| layout.pages(side).map(page).collect()),
            mean_sums: wide_rows("sums of means", layout.bags()),
            changes: wide_rows("changes", layout.change_rows(Side::Input) + layout.change_rows(Side::Output)),
            gradients: context.storage("gradients", layout.gradient_bytes()),
            results: context.storage("results", layout.result_bytes()),
        }
    }
}

/// Carries one step at a time to the device, and its results back. Between steps, `upload` is mapped.
pub struct Staging {
    pub upload: Buffer,
    pub results: Buffer,
}

impl Staging {
    /// All that a run ever has.
    pub fn pool(context: &Context, layout: &Layout) -> Vec<Self> {
        let upload = wgpu::BufferDescriptor {
            label: Some("upload"),
            size: layout.room.upload_bytes as u64,
            usage: BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
            mapped_at_creation: true,
        };
        let new = |_| Self {
            upload: context.device.create_buffer(&upload),
            results: context.readback(layout.result_bytes()),
        };
        (0..layout.staging_buffers()).map(new).collect()
    }
}
