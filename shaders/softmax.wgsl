// Turns a tile's scores into the gradients of the full softmax, where they lie. An input with n
// contexts has the loss n·ln Σ eˢ − Σ s(context). A thread takes four inputs.

@group(0) @binding(1) var<storage, read_write> gradients: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> losses: array<f32>;

const THREADS = 256u;
const LANES = THREADS / 4u;

var<workgroup> parts: array<vec4f, THREADS>;

// The maximum or the sum over the threads that have the same inputs.
fn combine(thread: u32, own: vec4f, maximum: bool) -> vec4f {
    workgroupBarrier();
    parts[thread] = own;
    workgroupBarrier();
    var all = parts[thread % 4u];
    for (var lane = 1u; lane < LANES; lane++) {
        let part = parts[4u * lane + thread % 4u];
        all = select(all + part, max(all, part), maximum);
    }
    return all;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = job.first_tile + group.x;
    let tile = load_tile(index);
    let windows = load_windows(TILE * index + 4u * (thread % 4u));
    let base = 4u * group.x * job.pitch + thread % 4u;

    var top = vec4f(-3e38);
    for (var column = thread / 4u; column < job.noise_len; column += LANES) {
        top = max(top, gradients[base + 4u * column]);
    }
    top = combine(thread, top, true);
    var sum = vec4f();
    for (var column = thread / 4u; column < job.noise_len; column += LANES) {
        sum += exp(gradients[base + 4u * column] - top);
    }
    sum = combine(thread, sum, false);

    var loss = vec4f();
    for (var column = thread / 4u; column < tile.columns; column += LANES) {
        let scores = gradients[base + 4u * column];
        var gradient = -pairs_of(windows) * exp(min(scores - top, vec4f())) / sum;
        if column >= job.noise_len {
            gradient = vec4f(covers(windows, column_place(tile, column)));
            loss += gradient * windows.present * (top + log(sum) - scores);
        }
        gradients[base + 4u * column] = gradient * windows.present;
    }
    loss = combine(thread, loss, false);
    workgroupBarrier();
    parts[thread] = loss;
    workgroupBarrier();
    if thread == 0u {
        let total = dot(parts[0] + parts[1] + parts[2] + parts[3], vec4f(1.0));
        losses[index] = select(losses[index], 0.0, job.input_start == 0u) + total;
    }
}
