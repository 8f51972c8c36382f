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

// A tile's columns are its noise rows, then the band that its windows cover.
struct Tile {
    index: u32,
    noise: u32,
    band: u32,
    columns: u32,
}

fn load_tile(index: u32) -> Tile {
    let at = batch.tiles_at + 3u * index;
    return Tile(index, batch.words[at], batch.words[at + 1u], batch.noise_len + batch.words[at + 2u]);
}

// A column's place in the outputs. Those past the end stand in for the last.
fn column_place(tile: Tile, wanted: u32) -> u32 {
    let column = min(wanted, tile.columns - 1u);
    return select(tile.band + column - batch.noise_len, tile.noise + column, column < batch.noise_len);
}

// An output's slot, with its bit NEGATIVE.
fn output_at(place: u32) -> u32 {
    return batch.words[batch.sides[OUTPUT].uses_at + place];
}

// A slot's row in the buffer that tiles read.
fn source_row(side: u32, slot: u32) -> u32 {
    return select(row_of(side, slot), slot, batch.sides[side].is_gathered != 0u);
}

fn is_on_page(side: u32, slot: u32) -> bool {
    return slot - job.page_start[side] < job.page_slots[side];
}

// The outputs that an input predicts.
fn pairs_of_input(input: u32) -> u32 {
    let reach = batch.words[batch.windows_at + 2u * input + 1u];
    return (reach & 0xffffu) + (reach >> 16u);
}

// The windows of four inputs, as places in the outputs.
struct Windows {
    start: vec4u,
    centre: vec4u,
    resume: vec4u,
    end: vec4u,
    // The word that is predicted, and so is no noise, where a window has no gap.
    own: vec4u,
}

fn load_windows(first_input: u32) -> Windows {
    let at = batch.windows_at + 2u * first_input;
    let place = vec4u(batch.words[at], batch.words[at + 2u], batch.words[at + 4u], batch.words[at + 6u]);
    let reach = vec4u(batch.words[at + 1u], batch.words[at + 3u], batch.words[at + 5u], batch.words[at + 7u]);
    let centre = place & vec4u((1u << CENTRE_BITS) - 1u);
    let resume = centre + (place >> vec4u(CENTRE_BITS));
    let at_centre = vec4u(output_at(centre.x), output_at(centre.y), output_at(centre.z), output_at(centre.w));
    let start = centre - (reach & vec4u(0xffffu));
    let end = resume + (reach >> vec4u(16u));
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
