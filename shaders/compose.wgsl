// The mean of each bag's rows, for a slice of the dims. A thread takes one vec4 of one bag, and clears its sum.

@group(0) @binding(1) var<storage, read> rows: array<Stored>;
@group(0) @binding(2) var<storage, read_write> means: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> mean_sums: array<vec4i>;

// Members whose loads are in flight at once.
const AHEAD = 4u;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let index = id.x / job.vectors;
    let vector = id.x % job.vectors;
    if index >= TILE * job.tiles {
        return;
    }
    let bag = load_bag(TILE * job.first_tile + index);
    var sum = vec4f();
    for (var first = 0u; first < bag.len; first += AHEAD) {
        for (var offset = 0u; offset < AHEAD; offset++) {
            let row = source_row(INPUT, member_slot(bag, min(first + offset, bag.len - 1u)));
            sum += widen(rows[row * job.vectors + vector]) * f32(first + offset < bag.len);
        }
    }
    means[id.x] = sum / f32(max(bag.len, 1u));
    mean_sums[index * VECTORS + job.first_vector + vector] = vec4i();
}
