//! Timing each stage of training on a generated corpus. Not a stable interface.

mod workload;

use std::ops::ControlFlow;
use std::time::Instant;

use serde::Serialize;

use crate::basics::error::{Error, Result};
use crate::basics::simd;
use crate::config::{Config, Side};
use crate::engine::backend::cpu::{Cpu, StepKind};
use crate::engine::backend::gpu::{Allowance, Gpu, Timeline};
use crate::engine::backend::{Backend, rounds};
use crate::engine::batch::{Plan, Work};
use crate::runs::train::randomise;
pub use workload::Workload;

/// The largest error allowed between the GPU's step and the CPU's, relative to the step.
const TOLERANCE: f64 = 1e-4;
/// A 16-bit row is rounded by about as much as a step moves it, and the two round at different moments.
const HALF_TOLERANCE: f64 = 2e-2;

/// Speeds are in corpus words a second, before subsampling.
#[derive(Debug, Serialize)]
pub struct Timings {
    pub processor: String,
    pub simd: &'static str,
    pub threads: usize,
    pub vocabulary: usize,
    pub dim: usize,
    pub batch_size: usize,
    pub kept_share: f64,
    pub tokenise_bytes_per_second_per_core: f64,
    pub build_words_per_second_per_core: f64,
    pub kernel_words_per_second_per_core: f64,
    pub in_place_words_per_second: f64,
    pub reproducible_words_per_second: f64,
    pub gpu: Option<GpuTimings>,
}

#[derive(Debug, Serialize)]
pub struct GpuTimings {
    pub name: String,
    pub software: bool,
    /// The largest relative difference from the CPU in one step's loss and changes.
    pub difference: f64,
    pub words_per_second: f64,
    /// Each stage's name and seconds in a step, where the device has timestamps.
    pub stages: Vec<(String, f64)>,
    pub idle_share: Option<f64>,
}

/// Gives each stage about `seconds`, on `tokens` Zipf words over `vocabulary`.
pub fn run(config: &Config, vocabulary: u64, tokens: u64, seconds: f64) -> Result<Timings> {
    config.check_ranges()?;
    config.check_combination()?;
    if !config.settings.model.predicts() || config.settings.model.has_documents() {
        return Err(Error::Setting(format!(
            "model is {}, but bench times skipgram, cbow and sent2vec",
            config.settings.model
        )));
    }
    let adapter = crate::device::choose(&config.run.device)?;
    let level = config.run.simd.level()?;
    config.run.thread_pool()?.install(|| {
        let workload = Workload::new(config, vocabulary, tokens)?;
        let plan = workload.plan();
        let gpu = adapter.map(|adapter| time_gpu(&adapter, &workload, &plan, seconds)).transpose()?;
        let system = sysinfo::System::new_with_specifics(
            sysinfo::RefreshKind::nothing().with_cpu(sysinfo::CpuRefreshKind::nothing()),
        );
        Ok(Timings {
            processor: system
                .as_ref()
                .ok()
                .and_then(|system| system.cpus().first())
                .map_or("unknown", |cpu| cpu.brand().trim())
                .to_owned(),
            simd: simd::name(level),
            threads: rayon::current_num_threads(),
            vocabulary: workload.shape.rows[1],
            dim: workload.shape.dim,
            batch_size: plan.batch_size,
            kept_share: plan.kept_share(),
            tokenise_bytes_per_second_per_core: per_second(seconds, workload.tokeniser()?)?,
            build_words_per_second_per_core: per_second(seconds, workload.builder())?,
            kernel_words_per_second_per_core: per_second(seconds, workload.kernel()?)?,
            in_place_words_per_second: speed(&mut workload.cpu(StepKind::InPlace)?, &plan, seconds)?,
            reproducible_words_per_second: speed(&mut workload.cpu(StepKind::Synchronous)?, &plan, seconds)?,
            gpu,
        })
    })
}

/// Repeats work that returns how much it did, after one round to warm up.
fn per_second(seconds: f64, mut work: impl FnMut() -> Result<u64>) -> Result<f64> {
    work()?;
    let (clock, mut done) = (Instant::now(), 0);
    while clock.elapsed().as_secs_f64() < seconds {
        done += work()?;
    }
    Ok(done as f64 / clock.elapsed().as_secs_f64())
}

fn speed(backend: &mut dyn Backend, plan: &Plan, seconds: f64) -> Result<f64> {
    let (clock, mut words) = (Instant::now(), 0);
    rounds::run(backend, Work::Tiles(plan), 0..plan.steps(), |round| {
        words += round.outcomes.iter().map(|outcome| outcome.words).sum::<u64>();
        if clock.elapsed().as_secs_f64() < seconds { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    Ok(words as f64 / clock.elapsed().as_secs_f64())
}

fn time_gpu(adapter: &wgpu::Adapter, workload: &Workload, plan: &Plan, seconds: f64) -> Result<GpuTimings> {
    let name = adapter.get_info().name;
    let mut gpu = Gpu::new(
        adapter,
        workload.shape,
        Work::Tiles(plan),
        Allowance { memory: workload.config.run.gpu_memory, ..Allowance::default() },
    )?;
    let difference = difference(&mut gpu, &mut workload.cpu(StepKind::Synchronous)?, workload, plan)?;
    let allowed = if workload.shape.precision.bytes() == 4 { TOLERANCE } else { HALF_TOLERANCE };
    if difference.is_nan() || difference > allowed {
        return Err(Error::Device(format!(
            "{name} computes a step that differs from the CPU's by {difference:.1e}, where {allowed:.0e} is allowed; try another driver"
        )));
    }
    // Timestamps slow the device a little, so the speed is measured without them.
    let words_per_second = speed(&mut gpu, plan, seconds)?;
    gpu.timeline = Some(Timeline::default());
    speed(&mut gpu, plan, seconds)?;
    let timeline = gpu.timeline.take().unwrap_or_default();
    Ok(GpuTimings {
        name,
        software: crate::device::is_software(adapter),
        difference,
        words_per_second,
        stages: timeline.stages(),
        idle_share: timeline.idle(),
    })
}

/// Takes the same step on both back ends from the same matrices, and compares what it did.
fn difference(gpu: &mut Gpu, cpu: &mut Cpu, workload: &Workload, plan: &Plan) -> Result<f64> {
    let shape = workload.shape;
    let take = |backend: &mut dyn Backend, steps| {
        let outcomes = rounds::run_all(backend, Work::Tiles(plan), steps)?;
        Ok::<f64, Error>(outcomes.iter().map(|outcome| outcome.loss).sum())
    };
    // A few steps first, so that C is not zero.
    randomise(cpu, &shape, plan.settings.seed)?;
    take(cpu, 0..4)?;
    let mut before = Vec::new();
    for side in Side::BOTH {
        for (piece, rows) in shape.pieces(side).enumerate() {
            let values = cpu.read(side, rows.clone())?;
            gpu.write(side, rows.start, &values)?;
            // The most frequent rows, which most of a step falls on.
            before.extend((piece == 0).then_some((side, rows, values)));
        }
    }
    let (gpu_loss, cpu_loss) = (take(gpu, 4..5)?, take(cpu, 4..5)?);
    let mut differences = vec![(gpu_loss / cpu_loss - 1.0).abs()];
    let distance = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>().sqrt();
    for (side, rows, old) in before {
        let expected = cpu.read(side, rows.clone())?;
        differences.push(distance(&gpu.read(side, rows)?, &expected) / distance(&expected, &old));
    }
    // `abs` puts any NaN at the top of the order.
    Ok(differences.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(f64::NAN))
}
