//! Finding where documents start, and naming them.

use std::ops::Range;

use super::blocks::Block;
use crate::basics::error::{Error, Result, quote};
use crate::config::DocumentKind;

/// Text of one document, with its id if the document starts here.
pub struct DocumentText {
    pub bytes: Range<usize>,
    pub id: Option<Vec<u8>>,
    pub line: u64,
}

/// Takes the blocks of a corpus in order. They end where lines do.
pub struct Cutter {
    kind: DocumentKind,
    several_files: bool,
    /// Lines and paragraphs so far in this file.
    line: u64,
    paragraph: u64,
    in_paragraph: bool,
}

impl Cutter {
    pub fn new(kind: DocumentKind, several_files: bool) -> Self {
        Self { kind, several_files, line: 0, paragraph: 0, in_paragraph: false }
    }

    pub fn cut(&mut self, block: &Block) -> Result<Vec<DocumentText>> {
        let (text, file) = (block.bytes(), &block.source.label);
        if self.kind == DocumentKind::File {
            let id = block.starts_file.then(|| file.clone().into_bytes());
            return Ok(vec![DocumentText { bytes: 0..text.len(), id, line: block.first_line }]);
        }
        if block.starts_file {
            *self = Self::new(self.kind, self.several_files);
        }
        let numbered =
            |number: u64| if self.several_files { format!("{file}:{number}") } else { number.to_string() }.into_bytes();
        let (mut parts, mut end) = (Vec::new(), 0);
        for line in text.chunk_by(|&byte, &next| byte != b'\n' && (byte != b'\r' || next == b'\n')) {
            let mut start = end;
            end += line.len();
            self.line += 1;
            let continues = std::mem::replace(&mut self.in_paragraph, !line.trim_ascii().is_empty());
            let id = match self.kind {
                _ if !self.in_paragraph => continue,
                DocumentKind::Paragraph if continues => None,
                DocumentKind::Paragraph => {
                    self.paragraph += 1;
                    Some(numbered(self.paragraph))
                }
                DocumentKind::Tagged => {
                    let tab =
                        line.iter().position(|&byte| byte == b'\t').filter(|&tab| !line[..tab].trim_ascii().is_empty());
                    let problem =
                        || format!("expected an id, a tab and the text, but found {}", quote(line.trim_ascii()));
                    let tab = tab.ok_or_else(|| Error::at_line(block.source.name(), self.line, problem()))?;
                    start += tab;
                    Some(line[..tab].trim_ascii().to_vec())
                }
                _ => Some(numbered(self.line)),
            };
            parts.push(DocumentText { bytes: start..end, id, line: self.line });
        }
        Ok(parts)
    }
}
