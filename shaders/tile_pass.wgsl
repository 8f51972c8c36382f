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
