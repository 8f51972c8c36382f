//! Losses and scores, by epoch or by the values of a setting.

use super::Figure;
use super::svg::{Canvas, GREY, colour, width};

const WIDTH: f32 = 900.0;
const HEIGHT: f32 = 380.0;
const LEFT: f32 = 80.0;
const RIGHT: f32 = 40.0;
const MOST_TICKS: usize = 12;
const MOST_DOTS: usize = 30;

/// A round step that cuts a range into about five.
fn step(range: f64) -> f64 {
    let power = 10f64.powf((range / 5.0).log10().floor());
    [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|step| range / step <= 7.0).unwrap_or(10.0 * power)
}

/// A line's name, and at each place its value and its spread, if it has them there.
pub type Line = (String, Vec<Option<[f64; 2]>>);

/// There must be at least one value, and all must be finite. Without `ticks`, the places are numbered from 1.
pub fn draw(title: &str, axis: &str, ticks: &[String], lines: &[Line]) -> Figure {
    let names: Vec<String> = lines.iter().map(|(name, _)| name.clone()).filter(|name| !name.is_empty()).collect();
    let mut canvas = Canvas::new(WIDTH, title, &names);
    let values = lines.iter().flat_map(|(_, values)| values).flatten();
    let (low, high) = values
        .fold((f64::MAX, f64::MIN), |(low, high), [value, spread]| (low.min(value - spread), high.max(value + spread)));
    // A flat curve still needs an axis with some height.
    let spacing = step((high - low).max(1e-3 * high.abs()).max(1e-9));
    let (first_tick, last_tick) = ((low / spacing).floor() as i64, (high / spacing).floor() as i64 + 1);
    let places = lines.iter().map(|(_, values)| values.len()).max().unwrap_or(0);
    let bottom = canvas.top + 10.0 + HEIGHT;
    let x = |place: usize| LEFT + (place as f32 + 0.5) / places as f32 * (WIDTH - LEFT - RIGHT);
    let y =
        |value: f64| bottom - ((value / spacing - first_tick as f64) / (last_tick - first_tick) as f64) as f32 * HEIGHT;

    let decimals = (-spacing.log10().floor()).max(0.0) as usize;
    for value in (first_tick..=last_tick).map(|tick| tick as f64 * spacing) {
        let label = format!("{value:.decimals$}");
        canvas.line(&[[LEFT, y(value)], [WIDTH - RIGHT, y(value)]], "#e4e4e4", 1.0);
        canvas.text([LEFT - 10.0 - width(&label, false), y(value) + 5.0], &label, GREY, false);
    }
    let stride = if ticks.is_empty() { (step(places as f64) as usize).max(1) } else { places.div_ceil(MOST_TICKS) };
    for place in (stride - 1..places).step_by(stride) {
        let label = ticks.get(place).cloned().unwrap_or((place + 1).to_string());
        canvas.text([x(place) - width(&label, false) / 2.0, bottom + 22.0], &label, GREY, false);
    }
    canvas.text([WIDTH / 2.0, bottom + 44.0], axis, GREY, false);
    for (line, (_, values)) in lines.iter().enumerate() {
        // So that the spreads of different lines do not hide each other.
        let shift = if ticks.is_empty() { 0.0 } else { 6.0 * line as f32 - 3.0 * (lines.len() - 1) as f32 };
        let known = || values.iter().enumerate().filter_map(|(place, own)| Some((x(place) + shift, (*own)?)));
        canvas.line(&known().map(|(x, [value, _])| [x, y(value)]).collect::<Vec<_>>(), colour(line), 2.0);
        if known().count() > MOST_DOTS {
            continue;
        }
        for (x, [value, spread]) in known() {
            canvas.dot([x, y(value)], 3.0, colour(line));
            if spread > 0.0 {
                canvas.line(&[[x, y(value - spread)], [x, y(value + spread)]], colour(line), 1.5);
            }
        }
    }
    canvas.finish(bottom + 60.0)
}
