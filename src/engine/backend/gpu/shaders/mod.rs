//! The shaders, specialised for a model.

pub mod parameters;
#[cfg(test)]
pub(super) mod tests;
mod unroll;

use std::sync::OnceLock;

use crate::config::Storage;
use crate::device::{BoundsChecks, Context, Pipeline};
use crate::engine::backend::{ACROSS_LIMIT, ALONG_LIMIT, FIXED_RANGE, MEAN_ROWS, SMALLEST_BOUND};
use crate::engine::batch::cells::POWER;
use crate::engine::batch::{NEGATIVE, Positions, TILE, Window};

/// Threads in a workgroup of `prepare`, `apply`, `compose` and `spread`.
pub const ROW_THREADS: usize = 256;
/// A workgroup of `gather` or `transfer` copies this many vec4s of this many rows.
pub const GATHER_LANES: usize = 8;
pub const GATHER_ROWS: usize = 32;
/// Threads in a workgroup that takes a tile, each of which takes two dims when it adds up changes.
const TILE_THREADS: usize = 64;
/// The vec4s of each row that such a workgroup stages at once.
const DEPTH: usize = 8;
/// The columns whose loads a thread has in flight at once.
const AHEAD: usize = 4;

/// In the order in which a step runs them.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Shader {
    Prepare,
    Gather,
    Compose,
    Fused,
    Score,
    Softmax,
    Accumulate,
    Spread,
    Apply,
    Glove,
    Stamp,
    /// No part of a step.
    Transfer,
}

/// What the shaders are specialised for. It decides how they round, so it never depends on the device.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub dim: usize,
    pub precision: Storage,
    pub bags: bool,
    /// The bags that a thread of `compose` or `spread` takes together. It divides a tile.
    pub bag_run: usize,
    /// See [`Positions`]. The run of bags must then be 1.
    pub one_sided_dims: Option<usize>,
    pub softmax: bool,
    /// Groups of 16 columns in a block.
    pub column_groups: usize,
}

impl Variant {
    /// The fewest blocks of at most 64 columns that cover a tile, each as narrow as may be.
    pub fn column_groups_for(columns: usize) -> usize {
        let blocks = columns.div_ceil(64).max(1);
        columns.div_ceil(16 * blocks).max(2)
    }

    /// Columns in a block.
    pub fn block(&self) -> usize {
        16 * self.column_groups
    }

    /// Values in a row on the device: whole 32-byte sectors.
    pub fn stride(&self) -> usize {
        self.dim.next_multiple_of(8)
    }

    /// The vec4s in a row.
    pub fn vectors(&self) -> usize {
        self.stride() / 4
    }

    /// Threads that share a row in `apply`. Each keeps up to five vec4s of it in registers.
    fn row_lanes(&self) -> usize {
        self.vectors().div_ceil(5).next_power_of_two().max(8)
    }

    /// Rows for each workgroup of `apply`.
    pub fn rows_per_workgroup(&self) -> usize {
        ROW_THREADS / self.row_lanes()
    }

    /// The teams that share a tile's changes, where a row is too short for all threads. Each takes at least a quad.
    fn teams(&self) -> usize {
        (TILE_THREADS / (self.stride() / 2).next_power_of_two()).clamp(1, 4)
    }

    fn whole_constants(&self) -> Vec<(&'static str, usize)> {
        vec![
            ("TILE", TILE),
            ("NEGATIVE", NEGATIVE as usize),
            ("CENTRE_BITS", Window::CENTRE_BITS as usize),
            ("MEAN_ROWS", MEAN_ROWS),
            ("DIM", self.dim),
            ("STRIDE", self.stride()),
            ("COLUMN_GROUPS", self.column_groups),
            ("TILE_THREADS", TILE_THREADS),
            ("DEPTH", DEPTH),
            ("LOADS", (TILE + self.block()) * DEPTH / TILE_THREADS),
            ("AHEAD", AHEAD),
            ("TEAMS", self.teams()),
            ("BAG_RUN", self.bag_run),
            ("ONE_SIDED_DIMS", self.one_sided_dims.unwrap_or(0)),
            ("GATHER_LANES", GATHER_LANES),
            ("GATHER_ROWS", GATHER_ROWS),
            ("ROW_THREADS", ROW_THREADS),
            ("ROW_LANES", self.row_lanes()),
            ("ROW_PARTS", self.vectors().div_ceil(self.row_lanes())),
        ]
    }

