// Copies a slice of the dims of a shard's touched rows into the working set. A thread takes one vec4.

@group(0) @binding(1) var<storage, read> shard: array<Stored>;
@group(0) @binding(2) var<storage, read_write> working: array<Stored>;

@compute @workgroup_size(GATHER_LANES, GATHER_ROWS)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < job.vectors && id.y < job.slots[job.side] {
        let slot = job.first_slot[job.side] + id.y;
        let row = row_of(job.side, slot) - job.shard_start[job.side];
        working[slot * job.vectors + id.x] = shard[row * VECTORS + job.first_vector + id.x];
    }
}
