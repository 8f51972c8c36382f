//! The processes that train one model together under MPI. A process by itself is the only rank.
//!
//! Every method that passes data is collective: all ranks must call it, in the same order.

mod agreement;
mod launch;
#[cfg(feature = "mpi")]
mod world;

use bytemuck::Pod;

pub use agreement::Facts;
pub use launch::Launch;

/// The most that a rank may send or receive in one exchange or gathering. MPI counts in 32 bits.
pub const MOST_BYTES: usize = 1 << 28;

/// All ranks, as one of them sees them.
#[derive(Clone, Copy, Debug)]
pub struct Ranks {
    /// This one's number.
    pub own: usize,
    /// How many there are.
    pub count: usize,
    /// This one's number among those on its host.
    pub own_on_host: usize,
    /// How many are on this host.
    pub count_on_host: usize,
    /// How many may run on the same cores as this one, itself included.
    pub sharing_cores: usize,
}

/// Values in a part for each rank, in the order of the ranks.
pub struct Parts<T> {
    pub values: Vec<T>,
    pub lens: Vec<usize>,
}

impl<T> Parts<T> {
    pub fn iter(&self) -> impl Iterator<Item = &[T]> {
        let mut rest = &self.values[..];
        self.lens.iter().map(move |&len| {
            let part;
            (part, rest) = rest.split_at(len);
            part
        })
    }
}

impl<T: Copy> From<Vec<Vec<T>>> for Parts<T> {
    fn from(parts: Vec<Vec<T>>) -> Self {
        Self { values: parts.concat(), lens: parts.iter().map(Vec::len).collect() }
    }
}

impl Ranks {
    /// A process by itself.
    pub const ALONE: Self = Self { own: 0, count: 1, own_on_host: 0, count_on_host: 1, sharing_cores: 1 };

    /// The first rank logs, scores and saves.
    pub fn is_first(self) -> bool {
        self.own == 0
    }

    /// Sends each part to its rank, and returns what each rank sent here.
    pub(crate) fn exchange<T: Pod>(self, parts: Parts<T>) -> Parts<T> {
        #[cfg(feature = "mpi")]
        if self.count > 1 {
            return world::exchange(&parts);
        }
        parts
    }

    /// Gives every rank the values of all.
    pub(crate) fn gather<T: Pod>(self, own: Vec<T>) -> Parts<T> {
        #[cfg(feature = "mpi")]
        if self.count > 1 {
            return world::gather(&own);
        }
        Parts { lens: vec![own.len()], values: own }
    }

    /// Gives every rank the values that one of them makes. There may be any number.
    pub(crate) fn broadcast<T: Pod>(self, sender: usize, make: impl FnOnce() -> Vec<T>) -> Vec<T> {
        let values = if self.own == sender { make() } else { Vec::new() };
        #[cfg(feature = "mpi")]
        if self.count > 1 {
            return world::broadcast(sender, values);
        }
        values
    }

    pub(crate) fn gather_text(self, own: &str) -> Vec<String> {
        self.gather(own.as_bytes().to_vec()).iter().map(|text| String::from_utf8_lossy(text).into_owned()).collect()
    }

    pub(crate) fn sum(self, own: u64) -> u64 {
        self.gather(vec![own]).values.iter().sum()
    }

    pub(crate) fn any(self, own: bool) -> bool {
        self.sum(own.into()) > 0
    }

    pub(crate) fn all(self, own: bool) -> bool {
        !self.any(!own)
    }
}
