// All the work of a tile, with G kept in workgroup memory. It does the arithmetic of `score` and `accumulate`.

@group(0) @binding(7) var<storage, read_write> results: Results;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = load_tile(job.first_tile + workgroup.x);
    var loss = 0.0;
    for (var block = 0u; block < tile.columns; block += BLOCK) {
        list_sources(tile, block, thread);
        list_needed(tile, block, thread);
        list_destinations(tile, block, thread);
        workgroupBarrier();

        list_quads(thread);
        let activated = activate_block(tile, block, score_block(ThreadScores(), thread), thread);
        loss += activated.loss;
        // The staged rows are done with, so G takes their place.
        stage_gradients(activated.gradients, thread);
        workgroupBarrier();

        accumulate_block(min(BLOCK, tile.columns - block), thread);
        workgroupBarrier();
    }
    let total = tile_loss(loss, thread);
    if thread == 0u {
        results.losses[tile.index] = total;
    }
}
