// ΔX = G·Y and ΔY = Gᵀ·X, added to each row's sums in fixed point. A thread keeps a few dims of
// all 16 inputs and of their changes in registers while the tile's columns stream past, so
// neighbouring threads read and add to neighbouring words.

@group(0) @binding(1) var<storage, read> inputs: array<f32>;
@group(0) @binding(2) var<storage, read> outputs: array<f32>;
@group(0) @binding(3) var<storage, read> gradients: array<vec4f>;
@group(0) @binding(4) var<storage, read> peaks: array<f32, 2>;
@group(0) @binding(5) var<storage, read_write> input_sums: array<atomic<i32>>;
@group(0) @binding(6) var<storage, read_write> output_sums: array<atomic<i32>>;

// A thread's THREAD_DIMS dims lie this far apart. Dims is a vector of that many.
const SPACING = STRIDE / THREAD_DIMS;
// Columns staged at once.
const BLOCK = 48u;

struct Row {
    start: u32,
    scale: f32,
}

var<workgroup> input_rows: array<Row, TILE>;
var<workgroup> output_rows: array<Row, BLOCK>;
var<workgroup> staged: array<vec4f, 4u * BLOCK>;
var<workgroup> shared_tile: Tile;

fn load_input(at: u32) -> Dims {
    var values: Dims;
    for (var d = 0u; d < THREAD_DIMS; d++) {
        values[d] = inputs[at + d * SPACING];
    }
    return values;
}

fn load_output(at: u32) -> Dims {
    var values: Dims;
    for (var d = 0u; d < THREAD_DIMS; d++) {
        values[d] = outputs[at + d * SPACING];
    }
    return values;
}

@compute @workgroup_size(TILE_THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let index = job.first_tile + group.x;
    if thread == 0u {
        shared_tile = load_tile(index);
    }
    if thread < TILE {
        let slot = input_slot(TILE * index + thread);
        let scale = fixed_scale(input_weight(TILE * index + thread), peaks[1]);
        input_rows[thread] = Row(page_row(slot, job.input_start, job.input_count) * STRIDE, scale);
    }
    let tile = workgroupUniformLoad(&shared_tile);
    let in_row = group.y * TILE_THREADS + thread < SPACING;
    let dim = min(group.y * TILE_THREADS + thread, SPACING - 1u);

    var x: array<Dims, TILE>;
    var x_change: array<Dims, TILE>;
    for (var input = 0u; input < TILE; input++) {
        x[input] = load_input(input_rows[input].start + dim);
    }

    for (var block = group.z * job.span; block < min((group.z + 1u) * job.span, tile.columns); block += BLOCK) {
        let count = min(BLOCK, tile.columns - block);
        workgroupBarrier();
        for (var column = thread; column < count; column += TILE_THREADS) {
            let slot = batch[job.outputs_at + column_place(tile, block + column)] & ~NEGATIVE;
            let scale = fixed_scale(abs(bitcast<f32>(batch[job.output_weights_at + slot])) + job.extra_weight, peaks[0]);
            output_rows[column] = Row(page_row(slot, job.output_start, job.output_count) * STRIDE, scale);
        }
        for (var at = thread; at < 4u * count; at += TILE_THREADS) {
            staged[at] = gradients[4u * (group.x * job.pitch + block) + at];
            if SOFTMAX && !is_on_page(batch[job.outputs_at + column_place(tile, block + at / 4u)]) {
                staged[at] = vec4f();
            }
        }
        workgroupBarrier();

        // The next column's load is in flight during this column's arithmetic.
        var next = load_output(output_rows[0].start + dim);
        for (var column = 0u; column < count; column++) {
            let y = next;
            next = load_output(output_rows[min(column + 1u, count - 1u)].start + dim);
            var y_change = Dims();
            for (var quad = 0u; quad < 4u; quad++) {
                let g = staged[4u * column + quad];
                for (var a = 0u; a < 4u; a++) {
                    y_change = fma(Dims(g[a]), x[4u * quad + a], y_change);
                    x_change[4u * quad + a] = fma(Dims(g[a]), y, x_change[4u * quad + a]);
                }
            }
            let row = output_rows[column];
            if in_row {
                for (var d = 0u; d < THREAD_DIMS; d++) {
                    atomicAdd(&output_sums[row.start + dim + d * SPACING], i32(round(y_change[d] * row.scale)));
                }
            }
        }
    }

    if in_row {
        for (var input = 0u; input < TILE; input++) {
            let row = input_rows[input];
            for (var d = 0u; d < THREAD_DIMS; d++) {
                atomicAdd(&input_sums[row.start + dim + d * SPACING], i32(round(x_change[input][d] * row.scale)));
            }
        }
    }
}
