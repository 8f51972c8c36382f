//! A step as the bytes that the device reads.

use std::borrow::Cow;

use bytemuck::Pod;

use super::layout::{Layout, Needs};
use super::residence::{Residence, renumber};
use super::shaders::parameters;
use super::shortening::Shortened;
use crate::basics::error::Result;
use crate::basics::simd::dispatch;
use crate::config::Side;
use crate::config::models::Gradient;
use crate::engine::backend::Outcome;
use crate::engine::batch::cells::Cells;
use crate::engine::batch::{Batch, Builder, Slots, TILE, Work};

/// Operations for each dim of each pair of an input and a column: three products of a multiplication and an addition.
const TILE_OPERATIONS: usize = 6;
/// GloVe's pairs and the rows of bags wait for memory, and take as long as about this many for each dim.
const ROW_OPERATIONS: usize = 100;

/// What marks a step's results as its own. A buffer that was never written holds 0.
pub fn stamp_of(step: u64) -> u32 {
    (step % u64::from(u32::MAX)) as u32 + 1
}

/// One thread's scratch space for building steps.
#[derive(Default)]
pub struct Uploader {
    builder: Builder,
    shortened: Shortened,
    by_slot: BySlot,
}

/// What the touched rows have of their own. A list is empty where the run has no such thing.
#[derive(Default)]
struct BySlot {
    /// Their numbers in the whole model, if the device holds only a part.
    model_rows: [Vec<u32>; 2],
    frozen: [Vec<u32>; 2],
    rates: [Vec<f32>; 2],
    offsets: Vec<f32>,
}

impl BySlot {
    fn fill(&mut self, batch: &Batch, slots: &Slots, residences: Option<&[Residence; 2]>) {
        fn pick<T: Copy, U: From<T>>(by_row: Option<&[T]>, rows: &[u32], picked: &mut Vec<U>) {
            picked.clear();
            if let Some(by_row) = by_row {
                picked.extend(rows.iter().map(|&row| U::from(by_row[row as usize])));
            }
        }
        for side in Side::BOTH {
            let mut rows = &slots[side].rows;
            if let Some(residences) = residences {
                let model_rows = &mut self.model_rows[side as usize];
                model_rows.clear();
                model_rows.extend(rows.iter().map(|&row| residences[side as usize].model_row(row)));
                rows = model_rows;
            }
            pick(batch.frozen.of(side), rows, &mut self.frozen[side as usize]);
            pick(batch.row_rates.of(side), rows, &mut self.rates[side as usize]);
            if side == Side::Output {
                pick(batch.offsets.as_deref(), rows, &mut self.offsets);
            }
        }
    }
}

pub struct Upload<'a> {
    /// They lie one after another.
    pub sections: Vec<Cow<'a, [u8]>>,
    pub needs: Needs,
    /// All but the loss.
    pub outcome: Outcome,
    pub contents: Contents<'a>,
}

#[derive(Clone, Copy)]
pub enum Contents<'a> {
    Tiles(&'a Batch, &'a Slots),
    Cells(&'a Cells<'a>),
}

impl Uploader {
    pub fn build<'a>(
        &'a mut self,
        work: Work<'a>,
        step: u64,
        layout: &Layout,
        residences: Option<&[Residence; 2]>,
    ) -> Result<Upload<'a>> {
        match work {
            Work::Tiles(plan) => {
                match residences {
                    Some(residences) => self.builder.build_with(plan, step, |batch| renumber(residences, batch))?,
                    None => self.builder.build(plan, step)?,
                }
                let Builder { batch, slots, .. } = &self.builder;
                dispatch!(plan.level, _ => self.shortened.fill(batch, slots));
                self.by_slot.fill(batch, slots, residences);
                Ok(of_tiles(step, self, layout))
            }
            Work::Cells(cells) => Ok(of_cells(step, cells, layout)),
        }
    }
}

/// The sections after the header.
#[derive(Default)]
struct Words<'a> {
    sections: Vec<Cow<'a, [u8]>>,
    len: usize,
}

impl<'a> Words<'a> {
    /// Returns the word at which the values start.
    fn add<T: Pod>(&mut self, values: &'a [T]) -> u32 {
        let start = self.len;
        self.sections.push(Cow::Borrowed(bytemuck::cast_slice(values)));
        self.len += size_of_val(values) / 4;
        start as u32
    }

