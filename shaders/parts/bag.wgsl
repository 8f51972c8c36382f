// Shared by the shaders that work on bags.

const THREADS = 256u;
const NO_DOCUMENT = ~0u;

// Places in the batch's inputs: some words before a hole, some after it, and perhaps a document.
struct Bag {
    start: u32,
    before: u32,
    resume: u32,
    words: u32,
    document: u32,
    len: u32,
}

fn load_bag(input: u32) -> Bag {
    let at = batch.bags_at + 5u * input;
    let start = batch.words[at];
    let before = batch.words[at + 1u] - start;
    let resume = batch.words[at + 2u];
    let words = before + batch.words[at + 3u] - resume;
    let document = batch.words[at + 4u];
    return Bag(start, before, resume, words, document, words + u32(document != NO_DOCUMENT));
}

fn member_slot(bag: Bag, member: u32) -> u32 {
    let word = select(bag.resume + member - bag.before, bag.start + member, member < bag.before);
    return slot_at(INPUT, select(bag.document, word, member < bag.words));
}
