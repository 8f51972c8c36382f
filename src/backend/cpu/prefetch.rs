//! Fetching the next tile's rows a few at a time, so that this tile's arithmetic hides the wait.

use crate::simd::{prefetch, prefetch_to_write};

#[derive(Default)]
pub struct Prefetch {
    /// Addresses, and lengths in cache lines.
    rows: Vec<(usize, usize)>,
    /// Whether the rows will be written to.
    pub exclusive: bool,
}

impl Prefetch {
    #[inline(always)]
    pub fn push(&mut self, (address, lines): (*const u8, usize)) {
        self.rows.push((address.addr(), lines));
    }

    #[inline(always)]
    pub fn some(&mut self) {
        let Some((address, lines)) = self.rows.pop() else { return };
        for line in 0..lines {
            let line = std::ptr::without_provenance(address + 64 * line);
            if self.exclusive { prefetch_to_write(line) } else { prefetch(line) }
        }
    }

    #[inline(always)]
    pub fn rest(&mut self) {
        while !self.rows.is_empty() {
            self.some();
        }
    }
}