    fn constants(&self) -> String {
        let real = [
            ("FIXED_RANGE", FIXED_RANGE),
            ("SMALLEST_BOUND", SMALLEST_BOUND),
            ("ALONG_LIMIT", ALONG_LIMIT),
            ("ACROSS_LIMIT", ACROSS_LIMIT),
            ("POWER", POWER),
            ("LARGEST_WEIGHT", Positions::LARGEST_WEIGHT),
        ];
        let switches = [("BAGS", self.bags), ("POSITIONAL", self.one_sided_dims.is_some()), ("SOFTMAX", self.softmax)];
        let whole: Vec<String> =
            self.whole_constants().iter().map(|(name, value)| format!("const {name} = {value}u;\n")).collect();
        let real = real.map(|(name, value)| format!("const {name} = {value:e}f;\n"));
        let switches = switches.map(|(name, value)| format!("const {name} = {value};\n"));
        whole.concat() + &real.concat() + &switches.concat()
    }
}

macro_rules! wgsl {
    ($($name:literal),*) => {
        concat!($(include_str!(concat!("../../../../../shaders/", $name, ".wgsl"))),*)
    };
}

impl Shader {
    pub const ALL: [Self; 12] = [
        Self::Prepare,
        Self::Gather,
        Self::Compose,
        Self::Fused,
        Self::Score,
        Self::Softmax,
        Self::Accumulate,
        Self::Spread,
        Self::Apply,
        Self::Glove,
        Self::Stamp,
        Self::Transfer,
    ];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(super) fn source(self, variant: &Variant) -> String {
        let storage = match variant.precision {
            Storage::F32 => wgsl!("parts/storage_f32"),
            Storage::F16 => wgsl!("parts/storage_f16"),
        };
        let inputs = if variant.bags { wgsl!("parts/inputs_means") } else { wgsl!("parts/inputs_rows") };
        let sums = if variant.teams() > 1 { wgsl!("parts/short_rows") } else { wgsl!("parts/long_rows") };
        let rows = wgsl!("parts/batch", "parts/row_pass");
        let tiles = wgsl!("parts/batch", "parts/tile_pass");
        let sources: &[&str] = match self {
            Self::Prepare => &[rows, wgsl!("prepare")],
            Self::Gather => &[wgsl!("parts/batch", "gather")],
            Self::Compose => &[tiles, wgsl!("parts/bag", "compose")],
            Self::Fused => {
                &[tiles, inputs, wgsl!("parts/block", "parts/scores", "parts/changes"), sums, wgsl!("fused")]
            }
            Self::Score => &[tiles, inputs, wgsl!("parts/block", "parts/scores", "score")],
            Self::Softmax => &[tiles, wgsl!("softmax")],
            Self::Accumulate => &[tiles, inputs, wgsl!("parts/block", "parts/changes"), sums, wgsl!("accumulate")],
            Self::Spread => &[tiles, wgsl!("parts/bag", "spread")],
            Self::Apply => &[rows, wgsl!("apply")],
            Self::Glove => &[wgsl!("glove")],
            Self::Stamp => &[wgsl!("stamp")],
            Self::Transfer => &[wgsl!("transfer")],
        };
        let fused = format!("const FUSED = {};\n", self == Self::Fused);
        variant.constants()
            + &fused
            + wgsl!("parts/common")
            + storage
            + &unroll::unroll(&sources.concat(), &variant.whole_constants())
    }
}

/// A variant's pipelines, each compiled when it is first wanted.
pub struct Pipelines {
    variant: Variant,
    checks: BoundsChecks,
    compiled: [OnceLock<Pipeline>; Shader::ALL.len()],
}

impl Pipelines {
    pub fn new(variant: Variant, checks: BoundsChecks) -> Self {
        Self { variant, checks, compiled: Default::default() }
    }

    pub fn get(&self, context: &Context, shader: Shader) -> &Pipeline {
        self.compiled[shader as usize].get_or_init(|| {
            // SAFETY: these shaders index only by slots and offsets that the host built and sized the buffers for,
            // and every loop has a counted bound. The tests run them with the checks on too.
            unsafe { Pipeline::new(context, &shader.name(), &shader.source(&self.variant), self.checks) }
        })
    }
}
