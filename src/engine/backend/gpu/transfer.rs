//! Carrying scattered rows to and from the device. This may go on while steps run on other rows.
//! Several pieces are under way at once, so that the host converts one while the device moves the others.

use std::collections::VecDeque;
use std::sync::Arc;

use wgpu::Buffer;

use super::layout::{Layout, TRANSFERS};
use super::matrices::{Matrices, store, widen};
use super::shaders::parameters::{Listed, TransferPass};
use super::shaders::{GATHER_LANES, GATHER_ROWS, Pipelines, Shader};
use super::{Gpu, budget};
use crate::basics::error::Result;
use crate::config::Side;
use crate::device::{Context, Mapping, Receipt};

pub struct Carrier {
    context: Context,
    layout: Layout,
    pipelines: Arc<Pipelines>,
    matrices: Matrices,
    list: Buffer,
    carried: Buffer,
    readbacks: [Buffer; TRANSFERS],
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
            readbacks: [(); TRANSFERS].map(|()| context.readback(rows * layout.row_bytes())),
        };
        let held = layout.bytes() - (rows * layout.row_bytes()) as u64;
        context.try_allocate(allocate).ok_or_else(|| budget::out_of_memory(context, layout, held))
    }

    pub fn row_bytes(&self) -> usize {
        self.layout.row_bytes()
    }

    pub fn read(&mut self, side: Side, rows: &[u32]) -> Result<Vec<f32>> {
        let Self { context, layout, .. } = &*self;
        let piece_rows = layout.transfer_rows();
        let mut values = vec![0.0; rows.len() * layout.variant.dim];
        let collect = |(receipt, mapping, readback, values): (Receipt, Mapping, &Buffer, &mut [f32])| {
            context.redeem(receipt, [mapping])?;
            context.take(readback, |bytes| widen(layout, bytes, values))
        };
        let mut under_way = VecDeque::new();
        let pieces = rows.chunks(piece_rows).zip(values.chunks_mut(piece_rows * layout.variant.dim));
        for ((rows, values), readback) in pieces.zip(self.readbacks.iter().cycle()) {
            if under_way.len() == TRANSFERS {
                under_way.drain(..1).try_for_each(collect)?;
            }
            let list: Vec<Listed> = rows.iter().map(|&row| Listed { row, peak: 0.0 }).collect();
            let mut encoder = self.record(side, &list, Direction::Leaving);
            encoder.copy_buffer_to_buffer(&self.carried, 0, readback, 0, (rows.len() * layout.row_bytes()) as u64);
            let receipt = context.submit_stamped(encoder)?;
            under_way.push_back((receipt, context.map(readback, wgpu::MapMode::Read), readback, values));
        }
        under_way.into_iter().try_for_each(collect)?;
        Ok(values)
    }

    pub fn write(&mut self, side: Side, rows: &[u32], values: &[f32]) -> Result<()> {
        let Self { context, layout, .. } = &*self;
        let piece_rows = layout.transfer_rows();
        let mut under_way = VecDeque::new();
        for (rows, values) in rows.chunks(piece_rows).zip(values.chunks(piece_rows * layout.variant.dim)) {
            let (stored, peaks) = store(layout, values);
            // Waiting frees an upload buffer.
            if under_way.len() == TRANSFERS {
                under_way.drain(..1).try_for_each(|receipt| context.redeem(receipt, []))?;
            }
            context.queue.write_buffer(&self.carried, 0, bytemuck::cast_slice(&stored));
            let list: Vec<Listed> = rows.iter().zip(peaks).map(|(&row, peak)| Listed { row, peak }).collect();
            under_way.push_back(context.submit_stamped(self.record(side, &list, Direction::Arriving))?);
        }
        under_way.into_iter().try_for_each(|receipt| context.redeem(receipt, []))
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
