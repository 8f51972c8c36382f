// A workgroup takes a tile a block at a time: its 16 inputs against BLOCK of its columns.
// A block's rows are numbered with the inputs first.

@group(0) @binding(2) var<storage, read> outputs: array<Stored>;

const THREADS = TILE_THREADS;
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

// The columns of a block that a quad of inputs has weight on: the first `negatives`, and those from `start` up to `end`.
// The rest are the band's empty corners, on which no arithmetic is spent.
struct Needed {
    negatives: u32,
    start: u32,
    end: u32,
}

var<workgroup> needed: array<Needed, 4>;

fn list_needed(tile: Tile, block: u32, thread: u32) {
    let windows = load_windows(tile, thread % 4u);
    let starts = min(windows.start.xy, windows.start.zw);
    let ends = max(windows.end.xy, windows.end.zw);
    // The softmax reads every score.
    let band = select(vec2u(min(starts.x, starts.y), max(ends.x, ends.y)) - tile.band, vec2u(0u, tile.columns - batch.negative_count), SOFTMAX);
    let edges = clamp(vec3u(0u, band) + batch.negative_count, vec3u(block), vec3u(block + BLOCK)) - block;
    let has_pairs = SOFTMAX || any(windows.start != windows.centre) || any(windows.resume != windows.end);
    if thread < 4u {
        let own = edges * u32(has_pairs);
        needed[thread] = Needed(own.x, own.y, own.z);
    }
}

fn count_needed(quad: u32) -> u32 {
    return needed[quad].negatives + needed[quad].end - needed[quad].start;
}

// The nth column that a quad needs, or BLOCK past the last.
fn nth_needed(quad: u32, nth: u32) -> u32 {
    let own = needed[quad];
    let in_band = own.start + nth - own.negatives;
    return select(select(BLOCK, in_band, in_band < own.end), nth, nth < own.negatives);
}

// A block's scores or gradients are vec4s of a quad, by column. A thread has every 16th that its quad needs.
alias ThreadScores = array<vec4f, COLUMN_GROUPS>;

fn column_in_block(thread: u32, group: u32) -> u32 {
    return nth_needed(thread % 4u, 16u * group + thread / 4u);
}

// Where a thread's share of a column is in the buffer of gradients.
fn gradient_at(tile: Tile, column: u32, thread: u32) -> u32 {
    return 4u * ((tile.index - job.first_tile) * job.pitch + column) + thread % 4u;
}
