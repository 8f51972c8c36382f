// Makes the Summary. Workgroups along y take W and C. The first along x sum two vec4s each of the most
// frequent rows, in a fixed order. The rest find the largest entry of the touched rows, a row for each thread.

// A Summary, whose peaks are the bits of floats. Sizes order as their bits do.
struct OpenSummary {
    peaks: array<atomic<u32>, 2>,
    means: array<vec4f>,
}

@group(0) @binding(1) var<storage, read> frequent_w: array<Stored>;
@group(0) @binding(2) var<storage, read> frequent_c: array<Stored>;
@group(0) @binding(3) var<storage, read> row_peaks: array<u32>;
@group(0) @binding(4) var<storage, read_write> summary: OpenSummary;

const MEAN_WORKGROUPS = VECTORS / 2u;
const ROWS_PER_LOAD = ROW_THREADS / 2u;

var<workgroup> parts: array<vec4f, ROW_THREADS>;
var<workgroup> workgroup_peak: atomic<u32>;

fn sum_frequent_rows(side: u32, vector: u32, thread: u32) {
    let rows = job.mean_rows[side];
    var sum = vec4f();
    for (var load = 0u; load < MEAN_ROWS / ROWS_PER_LOAD; load++) {
        let row = load * ROWS_PER_LOAD + thread / 2u;
        // Both matrices are read, since a branch would make each load wait for the one before.
        let at = (job.first_mean_row + min(vec2u(row), job.mean_rows - 1u)) * VECTORS + vector;
        sum += widen(select(frequent_c[at.y], frequent_w[at.x], side == INPUT)) * f32(row < rows);
    }
    parts[thread] = sum;
    for (var half = ROW_THREADS / 2u; half >= 2u; half /= 2u) {
        workgroupBarrier();
        if thread < half {
            parts[thread] += parts[thread + half];
        }
    }
    if thread < 2u {
        summary.means[side * VECTORS + vector] = parts[thread];
    }
}

fn find_peak(side: u32, index: u32, thread: u32) {
    if thread == 0u {
        atomicStore(&workgroup_peak, 0u);
    }
    workgroupBarrier();
    if index < job.slots[side] {
        let row = row_of(side, job.first_slot[side] + index) - job.shard_start[side];
        atomicMax(&workgroup_peak, row_peaks[job.peaks_start[side] + row]);
    }
    workgroupBarrier();
    if thread == 0u {
        atomicMax(&summary.peaks[side], atomicLoad(&workgroup_peak));
    }
}

@compute @workgroup_size(ROW_THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
    let side = workgroup.y;
    if workgroup.x >= MEAN_WORKGROUPS {
        find_peak(side, (workgroup.x - MEAN_WORKGROUPS) * ROW_THREADS + thread, thread);
    } else if job.mean_rows[side] > 0u {
        sum_frequent_rows(side, 2u * workgroup.x + thread % 2u, thread);
    }
}
