//! The dispatches of one step.
//!
//! Most steps on tiles are `prepare`, `fused` and `apply`, once each. The loops here run more than once only
//! where something is too large for a binding.

use std::ops::Range;

use wgpu::Buffer;

use super::commands::Commands;
use super::layout::Layout;
use super::matrices::{Matrices, Shard};
use super::shaders::parameters::{CellPass, GatherPass, RowPass, TilePass};
use super::shaders::{GATHER_LANES, GATHER_ROWS, ROW_THREADS, Shader};
use super::upload::{Contents, Upload};
use super::workspace::{Page, Slice, Workspace};
use crate::basics::ranges::{overlap, split};
use crate::config::Side;
use crate::engine::backend::MEAN_ROWS;
use crate::engine::batch::cells::Cells;
use crate::engine::batch::{Batch, Slots, TILE};

pub fn step(commands: &mut Commands, layout: &Layout, matrices: &Matrices, space: &Workspace, upload: &Upload) {
    match upload.contents {
        Contents::Tiles(batch, slots) => TileStep { layout, matrices, space, batch, slots }.record(commands, upload),
        Contents::Cells(cells) => glove(commands, layout, matrices, space, cells),
    }
}

fn glove(commands: &mut Commands, layout: &Layout, matrices: &Matrices, space: &Workspace, cells: &Cells) {
    let [w_shards, c_shards] = &matrices.shards;
    for w in w_shards {
        for c in c_shards {
            let job = CellPass {
                first_remainder: [w, c].map(|shard| shard.remainders.start as u32),
                remainders: [w, c].map(|shard| shard.remainders.len() as u32),
                period: layout.period(Side::Input) as u32,
                rate: cells.settings.rate as f32,
                log_x_max: cells.log_x_max(),
                padding: 0,
            };
            commands.dispatch(Shader::Glove, &[&w.buffer, &c.buffer, &space.results], &job, [cells.blocks, 1]);
        }
    }
}

struct TileStep<'a> {
    layout: &'a Layout,
    matrices: &'a Matrices,
    space: &'a Workspace,
    batch: &'a Batch,
    slots: &'a Slots,
}

/// The slots of W and of C that one dispatch over rows can reach: for each, those of one shard and one page.
struct RowGroup<'a> {
    shards: [&'a Shard; 2],
    pages: [&'a Page; 2],
    row_peaks: &'a Buffer,
    slots: [Range<usize>; 2],
}

impl RowGroup<'_> {
    fn job(&self) -> RowPass {
        RowPass {
            first_slot: self.slots.each_ref().map(|slots| slots.start as u32),
            slots: self.slots.each_ref().map(|slots| slots.len() as u32),
            shard_start: self.shards.map(|shard| shard.remainders.start as u32),
            page_start: self.pages.map(|page| page.slots.start as u32),
            page_slots: self.pages.map(|page| page.slots.len() as u32),
            peaks_start: self.shards.map(|shard| shard.peaks_start as u32),
            ..RowPass::default()
        }
    }

    fn most_slots(&self) -> usize {
        self.slots[0].len().max(self.slots[1].len())
    }
}

impl<'a> TileStep<'a> {
    fn record(&self, commands: &mut Commands, upload: &Upload) {
        let groups = self.row_groups();
        self.prepare(commands, &groups);
        for group in &groups {
            self.gather(commands, group);
        }

        let Upload { needs, .. } = upload;
        let tiles_per_part = needs.tiles.div_ceil(self.layout.parts(needs.work)).max(1);
        for part in split(0..needs.tiles, tiles_per_part) {
            if part.start > 0 {
                commands.end_part();
            }
            for tiles in split(part, self.layout.tiles_at_once(needs.columns)) {
                let job = TilePass {
                    first_tile: tiles.start as u32,
                    tiles: tiles.len() as u32,
                    pitch: needs.columns as u32,
                    ..TilePass::default()
                };
                self.take_tiles(commands, job);
            }
        }

        for group in &groups {
            self.apply(commands, group);
        }
    }

