// Shared by every shader. The host puts the constants in capitals that are not defined here in
// front of the source, since register arrays cannot be sized by overrides.

// vec4s in a row. STRIDE is the dim rounded up to 8, and the padding stays zero.
const VECTORS = STRIDE / 4u;

// Units of fixed point per unit of a row's sum. The sum is at most the row's weight times the
// largest entry of the other matrix, so it cannot overflow.
fn fixed_scale(weight: f32, peak: f32) -> f32 {
    return FIXED_RANGE / max(abs(weight) * peak, SMALLEST_BOUND);
}
