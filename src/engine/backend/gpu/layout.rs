//! The sizes of everything on the device.
//!
//! A buffer holds at most one binding's bytes, so large things are cut up: a matrix into *shards* of rows, the sums
//! into *pages* of slots, and the working set into *slices* of dims. None of these cuts changes a result.

use std::ops::Range;

use super::shaders::parameters::{Listed, Results};
use super::shaders::{GATHER_ROWS, Shader, Variant};
use crate::basics::ranges::split;
use crate::config::Side;
use crate::engine::backend::MEAN_ROWS;
use crate::engine::batch::TILE;

/// The most workgroups along one axis of a dispatch, on every API.
const MOST_WORKGROUPS: usize = 65_535;
/// Room for gradients. A batch that needs more goes through it in turns.
const MOST_GRADIENT_BYTES: usize = 64 << 20;
/// Room for bags' means, likewise. With a thread for each value, it fits one dispatch.
const MOST_MEAN_BYTES: usize = 32 << 20;
/// A wider tile is better shared among several workgroups than taken by one.
const MOST_FUSED_COLUMNS: usize = 1024;

/// Submissions that are under way at once. The pool of staging buffers has room for one more, to be filled meanwhile.
pub const SUBMISSIONS: usize = 3;
/// Enough steps in a submission to hide its cost.
const MOST_STEPS_PER_SUBMISSION: usize = 8;
/// The staging buffers may have to fit a heap of 256 MB, which the whole desktop shares.
const UPLOAD_BYTES_PER_SUBMISSION: usize = 16 << 20;
/// Operations in a submission. A slow integrated GPU does as many in a fifth of a second, and Windows allows two.
pub const WORK_PER_SUBMISSION: usize = 10_000_000_000;
/// Each part of a step is a few native command buffers, and Metal allows 4,096 that are not yet submitted.
const MOST_PARTS: usize = 64;

/// Scattered rows go to and from the device in pieces of this size at most, with this many under way at once.
const MOST_TRANSFER_BYTES: usize = 4 << 20;
pub const TRANSFERS: usize = 3;

/// The uses of a slot that get rows of changes. More spare atomics, but each is written and then read.
pub const OWN_CHANGES: usize = 4;
/// What counts a slot's uses, beside its sums.
const COUNTER_BYTES: usize = 16;

/// Which shaders take the tiles.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Path {
    /// One shader, which reads a matrix directly unless it is sharded. Where that cannot serve, the general path.
    #[default]
    Fused,
    /// `score` and then `accumulate`, on a working set. This serves any model on any device.
    General,
}

impl Path {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fused => "fused",
            Self::General => "general",
        }
    }
}

/// What a step needs from the workspace.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Needs {
    pub slots: [usize; 2],
    pub upload_bytes: usize,
    /// Tiles, or GloVe's cells.
    pub tiles: usize,
    /// In the widest tile.
    pub columns: usize,
    /// About the arithmetic operations.
    pub work: usize,
}

impl Needs {
    fn combine(self, other: Self, with: impl Fn(usize, usize) -> usize) -> Self {
        Self {
            slots: [with(self.slots[0], other.slots[0]), with(self.slots[1], other.slots[1])],
            upload_bytes: with(self.upload_bytes, other.upload_bytes),
            tiles: with(self.tiles, other.tiles),
            columns: with(self.columns, other.columns),
            work: with(self.work, other.work),
        }
    }

    pub fn max(self, other: Self) -> Self {
        self.combine(other, usize::max)
    }

    /// With room for steps to vary, so that the workspace seldom has to grow.
    pub fn with_slack(self) -> Self {
        self.combine(self, |size, _| (size + size / 4 + 1).next_multiple_of(4))
    }
}

/// The kind of step, as far as memory goes.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Steps {
    Tiles(Path),
    /// GloVe's, with this many blocks of rows.
    Cells {
        blocks: usize,
    },
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub rows: [usize; 2],
    pub variant: Variant,
    pub steps: Steps,
    /// The bytes that one binding holds.
    pub binding: usize,
    pub work_per_submission: usize,
    /// The most rows of changes for a slot.
    pub most_changes: usize,
    /// Whether a step's batch is uploaded while the step before it runs.
    pub overlaps_uploads: bool,
    /// What the workspace has room for.
    pub room: Needs,
}

