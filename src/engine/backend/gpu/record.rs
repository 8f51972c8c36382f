//! The commands of one step.
//!
//! Shards and pages are how a step fits a device's bindings; they never change the batch. Rows
//! move between each shard and the pages that hold its slots, and tiles run once for each pair
//! of an input page and an output page. On most cards there is one page for each matrix.

use wgpu::{Buffer, ComputePass};

use super::Gpu;
use super::memory::{Page, Shard, Workspace, sections};
use super::shaders::{RowPass, Shader, TilePass};
use crate::basics::ranges::{overlap, split};
use crate::config::Side;
use crate::engine::backend::MEAN_ROWS;
use crate::engine::batch::{Batch, Slots, TILE};

/// The most timestamps in a step.
pub const MAX_STAMPS: u32 = 1024;
/// Columns of a tile for one workgroup, a multiple of the shaders' blocks. Wider tiles are shared out.
const SPAN: usize = 480;
/// Threads in a workgroup of the shaders for bags.
const BAG_THREADS: usize = 256;

/// The buffers that carry one step to the device and its results back.
pub struct Staging {
    pub upload: Buffer,
    /// Each tile's loss.
    pub losses: Buffer,
    pub clock: Option<Clock>,
}

/// Timestamps: one before the upload, one after it, and one after each shader.
pub struct Clock {
    pub queries: wgpu::QuerySet,
    pub resolved: Buffer,
    pub readback: Buffer,
}

pub struct Recording {
    pub commands: wgpu::CommandBuffer,
    /// The shaders in the order run.
    pub shaders: Vec<Shader>,
}

struct Recorder<'a> {
    gpu: &'a Gpu,
    space: &'a Workspace,
    batch: &'a Batch,
    slots: &'a Slots,
    /// Where each section of the batch starts, in words.
    offsets: [u32; 11],
    clock: Option<&'a Clock>,
    encoder: wgpu::CommandEncoder,
    shaders: Vec<Shader>,
}

/// Records a step whose batch is already in `staging`.
pub fn step(gpu: &Gpu, space: &Workspace, batch: &Batch, slots: &Slots, staging: &Staging) -> Recording {
    let mut bytes = 0;
    let offsets = sections(batch, slots).map(|section| {
        bytes += section.len();
        ((bytes - section.len()) / 4) as u32
    });
    let clock = staging.clock.as_ref();
    let mut recorder =
        Recorder { gpu, space, batch, slots, offsets, clock, encoder: gpu.context.encoder(), shaders: Vec::new() };
    recorder.stamp(0);
    recorder.encoder.copy_buffer_to_buffer(&staging.upload, 0, &space.batch, 0, bytes as u64);
    recorder.encoder.clear_buffer(&space.peaks, 0, None);
    recorder.stamp(1);
    recorder.row_passes(Shader::Gather);
    recorder.means();
    recorder.tile_passes();
    recorder.row_passes(Shader::Apply);

    let Recorder { mut encoder, mut shaders, .. } = recorder;
    encoder.copy_buffer_to_buffer(&space.losses, 0, &staging.losses, 0, 4 * batch.tiles.len() as u64);
    shaders.truncate(MAX_STAMPS as usize - 2);
    if let Some(clock) = clock {
        let stamps = shaders.len() as u32 + 2;
        encoder.resolve_query_set(&clock.queries, 0..stamps, &clock.resolved, 0);
        encoder.copy_buffer_to_buffer(&clock.resolved, 0, &clock.readback, 0, 8 * u64::from(stamps));
    }
    Recording { commands: encoder.finish(), shaders }
}

