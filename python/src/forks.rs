//! Work in a forked process, as `multiprocessing` makes them. A fork copies the global pool without its threads, and
//! work that is given to it there never ends.

use std::sync::{Mutex, OnceLock, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

static IMPORTER: OnceLock<u32> = OnceLock::new();
/// With the process that made it.
static OWN_POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);

pub fn note_import() {
    IMPORTER.get_or_init(std::process::id);
}

pub fn with_threads<T: Send>(work: impl FnOnce() -> firth::Result<T> + Send) -> firth::Result<T> {
    let process = std::process::id();
    if IMPORTER.get() == Some(&process) { work() } else { own_pool(process)?.install(work) }
}

fn own_pool(process: u32) -> firth::Result<&'static ThreadPool> {
    let mut own = OWN_POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, pool)) = own.filter(|&(maker, _)| maker == process) {
        return Ok(pool);
    }
    let built = ThreadPoolBuilder::new().build();
    let pool = built.map_err(|error| firth::Error::Setting(format!("cannot start threads: {error}")))?;
    // It serves until the process ends.
    let pool = &*Box::leak(Box::new(pool));
    *own = Some((process, pool));
    Ok(pool)
}
