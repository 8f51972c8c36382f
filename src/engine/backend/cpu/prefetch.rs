//! Fetching the next tile's rows a cache line at a time, so that this tile's arithmetic hides the wait.
//! Many at once would fill the processor's queue of misses and stall it.

use crate::basics::simd::{prefetch, prefetch_to_write};

const LINE_BYTES: usize = 64;

/// Where a row lies in memory.
#[derive(Clone, Copy)]
pub struct CacheLines {
    address: usize,
    count: usize,
}

impl CacheLines {
    #[inline(always)]
    pub fn of<T>(row: &[T]) -> Self {
        Self { address: row.as_ptr().addr(), count: size_of_val(row).div_ceil(LINE_BYTES) }
    }

    #[inline(always)]
    pub fn fetch(self, intent: Intent) {
        for line in 0..self.count {
            intent.fetch(self.address + LINE_BYTES * line);
        }
    }
}

/// What a cache line is fetched for.
#[derive(Clone, Copy, Default)]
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
    addresses: Vec<usize>,
    pub intent: Intent,
}

/// The lines still to fetch, in a form that stays in registers.
pub struct Pending<'a> {
    addresses: &'a [usize],
    intent: Intent,
}

impl Prefetch {
    #[inline(always)]
    pub fn push(&mut self, row: CacheLines) {
        // Eight addresses are one vector store, so whole runs of eight are written and the excess is cut off.
        let end = self.addresses.len() + row.count;
        for run in 0..row.count.div_ceil(8) {
            let lines = [0, 1, 2, 3, 4, 5, 6, 7].map(|line| row.address + LINE_BYTES * (8 * run + line));
            self.addresses.extend_from_slice(&lines);
        }
        self.addresses.truncate(end);
    }

    #[inline(always)]
    pub fn pending(&self) -> Pending<'_> {
        Pending { addresses: &self.addresses, intent: self.intent }
    }

    /// Keeps only the lines that a [`Pending`] has not fetched, given their number.
    #[inline(always)]
    pub fn keep(&mut self, unfetched: usize) {
        self.addresses.truncate(unfetched);
    }

    #[inline(always)]
    pub fn fetch_all(&mut self) {
        while let Some(address) = self.addresses.pop() {
            self.intent.fetch(address);
        }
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
