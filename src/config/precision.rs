//! The numbers that a run trains with, and those that its file holds.

use clap::ValueEnum;

/// How a matrix entry is held during training.
#[derive(Clone, Copy, Debug, Eq, PartialEq, ValueEnum)]
#[non_exhaustive]
pub enum Precision {
    /// 32-bit floats
    F32,
    /// 16-bit floats with seeded stochastic rounding: half the memory, and half the file
    F16,
    /// 16-bit fixed point, on the CPU: faster, in half the memory, and saved as f32
    I16,
    /// i16 where it is known to be as good, and otherwise f32
    Auto,
}

impl Precision {
    pub(crate) fn storage(self) -> Storage {
        match self {
            Self::F16 => Storage::F16,
            Self::F32 | Self::I16 | Self::Auto => Storage::F32,
        }
    }
}

/// How a matrix entry is stored in a file, or on a GPU.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Storage {
    F32,
    F16,
}

impl Storage {
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 => 2,
        }
    }

    /// The nearest value that can be stored.
    pub fn round(self, value: f32) -> f32 {
        match self {
            Self::F32 => value,
            Self::F16 => half::f16::from_f32(value).to_f32(),
        }
    }

    /// The setting that a file with such entries records.
    pub fn precision(self) -> Precision {
        match self {
            Self::F32 => Precision::F32,
            Self::F16 => Precision::F16,
        }
    }
}
