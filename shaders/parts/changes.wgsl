// ΔX = G·Y and ΔY = Gᵀ·X for a block, in fixed point. G is in `staged`.

@group(0) @binding(3) var<storage, read> summary: Summary;
@group(0) @binding(4) var<storage, read_write> input_sums: array<atomic<i32>>;
@group(0) @binding(5) var<storage, read_write> output_sums: array<atomic<i32>>;
// A row for each of a slot's first uses, which then need no atomics. Most slots have no more. `apply` adds them up.
@group(0) @binding(6) var<storage, read_write> changes: array<i32>;

// Where a row's change goes.
const NOWHERE = 0u;
const TO_SUMS = 1u;
const TO_CHANGES = 2u;

struct Destination {
    route: u32,
    // The word at which its bound dims start.
    start: u32,
    scale: f32,
}

var<workgroup> destinations: array<Destination, BLOCK_ROWS>;
// For each column, a bit for each quad that needs it.
var<workgroup> quads_of: array<u32, BLOCK>;

fn list_quads(thread: u32) {
    var quads = 0u;
    for (var quad = 0u; quad < 4u; quad++) { // unrolled
        let own = needed[quad];
        quads |= u32(thread < own.negatives || thread - own.start < own.end - own.start) << quad;
    }
    if thread < BLOCK {
        quads_of[thread] = quads;
    }
}

fn stage_gradients(gradients: ThreadScores, thread: u32) {
    for (var group = 0u; group < COLUMN_GROUPS; group++) { // unrolled
        let column = column_in_block(thread, group);
        if column < BLOCK {
            staged[4u * column + thread % 4u] = gradients[group];
        }
    }
}

fn first_bound_dim() -> u32 {
    return select(4u * job.first_vector, 0u, FUSED);
}

// How many uses of a slot came before this one. Their order varies, but integers add up to the same in any.
fn count_use(side: u32, slot_in_page: u32) -> u32 {
    let at = 4u * counter_at(job.page_slots[side], slot_in_page);
    if side == INPUT {
        return u32(atomicAdd(&input_sums[at], 1));
    }
    return u32(atomicAdd(&output_sums[at], 1));
}

fn destination(tile: Tile, block: u32, at: u32) -> Destination {
    let is_input = at < TILE;
    let input = TILE * tile.index + min(at, TILE - 1u);
    let column = block + max(at, TILE) - TILE;
    let pairs = pairs_of_input(input);
    if BAGS && is_input {
        // A bag's sum is whole after the first page's dispatch.
        let route = select(NOWHERE, TO_SUMS, pairs > 0u && job.page_start[OUTPUT] == 0u);
        let scale = fixed_scale(f32(pairs) * batch.pair_weight, summary.peaks[OUTPUT]);
        return Destination(route, input_row(input) * STRIDE + first_bound_dim(), scale);
    }

    let side = select(OUTPUT, INPUT, is_input);
    let slot = slot_at(side, select(column_place(tile, column), input, is_input));
    let scale = fixed_scale(weight_of(side, slot), summary.peaks[1u - side]);
    let is_real = select(column < tile.columns, pairs != 0u, is_input);
    if !is_real || !is_on_page(side, slot) {
        return Destination(NOWHERE, 0u, 0.0);
    }
    let slot_in_page = slot - job.page_start[side];
    if FUSED && batch.sides[side].own_changes > 0u {
        let earlier = count_use(side, slot_in_page);
        if earlier < batch.sides[side].own_changes {
            return Destination(TO_CHANGES, (first_change_of(side, slot) + earlier) * STRIDE, scale);
        }
    }
    return Destination(TO_SUMS, slot_in_page * STRIDE + first_bound_dim(), scale);
}

fn list_destinations(tile: Tile, block: u32, thread: u32) {
    for (var at = thread; at < BLOCK_ROWS; at += THREADS) {
        destinations[at] = destination(tile, block, at);
    }
}

fn deliver(side: u32, to: Destination, dims: vec2u, change: vec2f) {
    let at = to.start + dims;
    let fixed = vec2i(round(change * to.scale));
    if to.route == TO_CHANGES {
        changes[at.x] = fixed.x;
        changes[at.y] = fixed.y;
    } else if to.route == TO_SUMS && side == INPUT {
        atomicAdd(&input_sums[at.x], fixed.x);
        atomicAdd(&input_sums[at.y], fixed.y);
    } else if to.route == TO_SUMS {
        atomicAdd(&output_sums[at.x], fixed.x);
        atomicAdd(&output_sums[at.y], fixed.y);
    }
}

fn output_value(start: u32, dim: u32) -> f32 {
    return value_in(outputs[start + dim / 4u][component_of(dim)], dim);
}

// Two dims of a row, which lie half the row apart, so that neighbouring threads read and write neighbouring words.
fn load_input(input: u32, dims: vec2u) -> vec2f {
    return vec2f(input_value(sources[input], dims.x), input_value(sources[input], dims.y));
}

fn load_column(column: u32, dims: vec2u) -> vec2f {
    return vec2f(output_value(sources[TILE + column], dims.x), output_value(sources[TILE + column], dims.y));
}
