//! The CPU back end.

mod activation;
mod bags;
mod glove;
mod in_place;
mod kernel;
mod matrix;
mod prefetch;
mod product;
mod softmax;
mod synchronous;
mod worker;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use fearless_simd::Level;
use rayon::prelude::*;

use super::{Backend, Observer, Shape};
use crate::batch::{Batch, Side, Work};
use crate::settings::Size;
use crate::{Error, Result};
use matrix::Matrix;

pub struct Cpu {
    matrices: [Matrix; 2],
    shape: Shape,
    level: Level,
    synchronous: bool,
}

impl Cpu {
    pub fn new(shape: Shape, level: Level, synchronous: bool) -> Result<Self> {
        let (needed, memory) = (Self::bytes(&shape), host_memory());
        let too_big = || {
            let advice = super::advice(&shape, memory / 10 * 9, Self::bytes);
            Error::TooBig(format!(
                "the model needs {}, but this machine has {} of memory; {advice}",
                Size::rounded(needed),
                Size::rounded(memory)
            ))
        };
        if needed > memory {
            return Err(too_big());
        }
        let matrix = |rows| Matrix::new(rows, shape.dim, shape.precision).map_err(|_| too_big());
        Ok(Self { matrices: [matrix(shape.rows[0])?, matrix(shape.rows[1])?], shape, level, synchronous })
    }

    fn bytes(shape: &Shape) -> u64 {
        shape.rows.iter().map(|&rows| (rows * Matrix::stride_for(shape.dim) * shape.precision.bytes()) as u64).sum()
    }

    /// Runs a batch's tiles in place on this thread, and returns the summed loss.
    pub fn tiles_in_place(&mut self, batch: &Batch) -> f64 {
        in_place::tiles(self, &mut worker::Worker::default(), batch)
    }
}

impl Backend for Cpu {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        let matrix = &self.matrices[side as usize];
        values.par_chunks(self.shape.dim).enumerate().for_each(|(row, values)| matrix.write(first + row, values));
        Ok(())
    }

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        let matrix = &self.matrices[side as usize];
        let mut values = vec![0.0; rows.len() * self.shape.dim];
        values.par_chunks_mut(self.shape.dim).zip(rows).for_each(|(values, row)| matrix.read(row, values));
        Ok(values)
    }

    fn run(&mut self, work: Work, steps: Range<u64>, observe: &mut Observer) -> Result<()> {
        match work {
            Work::Tiles(plan) if self.synchronous => synchronous::run(self, plan, steps, observe),
            Work::Tiles(plan) => in_place::run(self, plan, steps, observe),
            Work::Cells(cells) => glove::run(self, cells, steps, observe),
        }
        Ok(())
    }
}

/// The machine's memory, or its container's where that is less. No limit where the platform does not say.
pub fn host_memory() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return u64::MAX };
    system.refresh_memory();
    system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
}

/// Scratch space for each thread of the current pool.
struct PerThread<T>(Vec<Padded<T>>);

/// Keeps neighbouring threads' scratch off each other's cache lines.
#[repr(align(128))]
struct Padded<T>(Mutex<T>);

impl<T: Default> PerThread<T> {
    fn new() -> Self {
        Self((0..rayon::current_num_threads()).map(|_| Padded(Mutex::default())).collect())
    }

    fn mine(&self) -> MutexGuard<'_, T> {
        self.0[rayon::current_thread_index().unwrap_or(0)].0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn all(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|state| state.0.get_mut().unwrap_or_else(PoisonError::into_inner))
    }
}
