// Shared by the shaders that work on rows of shards. Each vec2 has W's value, then C's.
struct RowPass {
    first_slot: vec2u,
    slots: vec2u,
    // The first row of the bound shard, and the slots of the bound page of sums.
    shard_start: vec2u,
    page_start: vec2u,
    page_slots: vec2u,
    // Where the shard's rows start in `row_peaks`.
    peaks_start: vec2u,
    // The frequent rows that `prepare` sums, if any.
    first_mean_row: vec2u,
    mean_rows: vec2u,
}

var<immediate> job: RowPass;
