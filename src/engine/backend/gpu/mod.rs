//! The GPU back end. W and C stay on the device, and every step is synchronous.

mod glove;
mod memory;
mod queue;
mod record;
mod shaders;

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use super::rounds::Pace;
use super::{Backend, Outcome, advice};
use crate::basics::error::{Error, Result};
use crate::basics::memory::host_memory;
use crate::basics::ranges::overlap;
use crate::config::{Precision, Shape, Side, Size};
use crate::device::{BoundsChecks, Context, Pipeline, binding_limit, is_software};
use crate::engine::batch::{Builder, Work};
use memory::{Layout, Needs, Shard, Workspace};
pub use queue::Timeline;
use shaders::{Shader, Variant};

/// The device idles for a few milliseconds as a round starts, and a stop waits for the round's end.
const ROUND: Duration = Duration::from_millis(500);

/// What a run may use of the device.
#[derive(Clone, Copy, Default)]
pub struct Allowance {
    /// In all.
    pub memory: Option<Size>,
    /// For one shard or page, if less than the adapter allows.
    pub binding: Option<usize>,
    pub bounds_checks: BoundsChecks,
}

pub struct Gpu {
    context: Context,
    layout: Layout,
    shards: [Vec<Shard>; 2],
    /// For each shader, if the model needs it.
    pipelines: Vec<Option<Pipeline>>,
    workspace: Mutex<Arc<Workspace>>,
    /// While this is set, steps are timed into it.
    pub timeline: Option<Timeline>,
}

impl Gpu {
    /// Allocates the matrices, and a workspace for the steps of `work`.
    pub fn new(adapter: &wgpu::Adapter, shape: Shape, work: Work, allowance: Allowance) -> Result<Self> {
        let (mut builder, mut streamed) = (Builder::default(), 0);
        match work {
            Work::Tiles(plan) => builder.build(plan, 0)?,
            Work::Cells(cells) => streamed = glove::bytes(cells) as u64,
        }
        let Builder { batch, slots, .. } = builder;
        let mut room = Needs::of(&batch, &slots).with_slack();
        room.slots = [0, 1].map(|side| room.slots[side].min(shape.rows[side]));

        let context = Context::open(adapter)?;
        let limit = binding_limit(adapter) as usize;
        if room.batch_bytes > limit {
            return Err(Error::TooBig(format!(
                "a batch needs {} in one piece, more than {} allows; lower --batch-size",
                Size::rounded(room.batch_bytes as u64),
                context.name
            )));
        }
        let variant =
            Variant { bags: work.settings().has_bags(), softmax: batch.softmax, glove: matches!(work, Work::Cells(_)) };
        let layout = Layout::new(shape, variant, allowance.binding.unwrap_or(limit).min(limit));
        let size = |shape: &Shape| Layout::new(*shape, variant, layout.binding).bytes(&room) + streamed;
        let too_big = |available: u64, why: &str| {
            let advice = advice::to_fit(&shape, available, size);
            Error::TooBig(format!(
                "the model needs {} on {}, but {why} {}; {advice}",
                Size::rounded(size(&shape)),
                context.name,
                Size::rounded(available)
            ))
        };
        match allowance.memory {
            Some(Size(budget)) if size(&shape) > budget => return Err(too_big(budget, "gpu-memory allows")),
            // A software adapter promises any amount, and is killed when it uses it.
            _ if is_software(adapter) && size(&shape) > host_memory() => {
                return Err(too_big(host_memory(), "this machine has"));
            }
            _ => {}
        }

        let allocate = || {
            let shard = |range: Range<usize>| Shard {
                buffer: context.storage("shard", (range.len() * layout.row_bytes()) as u64),
                range,
            };
            (Side::BOTH.map(|side| layout.shards(side).map(shard).collect()), Workspace::new(&context, &layout, room))
        };
        let Some((shards, workspace)) = context.try_allocate(allocate) else {
            return Err(too_big(free_memory(&context, size(&shape)), "it has room for about"));
        };
        let pipelines = Shader::ALL
            .par_iter()
            .map(|&shader| {
                shader.serves(variant).then(|| shader.build(&context, &shape, variant, allowance.bounds_checks))
            })
            .collect();
        context.check()?;
        let gpu =
            Self { context, layout, shards, pipelines, workspace: Mutex::new(Arc::new(workspace)), timeline: None };
        tracing::debug!(
            "{} on the device; shards of W and C: {} and {}",
            Size::rounded(size(&shape)),
            gpu.shards[0].len(),
            gpu.shards[1].len()
        );
        Ok(gpu)
    }

