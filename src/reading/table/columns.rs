//! Which of a table's columns are wanted.

use std::path::Path;

use crate::basics::error::{Error, Result, quote};

const COLUMNS_SHOWN: usize = 30;
/// What people call the columns of edges, in lower case and without spaces or underscores.
const SOURCES: &str = "source src from head node1 id1 u start fromnodeid sourceid fromid nodea";
const TARGETS: &str = "target dst to tail node2 id2 v end tonodeid targetid toid nodeb dest destination";
const WEIGHTS: &str = "weight weights";

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// Names, or numbers from 1. Only edges may leave this empty.
    pub names: &'a [&'a str],
    pub rows: Rows,
}

/// What the rows are.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    /// Texts that are known by their numbers, so an empty one counts.
    Numbered,
    /// Texts with ids.
    Identified,
    /// Each cell is one value.
    Records,
    Edges {
        weighted: bool,
    },
    /// A node and its neighbours. All cells are wanted.
    Lists,
    /// All columns of a table that has types.
    Whole,
}

impl Rows {
    pub fn are_of_graph(self) -> bool {
        matches!(self, Self::Edges { .. } | Self::Lists)
    }
}

pub enum Place {
    Column(usize),
    /// The value that a folder such as `user=ann` gives every row, after its key.
    Folder(String, Vec<u8>),
}

/// The keys and values in the names of a file's folders, as Hive and Spark write them.
pub fn partition(path: &Path) -> Vec<(String, Vec<u8>)> {
    let entry = |folder: &std::ffi::OsStr| {
        let (key, value) = folder.to_str()?.split_once('=')?;
        let value = if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value };
        let [key, value] = [key, value].map(percent_encoding::percent_decode_str);
        Some((key.decode_utf8_lossy().into_owned(), value.collect()))
    };
    path.parent().into_iter().flat_map(Path::iter).rev().filter_map(entry).collect()
}

pub fn is_named(cell: &[u8], name: &str) -> bool {
    String::from_utf8_lossy(cell).to_lowercase() == name.to_lowercase()
}

pub fn listed(header: &[Vec<u8>]) -> String {
    let names: Vec<String> = header.iter().take(COLUMNS_SHOWN).map(quote).collect();
    names.join(", ") + if header.len() > COLUMNS_SHOWN { ", ..." } else { "" }
}

/// A name is looked for in the header, then among the folders, and is then taken as a number.
pub fn find(path: &Path, header: Option<&[Vec<u8>]>, width: usize, wanted: Wanted) -> Result<Vec<Place>> {
    if wanted.rows == Rows::Whole {
        return Ok((0..width).map(Place::Column).collect());
    }
    if let (Rows::Edges { weighted }, []) = (wanted.rows, wanted.names) {
        let columns = match header {
            Some(header) => of_edges(path, header, weighted)?,
            None if weighted && width < 3 => {
                return Err(Error::format(path, "the edges have no third column for weighted"));
            }
            None => (0..2 + usize::from(weighted)).collect(),
        };
        return Ok(columns.into_iter().map(Place::Column).collect());
    }
    let folders = partition(path);
    let place = |name: &&str| {
        if let Some(column) = place_of(path, header.unwrap_or_default(), name)? {
            return Ok(Place::Column(column));
        }
        if let Some((key, value)) = folders.iter().find(|(key, _)| is_named(key.as_bytes(), name)) {
            return Ok(Place::Folder(key.clone(), value.clone()));
        }
        let number = name.parse().ok().filter(|number| (1..=width).contains(number));
        number.map(|number| Place::Column(number - 1)).ok_or_else(|| missing(path, header, width, name))
    };
    let places: Vec<Place> = wanted.names.iter().map(place).collect::<Result<_>>()?;
    match (&places[..], wanted.rows) {
        ([Place::Column(first), Place::Column(second), ..], Rows::Records | Rows::Edges { .. }) if first == second => {
            let [first, second] = [wanted.names[0], wanted.names[1]].map(quote);
            Err(Error::format(path, format!("{first} and {second} are the same column; name two")))
        }
        _ => Ok(places),
    }
}

