// A step as the host uploads it. Names ending in _at are offsets into `words`.

// The rows of one matrix that the step touches.
struct Touched {
    // For each place: its slot. An output may have the bit NEGATIVE as well. Short ones have 16 bits, with that on top.
    uses_at: u32,
    has_short_uses: u32,
    // For each slot: its row, its total weight, whether it is frozen, and its factor for the rate.
    rows_at: u32,
    weights_at: u32,
    frozen_at: u32,
    has_frozen: u32,
    rates_at: u32,
    has_rates: u32,
    // For each slot: its row's number in the whole model, which differs where the device holds only a part.
    model_rows_at: u32,
    // The first uses of each slot have rows of `changes`: this many, from this row on for slot 0. Later ones go to its sums.
    own_changes: u32,
    first_change: u32,
    // A row's sum is bounded by its weight times the factor, plus the extra weight.
    extra_weight: f32,
    bound_factor: f32,
    // Whether tiles read a working set, by slot, or else the matrix itself, by row.
    is_gathered: u32,
}

struct Batch {
    stamp: u32,
    sides: array<Touched, 2>,
    tiles_at: u32,
    // See `load_window`.
    windows_at: u32,
    has_short_windows: u32,
    bags_at: u32,
    // For each slot of C, what is added to its scores.
    offsets_at: u32,
    has_offsets: u32,
    negative_count: u32,
    negative_weight: f32,
    // An input's weight for each output in its window, times its bound's factor.
    pair_weight: f32,
    // The weight that a pair loses for each token between its two words.
    taper: f32,
    is_one_vs_all: u32,
    shares_gradient: u32,
    // See `divisor_of`. Zero for a plain mean.
    usual_rows: f32,
    // The share of a label that is spread over all labels, and for each of those its part of that.
    smoothing: f32,
    smoothed_at: u32,
    rate: f32,
    is_damped: u32,
    rounding: u32,
    words: array<u32>,
}

@group(0) @binding(0) var<storage, read> batch: Batch;

// What prepare.wgsl finds out about each matrix.
struct Summary {
    // The size of the largest entry in its touched rows.
    peaks: array<f32, 2>,
    // The sum of its most frequent rows: VECTORS for W, and then as many for C.
    means: array<vec4f>,
}

// A place's slot, with its bit NEGATIVE.
fn use_at(side: u32, place: u32) -> u32 {
    let is_short = batch.sides[side].has_short_uses;
    let word = batch.words[batch.sides[side].uses_at + (place >> is_short)];
    let short = word >> (place % 2u * 16u);
    return select(word, (short & 0x7fffu) | ((short & 0x8000u) << 16u), is_short != 0u);
}

fn slot_at(side: u32, place: u32) -> u32 {
    return use_at(side, place) & ~NEGATIVE;
}

fn row_of(side: u32, slot: u32) -> u32 {
    return batch.words[batch.sides[side].rows_at + slot];
}

fn weight_of(side: u32, slot: u32) -> f32 {
    let weight = bitcast<f32>(batch.words[batch.sides[side].weights_at + slot]);
    return weight * batch.sides[side].bound_factor + batch.sides[side].extra_weight;
}

// This and the next always load, so that the load need not wait for a branch. Without a list, they load word 0.
fn rate_of(side: u32, slot: u32) -> f32 {
    let has_rates = batch.sides[side].has_rates;
    let factor = bitcast<f32>(batch.words[has_rates * (batch.sides[side].rates_at + slot)]);
    return batch.rate * select(1.0, factor, has_rates != 0u);
}

fn offset_of(slot: u32) -> f32 {
    let offset = bitcast<f32>(batch.words[batch.has_offsets * (batch.offsets_at + slot)]);
    return select(0.0, offset, batch.has_offsets != 0u);
}

// The first of a slot's rows of `changes`.
fn first_change_of(side: u32, slot: u32) -> u32 {
    return batch.sides[side].first_change + slot * batch.sides[side].own_changes;
}

// A page of sums has a row for each of its slots, and after those a vec4 for each, whose first word counts its uses.
fn counter_at(page_slots: u32, slot_in_page: u32) -> u32 {
    return page_slots * VECTORS + slot_in_page;
}

// Units of fixed point per unit of a row's sum. The sum is at most the row's weight times the
// largest entry of the other matrix, so it cannot overflow.
fn fixed_scale(weight: f32, other_peak: f32) -> f32 {
    return FIXED_RANGE / max(weight * other_peak, SMALLEST_BOUND);
}
