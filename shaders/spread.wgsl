// Adds each bag's gradient to the sums of its rows, for a page of the slots. A thread takes one dim of one bag.

@group(0) @binding(1) var<storage, read> mean_sums: array<i32>;
@group(0) @binding(2) var<storage, read> summary: Summary;
@group(0) @binding(3) var<storage, read_write> sums: array<atomic<i32>>;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x / STRIDE >= TILE * job.tiles {
        return;
    }
    let input = TILE * job.first_tile + id.x / STRIDE;
    let bag = load_bag(input);
    let peak = summary.peaks[OUTPUT];
    let shares = select(1.0, f32(max(bag.len, 1u)), batch.shares_gradient != 0u);
    let change = f32(mean_sums[id.x]) / fixed_scale(f32(pairs_of_input(input)) * batch.pair_weight, peak) / shares;
    for (var member = 0u; member < bag.len; member++) {
        let slot = member_slot(bag, member);
        if is_on_page(INPUT, slot) {
            let fixed = i32(round(change * fixed_scale(weight_of(INPUT, slot), peak)));
            atomicAdd(&sums[(slot - job.page_start[INPUT]) * STRIDE + id.x % STRIDE], fixed);
        }
    }
}
