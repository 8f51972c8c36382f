//! Fetching the next tile's rows a line at a time, so that this tile's arithmetic hides the wait.
//! Many at once would fill the processor's queue of misses and stall it.

use crate::simd::{prefetch, prefetch_to_write};

#[derive(Default)]
pub struct Prefetch {
    /// Addresses of cache lines.
    lines: Vec<usize>,
    /// Whether they will be written to.
    pub exclusive: bool,
}

/// The lines still to fetch, in a form that stays in registers.
pub struct Pending<'a> {
    lines: &'a [usize],
    exclusive: bool,
}

impl Prefetch {
    /// Queues a row, given as its address and its length in cache lines.
    #[inline(always)]
    pub fn push(&mut self, (address, lines): (*const u8, usize)) {
        // Whole runs of eight are one vector store each, and the excess is cut off.
        let end = self.lines.len() + lines;
        for run in 0..lines.div_ceil(8) {
            self.lines.extend_from_slice(
                &[0, 64, 128, 192, 256, 320, 384, 448].map(|offset| address.addr() + 512 * run + offset),
            );
        }
        self.lines.truncate(end);
    }

    #[inline(always)]
    pub fn pending(&self) -> Pending<'_> {
        Pending { lines: &self.lines, exclusive: self.exclusive }
    }

    /// Forgets all but the first `len` lines.
    #[inline(always)]
    pub fn leave(&mut self, len: usize) {
        self.lines.truncate(len);
    }

    #[inline(always)]
    pub fn rest(&mut self) {
        let mut pending = self.pending();
        (0..pending.len()).for_each(|_| pending.one());
        self.leave(0);
    }
}

impl Pending<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    #[inline(always)]
    pub fn one(&mut self) {
        match self.lines.split_off_last().map(|&line| std::ptr::without_provenance(line)) {
            Some(line) if self.exclusive => prefetch_to_write(line),
            Some(line) => prefetch(line),
            None => {}
        }
    }
}
