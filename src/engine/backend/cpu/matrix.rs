//! W or C in the host's memory. Rows are padded with zeros to whole cache lines, and gradients keep the padding zero.

use std::cell::Cell;
use std::hint::select_unpredictable;
use std::io;
use std::marker::PhantomData;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::{f32x16, prelude::*};
use half::f16;
use half::slice::HalfFloatSliceExt;
use memmap2::MmapMut;

use super::prefetch::CacheLines;
use super::product::Sources;
use crate::basics::random::{Key, mix};
use crate::basics::simd::LINE;
use crate::config::Precision;

/// Values converted to or from 16 bits at once.
const CONVERTED_AT_ONCE: usize = 128;

/// The values in a row, with its padding.
pub fn stride_for(dim: usize) -> usize {
    dim.next_multiple_of(LINE)
}

/// What a tile needs in order to read rows.
pub trait ReadRows {
    fn stride(&self) -> usize;

    fn precision(&self) -> Precision;

    fn cache_lines(&self, row: usize) -> CacheLines;

    /// Copies the start of a row, as 32-bit floats.
    fn read(&self, row: usize, values: &mut [f32]);

    /// Lists rows of a 32-bit matrix where they lie.
    fn lend<'a>(&'a self, rows: impl Iterator<Item = usize>, list: &mut Sources<'a>);
}

pub struct Matrix {
    memory: MmapMut,
    rows: usize,
    stride: usize,
    precision: Precision,
}

impl Matrix {
    /// All zero.
    pub fn new(rows: usize, dim: usize, precision: Precision) -> io::Result<Self> {
        let stride = stride_for(dim);
        let memory = MmapMut::map_anon(rows.max(1) * stride * precision.bytes())?;
        // Rows are visited at random, so small pages would miss the TLB on almost every one.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self { memory, rows, stride, precision })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    fn row_bytes(&self, row: usize) -> &[u8] {
        let len = self.stride * self.precision.bytes();
        &self.memory[row * len..][..len]
    }

    /// The first values of a 32-bit matrix.
    pub fn first_floats(&mut self, len: usize) -> &mut [f32] {
        cast_slice_mut(&mut self.memory[..len * size_of::<f32>()])
    }

    /// All rows, for one thread to change or to share out.
    pub fn slab(&mut self) -> Slab<'_> {
        Slab { bytes: &mut self.memory, first_row: 0, stride: self.stride, precision: self.precision }
    }

    /// All rows, for many threads to change at once.
    pub fn shared(&mut self) -> Shared<'_> {
        Shared {
            start: self.memory.as_mut_ptr(),
            len: self.memory.len(),
            stride: self.stride,
            precision: self.precision,
            borrowed: PhantomData,
        }
    }
}

impl ReadRows for Matrix {
    #[inline(always)]
    fn stride(&self) -> usize {
        self.stride
    }

    #[inline(always)]
    fn precision(&self) -> Precision {
        self.precision
    }

    #[inline(always)]
    fn cache_lines(&self, row: usize) -> CacheLines {
        CacheLines::of(self.row_bytes(row))
    }

    #[inline(always)]
    fn read(&self, row: usize, values: &mut [f32]) {
        let bytes = self.row_bytes(row);
        match self.precision {
            Precision::F32 => values.copy_from_slice(&cast_slice(bytes)[..values.len()]),
            Precision::F16 => cast_slice::<_, f16>(bytes)[..values.len()].convert_to_f32_slice(values),
        }
    }

    #[inline(always)]
    fn lend<'a>(&'a self, rows: impl Iterator<Item = usize>, list: &mut Sources<'a>) {
        let values: &[f32] = cast_slice(&self.memory);
        list.extend(rows.map(|row| &values[row * self.stride..][..self.stride]));
    }
}

/// Consecutive rows that one thread has to itself.
pub struct Slab<'a> {
    bytes: &'a mut [u8],
    first_row: usize,
    stride: usize,
    precision: Precision,
}

