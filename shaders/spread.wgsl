// Adds each bag's gradient to the sums of its rows, for a page of the slots. A thread takes one dim of a run of bags.

@group(0) @binding(1) var<storage, read> mean_sums: array<i32>;
@group(0) @binding(2) var<storage, read> summary: Summary;
@group(0) @binding(3) var<storage, read_write> sums: array<atomic<i32>>;

fn add_to_row(place: u32, dim: u32, change: f32) {
    let slot = slot_at(INPUT, place);
    if is_on_page(INPUT, slot) {
        let fixed = i32(round(change * fixed_scale(weight_of(INPUT, slot), summary.peaks[OUTPUT])));
        atomicAdd(&sums[(slot - job.page_start[INPUT]) * STRIDE + dim], fixed);
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let first_index = id.x / STRIDE * BAG_RUN;
    let dim = id.x % STRIDE;
    if first_index >= TILE * job.tiles {
        return;
    }
    let first_input = TILE * job.first_tile + first_index;
    var changes: array<f32, BAG_RUN>;
    for (var offset = 0u; offset < BAG_RUN; offset++) {
        let input = first_input + offset;
        let bag = load_bag(input);
        let scale = fixed_scale(f32(pairs_of_input(input)) * batch.pair_weight, summary.peaks[OUTPUT]);
        let shares = select(1.0, divisor_of(bag), batch.shares_gradient != 0u);
        changes[offset] = f32(mean_sums[(first_index + offset) * STRIDE + dim]) / scale / shares;
        if bag.document != NO_DOCUMENT {
            add_to_row(bag.document, dim, changes[offset]);
        }
    }

    if POSITIONAL {
        let bag = load_bag(first_input);
        for (var place = bag.edges.x; place < bag.edges.w; place++) {
            if place != bag.edges.y {
                add_to_row(place, dim, changes[0] * position_weight(bag, place, dim));
            }
        }
        return;
    }
    var place = load_run(first_input);
    for (var count = 0u; count < RUN_WORDS && place != NO_EDGE; count++) {
        let word = word_at(place);
        if word.holders != 0u {
            var change = 0.0;
            for (var bag = 0u; bag < BAG_RUN; bag++) {
                change += changes[bag] * holds(bag, word);
            }
            for (var member = place; member < word.end; member++) {
                add_to_row(member, dim, change);
            }
        }
        place = word.end;
    }
}
