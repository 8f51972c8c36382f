//! W or C in the host's memory. Rows are padded with zeros to whole lines, and gradients keep the padding zero.

use std::cell::Cell;
use std::hint::select_unpredictable;
use std::io;
use std::marker::PhantomData;

use bytemuck::{Pod, cast_slice};
use fearless_simd::{Level, Simd};
use memmap2::MmapMut;

use super::fixed::{self, Grid};
use super::format::Format;
use super::lists::{RowPointers, Sources};
use super::prefetch::CacheLines;
use crate::basics::simd::{Aligned, LINE, dispatch};

/// The bytes that are converted at once, through a buffer on the stack.
const CONVERTED_AT_ONCE: usize = 256;

/// The values in a row, with its padding.
pub fn stride_for(dim: usize) -> usize {
    dim.next_multiple_of(LINE)
}

/// What a tile needs in order to read rows.
pub trait ReadRows {
    fn stride(&self) -> usize;

    fn format(&self) -> Format;

    /// Where a row starts, for prefetching.
    fn address(&self, row: usize) -> usize;

    /// Copies the start of a row, as 32-bit floats.
    fn read<S: Simd>(&self, simd: S, row: usize, values: &mut [f32]);

    /// Lists rows where they lie. `T` must be the format's own type.
    fn lend<'a, T: Pod>(&'a self, rows: impl Iterator<Item = usize>, memory: &'a mut RowPointers<T>) -> Sources<'a, T>;

    /// The rows must be in fixed point.
    #[inline(always)]
    fn grid(&self) -> Grid {
        self.format().grid().expect("the rows are in fixed point")
    }

    #[inline(always)]
    fn bytes_per_row(&self) -> usize {
        self.stride() * self.format().bytes()
    }

    #[inline(always)]
    fn cache_lines(&self, row: usize) -> CacheLines {
        CacheLines::at(self.address(row), self.bytes_per_row())
    }

    /// Lists rows as 32-bit floats: where they lie, or copied into `widened`.
    #[inline(always)]
    fn lend_floats<'a, S: Simd>(
        &'a self,
        simd: S,
        rows: impl ExactSizeIterator<Item = usize>,
        widened: &'a mut Aligned,
        memory: &'a mut RowPointers,
    ) -> Sources<'a> {
        if self.format() == Format::F32 {
            return self.lend(rows, memory);
        }
        let stride = self.stride();
        let widened = widened.take::<f32>(rows.len() * stride);
        for (row, values) in rows.zip(widened.chunks_exact_mut(stride)) {
            self.read(simd, row, values);
        }
        Sources::new(stride, widened.chunks_exact(stride), memory)
    }
}

pub struct Matrix {
    memory: MmapMut,
    rows: usize,
    stride: usize,
    format: Format,
}

impl Matrix {
    /// All zero.
    pub fn new(rows: usize, dim: usize, format: Format) -> io::Result<Self> {
        let stride = stride_for(dim);
        // Fixed point keeps room to turn into floats. Until it does, those pages take no memory.
        let widest = if format.grid().is_some() { Format::F32 } else { format };
        let memory = MmapMut::map_anon(rows.max(1) * stride * widest.bytes())?;
        // Rows are visited at random, so small pages would miss the TLB on almost every one.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self { memory, rows, stride, format })
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Turns rows in fixed point into 32-bit floats of the same values.
    fn widen(&mut self) {
        let mut values = vec![0.0; self.stride];
        let wide_bytes = size_of_val(&values[..]);
        // From the end, so that a wide row overwrites only rows that are done.
        dispatch!(Level::new(), simd => {
            for row in (0..self.rows).rev() {
                self.read(simd, row, &mut values);
                self.memory[row * wide_bytes..][..wide_bytes].copy_from_slice(cast_slice(&values));
            }
        });
        self.format = Format::F32;
    }

    #[inline(always)]
    fn row_bytes(&self, row: usize) -> &[u8] {
        let len = self.bytes_per_row();
        &self.memory[row * len..][..len]
    }

    /// All rows, for one thread to change or to share out.
    pub fn slab(&mut self) -> Slab<'_> {
        let len = self.rows * self.bytes_per_row();
        Slab { bytes: &mut self.memory[..len], first_row: 0, stride: self.stride, format: self.format }
    }

