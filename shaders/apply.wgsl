// Each touched row of a shard takes its sum, damped, and leaves that sum zero for the next step.
// Workgroups along y take W and C, and ROW_LANES threads share a row.

@group(0) @binding(1) var<storage, read_write> w: array<Stored>;
@group(0) @binding(2) var<storage, read_write> c: array<Stored>;
@group(0) @binding(3) var<storage, read_write> row_peaks: array<f32>;
@group(0) @binding(4) var<storage, read_write> w_sums: array<vec4i>;
@group(0) @binding(5) var<storage, read_write> c_sums: array<vec4i>;
@group(0) @binding(6) var<storage, read> changes: array<vec4i>;
@group(0) @binding(7) var<storage, read> summary: Summary;

const ROWS = ROW_THREADS / ROW_LANES;

// Each thread's share of Δ·Δ, Δ·m and m·m, for the mean m of the other matrix. And then its largest new entry.
var<workgroup> products: array<vec3f, ROW_THREADS>;
var<workgroup> lane_peaks: array<f32, ROW_THREADS>;

// Only the last part can be past the row's end. For the others this folds to true, so their loads need no branch.
fn is_in_row(part: u32, lane: u32) -> bool {
    return (part + 1u) * ROW_LANES <= VECTORS || part * ROW_LANES + lane < VECTORS;
}

// In the functions below, `at` is the vec4 of a thread's first part.
fn load_row(side: u32, at: u32, lane: u32) -> array<Stored, ROW_PARTS> {
    var values: array<Stored, ROW_PARTS>;
    if side == INPUT {
        for (var part = 0u; part < ROW_PARTS; part++) { // unrolled
            if is_in_row(part, lane) {
                values[part] = w[at + part * ROW_LANES];
            }
        }
    } else {
        for (var part = 0u; part < ROW_PARTS; part++) { // unrolled
            if is_in_row(part, lane) {
                values[part] = c[at + part * ROW_LANES];
            }
        }
    }
    return values;
}

fn load_sum(side: u32, at: u32, lane: u32) -> array<vec4i, ROW_PARTS> {
    var sum: array<vec4i, ROW_PARTS>;
    if side == INPUT {
        for (var part = 0u; part < ROW_PARTS; part++) { // unrolled
            if is_in_row(part, lane) {
                sum[part] = w_sums[at + part * ROW_LANES];
            }
        }
    } else {
        for (var part = 0u; part < ROW_PARTS; part++) { // unrolled
            if is_in_row(part, lane) {
                sum[part] = c_sums[at + part * ROW_LANES];
            }
        }
    }
    return sum;
}

// The uses that `fused` has counted.
fn load_uses(side: u32, at: u32) -> u32 {
    if side == INPUT {
        return u32(w_sums[at].x);
    }
    return u32(c_sums[at].x);
}

fn add_changes(earlier: array<vec4i, ROW_PARTS>, first: u32, count: u32, lane: u32) -> array<vec4i, ROW_PARTS> {
    var sum = earlier;
    for (var change = first; change < first + count; change++) {
        for (var part = 0u; part < ROW_PARTS; part++) { // unrolled
            if is_in_row(part, lane) {
                sum[part] += changes[change * VECTORS + part * ROW_LANES + lane];
            }
        }
    }
    return sum;
}

// A step is `across` times Δ, plus `along` times m.
struct Damping {
    across: f32,
    along: f32,
}

// From the row's heat and its three products.
fn damping(heat: f32, totals: vec3f) -> Damping {
    if batch.is_damped == 0u {
        return Damping(1.0, 0.0);
    }
    let along = ALONG_LIMIT / max(heat, ALONG_LIMIT);
    let across = ACROSS_LIMIT / max(heat, ACROSS_LIMIT);
    // Δ∥ is `projection` times m.
    let projection = totals.y / max(totals.z, SMALLEST_BOUND);
    let along_squared = projection * totals.y;
    let length_squared = along * along * along_squared + across * across * (totals.x - along_squared);
    let shrink = inverseSqrt(max(length_squared, 1.0));
    return Damping(shrink * across, shrink * (along - across) * projection);
}

