//! What the GPU back end promises beyond agreeing with the CPU.

use super::*;
use crate::basics::error::Error;
use crate::config::{Method, Objective, Precision, Settings};
use crate::device::BoundsChecks;
use crate::engine::backend::cases::{Case, family};
use crate::engine::backend::{agreement, rounds};
use crate::testing::{self, with_threads};

fn plain() -> Case {
    Case::new(300, 6000, |settings| (settings.dim, settings.batch_size) = (20, Some(300)))
}

fn take(gpu: &mut Gpu, case: &Case, steps: Range<u64>) -> Result<Vec<Outcome>> {
    gpu.take_steps(Work::Tiles(&case.plan()), steps)
}

#[test]
fn a_skipgram_step_is_four_dispatches_in_one_pass() {
    let Some(adapter) = testing::adapter() else { return };
    let case = plain();
    let mut gpu = case.gpu(&adapter);
    take(&mut gpu, &case, 0..1).unwrap();
    assert_eq!(gpu.outline.dispatches, [Shader::Prepare, Shader::Fused, Shader::Apply, Shader::Stamp]);
    assert_eq!((gpu.outline.passes, gpu.outline.parts), (1, 1));
}

#[test]
fn no_path_limit_or_bounds_check_changes_a_byte() {
    let Some(adapter) = testing::adapter() else { return };
    let is_chosen = |case: &Case| match case.settings.objective {
        Objective::NegativeSampling => [Method::Skipgram, Method::PvDbow, Method::PvDm].contains(&case.settings.model),
        _ => case.settings.model == Method::Skipgram && case.settings.hashing.is_none(),
    };
    let mut cases: Vec<Case> = family(1200, 160, 37).filter(is_chosen).collect();
    cases.push(Case::new(1200, 160, |settings| (settings.dim, settings.precision) = (37, Precision::F16)));
    // Tiles of several blocks.
    cases.push(Case::new(1200, 160, |settings| (settings.dim, settings.window, settings.negatives) = (37, 20, 20)));
    for mut case in cases {
        case.settings.epochs = 2;
        let mut whole = case.gpu(&adapter);
        let expected = case.run(&mut whole, 2);
        let slots = Side::BOTH.map(|side| whole.layout.slots(side)).into_iter().max().unwrap();
        let row = whole.layout.slot_bytes();

        let mut sharded =
            case.gpu_with(&adapter, Options { binding: Some(slots.min(600) * row), ..Options::default() });
        assert!(sharded.layout.is_sharded(Side::Input) || case.settings.precision == Precision::F16 || slots > 600);
        assert!(case.run(&mut sharded, 2) == expected, "shards change {:?}", case.settings);

        let options = Options {
            binding: Some(slots / 3 * row),
            work_per_submission: Some(whole.layout.room.work / 3),
            bounds_checks: BoundsChecks::On,
            ..Options::default()
        };
        let mut cut_up = case.gpu_with(&adapter, options);
        assert!(case.run(&mut cut_up, 2) == expected, "pages and slices change {:?}", case.settings);
        assert!(cut_up.layout.slices().count() > 1 && cut_up.path() == Path::General && cut_up.outline.parts > 1);
    }
}

#[test]
fn the_fused_path_stays_within_its_buffers_and_matches_the_general_one() {
    let Some(adapter) = testing::adapter() else { return };
    for model in [Method::Skipgram, Method::PvDm] {
        let case = Case::new(900, 900, |settings| {
            (settings.model, settings.dim, settings.batch_size) = (model, 130, Some(300));
        });
        let mut checked = case.gpu_with(&adapter, Options { bounds_checks: BoundsChecks::On, ..Options::default() });
        let mut general = case.gpu_with(&adapter, Options { path: Path::General, ..Options::default() });
        assert_eq!((checked.path(), general.path()), (Path::Fused, Path::General));
        assert!(case.run(&mut checked, 3) == case.run(&mut general, 3));
    }
}

#[test]
fn no_constant_that_a_card_may_tune_changes_a_byte() {
    let Some(adapter) = testing::adapter() else { return };
    // Four teams, two, and none.
    for dim in [20, 50, 70] {
        let case = Case::new(300, 3000, |settings| (settings.dim, settings.batch_size) = (dim, Some(300)));
        let expected = case.run(&mut case.gpu(&adapter), 10);
        for (own_changes, uploads_in_turn) in [(0, false), (1, true), (300, false)] {
            let options = Options { own_changes: Some(own_changes), uploads_in_turn, ..Options::default() };
            assert!(case.run(&mut case.gpu_with(&adapter, options), 10) == expected, "{own_changes} at dim {dim}");
        }
        case.check(2, 1e-4);
    }
}

