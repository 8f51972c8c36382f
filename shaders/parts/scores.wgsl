// S = X·Yᵀ for a block, its loss, and G = weight ⊙ (label − σ(S)).

// DEPTH vec4s of each row are staged at once. The odd pitch spreads rows over the memory banks.
const PITCH = DEPTH + 1u;
// Eight neighbouring threads read 128 consecutive bytes of a row, so each of the LOADS stages this many rows.
const ROWS_PER_LOAD = THREADS / DEPTH;
const STAGED = BLOCK_ROWS * PITCH;

var<workgroup> staged: array<vec4f, STAGED>;
var<workgroup> thread_losses: array<f32, THREADS>;

// A thread's share of the block's rows, from the vec4 `first` on. None is stored here, so all are in flight at once.
fn load_share(first: u32, thread: u32) -> array<vec4f, LOADS> {
    let vector = min(first + thread % DEPTH, bound_vectors() - 1u);
    var share: array<vec4f, LOADS>;
    for (var load = 0u; load < LOADS; load++) { // unrolled
        let at = sources[load * ROWS_PER_LOAD + thread / DEPTH] + vector;
        if load * ROWS_PER_LOAD < TILE {
            share[load] = input_vector(at);
        } else {
            share[load] = widen(outputs[at]);
        }
    }
    return share;
}

// Input 4q + a is staged as row 4a + q, so that neighbouring threads read neighbouring rows.
fn staged_row(row: u32) -> u32 {
    return select(row, row % 4u * 4u + row / 4u, row < TILE);
}

fn add_products(x: mat4x4f, y: vec4f, sums: vec4f) -> vec4f {
    return fma(x[3], y.wwww, fma(x[2], y.zzzz, fma(x[1], y.yyyy, fma(x[0], y.xxxx, sums))));
}

// Adds the products of some staged vec4s to a thread's scores in the first `groups`. `rows` has where their columns start.
fn add_staged(earlier: ThreadScores, rows: array<u32, COLUMN_GROUPS>, groups: u32, vectors: u32, thread: u32) -> ThreadScores {
    var scores = earlier;
    for (var vector = 0u; vector < vectors; vector++) {
        let at = thread % 4u * PITCH + vector;
        let x = transpose(mat4x4f(staged[at], staged[at + 4u * PITCH], staged[at + 8u * PITCH], staged[at + 12u * PITCH]));
        for (var group = 0u; group < COLUMN_GROUPS; group++) { // unrolled
            if group < groups {
                scores[group] = add_products(x, staged[rows[group] + vector], scores[group]);
            }
        }
    }
    return scores;
}

// Adds the products of the bound dims to a thread's scores, one dim after another.
fn score_block(earlier: ThreadScores, thread: u32) -> ThreadScores {
    var scores = earlier;
    var share = load_share(0u, thread);
    var rows: array<u32, COLUMN_GROUPS>;
    for (var group = 0u; group < COLUMN_GROUPS; group++) { // unrolled
        rows[group] = (TILE + min(column_in_block(thread, group), BLOCK - 1u)) * PITCH;
    }
    let most_needed = max(max(count_needed(0u), count_needed(1u)), max(count_needed(2u), count_needed(3u)));
    for (var first = 0u; first < bound_vectors(); first += DEPTH) {
        for (var load = 0u; load < LOADS; load++) { // unrolled
            staged[staged_row(load * ROWS_PER_LOAD + thread / DEPTH) * PITCH + thread % DEPTH] = share[load];
        }
        workgroupBarrier();
        // The next share arrives during this one's arithmetic.
        if first + DEPTH < bound_vectors() {
            share = load_share(first + DEPTH, thread);
        }
        // Two calls with constants, so that neither loop has a branch.
        let vectors = min(DEPTH, bound_vectors() - first);
        if most_needed + 16u <= BLOCK {
            scores = add_staged(scores, rows, COLUMN_GROUPS - 1u, vectors, thread);
        } else {
            scores = add_staged(scores, rows, COLUMN_GROUPS, vectors, thread);
        }
        workgroupBarrier();
    }
    return scores;
}

struct Activated {
    gradients: ThreadScores,
    loss: f32,
}

fn activate_block(tile: Tile, block: u32, scores: ThreadScores, thread: u32) -> Activated {
    let windows = load_windows(tile, thread % 4u);
    var activated: Activated;
    for (var group = 0u; group < COLUMN_GROUPS; group++) { // unrolled
        let column = block + column_in_block(thread, group);
        if column < block + BLOCK {
            let place = column_place(tile, column);
            let output = use_at(OUTPUT, place);
            let is_negative = column < batch.negative_count;
            let as_negative = batch.negative_weight * pairs_of(windows) * vec4f(windows.own != vec4u(output));
            let weight = select(covers(windows, place), as_negative, is_negative);

            // The margin is positive where the score agrees with the label, and e^−|margin| cannot overflow.
            let direction = select(1.0, -1.0, is_negative || output >= NEGATIVE);
            let margin = direction * (scores[group] + offset_of(output & ~NEGATIVE));
            let small = exp(-abs(margin));
            activated.gradients[group] = direction * weight * select(small, vec4f(1.0), margin < vec4f()) / (1.0 + small);
            activated.loss += dot(weight, max(-margin, vec4f()) + log(1.0 + small));
        }
    }
    return activated;
}

// The sum of all threads' losses, in a fixed order. Only thread 0 gets it.
fn tile_loss(own: f32, thread: u32) -> f32 {
    thread_losses[thread] = own;
    workgroupBarrier();
    var total = 0.0;
    if thread == 0u {
        for (var other = 0u; other < THREADS; other++) {
            total += thread_losses[other];
        }
    }
    return total;
}