    /// All sections, and their bytes.
    fn after(mut self, header: &[u8]) -> (Vec<Cow<'a, [u8]>>, usize) {
        self.sections.insert(0, Cow::Owned(header.to_vec()));
        (self.sections, header.len() + 4 * self.len)
    }
}

fn of_tiles<'a>(step: u64, built: &'a Uploader, layout: &Layout) -> Upload<'a> {
    let Uploader { builder: Builder { batch, slots, .. }, shortened, by_slot } = built;
    let mut words = Words::default();
    let sides = Side::BOTH.map(|side| {
        let (touched, short_uses) = (&slots[side], &shortened.uses[side as usize]);
        let rows_at = words.add(&touched.rows);
        let model_rows = &by_slot.model_rows[side as usize];
        parameters::Touched {
            uses_at: if short_uses.is_empty() { words.add(&touched.uses) } else { words.add(short_uses) },
            has_short_uses: u32::from(!short_uses.is_empty()),
            rows_at,
            model_rows_at: if model_rows.is_empty() { rows_at } else { words.add(model_rows) },
            weights_at: words.add(&touched.weights),
            frozen_at: words.add(&by_slot.frozen[side as usize]),
            has_frozen: u32::from(batch.frozen.of(side).is_some()),
            rates_at: words.add(&by_slot.rates[side as usize]),
            has_rates: u32::from(batch.row_rates.of(side).is_some()),
            own_changes: layout.own_changes(side) as u32,
            first_change: if side == Side::Input { 0 } else { layout.change_rows(Side::Input) as u32 },
            extra_weight: batch.extra_weight(side),
            bound_factor: batch.bound_factor(side),
            is_gathered: u32::from(layout.gathered_rows(side) > 0),
        }
    });
    let header = parameters::Batch {
        stamp: stamp_of(step),
        sides,
        tiles_at: words.add(&batch.tiles),
        windows_at: if shortened.windows.is_empty() {
            words.add(&batch.windows)
        } else {
            words.add(&shortened.windows)
        },
        has_short_windows: u32::from(!shortened.windows.is_empty()),
        bags_at: words.add(&batch.bags),
        offsets_at: words.add(&by_slot.offsets),
        has_offsets: u32::from(batch.offsets.is_some()),
        negative_count: batch.negative_count as u32,
        negative_weight: batch.negative_weight,
        pair_weight: batch.weight_per_pair() * batch.bound_factor(Side::Input),
        taper: batch.taper,
        is_one_vs_all: u32::from(batch.one_vs_all),
        shares_gradient: u32::from(batch.gradient == Gradient::Shared),
        usual_rows: batch.text_rule.usual_rows.unwrap_or(0.0),
        smoothing: batch.text_rule.smoothing,
        smoothed_at: words.add(&batch.text_rule.smoothed),
        rate: batch.rate,
        is_damped: u32::from(batch.damped),
        rounding: batch.rounding.bits() as u32,
    };
    let (sections, upload_bytes) = words.after(bytemuck::bytes_of(&header));

    let columns: usize = batch.tiles.iter().map(|tile| batch.negative_count + tile.band_len as usize).sum();
    let members: usize = batch.bags.iter().map(|bag| bag.len() as usize).sum();
    let needs = Needs {
        slots: Side::BOTH.map(|side| slots[side].rows.len()),
        upload_bytes,
        tiles: batch.tiles.len(),
        columns: batch.widest().max(1),
        work: (TILE * columns * TILE_OPERATIONS + members * ROW_OPERATIONS) * layout.variant.stride(),
    };
    Upload { sections, needs, outcome: Outcome::of(batch, 0.0), contents: Contents::Tiles(batch, slots) }
}

fn of_cells<'a>(step: u64, cells: &'a Cells, layout: &Layout) -> Upload<'a> {
    let diagonal = cells.step(step);
    let mut words = Words::default();
    let header_len = diagonal.len() as u32 + 2;
    let mut header = vec![stamp_of(step)];
    for cell in &diagonal {
        header.push(header_len + words.add(cell));
    }
    header.push(header_len + words.len as u32);
    let (sections, upload_bytes) = words.after(bytemuck::cast_slice(&header));

    let outcome = Outcome::of_cells(cells, step, &diagonal, 0.0);
    let work = outcome.pairs as usize * ROW_OPERATIONS * layout.variant.stride();
    let needs = Needs { upload_bytes, tiles: diagonal.len(), work, ..Needs::default() };
    Upload { sections, needs, outcome, contents: Contents::Cells(cells) }
}
