//! Choosing where a run trains, and opening a back end there.

use std::time::Instant;

use crate::basics::error::{Error, Result};
use crate::basics::ranks::Ranks;
use crate::basics::simd;
use crate::config::{Config, Device, Precision, RunOptions, Size, thread_pool};
use crate::engine::backend::cpu::{Cpu, HostMatrices, StepKind};
use crate::engine::backend::gpu::{Gpu, Options, Paged};
use crate::engine::backend::replicas::{Merging, Replica, Replicas};
use crate::engine::backend::{Backend, ListedRows, agreement, rounds};
use crate::engine::batch::{Plan, Work};

/// Where one replica is to train.
pub struct Place {
    /// `None` for the CPU.
    adapter: Option<wgpu::Adapter>,
    /// Whether firth may take the CPU instead.
    is_automatic: bool,
}

/// The kept tokens times their dims, over all epochs, that a CPU trains in the seconds that a GPU takes to get ready.
const SMALL_JOB: u64 = 1_000_000_000;
/// A guess, for a classifier, whose batches count texts.
const TOKENS_PER_TEXT: u64 = 100;
/// How many times as fast the CPU must be to be preferred, so that a job keeps its device from run to run.
const CPU_MARGIN: f64 = 2.0;
const SECONDS_TIMED: f64 = 0.3;
const MOST_STEPS_TIMED: u64 = 100;

impl Place {
    fn is_cpu(&self) -> bool {
        self.adapter.is_none()
    }

    /// Whether that is sure before anything is timed.
    pub fn takes_cpu_for(&self, work: Work) -> bool {
        let size = work.steps().saturating_mul((work.batch_size() * work.settings().dim) as u64);
        let size = if work.settings().model.has_labels() { size.saturating_mul(TOKENS_PER_TEXT) } else { size };
        self.is_cpu() || self.is_automatic && size < SMALL_JOB
    }
}

/// A place for each replica of this rank.
pub fn choose(config: &Config, ranks: Ranks) -> Result<Vec<Place>> {
    let (model, entries) = (config.settings.model, config.run.device.entries());
    if !model.predicts() && (entries.len() > 1 || ranks.count > 1) {
        return Err(Error::Setting(format!(
            "model {model} trains on one device in one process, since only the predictive models have replicas"
        )));
    }
    if model.has_labels() && (entries.len() > 1 || ranks.count > 1) {
        return Err(Error::Setting("a classifier trains on one device in one process".into()));
    }
    if !model.takes_steps() {
        if !matches!(entries, [Device::Auto | Device::Cpu]) {
            tracing::info!("model {model} always runs on the CPU");
        }
        return Ok(Vec::new());
    }
    if config.settings.precision == Precision::I16 {
        if !entries.iter().all(|entry| matches!(entry, Device::Auto | Device::Cpu)) {
            return Err(Error::Setting(
                "precision i16 is for the CPU; set device to cpu, or precision to f32 or f16".into(),
            ));
        }
        let places = if ranks.count > 1 { 1 } else { entries.len() };
        return Ok((0..places).map(|_| Place { adapter: None, is_automatic: false }).collect());
    }
    let place = |(nth, entry): (usize, &Device)| {
        Ok(Place { adapter: crate::device::choose_nth(entry, nth)?, is_automatic: *entry == Device::Auto })
    };
    if ranks.count > 1 {
        return Ok(vec![place((ranks.own_on_host, &entries[ranks.own_on_host % entries.len()]))?]);
    }
    entries.iter().enumerate().map(place).collect()
}

pub struct Opened<B> {
    pub backend: B,
    /// `cpu`, or the adapter's name.
    pub device: String,
    pub synchronous: bool,
}

/// One back end, with what the log and the check of memory need.
struct Single {
    opened: Opened<Box<dyn ListedRows>>,
    description: String,
    is_on_host: bool,
}

/// `fixed_point` counts only if the run is on the CPU. `was_on_cpu` is known of a run that is resumed.
pub fn open_one<'a>(
    run: &RunOptions,
    place: &Place,
    work: Work,
    fixed_point: bool,
    was_on_cpu: Option<bool>,
) -> Result<Opened<Box<dyn Backend + 'a>>> {
    let mut single = if place.takes_cpu_for(work) || place.is_automatic && was_on_cpu == Some(true) {
        if !place.is_cpu() {
            let why = if place.takes_cpu_for(work) { "the job is small" } else { "the run began there" };
            tracing::info!("using the CPU, since {why}; --device gpu overrules that");
        }
        open_cpu(run, work, fixed_point)?
    } else {
        open(run, place, work, fixed_point)?
    };
    if place.is_automatic && single.opened.device != "cpu" && was_on_cpu.is_none() {
        single = faster_of(single, run, work, fixed_point)?;
    }
    let Single { opened: Opened { backend, device, synchronous }, description, .. } = single;
    tracing::info!("training on {description}");
    Ok(Opened { backend, device, synchronous })
}

