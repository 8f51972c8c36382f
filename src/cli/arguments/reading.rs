//! Which of the flags for reading each command takes.

use clap::Arg;
use clap::builder::UnknownArgumentValueParser;

use crate::config::{LABELS, SEQUENCES};

fn refused_if(is_refused: bool, flag: Arg) -> Arg {
    if !is_refused {
        return flag;
    }
    flag.hide(true).value_parser(UnknownArgumentValueParser::suggest("that flag has no bearing on this command"))
}

/// For the commands that read texts.
pub fn only_texts(flag: Arg) -> Arg {
    refused_if(matches!(flag.get_help_heading(), Some(SEQUENCES | LABELS)), flag)
}

/// For those that read users' events.
pub fn only_events(flag: Arg) -> Arg {
    let is_for_others = ["lines", "id_field", "adjacency", "bipartite"].contains(&flag.get_id().as_str());
    let is_for_labels = flag.get_help_heading() == Some(LABELS) && flag.get_id() != "twin_labels";
    refused_if(is_for_others || is_for_labels, flag)
}

/// For those that name no texts.
pub fn without_ids(flag: Arg) -> Arg {
    refused_if(flag.get_id() == "id_field", flag)
}
