//! The arguments that say where many queries are answered.

use clap::Args;

use crate::{Device, Error, Result};

#[derive(Args)]
pub struct Computing {
    /// auto, cpu, gpu, or an index or part of a name from `firth devices`
    #[arg(long, default_value = "auto")]
    pub device: Device,

    /// [default: the cores available]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Computing {
    pub fn start_threads(&self) -> Result<()> {
        start_threads(self.threads.map(usize::from))
    }
}

/// Before any work in parallel.
pub fn start_threads(threads: Option<usize>) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0));
    pool.build_global().map_err(|error| Error::Setting(format!("cannot start the threads ({error})")))
}
