//! Carrying scattered rows to and from the device. This may go on while steps run on other rows.

use std::sync::Arc;

use wgpu::Buffer;

use super::layout::Layout;
use super::matrices::{Matrices, store, widen};
use super::shaders::parameters::{Listed, TransferPass};
use super::shaders::{GATHER_LANES, GATHER_ROWS, Pipelines, Shader};
use super::{Gpu, budget};
use crate::basics::error::Result;
use crate::config::Side;
use crate::device::Context;

pub struct Carrier {
    context: Context,
    layout: Layout,
    pipelines: Arc<Pipelines>,
    matrices: Matrices,
    list: Buffer,
    carried: Buffer,
    readback: Buffer,
}

#[derive(Clone, Copy, Eq, PartialEq)]
enum Direction {
    Arriving,
    Leaving,
}

impl Carrier {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let Gpu { context, layout, .. } = gpu;
        let rows = layout.transfer_rows();
        let allocate = || Self {
            context: context.clone(),
            layout: *layout,
            pipelines: Arc::clone(&gpu.pipelines),
            matrices: gpu.matrices.clone(),
            list: context.storage("listed rows", rows * size_of::<Listed>()),
            carried: context.storage("carried rows", rows * layout.row_bytes()),
            readback: context.readback(rows * layout.row_bytes()),
        };
        let held = layout.bytes() - (rows * layout.row_bytes()) as u64;
        context.try_allocate(allocate).ok_or_else(|| budget::out_of_memory(context, layout, held))
    }

    /// The rows in one piece.
    pub fn capacity(&self) -> usize {
        self.layout.transfer_rows()
    }

    pub fn row_bytes(&self) -> usize {
        self.layout.row_bytes()
    }

    pub fn read(&mut self, side: Side, rows: &[u32]) -> Result<Vec<f32>> {
        let Self { context, layout, .. } = &*self;
        let mut values = vec![0.0; rows.len() * layout.variant.dim];
        for (rows, values) in rows.chunks(self.capacity()).zip(values.chunks_mut(self.capacity() * layout.variant.dim))
        {
            let list: Vec<Listed> = rows.iter().map(|&row| Listed { row, peak: 0.0 }).collect();
            let mut encoder = self.record(side, &list, Direction::Leaving);
            encoder.copy_buffer_to_buffer(
                &self.carried,
                0,
                &self.readback,
                0,
                (rows.len() * layout.row_bytes()) as u64,
            );
            let submission = context.submit([encoder.finish()])?;
            context.wait(submission, [context.map(&self.readback, wgpu::MapMode::Read)])?;
            context.take(&self.readback, |bytes| widen(layout, bytes, values))?;
        }
        Ok(values)
    }

    pub fn write(&mut self, side: Side, rows: &[u32], values: &[f32]) -> Result<()> {
        let Self { context, layout, .. } = &*self;
        for (rows, values) in rows.chunks(self.capacity()).zip(values.chunks(self.capacity() * layout.variant.dim)) {
            let (stored, peaks) = store(layout, values);
            context.queue.write_buffer(&self.carried, 0, bytemuck::cast_slice(&stored));
            let list: Vec<Listed> = rows.iter().zip(peaks).map(|(&row, peak)| Listed { row, peak }).collect();
            let encoder = self.record(side, &list, Direction::Arriving);
            // Waiting frees the upload buffer.
            context.wait(context.submit([encoder.finish()])?, [])?;
        }
        Ok(())
    }

    fn record(&self, side: Side, list: &[Listed], direction: Direction) -> wgpu::CommandEncoder {
        let Self { context, layout, matrices, .. } = self;
        context.queue.write_buffer(&self.list, 0, bytemuck::cast_slice(list));
        let pipeline = self.pipelines.get(context, Shader::Transfer);
        let mut encoder = context.encoder();
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for (shard, row_peaks) in matrices.shards[side as usize].iter().zip(&matrices.row_peaks) {
            let job = TransferPass {
                rows: list.len() as u32,
                shard_start: shard.remainders.start as u32,
                shard_rows: shard.remainders.len() as u32,
                peaks_start: shard.peaks_start as u32,
                is_arriving: u32::from(direction == Direction::Arriving),
            };
            let workgroups = [layout.variant.vectors().div_ceil(GATHER_LANES), list.len().div_ceil(GATHER_ROWS), 1];
            pipeline.dispatch(
                context,
                &mut pass,
                &[&self.list, &self.carried, &shard.buffer, row_peaks],
                &job,
                workgroups,
            );
        }
        drop(pass);
        encoder
    }
}