/// The CPU, if it takes some of the run's own steps much sooner than `gpu`.
fn faster_of(mut gpu: Single, run: &RunOptions, work: Work, fixed_point: bool) -> Result<Single> {
    // Only a step of tiles leaves matrices of zeros as they are.
    let Work::Tiles(_) = work else { return Ok(gpu) };
    // The host may have no room for a second model.
    let Ok(mut cpu) = open_cpu(run, work, fixed_point) else { return Ok(gpu) };
    let on_gpu = seconds_per_step(gpu.opened.backend.as_mut(), work)?;
    let ratio = on_gpu / seconds_per_step(cpu.opened.backend.as_mut(), work)?;
    tracing::debug!("the CPU is {ratio:.2} times as fast as {}", gpu.opened.device);
    if ratio < CPU_MARGIN {
        return Ok(gpu);
    }
    let name = gpu.opened.device;
    tracing::info!("using the CPU, since it is {ratio:.0} times as fast here as {name}; --device gpu overrules that");
    drop((gpu.opened.backend, cpu));
    open_cpu(run, work, fixed_point)
}

/// By the quickest round, since the first ones wait for memory and for caches.
fn seconds_per_step(backend: &mut dyn Backend, work: Work) -> Result<f64> {
    let (clock, mut best, mut length) = (Instant::now(), f64::INFINITY, 1);
    let mut end = work.steps();
    while end > 0 && length <= MOST_STEPS_TIMED && (length <= 2 || clock.elapsed().as_secs_f64() < SECONDS_TIMED) {
        let (steps, start) = (end.saturating_sub(length)..end, Instant::now());
        end = steps.start;
        let taken = rounds::run_all(backend, work, steps)?.len();
        best = best.min(start.elapsed().as_secs_f64() / taken as f64);
        length *= 2;
    }
    Ok(best)
}

/// In a shorter run, the progress that merges lose is not made up.
const FEWEST_TOKENS_PER_WORD: u64 = 500;

pub fn open_replicas<'a>(
    run: &RunOptions,
    places: &[Place],
    ranks: Ranks,
    plan: &'a Plan<'a>,
    merging: Merging,
) -> Result<Opened<Box<dyn Backend + 'a>>> {
    let work = Work::Tiles(plan);
    let (mut replicas, mut devices, mut descriptions) = (Vec::new(), Vec::new(), Vec::new());
    let mut all_synchronous = true;
    // Each rank also keeps its share of the rows as they were last merged.
    let mut copies_on_host = 1.0 / ranks.count as f64;
    for place in places {
        let threads = (rayon::current_num_threads() / places.len()).max(1);
        let pool = (places.len() > 1).then(|| thread_pool(threads)).transpose()?;
        let Single { opened, description, is_on_host } = match &pool {
            Some(pool) => pool.install(|| open(run, place, work, false))?,
            None => open(run, place, work, false)?,
        };
        replicas.push(Replica::new(opened.backend, pool));
        devices.extend(ranks.gather_text(&opened.device));
        descriptions.extend(ranks.gather_text(&description));
        all_synchronous &= ranks.all(opened.synchronous);
        copies_on_host += f64::from(is_on_host);
    }
    HostMatrices::check_room(&work.shape(), copies_on_host * ranks.count_on_host as f64)?;

    let count = devices.len();
    let backend = Replicas::new(plan, ranks, replicas, merging)?;
    let on_ranks = if ranks.count > 1 { ", one for each rank," } else { "" };
    tracing::info!("training {count} replicas{on_ranks} on {}", distinct(descriptions).join(" and "));
    let (merges, round_tokens) = (backend.pacing.rounds(), merging.round_tokens);
    tracing::info!("they merge {merges} times, after up to about {round_tokens} kept tokens each");
    if let Some(factor) = merging.rate_factor.filter(|&factor| factor != 1.0) {
        tracing::info!(
            "they take {factor} times the rate, since merges average their progress; with merge-every they do not"
        );
    }
    let is_on_gpus = places.iter().all(|place| !place.is_cpu());
    if let Some(why) = why_one_is_faster(plan, ranks, count, merges, is_on_gpus) {
        tracing::warn!("these {count} replicas will probably be slower than one device, since {why}");
    }
    let tokens_per_word = plan.steps() * plan.batch_size as u64 / plan.rows()[1].max(1) as u64;
    if tokens_per_word < FEWEST_TOKENS_PER_WORD {
        tracing::warn!(
            "with only {tokens_per_word} kept tokens for each word, replicas may score well below one device; \
             raise epochs, or use one device"
        );
    }
    Ok(Opened { backend: Box::new(backend), device: distinct(devices).join(" and "), synchronous: all_synchronous })
}

