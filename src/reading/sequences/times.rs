//! The cells that order events: numbers, or dates that can be read in only one way.

use chrono::format::{Item, Parsed, StrftimeItems, parse};
use chrono::{DateTime, NaiveDateTime};

use crate::basics::error::{Error, Result, quote};
use crate::config::Gap;

const DAYS: [&str; 9] =
    ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %B %Y", "%d-%B-%Y", "%d/%B/%Y", "%B %d, %Y", "%B %d %Y", "%a, %d %B %Y"];
const CLOCKS: [&str; 7] = ["", "T%H:%M:%S%.f", " %H:%M:%S%.f", "T%H:%M", " %H:%M", " %I:%M:%S %p", " %I:%M %p"];
const ZONES: [&str; 4] = ["", " %#z", " UTC", " GMT"];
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
}

impl Reader {
    pub fn new(given: Option<&str>, gap: Option<Gap>) -> Result<Self> {
        let mut texts: Vec<String> = given.iter().map(|&format| format.into()).collect();
        for day in DAYS.iter().filter(|_| given.is_none()) {
            texts.extend(CLOCKS.iter().flat_map(|clock| ZONES.map(|zone| format!("{day}{clock}{zone}"))));
        }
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
        })
    }

    /// The error says what is wrong with the cell.
    pub fn read(&mut self, cell: &[u8]) -> std::result::Result<Time, String> {
        let text = std::str::from_utf8(cell).unwrap_or_default();
        let number = number(text).filter(|_| self.given.is_none()).map(|time| (time, Kind::Number));
        let Some((time, kind)) = number.or_else(|| self.date(text)) else { return Err(self.explain(cell)) };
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

    fn date(&mut self, text: &str) -> Option<(Time, Kind)> {
        if self.given.is_none()
            && let Ok(date) = DateTime::parse_from_rfc3339(text)
        {
            return Some((Time::of(date.naive_utc()), Kind::ZonedDate));
        }
        // 01/02/03 fits a format with the year first, but may not mean it.
        if self.given.is_none() && !text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 4) {
            return None;
        }
        let read = |(items, is_utc): &(Vec<Item>, bool)| {
            let mut parsed = Parsed::new();
            parse(&mut parsed, text, items.iter()).ok()?;
            parsed.year().is_none_or(|year| year >= 1000).then_some(())?;
            if parsed.hour_mod_12().is_none() && parsed.timestamp().is_none() {
                parsed.set_hour(0).and(parsed.set_minute(0)).ok()?;
            }
            let offset = parsed.offset().or(is_utc.then_some(0));
            let mut time = Time::of(parsed.to_naive_datetime_with_offset(offset.unwrap_or(0)).ok()?);
            time.whole -= i64::from(offset.unwrap_or(0));
            Some((time, if offset.is_some() { Kind::ZonedDate } else { Kind::LocalDate }))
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

fn number(text: &str) -> Option<Time> {
    if let Ok(whole) = text.parse() {
        return Some(Time { whole, billionths: 0 });
    }
    let value = text.parse().ok().filter(|value: &f64| value.abs() < 9e18)?;
    Some(Time { whole: value.floor() as i64, billionths: ((value - value.floor()) * 1e9) as u32 })
}
