// Adds a slice of the dims to a tile's scores. After the last slice they become gradients, here or in softmax.wgsl.

@group(0) @binding(3) var<storage, read_write> gradients: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> results: Results;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = load_tile(job.first_tile + workgroup.x);
    let activates = !SOFTMAX && job.first_vector + job.vectors == VECTORS;
    var loss = 0.0;
    for (var block = workgroup.y * BLOCK; block < tile.columns; block += job.block_step) {
        list_sources(tile, block, thread);
        list_needed(tile, block, thread);
        workgroupBarrier();

        var values = ThreadScores();
        for (var group = 0u; group < COLUMN_GROUPS; group++) { // unrolled
            let column = column_in_block(thread, group);
            if job.first_vector > 0u && column < BLOCK {
                values[group] = gradients[gradient_at(tile, block + column, thread)];
            }
        }
        values = score_block(values, thread);
        if activates {
            let activated = activate_block(tile, block, values, thread);
            values = activated.gradients;
            loss += activated.loss;
        }
        for (var group = 0u; group < COLUMN_GROUPS; group++) { // unrolled
            let column = column_in_block(thread, group);
            if column < BLOCK {
                gradients[gradient_at(tile, block + column, thread)] = values[group];
            }
        }
        workgroupBarrier();
    }
    let total = tile_loss(loss, thread);
    if thread == 0u && activates {
        results.losses[tile.index] = total;
    }
}
