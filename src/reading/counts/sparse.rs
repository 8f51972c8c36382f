//! A matrix of compressed rows, in mapped files.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;
use rayon::prelude::*;
use safetensors::Dtype;

use crate::basics::container::{Container, Entry, Writer};
use crate::basics::error::{Error, Result};
use crate::basics::files::{self, Spill};

/// Entries that a thread takes at once.
const BLOCK: u64 = 1 << 18;

#[derive(Clone)]
pub struct Sparse {
    /// Where each row starts, and where the last ends.
    starts: Arc<Vec<u64>>,
    width: usize,
    /// The columns, ascending in each row, and the values, none of them zero.
    arrays: [Array; 2],
}

#[derive(Clone)]
enum Array {
    Temporary(Arc<Mmap>),
    Stored(Arc<Container>, Range<usize>),
}

impl Array {
    #[inline(always)]
    fn place(&self, entries: Range<usize>) -> (&Mmap, Range<usize>) {
        let (map, start) = match self {
            Self::Temporary(map) => (&**map, 0),
            Self::Stored(file, bytes) => (file.bytes(), bytes.start),
        };
        (map, start + 4 * entries.start..start + 4 * entries.end)
    }

    #[inline(always)]
    fn slice<T: bytemuck::Pod>(&self, entries: Range<usize>) -> &[T] {
        let (map, bytes) = self.place(entries);
        if bytes.is_empty() { &[] } else { bytemuck::cast_slice(&map[bytes]) }
    }
}

impl Sparse {
    pub fn height(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.starts[self.height()] as usize
    }

    #[inline(always)]
    fn entries(&self, rows: Range<usize>) -> Range<usize> {
        self.starts[rows.start] as usize..self.starts[rows.end] as usize
    }

