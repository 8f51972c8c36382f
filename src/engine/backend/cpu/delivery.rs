//! Taking a tile's changes in fixed point to where they belong, while they are still in registers.

use fearless_simd::{f32x16, i32x16, prelude::*};

use super::fixed::{self, Changes, Grid, Peak, TileDithers};
use super::lists::Sources;
use super::matrix::cast_cells;
use super::sink::{Sink, Use};
use crate::basics::simd::LINE;
use crate::config::Side;

pub struct Delivery<'a, S: Simd, K> {
    /// For every change.
    pub factor: f32,
    pub dithers: TileDithers<S>,
    /// That of the direct rows.
    pub peak: Peak<S>,
    pub sink: &'a mut K,
}

/// Some uses of one matrix, and their rows.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub uses: &'a [Use],
    pub rows: &'a Sources<'a, i16>,
    pub grid: Grid,
    pub is_all_direct: bool,
}

impl<S: Simd, K: Sink<S>> Delivery<'_, S, K> {
    /// The use at `index` of the route takes `lines × unit`, from its line `first` on.
    #[inline(always)]
    pub fn add<const N: usize>(
        &mut self,
        side: Side,
        route: Route,
        index: usize,
        first: usize,
        lines: [i32x16<S>; N],
        unit: f32,
    ) {
        let used = route.uses[index];
        let factor = self.factor * unit * self.sink.row_rate(side, used.row);
        let is_direct = K::IS_IN_PLACE && (route.is_all_direct || self.sink.is_direct(side, used.row));
        if !is_direct {
            return self.sink.add_lines(side, used, first, lines, factor);
        }
        let cells = &cast_cells(route.rows.row_cells(index))[first..first + N];
        let dither = self.dithers.at(used.place);
        let mut peak = self.peak;
        for line in 0..N {
            peak.add(
                &cells[line],
                fixed::to_line(dither.simd, lines[line].to_float(), factor * route.grid.one, dither),
            );
        }
        self.peak = peak;
    }
}

/// Takes what the kernel computes.
pub struct TileChanges<'a, 'b, S: Simd, K> {
    pub inputs: InputChanges<'a>,
    pub outputs: Route<'a>,
    /// The lines in a row.
    pub lines: usize,
    pub delivery: &'a mut Delivery<'b, S, K>,
}

/// Where ΔX goes.
pub enum InputChanges<'a> {
    Rows(Route<'a>),
    /// For bags.
    Floats(&'a mut [[f32; LINE]]),
    /// For short windows: on [`Grid::GRADIENTS`], without the factor.
    Gradients(&'a mut [fixed::Line]),
}

impl<S: Simd, K: Sink<S>> Changes<S> for TileChanges<'_, '_, S, K> {
    #[inline(always)]
    fn take<const N: usize>(&mut self, side: Side, index: usize, first: usize, lines: [i32x16<S>; N], unit: f32) {
        let start = index * self.lines + first;
        match (side, &mut self.inputs) {
            (Side::Output, _) => self.delivery.add(side, self.outputs, index, first, lines, unit),
            (Side::Input, InputChanges::Rows(route)) => self.delivery.add(side, *route, index, first, lines, unit),
            (Side::Input, InputChanges::Floats(changes)) => {
                for (change, line) in changes[start..start + N].iter_mut().zip(lines) {
                    *change = (line.to_float::<f32x16<S>>() * (self.delivery.factor * unit)).to_array();
                }
            }
            (Side::Input, InputChanges::Gradients(gradients)) => {
                let (scale, dither) = (unit * Grid::GRADIENTS.one, self.delivery.dithers.at(index as u32));
                for (gradient, line) in gradients[start..start + N].iter_mut().zip(lines) {
                    *gradient = fixed::to_line(dither.simd, line.to_float(), scale, dither).to_array();
                }
            }
        }
    }
}
