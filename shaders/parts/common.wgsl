// Shared by every shader. The host puts the constants in capitals that are not defined here in
// front of the source, since register arrays cannot be sized by overrides. It also writes out each loop that is marked
// as unrolled, since an array that a loop indexes stays in registers only if the driver chooses to do so.

// vec4s in a row. STRIDE is the dim rounded up to 8, and the padding stays zero.
const VECTORS = STRIDE / 4u;

// The sides: W and C.
const INPUT = 0u;
const OUTPUT = 1u;

// What the host reads back after a step.
struct Results {
    // See stamp.wgsl.
    stamp: u32,
    parts: u32,
    // One for each tile, or each of GloVe's cells.
    losses: array<f32>,
}
