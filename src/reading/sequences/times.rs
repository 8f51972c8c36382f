//! The cells that order events: numbers, or dates that can be read in only one way.

use chrono::format::{Fixed, Item, Parsed, StrftimeItems, parse, parse_and_remainder};
use chrono::{DateTime, NaiveDateTime, Weekday};

use crate::basics::error::{Error, Result, quote};
use crate::config::Gap;

const DAYS: [&str; 9] =
    ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d-%B-%Y", "%d/%B/%Y", "%B %d, %Y", "%B %d %Y", "%a, %d %B %Y"];
const CLOCKS: [&str; 7] = ["", "T%H:%M:%S%.f", " %H:%M:%S%.f", "T%H:%M", " %H:%M", " %I:%M:%S %p", " %I:%M %p"];
const ZONES: [&str; 4] = ["", " %#z", " UTC", " GMT"];
const OTHERS: [&str; 2] = ["%Y-%m", "%H:%M:%S%.f"];
/// Hours east of UTC. Names with several meanings, such as CST and IST, are not here.
const ZONE_NAMES: [(&str, i64); 17] = [
    ("UTC", 0),
    ("GMT", 0),
    ("Z", 0),
    ("WET", 0),
    ("WEST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
    ("EST", -5),
    ("EDT", -4),
    ("MST", -7),
    ("MDT", -6),
    ("PST", -8),
    ("PDT", -7),
    ("HST", -10),
];
/// For a date without a year. It is a leap year.
const ANY_YEAR: i64 = 2000;
/// The years 1973 to 5138. Other numbers are hardly seconds.
const UNIX_SECONDS: std::ops::Range<i64> = 100_000_000..100_000_000_000;

/// A number, or a date in seconds. Whole numbers stay exact, as floats would not.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub struct Time {
    pub whole: i64,
    pub billionths: u32,
}

impl Time {
    pub fn since(self, earlier: Self) -> f64 {
        let whole = i128::from(self.whole) - i128::from(earlier.whole);
        whole as f64 + (f64::from(self.billionths) - f64::from(earlier.billionths)) / 1e9
    }

    fn of(date: NaiveDateTime) -> Self {
        Self { whole: date.and_utc().timestamp(), billionths: date.and_utc().timestamp_subsec_nanos() }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Number,
    LocalDate,
    ZonedDate,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::LocalDate => "a date without a time zone",
            Self::ZonedDate => "a date with a time zone",
        }
    }
}

pub struct Reader {
    /// The one that last fitted is first.
    formats: Vec<(Vec<Item<'static>>, bool)>,
    given: Option<String>,
    needs_seconds: bool,
    kind: Option<Kind>,
    /// The first name of a zone. All times are given in it.
    zone: Option<String>,
}

impl Reader {
    pub fn new(given: Option<&str>, gap: Option<Gap>) -> Result<Self> {
        let mut texts: Vec<String> = given.iter().map(|&format| format.into()).collect();
        for day in DAYS.iter().filter(|_| given.is_none()) {
            texts.extend(CLOCKS.iter().flat_map(|clock| ZONES.map(|zone| format!("{day}{clock}{zone}"))));
        }
        texts.extend(OTHERS.iter().filter(|_| given.is_none()).map(|&format| format.into()));
        let compile = |text: &String| {
            let items = StrftimeItems::new(text).parse_to_owned();
            let items = items
                .map_err(|_| Error::Setting(format!("date-format is {text:?}, but must be like '%d/%m/%Y %H:%M'")))?;
            Ok((items, text.ends_with("UTC") || text.ends_with("GMT")))
        };
        Ok(Self {
            formats: texts.iter().map(compile).collect::<Result<_>>()?,
            given: given.map(String::from),
            needs_seconds: gap.is_some_and(|gap| gap.has_unit),
            kind: None,
            zone: None,
        })
    }

    /// The error says what is wrong with the cell.
    pub fn read(&mut self, cell: &[u8]) -> std::result::Result<Time, String> {
        let text = std::str::from_utf8(cell).unwrap_or_default();
        let number = number(text).filter(|_| self.given.is_none()).map(|time| (time, Kind::Number, None));
        let Some((mut time, kind, zone)) = number.or_else(|| self.date(text)) else { return Err(self.explain(cell)) };
        if let Some(zone) = zone {
            time.whole -= self.seconds_ahead(zone)?;
        }
        let first = *self.kind.get_or_insert(kind);
        if kind != first {
            return Err(format!(
                "{} is {}, but the first is {}, so they have no order",
                quote(cell),
                kind.name(),
                first.name()
            ));
        }
        if kind == Kind::Number && self.needs_seconds && !UNIX_SECONDS.contains(&time.whole) {
            let advice = "give session-gap as a plain number in this column's unit";
            return Err(format!("{} is not a time in seconds since 1970; {advice}", quote(cell)));
        }
        Ok(time)
    }

    /// How far a zone's clocks are ahead of the first zone's.
    fn seconds_ahead(&mut self, zone: &str) -> std::result::Result<i64, String> {
        let first = self.zone.get_or_insert_with(|| zone.into());
        let hours =
            |name: &str| ZONE_NAMES.iter().find(|(own, _)| name.eq_ignore_ascii_case(own)).map(|(_, hours)| hours);
        match (hours(zone), hours(first)) {
            _ if zone.eq_ignore_ascii_case(first) => Ok(0),
            (Some(own), Some(theirs)) => Ok(3600 * (own - theirs)),
            _ => Err(format!(
                "the zones {first:?} and {zone:?} have no sure order; save offsets such as -0500, which --date-format reads as %z"
            )),
        }
    }

