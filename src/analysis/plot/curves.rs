//! Loss by epoch.

use super::Figure;
use super::svg::{Canvas, GREY, colour, width};

const WIDTH: f32 = 900.0;
const HEIGHT: f32 = 380.0;
const LEFT: f32 = 80.0;
const MOST_DOTS: usize = 30;

/// A round step that cuts a range into about five.
fn step(range: f64) -> f64 {
    let power = 10f64.powf((range / 5.0).log10().floor());
    [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|step| range / step <= 7.0).unwrap_or(10.0 * power)
}

/// A line for each run. There must be at least one loss, and all must be finite.
pub fn draw(runs: &[(String, Vec<f64>)]) -> Figure {
    let names: Vec<String> = runs.iter().map(|(name, _)| name.clone()).collect();
    let mut canvas = Canvas::new(WIDTH, "Mean loss by epoch", &names);
    let (low, high) = runs
        .iter()
        .flat_map(|(_, losses)| losses)
        .fold((f64::MAX, f64::MIN), |(low, high), &loss| (low.min(loss), high.max(loss)));
    // A flat curve still needs an axis with some height.
    let spacing = step((high - low).max(1e-3 * high.abs()).max(1e-9));
    let (first_tick, last_tick) = ((low / spacing).floor() as i64, (high / spacing).floor() as i64 + 1);
    let epochs = runs.iter().map(|(_, losses)| losses.len()).max().unwrap_or(0).max(2);
    let bottom = canvas.top + 10.0 + HEIGHT;
    let x = |epoch: usize| LEFT + (epoch - 1) as f32 / (epochs - 1) as f32 * (WIDTH - LEFT - 40.0);
    let y =
        |loss: f64| bottom - ((loss / spacing - first_tick as f64) / (last_tick - first_tick) as f64) as f32 * HEIGHT;

    let decimals = (-spacing.log10().floor()).max(0.0) as usize;
    for loss in (first_tick..=last_tick).map(|tick| tick as f64 * spacing) {
        let label = format!("{loss:.decimals$}");
        canvas.line(&[[x(1), y(loss)], [x(epochs), y(loss)]], "#e4e4e4", 1.0);
        canvas.text([LEFT - 10.0 - width(&label, false), y(loss) + 5.0], &label, GREY, false);
    }
    let stride = (step(epochs as f64) as usize).max(1);
    for epoch in (stride..=epochs).step_by(stride) {
        canvas.text(
            [x(epoch) - width(&epoch.to_string(), false) / 2.0, bottom + 22.0],
            &epoch.to_string(),
            GREY,
            false,
        );
    }
    canvas.text([WIDTH / 2.0, bottom + 44.0], "epoch", GREY, false);
    for (run, (_, losses)) in runs.iter().enumerate() {
        let points: Vec<[f32; 2]> = (1..).zip(losses).map(|(epoch, &loss)| [x(epoch), y(loss)]).collect();
        canvas.line(&points, colour(run), 2.0);
        if points.len() <= MOST_DOTS {
            points.iter().for_each(|&point| canvas.dot(point, 3.0, colour(run)));
        }
    }
    canvas.finish(bottom + 60.0)
}
