//! Deciding what to allocate on a device, from a look at a run's steps.

use std::sync::Arc;

use rayon::prelude::*;

use super::budget::Budget;
use super::layout::{Layout, Needs, OWN_CHANGES, Path, Steps, WORK_PER_SUBMISSION};
use super::shaders::{Pipelines, Variant};
use super::upload::Uploader;
use crate::basics::error::Result;
use crate::basics::memory::host_memory;
use crate::config::models::InputKind;
use crate::config::{Shape, Size};
use crate::device::{BoundsChecks, Context};
use crate::engine::batch::{Batch, Builder, Filler, TILE, Work};

/// More builders than this only hold more memory: they already outrun any card.
const MOST_BUILDERS: usize = 32;
/// The kept tokens of the steps that are measured before a run that has no memory to spare.
const SURVEYED_TOKENS: u64 = 1 << 25;

/// How to use the device. None of these changes a result, but for the rounding of another path.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// The most memory, in all.
    pub memory: Option<Size>,
    pub path: Path,
    /// The bytes in one binding, if less than the adapter allows.
    pub binding: Option<usize>,
    /// The operations in one submission, if not the usual number.
    pub work_per_submission: Option<usize>,
    /// The rows of changes for each slot, if not the usual number.
    pub own_changes: Option<usize>,
    /// Upload each batch only once the step before it has ended.
    pub uploads_in_turn: bool,
    pub bounds_checks: BoundsChecks,
}

/// An open device, and what is to be allocated on it.
pub struct Blueprint {
    pub context: Context,
    pub budget: Budget,
    pub layout: Layout,
    pub pipelines: Arc<Pipelines>,
}

/// The layout that a model has on a device whose bindings hold this many bytes.
pub fn lay_out(shape: Shape, work: Work, options: Options, binding: usize) -> Result<Layout> {
    let settings = work.settings();
    let mut first_batch = Batch::default();
    let steps = match work {
        Work::Tiles(plan) => {
            Filler::default().step(plan, 0, &mut first_batch)?;
            Steps::Tiles(options.path)
        }
        Work::Cells(cells) => Steps::Cells { blocks: cells.blocks },
    };
    // Other bags have too few rows in common to make up for the fewer threads.
    let bags_share_subwords =
        settings.hashing.is_some() && matches!(work, Work::Tiles(plan) if plan.prediction.input == InputKind::Mean);
    let variant = Variant {
        dim: shape.dim,
        precision: shape.precision,
        bags: settings.has_bags(),
        bag_run: if bags_share_subwords { TILE } else { 1 },
        one_sided_dims: settings.one_sided_dims(),
        softmax: matches!(work, Work::Tiles(_)) && settings.objective.scores_all(),
        column_groups: Variant::column_groups_for(first_batch.widest()),
    };
    // Under a limit, memory is better spent on the model's own rows.
    let usual_changes = if options.memory.is_some() { OWN_CHANGES / 2 } else { OWN_CHANGES };
    let layout = Layout {
        rows: shape.rows,
        variant,
        steps,
        binding: options.binding.unwrap_or(usize::MAX).min(binding),
        work_per_submission: options.work_per_submission.unwrap_or(WORK_PER_SUBMISSION),
        most_changes: options.own_changes.unwrap_or(usual_changes),
        overlaps_uploads: !options.uploads_in_turn,
        room: Needs::default(),
    };
    with_room_for(work, layout)
}

impl Blueprint {
    pub fn new(adapter: &wgpu::Adapter, shape: Shape, work: Work, options: Options) -> Result<Self> {
        let budget = Budget::of(adapter, options.memory);
        let layout = lay_out(shape, work, options, budget.binding)?;
        let pipelines = Arc::new(Pipelines::new(layout.variant, options.bounds_checks));
        Ok(Self { context: Context::open(adapter)?, budget, layout, pipelines })
    }

    /// Builds the run's steps ahead, or in a long run a sample of them, and makes room for the largest.
    pub fn make_room_for_all(&mut self, work: Work) -> Result<()> {
        let layout = &self.layout;
        let wanted = (SURVEYED_TOKENS / work.batch_size().max(1) as u64).max(1);
        let steps: Vec<u64> = (0..work.steps()).step_by(work.steps().div_ceil(wanted).max(1) as usize).collect();
        let largest = |steps: &[u64]| {
            let mut uploader = Uploader::default();
            let mut needs = |&step: &u64| uploader.build(work, step, layout, None).map(|upload| upload.needs);
            steps.iter().try_fold(Needs::default(), |most, step| needs(step).map(|needed| most.max(needed)))
        };
        let shares = steps.par_chunks(steps.len().div_ceil(builders(layout)).max(1));
        let most = shares.map(largest).try_reduce(Needs::default, |a, b| Ok(a.max(b)))?;
        self.layout.room = most.with_slack();
        Ok(())
    }
}

/// With room for the first step, and some to spare.
pub fn with_room_for(work: Work, layout: Layout) -> Result<Layout> {
    let room = Uploader::default().build(work, 0, &layout, None)?.needs.with_slack();
    Ok(Layout { room, ..layout })
}

/// One for each thread, unless their scratch space would take more than a sixteenth of the host's memory.
pub fn builders(layout: &Layout) -> usize {
    let scratch = Builder::bytes_for_rows(layout.rows) + 3 * layout.room.upload_bytes;
    let affordable = (host_memory() / 16 / scratch as u64).clamp(1, MOST_BUILDERS as u64);
    rayon::current_num_threads().min(affordable as usize)
}
