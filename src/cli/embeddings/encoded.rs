//! `firth score` and `vector`, on an encoder.

use crate::cli::embeddings::session::{Answer, Question};
use crate::{Encoder, Error, Metric, Passage, Result, quote};

pub struct EncoderSession<'a> {
    pub encoder: Encoder,
    pub metric: Metric,
    /// A sentence for each word, or none.
    pub sentences: &'a [String],
}

impl EncoderSession<'_> {
    /// Before the encoder is downloaded.
    pub fn check(question: Question) -> Result<()> {
        match question {
            Question::Score | Question::Vector => Ok(()),
            Question::Similar | Question::Analogy | Question::Odd => Err(Error::Setting(
                "an encoder has no vocabulary, and answers only score and vector; `firth distil` makes a model from it"
                    .into(),
            )),
        }
    }

    pub fn answer(&self, question: Question, texts: &[&[u8]]) -> Result<Answer> {
        if question == Question::Vector {
            return Ok(Answer::Vector(self.vectors(&[&texts.join(&b' ')])?.remove(0)));
        }
        if texts.len() != 2 {
            return Err(Error::Setting(format!(
                "score takes two texts, not {}; quote each, or in a batch put a tab between them",
                texts.len()
            )));
        }
        let both = self.vectors(texts)?;
        Ok(Answer::Score { score: self.metric.between(&both[0], &both[1]) })
    }

    fn vectors(&self, texts: &[&[u8]]) -> Result<Vec<Vec<f32>>> {
        let texts: Vec<_> = texts.iter().map(|text| String::from_utf8_lossy(text)).collect();
        let rows = if self.sentences.is_empty() {
            self.encoder.texts(&texts)?
        } else if self.sentences.len() == texts.len() {
            let passages = texts.iter().zip(self.sentences).map(|(word, sentence)| Passage::marking(word, sentence));
            self.encoder.in_context(&passages.collect::<Result<Vec<_>>>()?)?
        } else {
            return Err(Error::Setting("give --in once for each word".into()));
        };
        match rows.iter().position(|row| row.iter().all(|&value| value == 0.0)) {
            Some(at) => Err(Error::Data(format!("{} has no pieces that the encoder reads", quote(&*texts[at])))),
            None => Ok(rows),
        }
    }
}
