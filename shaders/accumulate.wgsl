// Adds the changes of one block of a tile to the sums, for a slice of the dims and a page of the slots.

@group(0) @binding(7) var<storage, read> gradients: array<vec4f>;

const STAGED = 4u * BLOCK;

var<workgroup> staged: array<vec4f, STAGED>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = load_tile(job.first_tile + workgroup.x);
    let block = workgroup.y * BLOCK;
    if block >= tile.columns {
        return;
    }
    list_sources(tile, block, thread);
    list_needed(tile, block, thread);
    list_destinations(tile, block, thread);
    workgroupBarrier();

    var values: ThreadScores;
    for (var group = 0u; group < COLUMN_GROUPS; group++) { // unrolled
        let column = min(block + column_in_block(thread, group), tile.columns - 1u);
        values[group] = gradients[gradient_at(tile, column, thread)];
    }
    list_quads(thread);
    stage_gradients(values, thread);
    workgroupBarrier();
    accumulate_block(min(BLOCK, tile.columns - block), thread);
}
