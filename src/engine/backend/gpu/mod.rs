//! The GPU back end. W and C stay on the device, and every step is synchronous.

mod blueprint;
#[cfg(test)]
mod browser_tests;
mod budget;
mod census;
mod commands;
#[cfg(test)]
pub mod faults;
mod feeder;
mod layout;
mod matrices;
mod paging;
mod queue;
mod record;
mod residence;
mod shaders;
mod shortening;
#[cfg(test)]
mod tests;
mod timeline;
mod transfer;
mod upload;
mod workspace;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;

use super::rounds::Pace;
use super::{Backend, ListedRows, Outcome};
use crate::basics::error::Result;
use crate::config::{Shape, Side, Size};
use crate::device::Context;
use crate::engine::batch::Work;
pub use blueprint::Options;
use blueprint::{Blueprint, builders, with_room_for};
use budget::Budget;
pub use census::Census;
pub use commands::Outline;
pub use feeder::Feeder;
pub use layout::Path;
use layout::{Layout, Needs, Steps};
use matrices::Matrices;
pub use paging::Paged;
use queue::Queue;
use residence::Residence;
use shaders::{Pipelines, Shader};
use timeline::Clock;
pub use timeline::Timeline;
use transfer::Carrier;
use upload::Uploader;
use workspace::{Staging, Workspace};

/// The device idles for a few milliseconds as a round starts, and a stop waits for the round's end.
const ROUND: Duration = Duration::from_millis(500);

pub struct Gpu {
    context: Context,
    budget: Budget,
    layout: Layout,
    pipelines: Arc<Pipelines>,
    matrices: Matrices,
    /// Which of the model's rows the matrices hold, if not all.
    residences: Option<Arc<[Residence; 2]>>,
    /// Made when it is first needed.
    carrier: Option<Carrier>,
    /// `None` while it is in use, and after it was outgrown.
    workspace: Option<(Workspace, Vec<Staging>)>,
    /// One for each builder thread.
    uploaders: Vec<Uploader>,
    /// While this is set, steps are timed into it.
    pub timeline: Option<Timeline>,
    /// The commands of the latest step.
    pub outline: Outline,
    #[cfg(test)]
    pub faults: faults::Faults,
}

impl Gpu {
    /// Allocates the matrices, and a workspace for the steps of `work`.
    pub fn new(adapter: &wgpu::Adapter, shape: Shape, work: Work, options: Options) -> Result<Self> {
        let mut blueprint = Blueprint::new(adapter, shape, work, options)?;
        // Under a limit, the workspace might not be allowed to grow later.
        if options.memory.is_some() {
            blueprint.budget.check(&blueprint.context, &blueprint.layout)?;
            blueprint.make_room_for_all(work)?;
        }
        let gpu = Self::open(blueprint)?;
        let [w_shards, c_shards] = gpu.matrices.shards.each_ref().map(Vec::len);
        let size = Size::rounded(gpu.layout.bytes());
        tracing::debug!("{size} on the device; shards of W and C: {w_shards} and {c_shards}");
        Ok(gpu)
    }

    /// Another, small model on the same device, whose steps run the very same pipelines.
    pub fn for_trial(&self, work: Work) -> Result<Self> {
        let steps = match work {
            Work::Tiles(_) => Steps::Tiles(self.path()),
            Work::Cells(cells) => Steps::Cells { blocks: cells.blocks },
        };
        Self::open(Blueprint {
            context: self.context.clone(),
            budget: Budget { allowed: None, ..self.budget },
            layout: with_room_for(work, Layout { rows: work.shape().rows, steps, ..self.layout })?,
            pipelines: Arc::clone(&self.pipelines),
        })
    }

    fn open(Blueprint { context, budget, layout, pipelines }: Blueprint) -> Result<Self> {
        budget.check(&context, &layout)?;
        let Some(matrices) = context.try_allocate(|| Matrices::new(&context, &layout)) else {
            return Err(budget::out_of_memory(&context, &layout, 0));
        };
        let mut gpu = Self {
            uploaders: (0..builders(&layout)).map(|_| Uploader::default()).collect(),
            context,
            budget,
            layout,
            pipelines,
            matrices,
            residences: None,
            carrier: None,
            workspace: None,
            timeline: None,
            outline: Outline::default(),
            #[cfg(test)]
            faults: Default::default(),
        };
        gpu.workspace = Some(gpu.new_workspace()?);
        Ok(gpu)
    }

