// Each touched row of a shard takes its sum, damped. ROW_LANES threads share a row.

@group(0) @binding(0) var<storage, read> batch: array<u32>;
@group(0) @binding(1) var<storage, read_write> shard: array<Stored>;
@group(0) @binding(2) var<storage, read> sums: array<vec4i>;
@group(0) @binding(3) var<storage, read> peaks: array<f32, 2>;
@group(0) @binding(4) var<storage, read> means: array<vec4f>;

// Each thread's share of Δ·Δ, Δ·m and m·m, for the mean m of the other matrix.
var<workgroup> products: array<vec3f, ROW_THREADS>;

@compute @workgroup_size(ROW_THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = group.x * (ROW_THREADS / ROW_LANES) + thread / ROW_LANES;
    let lane = thread % ROW_LANES;
    let slot = job.first_slot + min(index, job.slots - 1u);
    let row = batch[job.rows_at + slot];
    let weight = bitcast<f32>(batch[job.weights_at + slot]);
    let is_frozen = job.has_frozen != 0u && batch[job.frozen_at + slot] != 0u;
    let moves = index < job.slots && !is_frozen;
    let other = 1u - job.side;
    let unit = job.rate / fixed_scale(abs(weight) + job.extra_weight, peaks[other]);
    let start = (row - job.shard_start) * VECTORS;

    var old: array<Stored, ROW_PARTS>;
    var change: array<vec4f, ROW_PARTS>;
    var partial = vec3f();
    for (var part = 0u; part < ROW_PARTS; part++) {
        let vector = part * ROW_LANES + lane;
        if moves && vector < VECTORS {
            old[part] = shard[start + vector];
            change[part] = vec4f(sums[(slot - job.page_start) * VECTORS + vector]) * unit;
            let mean = means[other * VECTORS + vector];
            partial += vec3f(dot(change[part], change[part]), dot(change[part], mean), dot(mean, mean));
        }
    }
    products[thread] = partial;
    workgroupBarrier();
    var total = vec3f();
    for (var peer = 0u; peer < ROW_LANES; peer++) {
        total += products[thread - lane + peer];
    }

    let heat = job.rate * weight * f32(job.damped);
    let along = ALONG_LIMIT / max(heat, ALONG_LIMIT);
    let across = ACROSS_LIMIT / max(heat, ACROSS_LIMIT);
    // Δ∥ is `projection` times m.
    let projection = total.y / max(total.z, SMALLEST_BOUND);
    let along_squared = projection * total.y;
    let squared = along * along * along_squared + across * across * (total.x - along_squared);
    let shrink = inverseSqrt(max(squared * f32(job.damped), 1.0));
    for (var part = 0u; part < ROW_PARTS; part++) {
        let vector = part * ROW_LANES + lane;
        if moves && vector < VECTORS {
            let damped = across * change[part] + (along - across) * projection * means[other * VECTORS + vector];
            shard[start + vector] = narrow(widen(old[part]) + shrink * damped, job.rounding, row, vector);
        }
    }
}
