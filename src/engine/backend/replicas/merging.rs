//! Merging the replicas' rows, a bounded piece at a time.
//!
//! Each row has an owner, the rank of its number modulo the ranks, which keeps the row as the last merge left it.
//! Replicas send their versions of the rows that they touched to the owners. An owner merges them in the order of
//! the replicas, and sends the result to all. So the result does not depend on how replicas are spread over ranks.

use fearless_simd::Level;
use rayon::prelude::*;

use super::message::Message;
use super::replica::{Replica, each_at_once};
use crate::basics::error::Result;
use crate::basics::ranks::{MOST_BYTES, Parts, Ranks};
use crate::basics::simd::dispatch;
use crate::config::{Shape, Side};
use crate::engine::backend::cpu::HostMatrices;
use crate::engine::backend::merge::Merger;

/// What a replica sends in one piece, if its back end would take more.
const MOST_PIECE_BYTES: usize = if cfg!(test) { 1 << 11 } else { 1 << 24 };
/// Rows that a thread merges at once.
const ROWS_PER_TASK: usize = 256;

/// The rows that this rank owns.
pub struct OwnedRows {
    /// Row r is at r / ranks.
    merged: HostMatrices,
    dim: usize,
    level: Level,
    ranks: Ranks,
    /// By this rank: its replicas' versions, and the rows that it merged, to every replica.
    pub bytes_sent: u64,
}

impl OwnedRows {
    pub fn new(shape: Shape, level: Level, ranks: Ranks) -> Result<Self> {
        let merged = HostMatrices::new(Shape { rows: shape.rows.map(|rows| rows.div_ceil(ranks.count)), ..shape })?;
        Ok(Self { merged, dim: shape.dim, level, ranks, bytes_sent: 0 })
    }

    /// Keeps its own among some consecutive rows.
    pub fn write(&mut self, side: Side, first: usize, values: &[f32]) {
        let Ranks { own, count, .. } = self.ranks;
        let skipped = (own + count - first % count) % count;
        let owned: Vec<f32> = values.chunks(self.dim).skip(skipped).step_by(count).flatten().copied().collect();
        self.merged.write(side, (first + skipped) / count, &owned);
    }

    /// Makes all replicas, on all ranks, the same again.
    pub fn merge(&mut self, side: Side, replicas: &mut [Replica]) -> Result<()> {
        let all_replicas = self.ranks.count * replicas.len();
        let wanted = replicas.iter().map(|replica| replica.backend.piece_bytes()).max().unwrap_or(0);
        let piece_rows =
            (wanted.min(MOST_PIECE_BYTES).min(MOST_BYTES / all_replicas) / (self.dim * size_of::<f32>())).max(1);
        let touched: Vec<Vec<u32>> =
            replicas.iter_mut().map(|replica| std::mem::take(&mut replica.touched[side as usize])).collect();
        let mut waiting: Vec<&[u32]> = touched.iter().map(Vec::as_slice).collect();
        loop {
            // A piece ends where the first replica would have too many rows in it.
            let ends = waiting.iter().map(|rows| rows.get(piece_rows).copied().unwrap_or(u32::MAX)).collect();
            let end = self.ranks.gather::<u32>(ends).values.into_iter().fold(u32::MAX, u32::min);
            let mut piece = Vec::new();
            for rows in &mut waiting {
                let (taken, rest) = rows.split_at(rows.partition_point(|&row| row < end));
                piece.push(taken);
                *rows = rest;
            }
            self.merge_piece(side, replicas, &piece)?;
            if end == u32::MAX {
                return Ok(());
            }
        }
    }

    /// `piece` has the rows of each replica.
    fn merge_piece(&mut self, side: Side, replicas: &mut [Replica], piece: &[&[u32]]) -> Result<()> {
        let Self { ranks, dim, level, .. } = *self;
        let to_owners = each_at_once(replicas, |index, replica| {
            let mut by_owner = vec![Vec::new(); ranks.count];
            piece[index].iter().for_each(|&row| by_owner[row as usize % ranks.count].push(row));
            let rows = Parts::from(by_owner);
            let values = replica.backend.read_listed(side, &rows.values)?;
            Ok(Message::new(rows, &values, dim, level))
        })?;
        self.bytes_sent += to_owners.iter().map(Message::bytes).sum::<u64>();
        let versions: Vec<Message> = to_owners.into_iter().map(|sent| sent.exchange(ranks)).collect();

        let (rows, values) = self.merge_versions(side, &versions);
        let places = self.places_of(&rows);
        let message = Message::new(Parts::from(vec![rows]), &values, dim, level);
        // The owner keeps what the others get.
        self.merged.write_listed(side, &places, &message.values(dim));
        self.bytes_sent += message.bytes() * (ranks.count * replicas.len()) as u64;

        let merged = message.gather(ranks);
        let values = Parts { values: merged.values(dim), lens: merged.rows.lens.iter().map(|len| len * dim).collect() };
        each_at_once(replicas, |_, replica| {
            let mut by_owner = merged.rows.iter().zip(values.iter());
            by_owner.try_for_each(|(rows, values)| replica.backend.write_listed(side, rows, values))
        })?;
        Ok(())
    }

    fn places_of(&self, rows: &[u32]) -> Vec<u32> {
        rows.iter().map(|row| row / self.ranks.count as u32).collect()
    }

    /// Returns the rows that have any version, ascending, and their new values.
    fn merge_versions(&mut self, side: Side, messages: &[Message]) -> (Vec<u32>, Vec<f32>) {
        let dim = self.dim;
        let all_values: Vec<Vec<f32>> = messages.iter().map(|message| message.values(dim)).collect();
        let mut versions: Vec<(u32, &[f32])> = Vec::new();
        for (message, values) in messages.iter().zip(&all_values) {
            versions.extend(message.rows.values.iter().copied().zip(values.chunks(dim)));
        }
        // A stable sort, so each row's versions stay in the order of the replicas.
        versions.sort_by_key(|&(row, _)| row);
        let by_row: Vec<&[(u32, &[f32])]> = versions.chunk_by(|a, b| a.0 == b.0).collect();
        let rows: Vec<u32> = by_row.iter().map(|versions| versions[0].0).collect();

        let mut values = self.merged.read_listed(side, &self.places_of(&rows));
        let tasks = values.par_chunks_mut(ROWS_PER_TASK * dim).zip(by_row.par_chunks(ROWS_PER_TASK));
        tasks.for_each(|(values, by_row)| {
            let mut merger = Merger::new(dim);
            dispatch!(self.level, simd => {
                for (row, versions) in values.chunks_mut(dim).zip(by_row) {
                    match versions {
                        [(_, only)] => row.copy_from_slice(only),
                        _ => merger.merge(simd, row, versions.iter().map(|&(_, version)| version)),
                    }
                }
            });
        });
        (rows, values)
    }
}