@compute @workgroup_size(ROW_THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
    let side = workgroup.y;
    if workgroup.x * ROWS >= job.slots[side] {
        return;
    }
    let index = workgroup.x * ROWS + thread / ROW_LANES;
    let lane = thread % ROW_LANES;
    let has_row = index < job.slots[side];
    let slot = job.first_slot[side] + min(index, job.slots[side] - 1u);
    let row = row_of(side, slot);
    let model_row = batch.words[batch.sides[side].model_rows_at + slot];
    let counter = counter_at(job.page_slots[side], slot - job.page_start[side]);
    let uses = load_uses(side, counter);
    let own_changes = batch.sides[side].own_changes;
    let has_sum = own_changes == 0u || uses > own_changes;
    let weight = bitcast<f32>(batch.words[batch.sides[side].weights_at + slot]);
    let rate = rate_of(side, slot);
    let is_frozen = batch.sides[side].has_frozen != 0u && batch.words[batch.sides[side].frozen_at + slot] != 0u;
    let row_at = (row - job.shard_start[side]) * VECTORS + lane;
    let sum_at = (slot - job.page_start[side]) * VECTORS + lane;

    var mean: array<vec4f, ROW_PARTS>;
    for (var part = 0u; part < ROW_PARTS; part++) { // unrolled
        if is_in_row(part, lane) {
            mean[part] = summary.means[(1u - side) * VECTORS + part * ROW_LANES + lane];
        }
    }
    var old: array<Stored, ROW_PARTS>;
    var sum: array<vec4i, ROW_PARTS>;
    if has_row {
        old = load_row(side, row_at, lane);
        if has_sum {
            sum = load_sum(side, sum_at, lane);
        }
        sum = add_changes(sum, first_change_of(side, slot), min(uses, own_changes), lane);
    }

    let unit = rate / fixed_scale(weight_of(side, slot), summary.peaks[1u - side]);
    var change: array<vec4f, ROW_PARTS>;
    var own_products = vec3f();
    for (var part = 0u; part < ROW_PARTS; part++) { // unrolled
        change[part] = vec4f(sum[part]) * unit;
        own_products += vec3f(dot(change[part], change[part]), dot(change[part], mean[part]), dot(mean[part], mean[part]));
    }
    products[thread] = own_products;
    workgroupBarrier();
    var totals = vec3f();
    for (var peer = 0u; peer < ROW_LANES; peer++) {
        totals += products[thread - lane + peer];
    }

    let factors = damping(rate * weight, totals);
    let moves = has_row && !is_frozen;
    let clears = has_row && has_sum;
    var peak = vec4f();
    for (var part = 0u; part < ROW_PARTS; part++) { // unrolled
        if is_in_row(part, lane) {
            let offset = part * ROW_LANES;
            let moved = widen(old[part]) + (factors.across * change[part] + factors.along * mean[part]);
            let stored = narrow(moved, batch.rounding, model_row, offset + lane);
            peak = max(peak, abs(widen(stored)));
            if side == INPUT {
                if moves { w[row_at + offset] = stored; }
                if clears { w_sums[sum_at + offset] = vec4i(); }
            } else {
                if moves { c[row_at + offset] = stored; }
                if clears { c_sums[sum_at + offset] = vec4i(); }
            }
        }
    }

    lane_peaks[thread] = max(max(peak.x, peak.y), max(peak.z, peak.w));
    workgroupBarrier();
    // Every lane has read the counter by now.
    storageBarrier();
    if has_row && lane == 0u {
        if side == INPUT { w_sums[counter] = vec4i(); } else { c_sums[counter] = vec4i(); }
    }
    if moves && lane == 0u {
        var row_peak = 0.0;
        for (var peer = 0u; peer < ROW_LANES; peer++) {
            row_peak = max(row_peak, lane_peaks[thread + peer]);
        }
        row_peaks[job.peaks_start[side] + row - job.shard_start[side]] = row_peak;
    }
}
