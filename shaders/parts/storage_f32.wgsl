// Matrix entries as 32-bit floats.
alias Stored = vec4f;

fn widen(stored: Stored) -> vec4f {
    return stored;
}

fn narrow(value: vec4f, key: u32, row: u32, vector: u32) -> Stored {
    return value;
}

// The component of a Stored that holds a dim, and the dim's value in that component.
fn component_of(dim: u32) -> u32 {
    return dim % 4u;
}

fn value_in(component: f32, dim: u32) -> f32 {
    return component;
}
