// Adds each bag's gradient to its rows' sums. A thread takes one dim of one bag, and job.span is the number of bags.

@group(0) @binding(1) var<storage, read> mean_sums: array<i32>;
@group(0) @binding(2) var<storage, read> peaks: array<f32, 2>;
@group(0) @binding(3) var<storage, read_write> sums: array<atomic<i32>>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= job.span * STRIDE {
        return;
    }
    let input = TILE * job.first_tile + id.x / STRIDE;
    let bag = load_bag(input);
    let parts = select(1.0, f32(max(bag.len, 1u)), job.shared_gradient != 0u);
    let change = f32(mean_sums[id.x]) / fixed_scale(input_weight(input), peaks[1]) / parts;
    for (var member = 0u; member < bag.len; member++) {
        let slot = member_slot(bag, member);
        if slot - job.input_start < job.input_count {
            let scale = fixed_scale(bitcast<f32>(batch[job.input_weights_at + slot]), peaks[1]);
            atomicAdd(&sums[(slot - job.input_start) * STRIDE + id.x % STRIDE], i32(round(change * scale)));
        }
    }
}
