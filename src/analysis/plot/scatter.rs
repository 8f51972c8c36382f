//! Points whose labels do not cover each other.

use super::Figure;
use super::svg::{Canvas, FONT_SIZE, colour, width};

const MARGIN: f32 = 70.0;
const SPACE: f32 = 6.0;

pub struct Point {
    pub label: String,
    pub group: usize,
    pub strong: bool,
}

#[derive(Default)]
pub struct Scatter {
    pub title: String,
    /// A name for each group, or none.
    pub legend: Vec<String>,
    pub points: Vec<Point>,
    /// From one point to another.
    pub arrows: Vec<[usize; 2]>,
}

/// Left, top, right and bottom.
type Area = [f32; 4];

impl Scatter {
    pub fn draw(&self, places: &[[f32; 2]]) -> Figure {
        let labelled: f32 = self.points.iter().map(|point| width(&point.label, point.strong) * FONT_SIZE).sum();
        let side = (11.0 * labelled).sqrt().max(900.0);
        let mut canvas = Canvas::new(side, &self.title, &self.legend);
        let bounds = [0.0, canvas.top, side, canvas.top + 0.7 * side];
        let [xs, ys] = [0, 1].map(|axis| {
            places.iter().fold([f32::MAX, f32::MIN], |[low, high], place| [low.min(place[axis]), high.max(place[axis])])
        });
        let share = |value: f32, [low, high]: [f32; 2]| if high > low { (value - low) / (high - low) } else { 0.5 };
        let spots: Vec<[f32; 2]> = places
            .iter()
            .map(|&[x, y]| {
                [
                    MARGIN + share(x, xs) * (side - 2.0 * MARGIN),
                    bounds[3] - MARGIN / 2.0 - share(y, ys) * (0.7 * side - MARGIN),
                ]
            })
            .collect();

        self.arrows.iter().for_each(|&[from, to]| canvas.arrow(spots[from], spots[to]));
        let mut taken: Vec<Area> = spots.iter().map(|[x, y]| [x - 4.0, y - 4.0, x + 4.0, y + 4.0]).collect();
        for [from, to] in self.arrows.iter().map(|ends| ends.map(|end| spots[end])) {
            let steps = ((to[0] - from[0]).hypot(to[1] - from[1]) / 8.0).ceil();
            let along = (0..steps as usize)
                .map(|step| [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * step as f32 / steps));
            taken.extend(along.map(|[x, y]| [x - 1.0, y - 1.0, x + 1.0, y + 1.0]));
        }
        let first_label = taken.len();
        let mut order: Vec<usize> = (0..spots.len()).collect();
        for (point, &spot) in self.points.iter().zip(&spots).filter(|(point, _)| point.label.is_empty()) {
            canvas.dot(spot, 3.0, colour(point.group));
        }
        order.retain(|&at| !self.points[at].label.is_empty());
        order.sort_by_key(|&at| !self.points[at].strong);
        for &at in &order {
            let (point, [x, y]) = (&self.points[at], spots[at]);
            let area = free_area(spots[at], width(&point.label, point.strong), &taken, bounds);
            let nearest = [x.clamp(area[0], area[2]), y.clamp(area[1], area[3])];
            if (nearest[0] - x).hypot(nearest[1] - y) > 10.0 {
                canvas.line(&[[x, y], nearest], "#ccc", 1.0);
            }
            // With a space on each side, so that two words do not read as one.
            taken.push([area[0] - SPACE, area[1], area[2] + SPACE, area[3]]);
        }
        // After all lines, so that none crosses over a label.
        for (&at, area) in order.iter().zip(&taken[first_label..]) {
            let point = &self.points[at];
            canvas.dot(spots[at], if point.strong { 5.0 } else { 3.0 }, colour(point.group));
            canvas.text([area[0] + SPACE, area[3] - 0.25 * FONT_SIZE], &point.label, colour(point.group), point.strong);
        }
        canvas.finish(bounds[3])
    }
}

/// The first free place for a label on rings around its point.
fn free_area([x, y]: [f32; 2], width: f32, taken: &[Area], bounds: Area) -> Area {
    let height = 1.1 * FONT_SIZE;
    let area = |radius: f32, turn: f32| {
        let (sine, cosine) = (turn * std::f32::consts::TAU).sin_cos();
        // Beside the ring, whichever way it lies.
        let left = x + radius * cosine + width * ((2.0 * cosine).clamp(-1.0, 1.0) - 1.0) / 2.0;
        let top = y + radius * sine + height * ((2.0 * sine).clamp(-1.0, 1.0) - 1.0) / 2.0;
        [left, top, left + width, top + height]
    };
    let turns = [0, 8, 12, 4, 14, 2, 10, 6, 15, 1, 9, 7, 13, 3, 11, 5].map(|sixteenth| sixteenth as f32 / 16.0);
    let rings = (0..200).flat_map(|ring| turns.map(|turn| area(7.0 + 8.0 * ring as f32, turn)));
    let mut inside = rings.filter(|a| a[0] >= bounds[0] && a[1] >= bounds[1] && a[2] <= bounds[2] && a[3] <= bounds[3]);
    inside
        .find(|a| taken.iter().all(|b| a[2] <= b[0] || b[2] <= a[0] || a[3] <= b[1] || b[3] <= a[1]))
        .unwrap_or(area(7.0, 0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_of_points_in_one_place_stay_apart_and_inside() {
        let mut taken: Vec<Area> = Vec::new();
        for _ in 0..60 {
            let [left, top, right, bottom] = free_area([20.0, 300.0], 80.0, &taken, [0.0, 0.0, 900.0, 600.0]);
            assert!(left >= 0.0 && top >= 0.0 && right <= 900.0 && bottom <= 600.0);
            assert!(taken.iter().all(|other| (other[0] - left).abs() >= 79.9 || (other[1] - top).abs() >= FONT_SIZE));
            taken.push([left, top, right, bottom]);
        }
    }
}
