// The mean of each bag's rows. A thread takes one vec4 of one bag, and job.span is the number of bags.

@group(0) @binding(1) var<storage, read> working: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> means: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> mean_sums: array<vec4i>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= job.span * VECTORS {
        return;
    }
    let bag = load_bag(TILE * job.first_tile + id.x / VECTORS);
    var sum = vec4f();
    for (var member = 0u; member < bag.len; member++) {
        let row = member_slot(bag, member) - job.input_start;
        if row < job.input_count {
            sum += working[row * VECTORS + id.x % VECTORS];
        }
    }
    means[id.x] = select(means[id.x], vec4f(), job.input_start == 0u) + sum / f32(max(bag.len, 1u));
    mean_sums[id.x] = vec4i();
}
