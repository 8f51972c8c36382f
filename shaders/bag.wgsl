// Shared by the shaders that work on bags. Their input page is the one that holds the members.

const THREADS = 256u;

// Places in the batch's inputs: some before a hole, some after it, and perhaps a lead.
struct Bag {
    start: u32,
    before: u32,
    resume: u32,
    ranged: u32,
    lead: u32,
    len: u32,
}

fn load_bag(input: u32) -> Bag {
    let at = job.bags_at + 5u * input;
    let before = batch[at + 1u] - batch[at];
    let ranged = before + batch[at + 3u] - batch[at + 2u];
    return Bag(batch[at], before, batch[at + 2u], ranged, batch[at + 4u], ranged + u32(batch[at + 4u] != ~0u));
}

fn member_slot(bag: Bag, member: u32) -> u32 {
    let place = select(bag.resume + member - bag.before, bag.start + member, member < bag.before);
    return batch[job.inputs_at + select(bag.lead, place, member < bag.ranged)];
}