/// By a rough estimate of the seconds that they save, and of those that they spend on merges.
fn why_one_is_faster(plan: &Plan, ranks: Ranks, replicas: usize, merges: usize, is_on_gpus: bool) -> Option<String> {
    /// Kept tokens times their dims in a second, on a fast card and on a core.
    const GPU_SPEED: f64 = 2e10;
    const CORE_SPEED: f64 = 2e8;
    /// Bytes in a second, through a host and over a network.
    const HOST_LINK: f64 = 4e9;
    const NETWORK_LINK: f64 = 1e9;
    if !is_on_gpus && ranks.count == 1 {
        return Some("they share the cores that it would have alone".into());
    }
    let (dim, tokens) = (plan.settings.dim as f64, plan.steps() as f64 * plan.batch_size as f64);
    let speed = if is_on_gpus { GPU_SPEED } else { CORE_SPEED * rayon::current_num_threads() as f64 };
    let saved = tokens * dim / speed * (1.0 - 1.0 / replicas as f64);
    // A token touches about three rows. Each goes both ways, at two bytes a value.
    let rows = (merges as f64 * plan.rows().iter().sum::<usize>() as f64).min(3.0 * tokens);
    let spent = 4.0 * rows * dim / if ranks.count > ranks.count_on_host { NETWORK_LINK } else { HOST_LINK };
    (spent > saved).then(|| format!("merging may take {:.1} times the time that they save", spent / saved))
}

fn distinct(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names.dedup();
    names
}

fn open(run: &RunOptions, place: &Place, work: Work, fixed_point: bool) -> Result<Single> {
    let Some(adapter) = &place.adapter else { return open_cpu(run, work, fixed_point) };
    match open_gpu(run, adapter, place.is_automatic, work) {
        Err(error @ (Error::TooBig(_) | Error::Device(_))) if place.is_automatic => {
            tracing::warn!("using the CPU, since {error}");
            open_cpu(run, work, fixed_point)
        }
        other => other,
    }
}

fn open_gpu(run: &RunOptions, adapter: &wgpu::Adapter, is_automatic: bool, work: Work) -> Result<Single> {
    let info = adapter.get_info();
    let options = Options { memory: run.gpu_memory, ..Options::default() };
    let mut description = format!("{} through {}", info.name, info.backend);
    let (backend, is_on_host): (Box<dyn ListedRows>, _) = match (Gpu::new(adapter, work.shape(), work, options), work) {
        (Ok(gpu), _) => {
            agreement::try_gpu(&gpu, &info.name, work, &run.temp_folder())?;
            (Box::new(gpu), crate::device::share_of_host(&info, 0).is_some())
        }
        (Err(Error::TooBig(why)), Work::Tiles(plan)) => {
            let Some(paged) = Paged::new(adapter, plan, options)? else { return Err(Error::TooBig(why)) };
            let cold_percent = 100.0 * paged.cold_share;
            if is_automatic && !paged.is_likely_to_beat(rayon::current_num_threads()) {
                return Err(Error::TooBig(format!(
                    "paging {cold_percent:.0}% of the rows in use would probably be slower (--device gpu tries it), and {why}"
                )));
            }
            agreement::try_gpu(&paged.gpu, &info.name, work, &run.temp_folder())?;
            description += &format!(
                ", with {} there and the rare rows paged from the host ({cold_percent:.1}% of all uses){}",
                Size::rounded(paged.bytes_on_device()),
                if is_automatic { ", which is probably faster than the CPU" } else { "" }
            );
            (Box::new(paged), true)
        }
        (Err(error), _) => return Err(error),
    };
    Ok(Single { opened: Opened { backend, device: info.name, synchronous: true }, description, is_on_host })
}

fn open_cpu(run: &RunOptions, work: Work, fixed_point: bool) -> Result<Single> {
    let level = run.simd.level()?;
    let kind = match work {
        _ if run.reproducible => StepKind::Synchronous,
        Work::Tiles(plan) if plan.suits_in_place() => StepKind::InPlace,
        Work::Tiles(_) => StepKind::Synchronous,
        Work::Cells(_) => StepKind::Synchronous,
    };
    let (cpu, numbers) = match work {
        Work::Tiles(plan) if fixed_point => {
            (Cpu::in_fixed_point(plan, level, kind)?, ", in 16-bit fixed point (precision i16)")
        }
        _ => (Cpu::new(work.shape(), level, kind)?, ""),
    };
    let synchronous = kind == StepKind::Synchronous;
    let step = if synchronous { "reproducibly" } else { "in place" };
    Ok(Single {
        opened: Opened { backend: Box::new(cpu), device: "cpu".into(), synchronous },
        description: format!(
            "the CPU {step} ({}, threads: {}){numbers}",
            simd::name(level),
            rayon::current_num_threads()
        ),
        is_on_host: true,
    })
}
