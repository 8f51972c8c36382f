//! Taking a tile's changes in fixed point to where they belong, while they are still in registers.

use fearless_simd::{f32x16, i32x16, prelude::*};

use super::fixed::{self, Changes, Grid, Peak, TileDithers};
use super::lists::Sources;
use super::matrix::cast_cells;
use super::prefetch::Intent;
use super::sink::{Sink, Use};
use crate::basics::simd::LINE;
use crate::config::Side;

pub struct Delivery<'a, S: Simd, K> {
    /// For the inputs, and for the columns.
    pub routes: [Route<'a>; 2],
    /// Takes ΔX if the inputs are bags, and is otherwise empty.
    pub bag_changes: &'a mut [f32],
    /// For every change.
    pub factor: f32,
    pub dithers: TileDithers<S>,
    /// That of the direct rows.
    pub peak: Peak<S>,
    pub sink: &'a mut K,
}

#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub uses: &'a [Use],
    pub rows: &'a Sources<'a, i16>,
    pub is_all_direct: bool,
}

impl<S: Simd, K: Sink<S>> Changes<S> for Delivery<'_, S, K> {
    #[inline(always)]
    fn take<const N: usize>(&mut self, side: Side, index: usize, first: usize, lines: [i32x16<S>; N], unit: f32) {
        let Route { uses, rows, is_all_direct } = self.routes[side as usize];
        let factor = self.factor * unit;
        if side == Side::Input && !self.bag_changes.is_empty() {
            let change = &mut self.bag_changes[index * rows.width()..].as_chunks_mut::<LINE>().0[first..first + N];
            for line in 0..N {
                (lines[line].to_float::<f32x16<S>>() * factor).store_slice(&mut change[line]);
            }
            return;
        }

        let used = uses[index];
        let factor = factor * self.sink.row_rate(side, used.row);
        let is_direct = K::INTENT == Intent::Write && (is_all_direct || self.sink.is_direct(side, used.row));
        if !is_direct {
            return self.sink.add_lines(side, used, first, lines, factor);
        }
        let cells = &cast_cells(rows.row_cells(index))[first..first + N];
        let dither = self.dithers.at(used.place);
        let mut peak = self.peak;
        for line in 0..N {
            peak.add(
                &cells[line],
                fixed::to_line(dither.simd, lines[line].to_float::<f32x16<S>>(), factor * Grid::FINE.one, dither),
            );
        }
        self.peak = peak;
    }
}
