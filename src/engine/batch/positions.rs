//! Position weights: each dim of a context counts by the context's distance and side. docs/training-step.md has the table.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Positions {
    /// The most tokens on each side of a window.
    pub reach: usize,
    /// The first dims, which look only left. As many after them look only right.
    pub one_sided_dims: usize,
}

impl Positions {
    /// That of a one-sided dim for the nearest context.
    pub const LARGEST_WEIGHT: f32 = 2.0;

    /// For the context so many tokens after the word that is predicted, or before it if `offset` is negative.
    pub fn weight(self, offset: isize, dim: usize) -> f32 {
        let distance = offset.unsigned_abs() as f32;
        let looks_left = dim < self.one_sided_dims;
        if offset == 0 {
            0.0
        } else if dim >= 2 * self.one_sided_dims {
            distance.sqrt().recip()
        } else if looks_left == (offset < 0) {
            Self::LARGEST_WEIGHT / (distance * distance)
        } else {
            0.0
        }
    }

    /// What a row counts for in each window that holds it, when its heat is judged. Most of its weights are small.
    #[inline(always)]
    pub fn heat_share(self) -> f32 {
        0.5 / self.reach as f32
    }
}
