// The mean of each bag's rows, for a slice of the dims. A thread takes one vec4 of a run of bags, and clears their sums.

@group(0) @binding(1) var<storage, read> rows: array<Stored>;
@group(0) @binding(2) var<storage, read_write> means: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> mean_sums: array<vec4i>;

fn row_at(place: u32, vector: u32) -> vec4f {
    return widen(rows[source_row(INPUT, slot_at(INPUT, place)) * job.vectors + vector]);
}

// The loads of AHEAD rows are in flight at once.
fn sum_of_rows(start: u32, end: u32, vector: u32) -> vec4f {
    var sum = vec4f();
    for (var first = start; first < end; first += AHEAD) {
        for (var offset = 0u; offset < AHEAD; offset++) {
            sum += row_at(min(first + offset, end - 1u), vector) * f32(first + offset < end);
        }
    }
    return sum;
}

fn positional_mean(bag: Bag, vector: u32) -> vec4f {
    let dim = 4u * (job.first_vector + vector);
    var sum = vec4f();
    var divisor = 0.0;
    for (var place = bag.edges.x; place < bag.edges.w; place++) {
        if place != bag.edges.y {
            let weights = vec4f(
                position_weight(bag, place, dim),
                position_weight(bag, place, dim + 1u),
                position_weight(bag, place, dim + 2u),
                position_weight(bag, place, dim + 3u),
            );
            sum += weights * row_at(place, vector);
            divisor += inverseSqrt(distance_of(bag, place));
        }
    }
    return sum / max(divisor, 1.0);
}

fn store_mean(index: u32, vector: u32, mean: vec4f) {
    means[index * job.vectors + vector] = mean;
    mean_sums[index * VECTORS + job.first_vector + vector] = vec4i();
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let first_index = id.x / job.vectors * BAG_RUN;
    let vector = id.x % job.vectors;
    if first_index >= TILE * job.tiles {
        return;
    }
    let first_input = TILE * job.first_tile + first_index;
    if POSITIONAL {
        store_mean(first_index, vector, positional_mean(load_bag(first_input), vector));
        return;
    }
    var sums = array<vec4f, BAG_RUN>();
    var place = load_run(first_input);
    for (var count = 0u; count < RUN_WORDS && place != NO_EDGE; count++) {
        let word = word_at(place);
        if word.holders != 0u {
            let sum = sum_of_rows(place, word.end, vector);
            for (var bag = 0u; bag < BAG_RUN; bag++) {
                sums[bag] += sum * holds(bag, word);
            }
        }
        place = word.end;
    }

    for (var offset = 0u; offset < BAG_RUN; offset++) {
        let bag = load_bag(first_input + offset);
        var sum = sums[offset];
        if bag.document != NO_DOCUMENT {
            sum += row_at(bag.document, vector);
        }
        store_mean(first_index + offset, vector, sum / divisor_of(bag));
    }
}