    /// The one that steps take.
    pub fn path(&self) -> Path {
        if self.layout.is_fused() { Path::Fused } else { Path::General }
    }

    fn carrier(&mut self) -> Result<&mut Carrier> {
        if self.carrier.is_none() && !self.context.has_room_to_write(self.piece_bytes()) {
            return Err(budget::no_room_to_upload(&self.context, &self.layout));
        }
        let carrier = self.carrier.take().map_or_else(|| Carrier::new(self), Ok)?;
        Ok(self.carrier.insert(carrier))
    }

    /// Makes room for a step that has outgrown the workspace, and some to spare if the budget allows.
    fn grow_for(&mut self, needs: Needs) {
        let ample = Layout { room: self.layout.room.max(needs.with_slack()), ..self.layout };
        let is_allowed = self.budget.check(&self.context, &ample).is_ok();
        self.layout.room = if is_allowed { ample.room } else { self.layout.room.max(needs) };
    }

    /// Allocates what the layout has room for, and compiles the shaders that it needs.
    fn new_workspace(&self) -> Result<(Workspace, Vec<Staging>)> {
        let Self { context, layout, .. } = self;
        self.budget.check(context, layout)?;
        context.release_dropped_buffers();
        let Some(space) = context.try_allocate(|| Workspace::new(context, layout)) else {
            let matrices = layout.rows.iter().sum::<usize>() * layout.row_bytes();
            return Err(budget::out_of_memory(context, layout, matrices as u64));
        };
        let pool = context.try_allocate(|| Staging::pool(context, layout));
        let Some(pool) = pool.filter(|_| context.has_room_to_write(2 * matrices::MOST_WRITTEN_BYTES)) else {
            return Err(budget::no_room_to_upload(context, layout));
        };
        Shader::ALL.par_iter().filter(|&&shader| layout.runs(shader)).for_each(|&shader| {
            self.pipelines.get(context, shader);
        });
        context.check()?;
        Ok((space, pool))
    }
}

impl Backend for Gpu {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        self.matrices.write(&self.context, &self.layout, side, first, values)
    }

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        self.matrices.read(&self.context, &self.layout, side, rows)
    }

    fn pace(&self, _: Work, _: u64) -> Pace {
        Pace::Time(ROUND)
    }

    fn take_steps(&mut self, work: Work, mut steps: Range<u64>) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        while !steps.is_empty() {
            let (space, pool) = match self.workspace.take() {
                Some(workspace) => workspace,
                None => self.new_workspace()?,
            };
            let mut uploaders = std::mem::take(&mut self.uploaders);
            let mut timeline = self.timeline.take();
            let clock = timeline.as_ref().and_then(|_| Clock::new(&self.context, pool.len()));
            let queue = Queue { gpu: self, space: &space, pool: &pool, clock: clock.as_ref() };
            let taken = queue.run(work, steps.clone(), &mut uploaders, timeline.as_mut());
            self.uploaders = uploaders;
            self.timeline = timeline;

            let taken = taken?;
            steps.start += taken.outcomes.len() as u64;
            outcomes.extend(taken.outcomes);
            self.outline = taken.outline;
            match taken.outgrown {
                // The device is at rest, so the old workspace goes before a larger one comes.
                Some(needs) => self.grow_for(needs),
                None => self.workspace = Some((space, pool)),
            }
        }
        Ok(outcomes)
    }
}

impl ListedRows for Gpu {
    fn read_listed(&mut self, side: Side, rows: &[u32]) -> Result<Vec<f32>> {
        self.carrier()?.read(side, rows)
    }

    fn write_listed(&mut self, side: Side, rows: &[u32], values: &[f32]) -> Result<()> {
        self.carrier()?.write(side, rows, values)
    }

    fn piece_bytes(&self) -> usize {
        layout::TRANSFERS * self.layout.transfer_rows() * self.layout.wide_row_bytes()
    }
}
