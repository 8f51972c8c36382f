//! W and C in the host's memory, with their rows read and written as floats.

use std::ops::Range;

use fearless_simd::Level;
use rayon::prelude::*;

use super::format::Format;
use super::matrix::{Matrix, ReadRows, leave_fixed_point, stride_for};
use super::prefetch::Intent;
use crate::basics::error::{Error, Result};
use crate::basics::memory::host_memory;
use crate::basics::simd::{dispatch, largest_entry};
use crate::config::{Shape, Side, Size};
use crate::engine::backend::advice;

/// Rows that a thread reads or writes at once.
const ROWS_PER_TASK: usize = 1024;
/// Scattered rows are asked for this many ahead.
const AHEAD: usize = 8;

pub struct HostMatrices {
    pub(super) matrices: [Matrix; 2],
    pub(super) shape: Shape,
}

impl HostMatrices {
    /// All zero. Rows take memory only once they are written.
    pub fn new(shape: Shape) -> Result<Self> {
        Self::in_formats(shape, [shape.precision.into(); 2])
    }

    pub(super) fn in_formats(shape: Shape, formats: [Format; 2]) -> Result<Self> {
        Self::check_room(&shape, 1.0)?;
        let matrix =
            |side: usize| Matrix::new(shape.rows[side], shape.dim, formats[side]).map_err(|_| too_big(&shape, 1.0));
        Ok(Self { matrices: [matrix(0)?, matrix(1)?], shape })
    }

    /// Refuses a model of which the host cannot hold this many copies.
    pub fn check_room(shape: &Shape, copies: f64) -> Result<()> {
        if bytes(shape, copies) > host_memory() { Err(too_big(shape, copies)) } else { Ok(()) }
    }

    pub fn read(&self, side: Side, rows: Range<usize>) -> Vec<f32> {
        self.read_each(side, rows.len(), |index| rows.start + index)
    }

    pub fn read_listed(&self, side: Side, rows: &[u32]) -> Vec<f32> {
        self.read_each(side, rows.len(), |index| rows[index] as usize)
    }

    pub fn write(&mut self, side: Side, first: usize, values: &[f32]) {
        self.write_each(side, |index| first + index, values);
    }

    /// The rows must ascend.
    pub fn write_listed(&mut self, side: Side, rows: &[u32], values: &[f32]) {
        self.write_each(side, |index| rows[index] as usize, values);
    }

    pub(super) fn format(&self, side: Side) -> Format {
        self.matrices[side as usize].format()
    }

    fn read_each(&self, side: Side, len: usize, row_at: impl Fn(usize) -> usize + Sync) -> Vec<f32> {
        let matrix = &self.matrices[side as usize];
        let mut values = vec![0.0; len * self.shape.dim];
        values.par_chunks_mut(ROWS_PER_TASK * self.shape.dim).enumerate().for_each(|(task, values)| {
            dispatch!(Level::new(), simd => {
                for (index, values) in (task * ROWS_PER_TASK..).zip(values.chunks_mut(self.shape.dim)) {
                    matrix.cache_lines(row_at((index + AHEAD).min(len - 1))).fetch(Intent::Read);
                    matrix.read(simd, row_at(index), values);
                }
            });
        });
        values
    }

    fn write_each(&mut self, side: Side, row_at: impl Fn(usize) -> usize + Sync, values: &[f32]) {
        if self.format(side).grid().is_some_and(|grid| largest_entry(values) >= grid.range()) {
            leave_fixed_point(&mut self.matrices);
        }
        let dim = self.shape.dim;
        let mut rest = self.matrices[side as usize].slab();
        let mut tasks = Vec::new();
        for (task, values) in values.chunks(ROWS_PER_TASK * dim).enumerate() {
            let first = task * ROWS_PER_TASK;
            let last = first + values.len() / dim - 1;
            tasks.push((first, last, rest.take_until(row_at(last) + 1), values));
        }
        tasks.into_par_iter().for_each(|(first, last, slab, values)| {
            let rows = slab.into_cells();
            dispatch!(Level::new(), simd => {
                for (index, values) in (first..).zip(values.chunks(dim)) {
                    rows.cache_lines(row_at((index + AHEAD).min(last))).fetch(Intent::Write);
                    rows.write(simd, row_at(index), values);
                }
            });
        });
    }
}

fn bytes(shape: &Shape, copies: f64) -> u64 {
    let one_copy = shape.rows.iter().sum::<usize>() * stride_for(shape.dim) * shape.precision.bytes();
    (one_copy as f64 * copies) as u64
}

fn too_big(shape: &Shape, copies: f64) -> Error {
    let memory = host_memory();
    Error::TooBig(format!(
        "the model needs {}{}, but this machine has {} of memory; {}",
        Size::rounded(bytes(shape, copies)),
        if copies > 1.0 { " with its replicas" } else { "" },
        Size::rounded(memory),
        advice::to_fit(shape, memory / 10 * 9, |shape| bytes(shape, copies))
    ))
}
