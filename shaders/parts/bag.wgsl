// Shared by the shaders that work on bags. A thread takes a run of BAG_RUN neighbouring bags. Between two of their
// edges lies a word, whose rows all belong to the same bags, and so are read, or added to, once for the whole run.

const THREADS = 256u;
const NO_DOCUMENT = ~0u;
const NO_EDGE = ~0u;
// The most words that the edges of a run make.
const RUN_WORDS = 4u * BAG_RUN - 1u;

// Places in the batch's inputs: some from x up to a hole at y, some from z up to w, and perhaps a document.
struct Bag {
    edges: vec4u,
    document: u32,
}

var<private> run_edges: array<vec4u, BAG_RUN>;

fn load_bag(input: u32) -> Bag {
    let at = batch.bags_at + 5u * input;
    let edges = vec4u(batch.words[at], batch.words[at + 1u], batch.words[at + 2u], batch.words[at + 3u]);
    return Bag(edges, batch.words[at + 4u]);
}

// What the sum of a bag's rows is divided by: their number, or its geometric mean with the usual number.
fn divisor_of(bag: Bag) -> f32 {
    let rows = f32(max(bag.edges.y - bag.edges.x + bag.edges.w - bag.edges.z + u32(bag.document != NO_DOCUMENT), 1u));
    return select(rows, sqrt(rows * batch.usual_rows), batch.usual_rows > 0.0);
}

// With position weights, how far the context at a place is from the word that its bag predicts.
fn distance_of(bag: Bag, place: u32) -> f32 {
    return abs(f32(i32(place - bag.edges.y)));
}

fn position_weight(bag: Bag, place: u32, dim: u32) -> f32 {
    let distance = distance_of(bag, place);
    let is_its_side = (dim < ONE_SIDED_DIMS) == (place < bag.edges.y);
    let one_sided = f32(is_its_side) * LARGEST_WEIGHT / (distance * distance);
    return select(one_sided, inverseSqrt(distance), dim >= 2u * ONE_SIDED_DIMS);
}

// Returns the run's first edge.
fn load_run(first_input: u32) -> u32 {
    var first = NO_EDGE;
    for (var bag = 0u; bag < BAG_RUN; bag++) {
        run_edges[bag] = load_bag(first_input + bag).edges;
        first = min(first, run_edges[bag].x);
    }
    return first;
}

struct Word {
    // NO_EDGE past the run's last word.
    end: u32,
    // A bit for each of the run's bags that holds it.
    holders: u32,
}

fn word_at(place: u32) -> Word {
    var ends = vec4u(NO_EDGE);
    var holders = 0u;
    for (var bag = 0u; bag < BAG_RUN; bag++) {
        let edges = run_edges[bag];
        let is_later = edges > vec4u(place);
        ends = min(ends, select(vec4u(NO_EDGE), edges, is_later));
        holders |= u32((is_later.y & !is_later.x) | (is_later.w & !is_later.z)) << bag;
    }
    return Word(min(min(ends.x, ends.y), min(ends.z, ends.w)), holders);
}

// 1 if the bag holds the word, and else 0.
fn holds(bag: u32, word: Word) -> f32 {
    return f32((word.holders >> bag) & 1u);
}