impl<'a> Slab<'a> {
    /// Gives away the rows before `end`.
    pub fn take_until(&mut self, end: usize) -> Self {
        let len = (end - self.first_row) * self.stride * self.precision.bytes();
        let (taken, rest) = std::mem::take(&mut self.bytes).split_at_mut(len);
        let taken = Self { bytes: taken, ..*self };
        self.bytes = rest;
        self.first_row = end;
        taken
    }

    #[inline(always)]
    pub fn into_cells(self) -> CellRows<'a> {
        let values = match self.precision {
            Precision::F32 => Values::F32(Cell::from_mut(cast_slice_mut(self.bytes)).as_slice_of_cells()),
            Precision::F16 => Values::F16(Cell::from_mut(cast_slice_mut(self.bytes)).as_slice_of_cells()),
        };
        CellRows { values, own: &[], first_row: self.first_row, stride: self.stride }
    }
}

/// A matrix that several threads change without locks.
pub struct Shared<'a> {
    start: *mut u8,
    len: usize,
    stride: usize,
    precision: Precision,
    borrowed: PhantomData<&'a mut Matrix>,
}

// SAFETY: the only way to the values is `cells`, whose callers answer for what their threads do.
unsafe impl Sync for Shared<'_> {}

impl Shared<'_> {
    /// This thread's view of all rows.
    ///
    /// # Safety
    /// It is a data race to write a row through one view while another thread uses it through another.
    #[inline(always)]
    pub unsafe fn cells(&self) -> CellRows<'_> {
        let len = self.len / self.precision.bytes();
        // SAFETY: the map is aligned, it is borrowed for as long as `self` lives, and any bits are a valid float.
        let values = unsafe {
            match self.precision {
                Precision::F32 => Values::F32(std::slice::from_raw_parts(self.start.cast(), len)),
                Precision::F16 => Values::F16(std::slice::from_raw_parts(self.start.cast(), len)),
            }
        };
        CellRows { values, own: &[], first_row: 0, stride: self.stride }
    }
}

/// Rows that one thread reads and writes.
#[derive(Clone, Copy)]
pub struct CellRows<'a> {
    values: Values<'a>,
    /// The thread's own copy of the first rows, which stands in for them.
    own: &'a [Cell<f32>],
    first_row: usize,
    stride: usize,
}

