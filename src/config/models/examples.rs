//! What a predictive model learns from each kept token.

/// How many kept tokens a token's window holds on each side. It never crosses the end of a line.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub before: usize,
    pub after: usize,
}

/// Some tokens, as seen from one of them.
#[derive(Clone, Copy, Debug)]
pub enum Tokens {
    None,
    /// The token itself.
    Own,
    /// Its nearest neighbours, but not itself. Any past its window are left out.
    Around(Reach),
}

impl Tokens {
    /// For the token at `at` with this window: where a first run of these tokens starts and ends, and then a second.
    #[inline(always)]
    pub fn bounds(self, at: usize, window: Reach) -> [usize; 4] {
        match self {
            Self::None => [at; 4],
            Self::Own => [at, at + 1, at + 1, at + 1],
            Self::Around(reach) => {
                [at - reach.before.min(window.before), at, at + 1, at + 1 + reach.after.min(window.after)]
            }
        }
    }

    /// The same, one token at a time.
    #[inline(always)]
    pub fn places(self, at: usize, window: Reach) -> impl Iterator<Item = usize> {
        let [start, hole, resume, end] = self.bounds(at, window);
        (start..hole).chain(resume..end)
    }
}

/// The tokens that make the input, and the tokens that it predicts, each by itself.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    pub input: Tokens,
    pub predicts: Tokens,
}

pub fn word_predicts_contexts(window: Reach) -> Example {
    Example { input: Tokens::Own, predicts: Tokens::Around(window) }
}

pub fn contexts_predict_word(window: Reach) -> Example {
    Example { input: Tokens::Around(window), predicts: Tokens::Own }
}

pub fn document_predicts_word(_: Reach) -> Example {
    Example { input: Tokens::None, predicts: Tokens::Own }
}

/// No token is an example by itself: a whole text is one.
pub fn text_predicts_labels(_: Reach) -> Example {
    Example { input: Tokens::None, predicts: Tokens::None }
}
