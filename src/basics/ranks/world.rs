//! The calls to MPI that pass data. If one fails, MPI ends all ranks.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use mpi::Count;
use mpi::datatype::{Partition, PartitionMut};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

use super::{MOST_BYTES, Parts};

/// The bytes in each of some parts, and the byte at which each starts.
fn counts_and_starts<T>(lens: &[usize]) -> (Vec<Count>, Vec<Count>) {
    let bytes = lens.iter().sum::<usize>() * size_of::<T>();
    assert!(bytes <= Count::MAX as usize, "callers keep near MOST_BYTES");
    let to_count = |len: usize| (len * size_of::<T>()) as Count;
    let mut starts = Vec::new();
    let mut end = 0;
    for len in lens {
        starts.push(to_count(end));
        end += len;
    }
    (lens.iter().copied().map(to_count).collect(), starts)
}

/// An empty slice may have the address 1, which Open MPI takes for `MPI_IN_PLACE`. So both buffers need a real one.
fn sendable<T: Pod>(values: &[T]) -> &[u8] {
    static SOMEWHERE: [u8; 1] = [0];
    if values.is_empty() { &SOMEWHERE[..0] } else { cast_slice(values) }
}

/// Makes room for parts of these lengths, which `fill` receives.
fn receive<T: Pod>(lens: Vec<usize>, fill: impl FnOnce(&mut PartitionMut<[u8], Vec<Count>, Vec<Count>>)) -> Parts<T> {
    let len: usize = lens.iter().sum();
    let mut values: Vec<T> = bytemuck::zeroed_vec(len.max(1));
    let (counts, starts) = counts_and_starts::<T>(&lens);
    fill(&mut PartitionMut::new(cast_slice_mut(&mut values), counts, starts));
    values.truncate(len);
    Parts { values, lens }
}

pub fn exchange<T: Pod>(parts: &Parts<T>) -> Parts<T> {
    let world = SimpleCommunicator::world();
    let mut lens = vec![0usize; parts.lens.len()];
    world.all_to_all_into(&parts.lens[..], &mut lens[..]);
    let (counts, starts) = counts_and_starts::<T>(&parts.lens);
    let sent = Partition::new(sendable(&parts.values), counts, starts);
    receive(lens, |received| world.all_to_all_varcount_into(&sent, received))
}

pub fn gather<T: Pod>(own: &[T]) -> Parts<T> {
    let world = SimpleCommunicator::world();
    let mut lens = vec![0usize; world.size() as usize];
    world.all_gather_into(&own.len(), &mut lens[..]);
    receive(lens, |received| world.all_gather_varcount_into(sendable(own), received))
}

pub fn broadcast<T: Pod>(sender: usize, mut values: Vec<T>) -> Vec<T> {
    let world = SimpleCommunicator::world();
    let sender = world.process_at_rank(sender as mpi::Rank);
    let mut len = values.len();
    sender.broadcast_into(&mut len);
    values.resize(len, T::zeroed());
    for piece in cast_slice_mut::<T, u8>(&mut values).chunks_mut(MOST_BYTES) {
        sender.broadcast_into(piece);
    }
    values
}