    /// A row's columns and values.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f32)> {
        let entries = self.entries(row..row + 1);
        let columns = self.arrays[0].slice::<u32>(entries.clone());
        columns.iter().map(|&column| column as usize).zip(self.arrays[1].slice::<f32>(entries).iter().copied())
    }

    /// Ranges of rows with about equal numbers of entries.
    pub fn blocks(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let lengths = self.starts[..self.height()].chunk_by(|a, b| a / BLOCK == b / BLOCK).map(<[u64]>::len);
        lengths
            .map(|len| {
                end += len;
                end - len..end
            })
            .collect()
    }

    /// Lets rows that have been read stop counting as resident.
    pub fn release(&self, rows: Range<usize>) {
        for (map, bytes) in self.arrays.iter().map(|array| array.place(self.entries(rows.clone()))) {
            files::release(map, bytes);
        }
    }

    /// Works on blocks of rows in parallel, and hands the results on in order.
    pub fn stream<T: Send>(
        &self,
        work: impl Fn(Range<usize>) -> T + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        for round in self.blocks().chunks(rayon::current_num_threads()) {
            let results: Vec<T> = round.par_iter().cloned().map(&work).collect();
            results.into_iter().try_for_each(&mut take)?;
            self.release(round[0].start..round[round.len() - 1].end);
        }
        Ok(())
    }

    /// Calls `visit` with each entry's row, column and value, in order.
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, f64)) {
        for rows in self.blocks() {
            rows.clone().for_each(|row| self.row(row).for_each(|(column, value)| visit(row, column, value.into())));
            self.release(rows);
        }
    }

    /// With each value replaced, given its row and column.
    pub fn map(&self, folder: &Path, change: impl Fn(usize, usize, f64) -> f64 + Sync) -> Result<Self> {
        let mut builder = Builder::new(self.width, folder)?;
        let work = |block: Range<usize>| {
            let mut rows = Rows::default();
            for row in block {
                self.row(row).for_each(|(column, value)| rows.push(column as u32, change(row, column, value.into())));
                rows.end_row();
            }
            rows
        };
        self.stream(work, |rows| builder.add(&rows))?;
        builder.finish()
    }

    pub fn transposed(&self, folder: &Path) -> Result<Self> {
        let mut starts = vec![0u64; self.width + 1];
        self.for_each(|_, column, _| starts[column + 1] += 1);
        (0..self.width).for_each(|column| starts[column + 1] += starts[column]);
        // Writing the files out first turns a full disk into an error, where a mapped hole would be a crash.
        let room = |array: &Array| {
            let mut spill = Spill::new(folder)?;
            spill.write(array.slice::<u32>(0..self.len())).and_then(|()| spill.finish_mut())
        };
        let (mut rows, mut values, mut next) = (room(&self.arrays[0])?, room(&self.arrays[1])?, starts.clone());
        if self.len() > 0 {
            let (rows, values): (&mut [u32], &mut [f32]) =
                (bytemuck::cast_slice_mut(&mut rows), bytemuck::cast_slice_mut(&mut values));
            self.for_each(|row, column, value| {
                (rows[next[column] as usize], values[next[column] as usize]) = (row as u32, value as f32);
                next[column] += 1;
            });
        }
        let seal = |map: memmap2::MmapMut| {
            map.make_read_only()
                .map(|map| Array::Temporary(map.into()))
                .map_err(Error::io("map a temporary file in", folder))
        };
        Ok(Self { starts: starts.into(), width: self.height(), arrays: [seal(rows)?, seal(values)?] })
    }

    /// The tensors that `write` fills.
    pub fn tensors(&self) -> [Entry<'static>; 3] {
        [
            ("row_starts", Dtype::U64, vec![self.starts.len()]),
            ("columns", Dtype::U32, vec![self.len()]),
            ("values", Dtype::F32, vec![self.len()]),
        ]
    }

    pub fn write(&self, writer: &mut Writer) -> std::io::Result<()> {
        writer.write(bytemuck::cast_slice(&self.starts))?;
        for array in &self.arrays {
            for rows in self.blocks() {
                writer.write(array.slice(self.entries(rows.clone())))?;
                self.release(rows);
            }
        }
        Ok(())
    }

    pub fn open(file: &Arc<Container>, height: usize, width: usize) -> Result<Self> {
        let starts: &[u64] = file.vector("row_starts", Dtype::U64)?;
        let (columns, values) = (file.tensor("columns", Dtype::U32)?.1, file.tensor("values", Dtype::F32)?.1);
        let listed: &[u32] = bytemuck::cast_slice(&file.bytes()[columns.clone()]);
        let whole = starts.len() == height + 1
            && starts.is_sorted()
            && starts[height] == listed.len() as u64
            && columns.len() == values.len();
        if !whole
            || listed.par_chunks(1 << 16).any(|part| part.iter().max().is_some_and(|&most| most as usize >= width))
        {
            return Err(Error::format(file.path(), "its sparse matrix does not match its words and labels"));
        }
        Ok(Self {
            starts: starts.to_vec().into(),
            width,
            arrays: [columns, values].map(|bytes| Array::Stored(Arc::clone(file), bytes)),
        })
    }
}

/// Some rows in memory.
#[derive(Default)]
pub struct Rows {
    ends: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f32>,
}

impl Rows {
    pub fn with_capacity(entries: usize) -> Self {
        Self { ends: Vec::new(), columns: Vec::with_capacity(entries), values: Vec::with_capacity(entries) }
    }

    #[inline(always)]
    pub fn push(&mut self, column: u32, value: f64) {
        if value as f32 != 0.0 {
            self.columns.push(column);
            self.values.push(value as f32);
        }
    }

    pub fn end_row(&mut self) {
        self.ends.push(self.columns.len());
    }
}

/// Takes rows in order.
pub struct Builder {
    starts: Vec<u64>,
    width: usize,
    columns: Spill,
    values: Spill,
}

impl Builder {
    pub fn new(width: usize, folder: &Path) -> Result<Self> {
        Ok(Self { starts: vec![0], width, columns: Spill::new(folder)?, values: Spill::new(folder)? })
    }

    pub fn add(&mut self, rows: &Rows) -> Result<()> {
        let base = self.starts[self.starts.len() - 1];
        self.starts.extend(rows.ends.iter().map(|&end| base + end as u64));
        self.columns.write(&rows.columns).and_then(|()| self.values.write(&rows.values))
    }

    pub fn finish(self) -> Result<Sparse> {
        let arrays = [self.columns.finish()?, self.values.finish()?].map(|map| Array::Temporary(map.into()));
        Ok(Sparse { starts: self.starts.into(), width: self.width, arrays })
    }
}
