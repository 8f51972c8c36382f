//! Timing each stage of training on a generated corpus. Not a stable interface.

mod workload;

use std::ops::ControlFlow;
use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;

use crate::basics::error::{Error, Result};
use crate::basics::simd;
use crate::config::{Config, Precision, Side};
use crate::engine::backend::cpu::StepKind;
use crate::engine::backend::gpu::{Census, Feeder, Gpu, Options, Path, Timeline};
use crate::engine::backend::{Backend, agreement, rounds};
use crate::engine::batch::{Plan, Work};
pub use workload::Workload;

/// Speeds are in corpus words a second, before subsampling.
#[derive(Debug, Serialize)]
pub struct Timings {
    pub processor: String,
    pub simd: &'static str,
    /// That of the CPU's rows.
    pub precision: Precision,
    pub threads: usize,
    pub vocabulary: usize,
    pub dim: usize,
    pub batch_size: usize,
    pub kept_share: f64,
    pub tokenise_bytes_per_second_per_core: f64,
    pub build_words_per_second_per_core: f64,
    /// On all threads at once.
    pub build_words_per_second: f64,
    pub words_per_step: f64,
    /// What a corpus word costs a GPU.
    pub counted: Census,
    pub kernel_words_per_second_per_core: f64,
    pub in_place_words_per_second: f64,
    pub reproducible_words_per_second: f64,
    /// On the path that training takes.
    pub gpu: Option<GpuTimings>,
    /// On the general path, where training takes the fused one.
    pub gpu_general: Option<GpuTimings>,
    /// Whether a step on each of the two gave the same bytes. No graphics API promises that.
    pub paths_give_same_bytes: Option<bool>,
    /// With `tune`, the speed with each of some constants changed.
    pub tuning: Vec<(String, f64)>,
}

#[derive(Debug, Serialize)]
pub struct GpuTimings {
    pub name: String,
    pub software: bool,
    /// `fused` or `general`.
    pub path: &'static str,
    /// In a step.
    pub dispatches: usize,
    pub passes: usize,
    /// The largest relative difference from the CPU in one step's loss and changes.
    pub difference: f64,
    /// A CRC-32 of both matrices after that step.
    pub digest: u32,
    pub words_per_second: f64,
    /// Each stage's name and seconds in a step, where the device has timestamps.
    pub stages: Vec<(String, f64)>,
    pub idle_share: Option<f64>,
}

/// Gives each stage about `seconds`, on `tokens` Zipf words over `vocabulary`.
pub fn run(config: &Config, vocabulary: u64, tokens: u64, seconds: f64) -> Result<Timings> {
    run_with(config, vocabulary, tokens, seconds, false)
}

