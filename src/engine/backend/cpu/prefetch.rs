//! Fetching the next tile's rows a cache line at a time, so that this tile's arithmetic hides the wait.
//! Many at once would fill the processor's queue of misses and stall it.

use crate::basics::simd::{prefetch, prefetch_to_write};

const LINE_BYTES: usize = 64;
/// Lines that are asked for at once between two rows of work: about a row in 16 bits.
const BURST: usize = 4;
/// Lines that are queued at once.
const RUN: usize = 8;

/// Where a row lies in memory.
#[derive(Clone, Copy)]
pub struct CacheLines {
    address: usize,
    count: usize,
}

impl CacheLines {
    #[inline(always)]
    pub fn of<T>(row: &[T]) -> Self {
        Self::at(row.as_ptr().addr(), size_of_val(row))
    }

    /// For a row that starts at a multiple of 32, and within a line only if its length is no multiple of a line's.
    #[inline(always)]
    pub fn at(address: usize, bytes: usize) -> Self {
        Self { address, count: bytes.div_ceil(LINE_BYTES) }
    }

    #[inline(always)]
    pub fn fetch(self, intent: Intent) {
        for line in 0..self.count {
            intent.fetch(self.address + LINE_BYTES * line);
        }
    }
}

/// What a cache line is fetched for.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub enum Intent {
    #[default]
    Read,
    Write,
}

impl Intent {
    #[inline(always)]
    fn fetch(self, address: usize) {
        match self {
            Self::Read => prefetch(std::ptr::without_provenance(address)),
            Self::Write => prefetch_to_write(std::ptr::without_provenance(address)),
        }
    }
}

/// A queue of cache lines to fetch.
#[derive(Default)]
pub struct Prefetch {
    /// The queue is the first `len` of them.
    addresses: Vec<usize>,
    len: usize,
    pub intent: Intent,
}

/// The lines still to fetch, in a form that stays in registers.
pub struct Pending<'a> {
    addresses: &'a [usize],
    intent: Intent,
}

impl Prefetch {
    /// Queues rows of this many bytes, given their addresses. See [`CacheLines::at`].
    #[inline(always)]
    pub fn push(&mut self, rows: impl ExactSizeIterator<Item = usize>, bytes: usize) {
        let (count, mut end) = (bytes.div_ceil(LINE_BYTES), self.len);
        let room = end + rows.len() * count + RUN;
        if self.addresses.len() < room {
            self.addresses.resize(room, 0);
        }
        let addresses = &mut self.addresses[..];
        for row in rows {
            // Whole runs are vector stores, and the next row overwrites the excess.
            let run_from = |line: usize| std::array::from_fn::<_, RUN, _>(|offset| row + LINE_BYTES * (line + offset));
            addresses[end..][..RUN].copy_from_slice(&run_from(0));
            for line in (RUN..count).step_by(RUN) {
                addresses[end + line..][..RUN].copy_from_slice(&run_from(line));
            }
            end += count;
        }
        self.len = end;
    }

    #[inline(always)]
    pub fn pending(&self) -> Pending<'_> {
        Pending { addresses: &self.addresses[..self.len], intent: self.intent }
    }

    /// Keeps only the lines that a [`Pending`] has not fetched, given their number.
    #[inline(always)]
    pub fn keep(&mut self, unfetched: usize) {
        self.len = unfetched;
    }

    /// Fetches one [`BURST`], if as many lines are left.
    #[inline(always)]
    pub fn fetch_burst(&mut self) {
        let intent = self.intent;
        if let Some((rest, burst)) = self.addresses[..self.len].split_last_chunk::<BURST>() {
            burst.iter().for_each(|&address| intent.fetch(address));
            self.keep(rest.len());
        }
    }

    #[inline(always)]
    pub fn fetch_all(&mut self) {
        for &address in self.addresses[..self.len].iter().rev() {
            self.intent.fetch(address);
        }
        self.len = 0;
    }
}

impl Pending<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.addresses.len()
    }

    #[inline(always)]
    pub fn fetch_one(&mut self) {
        if let Some(&address) = self.addresses.split_off_last() {
            self.intent.fetch(address);
        }
    }
}
