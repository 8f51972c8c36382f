//! Fetching the next tile's rows a cache line at a time, so that this tile's arithmetic hides the wait.
//! Many at once would fill the processor's queue of misses and stall it.

use crate::basics::simd::{prefetch, prefetch_to_write};
use crate::engine::batch::TILE;

const LINE_BYTES: usize = 64;
/// Lines that are asked for at once between two rows of work: about a row in 16 bits.
const BURST: usize = 4;

/// Asks for the part of a list that is read a few tiles after its entry `at`. The processor loses track of such lists
/// among the scattered rows.
#[inline(always)]
pub fn read_ahead<T>(list: &[T], at: usize) {
    prefetch(list.as_ptr().wrapping_add(at + 4 * TILE).cast());
}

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
    /// Where each [`BURST`] of lines starts. The queue is their first `len` lines.
    bursts: Vec<usize>,
    len: usize,
    /// How far each line of a burst is from its first. A short row's last line repeats.
    offsets: [usize; BURST],
    pub intent: Intent,
}

/// The lines still to fetch, in a form that stays in registers.
pub struct Pending<'a> {
    bursts: &'a [usize],
    len: usize,
    offsets: &'a [usize; BURST],
    intent: Intent,
}

impl Prefetch {
    /// Queues rows of this many bytes, given their addresses. See [`CacheLines::at`].
    #[inline(always)]
    pub fn push(&mut self, rows: impl ExactSizeIterator<Item = usize>, bytes: usize) {
        let lines = bytes.div_ceil(LINE_BYTES);
        self.offsets = std::array::from_fn(|line| line.min(lines - 1) * LINE_BYTES);
        let (mut end, bursts_in_row) = (self.len.div_ceil(BURST), lines.div_ceil(BURST));
        let room = end + rows.len() * bursts_in_row;
        if self.bursts.len() < room {
            self.bursts.resize(room, 0);
        }
        let bursts = &mut self.bursts[..];
        for row in rows {
            // The last burst ends with its row.
            bursts[end] = row + lines.saturating_sub(BURST) * LINE_BYTES;
            for burst in 1..bursts_in_row {
                bursts[end + burst] = row + (burst - 1) * BURST * LINE_BYTES;
            }
            end += bursts_in_row;
        }
        self.len = BURST * end;
    }

    #[inline(always)]
    pub fn pending(&self) -> Pending<'_> {
        Pending { bursts: &self.bursts, len: self.len, offsets: &self.offsets, intent: self.intent }
    }

    /// Keeps only the lines that a [`Pending`] has not fetched, given their number.
    #[inline(always)]
    pub fn keep(&mut self, unfetched: usize) {
        self.len = unfetched;
    }

    /// Fetches one [`BURST`], if any is left.
    #[inline(always)]
    pub fn fetch_burst(&mut self) {
        if self.len > 0 {
            let burst = (self.len - 1) / BURST;
            let (start, intent) = (self.bursts[burst], self.intent);
            self.offsets.into_iter().for_each(|offset| intent.fetch(start + offset));
            self.len = burst * BURST;
        }
    }

    #[inline(always)]
    pub fn fetch_all(&mut self) {
        while self.len > 0 {
            self.fetch_burst();
        }
    }
}

impl Pending<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn fetch_one(&mut self) {
        if self.len > 0 {
            self.len -= 1;
            self.intent.fetch(self.bursts[self.len / BURST] + self.offsets[self.len % BURST]);
        }
    }
}
