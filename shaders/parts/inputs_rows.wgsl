// A tile's inputs, where each is a row of W.
@group(0) @binding(1) var<storage, read> inputs: array<Stored>;

fn input_row(input: u32) -> u32 {
    return source_row(INPUT, slot_at(INPUT, input));
}

fn input_vector(at: u32) -> vec4f {
    return widen(inputs[at]);
}

fn input_value(start: u32, dim: u32) -> f32 {
    return value_in(inputs[start + dim / 4u][component_of(dim)], dim);
}
