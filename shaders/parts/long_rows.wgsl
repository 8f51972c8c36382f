// A thread keeps two dims of all 16 inputs and of their changes in registers while the columns stream past.

// The loads of AHEAD columns are in flight at once.
fn load_columns(first: u32, dims: vec2u) -> array<vec2f, AHEAD> {
    var values: array<vec2f, AHEAD>;
    for (var offset = 0u; offset < AHEAD; offset++) { // unrolled
        values[offset] = load_column(first + offset, dims);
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
        for (var input = 0u; input < TILE; input++) { // unrolled
            x[input] = load_input(input, dims);
            x_changes[input] = vec2f();
        }

        var next = load_columns(0u, dims);
        for (var first = 0u; first < columns; first += AHEAD) {
            let y = next;
            next = load_columns(min(first + AHEAD, BLOCK - AHEAD), dims);
            for (var offset = 0u; offset < AHEAD; offset++) { // unrolled
                let quads = quads_of[first + offset];
                var y_change = vec2f();
                for (var quad = 0u; quad < 4u; quad++) { // unrolled
                    if (quads & (1u << quad)) != 0u {
                        let g = staged[4u * (first + offset) + quad];
                        for (var a = 0u; a < 4u; a++) { // unrolled
                            y_change = fma(vec2f(g[a]), x[4u * quad + a], y_change);
                            x_changes[4u * quad + a] = fma(vec2f(g[a]), y[offset], x_changes[4u * quad + a]);
                        }
                    }
                }
                deliver(OUTPUT, destinations[TILE + first + offset], dims, y_change);
            }
        }

        for (var input = 0u; input < TILE; input++) { // unrolled
            deliver(INPUT, destinations[input], dims, x_changes[input]);
        }
    }
}
