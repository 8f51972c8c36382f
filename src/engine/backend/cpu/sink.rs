//! Where the changes that tiles compute go.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::{Simd, i32x16};

use super::lists::{Destinations, RowPointers, Sources};
use super::prefetch::Prefetch;
use crate::basics::simd::Aligned;
use crate::config::Side;
use crate::engine::batch::NEGATIVE;

/// One occurrence of a row in a tile.
#[derive(Clone, Copy)]
pub struct Use {
    /// In the batch's inputs or outputs.
    pub place: u32,
    pub row: u32,
}

#[inline(always)]
pub fn rows_of(uses: &[Use]) -> impl ExactSizeIterator<Item = usize> {
    uses.iter().map(|used| used.row as usize)
}

/// Appends `places` of the batch's inputs or outputs, which are `rows`.
#[inline(always)]
pub fn add_uses(uses: &mut Vec<Use>, rows: &[u32], places: Range<usize>) {
    let rows = &rows[places.clone()];
    let places = places.start as u32..places.end as u32;
    uses.extend(places.zip(rows).map(|(place, row)| Use { place, row: row & !NEGATIVE }));
}

/// Takes the changes that tiles compute. Each kind of step has its own.
pub trait Sink<S: Simd> {
    /// Whether the step changes the rows of W and C while tiles run.
    const IS_IN_PLACE: bool;
    /// Whether it serves matrices of floats, and in fixed point. Tiles are compiled only for what it does.
    const TAKES_FLOAT_ROWS: bool = true;
    const TAKES_FIXED_ROWS: bool = true;

    /// A factor for each row's change, if the step wants the changes with it.
    fn row_rates(&self, _side: Side) -> Option<&[f32]> {
        None
    }

    #[inline(always)]
    fn row_rate(&self, side: Side, row: u32) -> f32 {
        self.row_rates(side).map_or(1.0, |rates| rates[row as usize])
    }

    /// Hears of places that the next tile will use.
    fn expect(&mut self, _side: Side, _places: Range<usize>, _prefetch: &mut Prefetch) {}

    fn begin_tile(&mut self, _tile: usize) {}

    /// Before a tile runs, hears of its uses of W with their weights, and of C. Only a step that writes rows must.
    /// The weights of the outputs count for the share `_output_share`.
    fn weigh_tile(&mut self, _tile: usize, _inputs: &[Use], _weights: &[f32], _outputs: &[Use], _output_share: f32) {}

    /// Whether [`Self::is_direct`] holds for every row of the current tile. That is the usual case, and needs no look at each.
    fn is_all_direct(&self, _side: Side) -> bool {
        false
    }

    /// Whether the kernel may add a change straight to the row. Otherwise the change must come to the sink.
    fn is_direct(&self, _side: Side, _row: u32) -> bool {
        false
    }

    /// Takes `change × factor`.
    fn add(&mut self, side: Side, used: Use, change: &[f32], factor: f32);

    /// Takes the same change for each of some rows of W, without their own rates. Meanwhile `prefetch` is to go on.
    #[inline(always)]
    fn add_to_inputs(&mut self, uses: &[Use], change: &[f32], prefetch: &mut Prefetch) {
        for &used in uses {
            prefetch.fetch_burst();
            self.add(Side::Input, used, change, self.row_rate(Side::Input, used.row));
        }
    }

    /// As `add`, for a row in fixed point that is not direct, from its line `first` on. A row's parts come in order.
    fn add_lines<const N: usize>(&mut self, _: Side, _: Use, _first: usize, _lines: [i32x16<S>; N], _factor: f32) {
        unreachable!("this sink takes no rows in fixed point");
    }

    fn end_tile(&mut self) {}
}

/// Room for the changes that a product may not add straight to their rows.
#[derive(Default)]
pub struct Buffers {
    uses: Vec<Use>,
    changes: Aligned,
}

impl Buffers {
    /// Where each use's change is added: its own row if that is one of `rows` where it lies and the sink allows that,
    /// and else a buffer of zeros.
    #[inline(always)]
    pub fn route<'a, S: Simd>(
        &'a mut self,
        side: Side,
        uses: &[Use],
        rows: &Sources<'a>,
        sink: &impl Sink<S>,
        memory: &'a mut RowPointers,
    ) -> Destinations<'a> {
        self.uses.clear();
        if rows.are_cells() && sink.is_all_direct(side) {
            return Destinations::same_as(rows);
        }
        let stride = rows.width();
        let mut free = self.changes.take::<f32>(uses.len() * stride);
        let destinations = uses.iter().enumerate().map(
            #[inline(always)]
            |(index, &used)| {
                if rows.are_cells() && sink.is_direct(side, used.row) {
                    return rows.row_cells(index);
                }
                self.uses.push(used);
                let buffer = free.split_off_mut(..stride).expect("there is room for every use");
                buffer.fill(0.0);
                Cell::from_mut(buffer).as_slice_of_cells()
            },
        );
        Destinations::new(stride, destinations, memory)
    }

    /// Gives the sink every change that did not go straight to its row.
    #[inline(always)]
    pub fn hand_over<S: Simd>(&self, side: Side, stride: usize, sink: &mut impl Sink<S>) {
        for (&used, change) in self.uses.iter().zip(self.changes.values().chunks_exact(stride)) {
            sink.add(side, used, change, 1.0);
        }
    }
}