impl Layout {
    pub fn row_bytes(&self) -> usize {
        self.variant.stride() * self.variant.precision.bytes()
    }

    /// The bytes of a row of sums, of changes, or of means.
    pub fn wide_row_bytes(&self) -> usize {
        4 * self.variant.stride()
    }

    /// What a slot takes of a page: its sums and its counter.
    pub fn slot_bytes(&self) -> usize {
        self.wide_row_bytes() + COUNTER_BYTES
    }

    /// A shard holds the rows whose remainder by this is in a range. For GloVe those are whole blocks.
    pub fn period(&self, side: Side) -> usize {
        match self.steps {
            Steps::Cells { blocks } if self.rows[side as usize] * self.row_bytes() > self.binding => blocks,
            Steps::Cells { .. } | Steps::Tiles(_) => self.rows[side as usize].max(1),
        }
    }

    /// The rows that have any one remainder, at most.
    pub fn rows_per_remainder(&self, side: Side) -> usize {
        self.rows[side as usize].div_ceil(self.period(side)).max(1)
    }

    /// Each shard's remainders.
    pub fn shards(&self, side: Side) -> impl Iterator<Item = Range<usize>> + use<> {
        let fit = self.binding / (self.rows_per_remainder(side) * self.row_bytes());
        split(0..self.period(side), fit.max(1))
    }

    pub fn is_sharded(&self, side: Side) -> bool {
        self.shards(side).count() > 1
    }

    /// No step touches more rows than there are.
    pub fn slots(&self, side: Side) -> usize {
        self.room.slots[side as usize].min(self.rows[side as usize])
    }

    pub fn pages(&self, side: Side) -> impl Iterator<Item = Range<usize>> + use<> {
        let in_a_dispatch = MOST_WORKGROUPS * self.variant.rows_per_workgroup().min(GATHER_ROWS);
        split(0..self.slots(side), (self.binding / self.slot_bytes()).clamp(1, in_a_dispatch))
    }

    pub fn is_fused(&self) -> bool {
        self.steps == Steps::Tiles(Path::Fused)
            && !self.variant.softmax
            && self.room.columns <= MOST_FUSED_COLUMNS
            && Side::BOTH.into_iter().all(|side| self.pages(side).count() <= 1)
    }

    /// The rows in the working set, where tiles do not read the matrix itself.
    pub fn gathered_rows(&self, side: Side) -> usize {
        if self.is_fused() && !self.is_sharded(side) { 0 } else { self.slots(side) }
    }

    /// The bytes of the thinnest slice that there can be: one vec4 of every gathered row.
    fn thinnest_slice_bytes(&self) -> usize {
        let rows = self.gathered_rows(Side::Input).max(self.gathered_rows(Side::Output));
        rows.max(1) * 4 * self.variant.precision.bytes()
    }

    /// Each slice's vec4s.
    pub fn slices(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        split(0..self.variant.vectors(), (self.binding / self.thinnest_slice_bytes()).max(1))
    }

    /// The largest buffer that cannot be cut up.
    pub fn largest_whole_buffer(&self) -> usize {
        let shard = self.rows_per_remainder(Side::Input) * self.row_bytes();
        self.room.upload_bytes.max(self.thinnest_slice_bytes()).max(shard)
    }

    /// The rows of changes that each slot has. Its later uses are summed with atomics, to the same result.
    pub fn own_changes(&self, side: Side) -> usize {
        // The rows of a bag take their changes from `spread`, which always uses atomics.
        if !self.is_fused() || side == Side::Input && self.variant.bags {
            return 0;
        }
        let slots = self.slots(Side::Input) + self.slots(Side::Output);
        self.most_changes.min(self.binding / self.wide_row_bytes() / slots.max(1))
    }

    pub fn change_rows(&self, side: Side) -> usize {
        self.own_changes(side) * self.slots(side)
    }

    /// The tiles that one dispatch can take, if the widest has this many columns.
    pub fn tiles_at_once(&self, columns: usize) -> usize {
        let mut most = MOST_WORKGROUPS;
        if self.variant.bags {
            most = most.min(self.bags() / TILE);
        }
        if !self.is_fused() {
            most = most.min(self.gradient_bytes() / (4 * TILE * columns));
        }
        most.max(1)
    }