#[derive(Clone, Copy)]
enum Values<'a> {
    F32(&'a [Cell<f32>]),
    F16(&'a [Cell<f16>]),
}

impl<'a> CellRows<'a> {
    #[inline(always)]
    fn row_in<T>(&self, values: &'a [T], row: usize) -> &'a [T] {
        &values[(row - self.first_row) * self.stride..][..self.stride]
    }

    #[inline(always)]
    fn floats_in(&self, values: &'a [Cell<f32>], row: usize) -> &'a [Cell<f32>] {
        self.row_in(select_unpredictable(row * self.stride < self.own.len(), self.own, values), row)
    }

    /// Up to this many rows from the start, or none if the matrix has 16 bits.
    pub fn first_floats(&self, rows: usize) -> &'a [Cell<f32>] {
        match self.values {
            Values::F32(values) => &values[..values.len().min(rows * self.stride)],
            Values::F16(_) => &[],
        }
    }

    /// With a copy in place of [`Self::first_floats`]. The view must be of the whole matrix.
    pub fn with_own(self, own: &'a [Cell<f32>]) -> Self {
        Self { own, ..self }
    }

    /// A row where it lies, if the matrix has 32 bits.
    #[inline(always)]
    pub fn floats(&self, row: usize) -> Option<&'a [Cell<f32>]> {
        match self.values {
            Values::F32(values) => Some(self.floats_in(values, row)),
            Values::F16(_) => None,
        }
    }

    /// Sets the start of a row, rounding to the nearest.
    #[inline(always)]
    pub fn write(&self, row: usize, values: &[f32]) {
        match self.values {
            Values::F32(all) => self.floats_in(all, row).iter().zip(values).for_each(|(cell, value)| cell.set(*value)),
            Values::F16(all) => {
                let cells = self.row_in(all, row);
                for (values, cells) in values.chunks(CONVERTED_AT_ONCE).zip(cells.chunks(CONVERTED_AT_ONCE)) {
                    let halves = &mut [f16::ZERO; CONVERTED_AT_ONCE][..values.len()];
                    halves.convert_from_f32_slice(values);
                    cells.iter().zip(halves).for_each(|(cell, half)| cell.set(*half));
                }
            }
        }
    }

    /// Adds a padded change to a row. `spare` is scratch of the same length.
    #[inline(always)]
    pub fn add<S: Simd>(&self, simd: S, row: usize, change: &[f32], rounding: Key, spare: &mut [f32]) {
        if let Some(cells) = self.floats(row) {
            for (line, change) in as_lines(cells).iter().zip(change.as_chunks::<LINE>().0) {
                let sum = f32x16::load_array(simd, line.get()) + f32x16::from_slice(simd, change);
                line.set(sum.to_array());
            }
            return;
        }
        self.read(row, spare);
        let key = mix(rounding.bits() as u32 ^ row as u32);
        for (column, (value, change)) in spare.iter_mut().zip(change).enumerate() {
            *value = round_at_random(*value + change, mix(key.wrapping_add(column as u32)));
        }
        self.write(row, spare);
    }
}

impl ReadRows for CellRows<'_> {
    #[inline(always)]
    fn stride(&self) -> usize {
        self.stride
    }

    #[inline(always)]
    fn precision(&self) -> Precision {
        match self.values {
            Values::F32(_) => Precision::F32,
            Values::F16(_) => Precision::F16,
        }
    }

    #[inline(always)]
    fn cache_lines(&self, row: usize) -> CacheLines {
        match self.values {
            Values::F32(values) => CacheLines::of(self.floats_in(values, row)),
            Values::F16(values) => CacheLines::of(self.row_in(values, row)),
        }
    }

    #[inline(always)]
    fn read(&self, row: usize, values: &mut [f32]) {
        match self.values {
            Values::F32(all) => {
                values.iter_mut().zip(self.floats_in(all, row)).for_each(|(value, cell)| *value = cell.get());
            }
            Values::F16(all) => {
                let cells = self.row_in(all, row);
                for (values, cells) in values.chunks_mut(CONVERTED_AT_ONCE).zip(cells.chunks(CONVERTED_AT_ONCE)) {
                    let mut halves = [f16::ZERO; CONVERTED_AT_ONCE];
                    halves.iter_mut().zip(cells).for_each(|(half, cell)| *half = cell.get());
                    halves[..values.len()].convert_to_f32_slice(values);
                }
            }
        }
    }

    #[inline(always)]
    fn lend<'a>(&'a self, rows: impl Iterator<Item = usize>, list: &mut Sources<'a>) {
        let Values::F32(values) = self.values else { unreachable!("16-bit rows are widened, not lent") };
        list.extend_with_cells(rows.map(|row| self.floats_in(values, row)));
    }
}

/// A row as whole cache lines. Cell by cell, the compiler would gather and scatter.
#[inline(always)]
pub fn as_lines(row: &[Cell<f32>]) -> &[Cell<[f32; LINE]>] {
    // SAFETY: a cell of an array is laid out as an array of cells, and these lines lie within the row.
    unsafe { std::slice::from_raw_parts(row.as_ptr().cast(), row.len() / LINE) }
}

/// Drops the 13 bits that a 16-bit float lacks, rounding up with their probability. Rounding to
/// the nearest would lose every change smaller than half a unit, which late in a run is most.
#[inline(always)]
fn round_at_random(value: f32, noise: u32) -> f32 {
    const DROPPED: u32 = (1 << 13) - 1;
    f32::from_bits(value.to_bits().wrapping_add(noise & DROPPED) & !DROPPED)
}