    /// All rows, for many threads to change at once.
    pub fn shared(&mut self) -> Shared<'_> {
        let Slab { bytes, stride, format, .. } = self.slab();
        Shared { start: bytes.as_mut_ptr(), len: bytes.len(), stride, format, borrowed: PhantomData }
    }
}

/// Makes W and C 32-bit floats, if they are in fixed point.
pub fn leave_fixed_point([w, c]: &mut [Matrix; 2]) {
    if w.format.grid().is_some() {
        tracing::info!("the vectors have reached the range of 16-bit fixed point, so training goes on in 32 bits");
        rayon::join(|| w.widen(), || c.widen());
    }
}

impl ReadRows for Matrix {
    #[inline(always)]
    fn stride(&self) -> usize {
        self.stride
    }

    #[inline(always)]
    fn format(&self) -> Format {
        self.format
    }

    #[inline(always)]
    fn address(&self, row: usize) -> usize {
        self.memory.as_ptr().addr() + row * self.bytes_per_row()
    }

    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, row: usize, values: &mut [f32]) {
        self.format.decode(simd, self.row_bytes(row), values);
    }

    #[inline(always)]
    fn lend<'a, T: Pod>(&'a self, rows: impl Iterator<Item = usize>, memory: &'a mut RowPointers<T>) -> Sources<'a, T> {
        assert!(size_of::<T>() == self.format.bytes());
        let values: &[T] = cast_slice(&self.memory);
        Sources::new(self.stride, rows.map(|row| &values[row * self.stride..][..self.stride]), memory)
    }
}

/// Consecutive rows that one thread has to itself.
pub struct Slab<'a> {
    bytes: &'a mut [u8],
    first_row: usize,
    stride: usize,
    format: Format,
}

impl<'a> Slab<'a> {
    /// Gives away the rows before `end`.
    pub fn take_until(&mut self, end: usize) -> Self {
        let len = (end - self.first_row) * self.stride * self.format.bytes();
        let (taken, rest) = std::mem::take(&mut self.bytes).split_at_mut(len);
        let taken = Self { bytes: taken, ..*self };
        self.bytes = rest;
        self.first_row = end;
        taken
    }

    #[inline(always)]
    pub fn into_cells(self) -> CellRows<'a> {
        CellRows::new(Cell::from_mut(self.bytes).as_slice_of_cells(), self.first_row, self.stride, self.format)
    }
}

/// A matrix that several threads change without locks.
pub struct Shared<'a> {
    start: *mut u8,
    len: usize,
    stride: usize,
    format: Format,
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
        // SAFETY: these bytes are borrowed for as long as `self` lives.
        let bytes = unsafe { std::slice::from_raw_parts(self.start.cast(), self.len) };
        CellRows::new(bytes, 0, self.stride, self.format)
    }
}

/// Rows that one thread reads and writes.
#[derive(Clone, Copy)]
pub struct CellRows<'a> {
    bytes: &'a [Cell<u8>],
    /// The thread's own copy of the first rows, which stands in for them.
    copied: &'a [Cell<u8>],
    first_row: usize,
    stride: usize,
    bytes_per_row: usize,
    format: Format,
}

impl<'a> CellRows<'a> {
    #[inline(always)]
    fn new(bytes: &'a [Cell<u8>], first_row: usize, stride: usize, format: Format) -> Self {
        Self { bytes, copied: &bytes[..0], first_row, stride, bytes_per_row: stride * format.bytes(), format }
    }

    pub fn rows(&self) -> usize {
        self.bytes.len() / self.bytes_per_row
    }