    /// The bags whose means are held at once.
    pub fn bags(&self) -> usize {
        let fit = self.binding.min(MOST_MEAN_BYTES) / (TILE * self.wide_row_bytes());
        if self.variant.bags { TILE * self.room.tiles.min(fit).max(1) } else { 0 }
    }

    pub fn gradient_bytes(&self) -> usize {
        let tile = 4 * TILE * self.room.columns;
        let most = self.binding.min(MOST_GRADIENT_BYTES).max(tile);
        if self.is_fused() { 0 } else { most.min(tile * self.room.tiles) }
    }

    /// The frequent rows may lie in several shards, and are then copied together.
    pub fn frequent_bytes(&self, side: Side) -> usize {
        let is_copied = matches!(self.steps, Steps::Tiles(_)) && self.is_sharded(side);
        if is_copied { MEAN_ROWS * self.row_bytes() } else { 0 }
    }

    pub fn result_bytes(&self) -> usize {
        size_of::<Results>() + 4 * self.room.tiles
    }

    pub fn steps_per_submission(&self) -> usize {
        let by_work = self.work_per_submission / self.room.work.max(1);
        let by_bytes = UPLOAD_BYTES_PER_SUBMISSION / self.room.upload_bytes.max(1);
        by_work.min(by_bytes).clamp(1, MOST_STEPS_PER_SUBMISSION)
    }

    /// The submissions that one step with this much work is spread over.
    pub fn parts(&self, work: usize) -> usize {
        work.div_ceil(self.work_per_submission).clamp(1, MOST_PARTS)
    }

    pub fn staging_buffers(&self) -> usize {
        (SUBMISSIONS + 1) * self.steps_per_submission()
    }

    pub fn staging_bytes(&self) -> usize {
        self.staging_buffers() * (self.room.upload_bytes + self.result_bytes())
    }

    /// The scattered rows that go to or from the device at once.
    pub fn transfer_rows(&self) -> usize {
        let a_small_share = self.rows[0].max(self.rows[1]).div_ceil(16 * TRANSFERS);
        (self.binding.min(MOST_TRANSFER_BYTES) / self.row_bytes()).min(a_small_share).max(1)
    }

    /// With their peaks.
    pub fn bytes_of_rows(&self, rows: usize) -> u64 {
        (rows * (self.row_bytes() + size_of::<f32>())) as u64
    }

    /// The matrices and the workspace together.
    pub fn bytes(&self) -> u64 {
        let for_side = |side: Side| {
            let matrix = self.bytes_of_rows(self.rows[side as usize]) as usize;
            let working = self.gathered_rows(side) * self.row_bytes() + self.frequent_bytes(side);
            matrix + working + self.slots(side) * self.slot_bytes() + self.change_rows(side) * self.wide_row_bytes()
        };
        let wide_rows = 2 * self.bags() * self.wide_row_bytes();
        let step = 2 * self.room.upload_bytes + self.gradient_bytes() + self.result_bytes();
        // Rows on their way, and the pieces in upload or readback buffers.
        let transfer = (1 + TRANSFERS) * self.transfer_rows() * (self.row_bytes() + size_of::<Listed>());
        (for_side(Side::Input) + for_side(Side::Output) + wide_rows + step + transfer + self.staging_bytes()) as u64
    }

    pub fn runs(&self, shader: Shader) -> bool {
        let has_tiles = matches!(self.steps, Steps::Tiles(_));
        match shader {
            Shader::Prepare | Shader::Apply => has_tiles,
            Shader::Gather => Side::BOTH.into_iter().any(|side| self.gathered_rows(side) > 0),
            Shader::Compose | Shader::Spread => self.variant.bags,
            Shader::Fused => self.is_fused(),
            Shader::Score | Shader::Accumulate => has_tiles && !self.is_fused(),
            Shader::Softmax => self.variant.softmax,
            Shader::Glove => !has_tiles,
            Shader::Stamp => true,
            Shader::Transfer => false,
        }
    }
}
