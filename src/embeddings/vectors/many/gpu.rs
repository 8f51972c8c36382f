//! The product on a GPU. Candidates pass through it a block at a time, so a model of any size fits.

use bytemuck::{Pod, Zeroable, cast_slice};

use super::Candidates;
use crate::basics::error::Result;
use crate::basics::ranges::split;
use crate::device::{BoundsChecks, Context, Pipeline};

pub(super) const SOURCE: &str = include_str!("../../../../shaders/nearest.wgsl");
/// Queries in one pass over the candidates: enough workgroups to fill a large card.
pub const QUERIES: usize = 1 << 14;
const QUERIES_IN_A_GROUP: usize = 64;
/// A thread keeps its list sorted by insertion.
pub const LONGEST_LIST: usize = 128;
/// The values in a block of candidates, which keeps a dispatch far below any watchdog's limit.
const BLOCK_VALUES: usize = 1 << 17;
/// Mesa's software adapter cuts off a thread's loops after 65,535 turns, and each candidate may move a whole list.
const MOST_MOVES: usize = 1 << 15;
/// The smallest limit on a binding is four times this.
const MOST_QUERY_VALUES: usize = 1 << 23;
/// Blocks that may wait in staging memory.
const BLOCKS_UNDER_WAY: usize = 32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SearchParameters {
    queries: u32,
    candidates: u32,
    first_place: u32,
    dim: u32,
    len: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Entry {
    score: f32,
    place: u32,
}

pub struct Gpu {
    context: Context,
    pipeline: Pipeline,
}

impl Gpu {
    pub fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let context = Context::open(adapter)?;
        // SAFETY: the shader clamps its rows and dims to those of its job, which `pass` sizes the buffers for.
        let pipeline = unsafe { Pipeline::new(&context, "nearest", SOURCE, BoundsChecks::Off) };
        context.check()?;
        tracing::info!("searching on {}", context.name);
        Ok(Self { context, pipeline })
    }

    /// For each query, the places of its `len` best candidates. Where there are fewer, the rest are past the end.
    pub fn best(&self, candidates: &Candidates, queries: &[Vec<f32>], len: usize) -> Result<Vec<Vec<u32>>> {
        let mut lists = Vec::new();
        for queries in queries.chunks(QUERIES.min(MOST_QUERY_VALUES / candidates.vectors.dim()).max(1)) {
            lists.extend(self.pass(candidates, queries, len)?);
        }
        Ok(lists)
    }

    fn pass(&self, candidates: &Candidates, queries: &[Vec<f32>], len: usize) -> Result<Vec<Vec<u32>>> {
        let (context, dim) = (&self.context, candidates.vectors.dim());
        let block = (BLOCK_VALUES / dim).min(MOST_MOVES / len).max(1);
        let empty_lists = vec![Entry { score: f32::MIN, place: u32::MAX }; queries.len() * len];
        let list_bytes = size_of_val(&empty_lists[..]);
        let sizes = [
            ("queries", 4 * queries.len() * dim),
            ("candidates", 4 * block * dim),
            ("adjustments", 8 * block),
            ("lists", list_bytes),
        ];
        let buffers = sizes.map(|(label, bytes)| context.storage(label, bytes));
        let [query_values, block_values, adjustments, lists] = &buffers;
        let write = |buffer: &wgpu::Buffer, bytes: &[u8]| context.queue.write_buffer(buffer, 0, bytes);
        write(query_values, cast_slice(&queries.concat()));
        write(lists, cast_slice(&empty_lists));

        let mut spare = Vec::new();
        for (number, places) in (1usize..).zip(split(0..candidates.positions.len(), block)) {
            write(block_values, cast_slice(candidates.rows(places.clone(), &mut spare)));
            write(adjustments, cast_slice(&candidates.scales_and_shifts[places.clone()]));
            let job = SearchParameters {
                queries: queries.len() as u32,
                candidates: places.len() as u32,
                first_place: places.start as u32,
                dim: dim as u32,
                len: len as u32,
            };
            let mut encoder = context.encoder();
            let groups = [queries.len().div_ceil(QUERIES_IN_A_GROUP), 1, 1];
            self.pipeline.dispatch(
                context,
                &mut encoder.begin_compute_pass(&Default::default()),
                &buffers.each_ref(),
                &job,
                groups,
            );
            let submission = context.submit([encoder.finish()])?;
            if number.is_multiple_of(BLOCKS_UNDER_WAY) {
                context.wait(submission, [])?;
            }
        }

        let (readback, mut encoder) = (context.readback(list_bytes), context.encoder());
        encoder.copy_buffer_to_buffer(lists, 0, &readback, 0, list_bytes as u64);
        let receipt = context.submit_stamped(encoder)?;
        context.redeem(receipt, [context.map(&readback, wgpu::MapMode::Read)])?;
        context.take(&readback, |bytes| {
            let entries: &[Entry] = cast_slice(&bytes[..list_bytes]);
            entries.chunks(len).map(|list| list.iter().map(|entry| entry.place).collect()).collect()
        })
    }
}
