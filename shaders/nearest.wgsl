// A block of candidates against many queries, fused with keeping each query's best.
// A workgroup takes 64 queries through the block, 32 candidates at a time. A thread sums 4 × 4 of those scores.

struct Job {
    queries: u32,
    candidates: u32,
    first_place: u32,
    dim: u32,
    // The entries in each query's list.
    len: u32,
}

struct Entry {
    score: f32,
    place: u32,
}

var<immediate> job: Job;
@group(0) @binding(0) var<storage, read> queries: array<f32>;
@group(0) @binding(1) var<storage, read> candidates: array<f32>;
@group(0) @binding(2) var<storage, read> scales_and_shifts: array<vec2f>;
// Best first. They last from block to block.
@group(0) @binding(3) var<storage, read_write> lists: array<Entry>;

const QUERIES = 64u;
const CANDIDATES = 32u;
const DIMS = 16u;
const THREADS = 128u;

// For each of some dims, the values of four queries or candidates at a time.
var<workgroup> query_values: array<vec4f, DIMS * QUERIES / 4u>;
var<workgroup> candidate_values: array<vec4f, DIMS * CANDIDATES / 4u>;
// For each candidate, its products with four queries at a time.
var<workgroup> products: array<vec4f, CANDIDATES * QUERIES / 4u>;

// The last row stands in for any past the end, whose scores are never looked at.
fn four_queries(first: u32, dim: u32) -> vec4f {
    let at = min(first + vec4u(0u, 1u, 2u, 3u), vec4u(job.queries - 1u)) * job.dim + min(dim, job.dim - 1u);
    return vec4f(queries[at.x], queries[at.y], queries[at.z], queries[at.w]) * f32(dim < job.dim);
}

fn four_candidates(first: u32, dim: u32) -> vec4f {
    let at = min(first + vec4u(0u, 1u, 2u, 3u), vec4u(job.candidates - 1u)) * job.dim + min(dim, job.dim - 1u);
    return vec4f(candidates[at.x], candidates[at.y], candidates[at.z], candidates[at.w]);
}

// The earlier of equals stays ahead.
fn insert(start: u32, entry: Entry) {
    var at = start + job.len - 1u;
    while at > start && lists[max(at, 1u) - 1u].score < entry.score {
        lists[at] = lists[at - 1u];
        at -= 1u;
    }
    lists[at] = entry;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let first_query = group.x * QUERIES;
    // In loading, a dim and a four. In summing, a four of queries and a four of candidates.
    let column = thread % 16u;
    let row = thread / 16u;
    for (var first = 0u; first < job.candidates; first += CANDIDATES) {
        var sums = array<vec4f, 4>();
        for (var dim = 0u; dim < job.dim; dim += DIMS) {
            query_values[column * 16u + row] = four_queries(first_query + 4u * row, dim + column);
            query_values[column * 16u + row + 8u] = four_queries(first_query + 4u * row + 32u, dim + column);
            candidate_values[column * 8u + row] = four_candidates(first + 4u * row, dim + column);
            workgroupBarrier();
            for (var at = 0u; at < DIMS; at += 1u) {
                let of_queries = query_values[at * 16u + column];
                let of_candidates = candidate_values[at * 8u + row];
                sums[0] += of_queries * of_candidates.x;
                sums[1] += of_queries * of_candidates.y;
                sums[2] += of_queries * of_candidates.z;
                sums[3] += of_queries * of_candidates.w;
            }
            workgroupBarrier();
        }
        for (var at = 0u; at < 4u; at += 1u) {
            products[(4u * row + at) * 16u + column] = sums[at];
        }
        workgroupBarrier();

        if thread < QUERIES && first_query + thread < job.queries {
            let start = (first_query + thread) * job.len;
            var worst = lists[start + job.len - 1u].score;
            for (var at = 0u; at < min(CANDIDATES, job.candidates - first); at += 1u) {
                let adjustment = scales_and_shifts[first + at];
                let score = products[at * 16u + thread / 4u][thread % 4u] * adjustment.x + adjustment.y;
                if score > worst {
                    insert(start, Entry(score, job.first_place + first + at));
                    worst = lists[start + job.len - 1u].score;
                }
            }
        }
    }
}