/// With `tune`, a GPU is also timed with other values of the constants that only a card can settle.
pub fn run_with(config: &Config, vocabulary: u64, tokens: u64, seconds: f64, tune: bool) -> Result<Timings> {
    config.check_ranges()?;
    config.check_combination()?;
    if !config.settings.model.predicts() || config.settings.model.has_documents() || config.settings.model.has_labels()
    {
        return Err(Error::Setting(format!(
            "model is {}, but bench times only the models that predict words from words, such as skipgram",
            config.settings.model
        )));
    }
    let adapter = crate::device::choose(&config.run.device)?;
    let level = config.run.simd.level()?;
    config.run.thread_pool()?.install(|| {
        let workload = Workload::new(config, vocabulary, tokens)?;
        let plan = workload.plan();
        let time_path = |path| adapter.as_ref().map(|adapter| time_gpu(adapter, path, &workload, seconds)).transpose();
        let gpu = time_path(Path::Fused)?;
        let has_choice = gpu.as_ref().is_some_and(|gpu| gpu.path == Path::Fused.name());
        let gpu_general = if has_choice { time_path(Path::General)? } else { None };
        let to_tune = if tune { adapter.as_ref() } else { None };
        let tuned = to_tune.map(|adapter| time_constants(adapter, &workload, seconds));
        let builders = (0..rayon::current_num_threads()).into_par_iter().with_max_len(1);
        let build_words_per_second = builders.map(|_| per_second(seconds, workload.builder())).sum::<Result<_>>()?;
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
            precision: workload.precision(),
            threads: rayon::current_num_threads(),
            vocabulary: workload.shape.rows[1],
            dim: workload.shape.dim,
            batch_size: plan.batch_size,
            kept_share: plan.kept_share(),
            tokenise_bytes_per_second_per_core: per_second(seconds, workload.tokeniser()?)?,
            build_words_per_second_per_core: per_second(seconds, workload.builder())?,
            build_words_per_second,
            words_per_step: tokens as f64 / plan.steps_per_epoch as f64,
            counted: Feeder::new(Work::Tiles(&plan))?.census(Work::Tiles(&plan), 0)?,
            kernel_words_per_second_per_core: per_second(seconds, workload.kernel()?)?,
            in_place_words_per_second: speed(&mut workload.cpu(StepKind::InPlace)?, &plan, seconds)?,
            reproducible_words_per_second: speed(&mut workload.cpu(StepKind::Synchronous)?, &plan, seconds)?,
            paths_give_same_bytes: gpu.as_ref().zip(gpu_general.as_ref()).map(|(a, b)| a.digest == b.digest),
            gpu,
            gpu_general,
            tuning: tuned.transpose()?.unwrap_or_default(),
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

fn time_gpu(adapter: &wgpu::Adapter, path: Path, workload: &Workload, seconds: f64) -> Result<GpuTimings> {
    let name = adapter.get_info().name;
    let plan = &workload.plan();
    let work = Work::Tiles(plan);
    let options = Options { memory: workload.config.run.gpu_memory, path, ..Options::default() };
    let mut gpu = Gpu::new(adapter, workload.shape, work, options)?;

    // A few steps first, so that C is not zero.
    let mut cpu = workload.cpu_in_floats(StepKind::Synchronous)?;
    rounds::run_all(&mut cpu, work, 0..4)?;
    let difference = agreement::check_step(&mut gpu, &name, &mut cpu, work, 4)?;
    drop(cpu);
    let mut digest = crc32fast::Hasher::new();
    for side in Side::BOTH {
        for rows in workload.shape.pieces(side) {
            digest.update(bytemuck::cast_slice(&gpu.read(side, rows)?));
        }
    }

    // Timestamps need a pass for each dispatch, so the speed is measured without them.
    let words_per_second = speed(&mut gpu, plan, seconds)?;
    let (dispatches, passes) = (gpu.outline.dispatches.len(), gpu.outline.passes);
    gpu.timeline = Some(Timeline::default());
    speed(&mut gpu, plan, seconds)?;
    let timeline = gpu.timeline.take().unwrap_or_default();
    Ok(GpuTimings {
        name,
        software: crate::device::is_software(adapter),
        path: gpu.path().name(),
        dispatches,
        passes,
        difference,
        digest: digest.finalize(),
        words_per_second,
        stages: timeline.stages(),
        idle_share: timeline.idle(),
    })
}

fn time_constants(adapter: &wgpu::Adapter, workload: &Workload, seconds: f64) -> Result<Vec<(String, f64)>> {
    let usual = Options { memory: workload.config.run.gpu_memory, ..Options::default() };
    let mut trials = vec![("as it is".to_owned(), usual)];
    trials.push(("uploads in turn".into(), Options { uploads_in_turn: true, ..usual }));
    for changes in [0, 2, 8] {
        trials.push((format!("{changes} rows of changes"), Options { own_changes: Some(changes), ..usual }));
    }
    for billions in [2, 40] {
        let work_per_submission = Some(billions * 1_000_000_000);
        trials.push((format!("{billions} GFLOP in a submission"), Options { work_per_submission, ..usual }));
    }
    let plan = workload.plan();
    let time = |(name, options)| {
        let mut gpu = Gpu::new(adapter, workload.shape, Work::Tiles(&plan), options)?;
        workload.start(&mut gpu)?;
        Ok((name, speed(&mut gpu, &plan, seconds)?))
    };
    trials.into_iter().map(time).collect()
}