/// Whether [`find`] would find a name.
pub fn is_known(path: &Path, header: &[Vec<u8>], name: &str) -> bool {
    find(path, Some(header), header.len(), Wanted { names: &[name], rows: Rows::Numbered }).is_ok()
}

fn missing(path: &Path, header: Option<&[Vec<u8>]>, width: usize, name: &str) -> Error {
    let known = match header {
        Some(header) => {
            let folders = partition(path).into_iter().map(|(key, _)| key.into_bytes());
            let names: Vec<Vec<u8>> = header.iter().cloned().chain(folders).collect();
            format!("the columns are {}, and each goes by its name or its number from 1", listed(&names))
        }
        None => format!(
            "without a header they are numbered from 1 to {width}, and --header yes or --separator reads the file otherwise"
        ),
    };
    Error::format(path, format!("there is no column {}; {known}", quote(name)))
}

/// Letter case counts only where it tells two names apart.
fn place_of(path: &Path, header: &[Vec<u8>], name: &str) -> Result<Option<usize>> {
    let places = |is: &dyn Fn(&[u8]) -> bool| (0..header.len()).filter(|&at| is(&header[at])).collect::<Vec<_>>();
    let mut found = places(&|cell| cell == name.as_bytes());
    if found.is_empty() {
        found = places(&|cell| is_named(cell, name));
    }
    match found[..] {
        [] | [_] => Ok(found.pop()),
        _ => Err(Error::format(
            path,
            format!("{} columns are named {}; give --column the number of one", found.len(), quote(name)),
        )),
    }
}

fn named(header: &[Vec<u8>], names: &str) -> Option<usize> {
    let plain = |cell: &Vec<u8>| String::from_utf8_lossy(cell).to_lowercase().replace([' ', '_'], "");
    header.iter().map(plain).position(|cell| names.split(' ').any(|name| name == cell))
}

/// The columns that have the usual names of an edge's ends.
pub fn named_ends(header: &[Vec<u8>]) -> Option<[usize; 2]> {
    Some([named(header, SOURCES)?, named(header, TARGETS)?])
}

/// The columns of the nodes and of any weight, by their names or else by their order.
fn of_edges(path: &Path, header: &[Vec<u8>], weighted: bool) -> Result<Vec<usize>> {
    // pandas and R write the rows' numbers first, under no name.
    let first = usize::from(header.first().is_some_and(Vec::is_empty));
    let has_no_others = header.len() == first + 2 + usize::from(weighted) || named(header, WEIGHTS) == Some(first + 2);
    let ends = named_ends(header).or(has_no_others.then_some([first, first + 1]));
    let others: Vec<usize> = (first..header.len()).filter(|at| !ends.is_some_and(|ends| ends.contains(at))).collect();
    let weight = named(header, WEIGHTS).or(others.first().copied().filter(|_| others.len() == 1));
    match (ends, weight) {
        (Some(ends), _) if !weighted => Ok(ends.into()),
        (Some([source, target]), Some(weight)) => Ok(vec![source, target, weight]),
        _ => {
            let wanted = if weighted { "SOURCE,TARGET,WEIGHT" } else { "SOURCE,TARGET" };
            let problem = format!("the columns are {}; choose among them with --column {wanted}", listed(header));
            Err(Error::format(path, problem))
        }
    }
}

/// The warning for an edge list with more columns than are used, unless the user chose them.
pub fn unused(header: Option<&[Vec<u8>]>, width: usize, wanted: Wanted, places: &[Place]) -> Option<String> {
    let (Rows::Edges { weighted }, []) = (wanted.rows, wanted.names) else { return None };
    let advice =
        if weighted { "--column chooses others" } else { "--weighted takes weights, and --column other nodes" };
    let Some(header) = header else {
        let used = places.len();
        let warning = format!("only the first {used} of {width} columns are used; {advice}, and --adjacency takes all");
        return (width > used).then_some(warning);
    };
    let is_used = |at: usize| places.iter().any(|place| matches!(place, Place::Column(own) if *own == at));
    let left = (0..header.len()).filter(|&at| !is_used(at) && !header[at].is_empty());
    let left: Vec<Vec<u8>> = left.map(|at| header[at].clone()).collect();
    (!left.is_empty()).then(|| format!("these columns are not used: {}; {advice}", listed(&left)))
}
