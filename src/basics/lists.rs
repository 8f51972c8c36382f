//! Many short lists of rows, end to end.

pub struct Lists {
    starts: Vec<usize>,
    items: Vec<u32>,
}

impl Lists {
    /// `fill` appends the items of one list.
    pub fn build(len: usize, mut fill: impl FnMut(usize, &mut Vec<u32>)) -> Self {
        let mut lists = Self { starts: vec![0], items: Vec::new() };
        for list in 0..len {
            fill(list, &mut lists.items);
            lists.starts.push(lists.items.len());
        }
        lists
    }

    #[inline(always)]
    pub fn get(&self, list: u32) -> &[u32] {
        &self.items[self.starts[list as usize]..self.starts[list as usize + 1]]
    }

    pub fn longest(&self) -> usize {
        self.starts.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0)
    }
}