    fn dispatch(
        &self,
        mut pass: wgpu::ComputePass,
        shader: Shader,
        buffers: &[&wgpu::Buffer],
        job: &impl bytemuck::Pod,
        workgroups: [usize; 3],
    ) {
        let pipeline = self.pipelines[shader as usize].as_ref().expect("the variant has its shaders");
        pipeline.dispatch(&self.context, &mut pass, buffers, job, workgroups);
    }

    /// A workspace that a batch with these needs fits in.
    fn workspace(&self, needs: Needs) -> Arc<Workspace> {
        let mut current = self.workspace.lock().unwrap_or_else(PoisonError::into_inner);
        if current.room.max(needs) != current.room {
            *current = Arc::new(Workspace::new(&self.context, &self.layout, current.room.max(needs.with_slack())));
        }
        Arc::clone(&current)
    }

    /// For each shard that holds some of `rows`: its buffer, the offset in it, and the bytes within `rows`.
    fn locate(&self, side: Side, rows: Range<usize>) -> impl Iterator<Item = (&wgpu::Buffer, u64, Range<usize>)> {
        let row = self.layout.row_bytes();
        self.shards[side as usize].iter().filter_map(move |shard| {
            let shared = overlap(&shard.range, &rows)?;
            Some((
                &shard.buffer,
                ((shared.start - shard.range.start) * row) as u64,
                (shared.start - rows.start) * row..(shared.end - rows.start) * row,
            ))
        })
    }
}

/// wgpu cannot ask what is free, so this allocates until it cannot, up to `most`.
fn free_memory(context: &Context, most: u64) -> u64 {
    const PIECE: u64 = 128 << 20;
    // Lets go of what a failed allocation left behind.
    let _ = context.device.poll(wgpu::PollType::wait_indefinitely());
    let pieces: Vec<_> =
        (0..most / PIECE).map_while(|_| context.try_allocate(|| context.storage("probe", PIECE))).collect();
    // The allocator wastes a little, and uploads need room too.
    pieces.len() as u64 * PIECE / 100 * 97
}

impl Backend for Gpu {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        let (Shape { dim, precision, .. }, row) = (self.layout.shape, self.layout.row_bytes());
        let mut padded = vec![0u32; values.len() / dim * row / 4];
        padded.par_chunks_mut(row / 4).zip(values.par_chunks(dim)).for_each(|(stored, values)| match precision {
            Precision::F32 => bytemuck::cast_slice_mut(stored)[..dim].copy_from_slice(values),
            Precision::F16 => bytemuck::cast_slice_mut::<_, f16>(stored)[..dim].convert_from_f32_slice(values),
        });
        for (shard, offset, bytes) in self.locate(side, first..first + values.len() / dim) {
            self.context.queue.write_buffer(shard, offset, &bytemuck::cast_slice(&padded)[bytes]);
        }
        // Waiting frees the staging memory; running out of that would lose the device.
        self.context.wait(self.context.submit([])?, [])
    }

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        let (Shape { dim, precision, .. }, row) = (self.layout.shape, self.layout.row_bytes());
        let mut values = vec![0.0; rows.len() * dim];
        let readback = self.context.readback((rows.len() * row) as u64);
        let mut encoder = self.context.encoder();
        for (shard, offset, bytes) in self.locate(side, rows) {
            encoder.copy_buffer_to_buffer(shard, offset, &readback, bytes.start as u64, bytes.len() as u64);
        }
        let submission = self.context.submit([encoder.finish()])?;
        self.context.wait(submission, [self.context.map(&readback, wgpu::MapMode::Read)])?;
        self.context.take(&readback, |bytes| {
            values.par_chunks_mut(dim).zip(bytes.par_chunks(row)).for_each(|(values, stored)| match precision {
                Precision::F32 => values.copy_from_slice(&bytemuck::cast_slice(stored)[..dim]),
                Precision::F16 => bytemuck::cast_slice::<_, f16>(stored)[..dim].convert_to_f32_slice(values),
            });
        })?;
        Ok(values)
    }

    fn pace(&self, _: Work) -> Pace {
        Pace::Time(ROUND)
    }

    fn take_steps(&mut self, work: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
        let mut timeline = self.timeline.take();
        let result = match work {
            Work::Tiles(plan) => queue::run(self, plan, steps, timeline.as_mut()),
            Work::Cells(cells) => glove::run(self, cells, steps),
        };
        self.timeline = timeline;
        result
    }
}
