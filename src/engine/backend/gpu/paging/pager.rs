//! The whole model's rows, each either on the device or on the host, and their moves between the two.

use std::sync::Arc;

use super::schedule::PagedRound;
use crate::basics::error::{Error, Result};
use crate::config::Side;
use crate::engine::backend::cpu::HostMatrices;
use crate::engine::backend::gpu::residence::Residence;
use crate::engine::backend::gpu::transfer::Carrier;

/// The rows that are held on their way. The carrier cuts them into pieces.
const BYTES_AT_ONCE: usize = 64 << 20;

pub struct Pager {
    residences: Arc<[Residence; 2]>,
    /// A row here is out of date while it is on the device.
    host: HostMatrices,
    carrier: Carrier,
    caches: [Cache; 2],
    dim: usize,
    /// To and from the device, for rounds.
    pub bytes_moved: u64,
}

struct Cache {
    /// The model's rows that it holds, ascending.
    held: Vec<u32>,
    /// Its rows on the device that hold none.
    free: Vec<u32>,
}

impl Pager {
    pub fn new(residences: Arc<[Residence; 2]>, host: HostMatrices, carrier: Carrier, dim: usize) -> Self {
        let empty =
            |residence: &Residence| Cache { held: Vec::new(), free: (0..residence.cache_rows as u32).collect() };
        Self { caches: residences.each_ref().map(empty), residences, host, carrier, dim, bytes_moved: 0 }
    }

    /// Whether the cache can hold the rows of both.
    pub fn has_room(&self, running: &PagedRound, next: &PagedRound) -> bool {
        (0..2).all(|side| running.rows[side].len() + next.rows[side].len() <= self.residences[side].cache_rows)
    }

    /// Brings the rows of `next`, leaves those of `running` alone, and takes all other cold rows home.
    pub fn bring(&mut self, running: &PagedRound, next: &PagedRound) -> Result<()> {
        if !self.has_room(running, next) {
            return Err(Error::TooBig(format!(
                "step {} touches more rare rows than the GPU has room for; raise --gpu-memory, or lower --batch-size",
                next.steps.start + 1
            )));
        }
        for side in Side::BOTH {
            let mut wanted = [&running.rows[side as usize][..], &next.rows[side as usize]].concat();
            // This sort merges the two ascending runs.
            wanted.sort();
            wanted.dedup();
            let leaving = without(&self.caches[side as usize].held, &wanted);
            let arriving = without(&wanted, &self.caches[side as usize].held);
            for rows in leaving.chunks((BYTES_AT_ONCE / self.carrier.row_bytes()).max(1)) {
                self.take_home(side, rows)?;
            }
            for rows in arriving.chunks((BYTES_AT_ONCE / self.carrier.row_bytes()).max(1)) {
                self.send(side, rows)?;
            }
            self.caches[side as usize].held = wanted;
            self.bytes_moved += ((leaving.len() + arriving.len()) * self.carrier.row_bytes()) as u64;
        }
        Ok(())
    }

    fn take_home(&mut self, side: Side, rows: &[u32]) -> Result<()> {
        let residence = &self.residences[side as usize];
        let device_rows: Vec<u32> = rows.iter().map(|&row| residence.resident_row(row)).collect();
        self.host.write_listed(side, rows, &self.carrier.read(side, &device_rows)?);
        rows.iter().for_each(|&row| residence.remove(row));
        self.caches[side as usize].free.extend(device_rows);
        Ok(())
    }

    fn send(&mut self, side: Side, rows: &[u32]) -> Result<()> {
        let free = &mut self.caches[side as usize].free;
        let device_rows = free.split_off(free.len() - rows.len());
        for (&row, &device_row) in rows.iter().zip(&device_rows) {
            self.residences[side as usize].place(row, device_row);
        }
        self.carrier.write(side, &device_rows, &self.host.read_listed(side, rows))
    }

    /// Reads each row where it is.
    pub fn read(&mut self, side: Side, rows: &[u32]) -> Result<Vec<f32>> {
        let residence = &self.residences[side as usize];
        let device_rows: Vec<u32> = rows.iter().filter_map(|&row| residence.device_row(row)).collect();
        let newer = self.carrier.read(side, &device_rows)?;
        let mut values = self.host.read_listed(side, rows);
        let out_of_date =
            values.chunks_mut(self.dim).zip(rows).filter(|&(_, &row)| residence.device_row(row).is_some());
        for ((values, _), newer) in out_of_date.zip(newer.chunks(self.dim)) {
            values.copy_from_slice(newer);
        }
        Ok(values)
    }

    /// Writes each row where it is. The rows must ascend.
    pub fn write(&mut self, side: Side, rows: &[u32], values: &[f32]) -> Result<()> {
        let (mut device_rows, mut device_values) = (Vec::new(), Vec::new());
        let (mut host_rows, mut host_values) = (Vec::new(), Vec::new());
        for (&row, values) in rows.iter().zip(values.chunks(self.dim)) {
            if let Some(device_row) = self.residences[side as usize].device_row(row) {
                device_rows.push(device_row);
                device_values.extend_from_slice(values);
            } else {
                host_rows.push(row);
                host_values.extend_from_slice(values);
            }
        }
        self.host.write_listed(side, &host_rows, &host_values);
        self.carrier.write(side, &device_rows, &device_values)
    }
}

/// The `rows` that are not among `others`. Both ascend.
fn without(rows: &[u32], others: &[u32]) -> Vec<u32> {
    let mut others = others.iter().peekable();
    let mut kept = Vec::new();
    for row in rows {
        while others.next_if(|&other| other < row).is_some() {}
        if others.peek() != Some(&row) {
            kept.push(*row);
        }
    }
    kept
}