#[test]
fn a_step_with_too_many_rows_for_short_slots_agrees() {
    let mut case = Case::new(40_000, 36_000, |settings| (settings.dim, settings.window) = (2, 1));
    case.tokens = (0..36_000).collect();
    case.counts = vec![1; 40_000];
    case.check(1, 1e-4);
}

#[test]
fn the_census_counts_only_the_columns_that_a_quad_needs() {
    let mut case = Case::new(160, 160, |settings| (settings.dim, settings.window) = (8, 2));
    case.settings.window_kind = crate::config::WindowKind::Fixed;
    case.tokens = (0..160).collect();
    let plan = case.plan();
    let census = Feeder::new(Work::Tiles(&plan)).unwrap().census(Work::Tiles(&plan), 0).unwrap();
    // Scores take 32 columns. The changes take 16 negatives and 8 of the band, less 2 at each end of the line.
    assert_eq!(census.arithmetic, f64::from(2 * 8 * (160 * (32 + 2 * 24) - 2 * 4 * 2 * 2)) / 160.0);
}

#[test]
fn a_dropped_read_or_write_is_an_error() {
    let Some(adapter) = testing::adapter() else { return };
    let transfers: [fn(&mut Gpu) -> Result<()>; 4] = [
        |gpu| gpu.read(Side::Input, 0..1).map(drop),
        |gpu| gpu.write(Side::Input, 0, &[1.0; 20]),
        |gpu| gpu.read_listed(Side::Input, &[3]).map(drop),
        |gpu| gpu.write_listed(Side::Input, &[3], &[1.0; 20]),
    ];
    for transfer in transfers {
        let mut gpu = plain().gpu(&adapter);
        transfer(&mut gpu).unwrap();
        gpu.context.drops_transfers.store(true, std::sync::atomic::Ordering::Relaxed);
        assert!(matches!(transfer(&mut gpu), Err(Error::Device(why)) if why.contains("dropped a transfer")));
    }
}

#[test]
fn staging_buffers_are_few_and_small_whatever_the_threads_and_the_batch() {
    let Some(adapter) = testing::adapter() else { return };
    let case = plain();
    let mut gpu = with_threads(32, || case.gpu(&adapter));
    assert_eq!(gpu.uploaders.len(), 32);
    // The default batch at dim 128, and then one that is a submission's work many times over.
    let room = Needs { upload_bytes: 2_800_000, tiles: 5000, work: 2_500_000_000, ..gpu.layout.room };
    let usual = Layout { room, ..gpu.layout };
    assert!(usual.steps_per_submission() == 4 && usual.staging_bytes() < 64 << 20 && usual.parts(room.work) == 1);
    let heavy = Layout { room: Needs { work: 95_000_000_000, ..room }, ..gpu.layout };
    assert_eq!((heavy.steps_per_submission(), heavy.parts(heavy.room.work)), (1, 10));

    // Far more builders than staging buffers.
    gpu.layout.work_per_submission = gpu.layout.room.work;
    gpu.workspace = None;
    assert!(case.run(&mut gpu, 15) == case.run(&mut case.gpu(&adapter), 15));
    assert_eq!(gpu.workspace.unwrap().1.len(), 4);
}

/// With a workspace that the first step outgrows.
fn cramped(case: &Case, adapter: &wgpu::Adapter) -> Gpu {
    let mut gpu = case.gpu(adapter);
    gpu.layout.room.slots = [8, 8];
    gpu.workspace = Some(gpu.new_workspace().unwrap());
    gpu
}

#[test]
fn a_workspace_grows_only_within_the_budget_and_the_matrices() {
    let Some(adapter) = testing::adapter() else { return };
    let case = Case::new(30, 6000, |settings| (settings.dim, settings.batch_size) = (20, Some(300)));
    let mut grown = cramped(&case, &adapter);
    assert!(case.run(&mut grown, 5) == case.run(&mut case.gpu(&adapter), 5));
    assert_eq!(grown.workspace.unwrap().0.pages[0][0].slots, 0..30);

    let mut limited = cramped(&case, &adapter);
    limited.budget.allowed = Some(Size(limited.layout.bytes()));
    assert!(matches!(take(&mut limited, &case, 0..5), Err(Error::TooBig(why)) if why.contains("gpu-memory allows")));

    let mut integrated = cramped(&case, &adapter);
    integrated.budget.shared_memory = Some(integrated.layout.bytes());
    assert!(matches!(take(&mut integrated, &case, 0..5), Err(Error::TooBig(why)) if why.contains("can spare")));
}

