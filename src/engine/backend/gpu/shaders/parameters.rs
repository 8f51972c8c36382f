//! The structs that the host and the shaders share. The shaders' comments explain the fields.

use bytemuck::{Pod, Zeroable};

/// Declares structs with C's layout, and lists their fields for the test that compares them with the shaders'.
macro_rules! shared {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty,)* })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Default, Pod, Zeroable)]
            #[repr(C)]
            pub struct $name {
                $(pub $field: $kind,)*
            }
        )*

        /// Each struct's name and size, and its fields with their offsets.
        #[cfg(test)]
        pub fn layouts() -> Vec<(&'static str, usize, Vec<(&'static str, usize)>)> {
            vec![$((
                stringify!($name),
                size_of::<$name>(),
                vec![$((stringify!($field), std::mem::offset_of!($name, $field))),*],
            )),*]
        }
    };
}

shared! {
    /// In `parts/batch.wgsl`.
    Touched {
        uses_at: u32,
        has_short_uses: u32,
        rows_at: u32,
        weights_at: u32,
        frozen_at: u32,
        has_frozen: u32,
        rates_at: u32,
        has_rates: u32,
        model_rows_at: u32,
        own_changes: u32,
        first_change: u32,
        extra_weight: f32,
        bound_factor: f32,
        is_gathered: u32,
    }

    /// In `parts/batch.wgsl`, up to its `words`.
    Batch {
        stamp: u32,
        sides: [Touched; 2],
        tiles_at: u32,
        windows_at: u32,
        has_short_windows: u32,
        bags_at: u32,
        offsets_at: u32,
        has_offsets: u32,
        negative_count: u32,
        negative_weight: f32,
        pair_weight: f32,
        taper: f32,
        is_one_vs_all: u32,
        shares_gradient: u32,
        usual_rows: f32,
        smoothing: f32,
        smoothed_at: u32,
        rate: f32,
        is_damped: u32,
        rounding: u32,
    }

    /// In `parts/common.wgsl`, up to its `losses`.
    Results {
        stamp: u32,
        parts: u32,
    }

    /// In `parts/row_pass.wgsl`.
    RowPass {
        first_slot: [u32; 2],
        slots: [u32; 2],
        shard_start: [u32; 2],
        page_start: [u32; 2],
        page_slots: [u32; 2],
        peaks_start: [u32; 2],
        first_mean_row: [u32; 2],
        mean_rows: [u32; 2],
    }

    /// In `gather.wgsl`.
    GatherPass {
        side: u32,
        first_slot: u32,
        slots: u32,
        shard_start: u32,
        first_vector: u32,
        vectors: u32,
    }

    /// In `parts/tile_pass.wgsl`.
    TilePass {
        page_start: [u32; 2],
        page_slots: [u32; 2],
        first_tile: u32,
        tiles: u32,
        first_vector: u32,
        vectors: u32,
        pitch: u32,
        block_step: u32,
    }

    /// In `glove.wgsl`.
    CellPass {
        first_remainder: [u32; 2],
        remainders: [u32; 2],
        period: u32,
        rate: f32,
        log_x_max: f32,
        padding: u32,
    }

    /// In `transfer.wgsl`.
    TransferPass {
        rows: u32,
        shard_start: u32,
        shard_rows: u32,
        peaks_start: u32,
        is_arriving: u32,
    }

    /// In `transfer.wgsl`.
    Listed {
        row: u32,
        peak: f32,
    }

    /// In `stamp.wgsl`.
    StampPass {
        part: u32,
    }
}
