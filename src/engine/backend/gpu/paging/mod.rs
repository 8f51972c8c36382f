//! A model that is larger than the device. Its *hot* rows stay there. The *cold* rows that a round of steps touches
//! are brought into a cache while the round before it runs, and are taken home while the round after it does.
//! No step ever sees an old row, so the result is that of a model that fits.

mod division;
mod pager;
mod schedule;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::blueprint::Blueprint;
use super::layout::Layout;
use super::residence::Residence;
use super::transfer::Carrier;
use super::{Gpu, Options};
use crate::basics::error::{Error, Result};
use crate::config::Side;
use crate::engine::backend::cpu::HostMatrices;
use crate::engine::backend::rounds::Pace;
use crate::engine::backend::{Backend, ListedRows, Outcome};
use crate::engine::batch::{Plan, Work};
use division::Division;
use pager::Pager;
use schedule::{PagedRound, Schedule};

/// Between pauses. The first rows after a pause are brought while the device idles.
const STRETCH: Duration = Duration::from_secs(2);

/// For the choice between paging and the CPU: the bytes of rows in a second that a core trains on when they are
/// scattered over gigabytes, the cores that memory can feed, and what paging moves over PCIe 4 and through the host.
const CORE_BYTES_PER_SECOND: f64 = 1e9;
const MOST_USEFUL_CORES: usize = 32;
const PAGING_BYTES_PER_SECOND: f64 = 8e9;

pub struct Paged {
    pub gpu: Gpu,
    residences: Arc<[Residence; 2]>,
    pager: Pager,
    /// The share of all uses that fall on cold rows.
    pub cold_share: f64,
}

impl Paged {
    /// `None` if the device cannot hold even what one step needs.
    pub fn new(adapter: &wgpu::Adapter, plan: &Plan, options: Options) -> Result<Option<Self>> {
        let work = Work::Tiles(plan);
        let host = HostMatrices::new(work.shape())?;
        let mut whole = Blueprint::new(adapter, work.shape(), work, options)?;
        whole.make_room_for_all(work)?;
        let room = whole.budget.room_for_part(&whole.context, &whole.layout);
        let Some(Division { residences, cold_share }) = division::divide(plan, &whole.layout, room) else {
            return Ok(None);
        };
        let layout = Layout { rows: residences.each_ref().map(Residence::rows_on_device), ..whole.layout };
        let residences = Arc::new(residences);
        let mut gpu = Gpu::open(Blueprint { layout, ..whole })?;
        gpu.residences = Some(Arc::clone(&residences));
        let pager = Pager::new(Arc::clone(&residences), host, Carrier::new(&gpu)?, work.shape().dim);
        Ok(Some(Self { gpu, residences, pager, cold_share }))
    }

    pub fn bytes_on_device(&self) -> u64 {
        self.gpu.layout.bytes()
    }

    /// An estimate. Each use of a cold row moves it twice.
    pub fn is_likely_to_beat(&self, cores: usize) -> bool {
        let cpu = cores.min(MOST_USEFUL_CORES) as f64 * CORE_BYTES_PER_SECOND;
        2.0 * self.cold_share * cpu < PAGING_BYTES_PER_SECOND
    }
}

impl Backend for Paged {
    fn write(&mut self, side: Side, first: usize, values: &[f32]) -> Result<()> {
        let rows: Vec<u32> = (first as u32..).take(values.len() / self.gpu.layout.variant.dim).collect();
        self.pager.write(side, &rows, values)
    }

    fn read(&mut self, side: Side, rows: Range<usize>) -> Result<Vec<f32>> {
        self.pager.read(side, &rows.map(|row| row as u32).collect::<Vec<_>>())
    }

    fn pace(&self, _: Work, _: u64) -> Pace {
        Pace::Time(STRETCH)
    }

    fn take_steps(&mut self, work: Work, steps: Range<u64>) -> Result<Vec<Outcome>> {
        let Work::Tiles(plan) = work else { return Err(Error::Device("GloVe's rows cannot be paged".into())) };
        let Self { gpu, residences, pager, .. } = self;
        let moved_before = pager.bytes_moved;
        let mut schedule = Schedule::new(plan, residences, steps.clone());
        let mut outcomes = Vec::new();
        let mut round = schedule.next_round()?;
        let mut is_brought = false;
        while !round.steps.is_empty() {
            if !is_brought {
                pager.bring(&PagedRound::default(), &round)?;
            }
            round = std::thread::scope(|scope| {
                let running = scope.spawn(|| gpu.take_steps(work, round.steps.clone()));
                let next = schedule.next_round()?;
                is_brought = !next.steps.is_empty() && pager.has_room(&round, &next);
                if is_brought {
                    pager.bring(&round, &next)?;
                }
                outcomes.extend(running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
                Ok::<_, Error>(next)
            })?;
        }
        tracing::debug!("steps {steps:?} moved {} bytes of rows", pager.bytes_moved - moved_before);
        Ok(outcomes)
    }
}

impl ListedRows for Paged {
    fn read_listed(&mut self, side: Side, rows: &[u32]) -> Result<Vec<f32>> {
        self.pager.read(side, rows)
    }

    fn write_listed(&mut self, side: Side, rows: &[u32], values: &[f32]) -> Result<()> {
        self.pager.write(side, rows, values)
    }

    fn piece_bytes(&self) -> usize {
        self.gpu.piece_bytes()
    }
}
