// Sums job.slots rows of a shard from job.first_slot on, in a fixed order. The most frequent rows give the
// direction that the other matrix's steps are damped along. A workgroup takes two vec4 columns.

@group(0) @binding(0) var<storage, read> shard: array<Stored>;
@group(0) @binding(1) var<storage, read_write> means: array<vec4f>;

const THREADS = 256u;

var<workgroup> parts: array<vec4f, THREADS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let vector = 2u * group.x + thread % 2u;
    var sum = vec4f();
    for (var round = 0u; round < MEAN_ROWS / (THREADS / 2u); round++) {
        let row = round * (THREADS / 2u) + thread / 2u;
        sum += widen(shard[(job.first_slot + min(row, job.slots - 1u)) * VECTORS + vector]) * f32(row < job.slots);
    }
    parts[thread] = sum;
    for (var half = THREADS / 2u; half >= 2u; half /= 2u) {
        workgroupBarrier();
        if thread < half {
            parts[thread] += parts[thread + half];
        }
    }
    if thread < 2u {
        let at = job.side * VECTORS + vector;
        means[at] = parts[thread] + select(means[at], vec4f(), job.shard_start == 0u);
    }
}
