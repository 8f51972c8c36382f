//! A matrix that all threads read and write without locks.

use std::cell::Cell;
use std::io;

use fearless_simd::{f32x16, prelude::*};
use half::f16;
use half::slice::HalfFloatSliceExt;
use memmap2::{MmapMut, MmapRaw};

use crate::random::{Key, mix};
use crate::settings::Precision;
use crate::simd::LINE;

/// A row that other rows may alias, since a tile can hold a word twice.
pub type Row<'a> = &'a [Cell<f32>];

/// Rows are padded with zeros to whole vectors, and gradients keep the padding zero.
pub struct Matrix {
    memory: MmapRaw,
    rows: usize,
    stride: usize,
    precision: Precision,
}

/// Values converted to or from 16 bits at once.
const RUN: usize = 128;

impl Matrix {
    pub fn stride_for(dim: usize) -> usize {
        dim.next_multiple_of(LINE)
    }

    pub fn new(rows: usize, dim: usize, precision: Precision) -> io::Result<Self> {
        let stride = Self::stride_for(dim);
        let memory = MmapMut::map_anon(rows.max(1) * stride * precision.bytes())?;
        // Rows are visited at random, so small pages would miss the TLB on almost every one.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self { memory: memory.into(), rows, stride, precision })
    }

    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    pub fn is_half(&self) -> bool {
        self.precision == Precision::F16
    }

    #[inline(always)]
    fn cells<T: bytemuck::Pod>(&self, row: usize) -> &[Cell<T>] {
        assert!(row < self.rows && size_of::<T>() == self.precision.bytes());
        // SAFETY: the row lies inside the map, which is aligned and lives as long as `self`, and any
        // bits are a valid `T`. The synchronous step never writes a row that another thread uses.
        // The in-place step does race, as Hogwild means to: relaxed atomics would not vectorise, and
        // the values only feed arithmetic, never an address or a length, so the worst is a lost update.
        unsafe {
            std::slice::from_raw_parts(self.memory.as_mut_ptr().cast::<Cell<T>>().add(row * self.stride), self.stride)
        }
    }

    /// A row of a 32-bit matrix.
    #[inline(always)]
    pub fn row(&self, row: usize) -> Row<'_> {
        self.cells(row)
    }

    /// The address of a row and its length in cache lines.
    #[inline(always)]
    pub fn lines(&self, row: usize) -> (*const u8, usize) {
        let bytes = self.stride * self.precision.bytes();
        (self.memory.as_ptr().wrapping_add(row * bytes), bytes.div_ceil(64))
    }

    /// Copies the start of a row.
    #[inline(always)]
    pub fn read(&self, row: usize, values: &mut [f32]) {
        if self.is_half() {
            for (values, cells) in values.chunks_mut(RUN).zip(self.cells::<f16>(row).chunks(RUN)) {
                let mut halves = [f16::ZERO; RUN];
                halves.iter_mut().zip(cells).for_each(|(half, cell)| *half = cell.get());
                halves[..values.len()].convert_to_f32_slice(values);
            }
        } else {
            values.iter_mut().zip(self.row(row)).for_each(|(value, cell)| *value = cell.get());
        }
    }

    /// Sets the start of a row, rounding to the nearest.
    #[inline(always)]
    pub fn write(&self, row: usize, values: &[f32]) {
        if self.is_half() {
            for (values, cells) in values.chunks(RUN).zip(self.cells::<f16>(row).chunks(RUN)) {
                let halves = &mut [f16::ZERO; RUN][..values.len()];
                halves.convert_from_f32_slice(values);
                cells.iter().zip(halves).for_each(|(cell, half)| cell.set(*half));
            }
        } else {
            self.row(row).iter().zip(values).for_each(|(cell, value)| cell.set(*value));
        }
    }

    /// Adds a padded change to a row. `spare` is scratch of the same length.
    #[inline(always)]
    pub fn add<S: Simd>(&self, simd: S, row: usize, change: &[f32], rounding: Key, spare: &mut [f32]) {
        if self.is_half() {
            self.read(row, spare);
            let key = mix(rounding.bits() as u32 ^ row as u32);
            for (column, (value, change)) in spare.iter_mut().zip(change).enumerate() {
                *value = dither(*value + change, mix(key.wrapping_add(column as u32)));
            }
            self.write(row, spare);
        } else {
            for (cells, change) in self.row_lines(row).iter().zip(change.as_chunks::<LINE>().0) {
                cells.set((f32x16::load_array(simd, cells.get()) + f32x16::from_slice(simd, change)).to_array());
            }
        }
    }

    /// A row of a 32-bit matrix as whole cache lines. Cell by cell, the compiler would gather and scatter.
    #[inline(always)]
    pub fn row_lines(&self, row: usize) -> &[Cell<[f32; LINE]>] {
        // SAFETY: a row is a whole number of lines, and a cell of an array is laid out as an array of cells.
        unsafe { std::slice::from_raw_parts(self.row(row).as_ptr().cast(), self.stride / LINE) }
    }
}

/// Drops the 13 bits that a 16-bit float lacks, rounding up with their probability. Rounding to
/// the nearest would lose every change smaller than half a unit, which late in a run is most.
#[inline(always)]
fn dither(value: f32, noise: u32) -> f32 {
    f32::from_bits(value.to_bits().wrapping_add(noise & 0x1fff) & !0x1fff)
}
