// A tile's inputs, where each is the mean of a bag. The means lie in the order of this dispatch's tiles.
@group(0) @binding(1) var<storage, read> inputs: array<vec4f>;

fn input_row(input: u32) -> u32 {
    return input - TILE * job.first_tile;
}

fn input_vector(at: u32) -> vec4f {
    return inputs[at];
}

fn input_value(start: u32, dim: u32) -> f32 {
    return inputs[start + dim / 4u][dim % 4u];
}
