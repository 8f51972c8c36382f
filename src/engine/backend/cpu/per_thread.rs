//! Scratch space for each thread of the current pool.

use std::sync::{Mutex, MutexGuard, PoisonError};

pub struct PerThread<T>(Vec<Padded<T>>);

/// Keeps neighbouring threads' scratch off each other's cache lines.
#[repr(align(128))]
struct Padded<T>(Mutex<T>);

impl<T: Default> PerThread<T> {
    pub fn new() -> Self {
        Self((0..rayon::current_num_threads()).map(|_| Padded(Mutex::default())).collect())
    }

    pub fn mine(&self) -> MutexGuard<'_, T> {
        let thread = rayon::current_thread_index().unwrap_or(0);
        self.0[thread % self.0.len()].0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|state| state.0.get_mut().unwrap_or_else(PoisonError::into_inner))
    }
}
