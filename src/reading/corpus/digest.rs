//! What a corpus's digest is taken of. Caches hold that digest and sweeps name their runs by it, so it must not change.

use serde_json::{Value, json};

use crate::config::Description;
use crate::config::description::Content;

/// The first keys have fixed places. Any other follows under its name if it is set, so a new one needs no line here.
///
/// `corpus` and `lists` are the stamps of the corpus's files, and of those that bring words of their own.
pub fn contents(description: &Description, corpus: Value, lists: &[Option<String>]) -> Value {
    let (entries, mut others) = (description.entries(), description.chosen());
    let mut take = |keys: &[&str]| -> Vec<Value> {
        others.retain(|key, _| !keys.contains(&key.as_str()));
        keys.iter().map(|&key| entries.get(key).cloned().unwrap_or_default()).collect()
    };
    let has_phrases = description.phrasing.phrases > 0;
    let has_limits = has_phrases || lists.iter().any(Option::is_some);
    let is_graph = matches!(description.content, Content::Graph(_));

    let mut all = vec![
        corpus,
        json!(Some(take(&["documents", "id-field"])).filter(|_| description.documents.is_some())),
        json!(lists),
        json!(Some(take(&["min-count", "max-vocab"])).filter(|_| has_limits)),
        json!(Some(take(&["phrases", "phrase-score", "phrase-threshold"])).filter(|_| has_phrases)),
    ];
    all.extend(take(&["tokenizer", "lowercase", "encoding", "json-field"]));

    let is_set = |value: &Value| !value.is_null() && *value != false;
    let text = take(&["token-pattern", "strip-markup", "phrase-breaks", "connectors"]);
    let spelt = [
        json!({ "pattern": text[0] }),
        json!("strip-markup"),
        json!("phrase-breaks"),
        json!({ "connectors": text[3] }),
    ];
    all.extend(text.iter().zip(spelt).filter(|(value, _)| is_set(value)).map(|(_, spelt)| spelt));
    let table = take(&["column", "group-by", "order-by", "date-format", "session-gap"]);
    all.extend(is_set(&table[0]).then(|| json!(table)));
    if is_graph {
        take(&["graph"]);
        all.push(json!(take(&["directed", "weighted", "walks", "walk-length"])));
        all.push(json!(take(&["p", "q", "seed"])));
    }
    all.extend(take(&["hold-out"]).into_iter().filter(is_set));

    others.sort_keys();
    all.extend((!others.is_empty()).then_some(Value::Object(others)));
    json!(all)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::config::description::entries;

    #[test]
    fn released_digests_stay_and_other_keys_follow() {
        for (keys, expected) in [
            (json!({ "min-count": 2, "seed": 3 }), r#"null,[null],null,null,"whitespace",false,null,null"#),
            (
                json!({ "model": "pv-dm", "phrases": 1, "token-pattern": "a", "phrase-breaks": true, "json-field": "t" }),
                r#"["line",null],[null],[5,null],[1,"word2phrase",null],"whitespace",false,null,"t",{"pattern":"a"},"phrase-breaks""#,
            ),
            (
                json!({ "column": "i", "group-by": "u" }),
                r#"null,[null],null,null,"whitespace",false,null,null,["i","u",null,null,null],0.0"#,
            ),
            (
                json!({ "graph": true, "q": 2, "separator": "::" }),
                r#"null,[null],null,null,"whitespace",false,null,null,[false,false,10,80],[1.0,2.0,1],0.0,{"separator":"::"}"#,
            ),
        ] {
            let mut config = Config::default();
            entries(&keys).iter().for_each(|(key, value)| config.set(key, value).unwrap());
            let found = contents(&config.description().unwrap(), json!("files"), &[None]);
            assert_eq!(found.to_string(), format!(r#"["files",{expected}]"#));
        }
    }
}
