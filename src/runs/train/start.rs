//! Opening a back end and giving it its first values.

use rand::Rng;
use rayon::prelude::*;

use crate::basics::error::{Error, Result};
use crate::basics::random::{Key, Purpose};
use crate::basics::simd;
use crate::config::{Device, Resolved, RunOptions, Shape, Side};
use crate::engine::backend::cpu::{Cpu, StepKind};
use crate::engine::backend::gpu::{Gpu, Options};
use crate::engine::backend::{Backend, agreement};
use crate::engine::batch::Work;

pub struct Opened {
    pub backend: Box<dyn Backend>,
    pub device: String,
    pub synchronous: bool,
}

pub fn open(run: &RunOptions, adapter: Option<&wgpu::Adapter>, work: Work) -> Result<Opened> {
    let shape = work.shape();
    if let Some(adapter) = adapter {
        let info = adapter.get_info();
        let open_gpu = || {
            let gpu = Gpu::new(adapter, shape, work, Options { memory: run.gpu_memory, ..Options::default() })?;
            agreement::try_gpu(&gpu, &info.name, work, &run.temp_folder())?;
            Ok(gpu)
        };
        match open_gpu() {
            Ok(gpu) => {
                tracing::info!("training on {} through {}", info.name, info.backend);
                return Ok(Opened { backend: Box::new(gpu), device: info.name, synchronous: true });
            }
            Err(error @ (Error::TooBig(_) | Error::Device(_))) if run.device == Device::Auto => {
                tracing::warn!("using the CPU, since {error}")
            }
            Err(error) => return Err(error),
        }
    }
    let level = run.simd.level()?;
    let kind = match work {
        _ if run.reproducible => StepKind::Synchronous,
        Work::Tiles(plan) if plan.suits_in_place() => StepKind::InPlace,
        Work::Tiles(_) => StepKind::Synchronous,
        Work::Cells(_) => StepKind::Synchronous,
    };
    let cpu = Cpu::new(shape, level, kind)?;
    let synchronous = kind == StepKind::Synchronous;
    let step = if synchronous { "reproducibly" } else { "in place" };
    tracing::info!("training on the CPU {step} ({}, threads: {})", simd::name(level), rayon::current_num_threads());
    Ok(Opened { backend: Box::new(cpu), device: "cpu".into(), synchronous })
}

/// Draws W uniformly, each row from its own key. C stays zero.
pub fn randomise(backend: &mut dyn Backend, shape: &Shape, settings: &Resolved) -> Result<()> {
    fill(backend, shape, Side::Input, |row, values| random_row(settings, row, values))
}

pub fn random_row(settings: &Resolved, row: usize, values: &mut [f32]) {
    let mut generator = Key::new(settings.seed, Purpose::Start).with(row as u64).generator();
    let unit = settings.start_width as f32 / (values.len() as f32 * 2f32.powi(31));
    values.fill_with(|| generator.next_u32() as i32 as f32 * unit);
}

/// Sets every row of a matrix, a piece at a time.
pub fn fill(
    backend: &mut dyn Backend,
    shape: &Shape,
    side: Side,
    row: impl Fn(usize, &mut [f32]) + Sync,
) -> Result<()> {
    let mut values = Vec::new();
    for rows in shape.pieces(side) {
        values.resize(rows.len() * shape.dim, 0.0);
        values.par_chunks_mut(shape.dim).zip(rows.clone()).for_each(|(values, id)| row(id, values));
        backend.write(side, rows.start, &values)?;
    }
    Ok(())
}
