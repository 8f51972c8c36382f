// Shared by the shaders that work on tiles. Names ending in _at are offsets into the batch.
struct TilePass {
    tiles_at: u32,
    inputs_at: u32,
    windows_at: u32,
    outputs_at: u32,
    input_weights_at: u32,
    output_weights_at: u32,
    first_tile: u32,
    // Columns that each tile has room for in the gradients.
    pitch: u32,
    noise_len: u32,
    noise_weight: f32,
    // The slots in the bound pages. Pairs with a row on another page wait for another pass.
    input_start: u32,
    input_count: u32,
    output_start: u32,
    output_count: u32,
    // Columns for each workgroup along z.
    span: u32,
    extra_weight: f32,
    // An input's weight for each output in its window.
    pair_weight: f32,
    bags_at: u32,
    shared_gradient: u32,
}

var<immediate> job: TilePass;

@group(0) @binding(0) var<storage, read> batch: array<u32>;

// A tile's columns are its noise rows, then the band that its windows cover.
struct Tile {
    noise: u32,
    band: u32,
    columns: u32,
}

fn load_tile(tile: u32) -> Tile {
    let at = job.tiles_at + 3u * tile;
    return Tile(batch[at], batch[at + 1u], job.noise_len + batch[at + 2u]);
}

// A column's place in the outputs.
fn column_place(tile: Tile, column: u32) -> u32 {
    return select(tile.band + column - job.noise_len, tile.noise + column, column < job.noise_len);
}

// Where a slot's row is on its page. A slot on another page stands in as row 0, with no weight.
fn page_row(slot: u32, start: u32, count: u32) -> u32 {
    return select(0u, slot - start, slot - start < count);
}

// With bags, the inputs are their means, which lie in the order of this pass's tiles.
fn input_slot(input: u32) -> u32 {
    if BAGS {
        return input - TILE * job.first_tile;
    }
    return batch[job.inputs_at + input];
}

fn input_weight(input: u32) -> f32 {
    if BAGS {
        let reach = batch[job.windows_at + 2u * input + 1u];
        return f32((reach & 0xffffu) + (reach >> 16u)) * job.pair_weight;
    }
    return bitcast<f32>(batch[job.input_weights_at + batch[job.inputs_at + input]]);
}

fn is_on_page(output: u32) -> bool {
    return (output & ~NEGATIVE) - job.output_start < job.output_count;
}

// The windows of a thread's four inputs, as places in the outputs.
struct Windows {
    start: vec4u,
    centre: vec4u,
    resume: vec4u,
    end: vec4u,
    // The word that is predicted, and so is no noise, where a window has no gap.
    own: vec4u,
    // 1 for an input on the bound page, else 0.
    present: vec4f,
}

fn load_windows(first: u32) -> Windows {
    var windows: Windows;
    for (var a = 0u; a < 4u; a++) {
        let place = batch[job.windows_at + 2u * (first + a)];
        let reach = batch[job.windows_at + 2u * (first + a) + 1u];
        let centre = place & ((1u << CENTRE_BITS) - 1u);
        let resume = centre + (place >> CENTRE_BITS);
        windows.start[a] = centre - (reach & 0xffffu);
        windows.centre[a] = centre;
        windows.resume[a] = resume;
        windows.end[a] = resume + (reach >> 16u);
        windows.own[a] = select(~0u, batch[job.outputs_at + centre], resume == centre);
        windows.present[a] = f32(input_slot(first + a) - job.input_start < job.input_count);
    }
    return windows;
}

fn pairs_of(windows: Windows) -> vec4f {
    return vec4f(windows.centre - windows.start + windows.end - windows.resume);
}

fn covers(windows: Windows, place: u32) -> vec4<bool> {
    let here = vec4u(place);
    return ((here >= windows.start) & (here < windows.centre)) | ((here >= windows.resume) & (here < windows.end));
}
