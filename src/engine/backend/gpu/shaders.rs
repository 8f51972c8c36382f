//! The shaders, specialised for a model's shape, and the parameters that they take.

use bytemuck::{Pod, Zeroable};

use crate::config::{Precision, Shape};
use crate::device::{BoundsChecks, Context, Pipeline};
use crate::engine::backend::{ACROSS_LIMIT, ALONG_LIMIT, FIXED_RANGE, MEAN_ROWS, SMALLEST_BOUND};
use crate::engine::batch::{NEGATIVE, TILE, Window};

/// `RowPass` in `row_pass.wgsl`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct RowPass {
    pub rows_at: u32,
    pub weights_at: u32,
    pub frozen_at: u32,
    pub has_frozen: u32,
    pub first_slot: u32,
    pub slots: u32,
    pub shard_start: u32,
    pub page_start: u32,
    pub side: u32,
    pub rate: f32,
    pub rounding: u32,
    pub extra_weight: f32,
    pub damped: u32,
}

/// `TilePass` in `tile_pass.wgsl`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct TilePass {
    pub tiles_at: u32,
    pub inputs_at: u32,
    pub windows_at: u32,
    pub outputs_at: u32,
    pub input_weights_at: u32,
    pub output_weights_at: u32,
    pub first_tile: u32,
    pub pitch: u32,
    pub noise_len: u32,
    pub noise_weight: f32,
    pub input_start: u32,
    pub input_count: u32,
    pub output_start: u32,
    pub output_count: u32,
    pub span: u32,
    pub extra_weight: f32,
    pub pair_weight: f32,
    pub bags_at: u32,
    pub shared_gradient: u32,
}

/// `CellPass` in `glove.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct CellPass {
    pub cells_at: u32,
    pub losses_at: u32,
    pub input_start: u32,
    pub input_count: u32,
    pub output_start: u32,
    pub output_count: u32,
    pub rate: f32,
    pub log_x_max: f32,
}

/// The shaders, in the order in which a step runs them.
#[derive(Clone, Copy, Debug)]
pub enum Shader {
    Gather,
    Mean,
    Compose,
    Score,
    Softmax,
    Accumulate,
    Spread,
    Apply,
    Glove,
}

/// What the shaders are specialised for, beside the shape.
#[derive(Clone, Copy, Default)]
pub struct Variant {
    pub bags: bool,
    pub softmax: bool,
    pub glove: bool,
}

macro_rules! wgsl {
    ($name:literal) => {
        include_str!(concat!("../../../../shaders/", $name, ".wgsl"))
    };
}

impl Shader {
    pub const ALL: [Self; 9] = [
        Self::Gather,
        Self::Mean,
        Self::Compose,
        Self::Score,
        Self::Softmax,
        Self::Accumulate,
        Self::Spread,
        Self::Apply,
        Self::Glove,
    ];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn source(self, shape: &Shape, Variant { bags, softmax, .. }: Variant) -> String {
        let storage = match shape.precision {
            Precision::F32 => wgsl!("storage_f32"),
            Precision::F16 => wgsl!("storage_f16"),
        };
        let (rows, tiles) = (wgsl!("row_pass"), wgsl!("tile_pass"));
        let own = match self {
            Self::Gather => [storage, rows, wgsl!("gather")],
            Self::Mean => [storage, rows, wgsl!("mean")],
            Self::Compose => [tiles, wgsl!("bag"), wgsl!("compose")],
            Self::Score => ["", tiles, wgsl!("score")],
            Self::Softmax => ["", tiles, wgsl!("softmax")],
            Self::Accumulate => ["", tiles, wgsl!("accumulate")],
            Self::Spread => [tiles, wgsl!("bag"), wgsl!("spread")],
            Self::Apply => [storage, rows, wgsl!("apply")],
            Self::Glove => ["", "", wgsl!("glove")],
        };
        let constants = Geometry::new(shape.dim).constants();
        let dim = shape.dim;
        format!(
            "{constants}const DIM = {dim}u;\nconst BAGS = {bags};\nconst SOFTMAX = {softmax};\n{}{}",
            wgsl!("common"),
            own.concat()
        )
    }

    pub fn serves(self, variant: Variant) -> bool {
        match self {
            Self::Compose | Self::Spread => variant.bags,
            Self::Softmax => variant.softmax,
            Self::Glove => variant.glove,
            _ => !variant.glove,
        }
    }
}

/// How threads are laid over a row.
#[derive(Clone, Copy)]
pub struct Geometry {
    /// Values in a row on the device: whole 32-byte sectors.
    pub stride: usize,
    /// Threads in a workgroup of a row pass, and how many of them share a row.
    row_threads: usize,
    row_lanes: usize,
    /// Dims for each thread of `accumulate`, and its threads in a workgroup.
    thread_dims: usize,
    tile_threads: usize,
}

