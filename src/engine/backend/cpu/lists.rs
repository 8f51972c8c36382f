//! The rows that a tile works on, as lists of pointers.
//!
//! A bounds check for each vector would cost as much as the arithmetic. These lists make it sound to leave those out:
//! they take only rows of their own width, so that one check against that width serves for all rows.

use std::cell::Cell;
use std::marker::PhantomData;

use crate::basics::simd::LINE;

/// Memory for a list of rows, which outlives the rows so that a tile allocates nothing.
pub type RowPointers<T = f32> = Vec<*const T>;

/// Rows of one width that a product reads.
pub struct Sources<'a, T = f32> {
    width: usize,
    rows: &'a [*const T],
    /// Whether they may be written.
    are_cells: bool,
    borrowed: PhantomData<&'a [Cell<T>]>,
}

impl<'a, T: Copy> Sources<'a, T> {
    /// `width` must be a whole number of lines.
    #[inline(always)]
    pub fn new(width: usize, rows: impl Iterator<Item = &'a [T]>, memory: &'a mut RowPointers<T>) -> Self {
        Self::of_pointers(width, rows.map(|row| (row.as_ptr(), row.len())), memory)
    }

    /// For rows that may be among the destinations too.
    #[inline(always)]
    pub fn of_cells(width: usize, rows: impl Iterator<Item = &'a [Cell<T>]>, memory: &'a mut RowPointers<T>) -> Self {
        let rows = rows.map(|row| (row.as_ptr().cast(), row.len()));
        Self { are_cells: true, ..Self::of_pointers(width, rows, memory) }
    }

    #[inline(always)]
    fn of_pointers(
        width: usize,
        rows: impl Iterator<Item = (*const T, usize)>,
        memory: &'a mut RowPointers<T>,
    ) -> Self {
        assert!(width.is_multiple_of(LINE));
        memory.clear();
        memory.extend(rows.map(|(start, len)| {
            assert!(len == width);
            start
        }));
        Self { width, rows: memory, are_cells: false, borrowed: PhantomData }
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    pub fn are_cells(&self) -> bool {
        self.are_cells
    }

    /// The rows must be cells.
    #[inline(always)]
    pub fn row_cells(&self, row: usize) -> &'a [Cell<T>] {
        assert!(self.are_cells);
        // SAFETY: the pointer was taken from as many cells, which are still borrowed.
        unsafe { std::slice::from_raw_parts(self.rows[row].cast(), self.width) }
    }

    /// Each points to [`Self::width`] values.
    #[inline(always)]
    pub fn pointers(&self) -> &[*const T] {
        self.rows
    }

    /// The rows from `first` on. Past the end, the last repeats.
    #[inline(always)]
    pub fn four(&self, first: usize) -> Four<'_, T> {
        let (rows, last) = (self.rows, self.rows.len() - 1);
        let rows = [rows[first], rows[last.min(first + 1)], rows[last.min(first + 2)], rows[last.min(first + 3)]];
        Four { width: self.width, rows, borrowed: PhantomData }
    }

    /// `N` lines of a row, from the line `first` on.
    #[inline(always)]
    pub fn lines<const N: usize>(&self, row: usize, first: usize) -> impl Iterator<Item = [T; LINE]> {
        assert!((first + N) * LINE <= self.width);
        let row = self.rows[row];
        // SAFETY: within the width, as was just checked.
        (0..N).map(move |line| unsafe { read(row, (first + line) * LINE) })
    }

    /// The same, all at once.
    #[inline(always)]
    pub fn strip<const N: usize>(&self, row: usize, first: usize) -> [[T; LINE]; N] {
        assert!((first + N) * LINE <= self.width);
        // SAFETY: within the width, as was just checked.
        unsafe { self.rows[row].add(first * LINE).cast::<[[T; LINE]; N]>().read() }
    }

    #[inline(always)]
    pub fn all_lines(&self, row: usize) -> impl Iterator<Item = [T; LINE]> {
        let row = self.rows[row];
        // SAFETY: each line ends within the width.
        (0..self.width / LINE).map(move |line| unsafe { read(row, line * LINE) })
    }
}

/// Four rows of a list.
#[derive(Clone, Copy)]
pub struct Four<'a, T> {
    width: usize,
    rows: [*const T; 4],
    borrowed: PhantomData<&'a [Cell<T>]>,
}

impl<T: Copy> Four<'_, T> {
    #[inline(always)]
    pub fn pointers(self) -> [*const T; 4] {
        self.rows
    }

    /// From start to end, `N` values of each row at a time.
    #[inline(always)]
    pub fn parts<const N: usize>(self) -> impl Iterator<Item = [[T; N]; 4]> {
        let [a, b, c, d] = self.rows;
        // SAFETY: each part ends within the width.
        (0..self.width / N)
            .map(move |part| unsafe { [read(a, N * part), read(b, N * part), read(c, N * part), read(d, N * part)] })
    }
}

/// # Safety
/// The row must have `N` values from `start` on.
#[inline(always)]
unsafe fn read<T, const N: usize>(row: *const T, start: usize) -> [T; N] {
    // SAFETY: as the caller promises.
    unsafe { row.add(start).cast::<[T; N]>().read() }
}

/// Rows of one width that a product writes. They are cells, since a tile can hold a word twice.
pub struct Destinations<'a>(Sources<'a>);

impl<'a> Destinations<'a> {
    #[inline(always)]
    pub fn new(width: usize, rows: impl Iterator<Item = &'a [Cell<f32>]>, memory: &'a mut RowPointers) -> Self {
        Self(Sources::of_cells(width, rows, memory))
    }

    /// The rows that lie one after another in `values`.
    #[inline(always)]
    pub fn consecutive(width: usize, values: &'a mut [f32], memory: &'a mut RowPointers) -> Self {
        Self::new(width, Cell::from_mut(values).as_slice_of_cells().chunks_exact(width), memory)
    }

    /// The rows that a product reads, which must be cells.
    #[inline(always)]
    pub fn same_as(sources: &Sources<'a>) -> Self {
        assert!(sources.are_cells);
        Self(Sources { ..*sources })
    }

    #[inline(always)]
    pub fn as_sources(&self) -> &Sources<'a> {
        &self.0
    }
}
