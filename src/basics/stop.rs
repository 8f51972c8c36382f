//! Asking long work to end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::basics::error::{Error, Result};

/// A switch that its clones share. Work that sees it set ends with [`Error::Interrupted`], and saves nothing.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Sets it.
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Lets later work run.
    pub fn withdraw(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    /// Whether it is set.
    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_requested() { Err(Error::Interrupted("interrupted; nothing was saved".into())) } else { Ok(()) }
    }
}

/// It is no setting, so it makes no two configs differ.
impl PartialEq for Stop {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
