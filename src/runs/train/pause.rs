//! The rest after an epoch, in which a caller may look at the model.

use std::ops::ControlFlow;
use std::path::Path;

use super::Progress;
use crate::basics::error::Result;

/// A run that has just ended an epoch.
pub struct Pause<'a> {
    /// How far it has come.
    pub progress: &'a Progress,
    pub(super) save: &'a mut dyn FnMut(&Path) -> Result<()>,
}

impl Pause<'_> {
    /// Saves the model as it is now, replacing `path` atomically.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<()> {
        (self.save)(path.as_ref())
    }
}

/// What follows a [`Pause`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Next {
    /// Go on.
    Continue,
    /// End here, and save the model as a finished one.
    Finish,
    /// Save a checkpoint, and end with [`Error::Interrupted`](crate::Error::Interrupted).
    Interrupt,
}

/// Who hears of a run's steps and of its epochs.
pub(super) struct Listener<'a> {
    pub on_step: &'a mut (dyn FnMut(&Progress) -> ControlFlow<()> + Send),
    pub on_epoch: Option<&'a mut (dyn FnMut(&mut Pause) -> Next + Send)>,
}
