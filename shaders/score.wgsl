// S = X·Yᵀ, the loss, and G = weight ⊙ (label − σ(S)). A workgroup takes a tile, in blocks of
// 16 inputs × 48 columns × 32 dims, and each thread keeps 4 × 3 scores in registers.

@group(0) @binding(1) var<storage, read> inputs: array<vec4f>;
@group(0) @binding(2) var<storage, read> outputs: array<vec4f>;
// [tile][column][four inputs]
@group(0) @binding(3) var<storage, read_write> gradients: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> losses: array<f32>;

const THREADS = 64u;
const BLOCK = THREADS - TILE;
// vec4s of each row staged at once. The odd pitch spreads rows over the memory banks.
const DEPTH = 8u;
const PITCH = DEPTH + 1u;

// 16 rows of X, then 48 of Y. Input 4g + a is row g + 4a, so that threads read neighbouring rows.
var<workgroup> staged: array<vec4f, THREADS * PITCH>;
var<workgroup> starts: array<u32, THREADS>;
var<workgroup> thread_losses: array<f32, THREADS>;
var<workgroup> shared_tile: Tile;

// Writes a column's gradients for four inputs, and returns their loss.
fn activate(tile: Tile, windows: Windows, column: u32, scores: vec4f, at: u32) -> f32 {
    let place = column_place(tile, column);
    let output = batch[job.outputs_at + place];
    if SOFTMAX {
        // The softmax shader needs all of an input's scores first.
        if is_on_page(output) {
            gradients[at] = scores;
        }
        return 0.0;
    }
    let is_noise = column < job.noise_len;
    let noise = job.noise_weight * pairs_of(windows) * vec4f(windows.own != vec4u(output));
    let weight = select(vec4f(covers(windows, place)), noise, is_noise) * windows.present * f32(is_on_page(output));

    // The margin is positive where the score agrees with the label, and e^−|margin| cannot overflow.
    let direction = select(1.0, -1.0, is_noise || output >= NEGATIVE);
    let margin = direction * scores;
    let small = exp(-abs(margin));
    gradients[at] = direction * weight * select(small, vec4f(1.0), margin < vec4f()) / (1.0 + small);
    return dot(weight, max(-margin, vec4f()) + log(1.0 + small));
}

fn add_products(x: mat4x4f, y: vec4f, sums: vec4f) -> vec4f {
    return fma(x[3], y.wwww, fma(x[2], y.zzzz, fma(x[1], y.yyyy, fma(x[0], y.xxxx, sums))));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = job.first_tile + group.x;
    if thread == 0u {
        shared_tile = load_tile(index);
    }
    let tile = workgroupUniformLoad(&shared_tile);
    let quad = thread % 4u;
    let lane = thread / 4u;
    var loss = 0.0;

    for (var block = group.z * job.span; block < min((group.z + 1u) * job.span, tile.columns); block += BLOCK) {
        if thread < TILE {
            let slot = input_slot(TILE * index + 4u * quad + lane);
            starts[thread] = page_row(slot, job.input_start, job.input_count) * VECTORS;
        } else {
            let place = column_place(tile, min(block + thread - TILE, tile.columns - 1u));
            starts[thread] = page_row(batch[job.outputs_at + place] & ~NEGATIVE, job.output_start, job.output_count) * VECTORS;
        }
        workgroupBarrier();

        var scores = mat3x4f();
        for (var first = 0u; first < VECTORS; first += DEPTH) {
            // Eight neighbouring threads read 128 consecutive bytes.
            let vector = min(first + thread % DEPTH, VECTORS - 1u);
            for (var round = 0u; round < DEPTH; round++) {
                let row = round * (THREADS / DEPTH) + thread / DEPTH;
                if round < TILE / (THREADS / DEPTH) {
                    staged[row * PITCH + thread % DEPTH] = inputs[starts[row] + vector];
                } else {
                    staged[row * PITCH + thread % DEPTH] = outputs[starts[row] + vector];
                }
            }
            workgroupBarrier();
            for (var k = 0u; k < DEPTH; k++) {
                if first + k < VECTORS {
                    let at = quad * PITCH + k;
                    let x = transpose(mat4x4f(staged[at], staged[at + 4u * PITCH], staged[at + 8u * PITCH], staged[at + 12u * PITCH]));
                    for (var c = 0u; c < 3u; c++) {
                        scores[c] = add_products(x, staged[(TILE + 16u * c + lane) * PITCH + k], scores[c]);
                    }
                }
            }
            workgroupBarrier();
        }

        let windows = load_windows(TILE * index + 4u * quad);
        for (var c = 0u; c < 3u; c++) {
            let column = block + 16u * c + lane;
            if column < tile.columns {
                loss += activate(tile, windows, column, scores[c], 4u * (group.x * job.pitch + column) + quad);
            }
        }
    }

    thread_losses[thread] = loss;
    workgroupBarrier();
    if thread == 0u && !SOFTMAX {
        var total = select(losses[index], 0.0, job.input_start + job.output_start == 0u);
        for (var other = 0u; other < THREADS; other++) {
            total += thread_losses[other];
        }
        losses[index] = total;
    }
}
