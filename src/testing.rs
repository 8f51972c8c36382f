//! Helpers for unit tests.

use std::io::Write;

use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;

use crate::basics::random::{Key, Purpose};
use crate::config::Device;
use crate::reading::corpus::{Documents, LINE_START};

/// An adapter, or `None` after saying that the test is skipped. With `FIRTH_REQUIRE_GPU` set, a skip fails.
pub fn adapter() -> Option<wgpu::Adapter> {
    let found = crate::device::choose(&Device::Gpu).ok().flatten();
    if found.is_none() {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        assert!(std::env::var_os("FIRTH_REQUIRE_GPU").is_none(), "{test} needs an adapter");
        // Written directly, since the harness hides what a passing test prints.
        writeln!(std::io::stderr(), "SKIPPED the GPU part of {test}: no adapter").unwrap();
    }
    found
}

/// For a property test that takes the same cases in every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn generator(seed: u64) -> impl RngExt {
    Key::new(seed, Purpose::Synthetic).generator()
}

/// Skewed ids in lines of about `line` tokens, and their counts.
pub fn tokens(words: usize, len: usize, line: u32, seed: u64) -> (Vec<u32>, Vec<u64>) {
    let mut generator = generator(seed);
    let mut counts = vec![0; words];
    let token = |at: usize| {
        let id = (generator.random::<f64>().powi(3) * words as f64) as usize;
        counts[id] += 1;
        id as u32 | if at == 0 || generator.random_ratio(1, line) { LINE_START } else { 0 }
    };
    ((0..len).map(token).collect(), counts)
}

/// A document for each line.
pub fn documents(tokens: &[u32]) -> Documents {
    let starts: Vec<u64> = (0..).zip(tokens).filter(|&(_, &token)| token >= LINE_START).map(|(at, _)| at).collect();
    Documents::new(&starts.iter().map(u64::to_string).collect(), starts)
}

pub fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// Fails on NaN.
#[track_caller]
pub fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}
