//! The pieces that pictures are made of.

use super::Figure;

pub const FONT_SIZE: f32 = 14.0;
pub const GREY: &str = "#777";
/// Dark enough for text, and distinct to most colour-blind readers.
const COLOURS: [&str; 8] = ["#0060a8", "#c44e00", "#00795a", "#a8407f", "#6a4fbf", "#846a00", "#333333", "#c01830"];
const LEGEND_LINE: f32 = 22.0;
/// The characters of a label that are shown.
const LONGEST_LABEL: usize = 60;

pub fn colour(group: usize) -> &'static str {
    COLOURS[group % COLOURS.len()]
}

/// Text as XML and HTML show it. Characters that XML forbids become escapes.
pub fn escape(text: &str) -> String {
    let one = |c: char| match c {
        '&' | '<' | '>' | '"' | '\'' => format!("&#{};", c as u32),
        _ if c.is_control() || c == '\u{fffe}' || c == '\u{ffff}' => c.escape_default().to_string(),
        _ => c.to_string(),
    };
    text.chars().map(one).collect()
}

/// About the width of a label in DejaVu Sans, bold if it is `strong`.
pub fn width(text: &str, strong: bool) -> f32 {
    let ems = |c: char| match c {
        'i' | 'j' | 'l' | 'f' | 't' | 'r' | '.' | ',' | ' ' | '(' | ')' | '-' => 0.4,
        // Chinese, Japanese and Korean start at U+2E80.
        'm' | 'w' | 'M' | 'W' | '\u{2e80}'.. => 1.0,
        'a'..='z' | '0'..='9' | '_' => 0.64,
        _ => 0.8,
    };
    // A longer label is cut, and gains an ellipsis.
    text.chars().take(LONGEST_LABEL + 1).map(ems).sum::<f32>() * FONT_SIZE * if strong { 1.15 } else { 1.0 }
}

pub struct Canvas {
    body: String,
    width: f32,
    /// Where the title and the legend end.
    pub top: f32,
}

impl Canvas {
    pub fn new(width: f32, title: &str, legend: &[String]) -> Self {
        let mut canvas = Self { body: String::new(), width, top: 28.0 };
        canvas.text([20.0, canvas.top], title, "#000", true);
        let mut x = width;
        for (group, name) in legend.iter().enumerate() {
            if x + self::width(name, false) + 30.0 > width {
                (x, canvas.top) = (20.0, canvas.top + LEGEND_LINE);
            }
            canvas.dot([x + 5.0, canvas.top - 5.0], 5.0, colour(group));
            canvas.text([x + 15.0, canvas.top], name, colour(group), false);
            x += self::width(name, false) + 35.0;
        }
        canvas.top += 14.0;
        canvas
    }

    /// From the left end of its baseline.
    pub fn text(&mut self, [x, y]: [f32; 2], text: &str, colour: &str, strong: bool) {
        let shown: String =
            text.chars().take(LONGEST_LABEL).chain(text.chars().nth(LONGEST_LABEL).map(|_| '…')).collect();
        let weight = if strong { r#" font-weight="bold""# } else { "" };
        self.body += &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" fill=\"{colour}\"{weight}>{}</text>\n", escape(&shown));
    }

    pub fn dot(&mut self, [x, y]: [f32; 2], radius: f32, colour: &str) {
        self.body += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\" fill=\"{colour}\"/>\n");
    }

    pub fn line(&mut self, points: &[[f32; 2]], colour: &str, width: f32) {
        let points: String = points.iter().map(|[x, y]| format!("{x:.1},{y:.1} ")).collect();
        self.body +=
            &format!("<polyline points=\"{points}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\"/>\n");
    }

    /// Stops short of the dot that it points to.
    pub fn arrow(&mut self, from: [f32; 2], to: [f32; 2]) {
        let angle = (from[1] - to[1]).atan2(from[0] - to[0]);
        let back = |[x, y]: [f32; 2], turn: f32, length: f32| {
            [x + length * (angle + turn).cos(), y + length * (angle + turn).sin()]
        };
        let tip = back(to, 0.0, 7.0);
        self.line(&[from, tip], "#999", 1.5);
        self.line(&[back(tip, 0.4, 11.0), tip, back(tip, -0.4, 11.0)], "#999", 1.5);
    }

    pub fn finish(self, height: f32) -> Figure {
        let Self { body, width, .. } = self;
        let svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\" \
             font-family=\"DejaVu Sans, Verdana, sans-serif\" font-size=\"{FONT_SIZE}\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{body}</svg>\n"
        );
        Figure { svg }
    }
}
