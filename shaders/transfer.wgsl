// Copies listed rows from a shard to `carried`, or back. A thread takes one vec4.

struct TransferPass {
    rows: u32,
    // The rows that the bound shard holds. The others wait for another dispatch.
    shard_start: u32,
    shard_rows: u32,
    // Where the shard's rows start in `row_peaks`.
    peaks_start: u32,
    is_arriving: u32,
}

struct Listed {
    row: u32,
    // The size of an arriving row's largest entry.
    peak: f32,
}

var<immediate> job: TransferPass;

@group(0) @binding(0) var<storage, read> list: array<Listed>;
@group(0) @binding(1) var<storage, read_write> carried: array<Stored>;
@group(0) @binding(2) var<storage, read_write> shard: array<Stored>;
@group(0) @binding(3) var<storage, read_write> row_peaks: array<f32>;

@compute @workgroup_size(GATHER_LANES, GATHER_ROWS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= VECTORS || id.y >= job.rows {
        return;
    }
    let row = list[id.y].row - job.shard_start;
    if row >= job.shard_rows {
        return;
    }
    if job.is_arriving == 0u {
        carried[id.y * VECTORS + id.x] = shard[row * VECTORS + id.x];
        return;
    }
    shard[row * VECTORS + id.x] = carried[id.y * VECTORS + id.x];
    if id.x == 0u {
        row_peaks[job.peaks_start + row] = list[id.y].peak;
    }
}
