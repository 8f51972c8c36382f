// Shared by the shaders that work on tiles.
struct TilePass {
    // The slots in the bound pages of sums, for W and for C. The others wait for another dispatch.
    page_start: vec2u,
    page_slots: vec2u,
    first_tile: u32,
    tiles: u32,
    // The vec4s of each row that the bound slices of the working set hold.
    first_vector: u32,
    vectors: u32,
    // Columns that each tile has room for in the gradients.
    pitch: u32,
    // Columns from one of a workgroup's blocks to its next.
    block_step: u32,
}

var<immediate> job: TilePass;

// A tile's columns are its negative rows, then the band that its windows cover.
struct Tile {
    index: u32,
    negatives: u32,
    band: u32,
    columns: u32,
}

fn load_tile(index: u32) -> Tile {
    let at = batch.tiles_at + 3u * index;
    return Tile(index, batch.words[at], batch.words[at + 1u], batch.negative_count + batch.words[at + 2u]);
}

// A column's place in the outputs. Those past the end stand in for the last.
fn column_place(tile: Tile, wanted: u32) -> u32 {
    let column = min(wanted, tile.columns - 1u);
    return select(tile.band + column - batch.negative_count, tile.negatives + column, column < batch.negative_count);
}

// A slot's row in the buffer that tiles read.
fn source_row(side: u32, slot: u32) -> u32 {
    return select(row_of(side, slot), slot, batch.sides[side].is_gathered != 0u);
}

fn is_on_page(side: u32, slot: u32) -> bool {
    return slot - job.page_start[side] < job.page_slots[side];
}

// An input's window: its centre, its gap, and the outputs before and after. A short one has a byte for each, and counts
// its centre from the start of the band. A long one has the host's two words.
fn load_window(input: u32, band: u32) -> vec4u {
    let is_short = batch.has_short_windows;
    let at = batch.windows_at + (input << (1u - is_short));
    let place = batch.words[at];
    let reach = batch.words[at + 1u - is_short];
    let short = ((vec4u(place) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(0xffu)) + vec4u(band, 0u, 0u, 0u);
    let long = vec4u(place & ((1u << CENTRE_BITS) - 1u), place >> CENTRE_BITS, reach & 0xffffu, reach >> 16u);
    return select(long, short, is_short != 0u);
}

// The outputs that an input predicts.
fn pairs_of_input(input: u32) -> u32 {
    let window = load_window(input, 0u);
    return window.z + window.w;
}

// The windows of four inputs, as places in the outputs.
struct Windows {
    start: vec4u,
    centre: vec4u,
    resume: vec4u,
    end: vec4u,
    // The word that is predicted, and so is no negative, where a window has no gap.
    own: vec4u,
}

// A quad is four of a tile's inputs.
fn load_windows(tile: Tile, quad: u32) -> Windows {
    let first = TILE * tile.index + 4u * quad;
    let a = load_window(first, tile.band);
    let b = load_window(first + 1u, tile.band);
    let c = load_window(first + 2u, tile.band);
    let d = load_window(first + 3u, tile.band);
    let centre = vec4u(a.x, b.x, c.x, d.x);
    let resume = centre + vec4u(a.y, b.y, c.y, d.y);
    let at_centre = vec4u(use_at(OUTPUT, a.x), use_at(OUTPUT, b.x), use_at(OUTPUT, c.x), use_at(OUTPUT, d.x));
    let start = centre - vec4u(a.z, b.z, c.z, d.z);
    let end = resume + vec4u(a.w, b.w, c.w, d.w);
    return Windows(start, centre, resume, end, select(vec4u(~0u), at_centre, resume == centre));
}

// The summed weight of each window's pairs.
fn pairs_of(windows: Windows) -> vec4f {
    let before = vec4f(windows.centre - windows.start);
    let after = vec4f(windows.end - windows.resume);
    let tokens_between = (before * (before - 1.0) + after * (after - 1.0)) / 2.0;
    return before + after - batch.taper * tokens_between;
}

// The weight of a place in each window, which is 0 outside it.
fn covers(windows: Windows, place: u32) -> vec4f {
    let here = vec4u(place);
    let before = vec4f(here - windows.start < windows.centre - windows.start);
    let after = vec4f(here - windows.resume < windows.end - windows.resume);
    let distances = vec4f(abs(vec4i(here) - vec4i(windows.centre)));
    return (before + after) * (1.0 - batch.taper * (distances - 1.0));
}
