// ΔX = G·Y and ΔY = Gᵀ·X for a block, in fixed point. G is in `staged`.
//
// A thread keeps two dims of all 16 inputs and of their changes in registers while the columns stream past,
// so neighbouring threads read and write neighbouring words.

@group(0) @binding(3) var<storage, read> summary: Summary;
@group(0) @binding(4) var<storage, read_write> input_sums: array<atomic<i32>>;
@group(0) @binding(5) var<storage, read_write> output_sums: array<atomic<i32>>;
// A row for each use of a rare row, which needs no atomics. `apply` adds them up.
@group(0) @binding(6) var<storage, read_write> changes: array<i32>;

// Columns whose loads are in flight at once.
const AHEAD = 4u;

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

fn first_bound_dim() -> u32 {
    return select(4u * job.first_vector, 0u, FUSED);
}

// How many uses of the same row come before one of a tile's rows, which are its inputs and then its columns.
fn ordinal(tile: Tile, row: u32) -> u32 {
    let byte = batch.words[batch.first_ordinals_at + tile.index] + row;
    return (batch.words[batch.ordinals_at + byte / 4u] >> (byte % 4u * 8u)) & 0xffu;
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
    let own = changes_of(side, slot);
    let is_real = select(column < tile.columns, pairs != 0u, is_input);
    if !is_real || !is_on_page(side, slot) {
        return Destination(NOWHERE, 0u, 0.0);
    }
    if own.count == 0u {
        return Destination(TO_SUMS, (slot - job.page_start[side]) * STRIDE + first_bound_dim(), scale);
    }
    // An input has a change for each block.
    let earlier = ordinal(tile, select(TILE + column, at, is_input)) + select(0u, block / BLOCK, is_input);
    return Destination(TO_CHANGES, (own.first + earlier) * STRIDE, scale);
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

fn load_columns(first: u32, dims: vec2u) -> array<vec2f, AHEAD> {
    var values: array<vec2f, AHEAD>;
    for (var column = 0u; column < AHEAD; column++) {
        let start = sources[TILE + first + column];
        values[column] = vec2f(output_value(start, dims.x), output_value(start, dims.y));
    }
    return values;
}

// `columns` are those of the block that the tile has.
fn accumulate_block(columns: u32, thread: u32) {
    let half = 2u * bound_vectors();
    for (var dim = thread; dim < half; dim += THREADS) {
        let dims = vec2u(dim, dim + half);
        var x: array<vec2f, TILE>;
        var x_changes: array<vec2f, TILE>;
        for (var input = 0u; input < TILE; input++) {
            x[input] = vec2f(input_value(sources[input], dims.x), input_value(sources[input], dims.y));
            x_changes[input] = vec2f();
        }

        var next = load_columns(0u, dims);
        for (var first = 0u; first < columns; first += AHEAD) {
            var y = next;
            next = load_columns(min(first + AHEAD, BLOCK - AHEAD), dims);
            for (var offset = 0u; offset < AHEAD; offset++) {
                var y_change = vec2f();
                for (var quad = 0u; quad < 4u; quad++) {
                    let g = staged[4u * (first + offset) + quad];
                    for (var a = 0u; a < 4u; a++) {
                        y_change = fma(vec2f(g[a]), x[4u * quad + a], y_change);
                        x_changes[4u * quad + a] = fma(vec2f(g[a]), y[offset], x_changes[4u * quad + a]);
                    }
                }
                deliver(OUTPUT, destinations[TILE + first + offset], dims, y_change);
            }
        }

        for (var input = 0u; input < TILE; input++) {
            deliver(INPUT, destinations[input], dims, x_changes[input]);
        }
    }
}