    /// With the name of its zone, if it has that and no offset.
    fn date<'a>(&mut self, text: &'a str) -> Option<(Time, Kind, Option<&'a str>)> {
        if self.given.is_none()
            && let Ok(date) = DateTime::parse_from_rfc3339(text)
        {
            return Some((Time::of(date.naive_utc()), Kind::ZonedDate, None));
        }
        let has_whole_year = text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() >= 4);
        let starts_with_year = text.bytes().take_while(u8::is_ascii_digit).count() >= 4;
        let read = |(items, is_utc): &(Vec<Item>, bool)| {
            let mut parsed = Parsed::new();
            let zone = parse_with_zone(&mut parsed, text, items)?;
            // 01/02/03 fits a format with the year first, but may not mean it.
            parsed.year().is_none_or(|year| has_whole_year && (year >= 1000 || starts_with_year)).then_some(())?;
            complete(&mut parsed);
            let offset = parsed.offset().or(is_utc.then_some(0));
            let mut time = Time::of(parsed.to_naive_datetime_with_offset(offset.unwrap_or(0)).ok()?);
            time.whole -= i64::from(offset.unwrap_or(0));
            Some(if offset.is_some() { (time, Kind::ZonedDate, None) } else { (time, Kind::LocalDate, zone) })
        };
        let (at, found) = self.formats.iter().enumerate().find_map(|(at, format)| Some((at, read(format)?)))?;
        self.formats[..=at].rotate_right(1);
        Some(found)
    }

    fn explain(&self, cell: &[u8]) -> String {
        let shown = quote(cell);
        let day = cell.split(|&byte| byte == b' ').next().unwrap_or_default();
        let parts: Vec<&[u8]> = day.split(|byte| b"/.-".contains(byte)).collect();
        let is_digits = |part: &&[u8]| !part.is_empty() && part.iter().all(u8::is_ascii_digit);
        match &self.given {
            Some(format) => format!("{shown} is not a date like {format:?}"),
            None if parts.len() == 3 && parts.iter().all(is_digits) && parts[0].len() <= 2 => format!(
                "{shown} is an ambiguous date, since the day or the month may come first; \
                 say which, as in --date-format '%d/%m/%Y %H:%M'"
            ),
            None => format!(
                "{shown} is neither a plain number nor a date such as 2024-12-31 23:59:59; --date-format names other spellings"
            ),
        }
    }
}

/// Returns what `%Z` stands for, which the library passes over.
fn parse_with_zone<'a>(parsed: &mut Parsed, text: &'a str, items: &[Item]) -> Option<Option<&'a str>> {
    let Some(at) = items.iter().position(|item| *item == Item::Fixed(Fixed::TimezoneName)) else {
        return parse(parsed, text, items.iter()).ok().map(|()| None);
    };
    let rest = parse_and_remainder(parsed, text, items[..at].iter()).ok()?;
    let (zone, rest) = rest.split_at(rest.find(|c: char| c.is_whitespace() || ")],".contains(c)).unwrap_or(rest.len()));
    parse(parsed, rest, items[at + 1..].iter()).ok().map(|()| Some(zone))
}

/// What a format leaves out is at its start. Setting a part that is there already fails, and changes nothing.
fn complete(parsed: &mut Parsed) {
    if parsed.timestamp().is_some() {
        return;
    }
    if parsed.hour_mod_12().is_none() {
        let _ = parsed.set_hour(0);
    }
    let _ = parsed.set_minute(0);
    let years = [parsed.year(), parsed.year_mod_100(), parsed.isoyear(), parsed.isoyear_mod_100()];
    if years.iter().all(Option::is_none) {
        let _ = parsed.set_year(ANY_YEAR);
    }
    let has_week = [parsed.isoweek(), parsed.week_from_mon(), parsed.week_from_sun()].iter().any(Option::is_some);
    if has_week && parsed.day().is_none() {
        let _ = parsed.set_weekday(if parsed.week_from_sun().is_some() { Weekday::Sun } else { Weekday::Mon });
    } else if parsed.ordinal().is_none() {
        let _ = parsed.set_month(parsed.quarter().map_or(1, |quarter| 3 * i64::from(quarter) - 2));
        let _ = parsed.set_day(1);
    }
}

fn number(text: &str) -> Option<Time> {
    let (whole, decimals) = text.split_once('.').unwrap_or((text, ""));
    // A float would lose the nanoseconds of a time since 1970.
    if let Ok(whole) = whole.parse()
        && decimals.bytes().all(|byte| byte.is_ascii_digit())
        && (decimals.is_empty() || !text.starts_with('-'))
    {
        let digits = decimals.bytes().chain(std::iter::repeat(b'0')).take(9);
        return Some(Time { whole, billionths: digits.fold(0, |sum, digit| 10 * sum + u32::from(digit - b'0')) });
    }
    let value = text.parse().ok().filter(|value: &f64| value.abs() < 9e18)?;
    Some(Time { whole: value.floor() as i64, billionths: ((value - value.floor()) * 1e9) as u32 })
}