impl Recorder<'_> {
    /// A pass that writes timestamp `stamp` when it ends, if the step is timed.
    fn pass(&mut self, stamp: u32) -> ComputePass<'_> {
        let timestamp_writes =
            self.clock.filter(|_| stamp < MAX_STAMPS).map(|clock| wgpu::ComputePassTimestampWrites {
                query_set: &clock.queries,
                beginning_of_pass_write_index: None,
                end_of_pass_write_index: Some(stamp),
            });
        self.encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes })
    }

    fn stamp(&mut self, stamp: u32) {
        if self.clock.is_some() {
            self.pass(stamp);
        }
    }

    fn dispatch(&mut self, shader: Shader, buffers: &[&Buffer], job: &impl bytemuck::Pod, workgroups: [usize; 3]) {
        self.shaders.push(shader);
        let gpu = self.gpu;
        gpu.dispatch(self.pass(self.shaders.len() as u32 + 1), shader, buffers, job, workgroups);
    }

    /// Gathers or applies, for each shard and each page that holds some of its rows.
    fn row_passes(&mut self, shader: Shader) {
        let (gpu, space) = (self.gpu, self.space);
        for side in Side::BOTH {
            let rows = &self.slots[side].rows;
            for Shard { range, buffer: shard } in &gpu.shards[side as usize] {
                let [start, end] =
                    [range.start, range.end].map(|edge| rows.partition_point(|&row| (row as usize) < edge));
                for page in &space.pages[side as usize] {
                    let Some(slots) = overlap(&(start..end), &page.slots) else { continue };
                    let job = RowPass {
                        rows_at: self.offsets[4 + side as usize],
                        weights_at: self.offsets[6 + side as usize],
                        frozen_at: self.offsets[9 + side as usize],
                        has_frozen: u32::from(!self.slots[side].frozen.is_empty()),
                        first_slot: slots.start as u32,
                        slots: slots.len() as u32,
                        shard_start: range.start as u32,
                        page_start: page.slots.start as u32,
                        side: side as u32,
                        rate: self.batch.rate,
                        rounding: self.batch.rounding.bits() as u32,
                        extra_weight: self.batch.extra_weight(side),
                        damped: u32::from(self.batch.damped),
                    };
                    let buffers = match shader {
                        Shader::Gather => [&space.batch, shard, &page.working, &page.sums, &space.peaks],
                        _ => [&space.batch, shard, &page.sums, &space.peaks, &space.means],
                    };
                    self.dispatch(
                        shader,
                        &buffers,
                        &job,
                        [slots.len().div_ceil(gpu.layout.geometry.rows_per_workgroup()), 1, 1],
                    );
                }
            }
        }
    }

    fn means(&mut self) {
        let (gpu, space) = (self.gpu, self.space);
        for side in Side::BOTH {
            for shard in &gpu.shards[side as usize] {
                let start = self.batch.mean_starts[side as usize];
                let Some(rows) = overlap(&shard.range, &(start..start + MEAN_ROWS)) else { continue };
                let job = RowPass {
                    first_slot: (rows.start - shard.range.start) as u32,
                    slots: rows.len() as u32,
                    shard_start: (rows.start - start) as u32,
                    side: side as u32,
                    ..RowPass::default()
                };
                self.dispatch(
                    Shader::Mean,
                    &[&shard.buffer, &space.means],
                    &job,
                    [gpu.layout.geometry.stride / 8, 1, 1],
                );
            }
        }
    }

    fn tile_passes(&mut self) {
        let (space, batch) = (self.space, self.batch);
        let [inputs, outputs] = Side::BOTH.map(|side| {
            let pages = &space.pages[side as usize];
            &pages[..pages.partition_point(|page| page.slots.start < self.slots[side].rows.len())]
        });
        let [tiles_at, windows_at, inputs_at, outputs_at, _, _, input_weights_at, output_weights_at, bags_at, _, _] =
            self.offsets;
        let (pitch, stride) = (batch.widest().max(1), self.gpu.layout.geometry.stride);
        for tiles in split(0..batch.tiles.len(), self.gpu.layout.tiles_at_once(pitch)) {
            let job = TilePass {
                tiles_at,
                inputs_at,
                windows_at,
                outputs_at,
                input_weights_at,
                output_weights_at,
                first_tile: tiles.start as u32,
                pitch: pitch as u32,
                noise_len: batch.noise_len as u32,
                noise_weight: batch.noise_weight,
                extra_weight: batch.extra_weight(Side::Output),
                pair_weight: batch.weight_per_pair(),
                bags_at,
                shared_gradient: u32::from(batch.gradient == crate::config::models::Gradient::Shared),
                ..TilePass::default()
            };
            let on =
                |x: &Page| TilePass { input_start: x.slots.start as u32, input_count: x.slots.len() as u32, ..job };
            if batch.bags.is_empty() {
                inputs.iter().for_each(|x| self.tile_pass(on(x), tiles.len(), x, outputs));
                continue;
            }
            let (bags, means) = (TILE * tiles.len(), &space.bags);
            let threads = |each: usize| [(bags * each).div_ceil(BAG_THREADS), 1, 1];
            for x in inputs {
                let buffers = [&space.batch, &x.working, &means.working, &means.sums];
                self.dispatch(Shader::Compose, &buffers, &TilePass { span: bags as u32, ..on(x) }, threads(stride / 4));
            }
            self.tile_pass(on(means), tiles.len(), means, outputs);
            for x in inputs {
                let buffers = [&space.batch, &means.sums, &space.peaks, &x.sums];
                self.dispatch(Shader::Spread, &buffers, &TilePass { span: bags as u32, ..on(x) }, threads(stride));
            }
        }
    }

    /// Some tiles, for one page of inputs against each page of outputs.
    fn tile_pass(&mut self, job: TilePass, tiles: usize, x: &Page, outputs: &[Page]) {
        let (space, pitch, softmax) = (self.space, job.pitch as usize, self.batch.softmax);
        let on = |y: &Page, span: usize| TilePass {
            output_start: y.slots.start as u32,
            output_count: y.slots.len() as u32,
            span: span as u32,
            ..job
        };
        // The softmax needs the scores from all pages. Otherwise one workgroup sums a tile's loss as it scores.
        let (together, span) = if softmax { (outputs.len(), SPAN) } else { (1, pitch) };
        for pages in outputs.chunks(together) {
            for y in pages {
                let buffers = [&space.batch, &x.working, &y.working, &space.gradients, &space.losses];
                self.dispatch(Shader::Score, &buffers, &on(y, span), [tiles, 1, pitch.div_ceil(span)]);
            }
            if softmax {
                self.dispatch(Shader::Softmax, &[&space.batch, &space.gradients, &space.losses], &job, [tiles, 1, 1]);
            }
            for y in pages {
                let buffers = [&space.batch, &x.working, &y.working, &space.gradients, &space.peaks, &x.sums, &y.sums];
                let workgroups = [tiles, self.gpu.layout.geometry.workgroups_per_tile(), pitch.div_ceil(SPAN)];
                self.dispatch(Shader::Accumulate, &buffers, &on(y, SPAN), workgroups);
            }
        }
    }
}
