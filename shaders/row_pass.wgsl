// Shared by the shaders that work on rows of a shard. Names ending in _at are offsets into the batch.
struct RowPass {
    rows_at: u32,
    weights_at: u32,
    frozen_at: u32,
    has_frozen: u32,
    first_slot: u32,
    slots: u32,
    // The first row of the bound shard, and the first slot of the bound page.
    shard_start: u32,
    page_start: u32,
    // 0 for W, 1 for C.
    side: u32,
    rate: f32,
    rounding: u32,
    extra_weight: f32,
    damped: u32,
}

var<immediate> job: RowPass;
