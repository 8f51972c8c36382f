// Matrix entries as 32-bit floats.
alias Stored = vec4f;

fn widen(stored: Stored) -> vec4f {
    return stored;
}

fn narrow(value: vec4f, key: u32, row: u32, vector: u32) -> Stored {
    return value;
}
