//! The ways in which the CPU holds a row's values.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{f32x16, prelude::*};
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::fixed::{self, Grid};
use crate::basics::simd::LINE;
use crate::config::Storage;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    F32,
    F16,
    Fixed(Grid),
}

impl From<Storage> for Format {
    fn from(storage: Storage) -> Self {
        match storage {
            Storage::F32 => Self::F32,
            Storage::F16 => Self::F16,
        }
    }
}

impl Format {
    #[inline(always)]
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 | Self::Fixed(_) => 2,
        }
    }

    #[inline(always)]
    pub fn grid(self) -> Option<Grid> {
        match self {
            Self::Fixed(grid) => Some(grid),
            Self::F32 | Self::F16 => None,
        }
    }

    /// Fills `values` from the start of a padded row.
    #[inline(always)]
    pub fn decode<S: Simd>(self, simd: S, row: &[u8], values: &mut [f32]) {
        match self {
            Self::F32 => values.copy_from_slice(&cast_slice(row)[..values.len()]),
            Self::F16 => cast_slice::<_, f16>(row)[..values.len()].convert_to_f32_slice(values),
            Self::Fixed(grid) => {
                let lines: &[fixed::Line] = cast_slice(row);
                let (whole, rest) = values.as_chunks_mut::<LINE>();
                for (values, &line) in whole.iter_mut().zip(lines) {
                    fixed::to_floats(simd, line, grid.unit()).store_slice(values);
                }
                if !rest.is_empty() {
                    rest.copy_from_slice(
                        &fixed::to_floats(simd, lines[whole.len()], grid.unit()).as_slice()[..rest.len()],
                    );
                }
            }
        }
    }

    /// Sets the start of a padded row, rounding to the nearest.
    #[inline(always)]
    pub fn encode<S: Simd>(self, simd: S, values: &[f32], row: &mut [u8]) {
        match self {
            Self::F32 => cast_slice_mut(row)[..values.len()].copy_from_slice(values),
            Self::F16 => cast_slice_mut::<_, f16>(row)[..values.len()].convert_from_f32_slice(values),
            Self::Fixed(grid) => {
                let no_dither = f32x16::splat(simd, 0.0);
                for (line, values) in cast_slice_mut::<_, fixed::Line>(row).iter_mut().zip(values.chunks(LINE)) {
                    let mut padded = [0.0; LINE];
                    padded[..values.len()].copy_from_slice(values);
                    *line = fixed::to_line(simd, f32x16::load_array(simd, padded), grid.one, no_dither).to_array();
                }
            }
        }
    }
}
