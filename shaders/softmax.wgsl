// Turns a tile's scores into the gradients of the full softmax, where they lie. An input with n
// contexts has the loss n·ln Σ eˢ − Σ s(context), or by one-vs-all Σ ln(1 + eˢ) − Σ s(context).
// A thread takes four inputs.

@group(0) @binding(1) var<storage, read_write> gradients: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> results: Results;

const THREADS = 256u;
const LANES = THREADS / 4u;

// How `combine` does it.
const SUM = 0u;
const MAXIMUM = 1u;

var<workgroup> parts: array<vec4f, THREADS>;

// Over the threads that have the same inputs.
fn combine(thread: u32, own: vec4f, how: u32) -> vec4f {
    workgroupBarrier();
    parts[thread] = own;
    workgroupBarrier();
    var all = parts[thread % 4u];
    for (var lane = 1u; lane < LANES; lane++) {
        let part = parts[4u * lane + thread % 4u];
        all = select(all + part, max(all, part), how == MAXIMUM);
    }
    return all;
}

fn scores_of(tile: Tile, base: u32, column: u32) -> vec4f {
    return gradients[base + 4u * column] + offset_of(slot_at(OUTPUT, column_place(tile, column)));
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = load_tile(job.first_tile + workgroup.x);
    let windows = load_windows(tile, thread % 4u);
    let base = 4u * workgroup.x * job.pitch + thread % 4u;

    var top = vec4f(-3e38);
    for (var column = thread / 4u; column < batch.negative_count; column += LANES) {
        top = max(top, scores_of(tile, base, column));
    }
    top = combine(thread, top, MAXIMUM);
    var sum = vec4f();
    for (var column = thread / 4u; column < batch.negative_count; column += LANES) {
        sum += exp(scores_of(tile, base, column) - top);
    }
    sum = combine(thread, sum, SUM);

    let is_one_vs_all = batch.is_one_vs_all != 0u;
    let is_input = min(pairs_of(windows), vec4f(1.0));
    var loss = vec4f();
    for (var column = thread / 4u; column < tile.columns; column += LANES) {
        let scores = scores_of(tile, base, column);
        var gradient: vec4f;
        if column >= batch.negative_count {
            gradient = covers(windows, column_place(tile, column));
            loss += gradient * (select(top + log(sum), vec4f(), is_one_vs_all) - scores);
            gradient *= 1.0 - batch.smoothing;
        } else if is_one_vs_all {
            let small = exp(-abs(scores));
            gradient = -is_input * select(small, vec4f(1.0), scores > vec4f()) / (1.0 + small);
            loss += is_input * (max(scores, vec4f()) + log(1.0 + small));
        } else {
            gradient = -pairs_of(windows) * exp(min(scores - top, vec4f())) / sum;
        }
        if column < batch.negative_count && batch.smoothing > 0.0 {
            gradient += pairs_of(windows) * bitcast<f32>(batch.words[batch.smoothed_at + column]);
        }
        gradients[base + 4u * column] = gradient;
    }
    loss = combine(thread, loss, SUM);
    workgroupBarrier();
    parts[thread] = loss;
    workgroupBarrier();
    if thread == 0u {
        results.losses[tile.index] = dot(parts[0] + parts[1] + parts[2] + parts[3], vec4f(1.0));
    }
}
