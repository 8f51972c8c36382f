//! The words that an encoder wants before a text, such as E5's `query: `.

use std::collections::BTreeMap;

use crate::basics::error::{Error, Result, quote, quote_all};

/// A model's own, by name.
#[derive(Default)]
pub struct Prompts {
    pub named: BTreeMap<String, String>,
    pub default_name: Option<String>,
}

impl Prompts {
    pub fn get(&self, name: &str) -> Result<&str> {
        self.named.get(name).map(String::as_str).ok_or_else(|| {
            let known = if self.named.is_empty() { "none".into() } else { quote_all(self.named.keys()) };
            Error::Setting(format!(
                "the encoder has no prompt named {}; it names {known}, and prompt takes any text",
                quote(name)
            ))
        })
    }

    /// The one that is given as text or by name, or else the model's default.
    pub fn choose(&self, text: Option<&str>, name: Option<&str>) -> Result<String> {
        match (text, name.or(self.default_name.as_deref())) {
            (Some(_), _) if name.is_some() => Err(Error::Setting("give a prompt or its name, but not both".into())),
            (Some(text), _) => Ok(text.into()),
            (None, Some(name)) => self.get(name).map(String::from),
            (None, None) => Ok(String::new()),
        }
    }

    /// For a query and for the documents, if the model tells them apart.
    pub fn for_search(&self) -> Option<[&str; 2]> {
        let first = |names: &[&str]| names.iter().filter_map(|name| self.get(name).ok()).find(|own| !own.is_empty());
        let both = [first(&["query"]), first(&["document", "passage", "corpus"])];
        both.iter().any(Option::is_some).then(|| both.map(Option::unwrap_or_default))
    }
}
