//! The titles of items, from a column of a table that has their ids too.

use crate::basics::error::{Error, Result, quote};
use crate::basics::words::Words;
use crate::config::Config;
use crate::reading::source::Source;
use crate::reading::table::{Reader, Rows, Wanted};
use crate::reading::text::Spelling;

/// What a table calls its items.
#[derive(Default)]
pub struct Titles {
    ids: Words,
    titles: Words,
}

impl Titles {
    /// Reads `config.corpus`, whose `column` has the ids. An item takes the first title that is not empty.
    pub fn read(config: &Config, title: &str) -> Result<Self> {
        let id = config.input.field().ok_or_else(|| {
            Error::Setting(format!("the column of the ids beside {} is not known; give --column", quote(title)))
        })?;
        let (mut all, mut seen) = (Self::default(), foldhash::HashSet::default());
        let (names, spelling) = ([id, title], Spelling::of(&config.settings));
        let mut reader = Reader::new(config, Wanted { names: &names, rows: Rows::Identified });
        for source in Source::to_read(config)? {
            reader.read(&source, |row| {
                let id = spelling.token(&row.cells[0]);
                if !row.cells[1].is_empty() && !seen.contains(&*id) {
                    all.ids.push(&id);
                    all.titles.push(&row.cells[1]);
                    seen.insert(id.into_owned());
                }
                Ok(())
            })?;
        }
        reader.finish()?;
        Ok(all)
    }

    /// It is empty if the table has none.
    pub fn of(&self, id: impl AsRef<[u8]>) -> &[u8] {
        self.ids.find_id(id.as_ref()).map_or(&[], |place| self.titles.get(place))
    }
}