    #[inline(always)]
    fn row_bytes(&self, row: usize) -> &'a [Cell<u8>] {
        let start = (row - self.first_row) * self.bytes_per_row;
        &select_unpredictable(start < self.copied.len(), self.copied, self.bytes)[start..][..self.bytes_per_row]
    }

    pub fn first_bytes(&self, rows: usize) -> &'a [Cell<u8>] {
        &self.bytes[..rows * self.bytes_per_row]
    }

    /// With a copy in place of [`Self::first_bytes`].
    pub fn with_copied(self, copied: &'a [Cell<u8>]) -> Self {
        Self { copied, ..self }
    }

    /// A row where it lies, if the matrix has 32 bits.
    #[inline(always)]
    pub fn floats(&self, row: usize) -> Option<&'a [Cell<f32>]> {
        (self.format == Format::F32).then(|| cast_cells(self.row_bytes(row)))
    }

    /// A row of a matrix in fixed point.
    #[inline(always)]
    pub fn fixed_lines(&self, row: usize) -> &'a [Cell<fixed::Line>] {
        cast_cells(self.row_bytes(row))
    }

    /// Sets the start of a row, rounding to the nearest.
    #[inline(always)]
    pub fn write<S: Simd>(&self, simd: S, row: usize, values: &[f32]) {
        let pieces = self.row_bytes(row).chunks(CONVERTED_AT_ONCE);
        for (cells, values) in pieces.zip(values.chunks(CONVERTED_AT_ONCE / self.format.bytes())) {
            let mut piece = [0u32; CONVERTED_AT_ONCE / 4];
            let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut piece);
            self.format.encode(simd, values, bytes);
            cells.iter().zip(bytes).for_each(|(cell, byte)| cell.set(*byte));
        }
    }
}

impl ReadRows for CellRows<'_> {
    #[inline(always)]
    fn stride(&self) -> usize {
        self.stride
    }

    #[inline(always)]
    fn format(&self) -> Format {
        self.format
    }

    #[inline(always)]
    fn address(&self, row: usize) -> usize {
        let start = (row - self.first_row) * self.bytes_per_row;
        let first = select_unpredictable(start < self.copied.len(), self.copied.as_ptr(), self.bytes.as_ptr());
        first.addr() + start
    }

    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, row: usize, values: &mut [f32]) {
        let cells = self.row_bytes(row);
        // SAFETY: this thread writes no cell while the bytes are borrowed. For others, see `Shared::cells`.
        let bytes = unsafe { std::slice::from_raw_parts(cells.as_ptr().cast::<u8>(), cells.len()) };
        self.format.decode(simd, bytes, values);
    }

    #[inline(always)]
    fn lend<'a, T: Pod>(&'a self, rows: impl Iterator<Item = usize>, memory: &'a mut RowPointers<T>) -> Sources<'a, T> {
        let (all, copied, stride) = (cast_cells::<_, T>(self.bytes), cast_cells(self.copied), self.stride);
        assert!(size_of::<T>() == self.format.bytes() && self.first_row == 0);
        let row =
            move |row: usize| &select_unpredictable(row * stride < copied.len(), copied, all)[row * stride..][..stride];
        Sources::of_cells(stride, rows.map(row), memory)
    }
}

/// The same memory as cells of another type, as many as fit. As whole lines, a row is loaded and stored in vectors,
/// where cell by cell the compiler would gather and scatter.
#[inline(always)]
pub fn cast_cells<A: Pod, B: Pod>(cells: &[Cell<A>]) -> &[Cell<B>] {
    assert!(cells.as_ptr().cast::<B>().is_aligned());
    // SAFETY: a cell is laid out as its value, any bits are valid for both types, and the new cells lie within the old.
    unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), size_of_val(cells) / size_of::<B>()) }
}

#[inline(always)]
pub fn as_lines(row: &[Cell<f32>]) -> &[Cell<[f32; LINE]>] {
    cast_cells(row)
}
