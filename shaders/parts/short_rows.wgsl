// A row this short would leave most threads without a dim. So TEAMS of them share out the columns, and then the quads.

const TEAM_THREADS = THREADS / TEAMS;

// `columns` are those of the block that the tile has.
fn accumulate_block(columns: u32, thread: u32) {
    let half = 2u * bound_vectors();
    let team = thread / TEAM_THREADS;
    let dims = thread % TEAM_THREADS + vec2u(0u, half);
    if dims.x >= half {
        return;
    }
    var x: array<vec2f, TILE>;
    for (var input = 0u; input < TILE; input++) { // unrolled
        x[input] = load_input(input, dims);
    }
    for (var column = team; column < columns; column += TEAMS) {
        var y_change = vec2f();
        for (var quad = 0u; quad < 4u; quad++) { // unrolled
            if (quads_of[column] & (1u << quad)) != 0u {
                let g = staged[4u * column + quad];
                for (var a = 0u; a < 4u; a++) { // unrolled
                    y_change = fma(vec2f(g[a]), x[4u * quad + a], y_change);
                }
            }
        }
        deliver(OUTPUT, destinations[TILE + column], dims, y_change);
    }

    for (var quad = team; quad < 4u; quad += TEAMS) {
        var x_changes = array<vec2f, 4>();
        for (var nth = 0u; nth < count_needed(quad); nth++) {
            let column = nth_needed(quad, nth);
            let g = staged[4u * column + quad];
            let y = load_column(column, dims);
            for (var a = 0u; a < 4u; a++) { // unrolled
                x_changes[a] = fma(vec2f(g[a]), y, x_changes[a]);
            }
        }
        for (var a = 0u; a < 4u; a++) { // unrolled
            deliver(INPUT, destinations[4u * quad + a], dims, x_changes[a]);
        }
    }
}
