//! The two kinds of steps that a back end takes.

use super::Plan;
use super::cells::{Cells, STATE};
use crate::config::{Resolved, Shape};

#[derive(Clone, Copy)]
pub enum Work<'a> {
    /// The predictive models.
    Tiles(&'a Plan<'a>),
    /// GloVe.
    Cells(&'a Cells<'a>),
}

impl<'a> Work<'a> {
    pub fn settings(self) -> &'a Resolved {
        match self {
            Self::Tiles(plan) => plan.settings,
            Self::Cells(cells) => cells.settings,
        }
    }

    pub fn shape(self) -> Shape {
        let (dim, precision) = (self.settings().dim, self.settings().precision.storage());
        match self {
            Self::Tiles(plan) => Shape { rows: plan.rows(), dim, precision },
            Self::Cells(cells) => Shape { rows: [cells.words; 2], dim: dim + STATE, precision },
        }
    }

    pub fn steps_per_epoch(self) -> u64 {
        match self {
            Self::Tiles(plan) => plan.steps_per_epoch,
            Self::Cells(cells) => cells.blocks as u64,
        }
    }

    pub fn steps(self) -> u64 {
        self.steps_per_epoch() * u64::from(self.settings().epochs)
    }

    /// Kept tokens, or counts, in an average step.
    pub fn batch_size(self) -> usize {
        match self {
            Self::Tiles(plan) => plan.batch_size,
            Self::Cells(cells) => cells.len() / cells.blocks,
        }
    }

    pub fn rate(self, step: u64) -> f64 {
        match self {
            Self::Tiles(plan) => plan.rate(step).into(),
            Self::Cells(cells) => cells.settings.rate,
        }
    }

    pub fn untrained_loss(self) -> f64 {
        match self {
            Self::Tiles(plan) => plan.untrained_loss(),
            Self::Cells(cells) => cells.untrained_loss,
        }
    }
}
