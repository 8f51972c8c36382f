// Copies the touched rows of a shard into the working set, clears their sums, and tracks the
// largest entry.

@group(0) @binding(0) var<storage, read> batch: array<u32>;
@group(0) @binding(1) var<storage, read> shard: array<Stored>;
@group(0) @binding(2) var<storage, read_write> working: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> sums: array<vec4i>;
@group(0) @binding(4) var<storage, read_write> peaks: array<atomic<u32>, 2>;

// Sizes order as their bits do.
var<workgroup> group_peak: atomic<u32>;

@compute @workgroup_size(ROW_THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    if thread == 0u {
        atomicStore(&group_peak, 0u);
    }
    workgroupBarrier();

    let index = group.x * (ROW_THREADS / ROW_LANES) + thread / ROW_LANES;
    if index < job.slots {
        let slot = job.first_slot + index;
        let source = (batch[job.rows_at + slot] - job.shard_start) * VECTORS;
        let destination = (slot - job.page_start) * VECTORS;
        // All loads are in flight before the first store.
        var values: array<vec4f, ROW_PARTS>;
        for (var part = 0u; part < ROW_PARTS; part++) {
            values[part] = widen(shard[source + min(part * ROW_LANES + thread % ROW_LANES, VECTORS - 1u)]);
        }
        var peak = vec4f();
        for (var part = 0u; part < ROW_PARTS; part++) {
            let vector = part * ROW_LANES + thread % ROW_LANES;
            if vector < VECTORS {
                working[destination + vector] = values[part];
                sums[destination + vector] = vec4i();
            }
            peak = max(peak, abs(values[part]));
        }
        atomicMax(&group_peak, bitcast<u32>(max(max(peak.x, peak.y), max(peak.z, peak.w))));
    }
    workgroupBarrier();
    if thread == 0u {
        atomicMax(&peaks[job.side], atomicLoad(&group_peak));
    }
}
