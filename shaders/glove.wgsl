// GloVe's step. A workgroup takes one cell's pairs in order, and no other touches their rows. Each
// value is only ever read and written by one thread, so storage needs no barrier.

struct CellPass {
    // Where the step's offsets are in the batch: one for each cell's pairs, and one for the end.
    cells_at: u32,
    losses_at: u32,
    // The rows in the bound shards. Pairs with a row elsewhere wait for another pass.
    input_start: u32,
    input_count: u32,
    output_start: u32,
    output_count: u32,
    rate: f32,
    log_x_max: f32,
}

var<immediate> job: CellPass;

@group(0) @binding(0) var<storage, read> batch: array<u32>;
@group(0) @binding(1) var<storage, read_write> inputs: array<f32>;
@group(0) @binding(2) var<storage, read_write> outputs: array<f32>;
@group(0) @binding(3) var<storage, read_write> losses: array<f32>;

const THREADS = 32u;
// A row is its vector, its bias, and AdaGrad's sums for the two.
const LENGTH = DIM - 3u;
const PARTS = (LENGTH + THREADS - 1u) / THREADS;

// Each thread's share of x·y, y·y and x·x.
var<workgroup> products: array<vec3f, THREADS>;
var<workgroup> states: array<vec2f, 3>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var loss = 0.0;
    for (var at = batch[job.cells_at + group.x]; at < batch[job.cells_at + group.x + 1u]; at += 3u) {
        let row = batch[at] - job.input_start;
        let column = batch[at + 1u] - job.output_start;
        if row >= job.input_count || column >= job.output_count {
            continue;
        }
        var values: array<vec2f, PARTS>;
        var partial = vec3f();
        for (var part = 0u; part < PARTS; part++) {
            let dim = part * THREADS + thread;
            if dim < LENGTH {
                values[part] = vec2f(inputs[row * STRIDE + dim], outputs[column * STRIDE + dim]);
                partial += values[part].xyx * values[part].yyx;
            }
        }
        products[thread] = partial;
        if thread < 3u {
            states[thread] = vec2f(inputs[row * STRIDE + LENGTH + thread], outputs[column * STRIDE + LENGTH + thread]);
        }
        workgroupBarrier();
        var total = vec3f();
        for (var other = 0u; other < THREADS; other++) {
            total += products[other];
        }
        var state = states;
        workgroupBarrier();

        let log_count = bitcast<f32>(batch[at + 2u]);
        let error = total.x + state[0].x + state[0].y - log_count;
        let slope = exp(POWER * min(log_count - job.log_x_max, 0.0)) * error;
        loss += 0.5 * slope * error;
        let factors = job.rate * slope * inverseSqrt(1.0 + state[1]);
        for (var part = 0u; part < PARTS; part++) {
            let dim = part * THREADS + thread;
            if dim < LENGTH {
                let moved = values[part] - factors * values[part].yx;
                inputs[row * STRIDE + dim] = moved.x;
                outputs[column * STRIDE + dim] = moved.y;
            }
        }
        state[0] -= slope * inverseSqrt(1.0 + state[2]);
        state[1] += job.rate * slope * job.rate * slope * total.yz / f32(LENGTH);
        state[2] += slope * slope;
        if thread < 3u {
            inputs[row * STRIDE + LENGTH + thread] = state[thread].x;
            outputs[column * STRIDE + LENGTH + thread] = state[thread].y;
        }
    }
    if thread == 0u {
        let at = job.losses_at + group.x;
        losses[at] = select(losses[at], 0.0, job.input_start + job.output_start == 0u) + loss;
    }
}