    /// Together they have every slot once.
    fn row_groups(&self) -> Vec<RowGroup<'a>> {
        let (shards, pages) = (&self.matrices.shards, &self.space.pages);
        let mut groups = Vec::new();
        for (shard, row_peaks) in self.matrices.row_peaks.iter().enumerate() {
            for page in 0..pages[0].len().max(pages[1].len()) {
                let slots = Side::BOTH.map(|side| self.slots_in(side, shard, page).unwrap_or_default());
                if slots.iter().any(|slots| !slots.is_empty()) {
                    // A matrix with no slots here binds its last shard and page, and leaves them alone.
                    let shards = shards.each_ref().map(|shards| &shards[shard.min(shards.len() - 1)]);
                    let pages = pages.each_ref().map(|pages| &pages[page.min(pages.len() - 1)]);
                    groups.push(RowGroup { shards, pages, row_peaks, slots });
                }
            }
        }
        groups
    }

    fn slots_in(&self, side: Side, shard: usize, page: usize) -> Option<Range<usize>> {
        let rows = &self.matrices.shards[side as usize].get(shard)?.remainders;
        let slots_before = |edge: usize| self.slots[side].rows.partition_point(|&row| (row as usize) < edge);
        overlap(&(slots_before(rows.start)..slots_before(rows.end)), &self.space.pages[side as usize].get(page)?.slots)
    }

    fn prepare(&self, commands: &mut Commands, groups: &[RowGroup]) {
        let Self { layout, matrices, space, .. } = *self;
        // For each matrix, a buffer and the rows of it that are the most frequent.
        let frequent = Side::BOTH.map(|side| {
            let start = self.batch.mean_starts[side as usize];
            let rows = start..layout.rows[side as usize].min(start + MEAN_ROWS);
            if layout.is_sharded(side) {
                let copy = &space.frequent[side as usize];
                matrices.copy(commands.encoder(), layout, (side, rows.clone()), copy);
                (copy, 0..rows.len())
            } else {
                (&matrices.shards[side as usize][0].buffer, rows)
            }
        });

        for (index, group) in groups.iter().enumerate() {
            let mut job = group.job();
            if index == 0 {
                job.first_mean_row = frequent.each_ref().map(|(_, rows)| rows.start as u32);
                job.mean_rows = frequent.each_ref().map(|(_, rows)| rows.len() as u32);
            }
            let buffers = [frequent[0].0, frequent[1].0, group.row_peaks, &space.summary];
            let workgroups = layout.variant.vectors() / 2 + group.most_slots().div_ceil(ROW_THREADS);
            commands.dispatch(Shader::Prepare, &buffers, &job, [workgroups, 2]);
        }
    }

    fn gather(&self, commands: &mut Commands, group: &RowGroup) {
        for side in Side::BOTH {
            let slots = group.slots[side as usize].len();
            if slots == 0 || self.layout.gathered_rows(side) == 0 {
                continue;
            }
            for Slice { vectors, working, .. } in &self.space.slices {
                let job = GatherPass {
                    side: side as u32,
                    first_slot: group.slots[side as usize].start as u32,
                    slots: slots as u32,
                    shard_start: group.shards[side as usize].remainders.start as u32,
                    first_vector: vectors.start as u32,
                    vectors: vectors.len() as u32,
                };
                let buffers = [&group.shards[side as usize].buffer, &working[side as usize]];
                let workgroups = [vectors.len().div_ceil(GATHER_LANES), slots.div_ceil(GATHER_ROWS)];
                commands.dispatch(Shader::Gather, &buffers, &job, workgroups);
            }
        }
    }

    fn apply(&self, commands: &mut Commands, group: &RowGroup) {
        let [w, c] = group.shards.map(|shard| &shard.buffer);
        let [w_sums, c_sums] = group.pages.map(|page| &page.sums);
        let buffers = [w, c, group.row_peaks, w_sums, c_sums, &self.space.changes, &self.space.summary];
        let workgroups = group.most_slots().div_ceil(self.layout.variant.rows_per_workgroup());
        commands.dispatch(Shader::Apply, &buffers, &group.job(), [workgroups, 2]);
    }

    /// Takes the tiles of `job` from their rows to their sums.
    fn take_tiles(&self, commands: &mut Commands, job: TilePass) {
        let Self { layout, space, .. } = *self;
        let runs = if layout.variant.bags { TILE * job.tiles as usize / layout.variant.bag_run } else { 0 };
        if runs > 0 {
            for slice in &space.slices {
                let buffers = [self.rows(Side::Input, slice), &slice.means, &space.mean_sums];
                let workgroups = (runs * slice.vectors.len()).div_ceil(ROW_THREADS);
                commands.dispatch(Shader::Compose, &buffers, &on_slice(job, slice), [workgroups, 1]);
            }
        }

        if layout.is_fused() {
            let buffers = self.change_buffers(&space.slices[0], 0, &space.results);
            commands.dispatch(Shader::Fused, &buffers, &self.on_page(job, 0), [job.tiles as usize, 1]);
        } else {
            self.score(commands, job);
            self.accumulate(commands, job);
        }

        if runs > 0 {
            for page in 0..self.pages_in_use(Side::Input) {
                let buffers = [&space.mean_sums, &space.summary, &space.pages[Side::Input as usize][page].sums];
                let workgroups = (runs * layout.variant.stride()).div_ceil(ROW_THREADS);
                commands.dispatch(Shader::Spread, &buffers, &self.on_page(job, page), [workgroups, 1]);
            }
        }
    }

    fn score(&self, commands: &mut Commands, job: TilePass) {
        let Self { layout, space, .. } = *self;
        // A tile's loss is summed by one workgroup, in `score` unless there is a softmax.
        let per_tile = if layout.variant.softmax { self.blocks(job) } else { 1 };
        let job = TilePass { block_step: (per_tile * layout.variant.block()) as u32, ..job };
        for slice in &space.slices {
            let buffers = [self.inputs(slice), self.rows(Side::Output, slice), &space.gradients, &space.results];
            commands.dispatch(Shader::Score, &buffers, &on_slice(job, slice), [job.tiles as usize, per_tile]);
        }
        if layout.variant.softmax {
            commands.dispatch(Shader::Softmax, &[&space.gradients, &space.results], &job, [job.tiles as usize, 1]);
        }
    }

    fn accumulate(&self, commands: &mut Commands, job: TilePass) {
        // The rows of bags wait for `spread`.
        let input_pages = if self.layout.variant.bags { 0 } else { self.pages_in_use(Side::Input) };
        for slice in &self.space.slices {
            for page in 0..input_pages.max(self.pages_in_use(Side::Output)) {
                let buffers = self.change_buffers(slice, page, &self.space.gradients);
                let job = self.on_page(on_slice(job, slice), page);
                commands.dispatch(Shader::Accumulate, &buffers, &job, [job.tiles as usize, self.blocks(job)]);
            }
        }
    }

    /// In the widest tile.
    fn blocks(&self, job: TilePass) -> usize {
        (job.pitch as usize).div_ceil(self.layout.variant.block())
    }

    fn pages_in_use(&self, side: Side) -> usize {
        self.space.pages[side as usize].partition_point(|page| page.slots.start < self.slots[side].rows.len())
    }

    /// Where a matrix has fewer pages, none of its slots are on this one.
    fn on_page(&self, job: TilePass, page: usize) -> TilePass {
        let slots = self.space.pages.each_ref().map(|pages| pages.get(page).map_or(0..0, |page| page.slots.clone()));
        TilePass {
            page_start: slots.each_ref().map(|slots| slots.start as u32),
            page_slots: slots.each_ref().map(|slots| slots.len() as u32),
            ..job
        }
    }

    /// Where the touched rows of a matrix are read.
    fn rows(&self, side: Side, slice: &'a Slice) -> &'a Buffer {
        if self.layout.gathered_rows(side) > 0 {
            &slice.working[side as usize]
        } else {
            &self.matrices.shards[side as usize][0].buffer
        }
    }

    fn inputs(&self, slice: &'a Slice) -> &'a Buffer {
        if self.layout.variant.bags { &slice.means } else { self.rows(Side::Input, slice) }
    }

    /// The bindings of `parts/changes.wgsl`, and then the shader's own.
    fn change_buffers(&self, slice: &'a Slice, page: usize, last: &'a Buffer) -> [&'a Buffer; 7] {
        let space = self.space;
        let [w_sums, c_sums] = space.pages.each_ref().map(|pages| &pages[page.min(pages.len() - 1)].sums);
        let input_sums = if self.layout.variant.bags { &space.mean_sums } else { w_sums };
        [self.inputs(slice), self.rows(Side::Output, slice), &space.summary, input_sums, c_sums, &space.changes, last]
    }
}

fn on_slice(job: TilePass, slice: &Slice) -> TilePass {
    TilePass { first_vector: slice.vectors.start as u32, vectors: slice.vectors.len() as u32, ..job }
}
