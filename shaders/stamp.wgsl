// Ends each part of a step. Some drivers drop work without a word, so the host checks that the results carry
// the stamp of the batch that it uploaded, and count all the parts that it submitted.

struct StampPass {
    part: u32,
}

var<immediate> job: StampPass;

// Every kind of batch starts with its stamp.
@group(0) @binding(0) var<storage, read> batch: array<u32>;
@group(0) @binding(1) var<storage, read_write> results: Results;

@compute @workgroup_size(1)
fn main() {
    if job.part == 0u {
        results.stamp = batch[0];
        results.parts = 1u;
    } else {
        results.parts += 1u;
    }
}
