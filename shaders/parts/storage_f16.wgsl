// Matrix entries as 16-bit floats, packed so that no optional feature is needed.
alias Stored = vec2u;

fn widen(stored: Stored) -> vec4f {
    return vec4f(unpack2x16float(stored.x), unpack2x16float(stored.y));
}

// MurmurHash3's finaliser.
fn scramble(seed: vec4u) -> vec4u {
    var x = (seed ^ (seed >> vec4u(16u))) * 0x85ebca6bu;
    x = (x ^ (x >> vec4u(13u))) * 0xc2b2ae35u;
    return x ^ (x >> vec4u(16u));
}

// Drops the 13 bits that do not fit, rounding up with their probability.
fn narrow(value: vec4f, key: u32, row: u32, vector: u32) -> Stored {
    let dither = scramble(scramble(vec4u(key ^ row)) + 4u * vector + vec4u(0u, 1u, 2u, 3u));
    let rounded = bitcast<vec4f>((bitcast<vec4u>(value) + (dither & vec4u(0x1fffu))) & vec4u(~0x1fffu));
    return vec2u(pack2x16float(rounded.xy), pack2x16float(rounded.zw));
}

// The component of a Stored that holds a dim, and the dim's value in that component.
fn component_of(dim: u32) -> u32 {
    return dim % 4u / 2u;
}

fn value_in(component: u32, dim: u32) -> f32 {
    return unpack2x16float(component >> (dim % 2u * 16u)).x;
}
