//! Opening a back end and giving it its first values.

use rand::Rng;
use rayon::prelude::*;

use crate::backend::cpu::Cpu;
use crate::backend::gpu::{Allowance, Gpu};
use crate::backend::{Backend, Shape};
use crate::batch::{Plan, Side};
use crate::random::{Key, Purpose};
use crate::settings::{Device, RunOptions};
use crate::{Error, Result, simd};

/// The in-place step adds a tile's sum undamped, and was seen to diverge from a heat of about 6.
const IN_PLACE_HEAT: f64 = 3.5;

pub struct Opened {
    pub backend: Box<dyn Backend>,
    pub device: String,
    pub synchronous: bool,
}

pub fn open(run: &RunOptions, adapter: Option<&wgpu::Adapter>, shape: Shape, plan: &Plan) -> Result<Opened> {
    if let Some(adapter) = adapter {
        let info = adapter.get_info();
        match Gpu::new(adapter, shape, plan, Allowance { memory: run.gpu_memory, binding: None }) {
            Ok(gpu) => {
                tracing::info!("training on {} through {}", info.name, info.backend);
                return Ok(Opened { backend: Box::new(gpu), device: info.name, synchronous: true });
            }
            Err(error @ (Error::TooBig(_) | Error::Device(_))) if run.device == Device::Auto => tracing::warn!("using the CPU, since {error}"),
            Err(error) => return Err(error),
        }
    }
    let level = simd::level(run.simd)?;
    let too_hot = !run.reproducible && plan.tile_heat() > IN_PLACE_HEAT;
    if too_hot {
        tracing::info!("with this rate, window, negatives and sample, only the synchronous step is stable");
    }
    let synchronous = run.reproducible || too_hot;
    let cpu = Cpu::new(shape, level, synchronous)?;
    let step = if synchronous { "reproducibly" } else { "in place" };
    tracing::info!("training on the CPU {step} ({}, threads: {})", simd::name(level), rayon::current_num_threads());
    Ok(Opened { backend: Box::new(cpu), device: "cpu".into(), synchronous })
}

/// Draws W uniformly from ±1/dim, each row from its own key. C stays zero.
pub fn randomise(backend: &mut dyn Backend, shape: &Shape, seed: u64) -> Result<()> {
    let key = Key::new(seed, Purpose::Start);
    let unit = 1.0 / (shape.dim as f32 * 2f32.powi(31));
    let mut values = Vec::new();
    for rows in shape.pieces(Side::Input) {
        values.resize(rows.len() * shape.dim, 0.0);
        values.par_chunks_mut(shape.dim).zip(rows.clone()).for_each(|(values, row)| {
            let mut generator = key.with(row as u64).generator();
            values.fill_with(|| generator.next_u32() as i32 as f32 * unit);
        });
        backend.write(Side::Input, rows.start, &values)?;
    }
    Ok(())
}
