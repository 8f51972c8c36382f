// GloVe's step. A cell is a block of the count matrix. A workgroup takes one cell's pairs in order,
// and no other touches their rows. Each
// value is only ever read and written by one thread, so storage needs no barrier.

// A shard holds the rows whose remainder by `period` is in a range, which keeps every cell within one shard of
// W and one of C. Each vec2 has W's value, then C's.
struct CellPass {
    first_remainder: vec2u,
    remainders: vec2u,
    period: u32,
    rate: f32,
    log_x_max: f32,
    padding: u32,
}

var<immediate> job: CellPass;

// The stamp, the offset of each cell's pairs and of their end, and then the pairs.
@group(0) @binding(0) var<storage, read> batch: array<u32>;
@group(0) @binding(1) var<storage, read_write> inputs: array<f32>;
@group(0) @binding(2) var<storage, read_write> outputs: array<f32>;
@group(0) @binding(3) var<storage, read_write> results: Results;

const THREADS = 32u;
// A row is its vector, its bias, and AdaGrad's sums for the two.
const LENGTH = DIM - 3u;
const PARTS = (LENGTH + THREADS - 1u) / THREADS;

// Each thread's share of x·y, y·y and x·x.
var<workgroup> products: array<vec3f, THREADS>;
var<workgroup> states: array<vec2f, 3>;

// This folds to true for all parts but the last, so their loads need no branch.
fn is_in_vector(part: u32, thread: u32) -> bool {
    return (part + 1u) * THREADS <= LENGTH || part * THREADS + thread < LENGTH;
}

fn rows_of_pair(at: u32) -> vec2u {
    return vec2u(batch[at], batch[at + 1u]);
}

// Steps on one pair, whose rows start at `starts`, and returns its loss.
fn take_pair(starts: vec2u, log_count: f32, thread: u32) -> f32 {
    var values: array<vec2f, PARTS>;
    for (var part = 0u; part < PARTS; part++) {
        if is_in_vector(part, thread) {
            let at = starts + part * THREADS + thread;
            values[part] = vec2f(inputs[at.x], outputs[at.y]);
        }
    }
    let state_at = starts + LENGTH + thread;
    if thread < 3u {
        states[thread] = vec2f(inputs[state_at.x], outputs[state_at.y]);
    }
    var own_products = vec3f();
    for (var part = 0u; part < PARTS; part++) {
        own_products += values[part].xyx * values[part].yyx;
    }
    products[thread] = own_products;
    workgroupBarrier();
    var total = vec3f();
    for (var other = 0u; other < THREADS; other++) {
        total += products[other];
    }
    let biases = states[0];
    let vector_sums = states[1];
    let bias_sums = states[2];
    workgroupBarrier();

    let error = total.x + biases.x + biases.y - log_count;
    let slope = exp(POWER * min(log_count - job.log_x_max, 0.0)) * error;
    let factors = job.rate * slope * inverseSqrt(1.0 + vector_sums);
    for (var part = 0u; part < PARTS; part++) {
        if is_in_vector(part, thread) {
            let at = starts + part * THREADS + thread;
            let moved = values[part] - factors * values[part].yx;
            inputs[at.x] = moved.x;
            outputs[at.y] = moved.y;
        }
    }
    if thread < 3u {
        let new_biases = biases - slope * inverseSqrt(1.0 + bias_sums);
        let new_vector_sums = vector_sums + job.rate * slope * job.rate * slope * total.yz / f32(LENGTH);
        let new_sums = select(bias_sums + slope * slope, new_vector_sums, thread == 1u);
        let state = select(new_sums, new_biases, thread == 0u);
        inputs[state_at.x] = state.x;
        outputs[state_at.y] = state.y;
    }
    return 0.5 * slope * error;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
    let first = batch[1u + workgroup.x];
    let end = batch[2u + workgroup.x];
    // A cell of other shards has a dispatch of its own. An empty one is in all of them.
    if first < end && any(rows_of_pair(first) % job.period - job.first_remainder >= job.remainders) {
        return;
    }
    var loss = 0.0;
    for (var at = first; at < end; at += 3u) {
        let rows = rows_of_pair(at);
        let in_shards = rows / job.period * job.remainders + rows % job.period - job.first_remainder;
        loss += take_pair(in_shards * STRIDE, bitcast<f32>(batch[at + 2u]), thread);
    }
    if thread == 0u {
        results.losses[workgroup.x] = loss;
    }
}
