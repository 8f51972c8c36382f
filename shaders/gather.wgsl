// Copies a slice of the dims of a shard's touched rows into the working set. A thread takes one vec4.

struct GatherPass {
    side: u32,
    first_slot: u32,
    slots: u32,
    // The first row of the bound shard.
    shard_start: u32,
    first_vector: u32,
    vectors: u32,
}

var<immediate> job: GatherPass;

@group(0) @binding(1) var<storage, read> shard: array<Stored>;
@group(0) @binding(2) var<storage, read_write> working: array<Stored>;

@compute @workgroup_size(GATHER_LANES, GATHER_ROWS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < job.vectors && id.y < job.slots {
        let slot = job.first_slot + id.y;
        let row = row_of(job.side, slot) - job.shard_start;
        working[slot * job.vectors + id.x] = shard[row * VECTORS + job.first_vector + id.x];
    }
}
