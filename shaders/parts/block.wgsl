// A workgroup takes a tile a block at a time: its 16 inputs against BLOCK of its columns.
// A block's rows are numbered with the inputs first.

@group(0) @binding(2) var<storage, read> outputs: array<Stored>;

const THREADS = 64u;
const BLOCK = 16u * COLUMN_GROUPS;
const BLOCK_ROWS = TILE + BLOCK;

// Where each row starts in `inputs` or `outputs`.
var<workgroup> sources: array<u32, BLOCK_ROWS>;

// The vec4s of each row that are bound. The fused shader always has whole rows, and so unrolls further.
fn bound_vectors() -> u32 {
    return select(job.vectors, VECTORS, FUSED);
}

fn list_sources(tile: Tile, block: u32, thread: u32) {
    for (var at = thread; at < BLOCK_ROWS; at += THREADS) {
        // Both are loaded, so that the inputs' threads and the outputs' wait at the same time.
        let input = input_row(TILE * tile.index + min(at, TILE - 1u));
        let output = source_row(OUTPUT, slot_at(OUTPUT, column_place(tile, block + max(at, TILE) - TILE)));
        sources[at] = select(output, input, at < TILE) * bound_vectors();
    }
}

// A block's scores or gradients are vec4s of four inputs, by column. A thread has one in each group of 16 columns.
alias ThreadScores = array<vec4f, COLUMN_GROUPS>;

fn column_in_block(thread: u32, group: u32) -> u32 {
    return 16u * group + thread / 4u;
}

// Where a thread's share of a column is in the buffer of gradients.
fn gradient_at(tile: Tile, column: u32, thread: u32) -> u32 {
    return 4u * ((tile.index - job.first_tile) * job.pitch + column) + thread % 4u;
}