impl Geometry {
    pub fn new(dim: usize) -> Self {
        let stride = dim.next_multiple_of(8);
        let thread_dims = 2;
        let across = stride / thread_dims;
        Self {
            stride,
            row_threads: 256,
            row_lanes: (stride / 4).div_ceil(5).next_power_of_two().max(8),
            thread_dims,
            tile_threads: across.div_ceil(across.div_ceil(256)).next_multiple_of(32),
        }
    }

    pub fn rows_per_workgroup(&self) -> usize {
        self.row_threads / self.row_lanes
    }

    /// Workgroups of `accumulate` for each tile.
    pub fn workgroups_per_tile(&self) -> usize {
        (self.stride / self.thread_dims).div_ceil(self.tile_threads)
    }

    fn constants(&self) -> String {
        let whole = [
            ("TILE", TILE),
            ("NEGATIVE", NEGATIVE as usize),
            ("CENTRE_BITS", Window::CENTRE_BITS as usize),
            ("MEAN_ROWS", MEAN_ROWS),
            ("STRIDE", self.stride),
            ("ROW_THREADS", self.row_threads),
            ("ROW_LANES", self.row_lanes),
            ("ROW_PARTS", (self.stride / 4).div_ceil(self.row_lanes)),
            ("THREAD_DIMS", self.thread_dims),
            ("TILE_THREADS", self.tile_threads),
        ];
        let real = [
            ("FIXED_RANGE", FIXED_RANGE),
            ("SMALLEST_BOUND", SMALLEST_BOUND),
            ("ALONG_LIMIT", ALONG_LIMIT),
            ("ACROSS_LIMIT", ACROSS_LIMIT),
            ("POWER", crate::engine::batch::cells::POWER),
        ];
        let whole = whole.map(|(name, value)| format!("const {name} = {value}u;\n"));
        let real = real.map(|(name, value)| format!("const {name} = {value:e}f;\n"));
        format!("{}{}alias Dims = vec{}f;\n", whole.concat(), real.concat(), self.thread_dims)
    }
}

impl Shader {
    pub fn build(self, context: &Context, shape: &Shape, variant: Variant, checks: BoundsChecks) -> Pipeline {
        // SAFETY: these shaders index only by slots and offsets that the host built and sized the buffers for,
        // and every loop has a counted bound. The tests run them with the checks on too.
        unsafe { Pipeline::new(context, &self.name(), &self.source(shape, variant), checks) }
    }
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use wgpu::naga;

    use super::*;

    fn parse(shader: Shader, dim: usize, precision: Precision) -> naga::Module {
        let source = shader.source(
            &Shape { rows: [1, 1], dim: dim + 3, precision },
            Variant { bags: dim % 2 == 1, softmax: dim.is_multiple_of(3), glove: false },
        );
        naga::front::wgsl::parse_str(&source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)))
    }

    #[test]
    fn every_variant_is_valid_and_within_the_limits_that_all_cards_offer() {
        use naga::valid::{Capabilities, ValidationFlags, Validator};
        for shader in Shader::ALL {
            for dim in [1, 8, 100, 129, 300, 513, 1025, 2048] {
                for precision in [Precision::F32, Precision::F16] {
                    let module = parse(shader, dim, precision);
                    let needs = Capabilities::IMMEDIATES;
                    Validator::new(ValidationFlags::all(), needs).validate(&module).unwrap();
                    let shared = module
                        .global_variables
                        .iter()
                        .filter(|(_, global)| global.space == naga::AddressSpace::WorkGroup);
                    let bytes: u32 =
                        shared.map(|(_, global)| module.types[global.ty].inner.size(module.to_ctx())).sum();
                    assert!(bytes <= 16 << 10, "{shader:?} at dim {dim}");
                    assert!(module.entry_points[0].workgroup_size[0] <= 256);
                }
            }
        }
    }

    #[test]
    fn parameters_have_the_same_layout_in_rust_and_wgsl() {
        macro_rules! check {
            ($shader:expr, $kind:ident: $($field:ident),*) => {
                let module = parse($shader, 100, Precision::F32);
                let (_, found) = module.types.iter().find(|(_, kind)| kind.name.as_deref() == Some(stringify!($kind))).unwrap();
                let naga::TypeInner::Struct { members, span } = &found.inner else { panic!("not a struct") };
                let offsets: Vec<_> = members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset as usize)).collect();
                assert_eq!(offsets, [$((stringify!($field), offset_of!($kind, $field))),*]);
                assert_eq!(*span as usize, size_of::<$kind>());
            };
        }
        check!(Shader::Glove, CellPass: cells_at, losses_at, input_start, input_count, output_start, output_count, rate, log_x_max);
        check!(Shader::Apply, RowPass: rows_at, weights_at, frozen_at, has_frozen, first_slot, slots, shard_start, page_start, side, rate, rounding, extra_weight, damped);
        check!(Shader::Score, TilePass: tiles_at, inputs_at, windows_at, outputs_at, input_weights_at, output_weights_at, first_tile,
            pitch, noise_len, noise_weight, input_start, input_count, output_start, output_count, span, extra_weight, pair_weight, bags_at, shared_gradient);
    }
}
