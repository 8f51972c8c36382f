//! Keyed randomness. Every draw is a function of the seed and of where it is used, never of
//! the thread that makes it. The generators are named, so that results outlive library updates.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

/// What a key is for. The numbers are part of what a seed means.
#[derive(Clone, Copy)]
pub enum Purpose {
    Start = 1,
    Order = 2,
    Subsample = 3,
    Chunk = 4,
    Rounding = 5,
    Synthetic = 6,
    Infer = 7,
    Resample = 8,
    Walk = 9,
    Name = 10,
    NonEdge = 11,
    TextOrder = 12,
}

/// A point in a tree of independent random streams.
#[derive(Clone, Copy, Debug, Default)]
pub struct Key(u64);

impl Key {
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        Self(0).with(seed).with(purpose as u64)
    }

    /// The key of one branch, by SplitMix64's finaliser.
    pub fn with(self, branch: u64) -> Self {
        let mut x = self.0.wrapping_add(branch.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(x ^ x >> 31)
    }

    /// The key of a branch that has a name.
    pub fn with_name(self, name: &[u8]) -> Self {
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        name.chunks(8).fold(self.with(name.len() as u64), |key, bytes| key.with(word(bytes)))
    }

    /// Uniform from 0 up to 1.
    pub fn fraction(self) -> f64 {
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    /// The stream's value at a position, in 32-bit arithmetic so that a loop over positions vectorises.
    #[inline(always)]
    pub fn at(self, position: u32) -> u32 {
        mix(mix(position ^ self.0 as u32).wrapping_add((self.0 >> 32) as u32))
    }

    /// The stream's values from a position on.
    #[inline(always)]
    pub fn draws<const N: usize>(self, position: u32) -> [u32; N] {
        let mut draws = [0; N];
        for (offset, draw) in draws.iter_mut().enumerate() {
            *draw = self.at(position.wrapping_add(offset as u32));
        }
        draws
    }

    /// The stream as a sequence.
    pub fn generator(self) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.0)
    }
}

/// MurmurHash3's 32-bit finaliser.
#[inline(always)]
pub fn mix(mut x: u32) -> u32 {
    x = (x ^ x >> 16).wrapping_mul(0x85eb_ca6b);
    x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
    x ^ x >> 16
}

/// Uniform random bits scaled to `0..bound`.
#[inline(always)]
pub fn below(bits: u32, bound: u32) -> u32 {
    ((u64::from(bits) * u64::from(bound)) >> 32) as u32
}

/// Element `index` of a random permutation of `0..len`, without storing it: a Feistel network
/// on the next power of four, repeated until it lands in range.
pub fn permute(key: Key, len: u64, mut index: u64) -> u64 {
    let half = (u64::BITS - len.leading_zeros()).div_ceil(2);
    let mask = (1 << half) - 1;
    loop {
        let (mut left, mut right) = (index >> half, index & mask);
        for round in 0..6 {
            (left, right) = (right, left ^ (key.with(right << 3 | round).0 & mask));
        }
        index = left << half | right;
        if index < len {
            return index;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn permute_visits_everything_once_in_an_order_set_by_the_key() {
        for len in [1, 2, 3, 4, 5, 63, 64, 1000] {
            let order = |seed| (0..len).map(|i| permute(Key::new(seed, Purpose::Order), len, i)).collect::<Vec<_>>();
            let mut sorted = order(1);
            sorted.sort_unstable();
            assert_eq!(sorted, (0..len).collect::<Vec<_>>());
            assert!(len < 60 || (order(1) != order(2) && order(1) != sorted));
        }
    }
}