#[test]
fn a_failed_allocation_is_an_error_that_says_what_to_change() {
    let Some(adapter) = testing::adapter() else { return };
    let case = plain();
    let gpu = case.gpu(&adapter);
    // The matrices, the workspace and the staging buffers, in that order.
    for (successes, advice) in [(0, "it has room for about"), (1, "it has room for about"), (2, "Resizable BAR")] {
        *gpu.context.failing_allocations.lock().unwrap() = [vec![true], vec![false; successes]].concat();
        assert!(matches!(gpu.for_trial(Work::Tiles(&case.plan())), Err(Error::TooBig(why)) if why.contains(advice)));
    }
    let mut growing = cramped(&case, &adapter);
    growing.context.failing_allocations.lock().unwrap().push(true);
    assert!(matches!(take(&mut growing, &case, 0..5), Err(Error::TooBig(why)) if why.contains("it has room for")));
}

#[test]
fn a_dropped_step_or_part_of_one_is_an_error() {
    let Some(adapter) = testing::adapter() else { return };
    let case = plain();
    let work = case.gpu(&adapter).layout.room.work;
    // By step 9, a staging buffer holds the results of an earlier step.
    for (work_per_submission, step, part) in [(work, 0, 0), (work, 9, 0), (work / 4, 9, 0), (work / 4, 9, 1)] {
        let options = Options { work_per_submission: Some(work_per_submission), ..Options::default() };
        let mut gpu = case.gpu_with(&adapter, options);
        gpu.faults.dropped = Some((step, part));
        let expected = format!("dropped step {}", step + 1);
        assert!(matches!(take(&mut gpu, &case, 0..12), Err(Error::Device(why)) if why.contains(&expected)));
    }
}

#[test]
fn a_lost_device_is_an_error() {
    let Some(adapter) = testing::adapter() else { return };
    let case = plain();
    for step in [0, 13] {
        let mut gpu = case.gpu(&adapter);
        gpu.faults.lost_at = Some(step);
        assert!(matches!(take(&mut gpu, &case, 0..20), Err(Error::Device(why)) if why.contains("failed")));
        assert!(matches!(gpu.read(Side::Input, 0..1), Err(Error::Device(_))));
    }
}

/// A device whose arithmetic is off by a factor.
struct Miscalculating(Gpu, f32);

impl Backend for Miscalculating {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        self.0.write(side, first, values)
    }

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        Ok(self.0.read(side, rows)?.iter().map(|value| value * self.1).collect())
    }

    fn pace(&self, work: Work, step: u64) -> Pace {
        self.0.pace(work, step)
    }

    fn take_steps(&mut self, work: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
        self.0.take_steps(work, steps)
    }
}

#[test]
fn the_trial_step_passes_a_sound_device_and_refuses_a_wrong_one() {
    let Some(adapter) = testing::adapter() else { return };
    let extremes: [fn(&mut Settings); 4] = [
        |settings| settings.dim = 1,
        |settings| (settings.dim, settings.precision) = (300, Precision::F16),
        |settings| (settings.model, settings.precision) = (Method::Sent2vec, Precision::F16),
        |settings| (settings.dim, settings.negatives, settings.window, settings.damping) = (2048, 100, 50, false),
    ];
    let folder = std::env::temp_dir();
    for case in family(40, 50, 20).chain(extremes.map(|change| Case::new(40, 50, change))) {
        let tried = agreement::try_gpu(&case.gpu(&adapter), "it", Work::Tiles(&case.plan()), &folder);
        assert!(tried.is_ok(), "{tried:?} for {:?}", case.settings);
    }

    let case = plain();
    let gpu = case.gpu(&adapter);
    for factor in [1.01, f32::NAN] {
        let check =
            |trial: Work| agreement::check_trial(&mut Miscalculating(gpu.for_trial(trial)?, factor), "it", trial);
        let tried = agreement::with_trial(Work::Tiles(&case.plan()), 96, &folder, check);
        assert!(matches!(tried, Err(Error::Device(why)) if why.contains("differs from the CPU's")));
    }
}

#[test]
fn timing_changes_nothing_and_names_each_stage() {
    let Some(adapter) = testing::adapter() else { return };
    let case = plain();
    let mut timed = case.gpu(&adapter);
    timed.timeline = Some(Timeline::default());
    assert!(case.run(&mut timed, 10) == case.run(&mut case.gpu(&adapter), 10));
    rounds::run_all(&mut timed, Work::Tiles(&case.plan()), 10..12).unwrap();
    let names: Vec<String> = timed.timeline.unwrap().stages().into_iter().map(|(name, _)| name).collect();
    let has_clock = adapter.features().contains(wgpu::Features::TIMESTAMP_QUERY);
    assert_eq!(names.starts_with(&["upload", "prepare", "fused", "apply"].map(String::from)), has_clock, "{names:?}");
}
